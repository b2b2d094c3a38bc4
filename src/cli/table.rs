//! A result set as a table for people.

use std::io::Write;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use futures::TryStreamExt;
use lineal::Rows;
use lineal::arrow::record_batch::RecordBatch;
use lineal::arrow::util::display::{ArrayFormatter, FormatOptions};

use super::Outcome;

/// The first rows set the widths, so that a long result streams.
const MEASURED_ROWS: usize = 1000;
const ROWS_ON_TERMINAL: usize = 100;
const NARROWEST_COLUMN: usize = 8;
const GAP: &str = " | ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Cut to this width, and to the first rows.
    Terminal(usize),
    Whole,
    Markdown,
}

impl Style {
    pub fn for_stdout() -> Self {
        console::Term::stdout().size_checked().map_or(Self::Whole, |(_, width)| Self::Terminal(width.into()))
    }

    /// A value stays text: it can neither steer the terminal nor add markup.
    pub fn escape(self, text: &str) -> String {
        let escaped = |character: char| match character {
            '\n' if self == Self::Markdown => "<br>".to_owned(),
            '|' | '\\' | '<' | '[' | '`' | '*' | '&' if self == Self::Markdown => format!("\\{character}"),
            control if control.is_control() => control.escape_default().to_string(),
            plain => plain.to_string(),
        };
        text.chars().map(escaped).collect()
    }
}

pub async fn print(mut rows: Rows, style: Style, out: &mut (dyn Write + Send)) -> Outcome {
    let schema = rows.schema();
    let most = if matches!(style, Style::Terminal(_)) { ROWS_ON_TERMINAL } else { usize::MAX };
    let is_plan =
        schema.fields().iter().map(|field| field.name()).eq(["plan_type", "plan"]) && style != Style::Markdown;
    let mut waiting = vec![schema.fields().iter().map(|field| style.escape(field.name())).collect::<Vec<_>>()];
    let (mut count, mut layout) = (0, None);
    loop {
        let batch = rows.try_next().await?;
        if let Some(batch) = &batch {
            let shown = cells(&batch.slice(0, batch.num_rows().min(most.saturating_sub(count))))?;
            count += batch.num_rows();
            if is_plan {
                shown
                    .iter()
                    .flatten()
                    .flat_map(|cell| cell.lines())
                    .try_for_each(|line| writeln!(out, "{}", style.escape(line)))?;
                continue;
            }
            waiting.extend(shown.iter().map(|row| row.iter().map(|cell| style.escape(cell)).collect()));
        } else if is_plan {
            return Ok(());
        }
        if count >= MEASURED_ROWS || batch.is_none() {
            let is_first = layout.is_none();
            let widths: &Vec<usize> = layout.get_or_insert_with(|| widths(&waiting, style));
            for (index, row) in waiting.drain(..).enumerate() {
                let cell = |((text, &width), field): ((&String, &usize), &lineal::arrow::datatypes::FieldRef)| {
                    let text = if most < usize::MAX && measure_text_width(text) > width {
                        truncate_str(text, width, "…")
                    } else {
                        text.into()
                    };
                    pad_str(
                        &text,
                        width,
                        if field.data_type().is_numeric() { Alignment::Right } else { Alignment::Left },
                        None,
                    )
                    .into_owned()
                };
                writeln!(
                    out,
                    "| {} |",
                    row.iter().zip(widths).zip(schema.fields()).map(cell).collect::<Vec<_>>().join(GAP)
                )?;
                if is_first && index == 0 {
                    writeln!(
                        out,
                        "|{}|",
                        widths.iter().map(|width| "-".repeat(width + 2)).collect::<Vec<_>>().join("|")
                    )?;
                }
            }
        }
        if batch.is_none() {
            break;
        }
    }
    if let Style::Terminal(_) = style {
        let (columns, shown) = (schema.fields().len(), layout.map_or(0, |widths| widths.len()));
        let is_cut = count > most || shown < columns;
        let note =
            format!(" and {columns} column(s); {} and {shown} are shown, and --format csv gives all", count.min(most));
        writeln!(out, "{count} row(s){}", if is_cut { &note } else { "" })?;
    }
    Ok(())
}

fn cells(batch: &RecordBatch) -> lineal::Result<Vec<Vec<String>>> {
    let options = FormatOptions::new().with_null("NULL").with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    let columns: Vec<_> =
        batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options)).collect::<Result<_, _>>()?;
    Ok((0..batch.num_rows()).map(|row| columns.iter().map(|column| column.value(row).to_string()).collect()).collect())
}

/// On a terminal the widest columns give way first, and then the last ones are left out.
fn widths(rows: &[Vec<String>], style: Style) -> Vec<usize> {
    let mut widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect();
    let Style::Terminal(room) = style else { return widths };
    let needed =
        |widths: &[usize], cap: usize| widths.iter().map(|&width| width.min(cap) + GAP.len()).sum::<usize>() + 1;
    let kept = (1..=widths.len()).take_while(|&count| needed(&widths[..count], NARROWEST_COLUMN) <= room).count();
    widths.truncate(kept.max(1));
    let cap = (NARROWEST_COLUMN..=room).rev().find(|&cap| needed(&widths, cap) <= room).unwrap_or(NARROWEST_COLUMN);
    widths.into_iter().map(|width| width.min(cap)).collect()
}
