import { X } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Button, Checkbox, Select, Tabs, Toolbar } from "../../ui";
import { hasRoomForColumns } from "./drawing/cards";
import { ExportMenu } from "./ExportMenu";
import { Finder } from "./Finder";
import { type Graph, nameOf } from "./graph/graph";
import { texts } from "./texts";
import { DIRECTIONS, rootedAt, type View } from "./view";

const DEPTHS = [0, 1, 2, 3, 4, 5, 10];

interface ViewControlsProps {
  graph: Graph;
  view: View;
  /** Whether the screen draws the whole project while there is no root. */
  showsWhole?: boolean;
}

export function ViewControls({ graph, view, showsWhole }: ViewControlsProps): ReactNode {
  const t = useTexts(texts);
  const { state, update, part } = view;
  const depths = [...new Set([...DEPTHS, state.depth ?? 0])].sort((one, other) => one - other);
  return (
    <Toolbar>
      <Finder
        graph={graph}
        current={part?.root ? nameOf(part.root) : state.root}
        onChoose={(spot) => update(rootedAt(spot))}
      />
      {part?.root && (
        <>
          <Tabs
            segmented
            label={t.direction}
            value={state.direction}
            tabs={DIRECTIONS.map((value) => ({ value, label: t[value] }))}
            onChange={(direction) => update({ direction })}
          />
          <Select
            aria-label={t.depth}
            value={String(state.depth ?? "")}
            options={[
              { value: "", label: t.anyDepth },
              ...depths.map((depth) => ({ value: String(depth), label: t.depthOf(depth) })),
            ]}
            onChange={(depth) => update({ depth: depth === "" ? null : Number(depth) })}
          />
        </>
      )}
      {part && (part.root || showsWhole) && hasRoomForColumns(part) && (
        <Checkbox
          label={t.columns}
          checked={state.columns}
          onChange={(columns) => update({ columns }, { replace: true })}
        />
      )}
      {part?.root && showsWhole && (
        <Button variant="ghost" icon={X} onClick={() => update(rootedAt(null))}>
          {t.wholeProject}
        </Button>
      )}
      <div className="lineage-export">
        <ExportMenu view={view} />
      </div>
    </Toolbar>
  );
}
