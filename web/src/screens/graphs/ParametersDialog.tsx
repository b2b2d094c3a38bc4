import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useTexts } from "../../i18n";
import { Button, commonTexts, Dialog, Field, TextArea } from "../../ui";
import { texts } from "./texts";

const ASSIGNMENT = /^\s*([^=\s]+)\s*=(.*)$/;

interface ParametersDialogProps {
  text: string;
  onChange: (text: string) => void;
  onRun: (params: Record<string, string>) => void;
  onClose: () => void;
}

export function ParametersDialog({ text, onChange, onRun, onClose }: ParametersDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const [wasTried, setTried] = useState(false);
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const errors = lines.filter((line) => !ASSIGNMENT.test(line)).map(t.notAnAssignment);

  function submit(): void {
    setTried(true);
    if (errors.length > 0) return;
    onRun(Object.fromEntries(lines.map((line) => ASSIGNMENT.exec(line)?.slice(1) ?? [])));
    onClose();
  }

  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" icon={Play}>
        {t.run}
      </Button>
    </>
  );
  return (
    <Dialog title={t.runWith} onClose={onClose} onSubmit={submit} footer={footer}>
      <Field label={t.parameters} hint={t.parametersHint} errors={wasTried ? errors : []}>
        <TextArea
          className="mono"
          rows={5}
          spellCheck={false}
          value={text}
          onChange={(event) => onChange(event.target.value)}
        />
      </Field>
    </Dialog>
  );
}
