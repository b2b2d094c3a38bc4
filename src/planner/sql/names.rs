//! What the name of a table means in a project.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::common::TableReference;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, TableSource};

use super::file_tables::{FileFormat, file_table};
use super::{Dialect, OpaqueTable, Outline, Query, Tables, as_view};
use crate::access::Caller;
use crate::connect::connections::Connections;
use crate::error::{Error, Excerpt, Result};
use crate::job;
use crate::project::transforms::{Transform, name_of};
use crate::project::{Dataset, Options, Project, SYSTEM_SCHEMA, Settings, TableName};
use crate::storage::{Definition, Moment, Snapshot, StoredTable, Table, declared_schema};

const MAX_VIEW_NESTING: usize = 256;

/// Tables that are not committed: staged by a run, or only declared.
pub(crate) type Staged = HashMap<TableName, Arc<Table>>;

#[derive(Clone)]
pub(crate) struct Names<'n> {
    pub project: &'n Project,
    pub connections: &'n Connections,
    pub dialect: &'n Dialect,
    pub snapshot: &'n Snapshot,
    /// These hide the snapshot's tables.
    pub staged: &'n Staged,
    /// The inputs of a query that Lineal writes itself. These hide all others.
    pub inputs: &'n [(&'n str, LogicalPlan)],
    /// The views that are being planned, from the outermost.
    pub views: Vec<TableName>,
    /// With this, the columns of a file with no rows have no type, except these, which are numbers.
    pub untyped: Option<&'n BTreeSet<String>>,
    /// With one, plans show where data comes from, but cannot run.
    pub outline: Option<&'n Outline>,
    /// `None` for the owner.
    pub caller: Option<&'n Caller>,
    /// As in PostgreSQL, whoever may read a stored view needs no grants for what it reads.
    pub is_in_stored_view: bool,
    /// Gives the system tables that are derived from plans.
    pub derived: fn(&Names<'_>, &str) -> Result<Option<RecordBatch>>,
}

