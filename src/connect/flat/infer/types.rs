//! The type of a column: the narrowest that changes none of its values.

use std::sync::LazyLock;

use datafusion::arrow::datatypes::{DataType, TimeUnit};

use super::CsvOptions;
use super::sample::Sample;
use crate::connect::flat::Spelling;
use crate::error::{Error, Result, shown_value};
use crate::text::decimal::MAX_PRECISION;
use crate::text::{DatePattern, NumberStyle, Zone};

static DATE_FORMS: LazyLock<Vec<DatePattern>> = LazyLock::new(|| {
    let forms = [
        "yyyy-MM-dd",
        "yyyy/MM/dd",
        "yyyy.MM.dd",
        "dd.MM.yyyy",
        "dd/MM/yyyy",
        "MM/dd/yyyy",
        "dd-MM-yyyy",
        "MM-dd-yyyy",
        "d MMM yyyy",
        "d-MMM-yyyy",
        "MMM d, yyyy",
        "MMM d yyyy",
        "dd.MM.yy",
        "dd/MM/yy",
        "MM/dd/yy",
        "d-MMM-yy",
    ];
    forms.iter().filter_map(|form| DatePattern::new(form, Zone::Utc).ok()).map(DatePattern::exact).collect()
});

#[derive(Debug, Clone)]
pub(super) enum Guess {
    /// No value was seen.
    Unknown,
    Boolean,
    Exact {
        whole: usize,
        scale: usize,
        style: NumberStyle,
    },
    Float(NumberStyle),
    Date {
        form: Box<DatePattern>,
        has_time: bool,
        has_zone: bool,
    },
    Text,
}

pub(super) fn looks_like_value(cell: &str) -> bool {
    let cell = cell.trim();
    let is_number = [NumberStyle::Point, NumberStyle::Comma].iter().any(|style| style.to_plain(cell).is_some());
    cell.contains(|c: char| c.is_ascii_digit())
        && (is_number || DATE_FORMS.iter().any(|form| is_date(&form.clone().with_any_time(), cell)))
}

/// `1.2.10` is a version, not a date.
fn is_date(form: &DatePattern, cell: &str) -> bool {
    (cell.len() >= 8 || !cell.contains('.')) && form.parse(cell.as_bytes()).is_some()
}

pub(super) fn guess_all(sample: &Sample, options: &CsvOptions) -> Result<Vec<Guess>> {
    let cells = |column: usize| -> Vec<&str> {
        sample
            .rows
            .iter()
            .map(|row| row[column].trim())
            .filter(|cell| !cell.is_empty() && *cell != options.null_text)
            .collect()
    };
    let columns: Vec<Vec<&str>> = (0..sample.names.len()).map(cells).collect();
    let readings: Vec<[Option<Guess>; 2]> = columns
        .iter()
        .map(|cells| [NumberStyle::Point, NumberStyle::Comma].map(|style| numbers(cells, style)))
        .collect();
    // A column that only one style can read settles the style for the others.
    let is_shown = |style: usize| readings.iter().any(|both| both[style].is_some() && both[1 - style].is_none());
    let style = options.numbers.or(match (is_shown(0), is_shown(1)) {
        (true, false) => Some(NumberStyle::Point),
        (false, true) => Some(NumberStyle::Comma),
        _ => None,
    });
    let guess = |((name, cells), both): ((&String, &Vec<&str>), &[Option<Guess>; 2])| {
        let declared = options.types.get(&name.to_lowercase());
        if declared.map_or(options.all_text, DataType::is_string) {
            return Ok(Guess::Text);
        }
        match (both.clone(), style) {
            _ if cells.is_empty() => Ok(Guess::Unknown),
            ([Some(point), _], Some(NumberStyle::Point)) | ([_, Some(point)], Some(NumberStyle::Comma)) => Ok(point),
            ([Some(only), None] | [None, Some(only)], _) if options.numbers.is_none() => Ok(only),
            ([Some(point), Some(_)], _) => {
                // `1.234` is a fraction wherever commas part the fields.
                let is_unclear =
                    |cell: &&&str| cell.contains(',') || (cell.contains('.') && sample.delimiter.written() == ";");
                cells.iter().find(is_unclear).map_or(Ok(point), |cell| {
                    let error = Error::data(format!(
                        "in the column `{name}`, {} could be a fraction or a number with thousands",
                        shown_value(cell)
                    ));
                    Err(error.with_hint("say which with read_csv('file', decimal => ',') or decimal => '.'"))
                })
            }
            _ if cells.iter().all(|cell| cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false")) => {
                Ok(Guess::Boolean)
            }
            _ => dates(name, cells, options),
        }
    };
    sample.names.iter().zip(&columns).zip(&readings).map(guess).collect()
}

