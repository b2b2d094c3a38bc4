//! Stands in for `cluster` in a build without that feature.

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;

use super::route::{Request, Route};
use crate::connect::connections::Connections;
use crate::error::{Error, Result};
use crate::planner::sql::Dialect;

#[derive(Debug)]
pub(crate) enum Cluster {}

impl Cluster {
    pub fn new(_: &str, _: Arc<Dialect>, _: Arc<Connections>) -> Result<Self> {
        Err(Error::invalid("this Lineal was built without the feature `cluster`")
            .with_hint("install it with `--features cluster`"))
    }

    pub(super) async fn route(&self, _: &LogicalPlan, _: &SessionState, _: &Request) -> Result<Route> {
        match *self {}
    }
}