impl Names<'_> {
    pub(super) fn settings(&self) -> Result<Arc<Settings>> {
        let read = || self.project.settings();
        self.outline.map_or_else(read, |outline| outline.settings.get_or_init(read).clone())
    }

    pub fn stored(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        self.staged.get(name).map_or_else(|| self.snapshot.table(name), |table| Ok(Some(Arc::clone(table))))
    }

    pub fn existing(&self, name: &TableName) -> Result<Arc<Table>> {
        self.stored(name)?.ok_or_else(|| match self.check_free(name) {
            Ok(()) => Error::invalid(format!("unknown table `{name}`")).suggesting(&name.to_string(), self.names()),
            Err(_) => Error::invalid(format!("`{name}` is not a stored table, so it cannot be changed")),
        })
    }

    /// What a name stands for, whether or not that exists.
    pub fn dataset(&self, name: &TableName) -> Dataset {
        let settings = self.settings().unwrap_or_default();
        match settings.source(&name.name) {
            _ if !name.is_bare() => Dataset::Table(name.clone()),
            _ if is_path(&name.name) => Dataset::File(self.project.file_name(&name.name)),
            Some((source, _)) if !matches!(self.stored(name), Ok(Some(_))) => Dataset::Source(source.clone()),
            _ => Dataset::Table(name.clone()),
        }
    }

    /// The columns of a table, a view or a source.
    pub fn schema_of(&self, name: &TableName) -> Result<SchemaRef> {
        let found = self.table(&name.reference(), &BTreeSet::new())?;
        found.map(|table| table.schema()).ok_or_else(|| Error::invalid(format!("unknown table `{name}`")))
    }

    /// Refuses a name that means something other than a stored table.
    pub fn check_free(&self, name: &TableName) -> Result<()> {
        let reason = if name.connection.is_some() {
            return Ok(());
        } else if name.schema == SYSTEM_SCHEMA {
            "its schema is Lineal's own"
        } else if name.name.is_empty() || name.name.starts_with('#') {
            "it is empty or starts with #"
        } else if name.is_bare() && is_path(&name.name) {
            "it would be taken for a file"
        } else if name.is_bare() && self.settings()?.source(&name.name).is_some() {
            "a source in lineal.yaml has that name"
        } else if self.dialect.registered.tables.get(name).is_some() {
            "the program has registered a table of that name"
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("a table cannot be named `{name}`: {reason}")))
    }

    /// A view of this query, with new names for its first columns.
    pub fn declare_view(&self, name: &TableName, text: &Excerpt, columns: &[String]) -> Result<(LogicalPlan, Table)> {
        let plan = self.dialect.plan(&Query::parse(text)?, &self.within(name)?)?;
        let schema = declared_schema(&renamed(plan.schema().fields(), columns)?)?;
        let definition =
            Definition { view: Some(text.trim().to_owned()), view_columns: columns.to_vec(), ..Definition::default() };
        Ok((plan, Table { definition, ..Table::empty(name.clone(), schema) }))
    }

    fn within(&self, view: &TableName) -> Result<Self> {
        let views = [&self.views[..], std::slice::from_ref(view)].concat();
        if let Some(start) = self.views.iter().position(|outer| outer == view) {
            let cycle: Vec<String> = views[start..].iter().map(ToString::to_string).collect();
            return Err(Error::invalid(format!("the view `{view}` would read itself: {}", cycle.join(" -> "))));
        }
        if views.len() > MAX_VIEW_NESTING {
            return Err(Error::invalid(format!("views nest more than {MAX_VIEW_NESTING} deep, the limit")));
        }
        Ok(Self { views, inputs: &[], ..*self })
    }

    /// A file with the options of a source, among them `path`.
    pub fn file(&self, given: serde_json::Map<String, serde_json::Value>) -> Result<Arc<dyn TableSource>> {
        let mut options = Options::new("the file");
        given.into_iter().try_for_each(|(option, value)| options.insert(&option, value))?;
        self.file_source(None, options, None, &BTreeSet::new())
    }

    pub fn source_of(&self, table: Arc<Table>) -> Result<Arc<dyn TableSource>> {
        let schema = match (&table.definition.view, self.outline) {
            (None, None) => return Ok(StoredTable::source(&self.snapshot.catalog, table)),
            (Some(text), None) => return self.view_source(&table, text),
            // What a stored view reads may have changed since it was made.
            (Some(text), Some(outline)) if !self.staged.contains_key(&table.name) => outline
                .remembered(format!("{} {text} {:?}", table.name.sql(), self.untyped), || {
                    Ok(self.view_source(&table, text)?.schema())
                })?,
            (_, Some(_)) => Arc::clone(&table.schema),
        };
        Ok(opaque(Dataset::Table(table.name.clone()), schema))
    }

    /// `source` is the entry of `sources:` that the options come from.
    fn file_source(
        &self,
        format: Option<FileFormat>,
        options: Options,
        source: Option<&String>,
        quoted: &BTreeSet<String>,
    ) -> Result<Arc<dyn TableSource>> {
        if source.is_none() {
            self.check_read(options.peek("path"))?;
        }
        let (paths, text) = (self.project.file_names(options.peek("path")), options.to_json());
        let read = || file_table(format, options, self, quoted);
        let Some(outline) = self.outline else { return read() };
        let cased: Vec<&String> = quoted.iter().filter(|name| name.contains(char::is_uppercase)).collect();
        let schema = outline.remembered(format!("{format:?} {text} {cased:?} {:?}", self.untyped), || {
            outline.file_schema(
                paths.first().map_or("", String::as_str),
                read().map(|table| table.schema()),
                quoted,
                self.project,
            )
        })?;
        Ok(match source {
            Some(name) => opaque(Dataset::Source(name.clone()), schema),
            None => Arc::new(OpaqueTable {
                datasets: paths.into_iter().map(Dataset::File).collect(),
                schema,
                options: text,
            }),
        })
    }

    fn view_source(&self, table: &Table, text: &str) -> Result<Arc<dyn TableSource>> {
        let query = Query::parse(&Excerpt::named(&format!("the view {}", table.name), text))?;
        let hides_rows = self.caller.is_some() && !query.tables().iter().all(|name| self.sees(&self.dataset(name)));
        let Query { ast, text } = query;
        let names = Self { is_in_stored_view: true, ..self.within(&table.name)? };
        let plan = self.dialect.unsettled(&text, &names, |context| context.plan_rewritten(ast))?;
        // The reader's own filter must not meet the rows that the view leaves out, or its error would quote them.
        let plan = if hides_rows { job::fence(plan) } else { plan };
        if table.definition.view_columns.is_empty() {
            return Ok(as_view(plan));
        }
        let names = renamed(plan.schema().fields(), &table.definition.view_columns)?;
        let columns: Vec<Expr> =
            plan.schema().iter().zip(names).map(|(column, new)| Expr::from(column).alias(new.name())).collect();
        Ok(as_view(job::project(plan, columns)?))
    }
}

/// The first fields under new names.
pub(crate) fn renamed(fields: &[FieldRef], names: &[String]) -> Result<Vec<FieldRef>> {
    if names.len() > fields.len() {
        return Err(Error::invalid(format!("{} names are given for {} column(s)", names.len(), fields.len())));
    }
    let first = fields.iter().zip(names).map(|(field, name)| Arc::new(field.as_ref().clone().with_name(name)));
    Ok(first.chain(fields[names.len()..].iter().cloned()).collect())
}

