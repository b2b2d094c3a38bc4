//! The next version of a transform's table.

use std::sync::Arc;

use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};

use crate::error::{Error, Result};
use crate::exec::tables::Workspace;
use crate::job;
use crate::lineage::cursor_warning;
use crate::planner::sql::fit;
use crate::planner::transforms::{Blank, Declared, VALID_FROM, evolved, retyped};
use crate::project::transforms::Materialize;
use crate::project::{quoted, quoted_list};
use crate::storage::{Definition, Table};

impl Workspace {
    /// `held` is the last version.
    pub(super) async fn build(
        &self,
        declared: &Declared,
        held: Option<&Table>,
        is_full_refresh: bool,
    ) -> Result<Table> {
        let (kind, empty) = (declared.transform.header.materialize, &declared.table);
        let was =
            |kind: Materialize| held.is_some_and(|held| held.definition.materialize.as_deref() == Some(kind.as_str()));
        let keeps_history = was(Materialize::History) && kind == Materialize::History;
        if was(Materialize::History) && !keeps_history && !is_full_refresh {
            let error = Error::invalid(format!(
                "`{}` holds a history, which `materialize: {}` would lose",
                empty.name,
                kind.as_str()
            ));
            return Err(error.with_hint("run with --full-refresh if that is meant"));
        }
        let lacks_validity = held.is_some_and(|held| held.rows() > 0 && held.position_of(VALID_FROM).is_err());
        if kind == Materialize::History && lacks_validity && !is_full_refresh && !was(Materialize::Table) {
            let error = Error::invalid(format!(
                "`{}` holds rows with no `{VALID_FROM}`, so it cannot go on as a history",
                empty.name
            ));
            return Err(error.with_hint("run with --full-refresh to start the history from the query's rows"));
        }
        if keeps_history && is_full_refresh {
            self.monitor.warn(format!(
                "the history `{}` cannot be rebuilt, so it is kept; DROP TABLE starts it anew",
                empty.name
            ));
        }
        if was(Materialize::Incremental) && matches!(kind, Materialize::Table | Materialize::View) && !is_full_refresh {
            self.monitor.warn(format!(
                "`{}` was incremental, and now has only the rows of its query; RESTORE brings the others back",
                empty.name
            ));
        }
        let goes_on = match kind {
            Materialize::Table | Materialize::View => false,
            Materialize::Incremental => !is_full_refresh,
            Materialize::History => keeps_history || !(is_full_refresh || was(Materialize::Table)),
        };
        if let Some(held) = held.filter(|held| !goes_on && held.definition.transform.is_none()) {
            self.monitor.warn(format!(
                "the {} `{}` was not made by a transform, and is replaced; RESTORE brings it back",
                held.kind(),
                held.name
            ));
        }
        let base = match held.filter(|held| {
            goes_on
                && (held.rows() > 0 || held.cursor.is_some() || held.definition.transform.is_none())
                && !held.is_view()
        }) {
            Some(held) => self.evolve(held, declared).await?,
            None => {
                cursor_warning(declared).into_iter().for_each(|warning| self.monitor.warn(warning));
                empty.clone()
            }
        };
        match kind {
            Materialize::View => Ok(base),
            Materialize::Table => Ok(base.with_files(self.stage_result(&declared.plan, &base.schema).await?)),
            Materialize::Incremental => self.increment(declared, &base).await,
            Materialize::History => self.record_history(declared, &base).await,
        }
    }

    /// The held table with the columns that it has from now on. Drift fails here, before any write.
    pub(super) async fn evolve(&self, held: &Table, declared: &Declared) -> Result<Table> {
        let wanted = &declared.table;
        let blank = Blank {
            in_table: self.blank(self.scan(held)?, retyped(&held.schema, &wanted.schema)).await?,
            in_query: self.blank(declared.plan.clone(), retyped(&wanted.schema, &held.schema)).await?,
        };
        let schema = evolved(held, declared, &blank)?;
        let names = schema.fields().iter().map(|field| field.name());
        let gapped = names.filter(|name| held.schema.index_of(name).is_err() || wanted.schema.index_of(name).is_err());
        let Definition { transform, materialize, key, .. } = wanted.definition.clone();
        if key != held.definition.key
            && !key.is_empty()
            && declared.transform.header.materialize == Materialize::Incremental
        {
            let sql = format!("SELECT {0} FROM t GROUP BY {0} HAVING count(*) > 1", quoted_list("", &key));
            if let Some(twice) =
                self.example(&sql, &[("t", self.scan(&Table { schema: Arc::clone(&schema), ..held.clone() })?)]).await?
            {
                let error = Error::data(format!("`{}` has the new key twice: {twice}", held.name))
                    .at(&declared.transform.place_of("key"));
                return Err(error.with_hint("rebuild the table with --full-refresh"));
            }
        }
        let gapped_columns = held.definition.gapped_columns.iter().chain(gapped).cloned().collect();
        if let Some(earlier) = held
            .definition
            .transform
            .as_ref()
            .filter(|&earlier| Some(earlier) != transform.as_ref() && held.cursor.is_some())
        {
            self.monitor.warn(format!("`{}` goes on from the cursor of the transform `{earlier}`, and rows before it are not read; --full-refresh reads all", held.name));
        }
        Ok(Table {
            schema,
            definition: Definition { transform, materialize, key, gapped_columns, ..held.definition.clone() },
            ..held.clone()
        })
    }

    /// Those of the columns that hold only nulls.
    pub(super) async fn blank(&self, rows: LogicalPlan, columns: Vec<String>) -> Result<Vec<String>> {
        let (mut blank, input) = (Vec::new(), [("t", rows)]);
        for column in columns {
            if self.example(&format!("SELECT 1 FROM t WHERE {} IS NOT NULL", quoted(&column)), &input).await?.is_none()
            {
                blank.push(column);
            }
        }
        Ok(blank)
    }
}

/// The query with the columns of `table`. Those that it lacks are null.
pub(super) fn shaped_as(table: &Table, plan: &LogicalPlan) -> Result<LogicalPlan> {
    let column = |wanted: &FieldRef| {
        let value = match plan.schema().qualified_field_with_unqualified_name(wanted.name()) {
            // Left bare, so that a filter on it reaches the scan.
            Ok(found)
                if found.1.data_type() == wanted.data_type()
                    || wanted.data_type().is_string() && found.1.data_type().is_string() =>
            {
                Expr::from(found)
            }
            Ok(found) => fit(Expr::from(found), wanted),
            Err(_) => lit(ScalarValue::try_from(wanted.data_type())?),
        };
        Ok(value.alias(wanted.name()))
    };
    job::project(plan.clone(), table.schema.fields().iter().map(column).collect::<Result<Vec<_>>>()?)
}
