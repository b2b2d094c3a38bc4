//! Reading and writing what lies outside Lineal.

pub(crate) mod files;
pub(crate) mod flat;
pub(crate) mod json;
pub(crate) mod parquet;
pub(crate) mod xlsx;
