//! A transform's plan and the table that it gives, found without running anything.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, TimeUnit};
use datafusion::logical_expr::LogicalPlan;

use super::{Node, Transforms, window};
use crate::connect::database::{Source, held_schema};
use crate::error::{At, Error, ErrorKind, Result};
use crate::planner::sql::{Names, Query, Staged};
use crate::planner::{column_names, in_parallel};
use crate::project::transforms::{Materialize, MissingColumns, Transform};
use crate::storage::{Definition, Table, stored_schema};

/// When a row of a history became true, and when it ceased to be.
pub(crate) const VALID_FROM: &str = "valid_from";
pub(crate) const VALID_TO: &str = "valid_to";

pub(crate) struct Declared {
    pub transform: Arc<Transform>,
    pub plan: LogicalPlan,
    /// Of a query in a connection's own dialect, as its server describes it.
    pub native: Option<Source>,
    /// As a first run makes it, but with no rows.
    pub table: Table,
}

impl Declared {
    pub fn of(transform: &Arc<Transform>, names: &Names<'_>) -> Result<Self> {
        Self::of_parsed(transform, None, names)
    }

    fn of_parsed(transform: &Arc<Transform>, parsed: Option<Query>, names: &Names<'_>) -> Result<Self> {
        let Transform { name, target, header, query, .. } = &**transform;
        names.check_table(target).and_then(|()| names.check_free(target)).at(&transform.place_of("target"))?;
        let (database, mut native) = (names.database_of(target).at(&transform.place_of("target"))?, None);
        let (plan, table) = if header.materialize == Materialize::View && database.is_none() {
            names.declare_view(target, query, &[]).at(&transform.span())?
        } else {
            let plan = match header.connection.as_ref().map(|name| (name, names.native_query(name, query))) {
                None => names.dialect.plan_once(parsed.map_or_else(|| Query::parse(query), Ok)?, names)?,
                Some((_, Ok(table))) => {
                    native.clone_from(&table.source);
                    table.into_plan()?
                }
                Some((name, Err(error))) => {
                    let foreseen = names
                        .outline
                        .filter(|_| error.kind() != ErrorKind::Denied)
                        .and_then(|_| names.foreseen_query(name, query));
                    foreseen.ok_or(error).at(&transform.span())?
                }
            };
            let mut fields = plan.schema().fields().to_vec();
            for column in header.cursor.iter().chain(header.key.iter()) {
                let field = column_named(transform, &fields, column)?;
                if header.cursor.as_ref() == Some(column) {
                    window::check_cursor(transform, field)?;
                }
            }
            if header.materialize == Materialize::History {
                fields.extend(validity(&fields).at(&transform.span())?);
            }
            let schema = stored_schema(&fields).and_then(|schema| match &database {
                Some(database) => held_schema(database, &schema),
                None => Ok(schema),
            });
            (plan, Table::empty(target.clone(), schema.at(&transform.span())?))
        };
        let (writer, materialize) = (Some(name.clone()), Some(header.materialize.as_str().to_owned()));
        let definition = Definition { transform: writer, materialize, key: header.key.to_vec(), ..table.definition };
        Ok(Self { transform: Arc::clone(transform), plan, native, table: Table { definition, ..table } })
    }

    /// Also with the columns that the stored table keeps though the query no longer gives them. They come last.
    fn with_kept_columns(mut self, names: &Names<'_>) -> Result<Self> {
        let header = &self.transform.header;
        if header.missing_columns == MissingColumns::Keep
            && header.materialize.goes_on()
            && let Some(held) = names.snapshot.table(&self.table.name)?.filter(|held| held.rows() > 0)
        {
            let own = self.table.schema.fields();
            let kept = held.schema.fields().iter().filter(|field| own.find(field.name()).is_none());
            self.table.schema = Arc::new(Schema::new(own.iter().chain(kept).cloned().collect::<Vec<_>>()));
        }
        Ok(self)
    }

    /// The query's columns.
    pub fn columns(&self) -> Vec<String> {
        column_names(&self.plan)
    }
}

/// The letter case counts, because two columns may differ in nothing else.
pub(super) fn column_named<'f>(transform: &Transform, fields: &'f [FieldRef], name: &str) -> Result<&'f FieldRef> {
    fields.iter().find(|field| field.name() == name).ok_or_else(|| {
        let names: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        let error = transform
            .place_of(name)
            .error(format!("there is no column `{name}`; the columns are: {}", names.join(", ")));
        match names.iter().find(|known| known.to_lowercase() == name.to_lowercase()) {
            Some(known) => error.with_hint(format!("letter case counts: write `{known}`")),
            None => error,
        }
    })
}

fn validity(fields: &[FieldRef]) -> Result<[FieldRef; 2]> {
    if let Some(field) = fields.iter().find(|field| [VALID_FROM, VALID_TO].contains(&field.name().as_str())) {
        return Err(Error::invalid(format!("a history adds the column `{}` itself", field.name()))
            .with_hint("rename the query's with AS"));
    }
    Ok([VALID_FROM, VALID_TO]
        .map(|name| Arc::new(Field::new(name, DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), true))))
}

/// `None` for a transform that was not asked for, and for one that fails only because of an earlier failure.
pub(crate) type Outcomes<T> = Vec<Option<Result<T>>>;

impl Transforms {
    /// Plans the chosen transforms and all that they read, each against the tables declared before it. `keep` takes what
    /// is wanted from each at once, since a large project's plans would fill much memory.
    pub fn declare<T: Send + Sync>(
        &self,
        chosen: &[bool],
        names: &Names<'_>,
        keep: impl Fn(&Node, Declared) -> T + Sync,
    ) -> (Outcomes<T>, Staged) {
        let (mut outcomes, mut staged) = (Outcomes::new(), names.staged.clone());
        let needed: Vec<_> = self.nodes.iter().zip(self.with_upstream(chosen.to_vec())).zip(chosen).collect();
        for level in needed.chunk_by(|one, next| one.0.0.depth == next.0.0.depth) {
            let declare = |node: &Node, is_chosen: bool| -> Result<_> {
                // The others only give their columns, which takes no grant for what they read.
                let caller = names.caller.filter(|_| is_chosen);
                let (transform, names) = (node.transform.clone()?, Names { staged: &staged, caller, ..names.clone() });
                let declared =
                    Declared::of_parsed(&transform, node.take_parsed(&transform), &names)?.with_kept_columns(&names)?;
                Ok((Arc::new(declared.table.clone()), keep(node, declared)))
            };
            let declared = in_parallel(level, |&((node, is_needed), &is_chosen)| {
                let is_blocked = node.transform.is_ok()
                    && node.after.iter().any(|&earlier| !matches!(outcomes[earlier], Some(Ok(_))));
                is_needed.then(|| declare(node, is_chosen)).filter(|outcome| outcome.is_ok() || !is_blocked)
            });
            staged
                .extend(declared.iter().flatten().flatten().map(|(table, _)| (table.name.clone(), Arc::clone(table))));
            outcomes.extend(declared.into_iter().map(|outcome| Some(outcome?.map(|(_, kept)| kept))));
        }
        (outcomes, staged)
    }
}
