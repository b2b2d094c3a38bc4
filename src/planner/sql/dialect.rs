use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::config::SessionConfig;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::planner::SqlToRel;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::parser::Parser;

use super::bounded::with_bounded_windows;
use super::context::{Context, NoTables, Tables, UNKNOWN_TABLE};
use super::errors::from_planner;
use super::registered::Registered;
use super::statement::{parse_whole, quoted_names};
use super::{Query, exact, fingerprint};
use crate::error::{Error, Excerpt, Result};

/// A chain of CTEs that each read the one before twice doubles the plan with every step.
const MAX_PLAN_NODES: usize = 20_000;

/// The functions, options and corrections that every plan is made with.
#[derive(Debug)]
pub(crate) struct Dialect {
    state: SessionState,
    pub registered: Registered,
}

impl Dialect {
    pub fn new() -> Self {
        let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
        let options = config.options_mut();
        options.sql_parser.parse_float_as_decimal = true;
        options.sql_parser.collect_spans = true;
        options.execution.time_zone = Some("UTC".to_owned());
        let builder = SessionStateBuilder::new()
            .with_config(config)
            .with_scalar_functions(
                [SessionStateDefaults::default_scalar_functions(), vec![fingerprint::function()]].concat(),
            )
            .with_higher_order_functions(SessionStateDefaults::default_higher_order_functions())
            .with_aggregate_functions(
                SessionStateDefaults::default_aggregate_functions()
                    .into_iter()
                    .map(exact::with_safe_percentile)
                    .collect(),
            )
            .with_window_functions(SessionStateDefaults::default_window_functions())
            .with_analyzer_rule(Arc::new(exact::Subqueries))
            .with_table_function_list(SessionStateDefaults::default_table_functions())
            .with_expr_planners(
                [exact::expr_planner()].into_iter().chain(SessionStateDefaults::default_expr_planners()).collect(),
            );
        Self { state: builder.build(), registered: Registered::default() }
    }

    pub fn state(&self) -> &SessionState {
        &self.state
    }

    /// A plan whose types are settled and whose arithmetic is checked.
    pub fn plan(&self, query: &Query, tables: &dyn Tables) -> Result<LogicalPlan> {
        let plan = |tables: &dyn Tables| {
            self.plan_with(&query.text, tables, |context| context.plan_rewritten(query.ast.clone()))
        };
        // A query that computes with a file's columns still runs on a day when the file has only its header.
        plan(tables).or_else(|error| {
            tables.untyped(&query.summed_columns()).and_then(|tables| plan(&*tables).ok()).ok_or(error)
        })
    }

    /// As [`Self::plan`], without a copy of the syntax tree.
    pub fn plan_text(&self, text: &Excerpt, tables: &dyn Tables) -> Result<LogicalPlan> {
        self.plan_once(Query::parse(text)?, tables)
    }

    /// Likewise.
    pub fn plan_once(&self, Query { ast, text }: Query, tables: &dyn Tables) -> Result<LogicalPlan> {
        self.plan_with(&text, tables, |context| context.plan_rewritten(ast))
            .or_else(|_| self.plan(&Query::parse(&text)?, tables))
    }

    /// As [`Self::plan`], for a statement that is not one query.
    pub(super) fn plan_with(
        &self,
        text: &Excerpt,
        tables: &dyn Tables,
        build: impl FnOnce(&Context<'_>) -> DataFusionResult<LogicalPlan>,
    ) -> Result<LogicalPlan> {
        let plan = exact::analyze(self.unsettled(text, tables, build)?, &self.state);
        if tables.is_shared() { plan.and_then(with_bounded_windows) } else { plan }
            .map_err(|error| from_planner(error, text))
    }

    /// For the plan of a view, whose arithmetic must be checked before Spark SQL, which wraps, reads it.
    pub fn settled(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        Ok(exact::analyze(plan, &self.state)?)
    }

    /// A plan that is to be part of another, and settled with it.
    pub(super) fn unsettled(
        &self,
        text: &Excerpt,
        tables: &dyn Tables,
        build: impl FnOnce(&Context<'_>) -> DataFusionResult<LogicalPlan>,
    ) -> Result<LogicalPlan> {
        let plan = build(&Context::new(self, tables, quoted_names(text))).map_err(|error| {
            let error = from_planner(error, text);
            let unknown = error
                .message()
                .strip_prefix(UNKNOWN_TABLE)
                .filter(|name| name.starts_with('`') && error.hint().is_none());
            unknown.map_or_else(|| error.clone(), |name| tables.advise(error.clone(), name.trim_matches('`')))
        })?;
        check_plan_size(&plan, "query").map_err(|error| text.error(error.message()))?;
        if matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Dml(_)) {
            return Err(text.error("a query cannot change a table"));
        }
        Ok(plan)
    }

    /// The type that SQL spells so.
    pub fn data_type(&self, name: &str) -> Result<DataType> {
        let data_type = parse_whole(&Excerpt::named("type", name), Parser::parse_data_type)?;
        Ok(self.column(&ast::ColumnDef { name: "column".into(), data_type, options: Vec::new() })?.data_type().clone())
    }

    pub fn column(&self, column: &ast::ColumnDef) -> Result<FieldRef> {
        let context = Context::new(self, &NoTables, BTreeSet::new());
        Ok(Arc::clone(&SqlToRel::new(&context).build_schema(vec![column.clone()])?.fields()[0]))
    }

    pub fn function_names(&self) -> impl Iterator<Item = String> {
        let Registered { scalars, aggregates, windows, .. } = &self.registered;
        self.state
            .scalar_functions()
            .keys()
            .filter(|name| !name.starts_with('#'))
            .chain(self.state.aggregate_functions().keys())
            .chain(self.state.window_functions().keys())
            .cloned()
            .chain([scalars.names(), aggregates.names(), windows.names()].concat())
    }
}

pub(crate) fn check_plan_size(plan: &LogicalPlan, what: &str) -> Result<()> {
    let mut nodes = 0;
    let count = |_: &LogicalPlan| {
        nodes += 1;
        Ok(if nodes > MAX_PLAN_NODES { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    };
    match plan.apply_with_subqueries(count)? {
        TreeNodeRecursion::Stop => {
            Err(Error::invalid(format!("the {what} expands to more than {MAX_PLAN_NODES} operators, the limit")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn as_view(plan: LogicalPlan) -> Arc<dyn datafusion::logical_expr::TableSource> {
    datafusion::datasource::provider_as_source(Arc::new(datafusion::datasource::ViewTable::new(plan, None)))
}
