use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::DFParser;
use datafusion::sql::planner::SqlToRel;

use super::context::{Context, Tables};
use crate::error::{At, Excerpt, Result};

#[derive(Debug)]
pub(crate) struct Dialect {
    state: SessionState,
}

impl Dialect {
    pub fn new() -> Self {
        Self { state: SessionStateBuilder::new().with_default_features().build() }
    }

    pub fn state(&self) -> &SessionState {
        &self.state
    }

    pub fn plan_query(&self, text: &Excerpt, tables: &dyn Tables) -> Result<LogicalPlan> {
        let statement = DFParser::parse_sql(text).at(&text.span())?.pop_front().ok_or_else(|| text.error("empty"))?;
        SqlToRel::new(&Context { state: &self.state, tables }).statement_to_plan(statement).at(&text.span())
    }
}
