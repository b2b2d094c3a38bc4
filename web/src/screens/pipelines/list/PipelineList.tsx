import { Plus, SearchX, Workflow } from "lucide-react";
import type { ReactNode } from "react";

import { useDefinitions } from "../../../api";
import { useTexts } from "../../../i18n";
import { Async, Button, Card, Empty, LinkButton, PageHeader, Pager, Screen, useQueryState } from "../../../ui";
import { NEW_ADDRESS } from "../addresses";
import { texts as pipelineTexts } from "../texts";
import { isFiltered, LIST_PARAMS, ListFilters, listingOf, NO_FILTERS } from "./ListFilters";
import { PipelineTable } from "./PipelineTable";
import { texts } from "./texts";

export function PipelineList(): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const [view, setView] = useQueryState(LIST_PARAMS);
  const pipelines = useDefinitions("pipelines", listingOf(view));
  const empty = isFiltered(view) ? (
    <Empty
      icon={SearchX}
      title={t.noMatch}
      action={<Button onClick={() => setView(NO_FILTERS)}>{t.resetFilters}</Button>}
    />
  ) : (
    <Empty icon={Workflow} title={t.none} hint={t.noneHint} />
  );
  return (
    <Screen>
      <PageHeader
        title={t.pipelines}
        description={t.description}
        actions={
          <LinkButton to={NEW_ADDRESS} variant="primary" icon={Plus}>
            {t.newPipeline}
          </LinkButton>
        }
      />
      <ListFilters view={view} onChange={(change) => setView({ ...change, page: 1 })} />
      <Card flush footer={<Pager page={pipelines.data} onChange={(page) => setView({ page })} />}>
        <Async query={pipelines} isEmpty={({ total }) => total === 0} empty={empty}>
          {({ items }) => <PipelineTable pipelines={items} />}
        </Async>
      </Card>
    </Screen>
  );
}
