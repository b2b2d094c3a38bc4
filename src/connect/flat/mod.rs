//! Delimited and fixed-width text files.

mod infer;
mod layout;
mod read;
mod write;

pub(crate) use infer::{CsvOptions, InferredTable, infer};
pub(crate) use layout::{Delimiter, FieldEnd, FieldLayout, Layout, Quoting, Spelling};
#[cfg(feature = "cluster")]
pub(crate) use read::FlatScan;
pub(crate) use read::{BadRows, FlatTable, REJECT_COLUMNS, ReadOptions, SOURCE_COLUMNS, parse_records, parse_value};
pub(crate) use write::{FlatWriter, Mask, StructureWriter, WriteOptions, cell_texts};
