//! What a statement takes and gives, found without running it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::logical_expr::LogicalPlan;

use super::Engine;
use super::runs::pipeline_rows;
use super::sql::{Prepared, reclaimed_rows};
use super::transforms::step_rows;
use crate::error::{At, ErrorKind, Result};
use crate::planner::sql::{
    Alteration, Command, Content, Names, RunCommand, Statement, TableCommand, TransformCommand, parameter_types,
};
use crate::storage::Reclaimed;

pub(crate) struct Description {
    /// None if it gives no rows, or if they cannot be known without its values.
    pub columns: SchemaRef,
    /// The type of each that has no value yet, where the statement implies one.
    pub parameters: Vec<Option<DataType>>,
    pub has_effects: bool,
}

impl Engine {
    pub(crate) async fn describe(&self, statement: &Statement) -> Result<Description> {
        let own = statement.clone();
        self.aside(move |engine| engine.description(&own)).await.at(&statement.text.span())
    }

    fn description(&self, statement: &Statement) -> Result<Description> {
        let (snapshot, (command, unbound)) = (self.0.snapshot(), Command::parse(statement)?);
        let names = self.0.names(&snapshot);
        names.check_command(&command)?;
        let none = || Arc::new(Schema::empty());
        let (has_effects, planned) = match command {
            Command::Vacuum { .. } => (true, Ok((reclaimed_rows(&Reclaimed::default())?.schema(), None))),
            Command::RunModel { .. } | Command::Run(RunCommand::Cancel { .. }) => (true, Ok((none(), None))),
            Command::Run(_) => (true, Ok((pipeline_rows(0, &[])?.schema(), None))),
            Command::Transform(TransformCommand::Run { .. }) => (true, Ok((step_rows(&[])?.schema(), None))),
            Command::Transform(TransformCommand::Verify { name }) => (false, Ok((self.verified_columns(&name)?, None))),
            Command::Copy { .. } | Command::Table(_) | Command::Transform(_) if unbound == 0 => {
                (true, Ok((none(), None)))
            }
            Command::Copy { .. } | Command::Table(_) | Command::Transform(_) => {
                (true, plan_of_change(&command, statement, &names).map(|plan| (none(), plan)))
            }
            _ => {
                let columns = |prepared| match prepared {
                    Prepared::Query(plan) => (Arc::clone(plan.schema().inner()), Some(plan)),
                    Prepared::Constant(rows) => (rows.schema(), None),
                    _ => (none(), None),
                };
                (false, self.prepare(command, &statement.text, &snapshot).map(columns))
            }
        };
        let (columns, plan) = match planned {
            // As `read_csv(?)` cannot be planned. A true fault shows again once the values are there.
            Err(error) if unbound > 0 && error.kind() != ErrorKind::Denied => (none(), None),
            other => other?,
        };
        let parameters = plan.map_or_else(|| Ok(vec![None; unbound]), |plan| parameter_types(&plan, unbound))?;
        Ok(Description { columns, parameters, has_effects })
    }
}

fn plan_of_change(
    command: &Command,
    Statement { text, .. }: &Statement,
    names: &Names<'_>,
) -> Result<Option<LogicalPlan>> {
    let plan = match command {
        Command::Copy { query, .. } => names.dialect.plan(query, names),
        Command::Table(TableCommand::Create { content: Content::Rows(query, _), .. }) => {
            names.dialect.plan(query, names)
        }
        Command::Table(TableCommand::Alter { name, alteration: Alteration::Insert(insert) }) => {
            names.plan_insert(&*names.existing(name)?, insert, text)
        }
        Command::Table(TableCommand::Alter { name, alteration: Alteration::Modify(modify) }) => {
            names.plan_modify(&names.existing(name)?, modify, text)
        }
        _ => return Ok(None),
    };
    plan.map(Some)
}