fn numbers(cells: &[&str], style: NumberStyle) -> Option<Guess> {
    let (mut whole, mut scale, mut is_float, mut most_digits) = (0, 0, false, 0);
    for cell in cells {
        let plain = style.to_plain(cell)?;
        let digits = plain.trim_start_matches('-').split(['e', 'E']).next()?;
        let (before, after) = digits.split_once('.').unwrap_or((digits, ""));
        is_float |= plain.contains(|c: char| c.is_ascii_alphabetic());
        most_digits = most_digits.max(digits.trim_matches(['0', '.']).len());
        (whole, scale) = (
            whole.max(if after.is_empty() && plain.parse::<i64>().is_ok() {
                before.len().min(18)
            } else {
                before.len()
            }),
            scale.max(after.len()),
        );
    }
    match is_float {
        true => (most_digits <= 18).then_some(Guess::Float(style)),
        false => (whole + scale <= usize::from(MAX_PRECISION)).then_some(Guess::Exact { whole, scale, style }),
    }
}

fn dates(name: &str, cells: &[&str], options: &CsvOptions) -> Result<Guess> {
    let forms = options.dates.as_ref().map_or(&DATE_FORMS[..], std::slice::from_ref);
    let reads_all = |form: &DatePattern| cells.iter().all(|cell| is_date(form, cell));
    let mut fitting =
        forms.iter().map(|form| (form, form.clone().with_any_time())).filter(|(_, timed)| reads_all(timed));
    let Some((form, timed)) = fitting.next() else { return Ok(Guess::Text) };
    for (other, other_timed) in fitting {
        if let Some(cell) = cells.iter().find(|cell| timed.parse(cell.as_bytes()) != other_timed.parse(cell.as_bytes()))
        {
            let error = Error::data(format!(
                "in the column `{name}`, {} could be {} or {}",
                shown_value(cell),
                form.as_str(),
                other.as_str()
            ));
            return Err(error.with_hint(format!("say which with read_csv('file', date_format => '{}')", form.as_str())));
        }
    }
    let has_zone =
        cells.iter().filter_map(|cell| cell.split_once(':')).any(|(_, time)| time.contains(['+', '-', 'Z', 'U', 'G']));
    Ok(Guess::Date {
        form: Box::new(form.clone()),
        has_time: form.as_str().contains(['H', 'h']) || !reads_all(form),
        has_zone,
    })
}

impl Guess {
    /// What holds the values of two files.
    pub fn merged(&self, other: &Self) -> Self {
        match (self.clone(), other.clone()) {
            (Self::Unknown, either) | (either, Self::Unknown) | (either @ Self::Boolean, Self::Boolean) => either,
            (Self::Exact { whole, scale, style }, Self::Exact { whole: other_whole, scale: other_scale, .. }) => {
                let (whole, scale) = (whole.max(other_whole), scale.max(other_scale));
                if whole + scale <= usize::from(MAX_PRECISION) {
                    Self::Exact { whole, scale, style }
                } else {
                    Self::Text
                }
            }
            (float @ Self::Float(_), Self::Float(_) | Self::Exact { whole: ..=15, .. })
            | (Self::Exact { whole: ..=15, .. }, float @ Self::Float(_)) => float,
            (
                Self::Date { form, has_time, has_zone },
                Self::Date { has_time: other_time, has_zone: other_zone, .. },
            ) => Self::Date { form, has_time: has_time || other_time, has_zone: has_zone || other_zone },
            _ => Self::Text,
        }
    }

    pub fn data_type(&self) -> DataType {
        match *self {
            Self::Unknown | Self::Text => DataType::Utf8View,
            Self::Boolean => DataType::Boolean,
            Self::Exact { whole: ..=18, scale: 0, .. } => DataType::Int64,
            // With room for larger values further down.
            Self::Exact { whole, scale, .. } => {
                DataType::Decimal128(if whole + scale <= 15 { 18 } else { MAX_PRECISION }, scale as i8)
            }
            Self::Float(_) => DataType::Float64,
            Self::Date { has_time: false, .. } => DataType::Date32,
            Self::Date { has_zone, .. } => DataType::Timestamp(TimeUnit::Microsecond, has_zone.then(|| "UTC".into())),
        }
    }

    /// How one file spells the values of a column whose type all the files have settled.
    pub fn spelling(&self, data_type: &DataType, options: &CsvOptions) -> Result<Spelling> {
        let form =
            if let Self::Date { form, .. } = self { &**form } else { options.dates.as_ref().unwrap_or(&DATE_FORMS[0]) };
        Ok(match (data_type, self) {
            (DataType::Date32, _) => Spelling::Date(form.clone()),
            (DataType::Timestamp(TimeUnit::Microsecond, _), _) => Spelling::Date(form.clone().with_any_time()),
            (DataType::Utf8View | DataType::Boolean, _) => Spelling::Plain,
            (
                DataType::Int32 | DataType::Int64 | DataType::Float64 | DataType::Decimal128(..),
                Self::Exact { style, .. } | Self::Float(style),
            ) => Spelling::Inferred(*style),
            // The user has declared codes such as `007` to be whole numbers.
            (DataType::Int32 | DataType::Int64, Self::Text) => Spelling::Plain,
            (DataType::Int32 | DataType::Int64 | DataType::Float64 | DataType::Decimal128(..), _) => {
                Spelling::Inferred(options.numbers.unwrap_or(NumberStyle::Point))
            }
            (other, _) => {
                return Err(Error::invalid(format!(
                    "a column of a text file cannot be read as {other}; read it as TEXT and cast it"
                )));
            }
        })
    }
}
