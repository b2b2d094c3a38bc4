import { useMutation } from "@tanstack/react-query";
import { Download, FileArchive, FileBraces } from "lucide-react";
import type { ReactNode } from "react";

import { api } from "../../api";
import { useTexts } from "../../i18n";
import { Menu, toast, useNarrow } from "../../ui";
import { nameOf } from "./graph/graph";
import { EXPORT_ROUTE } from "./graph/queries";
import { texts } from "./texts";
import type { View } from "./view";

interface Choice {
  format: "json" | "csv";
  isWhole: boolean;
}

function download({ part, state: { direction, depth } }: View, { format, isWhole }: Choice): Promise<void> {
  const root = !isWhole && part?.root ? nameOf(part.root) : null;
  const scope = root === null ? "whole" : `${root.replace(/[^\p{L}\p{N}_.-]+/gu, "_")}-${direction}`;
  const name = `lineage-${scope}-${new Date().toISOString().slice(0, 10)}.${format === "csv" ? "zip" : "json"}`;
  return api.download(EXPORT_ROUTE, name, { query: { format, ...(root !== null && { root, direction, depth }) } });
}

export function ExportMenu({ view }: { view: View }): ReactNode {
  const t = useTexts(texts);
  const isNarrow = useNarrow();
  const { mutate, isPending } = useMutation({
    mutationFn: (choice: Choice) => download(view, choice),
    onError: toast.error,
  });
  const items = (view.part?.root ? [false, true] : [true]).flatMap((isWhole) =>
    (["json", "csv"] as const).map((format) => ({
      label: (isWhole ? t.exportWhole : t.exportPart)(format.toUpperCase()),
      icon: format === "json" ? FileBraces : FileArchive,
      onSelect: () => mutate({ format, isWhole }),
    })),
  );
  return (
    <Menu label={t.export} showLabel={!isNarrow} variant="secondary" icon={Download} items={items} busy={isPending} />
  );
}
