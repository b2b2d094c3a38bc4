//! Lets a cluster's workers stage files for a writer in another process.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

use std::path::PathBuf;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use super::DataFile;
use super::data_store::DataStore;
use super::encode::encode;
use crate::connect::connections::Connections;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DepotAddress {
    folder: Folder,
    /// Starts the name of each file: the writer's commit, and half of a UUID. Each attempt at a file adds its own half.
    prefix: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Folder {
    Disk(PathBuf),
    S3 { bucket: String, prefix: String },
}

#[derive(Clone)]
pub(crate) struct Depot {
    store: DataStore,
    prefix: String,
}

fn half_uuid() -> String {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    format!("{:016x}", high ^ low)
}

impl DepotAddress {
    pub(super) fn new(store: &DataStore, commit: i64) -> Self {
        let folder = match store {
            DataStore::Folder(folder) => Folder::Disk(folder.clone()),
            DataStore::S3(bucket, prefix) => Folder::S3 { bucket: bucket.name.clone(), prefix: prefix.to_string() },
        };
        Self { folder, prefix: format!("{commit}-{}", half_uuid()) }
    }

    pub(super) fn holds(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
    }

    pub fn open(&self, connections: &Connections) -> Result<Depot> {
        let store = match &self.folder {
            Folder::Disk(folder) if folder.is_dir() => DataStore::Folder(folder.clone()),
            Folder::Disk(folder) => return Err(Error::io("write to", folder, "there is no such folder")),
            Folder::S3 { bucket, prefix } => {
                let bucket = connections.bucket(bucket)?;
                DataStore::S3(bucket.clone(), bucket.key(prefix)?)
            }
        };
        Ok(Depot { store, prefix: self.prefix.clone() })
    }
}

impl Depot {
    /// Writes and syncs one file.
    pub async fn stage(&self, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<DataFile> {
        let (bytes, rows, bounds) = encode(&schema, batches)?;
        let file = DataFile {
            name: format!("{}{}.parquet", self.prefix, half_uuid()),
            rows,
            bytes: bytes.len() as u64,
            bounds,
        };
        self.store.put(&file.name, bytes).await.map(|()| file)
    }
}
