//! Compiles the steps of a flow, once for all its batches.

mod sql;

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::sql::sqlparser::ast::ColumnDef;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;
pub(crate) use sql::{KEY, SqlPlan};

use super::sql::{Dialect, type_name};
use crate::connect::database::Prepared;
use crate::connect::stream::kafka::Properties;
use crate::error::{At, Error, Excerpt, Result};
use crate::project::flows::{Action, Columns, Endpoint, Flow, Format, RuleStep, Step};
use crate::script::item::{Item, json};
use crate::script::rules::{Lowered, Rules};
use crate::storage::{Table, stored_schema};

pub(crate) struct FlowPlan {
    pub flow: Flow,
    /// One for each of the flow's.
    pub steps: Vec<StepPlan>,
}

pub(crate) enum StepPlan {
    Source,
    Rules(Box<RulePlan>),
    Sql(Box<SqlPlan>),
    /// With the columns that it declares.
    Destination(Option<Vec<FieldRef>>),
}

pub(crate) struct RulePlan {
    pub rules: Rules,
    /// Or why they need the interpreter.
    pub lowered: Result<Lowered, String>,
    pub statements: Vec<Prepared>,
    /// Of an aggregation.
    pub key: Option<Rules>,
    pub trigger: Option<Rules>,
}

impl FlowPlan {
    pub fn of(flow: Flow, dialect: &Dialect) -> Result<Self> {
        let steps = flow.steps.iter().map(|step| plan_step(step, dialect)).collect::<Result<_>>()?;
        Ok(Self { flow, steps })
    }

    /// The columns that a step gives its table, if they are known without it.
    pub fn known_fields(&self, step: usize) -> Option<Vec<FieldRef>> {
        match &self.steps[step] {
            StepPlan::Destination(Some(declared)) => Some(declared.clone()),
            _ if self.flow.feeders(step).next().is_none() => Some(bad_event_fields()),
            _ => self.result_before(step),
        }
    }

    /// As the flow would make them.
    pub fn new_tables(&self) -> impl Iterator<Item = Table> {
        self.flow.destinations().filter_map(|(step, endpoint)| match endpoint {
            Endpoint::Table(name) => Some(Table::empty(name.clone(), stored_schema(&self.known_fields(step)?).ok()?)),
            _ => None,
        })
    }

    /// Of the `sql` step that alone feeds this one.
    fn result_before(&self, step: usize) -> Option<Vec<FieldRef>> {
        match self.flow.feeders(step).map(|feeder| &self.steps[feeder]).collect::<Vec<_>>()[..] {
            [StepPlan::Sql(sql)] => {
                Some(sql.plan.schema().fields().iter().filter(|field| field.name() != KEY).cloned().collect())
            }
            _ => None,
        }
    }
}

impl RulePlan {
    pub fn called(&self) -> impl Iterator<Item = &Prepared> {
        self.rules.called.iter().map(|&position| &self.statements[position])
    }
}

fn bad_event_fields() -> Vec<FieldRef> {
    let names = ["step", "error", "topic", "partition", "offset", "key", "body", "key_base64", "body_base64"];
    let data_type = |name| if ["partition", "offset"].contains(&name) { DataType::Int64 } else { DataType::Utf8View };
    names.map(|name| Arc::new(Field::new(name, data_type(name), true))).into()
}

fn plan_step(step: &Step, dialect: &Dialect) -> Result<StepPlan> {
    let check = |endpoint: &Endpoint, is_source| match endpoint {
        Endpoint::Kafka { settings: Some(settings), .. } => Properties::check(settings, is_source),
        _ => Ok(()),
    };
    Ok(match &step.action {
        Action::Source(endpoint) => check(endpoint, true).map(|()| StepPlan::Source)?,
        Action::Rules(own) => StepPlan::Rules(Box::new(plan_rules(own)?)),
        Action::Sql { columns, query } => {
            StepPlan::Sql(Box::new(SqlPlan::of(fields(columns, dialect)?, query, dialect)?))
        }
        Action::Destination { endpoint, columns } => {
            check(endpoint, false)?;
            StepPlan::Destination(columns.as_ref().map(|columns| fields(columns, dialect)).transpose()?)
        }
    })
}

fn plan_rules(step: &RuleStep) -> Result<RulePlan> {
    let mut statements: Vec<Prepared> = Vec::new();
    for (name, sql) in step.database.iter().flat_map(|database| &database.statements) {
        let is_word = name.starts_with(char::is_alphabetic)
            && name.chars().all(|own| own.is_alphanumeric() || "_-".contains(own));
        if !is_word || Rules::is_function(name) || statements.iter().any(|known| known.name.eq_ignore_ascii_case(name))
        {
            let hint = "rules call it by its name, which must be a word that no function or other statement has";
            return Err(name.error(format!("a statement cannot be named `{}`", &**name)).with_hint(hint));
        }
        statements.push(Prepared::parse(name, sql)?);
    }
    let environment = json::parse(&step.environment).map_err(Error::invalid)?;
    let known: Vec<_> = statements.iter().map(|own| (own.name.as_str(), own.parameters)).collect();
    let rules = Rules::compile(step.rules.clone(), environment.clone(), &known)?;
    let lowered = match (step.input, step.output) {
        _ if step.aggregation.is_some() => Err("they work on groups".to_owned()),
        (Format::Json, Format::Json) => rules.lower(),
        _ => Err("they read or write another format than JSON".to_owned()),
    };
    let [key, trigger] = match &step.aggregation {
        Some(aggregation) => [&aggregation.key, &aggregation.rule].map(|code| side_rules(code.as_ref(), &environment)),
        None => [Ok(None), Ok(None)],
    };
    Ok(RulePlan { rules, lowered, statements, key: key?, trigger: trigger? })
}

fn side_rules(code: Option<&Excerpt>, environment: &Item) -> Result<Option<Rules>> {
    match code.map(|code| Rules::compile(code.clone(), environment.clone(), &[])).transpose()? {
        Some(rules) if rules.uses_cache => {
            Err(rules.code.error("the rules of a key or a trigger have no Environment.cache"))
        }
        rules => Ok(rules),
    }
}

fn fields(columns: &Columns, dialect: &Dialect) -> Result<Vec<FieldRef>> {
    let field = |(name, spelled): &(Excerpt, Excerpt)| {
        let unknown = || {
            spelled
                .error(format!("`{}` is not a type", &**spelled))
                .with_hint("inside `{…}`, put a type with a comma in quotes")
        };
        let mut parser = Parser::new(&GenericDialect).try_with_sql(spelled).map_err(|_| unknown())?;
        let data_type =
            parser.parse_data_type().ok().filter(|_| parser.peek_token() == Token::EOF).ok_or_else(unknown)?;
        let column =
            dialect.column(&ColumnDef { name: "column".into(), data_type, options: Vec::new() }).at(&spelled.span())?;
        let field = Arc::new(Arc::unwrap_or_clone(column).with_name(name.as_str()));
        check_column(&field).at(&spelled.span()).map(|()| field)
    };
    columns.iter().map(field).collect()
}

/// Refuses a type that has no spelling of its own in JSON.
pub(crate) fn check_column(field: &FieldRef) -> Result<()> {
    match field.data_type() {
        own if own.is_numeric() || own.is_string() => Ok(()),
        DataType::Boolean | DataType::Date32 | DataType::Time64(_) | DataType::Timestamp(..) => Ok(()),
        other => Err(Error::invalid(format!(
            "a flow cannot fill the column `{}` of type {}",
            field.name(),
            type_name(other)
        ))
        .with_hint("an object or an array can be kept as text")),
    }
}
