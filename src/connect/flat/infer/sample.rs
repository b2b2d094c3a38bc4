//! The first rows of a file, its delimiter and its header.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use super::CsvOptions;
use super::types::looks_like_value;
use crate::connect::files::FoundFile;
use crate::connect::flat::{Delimiter, Quoting};
use crate::error::{Error, Result, shown_path};
use crate::text::Charset;

/// On a tie the first wins, because commas are also in numbers and in text.
const DELIMITERS: [&str; 4] = ["\t", ";", "|", ","];
const ROWS_FOR_DELIMITER: usize = 200;
const MAX_TITLE_ROWS: usize = 20;
const MAX_COLUMNS: usize = 16_384;
const BYTES_PER_ROW: u64 = 400;

pub(super) struct Sample {
    pub delimiter: Delimiter,
    pub line_end: Delimiter,
    /// Whether no delimiter was found, so that each line is one value.
    pub is_one_column: bool,
    /// Whether a blank follows every delimiter.
    pub is_padded: bool,
    /// The records before the first row, the header among them.
    pub skipped: usize,
    pub names: Vec<String>,
    /// Whether the last field is only the result of a delimiter at the end of each line.
    ends_with_delimiter: bool,
    pub rows: Vec<Vec<String>>,
    /// Whether the file is known to hold nothing below its header.
    pub is_empty: bool,
}

impl Sample {
    pub fn read(path: &FoundFile, rows: usize, options: &CsvOptions) -> Result<Self> {
        let (mut bytes, most) = (Vec::new(), (rows as u64).saturating_mul(BYTES_PER_ROW).max(1 << 20));
        match &options.converted {
            Some(text) => bytes.extend_from_slice(text),
            None => {
                path.open()?.take(most).read_to_end(&mut bytes).map_err(|cause| Error::io("read", path, cause))?;
            }
        }
        let (charset, mark) = encoding_rs::Encoding::for_bom(&bytes)
            .map_or((options.charset.unwrap_or(Charset::UTF_8), 0), |(found, length)| (Charset::Other(found), length));
        let text = charset.decode(&bytes[mark..]);
        let line_end = if text.contains('\r') && !text.contains('\n') { '\r' } else { '\n' };
        let is_cut = options.converted.is_none() && bytes.len() as u64 == most;
        let text = if is_cut { &text[..text.rfind(line_end).unwrap_or(0)] } else { &text[..] };
        let quote = options.quote.unwrap_or(Quoting::AsNeeded(b'"')).characters().map(|[quote, _]| char::from(quote));
        let records = |delimiter| Records { rest: text, delimiter, line_end, quote };

        // Excel may name the delimiter on the first line.
        let announced =
            text.lines().next().and_then(|line| line.strip_prefix("sep=")).filter(|rest| rest.chars().count() == 1);
        let found = options.delimiter.as_deref().or(announced).or_else(|| {
            let score = |delimiter| {
                usual_width(
                    &records(delimiter).skip(options.skip.unwrap_or(0)).take(ROWS_FOR_DELIMITER).collect::<Vec<_>>(),
                )
            };
            DELIMITERS
                .iter()
                .rev()
                .map(|delimiter| (score(delimiter), *delimiter))
                .filter(|((_, width), _)| *width > 1)
                .max_by_key(|((count, _), _)| *count)
                .map(|found| found.1)
        });
        let delimiter = found.unwrap_or(",");
        let mut all: Vec<Vec<String>> =
            records(delimiter).take(rows.saturating_add(MAX_TITLE_ROWS + options.skip.unwrap_or(0))).collect();
        let is_whole = !is_cut && all.len() < rows;
        let named = |error: Error| error.map_message(|cause| format!("{}: {cause}", shown_path(path)));
        let start = options.skip.unwrap_or_else(|| usize::from(announced.is_some())).min(all.len());
        let start = start
            + if options.skip.is_some() {
                all[start..].iter().take_while(|row| filled(row) == 0).count()
            } else {
                title_rows(&all[start..])
            };
        let mut rows = all.split_off(start);
        let first = rows.first().cloned().unwrap_or_default();
        if first.len() > MAX_COLUMNS {
            return Err(named(Error::data(format!("it has more than {MAX_COLUMNS} columns, the limit"))));
        }
        let has_header = options
            .header
            .map_or_else(
                || is_header(&first, start > 0 && options.skip.is_none() && all.iter().any(|row| filled(row) > 0)),
                Ok,
            )
            .map_err(named)?;
        if has_header && first.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(named(
                Error::data(format!("the header is not {} text", charset.name()))
                    .with_hint("give the charset, as in read_csv('file', charset => 'windows-1251')"),
            ));
        }
        rows.retain(|row| filled(row) > 0 || first.len() == 1);
        let is_padded = first.len() > 1
            && rows.iter().all(|row| row[1..].iter().all(|cell| cell.is_empty() || cell.starts_with(' ')))
            && first[1].starts_with(' ');
        let ends_with_delimiter = first.len() > 1
            && has_header
            && rows.iter().all(|row| row.last().is_some_and(|cell| cell.trim().is_empty()));
        rows.drain(..usize::from(has_header).min(rows.len()));
        let is_empty = is_whole && rows.is_empty();
        rows.retain(|row| row.len() == first.len());
        Ok(Self {
            delimiter: Delimiter::any_of([delimiter.to_owned()])
                .ok_or_else(|| Error::invalid("the delimiter is empty"))?,
            line_end: Delimiter::character(line_end),
            is_one_column: found.is_none(),
            is_padded,
            skipped: start + usize::from(has_header),
            names: names(&first, has_header, options),
            ends_with_delimiter,
            rows,
            is_empty,
        })
    }

    pub fn columns(&self) -> Vec<String> {
        self.names[..self.names.len() - usize::from(self.ends_with_delimiter)].to_vec()
    }
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// How many rows have the commonest number of fields, and that number.
fn usual_width(rows: &[Vec<String>]) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    rows.iter().filter(|row| filled(row) > 0).for_each(|row| *counts.entry(row.len()).or_default() += 1);
    // A few lines of title must not outvote a short table.
    let weight = |width: usize, count: usize| {
        if width == 1 && rows.last().is_some_and(|last| last.len() > 1) && count <= 5 { 0 } else { count }
    };
    counts.into_iter().map(|(width, count)| (weight(width, count), width)).max().unwrap_or((0, 1))
}

