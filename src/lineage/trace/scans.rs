//! The leaves of a plan.

use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::catalog::TableProvider;
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::TableScan;

use super::{Input, Link, Origin, Role, Trace, Tracer};
use crate::connect::arrow_file::ArrowTable;
use crate::connect::database::{Database, Relation, RemoteTable, describe};
use crate::connect::files::FilePattern;
use crate::connect::flat::{BadRows, FlatTable, Layout, REJECT_COLUMNS, SOURCE_COLUMNS};
use crate::connect::parquet::ParquetTable;
use crate::job::SpoolSource;
use crate::planner::sql::{OpaqueTable, native_outline, native_tables};
use crate::project::{Dataset, TableName};

impl Tracer<'_> {
    pub(super) fn scan(&mut self, scan: &TableScan) -> Trace {
        let mut trace = self.whole_table(scan);
        if let Some(projection) = &scan.projection {
            trace.columns = projection.iter().map(|&column| trace.columns[column].clone()).collect();
        }
        trace
    }

    fn whole_table(&mut self, scan: &TableScan) -> Trace {
        let schema = scan.source.schema();
        if let Some(table) = scan.source.downcast_ref::<OpaqueTable>() {
            return self.read(&table.datasets, &schema, false, &table.options);
        }
        if let Some(trace) = SpoolSource::of(scan).and_then(|spool| self.spools.get(&spool.id)) {
            return trace.clone();
        }
        let Ok(provider) = source_as_provider(&scan.source) else { return self.read(&[], &schema, false, "") };
        if let Some(table) = provider.downcast_ref::<CteWorkTable>()
            && let Some((_, trace)) = self.recursions.iter().rfind(|(name, _)| name == table.name())
        {
            return trace.clone();
        }
        if let Some(table) = provider.downcast_ref::<FlatTable>() {
            return self.flat_file(table);
        }
        if let Some(table) = provider.downcast_ref::<RemoteTable>() {
            return self.remote(table);
        }
        let parquet = provider.downcast_ref::<ParquetTable>().map(|table| &table.files);
        match parquet.or_else(|| provider.downcast_ref::<ArrowTable>().map(|table| &table.files)) {
            Some(files) => self.read(&self.files(files), &schema, false, ""),
            // A function such as `range` shows its arguments so.
            None => self.read(
                &[],
                &schema,
                false,
                &if self.project.is_some() { format!("{provider:?}") } else { String::new() },
            ),
        }
    }

    fn remote(&mut self, table: &RemoteTable) -> Trace {
        let schema = table.schema();
        match &table.relation {
            Relation::Table(name) => self.read(&[Dataset::Table(name.clone())], &schema, table.source.is_none(), ""),
            Relation::Query(sql) => self.native(&table.database, sql, schema.fields().len()),
        }
    }

    /// Of a query that a server runs. If Lineal cannot plan it, any column of the tables that it names may be used.
    pub fn native(&mut self, database: &Arc<dyn Database>, sql: &str, columns: usize) -> Trace {
        if let Some(plan) = native_outline(database, sql).filter(|plan| plan.schema().fields().len() == columns) {
            return self.plan(&plan);
        }
        let mut rows = Origin { reads_data: true, ..Origin::default() };
        rows.note(sql);
        for name in native_tables(&database.peer().name, sql) {
            let (name, schema) = match describe(database, Relation::Table(name.clone())) {
                Ok(Some(source)) => (source.name.clone().unwrap_or(name), source.schema()),
                _ if name.schema.is_empty() => {
                    (TableName { schema: database.default_schema(), ..name }, Arc::new(Schema::empty()))
                }
                _ => (name, Arc::new(Schema::empty())),
            };
            let table = self.read(&[Dataset::Table(name)], &schema, false, "");
            rows.count(&table.rows);
            table.columns.iter().for_each(|column| rows.absorb(column, Role::Unknown));
        }
        Trace { columns: vec![Origin { reads_data: true, ..Origin::default() }; columns], rows }
    }

    fn files(&self, patterns: &[FilePattern]) -> Vec<Dataset> {
        self.project
            .iter()
            .flat_map(|project| patterns.iter().map(|pattern| Dataset::File(project.file_name(pattern.path()))))
            .collect()
    }

    /// A value that does not parse decides the fate of its row, unless it fails the run.
    fn flat_file(&mut self, table: &FlatTable) -> Trace {
        let schema =
            Arc::new(Schema::new(table.layout.fields.iter().map(|field| field.arrow_field()).collect::<Vec<_>>()));
        let mut trace = self.read(&self.files(&table.files), &schema, true, &format!("{:?}", table.options));
        trace.note_layout(&table.layout);
        trace.columns.iter_mut().enumerate().for_each(|(position, column)| column.note(position));
        let (mut verdict, mut text) = (Origin::default(), Origin::default());
        for (column, field) in trace.columns.iter().zip(schema.fields()) {
            text.absorb(column, Role::Transformation);
            if !field.data_type().is_string() {
                verdict.absorb(column, Role::Conditional);
            }
        }
        verdict.count(&trace.rows);
        match table.options.bad_rows {
            BadRows::Fail => {}
            BadRows::Drop | BadRows::Log => trace.rows.absorb(&verdict, Role::Filter),
            BadRows::Keep => trace.columns.extend(
                REJECT_COLUMNS
                    .map(|(name, _)| if ["#text", "#message"].contains(&name) { &text } else { &verdict }.clone()),
            ),
        }
        for (name, _) in SOURCE_COLUMNS.iter().filter(|_| table.options.describes_files) {
            let mut fact = Origin::default();
            fact.count(&trace.rows);
            fact.note(name);
            trace.columns.push(fact);
        }
        trace
    }

    fn read(&mut self, datasets: &[Dataset], schema: &Arc<Schema>, is_positional: bool, options: &str) -> Trace {
        let mut rows = Origin { reads_data: true, ..Origin::default() };
        rows.note((datasets, options));
        for dataset in datasets {
            let input = Input { dataset: dataset.clone(), schema: Arc::clone(schema), is_positional };
            rows.counted.insert(self.inputs.iter().position(|known| *known == input).unwrap_or_else(|| {
                self.inputs.push(input);
                self.inputs.len() - 1
            }));
        }
        let column = |(column, field): (usize, &FieldRef)| {
            let links =
                rows.counted.iter().map(|&input| Link { input, column, role: Role::Identity, is_masked: false });
            let mut origin = Origin { links: links.collect(), reads_data: true, ..Origin::default() };
            origin.note((datasets, field.name()));
            origin
        };
        Trace { columns: schema.fields().iter().enumerate().map(column).collect(), rows }
    }
}

impl Trace {
    /// How a text file spells its rows and its values is part of what they mean.
    pub fn note_layout(&mut self, layout: &Layout) {
        self.rows.note(format!(
            "{:?}",
            (&layout.field_delimiter, &layout.record_delimiter, layout.quoting, &layout.charset)
        ));
        for (column, field) in self.columns.iter_mut().zip(&layout.fields) {
            column.note(format!("{:?}", (&field.spelling, &field.null_text, &field.default)));
        }
    }
}
