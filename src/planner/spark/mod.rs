//! Spark SQL, as Spark 3.5 reads it outside ANSI mode and in the zone UTC. DataFusion's planner cannot be taught Spark's
//! names and types, so `bind` resolves them itself, and leaves no conversion for DataFusion to choose. Whatever it does
//! not know is an error.

mod bind;
mod coercion;
mod functions;
mod kernels;
mod relation;
mod session;
mod syntax;
mod types;
mod value;

pub(crate) use relation::Relation;
pub(crate) use session::{Spark, UdfMaker};
pub(crate) use syntax::parse_type;
pub(crate) use types::{TIMESTAMP, type_json};

use crate::error::Error;

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{what} is not supported in Lineal's Spark SQL"))
}
