//! Reading and writing what lies outside Lineal.

pub(crate) mod files;
pub(crate) mod flat;
pub(crate) mod parquet;
