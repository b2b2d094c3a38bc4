import { Download } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Menu, saveFile, toast } from "../../ui";
import type { Positions } from "./geometry";
import { asPng, asSvg, drawPicture } from "./picture";
import { texts } from "./texts";
import type { View } from "./view";

export function ExportMenu({ view, positions }: { view: View; positions: Positions }): ReactNode {
  const t = useTexts(texts);

  async function save(format: "png" | "svg"): Promise<void> {
    const picture = drawPicture(view, positions, t);
    const file = format === "svg" ? asSvg(picture) : await asPng(picture);
    if (!file) throw new Error(t.pictureTooLarge);
    saveFile(`schema.${format}`, file);
  }

  const items = (["png", "svg"] as const).map((format) => ({
    label: t.picture(format.toUpperCase()),
    onSelect: () => void save(format).catch(toast.error),
  }));
  return <Menu label={t.export} showLabel icon={Download} items={items} disabled={view.tables.length === 0} />;
}