fn opaque(dataset: Dataset, schema: SchemaRef) -> Arc<dyn TableSource> {
    Arc::new(OpaqueTable { datasets: vec![dataset], schema, options: String::new() })
}

pub(crate) fn is_path(name: &str) -> bool {
    FileFormat::of_path(name).is_some() || name.contains('/')
}

impl Tables for Names<'_> {
    fn table(&self, reference: &TableReference, quoted: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        let name = TableName::of(reference);
        if name.connection.is_some() {
            self.check_table(&name)?;
            return match (self.staged.get(&name), self.database_of(&name)?) {
                (Some(table), _) => self.source_of(Arc::clone(table)).map(Some),
                (None, database) => database.map(|database| self.remote_table(&name, database)).transpose(),
            };
        }
        if let Some((_, plan)) = self.inputs.iter().find(|input| input.0 == name.name) {
            return Ok(Some(as_view(plan.clone())));
        }
        if name.schema == SYSTEM_SCHEMA {
            let Some(rows) = self.system_table(&name.name)? else { return Ok(None) };
            if self.outline.is_some() {
                return Ok(Some(opaque(Dataset::Table(name), rows.schema())));
            }
            return Ok(Some(provider_as_source(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?))));
        }
        let mut options = Options::new(&format!("the source `{name}`"));
        if name.is_bare() && is_path(&name.name) {
            options.insert("path", name.name.into())?;
            return self.file_source(None, options, None, quoted).map(Some);
        }
        self.check_table(&name)?;
        if let Some(table) = self.dialect.registered.tables.get(&name) {
            let in_outline = self.outline.map(|_| opaque(Dataset::Table(name), table.schema()));
            return Ok(Some(in_outline.unwrap_or_else(|| provider_as_source(table))));
        }
        if self.views.contains(&name) {
            return self.within(&name).map(|_| None);
        }
        if let Some(table) = self.stored(&name)? {
            return self.source_of(table).map(Some);
        }
        let settings = self.settings()?;
        let Some((source, given)) = settings.source(&name.name).filter(|_| name.is_bare()) else {
            return Ok(None);
        };
        given.iter().try_for_each(|(option, value)| options.insert(option, value.clone()))?;
        self.file_source(None, options, Some(source), quoted).map(Some)
    }

    fn called(
        &self,
        reference: &TableReference,
        mut options: Options,
        quoted: &BTreeSet<String>,
    ) -> Result<Arc<dyn TableSource>> {
        let name = reference.to_string();
        if let Some(format) = name.strip_prefix("read_").and_then(FileFormat::named) {
            return self.file_source(Some(format), options, None, quoted);
        }
        let version = options.take(&["version"], "a whole number", |value| value.as_i64().map(Moment::Version))?;
        let time = options
            .take(&["timestamp"], "a time such as '2026-10-01 12:00:00'", |value| Moment::time(value.as_str()?))?;
        let (table, Some(moment)) = (TableName::of(reference), version.xor(time)) else {
            let known = FileFormat::NAMES.iter().map(|(format, _)| format!("read_{format}"));
            return Err(Error::invalid(format!("unknown table function `{name}`")).suggesting(&name, known));
        };
        options.finish()?;
        self.check_table(&table)?;
        let earlier = self.snapshot.earlier(&table, moment)?;
        self.check_earlier(&earlier)?;
        self.source_of(earlier)
    }

    fn advise(&self, error: Error, name: &str) -> Error {
        let is_made =
            |path: &PathBuf| Transform::read(path).is_ok_and(|transform| transform.target.to_string() == name);
        match self
            .project
            .transform_files()
            .unwrap_or_default()
            .iter()
            .filter(|_| self.outline.is_none())
            .find(|path| is_made(path))
        {
            Some(path) => error.with_hint(format!(
                "the transform `{}` has not run yet; `lineal run +NAME` first runs all that NAME reads",
                name_of(path)
            )),
            None if self.project.model_named(name).is_ok() => {
                error.with_hint(format!("its model has not run yet: lineal run {name}"))
            }
            None => error.suggesting(name, self.names()),
        }
    }

    fn untyped<'t>(&'t self, numbers: &'t BTreeSet<String>) -> Option<Box<dyn Tables + 't>> {
        Some(Box::new(Names { untyped: Some(numbers), ..self.clone() }))
    }

    fn is_shared(&self) -> bool {
        self.caller.is_some()
    }

    fn names(&self) -> Vec<String> {
        self.listing().unwrap_or_default().iter().map(|(name, _)| name.to_string()).collect()
    }
}
