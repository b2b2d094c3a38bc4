//! What lasts: stored tables, the catalog that names their files, and output files that are replaced whole.

mod bounds;
mod catalog;
mod data_store;
mod definitions;
mod depot;
mod encode;
mod flows;
mod history;
mod locks;
mod objects;
mod scan;
mod snapshot;
mod staged_file;
mod system_tables;
mod table;
mod users;
mod vacuum;
mod vault;
mod vault_key;
mod writer;

pub(crate) use catalog::Catalog;
pub(crate) use definitions::{Archive, EditLock, Entry};
pub(crate) use depot::DepotAddress;
pub(crate) use flows::{Checkpoint, FlowLock, PartitionRecord, StateChange, flow_subject};
pub(crate) use history::{
    NewRun, NodeCounts, OpenRun, Page, PhaseCounts, PlannedStep, RunFilter, RunRow, StepNews, StepRecord, StepRow,
    Tally, Trigger,
};
pub use objects::ObjectMeta;
pub(crate) use scan::{ROW, StoredTable};
pub(crate) use snapshot::{Moment, Snapshot};
pub(crate) use staged_file::StagedFile;
pub(crate) use system_tables::SYSTEM_TABLES;
pub(crate) use table::{DataFile, Definition, Table, declared_schema, stored_schema};
pub use users::Users;
pub(crate) use users::key_hash;
pub(crate) use vacuum::Reclaimed;
pub use vault::Vault;
pub(crate) use writer::{Change, Writer};

pub(crate) use crate::connect::ipc;
