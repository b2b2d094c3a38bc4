//! Keeps every version of every row: a slowly changing dimension of type 2.

use datafusion::arrow::util::display::array_value_to_string;

use super::build::shaped_as;
use super::compare::compared_columns;
use crate::error::Result;
use crate::exec::tables::Workspace;
use crate::lineage::Origin;
use crate::planner::sql::fingerprint;
use crate::planner::transforms::{Declared, VALID_FROM, VALID_TO};
use crate::project::quoted;
use crate::storage::{ROW, Table};

impl Workspace {
    /// Ends the current rows that the query no longer gives as they are, and begins those that it gives anew.
    pub(super) async fn record_history(&self, declared: &Declared, held: &Table) -> Result<Table> {
        let fresh = held.with_files(self.stage_result(&shaped_as(held, &declared.plan)?, &held.schema).await?);
        let fresh = self.latest_by_key(declared, fresh).await?;
        let inputs = [("fresh", self.scan(&fresh)?), ("held", self.scan(held)?)];
        // A clock that was set back must not end a version before it began.
        let latest = format!("max(greatest({VALID_FROM}, {VALID_TO})) + INTERVAL '1 microsecond'");
        let now =
            self.rows(&format!("SELECT CAST(greatest(now(), {latest}) AS TIMESTAMPTZ) FROM held"), &inputs).await?;
        let now = format!("TIMESTAMPTZ '{}'", array_value_to_string(now.column(0), 0)?);
        let row = |table: &str, stamped: &str| {
            let value = |name: &String| {
                if name == stamped { format!("{now} AS {stamped}") } else { format!("{table}.{}", quoted(name)) }
            };
            held.columns().iter().map(value).collect::<Vec<_>>().join(", ")
        };
        let columns = compared_columns(declared, Origin::is_stamp);
        let same = format!("{} = {}", fingerprint("latest", &columns), fingerprint("fresh", &columns));
        let latest = format!("(SELECT * FROM held WHERE {VALID_TO} IS NULL) latest");
        let sql = format!(
            r##"SELECT latest."{ROW}", true AS "#writes", {} FROM {latest} LEFT ANTI JOIN fresh ON {same}
               UNION ALL SELECT NULL, true, {} FROM fresh LEFT ANTI JOIN {latest} ON {same}"##,
            row("latest", VALID_TO),
            row("fresh", VALID_FROM),
        );
        let (ended, files, rows) = self.modifications(held, &self.plan(&sql, &inputs)?, false).await?;
        self.monitor.observed().rows.written = rows;
        self.extended(&self.without(held, &ended).await?, files).await
    }
}
