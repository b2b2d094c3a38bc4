//! Planning that stops at each named dataset, where a plan that is to run would show a view's query or a file's reader.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::logical_expr::TableSource;

use crate::connect::files::{FilePattern, FoundFile, covers, overlap};
use crate::error::{Result, locked};
use crate::job::{Job, Target};
use crate::project::{Dataset, Project, Settings};
use crate::storage::declared_schema;

/// A table that is only its name and its columns.
#[derive(Debug)]
pub(crate) struct OpaqueTable {
    /// Several, if a reader is given a list of files.
    pub datasets: Vec<Dataset>,
    pub schema: SchemaRef,
    /// How it is read, for telling whether that has changed.
    pub options: String,
}

impl TableSource for OpaqueTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}

#[derive(Default)]
pub(crate) struct Outline {
    written: Vec<WrittenFile>,
    /// Read once, for all the definitions.
    pub(super) settings: OnceLock<Result<Arc<Settings>>>,
    /// The columns of each view and file are found once.
    known: Mutex<HashMap<String, Result<SchemaRef>>>,
}

/// A file that a graph writes, and that need not exist yet.
struct WrittenFile {
    name: String,
    schema: SchemaRef,
    /// For a text file, whether it has a header.
    header: Option<bool>,
    /// What its step reads. That is no part of a partitioned output, even if its name could be.
    inputs: Vec<String>,
}

impl Outline {
    pub fn with_outputs_of<'j>(jobs: impl IntoIterator<Item = &'j Job>, project: &Project) -> Self {
        let steps = jobs.into_iter().flat_map(|job| &job.steps);
        let written =
            steps.flat_map(|step| step.sinks.iter().map(move |sink| (step, sink))).filter_map(|(step, sink)| {
                let header =
                    if let Target::Flat(_, writer) = &sink.target { Some(writer.options.header) } else { None };
                let (file, fields) = (sink.target.file()?, sink.plan.schema().fields());
                let schema = declared_schema(&fields[..fields.len() - file.naming_columns()]).ok()?;
                let read = step.readers.iter().flat_map(|reader| &reader.files);
                let inputs = read.map(|files| project.file_name(files.path())).collect();
                Some(WrittenFile { name: project.file_name(&file.path), schema, header, inputs })
            });
        Self { written: written.collect(), ..Self::default() }
    }

    pub(super) fn remembered(&self, key: String, find: impl FnOnce() -> Result<SchemaRef>) -> Result<SchemaRef> {
        let known = || locked(&self.known);
        let remembered = known().get(&key).cloned();
        remembered.unwrap_or_else(|| {
            let found = find();
            known().insert(key, found.clone());
            found
        })
    }

    /// The columns of a graph's output take the place of those `found`, if the file is absent or out of date.
    pub(super) fn file_schema(
        &self,
        pattern: &str,
        found: Result<SchemaRef>,
        quoted: &BTreeSet<String>,
        project: &Project,
    ) -> Result<SchemaRef> {
        let finds_only = |parts: &str| {
            let is_one = |file: &FoundFile| covers(parts, &project.file_name(&**file));
            covers(parts, pattern)
                || FilePattern::new(&project.root, pattern).find().is_ok_and(|files| files.iter().all(is_one))
        };
        // Any file may have a name like those of a partitioned output, so one that exists must look like them too.
        let is_part = |file: &&WrittenFile| {
            let is_written = |field: &Arc<Field>| {
                file.schema.fields().iter().any(|own| own.name().to_lowercase() == field.name().to_lowercase())
            };
            overlap(pattern, &file.name)
                && !file.inputs.iter().any(|input| overlap(input, pattern))
                && found.as_ref().map_or(true, |own| own.fields().iter().any(is_written) && finds_only(&file.name))
        };
        let taken_in = self.written.iter().find(|file| covers(pattern, &file.name));
        let Some(WrittenFile { schema, header, .. }) = taken_in.or_else(|| self.written.iter().find(is_part)) else {
            return found;
        };
        let as_read = |(number, field): (usize, &Arc<Field>)| {
            let name = match header {
                Some(false) => format!("column{number}"),
                Some(true) if !quoted.contains(field.name()) => field.name().to_lowercase(),
                _ => field.name().clone(),
            };
            field.as_ref().clone().with_name(name)
        };
        let declared: Vec<Field> = (1..).zip(schema.fields()).map(as_read).collect();
        // A text file's types are those that its reader infers.
        let is_current = |found: &SchemaRef| {
            header.is_some() && found.fields().iter().map(|field| field.name()).eq(declared.iter().map(Field::name))
        };
        Ok(found.ok().filter(is_current).unwrap_or_else(|| Arc::new(Schema::new(declared))))
    }
}
