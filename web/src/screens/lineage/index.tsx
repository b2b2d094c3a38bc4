import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { texts } from "../../shell/texts";
import { PageHeader, Screen } from "../../ui";

export default function Lineage(): ReactNode {
  const t = useTexts(texts);
  return (
    <Screen>
      <PageHeader title={t.lineage} />
    </Screen>
  );
}
