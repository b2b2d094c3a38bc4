//! A model's objects, SQL and calculated fields, as frames. A run lets the script's hooks in between these steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, TableReference};
use datafusion::functions::regex::expr_fn::regexp_replace;
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan, LogicalPlanBuilder, cast, lit};
use serde_json::{Map, Value};

use super::spark::{Relation, Spark, TIMESTAMP};
use super::sql::{Names, Outline, Query, Tables, fit, has_typed_columns};
use crate::error::{At, Error, Result};
use crate::job::project;
use crate::planner::column_names;
use crate::project::models::{Model, Object, ObjectField, ObjectKind};
use crate::project::transforms::{name_of, target_of};
use crate::storage::{Definition, Table, stored_schema};

/// What can be known of a model without starting its script.
pub(crate) struct Declared {
    pub objects: Vec<(String, LogicalPlan)>,
    /// `None` if it has a script.
    pub result: Option<(Table, LogicalPlan)>,
}

pub(crate) fn declare(model: &Model, names: &Names<'_>) -> Result<Declared> {
    check_target(model, names)?;
    let mut spark = Spark::new(&model.name);
    let loaded =
        model.objects().into_iter().map(|object| load(model, object, &mut spark, names)).collect::<Result<Vec<_>>>()?;
    let named = |(object, frame): (&Object, &Relation)| Ok((object.model_name.to_string(), frame.by_name()?));
    let objects = model.objects().into_iter().zip(&loaded).map(named).collect::<Result<_>>().at(&model.start())?;
    if model.script.is_some() {
        return Ok(Declared { objects, result: None });
    }
    let plan = combine(model, loaded, &mut spark, names)?.by_name().at(&model.start())?;
    Ok(Declared { objects, result: Some((table_of(model, &plan)?, plan)) })
}

/// The model's table is nothing else's.
pub(crate) fn check_target(model: &Model, names: &Names<'_>) -> Result<()> {
    let table = model.table();
    if let Some(target) = &model.settings.target {
        let place = model.excerpt(target);
        names.database_of(&table).at(&place.span())?.ok_or_else(|| place.error("expected CONNECTION.SCHEMA.TABLE"))?;
    }
    names.check_free(&table).at(&model.start())?;
    let transform = names.project.transform_files()?.into_iter().find(|path| target_of(path) == table);
    match (transform, names.snapshot.table(&table)?) {
        (Some(path), _) => {
            Err(model.start().error(format!("the transform `{}` also writes `{table}`", name_of(&path))))
        }
        (_, Some(held)) if held.is_view() => {
            Err(model.start().error(format!("`{table}` is a view, which the model would replace")))
        }
        _ => Ok(()),
    }
}

/// With no rows yet.
pub(crate) fn table_of(model: &Model, plan: &LogicalPlan) -> Result<Table> {
    let definition = Definition { model: Some(model.name.clone()), ..Definition::default() };
    Ok(Table { definition, ..Table::empty(model.table(), stored_schema(plan.schema().fields()).at(&model.start())?) })
}

/// The frame that an object's load hook is given.
pub(crate) fn load(model: &Model, object: &Object, spark: &mut Spark, names: &Names<'_>) -> Result<Relation> {
    let planned = |names: &Names<'_>| with_fields(model, object, rows_of(model, object, names)?);
    let (own, place) = (Outline::default(), model.excerpt(&object.model_name).span());
    let plan = planned(names).at(&place)?;
    let outline = names
        .outline
        .is_none()
        .then(|| planned(&Names { outline: Some(&own), ..names.clone() }))
        .transpose()
        .at(&place)?;
    let columns = column_names(&plan);
    spark.input(plan, outline, &columns).at(&place)
}