/// The rows above the header. A row is taken for a title only on good evidence, or a header would be lost.
fn title_rows(rows: &[Vec<String>]) -> usize {
    let blank = rows.iter().take_while(|row| filled(row) == 0).count();
    let width = usual_width(&rows[..rows.len().min(ROWS_FOR_DELIMITER)]).1;
    let is_table_row = |row: &Vec<String>| {
        row.len() >= width && (filled(row) * 2 > width || (filled(row) > 0 && row[0].trim().is_empty()))
    };
    let Some(header) = rows.iter().take(MAX_TITLE_ROWS).position(is_table_row).filter(|_| width > 1) else {
        return blank;
    };
    let has_values_below =
        rows[header + 1..].iter().take(ROWS_FOR_DELIMITER).flatten().any(|cell| looks_like_value(cell));
    let is_set_apart = header > 0 && filled(&rows[header - 1]) == 0;
    if has_values_below || is_set_apart || rows[..header].iter().all(|row| filled(row) <= 1) { header } else { blank }
}

fn is_header(first: &[String], is_below_title: bool) -> Result<bool> {
    let values: Vec<&String> = first.iter().filter(|cell| looks_like_value(cell)).collect();
    let is_year = |cell: &&String| cell.trim().parse().is_ok_and(|year: u32| (1900..=2100).contains(&year));
    match values.first() {
        None => Ok(true),
        Some(value) if is_below_title || values.iter().all(is_year) => {
            let error =
                Error::data(format!("it is not clear which line is the header: the first full one holds `{value}`"));
            Err(error.with_hint(
                "say so with read_csv('file', header => true), and skip => N for lines above it; or give the delimiter",
            ))
        }
        Some(_) => Ok(false),
    }
}

fn names(first: &[String], has_header: bool, options: &CsvOptions) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |(index, cell): (usize, &String)| {
        let base = match cell.trim() {
            given if given.is_empty() || !has_header => format!("column{}", index + 1),
            given if options.exact_names.contains(given) => given.to_owned(),
            given => given.to_lowercase(),
        };
        [base.clone(), format!("{base}_{}", index + 1)]
            .into_iter()
            .chain((2..).map(|copy| format!("{base}_{}_{copy}", index + 1)))
            .find(|name| taken.insert(name.to_lowercase()))
    };
    first.iter().enumerate().filter_map(name).collect()
}

/// Splits leniently: the reader judges bad quoting later, with the line number.
struct Records<'t> {
    rest: &'t str,
    delimiter: &'t str,
    line_end: char,
    quote: Option<char>,
}

impl Iterator for Records<'_> {
    type Item = Vec<String>;

    fn next(&mut self) -> Option<Vec<String>> {
        let mut cells = vec![String::new()];
        let (mut characters, mut is_quoted, mut was_quoted) =
            (Some(self.rest).filter(|rest| !rest.is_empty())?.chars(), false, false);
        loop {
            if let Some(rest) =
                characters.as_str().strip_prefix(self.delimiter).filter(|_| !is_quoted && !self.delimiter.is_empty())
            {
                (characters, was_quoted) = (rest.chars(), false);
                cells.push(String::new());
                continue;
            }
            let cell = cells.last_mut()?;
            match characters.next() {
                Some(quote) if Some(quote) == self.quote && (was_quoted || cell.trim_start().is_empty()) => {
                    cell.extend((was_quoted && !is_quoted).then_some(quote));
                    (is_quoted, was_quoted) = (!is_quoted, true);
                }
                Some('\r') if !is_quoted && characters.as_str().starts_with('\n') => {}
                Some(character) if is_quoted || character != self.line_end => cell.push(character),
                _ => break,
            }
        }
        self.rest = characters.as_str();
        Some(cells)
    }
}
