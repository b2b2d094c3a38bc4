use futures::TryStreamExt;

use crate::error::{Error, Result};
use crate::exec::tables::{Workspace, shown_row};
use crate::operator::Batches;
use crate::planner::transforms::plan_check;
use crate::project::transforms::{Materialize, Transform};

const SHOWN_ROWS: usize = 5;

impl Workspace {
    /// Runs all the checks on the staged table, and reports each that fails.
    pub(super) async fn run_checks(&self, transform: &Transform) -> Result<()> {
        let (mut failures, mut place) = (Vec::new(), None);
        for check in &transform.header.checks {
            let plan = plan_check(transform, check, &self.names())?;
            let (count, rows) = self.consume(&plan, |_, batches| first_rows(batches)).await?;
            if count > 0 {
                failures.push(format!(
                    "the check {check} of `{}` failed for {count} row(s):\n  {}",
                    transform.name,
                    rows.join("\n  ")
                ));
                place.get_or_insert_with(|| transform.place_of(check.kind()));
            }
        }
        let hint = match transform.header.materialize {
            Materialize::View => {
                "a view shows its tables as they are; put the check on one of those, or run with --atomic"
            }
            _ => "the table is as it was",
        };
        place.map_or(Ok(()), |place| Err(Error::data(failures.join("\n")).at(&place).with_hint(hint)))
    }
}

async fn first_rows(mut batches: Batches) -> Result<(usize, Vec<String>)> {
    let (mut count, mut rows) = (0, Vec::new());
    while let Some(batch) = batches.try_next().await? {
        count += batch.num_rows();
        rows.extend((0..batch.num_rows().min(SHOWN_ROWS - rows.len())).map(|row| shown_row(&batch, row)));
    }
    Ok((count, rows))
}
