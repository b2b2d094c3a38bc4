import "./Brand.css";

import type { ReactNode } from "react";
import { Link } from "react-router";

import { useTexts } from "../i18n";
import logo from "./logo.svg";
import { texts } from "./texts";

export function Brand(): ReactNode {
  const t = useTexts(texts);
  return (
    <Link className="brand" to="/">
      <img src={logo} alt="" width={32} height={32} />
      <span>
        <strong>Lineal</strong>
        <small>{t.product}</small>
      </span>
    </Link>
  );
}
