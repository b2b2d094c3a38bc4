//! What lasts from one statement of a model's run to the next.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNodeRecursion};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ScalarUDF};

use super::bind::Binder;
use super::relation::{Counter, Relation};
use super::value::Value;
use crate::error::{Error, Excerpt, Result};
use crate::planner::sql::Names;

/// Makes the function for a script's UDF from its number, its name and the type of its result.
pub(crate) type UdfMaker = Box<dyn Fn(i64, &str, DataType) -> ScalarUDF + Send>;

pub(crate) struct Spark {
    /// The only one whose objects it sees.
    pub(super) model: String,
    pub(super) counter: Counter,
    /// By their names in lower case, as are the functions.
    pub(super) views: BTreeMap<String, Relation>,
    pub(super) functions: HashMap<String, (i64, DataType)>,
    frames: HashMap<u64, Relation>,
    /// For the alias of each input, the plan that shows where its rows come from.
    outlines: HashMap<String, LogicalPlan>,
    pub udfs: Option<UdfMaker>,
    /// Microseconds since 1970. All the plans of a run see one time.
    pub(super) now: i64,
    /// Whether something has been planned that takes rows in the order in which they come.
    pub sees_order: bool,
    /// Whether something has been planned that gives other values each time it runs.
    pub has_drawn: bool,
}

impl Spark {
    pub fn new(model: &str) -> Self {
        let (counter, views, functions, frames, outlines) = Default::default();
        let now = chrono::Utc::now().timestamp_micros();
        Self {
            model: model.to_owned(),
            counter,
            views,
            functions,
            frames,
            outlines,
            udfs: None,
            now,
            sees_order: false,
            has_drawn: false,
        }
    }

    pub fn sql(&mut self, text: &Excerpt, names: &Names<'_>) -> Result<Relation> {
        Binder::new(self, names, text).statement()
    }

    /// Rows from outside Spark SQL. `outline` has the same columns, and stands for them in lineage.
    pub fn input(&mut self, plan: LogicalPlan, outline: Option<LogicalPlan>, names: &[String]) -> Result<Relation> {
        let alias = format!("#{}", self.counter.next());
        let aliased = |plan| LogicalPlanBuilder::new(plan).alias(alias.as_str())?.build();
        if let Some(outline) = outline {
            self.outlines.insert(alias.clone(), aliased(outline)?);
        }
        Relation::of_plan(aliased(plan)?, names, &mut self.counter)
    }

    /// The plan as lineage reads it.
    pub fn outline(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let replace = |node: LogicalPlan| {
            Ok(match &node {
                LogicalPlan::SubqueryAlias(input) if let Some(outline) = self.outlines.get(input.alias.table()) => {
                    Transformed::new(outline.clone(), true, TreeNodeRecursion::Jump)
                }
                _ => Transformed::no(node),
            })
        };
        Ok(plan.transform_down_with_subqueries(replace).data()?)
    }

    /// The relation with a column set, as `withColumn` does it.
    pub fn with_column(
        &mut self,
        input: Relation,
        name: &str,
        text: &Excerpt,
        of: Option<&DataType>,
        names: &Names<'_>,
    ) -> Result<Relation> {
        Binder::new(self, names, text).with_column(input, name, of)
    }

    /// Which of the relation's columns the expression is.
    pub fn position(&mut self, input: &Relation, text: &Excerpt, names: &Names<'_>) -> Result<Option<usize>> {
        let found = Binder::new(self, names, text).column(input)?;
        let is_it = |column: &super::relation::Attribute| {
            found.as_ref().is_some_and(|found| found.column == column.column && found.origin == column.origin)
        };
        Ok(input.columns.iter().position(is_it))
    }

    /// Gives the number by which SQL calls it.
    pub fn add_frame(&mut self, mut relation: Relation) -> u64 {
        let id = self.counter.next();
        relation.columns.iter_mut().enumerate().for_each(|(position, column)| column.frames.push((id, position)));
        self.frames.insert(id, relation);
        id
    }

    pub fn frame(&self, id: u64) -> Result<&Relation> {
        self.frames.get(&id).ok_or_else(|| Error::invalid(format!("there is no frame {id} in this run")))
    }

    pub fn free_frame(&mut self, id: u64) {
        self.frames.remove(&id);
    }

    /// From now on the frame has these rows, which are those of its [`Relation::by_position`].
    pub fn settle_frame(&mut self, id: u64, rows: LogicalPlan) -> Result<()> {
        let old = self.frame(id)?.clone();
        let mut new = self.input(rows, Some(self.outline(old.by_position()?)?), &old.names())?;
        for (new, old) in new.columns.iter_mut().zip(old.columns) {
            *new = super::relation::Attribute { column: new.column.clone(), ..old };
        }
        self.frames.insert(id, new);
        Ok(())
    }

    /// Tells whether there was one of that name.
    pub fn set_view(&mut self, name: &str, relation: Option<Relation>) -> bool {
        match relation {
            Some(relation) => self.views.insert(name.to_lowercase(), relation),
            None => self.views.remove(&name.to_lowercase()),
        }
        .is_some()
    }

    pub fn view_names(&self) -> Vec<&String> {
        self.views.keys().collect()
    }

    pub fn set_function(&mut self, name: &str, udf: i64, returns: DataType) {
        self.functions.insert(name.to_lowercase(), (udf, returns));
    }

    pub(super) fn call_udf(&self, udf: i64, name: &str, returns: DataType, arguments: Vec<Value>) -> Result<Value> {
        let make = self.udfs.as_ref().ok_or_else(|| Error::invalid("a UDF needs a script"))?;
        let shown = format!("{name}({})", super::value::names_of(&arguments));
        let function = Arc::new(make(udf, name, returns.clone()));
        Ok(Value::new(function.call(super::value::exprs_of(arguments)), returns).shown(shown))
    }
}
