//! Files as tables.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::datasource::empty::EmptyTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableSource, Union, ident};
use serde_json::Value;

use super::{Dialect, Names, as_view};
use crate::connect::files::{FilePattern, FoundFile, is_gzip};
use crate::connect::flat::{self, CsvOptions, InferredTable, Quoting};
use crate::connect::json::JsonTable;
use crate::connect::parquet::ParquetTable;
use crate::connect::sheets;
use crate::error::{Error, Result};
use crate::job;
use crate::project::{Options, paths_in};
use crate::text::{Charset, DatePattern, NumberStyle, Zone};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileFormat {
    Csv,
    Tsv,
    Parquet,
    Json,
    JsonLines,
    Xlsx,
}

impl FileFormat {
    pub const NAMES: [(&str, Self); 8] = [
        ("csv", Self::Csv),
        ("txt", Self::Csv),
        ("tsv", Self::Tsv),
        ("parquet", Self::Parquet),
        ("json", Self::Json),
        ("jsonl", Self::JsonLines),
        ("ndjson", Self::JsonLines),
        ("xlsx", Self::Xlsx),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, format)| *format)
    }

    pub fn of_path(path: &str) -> Option<Self> {
        let path = Path::new(path);
        Self::named(Path::new(if is_gzip(path) { path.file_stem()? } else { path.as_os_str() }).extension()?.to_str()?)
    }

    /// The option `format`, or else the ending of the path.
    pub fn settle(options: &mut Options, path: &str) -> Result<Self> {
        let named = options
            .take(&["format"], "csv, tsv, parquet, json, jsonl or xlsx", |value| Self::named(value.as_str()?))?;
        let unknown = || {
            Error::invalid(format!("the format of `{path}` is not known from its name"))
                .with_hint("give the option `format`")
        };
        named.or_else(|| Self::of_path(path)).ok_or_else(unknown)
    }
}

/// The table for `options`, among which is `path`. Its columns are read from the files now.
pub(super) fn file_table(
    format: Option<FileFormat>,
    mut options: Options,
    &Names { project, connections, dialect, untyped, .. }: &Names<'_>,
    quoted: &BTreeSet<String>,
) -> Result<Arc<dyn TableSource>> {
    let listed = |value: &Value| -> Option<Vec<String>> {
        paths_in(Some(value)).iter().map(|path| path.as_str().map(str::to_owned)).collect()
    };
    let paths = options.take(&["path"], "a path or a list of paths", listed)?.filter(|paths| !paths.is_empty());
    let paths = paths.ok_or_else(|| Error::invalid("a file table needs a `path`"))?;
    let format = format.map_or_else(|| FileFormat::settle(&mut options, &paths[0]), Ok)?;
    let patterns: Vec<FilePattern> =
        paths.iter().map(|path| FilePattern::of(path, &project.root, connections)).collect::<Result<_>>()?;
    let files = FilePattern::find_all(&patterns)?;
    if let Some(pipe) = files.iter().find(|file| file.is_pipe()) {
        return Err(Error::io(
            "read",
            pipe,
            "its columns are found by reading it beforehand, which a pipe does not allow",
        ));
    }
    let provider: Arc<dyn TableProvider> = match format {
        FileFormat::Parquet => options.finish().and_then(|()| ParquetTable::inferred(patterns)).map(Arc::new)?,
        FileFormat::Json | FileFormat::JsonLines => {
            options.finish().and_then(|()| JsonTable::inferred(files)).map(Arc::new)?
        }
        FileFormat::Csv | FileFormat::Tsv => {
            let mut csv = table_options(&mut options, quoted, dialect)?;
            csv.delimiter = delimiter(&mut options)?;
            csv.quote = options.take(&["quote"], "one character, or '' for none", quoting)?;
            csv.charset = charset(&mut options)?;
            csv.sample_rows = options.take(&["sample_rows", "sample_size"], "a number, or -1 for all", |value| {
                Some(usize::try_from(value.as_i64()?).unwrap_or(usize::MAX).max(1))
            })?;
            options.finish()?;
            return combined(vec![flat::infer(&files, &csv)?], untyped);
        }
        FileFormat::Xlsx => {
            let (sheet, csv) = (options.text(&["sheet"])?, table_options(&mut options, quoted, dialect)?);
            options.finish()?;
            let read = |file: &FoundFile| {
                let converted = Some(sheets::sheet_as_text(file, sheet.as_deref())?.into());
                let numbers = csv.numbers.or(Some(NumberStyle::Point));
                flat::infer(
                    std::slice::from_ref(file),
                    &CsvOptions {
                        converted,
                        numbers,
                        delimiter: Some("\t".to_owned()),
                        sample_rows: Some(usize::MAX),
                        ..csv.clone()
                    },
                )
            };
            return combined(files.iter().map(read).collect::<Result<_>>()?, untyped);
        }
    };
    Ok(provider_as_source(provider))
}

