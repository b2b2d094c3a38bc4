//! The text table that a TRASH node prints, laid out as CloverETL does.

use std::io::Write;
use std::path::Path;

use datafusion::arrow::record_batch::RecordBatch;
use futures::TryStreamExt;

use crate::connect::flat::{Layout, cell_texts};
use crate::error::{Error, Result};
use crate::operator::Batches;

/// Rows are measured in blocks. The first block sets the widths, and a later one that is wider widens them.
const MEASURED_ROWS: usize = 20;
const SPARE_WIDTH: usize = 3;
/// The most rows that go among a run's messages, which are held in memory.
const PREVIEW_ROWS: usize = 1000;

pub(super) async fn write(
    mut batches: Batches,
    layout: &Layout,
    out: &mut (dyn Write + Send),
    path: &Path,
) -> Result<()> {
    let mut table = Table::new(layout);
    let mut put = |text: String| {
        let bytes = layout.charset.encode(&text).map_err(|character| {
            Error::io("write", path, format!("{} has no character `{character}`", layout.charset.name()))
        })?;
        out.write_all(&bytes).map_err(|cause| Error::io("write", path, cause))
    };
    while let Some(batch) = batches.try_next().await? {
        put(table.add(&batch)?)?;
    }
    put(table.finish())
}

pub(super) async fn preview(mut batches: Batches, layout: &Layout) -> Result<String> {
    let (mut table, mut text, mut rows) = (Table::new(layout), String::new(), 0);
    while let Some(batch) = batches.try_next().await? {
        text += &table.add(&batch.slice(0, batch.num_rows().min(PREVIEW_ROWS.saturating_sub(rows))))?;
        rows += batch.num_rows();
    }
    text += &table.finish();
    if rows > PREVIEW_ROWS {
        text += &format!("and {} more rows; set debugFilename to print them all\n", rows - PREVIEW_ROWS);
    }
    Ok(text)
}

struct Table<'l> {
    layout: &'l Layout,
    /// Empty until the header is drawn.
    widths: Vec<usize>,
    waiting: Vec<Vec<String>>,
    rows: usize,
}

impl<'l> Table<'l> {
    fn new(layout: &'l Layout) -> Self {
        Self { layout, widths: Vec::new(), waiting: Vec::new(), rows: 0 }
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<String> {
        let columns = batch
            .columns()
            .iter()
            .zip(&self.layout.fields)
            .map(|(array, field)| cell_texts(array, field).map(Vec::into_iter));
        let mut columns: Vec<_> = columns.collect::<Result<_>>()?;
        let mut text = String::new();
        for _ in 0..batch.num_rows() {
            self.rows += 1;
            self.waiting.push(
                [format!("# {}", self.rows)].into_iter().chain(columns.iter_mut().flat_map(Iterator::next)).collect(),
            );
            if self.waiting.len() == MEASURED_ROWS {
                text += &self.draw_waiting();
            }
        }
        Ok(text)
    }

    fn finish(mut self) -> String {
        self.draw_waiting() + &self.rule()
    }

    fn draw_waiting(&mut self) -> String {
        let mut text = String::new();
        if self.widths.is_empty() {
            let header: Vec<String> = ["Record"]
                .into_iter()
                .chain(self.layout.fields.iter().map(|field| field.name.as_str()))
                .map(str::to_owned)
                .collect();
            let widest =
                |column: usize| self.waiting.iter().chain([&header]).map(|row| row[column].chars().count()).max();
            self.widths = (0..header.len())
                .map(|column| widest(column).unwrap_or(0) + if column == 0 { 1 } else { SPARE_WIDTH })
                .collect();
            text = self.rule() + &self.line(&header) + &self.rule();
        }
        for row in &self.waiting {
            self.widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
        }
        for row in std::mem::take(&mut self.waiting) {
            text += &self.line(&row);
        }
        text
    }

    fn line(&self, cells: &[String]) -> String {
        cells
            .iter()
            .zip(&self.widths)
            .flat_map(|(cell, width)| ["|".to_owned(), cell.clone(), " ".repeat(width - cell.chars().count())])
            .collect::<String>()
            + "|\n"
    }

    fn rule(&self) -> String {
        self.widths.iter().flat_map(|&width| ["+".to_owned(), "-".repeat(width)]).collect::<String>() + "+\n"
    }
}
