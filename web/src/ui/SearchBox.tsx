import "./SearchBox.css";

import { Search } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";

import { useTexts } from "../i18n";
import { Input } from "./Input";
import { texts } from "./texts";

const PAUSE_MS = 250;

interface SearchBoxProps {
  value: string;
  /** Called after a pause in the typing, or at Enter. */
  onChange: (value: string) => void;
  /** Also the placeholder. */
  label?: string;
}

export function SearchBox({ value, onChange, label }: SearchBoxProps): ReactNode {
  const t = useTexts(texts);
  const [typed, setTyped] = useState(value);
  const [sent, setSent] = useState(value);
  const [seen, setSeen] = useState(value);
  // A value from elsewhere, such as the Back button, replaces the text. An echo of our own must not.
  if (value !== seen) {
    setSeen(value);
    setSent(value);
    if (value !== sent) setTyped(value);
  }

  function send(): void {
    if (typed === sent) return;
    setSent(typed);
    onChange(typed);
  }
  const onPause = useEffectEvent(send);
  useEffect(() => {
    const timer = setTimeout(() => onPause(), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <div className="search-box">
      <Search size={15} />
      <Input
        type="search"
        aria-label={label ?? t.search}
        placeholder={label ?? t.search}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && send()}
      />
    </div>
  );
}