/// The model's SQL over the loaded objects, and its calculated fields.
pub(crate) fn combine(model: &Model, loaded: Vec<Relation>, spark: &mut Spark, names: &Names<'_>) -> Result<Relation> {
    for (object, frame) in model.objects().into_iter().zip(&loaded) {
        spark.set_view(&object.model_name, Some(frame.clone()));
    }
    let joined = match &model.settings.sql {
        Some(sql) => spark.sql(&model.excerpt(sql), names)?,
        None => loaded.into_iter().next().ok_or_else(|| Error::internal("a model has no object"))?,
    };
    model.settings.fields.iter().try_fold(joined, |frame, field| {
        let of = field.simple_type.as_deref().map(simple_type);
        spark.with_column(frame, &field.model_name, &model.excerpt(&field.expression), of.as_ref(), names)
    })
}

fn simple_type(name: &str) -> DataType {
    match name.to_ascii_lowercase().as_str() {
        "number" => DataType::Int64,
        "float" => DataType::Float64,
        "date" => TIMESTAMP,
        "bool" => DataType::Boolean,
        _ => DataType::Utf8,
    }
}

fn rows_of(model: &Model, object: &Object, names: &Names<'_>) -> Result<LogicalPlan> {
    let source = match (object.kind, &object.sql_text) {
        (ObjectKind::Sql, Some(text)) => return names.dialect.plan(&Query::parse(&model.excerpt(text))?, names),
        (ObjectKind::File, _) => names.file(file_options(object))?,
        (ObjectKind::Table, _) => {
            let name = object.table();
            let find = |reference| names.table(&reference, &BTreeSet::new()).transpose();
            let found = find(TableReference::bare(&**name)).or_else(|| find(TableReference::parse_str(name)));
            found.unwrap_or_else(|| {
                Err(names.advise(model.excerpt(name).error(format!("unknown table `{}`", &**name)), name))
            })?
        }
        _ => {
            let column = |field: &ObjectField| {
                Field::new(&**field.name(), simple_type(field.simple_type.as_deref().unwrap_or_default()), true)
            };
            let schema = DFSchema::try_from(Schema::new(object.fields.iter().map(column).collect::<Vec<_>>()))?;
            return Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema: Arc::new(schema) }));
        }
    };
    names.dialect.settled(LogicalPlanBuilder::scan("rows", source, None)?.build()?)
}

/// A text field is read as text, so that `007` and `1.50` stay as they are.
fn file_options(object: &Object) -> Map<String, Value> {
    let mut options = object.options.clone();
    options.insert("path".to_owned(), object.file().into());
    let texts =
        object.fields.iter().filter(|field| field.simple_type.as_deref().map(simple_type) == Some(DataType::Utf8));
    if !has_typed_columns(&options)
        && let Value::Object(types) = options.entry("types").or_insert(Map::new().into())
    {
        texts.for_each(|field| _ = types.entry(&**field.name()).or_insert("TEXT".into()));
    }
    options
}

fn with_fields(model: &Model, object: &Object, rows: LogicalPlan) -> Result<LogicalPlan> {
    if object.fields.is_empty() {
        return Ok(rows);
    }
    let schema = Arc::clone(rows.schema());
    let column = |field: &ObjectField| {
        let (name, place) = (&**field.name(), model.excerpt(field.name()).span());
        let exact = schema.iter().find(|(_, found)| found.name() == name);
        let Some(found) =
            exact.or_else(|| schema.iter().find(|(_, found)| found.name().to_lowercase() == name.to_lowercase()))
        else {
            let error = place.error(format!("the object `{}` has no column `{name}`", &*object.model_name));
            return Err(error.suggesting(name, schema.fields().iter().map(|field| field.name())));
        };
        let (value, from) = (Expr::from(found), found.1.data_type());
        let value = match field.simple_type.as_deref().map(simple_type) {
            Some(to) if *from == to || (from.is_string() && to.is_string()) => value,
            // By way of text, since a cast would drop a fraction in silence.
            Some(to @ DataType::Int64) if from.is_floating() || from.is_decimal() => fit(
                regexp_replace(cast(value, DataType::Utf8), lit(r"\.0*$"), lit(""), None),
                &Field::new(name, to, true),
            ),
            Some(to) => fit(value, &Field::new(name, to, true)),
            None => value,
        };
        Ok(value.alias(&*field.model_name))
    };
    project(rows, object.fields.iter().map(column).collect::<Result<Vec<_>>>()?)
}
