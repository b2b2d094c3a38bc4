//! Reading and writing what lies outside Lineal.

pub(crate) mod arrow_file;
pub(crate) mod bucket;
pub(crate) mod connections;
pub(crate) mod database;
pub(crate) mod files;
pub(crate) mod flat;
pub(crate) mod ipc;
pub(crate) mod json;
pub(crate) mod network;
pub(crate) mod parquet;
mod peer;
pub(crate) mod sheets;
pub(crate) mod stream;
