//! The layout of a delimited file that comes with no metadata: `sample` finds its delimiter and header, and `types`
//! the type of each column. What could be read in two ways is an error that names the option to settle it.

mod sample;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;

use self::sample::Sample;
use self::types::Guess;
use super::{Delimiter, FieldEnd, FieldLayout, FlatTable, Layout, Quoting, ReadOptions, Spelling};
use crate::connect::files::FoundFile;
use crate::error::{Error, Result, shown_path};
use crate::text::{Charset, DatePattern, NumberStyle};

const HINT: &str = "the layout and types come from the first rows; settle them with read_csv's options, such as sample_rows => -1 or types => {'name': 'TEXT'}";

/// What the user has settled.
#[derive(Debug, Clone, Default)]
pub(crate) struct CsvOptions {
    pub delimiter: Option<String>,
    pub quote: Option<Quoting>,
    pub header: Option<bool>,
    /// Lines above the header.
    pub skip: Option<usize>,
    pub charset: Option<Charset>,
    pub null_text: String,
    pub numbers: Option<NumberStyle>,
    pub dates: Option<DatePattern>,
    /// By column name, in lower case.
    pub types: BTreeMap<String, DataType>,
    pub all_text: bool,
    pub sample_rows: Option<usize>,
    pub keeps_empty_rows: bool,
    /// Header names that keep their letter case. The others become lower case, as SQL's unquoted names do.
    pub exact_names: BTreeSet<String>,
    pub converted: Option<bytes::Bytes>,
}

pub(crate) struct InferredTable {
    /// The files in order, neighbours with one layout together. Each part has at least these columns.
    pub parts: Vec<FlatTable>,
    pub columns: Vec<String>,
    pub has_rows: bool,
}

pub(crate) fn infer(files: &[FoundFile], options: &CsvOptions) -> Result<InferredTable> {
    let rows = options.sample_rows.unwrap_or((20_000 / files.len()).max(200));
    let (mut described, mut has_rows) = (Vec::new(), false);
    for path in files {
        let mut sample = Sample::read(path, rows, options)?;
        let guesses = types::guess_all(&sample, options)
            .map_err(|error| error.map_message(|cause| format!("{}: {cause}", shown_path(path))))?;
        has_rows |= !sample.is_empty;
        sample.rows = Vec::new();
        described.push((path, sample, guesses));
    }
    // A file with no lines at all has no rows to lose.
    described.retain(|(_, sample, _)| !sample.names.is_empty());
    let Some((first_path, first, _)) = described.first() else {
        return Err(Error::data(format!("{} is empty, so its columns are not known", shown_path(&files[0]))));
    };
    let columns = first.columns();
    if let Some(unknown) =
        options.types.keys().find(|name| columns.iter().all(|column| column.to_lowercase() != **name))
    {
        return Err(Error::invalid(format!("{} has no column `{unknown}`", shown_path(first_path)))
            .suggesting(unknown, &columns));
    }
    let mut merged: BTreeMap<String, Guess> = BTreeMap::new();
    for (path, sample, guesses) in &described {
        check_same_columns((first_path, &columns), (path, &sample.columns()))?;
        for (name, guess) in sample.names.iter().zip(guesses) {
            merged
                .entry(name.to_lowercase())
                .and_modify(|known| *known = known.merged(guess))
                .or_insert_with(|| guess.clone());
        }
    }

    let mut parts: Vec<(String, FlatTable)> = Vec::new();
    for (path, sample, guesses) in &described {
        let field = |(index, (name, own)): (usize, (&String, &Guess))| {
            let (key, is_last) = (name.to_lowercase(), index + 1 == sample.names.len());
            let data_type = options.types.get(&key).cloned().unwrap_or_else(|| merged[&key].data_type());
            let name = columns.iter().find(|column| column.to_lowercase() == key).unwrap_or(name);
            let end = FieldEnd::Delimiter(if is_last { sample.line_end.clone() } else { sample.delimiter.clone() });
            let spelling: Spelling = own.spelling(&data_type, options)?;
            let plain = FieldLayout::new(name, data_type, end);
            Ok(FieldLayout {
                spelling,
                null_text: options.null_text.clone(),
                trim_start: plain.trim_start || sample.is_padded,
                ..plain
            })
        };
        let layout = Layout {
            fields: sample.names.iter().zip(guesses).enumerate().map(field).collect::<Result<_>>()?,
            field_delimiter: Some(sample.delimiter.clone())
                .filter(|_| sample.names.len() > 1 || options.delimiter.is_some() || !sample.is_one_column),
            record_delimiter: Some(Delimiter::clone(&sample.line_end)),
            quoting: options.quote.unwrap_or(Quoting::AsNeeded(b'"')),
            charset: options.charset.unwrap_or(Charset::UTF_8),
        };
        let (signature, file) = (format!("{layout:?} {}", sample.skipped), path.pattern());
        match parts.last_mut() {
            Some((last, table)) if *last == signature => table.files.push(file),
            _ => {
                let (drops_empty_rows, converted) = (!options.keeps_empty_rows, options.converted.clone());
                let options = ReadOptions {
                    skip_per_file: sample.skipped as u64,
                    drops_empty_rows,
                    hint: Some(HINT.to_owned()),
                    converted,
                    ..ReadOptions::default()
                };
                parts.push((
                    signature,
                    FlatTable {
                        name: shown_path(path),
                        files: vec![file],
                        layout: Arc::new(layout),
                        options,
                        span: None,
                    },
                ));
            }
        }
    }
    Ok(InferredTable { parts: parts.into_iter().map(|(_, table)| table).collect(), columns, has_rows })
}

fn check_same_columns(first: (&Path, &[String]), other: (&Path, &[String])) -> Result<()> {
    for ((has, names), (lacks, others)) in [(first, other), (other, first)] {
        if let Some(name) =
            names.iter().find(|name| others.iter().all(|other| other.to_lowercase() != name.to_lowercase()))
        {
            return Err(Error::data(format!(
                "{} has the column `{name}`, but {} does not",
                shown_path(has),
                shown_path(lacks)
            ))
            .with_hint("read them apart, and combine them with UNION ALL BY NAME"));
        }
    }
    Ok(())
}
