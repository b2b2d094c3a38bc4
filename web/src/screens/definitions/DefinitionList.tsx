import "./DefinitionList.css";

import { History, Play, Plus, SearchX } from "lucide-react";
import { type ReactNode, useState } from "react";

import { type Summary, useDefinitions } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import {
  Async,
  Button,
  Card,
  type Column,
  Empty,
  IconButton,
  LinkButton,
  Menu,
  PageHeader,
  Pager,
  Screen,
  SearchBox,
  Select,
  Table,
  toast,
  Toolbar,
} from "../../ui";
import { isRunning, LastRunCell, NameCell, ScheduleCell, TableCell } from "./cells";
import { type Flavor, NEW_PAGE } from "./kinds";
import { RunHistory } from "./RunHistory";
import { texts } from "./texts";
import { useActions } from "./useActions";
import { useFollowedRun } from "./useFollowedRun";
import { type Order, ORDER_NAMES, ORDERS, useListing } from "./useListing";

export function DefinitionList({ flavor }: { flavor: Flavor }): ReactNode {
  const t = useTexts(texts);
  const { kind, words } = flavor;
  const { state, order, listing, update, filter, setOrder } = useListing(kind);
  const list = useDefinitions(kind, listing);
  const readAt = list.dataUpdatedAt;
  const { duration } = useFormat();
  const [runId, setRunId] = useState<number | null>(null);
  const actions = useActions(flavor, { onStarted: (run) => setRunId(run.run_id) });
  useFollowedRun(runId, (run) => {
    if (run.status === "success") toast.success(t.runSucceeded(run.run_id, run.rows, duration(run.duration_ms)));
    if (run.status === "failed") toast.error(run.error ?? t.runFailed(run.run_id));
  });
  const isOpen = ({ id }: Summary): boolean => id === state.history;

  const buttons = (row: Summary): ReactNode => (
    <div className="row definition-buttons">
      <IconButton
        icon={Play}
        label={t.runNamed(row.name)}
        size="small"
        busy={actions.starting === row.id || isRunning(row)}
        onClick={() => actions.run(row)}
      />
      <IconButton
        icon={History}
        label={t.historyOf(row.name)}
        size="small"
        aria-expanded={isOpen(row)}
        onClick={() => update({ history: isOpen(row) ? null : row.id, history_page: 1 })}
      />
      <Menu size="small" items={actions.menuOf(row)} />
    </div>
  );
  const columns: Column<Summary, Order["sort"]>[] = [
    { header: t.name, sort: "name", cell: (row) => <NameCell kind={kind} summary={row} /> },
    { header: t.table, width: "20%", hideWhenNarrow: true, cell: (row) => <TableCell summary={row} /> },
    { header: t.schedule, width: "15%", hideWhenNarrow: true, cell: (row) => <ScheduleCell summary={row} /> },
    // The key has each reading bring "5 minutes ago" up to date, even if nothing else has changed.
    { header: t.lastRun, width: "24%", cell: (row) => <LastRunCell key={readAt} summary={row} /> },
    { header: t.actions, hideHeader: true, align: "right", width: 1, cell: buttons },
  ];

  const create = (
    <LinkButton variant="primary" icon={Plus} to={`/${kind}/${NEW_PAGE}`}>
      {words.create}
    </LinkButton>
  );
  const clear = <Button onClick={() => filter({ search: "", has_schedule: "" })}>{t.clearFilters}</Button>;
  const empty =
    state.search || state.has_schedule ? (
      <Empty icon={SearchX} title={t.noMatches} action={clear} />
    ) : (
      <Empty icon={flavor.icon} title={words.none} hint={words.about} />
    );
  return (
    <Screen>
      <PageHeader title={words.title} description={words.about} actions={create} />
      <Toolbar>
        <SearchBox label={t.searchByName} value={state.search} onChange={(search) => filter({ search })} />
        <Select
          aria-label={t.schedule}
          value={state.has_schedule}
          options={[
            { value: "", label: t.anySchedule },
            { value: "true", label: t.scheduled },
            { value: "false", label: t.noSchedule },
          ]}
          onChange={(value) => filter({ has_schedule: value })}
        />
        <Select
          aria-label={t.order}
          value={order}
          options={ORDER_NAMES.map((value) => ({ value, label: t[value] }))}
          onChange={(name) => setOrder(ORDERS[name])}
        />
      </Toolbar>
      <Card flush footer={<Pager page={list.data} onChange={(page) => update({ page })} />}>
        <Async query={list} isEmpty={({ total }) => total === 0} empty={empty}>
          {({ items }) => (
            <Table
              label={words.title}
              columns={columns}
              rows={items}
              rowKey={(row) => row.path ?? row.id}
              order={ORDERS[order]}
              onSort={setOrder}
              isSelected={isOpen}
              below={(row) => isOpen(row) && <RunHistory kind={kind} summary={row} />}
            />
          )}
        </Async>
      </Card>
      {actions.dialog}
    </Screen>
  );
}
