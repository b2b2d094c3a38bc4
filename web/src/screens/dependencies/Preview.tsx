import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Notice } from "../../ui";
import { texts } from "./texts";

export interface Replacement {
  /** In the unified format. */
  diff: string;
  files: number;
  skipped: string[];
  warnings: string[];
  fingerprint: string;
}

/** A removed SQL comment starts as a file's header does, so a header is known by all three of its lines. */
const FILE_HEADER = /^--- .*\n\+\+\+ (.*)\n(?=@@ )/m;

function Line({ text }: { text: string }): ReactNode {
  if (text.startsWith("+")) return <ins>{text}</ins>;
  if (text.startsWith("-")) return <del>{text}</del>;
  return <span className={text.startsWith("@@") ? "muted" : undefined}>{text}</span>;
}

function Diff({ diff }: { diff: string }): ReactNode {
  // Names and hunks take turns.
  const [, ...pieces] = diff.split(FILE_HEADER);
  return pieces.map(
    (file, place) =>
      place % 2 === 0 && (
        <figure key={place} className="dependencies-diff" aria-label={file}>
          <figcaption className="mono">{file}</figcaption>
          <pre>
            {pieces[place + 1]
              ?.trimEnd()
              .split("\n")
              .map((text, line) => (
                <Line key={line} text={text} />
              ))}
          </pre>
        </figure>
      ),
  );
}

export function Preview({ replacement: { diff, files, skipped, warnings } }: { replacement: Replacement }): ReactNode {
  const t = useTexts(texts);
  return (
    <>
      {files === 0 && <Notice>{t.noEdits}</Notice>}
      {warnings.map((warning, place) => (
        <Notice key={place} tone="warning">
          {warning}
        </Notice>
      ))}
      {skipped.length > 0 && (
        <div>
          <h3>{t.skipped}</h3>
          <p className="muted small">{t.skippedHint}</p>
          <ul className="dependencies-skipped" aria-label={t.skipped}>
            {skipped.map((reason, place) => (
              <li key={place}>{reason}</li>
            ))}
          </ul>
        </div>
      )}
      <Diff diff={diff} />
    </>
  );
}
