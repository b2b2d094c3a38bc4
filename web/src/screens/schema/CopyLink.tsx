import { Link2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useTexts } from "../../i18n";
import { Button, Dialog, Input, toast } from "../../ui";
import type { Place } from "./model";
import { texts } from "./texts";

function linkTo({ table, field }: Place): string {
  const parts = { connection: table.connection ?? "", table: table.label, column: field?.name ?? "" };
  const query = new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== ""));
  return `${location.origin}${location.pathname}?${query}`;
}

/** A page that is served over plain HTTP has no clipboard, so there the link is shown instead. */
export function CopyLink({ place }: { place: Place }): ReactNode {
  const t = useTexts(texts);
  const [isShown, setShown] = useState(false);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(linkTo(place));
      toast.success(t.copied);
    } catch {
      setShown(true);
    }
  }

  return (
    <>
      <Button size="small" icon={Link2} onClick={copy}>
        {t.copyLink}
      </Button>
      {isShown && (
        <Dialog title={t.copyLink} onClose={() => setShown(false)}>
          <Input readOnly aria-label={t.link} value={linkTo(place)} onFocus={(event) => event.target.select()} />
        </Dialog>
      )}
    </>
  );
}
