import { useMutation } from "@tanstack/react-query";
import { Pencil, SlidersHorizontal, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { api, type Definition, path, type Run, type Summary, useStartRun } from "../../api";
import { useTexts } from "../../i18n";
import { commonTexts, type MenuItem, toast } from "../../ui";
import { DeleteDialog, RenameDialog } from "./Dialogs";
import type { Flavor } from "./kinds";
import { parametersOf, RunDialog } from "./RunDialog";
import { texts } from "./texts";

interface Listeners {
  onStarted: (run: Run) => void;
  onRenamed?: (renamed: Definition) => void;
  onDeleted?: () => void;
}

interface Actions {
  /** At once, unless it has parameters to ask for. */
  run: (summary: Summary) => void;
  /** The number of the one whose run is being asked for. */
  starting?: number;
  /** Those that work on the saved file are held back while there are unsaved changes. */
  menuOf: (summary: Summary, isDirty?: boolean) => MenuItem[];
  dialog: ReactNode;
}

type Open = { dialog: "run"; definition: Definition } | { dialog: "rename" | "delete"; summary: Summary };

/** What can be done to a definition, from its row or its page. */
export function useActions(flavor: Flavor, { onStarted, onRenamed, onDeleted }: Listeners): Actions {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const { kind } = flavor;
  const [open, setOpen] = useState<Open | null>(null);
  const start = useStartRun(kind);
  const run = useMutation({
    async mutationFn({ id, withOptions }: { id: number; withOptions?: boolean }): Promise<void> {
      const definition = await api.get<Definition>(path`/${kind}/${id}`, { exact: true });
      if (withOptions || parametersOf(definition).length > 0) setOpen({ dialog: "run", definition });
      else onStarted(await start.mutateAsync({ id }));
    },
    onError: toast.error,
  });

  function menuOf(summary: Summary, disabled = false): MenuItem[] {
    const ofTransform: MenuItem[] = [
      {
        label: t.runWithOptions,
        icon: SlidersHorizontal,
        disabled,
        onSelect: () => run.mutate({ id: summary.id, withOptions: true }),
      },
      { label: t.rename, icon: Pencil, disabled, onSelect: () => setOpen({ dialog: "rename", summary }) },
    ];
    return [
      ...(kind === "transforms" ? ofTransform : []),
      { label: common.delete, icon: Trash2, danger: true, onSelect: () => setOpen({ dialog: "delete", summary }) },
    ];
  }

  const close = (): void => setOpen(null);
  const closing =
    <Result,>(listener?: (result: Result) => void) =>
    (result: Result): void => {
      close();
      listener?.(result);
    };
  return {
    run: ({ id }) => run.mutate({ id }),
    starting: run.isPending ? run.variables.id : undefined,
    menuOf,
    dialog: (
      <>
        {open?.dialog === "run" && (
          <RunDialog kind={kind} definition={open.definition} onStarted={closing(onStarted)} onClose={close} />
        )}
        {open?.dialog === "rename" && (
          <RenameDialog kind={kind} summary={open.summary} onRenamed={closing(onRenamed)} onClose={close} />
        )}
        {open?.dialog === "delete" && (
          <DeleteDialog flavor={flavor} summary={open.summary} onDeleted={closing<null>(onDeleted)} onClose={close} />
        )}
      </>
    ),
  };
}
