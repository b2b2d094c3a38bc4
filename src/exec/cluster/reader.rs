//! A scan of flat files, as a worker gets it. The coordinator finds the files, and the worker must see the same ones.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::report::Placed;
use crate::connect::connections::Connections;
use crate::connect::files::FilePattern;
use crate::connect::flat::{FlatScan, FlatTable, Layout, ReadOptions};
use crate::error::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct Reader {
    name: String,
    /// With their sizes.
    files: Vec<(String, u64)>,
    layout: Layout,
    options: ReadOptions,
    span: Option<Placed>,
    columns: Vec<usize>,
    working_folder: String,
}

impl Reader {
    /// Or why no worker can read it.
    pub fn of(scan: &FlatScan) -> Result<Self, String> {
        let FlatTable { name, files: patterns, layout, options, span } = scan.table.clone();
        if options.converted.is_some() || options.sheets.is_some() {
            return Err("it reads a spreadsheet".to_owned());
        }
        let mut files = Vec::new();
        for pattern in &patterns {
            for file in pattern.find().map_err(|_| format!("{pattern} is not found"))? {
                let location =
                    file.shared_location().ok_or_else(|| format!("{pattern} is not a plain file, nor in S3"))?;
                files.push((location, file.bytes()));
            }
        }
        let layout = Arc::unwrap_or_clone(layout);
        let (columns, working_folder) = (scan.columns.clone(), scan.working_folder.to_string_lossy().into_owned());
        Ok(Self { name, files, layout, options, span: span.map(Placed), columns, working_folder })
    }

    pub fn into_scan(self, connections: &Connections) -> Result<FlatScan> {
        let Self { name, files, layout, options, span, columns, working_folder } = self;
        let same = |(location, bytes): (String, u64)| {
            let pattern = FilePattern::of(&location, Path::new(""), connections)?;
            match &pattern.find()?[..] {
                [file] if file.bytes() == bytes => Ok(pattern),
                _ => Err(Error::new(ErrorKind::Io, format!("{location} is not the file that the coordinator saw"))),
            }
        };
        let files = files.into_iter().map(same).collect::<Result<_>>()?;
        let table = FlatTable { name, files, layout: Arc::new(layout), options, span: span.map(|span| span.0) };
        let mut scan = FlatScan::new(table, columns)?;
        scan.working_folder = working_folder.into();
        Ok(scan)
    }
}
