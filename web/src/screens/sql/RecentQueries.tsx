import { History } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Button, Empty } from "../../ui";
import type { Recent } from "./memory";
import { texts } from "./texts";

export function RecentQueries({ recent, onPick }: { recent: Recent; onPick: (text: string) => void }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  if (recent.queries.length === 0) return <Empty icon={History} title={t.noRecent} hint={t.recentHint} />;
  return (
    <>
      <ul className="sql-recent" aria-label={t.recent}>
        {recent.queries.map(({ text, time }) => (
          <li key={text}>
            <button type="button" className="sql-item" onClick={() => onPick(text)}>
              <code className="grow truncate">{text}</code>
              <span className="muted small">{format.relative(time)}</span>
            </button>
          </li>
        ))}
      </ul>
      <div className="row sql-bar">
        <span className="grow muted small">{t.recentHint}</span>
        <Button size="small" onClick={recent.clear}>
          {t.clear}
        </Button>
      </div>
    </>
  );
}
