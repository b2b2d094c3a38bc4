//! Lineal's SQL: DataFusion's, corrected where that gives wrong answers.

mod bounded;
mod changes;
mod context;
mod copy;
mod dialect;
mod errors;
mod exact;
mod file_tables;
mod fingerprint;
mod guards;
mod listing;
mod names;
mod order;
mod outline;
mod parameters;
mod placeholders;
mod registered;
mod remote;
mod rewrite;
mod script;
mod statement;
mod system_tables;
mod types;

pub(crate) use context::Tables;
pub(crate) use copy::{copy_job, csv_layout};
pub(crate) use dialect::{Dialect, as_view, check_plan_size};
pub(crate) use errors::from_parser;
#[cfg(feature = "cluster")]
pub(crate) use exact::{Exact, Extreme, Fit, Total};
pub(crate) use exact::{as_written, checked_total, fit, float_extreme, for_aggregate};
pub(crate) use file_tables::{has_typed_columns, is_text_file};
pub(crate) use fingerprint::fingerprint;
pub(crate) use listing::Provenance;
pub(crate) use names::{Names, Staged, is_path, renamed};
pub(crate) use order::{in_defined_order, keeps_input_order};
pub(crate) use outline::{OpaqueTable, Outline};
pub(crate) use parameters::parameter_types;
pub(crate) use placeholders::{fill, fill_name, live_placeholders};
pub(crate) use remote::{native_outline, native_tables};
pub use script::Statement;
pub(crate) use script::{MAX_STATEMENT_BYTES, check_depth, check_size, checked_tokens, range_of, span};
pub(crate) use statement::{
    Alteration, Columns, Command, Content, Effect, IfExists, Insert, InsertedRows, Modify, ModifyKind, Query,
    RunCommand, TableCommand, TransformCommand, TransformQuery, identifier, tables_in,
};
pub(crate) use types::type_name;
