//! What DataFusion's SQL planner may look up.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::TableFunctionArgs;
use datafusion::common::{DFSchema, TableReference};
use datafusion::config::ConfigOptions;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, TypePlanner};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{AggregateUDF, Expr, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast;

use super::bounded::bounded;
use super::registered::Registered;
use super::types::Types;
use super::{Dialect, rewrite};
use crate::error::{Error, Result};
use crate::project::Options;

pub(super) const UNKNOWN_TABLE: &str = "unknown table ";

/// The tables that a statement can name.
pub(crate) trait Tables {
    /// `quoted` holds the names that the statement writes in double quotes.
    fn table(&self, name: &TableReference, quoted: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>>;

    /// A table with arguments, as in `read_csv('a.csv', header => false)`.
    fn called(&self, name: &TableReference, _: Options, _quoted: &BTreeSet<String>) -> Result<Arc<dyn TableSource>> {
        Err(Error::invalid(format!("unknown table function `{name}`")))
    }

    /// For suggestions.
    fn names(&self) -> Vec<String>;

    /// Whether the statement comes from one of a server's many users.
    fn is_shared(&self) -> bool {
        false
    }

    /// Adds a hint to the error for an unknown table.
    fn advise(&self, error: Error, name: &str) -> Error {
        error.suggesting(name, self.names())
    }

    /// The same tables, but a file with no rows gives numbers and columns of no type, and not text.
    fn untyped<'t>(&'t self, _numbers: &'t BTreeSet<String>) -> Option<Box<dyn Tables + 't>> {
        None
    }
}

pub(super) struct NoTables;

impl Tables for NoTables {
    fn table(&self, _: &TableReference, _: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        Ok(None)
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(super) struct Context<'c> {
    pub state: &'c SessionState,
    registered: &'c Registered,
    pub tables: &'c dyn Tables,
    pub quoted: BTreeSet<String>,
    /// Each table is looked up once, so that all its mentions see one version or one inference.
    pub known: RefCell<HashMap<TableReference, Arc<dyn TableSource>>>,
}

impl<'c> Context<'c> {
    pub fn new(dialect: &'c Dialect, tables: &'c dyn Tables, quoted: BTreeSet<String>) -> Self {
        Self { state: dialect.state(), registered: &dialect.registered, tables, quoted, known: RefCell::default() }
    }

    /// With Lineal's corrections to the syntax tree.
    pub fn plan_rewritten(&self, mut query: ast::Query) -> DataFusionResult<LogicalPlan> {
        rewrite::rewrite(&mut query, self).and_then(|()| self.plan(query))
    }

    pub fn plan(&self, query: ast::Query) -> DataFusionResult<LogicalPlan> {
        SqlToRel::new(self).sql_statement_to_plan(ast::Statement::Query(Box::new(query)))
    }
}

impl ContextProvider for Context<'_> {
    fn get_table_source(&self, name: TableReference) -> DataFusionResult<Arc<dyn TableSource>> {
        if let Some(known) = self.known.borrow().get(&name) {
            return Ok(Arc::clone(known));
        }
        // DataFusion asks for the name of each CTE too, so the hint is added only if this error stands.
        let unknown = || Error::invalid(format!("{UNKNOWN_TABLE}`{name}`"));
        let source = self.tables.table(&name, &self.quoted)?.ok_or_else(unknown)?;
        self.known.borrow_mut().insert(name, Arc::clone(&source));
        Ok(source)
    }

    fn get_table_function_source(&self, name: &str, arguments: Vec<Expr>) -> DataFusionResult<Arc<dyn TableSource>> {
        let function = self
            .state
            .table_functions()
            .get(name)
            .ok_or_else(|| Error::invalid(format!("unknown table function `{name}`")))?;
        let simplifier = ExprSimplifier::new(
            SimplifyContext::builder().with_config_options(Arc::clone(self.state.config_options())).build(),
        );
        let folded = |argument| simplifier.simplify(simplifier.coerce(argument, &DFSchema::empty())?);
        let arguments: Vec<Expr> = arguments.into_iter().map(folded).collect::<DataFusionResult<_>>()?;
        Ok(provider_as_source(
            function.create_table_provider_with_args(TableFunctionArgs::new(&arguments, self.state))?,
        ))
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(Types))
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> DataFusionResult<Arc<dyn TableSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.state.expr_planners()
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let own = self.state.scalar_functions().get(name).cloned();
        self.registered.scalars.get(name).or_else(|| if self.tables.is_shared() { own.map(bounded) } else { own })
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.state.higher_order_functions().get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.registered.aggregates.get(name).or_else(|| self.state.aggregate_functions().get(name).cloned())
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.registered.windows.get(name).or_else(|| self.state.window_functions().get(name).cloned())
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.state.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        self.state.scalar_functions().keys().filter(|name| !name.starts_with('#')).cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.state.higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.state.aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.state.window_functions().keys().cloned().collect()
    }
}
