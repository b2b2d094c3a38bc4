//! An interpreted script, by the data flow that it declares.

use datafusion::logical_expr::LogicalPlan;

use super::{Origin, Role, Trace, Tracer};
use crate::script::{Influence, Interpret, Source, Uses};

impl Tracer<'_> {
    pub(super) fn script(&mut self, node: &Interpret, inputs: &[&LogicalPlan]) -> Trace {
        let (flow, mut traces): (_, Vec<Trace>) = (node.flow(), inputs.iter().map(|input| self.plan(input)).collect());
        let source = |source: &Source| match source {
            Source::Column(name) => {
                inputs[0].schema().index_of_column_by_name(None, name).map(|column| traces[0].columns[column].clone())
            }
            Source::Table(table, field) => Some(traces[table + 1].columns[*field].clone()),
            Source::Entry(name) => self.entries.get(name).cloned(),
            Source::Moment => Some(Origin { reads_clock: true, ..Origin::default() }),
        };
        let sources: Vec<Origin> = flow.sources.iter().map(|own| source(own).unwrap_or_default()).collect();
        let Trace { mut columns, mut rows } = traces.remove(0);
        traces.iter().for_each(|table| rows.absorb_rows(&table.rows));
        let origin = |uses: &Uses, role: Option<Role>, rows: &Origin| {
            let mut origin = Origin::default();
            for &(source, influence, is_masked) in uses {
                let mut used = sources[source].clone();
                if is_masked {
                    used.mask();
                }
                origin.absorb(&used, role.unwrap_or(role_of(influence)));
            }
            let is_copy = uses.len() == 1 && uses.iter().all(|own| own.1 == Influence::Copied);
            if !is_copy {
                origin.note(node.logic());
            }
            if uses.iter().any(|own| own.1 == Influence::Gathered) {
                origin.count(rows);
            }
            origin
        };
        for (uses, role) in
            [(&flow.rows, Role::Filter), (&flow.groups, Role::GroupBy)].into_iter().filter(|(uses, _)| !uses.is_empty())
        {
            rows.absorb_rows(&origin(uses, Some(role), &rows));
        }
        self.entries.extend(flow.entries.iter().map(|(name, uses)| (name.clone(), origin(uses, None, &rows))));
        columns.truncate(if node.passes_on() { usize::MAX } else { 0 });
        columns.extend(flow.columns.iter().map(|uses| origin(uses, None, &rows)));
        Trace { columns, rows }
    }
}

fn role_of(influence: Influence) -> Role {
    match influence {
        Influence::Copied => Role::Identity,
        Influence::Computed => Role::Transformation,
        Influence::Gathered => Role::Aggregation,
        Influence::Steering => Role::Conditional,
    }
}
