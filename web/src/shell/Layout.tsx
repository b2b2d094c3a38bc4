import "./Layout.css";

import { MenuIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Outlet } from "react-router";

import { useNarrow } from "../browser/media";
import { useTexts } from "../i18n";
import { Drawer, IconButton } from "../ui";
import { Brand } from "./Brand";
import { Navigation } from "./Navigation";
import { texts } from "./texts";

export function Layout(): ReactNode {
  const t = useTexts(texts);
  return (
    <div className="layout">
      <a className="layout-skip" href="#content">
        {t.skipToContent}
      </a>
      {useNarrow() ? (
        <TopBar />
      ) : (
        <div className="layout-side">
          <Brand />
          <Navigation />
        </div>
      )}
      <main id="content" className="layout-main" tabIndex={-1}>
        <Outlet />
      </main>
    </div>
  );
}

function TopBar(): ReactNode {
  const t = useTexts(texts);
  const [isOpen, setOpen] = useState(false);
  return (
    <header className="layout-top">
      <IconButton icon={MenuIcon} label={t.openNavigation} onClick={() => setOpen(true)} />
      <Brand />
      {isOpen && (
        <Drawer title={t.sections} onClose={() => setOpen(false)}>
          <Navigation onNavigate={() => setOpen(false)} />
        </Drawer>
      )}
    </header>
  );
}
