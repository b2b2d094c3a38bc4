//! Compute steps: queries of one row, whose columns become the fields of the context.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;

use crate::error::{At, Error, ErrorKind, Excerpt, Result};
use crate::job::Pipeline;
use crate::planner::sql::{Names, fill, native_tables, tables_in, type_name};
use crate::project::TableName;
use crate::project::params::{Context, Values, placeholders};
use crate::project::pipelines::{self, Action};

/// The column that chooses among the edges. It is no field of the context, so every compute step can have one.
pub(crate) const BRANCH: &str = "branch";

pub(crate) fn plan_compute(
    sql: &Excerpt,
    connection: Option<&Excerpt>,
    values: &Values,
    names: &Names<'_>,
) -> Result<LogicalPlan> {
    let plan = match connection {
        None => names.dialect.plan_text(&fill(sql, values, None)?, names).at(&sql.span())?,
        Some(name) => {
            let database =
                names.connections.database(name).at(&name.span()).map_err(|error| error.in_field("connection"))?;
            let sql = fill(sql, values, Some(&*database))?;
            match names.native_query(name, &sql) {
                Ok(table) => table.into_plan()?,
                Err(error) => {
                    let may_foresee = names.outline.is_some() && error.kind() != ErrorKind::Denied;
                    may_foresee.then(|| names.foreseen_query(name, &sql)).flatten().ok_or(error).at(&sql.span())?
                }
            }
        }
    };
    let mut seen = HashSet::new();
    for field in plan.schema().fields() {
        let (name, data_type) = (field.name().to_lowercase(), field.data_type());
        if name == BRANCH && !data_type.is_numeric() {
            return Err(sql
                .error(format!("`branch` must be a whole number of 0 or more, not of type {}", type_name(data_type))));
        }
        if !seen.insert(name.clone()) {
            return Err(
                sql.error(format!("two columns are named `{name}`; the names of the context are in lower case"))
            );
        }
    }
    Ok(plan)
}

/// A null for each column, of its type.
fn blank_row(plan: &LogicalPlan) -> Result<Context> {
    let fields = plan.schema().fields().iter();
    fields.map(|field| Ok((field.name().to_lowercase(), ScalarValue::try_new_null(field.data_type())?))).collect()
}

/// What a compute step names, even if it cannot be planned.
pub(crate) fn tables_of_compute(sql: &Excerpt, connection: Option<&Excerpt>, values: &Values) -> BTreeSet<TableName> {
    let text = fill(sql, &values.assuming([sql.as_str()]), None).unwrap_or_else(|_| sql.clone());
    connection.map_or_else(|| tables_in(&text), |name| native_tables(name, &text))
}

/// Plans the compute steps with the pipeline's defaults, each after those whose fields it names. Also gives a null of
/// its type for each field.
pub(crate) fn plan_computes<'p>(
    pipeline: &'p pipelines::Pipeline,
    names: &Names<'_>,
) -> (Vec<(&'p pipelines::Step, Result<LogicalPlan>)>, Context) {
    let (mut values, mut waiting, mut planned) =
        (pipeline.params.defaults(), Vec::from_iter(&pipeline.steps), Vec::new());
    // The last round takes those that wait in vain, for their errors.
    let mut is_last = false;
    while !waiting.is_empty() {
        let before = waiting.len();
        waiting.retain(|&step| {
            let Action::Compute { sql, connection } = &step.action else { return false };
            if !is_last && placeholders(sql).any(|found| found.is_context && !values.context.contains_key(&found.name))
            {
                return true;
            }
            let plan = plan_compute(sql, connection.as_ref(), &values, names);
            values.context.extend(plan.iter().flat_map(blank_row).flatten());
            planned.push((step, plan));
            false
        });
        is_last = waiting.len() == before;
    }
    (planned, values.context)
}

/// The context of a run or of a check: each field, with the steps that have made it.
#[derive(Default)]
pub(crate) struct Fields(HashMap<String, Vec<(usize, ScalarValue)>>);

impl Fields {
    /// The pipeline's parameters, and those fields that the step names and its ancestors have made.
    pub fn values_for(&self, pipeline: &Pipeline, position: usize) -> Values {
        let texts = pipeline.texts(position);
        let (mut values, ancestors) = (pipeline.values.clone(), &pipeline.steps[position].ancestors);
        for found in texts.into_iter().flat_map(placeholders).filter(|found| found.is_context) {
            let made = self.0.get(&found.name).into_iter().flatten().find(|(maker, _)| ancestors.contains(*maker));
            values.context.extend(made.map(|(_, value)| (found.name, value.clone())));
        }
        values
    }

    /// Takes the row of a step, without its branch. `clashes` tells of another maker whether it runs too.
    pub fn add(
        &mut self,
        pipeline: &Pipeline,
        position: usize,
        mut row: Context,
        clashes: impl Fn(usize) -> bool,
    ) -> Result<()> {
        if row.remove(BRANCH).is_none() && pipeline.steps[position].must_branch {
            return Err(Error::invalid(
                "an edge from this step asks for a branch code, but its query has no column `branch`",
            ));
        }
        for name in row.keys() {
            if let Some((maker, _)) = self.0.get(name).into_iter().flatten().find(|(maker, _)| clashes(*maker)) {
                let maker = &pipeline.written(*maker).name;
                return Err(Error::invalid(format!(
                    "`ctx.{name}` is already made by the step `{maker}`, and cannot be redefined"
                )));
            }
        }
        row.into_iter().for_each(|(name, value)| self.0.entry(name).or_default().push((position, value)));
        Ok(())
    }

    /// For a check. Two steps that no path joins may lie on branches that exclude each other.
    pub fn add_planned(&mut self, pipeline: &Pipeline, position: usize, plan: &LogicalPlan) -> Result<()> {
        let is_on_branch = |step: usize| {
            let mut earlier =
                (0..=step).filter(|&other| other == step || pipeline.steps[step].ancestors.contains(other));
            earlier.any(|other| pipeline.steps[other].after.iter().any(|edge| !edge.branches.is_empty()))
        };
        let clashes = |maker| {
            pipeline.steps[position].ancestors.contains(maker) || !is_on_branch(maker) || !is_on_branch(position)
        };
        self.add(pipeline, position, blank_row(plan)?, clashes)
    }
}