/// Whether the file of these options states the types of its columns.
pub(crate) fn has_typed_columns(options: &serde_json::Map<String, Value>) -> bool {
    let text = |name| options.get(name).and_then(Value::as_str);
    let format = text("format").map_or_else(|| FileFormat::of_path(text("path")?), FileFormat::named);
    matches!(format, Some(FileFormat::Parquet | FileFormat::Json | FileFormat::JsonLines))
}

pub(super) fn delimiter(options: &mut Options) -> Result<Option<String>> {
    options.take(&["delimiter", "delim", "sep"], "some text", |value| {
        Some(value.as_str()?.replace("\\t", "\t")).filter(|text| !text.is_empty())
    })
}

pub(super) fn charset(options: &mut Options) -> Result<Option<Charset>> {
    options.text(&["charset", "encoding"])?.map(|name| Charset::parse(&name).map_err(Error::invalid)).transpose()
}

fn quoting(value: &Value) -> Option<Quoting> {
    match value.as_str()?.as_bytes() {
        [] => Some(Quoting::Off),
        &[quote] => Some(Quoting::AsNeeded(quote)),
        _ => None,
    }
}

/// The options that text files and sheets share.
fn table_options(options: &mut Options, quoted: &BTreeSet<String>, dialect: &Dialect) -> Result<CsvOptions> {
    let style = |value: &Value| {
        [(".", NumberStyle::Point), (",", NumberStyle::Comma)]
            .into_iter()
            .find(|(mark, _)| value == mark)
            .map(|found| found.1)
    };
    let types = options
        .take(&["types"], "a map from columns to types", |value| value.as_object().cloned())?
        .unwrap_or_default();
    let declared = |(name, sql_type): (String, Value)| {
        Ok((name.to_lowercase(), dialect.data_type(sql_type.as_str().unwrap_or_default())?))
    };
    let dates = options
        .text(&["date_format", "dateformat"])?
        .map(|form| DatePattern::new(&form, Zone::Utc).map(DatePattern::exact).map_err(Error::invalid));
    Ok(CsvOptions {
        header: options.flag(&["header"])?,
        skip: options.take(&["skip"], "a number of lines", |value| {
            value.as_u64().filter(|&lines| lines < 1 << 32).map(|lines| lines as usize)
        })?,
        null_text: options.text(&["null", "nullstr"])?.unwrap_or_default(),
        numbers: options.take(&["decimal", "decimal_separator"], "'.' or ','", style)?,
        dates: dates.transpose()?,
        types: types.into_iter().map(declared).collect::<Result<_>>()?,
        all_text: options.flag(&["all_text", "all_varchar"])?.unwrap_or(false),
        keeps_empty_rows: options.flag(&["keep_empty_rows"])?.unwrap_or(false),
        exact_names: quoted.clone(),
        ..CsvOptions::default()
    })
}

/// All parts in a row, their columns matched by name.
fn combined(tables: Vec<InferredTable>, untyped: Option<&BTreeSet<String>>) -> Result<Arc<dyn TableSource>> {
    if let Some(numbers) = untyped.filter(|_| tables.iter().all(|table| !table.has_rows)) {
        let column = |name: &String| {
            Field::new(name, if numbers.contains(name) { DataType::Int64 } else { DataType::Null }, true)
        };
        let schema = Schema::new(tables[0].columns.iter().map(column).collect::<Vec<_>>());
        return Ok(provider_as_source(Arc::new(EmptyTable::new(Arc::new(schema)))));
    }
    let (columns, mut plans) = (tables[0].columns.clone(), Vec::new());
    for table in tables {
        if table.columns.iter().collect::<BTreeSet<_>>() != columns.iter().collect() {
            return Err(Error::data(format!(
                "{} has the columns {}, but the first file has {}",
                table.parts[0].name,
                table.columns.join(", "),
                columns.join(", ")
            )));
        }
        for part in table.parts {
            let scan = LogicalPlanBuilder::scan(
                TableReference::bare(part.name.as_str()),
                provider_as_source(Arc::new(part)),
                None,
            )?
            .build()?;
            plans.push(Arc::new(job::project(scan, columns.iter().map(ident))?));
        }
    }
    Ok(as_view(if plans.len() == 1 {
        Arc::unwrap_or_clone(plans.remove(0))
    } else {
        LogicalPlan::Union(Union::try_new_with_loose_types(plans)?)
    }))
}

/// Whether its columns are whatever a reader cuts its lines into.
pub(crate) fn is_text_file(path: &str) -> bool {
    matches!(FileFormat::of_path(path), None | Some(FileFormat::Csv | FileFormat::Tsv))
}
