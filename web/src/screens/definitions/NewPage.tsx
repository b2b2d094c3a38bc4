import { Save } from "lucide-react";
import { type ComponentType, type ReactNode, useRef, useState } from "react";
import { useNavigate } from "react-router";

import { useSaveDefinition } from "../../api";
import { useTexts } from "../../i18n";
import {
  Button,
  commonTexts,
  Field,
  Input,
  LeaveGuard,
  LinkButton,
  PageHeader,
  Screen,
  toast,
  UNGUARDED,
  useNarrow,
  useSaveKey,
} from "../../ui";
import { type Flavor, pageOf } from "./kinds";
import { texts } from "./texts";
import { useCheck } from "./useCheck";
import { type SettingsFormProps, Workbench } from "./Workbench";

/** A check and a preview need a name before the user has chosen one. */
const STAND_IN = "untitled";

interface NewPageProps {
  flavor: Flavor;
  initialText: string;
  SettingsForm: ComponentType<SettingsFormProps>;
}

export function NewPage({ flavor, initialText, SettingsForm }: NewPageProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const navigate = useNavigate();
  const { kind, words } = flavor;
  // There the name is far down the page.
  const isNarrow = useNarrow();
  const nameInput = useRef<HTMLInputElement>(null);
  const [name, setName] = useState("");
  const [text, setText] = useState(initialText);
  const [isNameMissing, setNameMissing] = useState(false);
  const unsaved = { name: name.trim() || STAND_IN, text };
  const check = useCheck(kind, unsaved);
  const saving = useSaveDefinition(kind);

  function create(): void {
    setNameMissing(name.trim() === "");
    if (name.trim() === "") return nameInput.current?.focus();
    if (saving.isPending) return;
    saving.mutate(unsaved, {
      onSuccess: (created) => void navigate(pageOf(kind, created), { replace: true, ...UNGUARDED }),
      onError: toast.error,
    });
  }
  useSaveKey(create);

  const nameErrors = check.errors.filter(({ field }) => field === "name").map(({ message }) => message);
  return (
    <Screen fill>
      <PageHeader
        title={words.create}
        crumbs={[{ label: words.title, to: `/${kind}` }]}
        actions={
          <>
            <LinkButton to={`/${kind}`}>{common.cancel}</LinkButton>
            <Button variant="primary" icon={Save} busy={saving.isPending} onClick={create}>
              {t.create}
            </Button>
          </>
        }
      />
      <Workbench
        flavor={flavor}
        file={kind === "transforms" ? `transforms/${unsaved.name}.sql` : `models/${unsaved.name}/model.yaml`}
        unsaved={unsaved}
        check={check}
        onChange={setText}
        SettingsForm={SettingsForm}
      >
        <Field label={t.name} hint={t.nameHint} errors={isNameMissing && !name.trim() ? [t.nameMissing] : nameErrors}>
          <Input ref={nameInput} autoFocus={!isNarrow} value={name} onChange={({ target }) => setName(target.value)} />
        </Field>
      </Workbench>
      <LeaveGuard when={name !== "" || text !== initialText} />
    </Screen>
  );
}
