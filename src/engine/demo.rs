//! The sample shop of `lineal demo`, whose files are in `demo/`.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Engine, FlowOptions, Options};
use crate::error::{Error, Result, shown_path};
use crate::exec::{Progress, RunReport};
use crate::planner::sql::Statement;
use crate::project::write_new;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../demo/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "flows/clicks.tr",
    "flows/clicks.yaml",
    "graphs/returns.grf",
    "lineal.yaml",
    "make_data.sql",
    "models/price_list/model.yaml",
    "pipelines/nightly.yaml",
    "transforms/customer_value.sql",
    "transforms/customers.sql",
    "transforms/daily_revenue.sql",
    "transforms/funnel.sql",
    "transforms/order_items.sql",
    "transforms/orders.sql",
    "transforms/products.sql",
    "transforms/sales.sql",
    "transforms/top_products.sql",
];

impl Engine {
    /// Makes a sample shop in a folder that is new or empty, runs its flow and then its pipeline, and gives the report of that.
    #[doc(hidden)]
    pub async fn demo(folder: impl AsRef<Path>, options: &Options, progress: &Progress) -> Result<RunReport> {
        let folder = folder.as_ref();
        if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!("{} is not empty", shown_path(folder))).with_hint("name a new folder"));
        }
        write_new(folder, FILES)?;
        let engine = Self::open(folder, options)?;
        for statement in Statement::split("make_data.sql", include_str!("../../demo/make_data.sql"))? {
            engine.execute(&statement, progress).await?;
        }
        let flow = engine.run_flow(folder.join("flows/clicks.yaml"), &FlowOptions::default(), progress).await?;
        flow.steps.into_iter().find_map(|step| step.error).map_or(Ok(()), Err)?;
        engine.run(&engine.compile("nightly", &BTreeMap::new())?, progress).await
    }
}
