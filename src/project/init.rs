//! The project that `lineal init` starts.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result, shown_path};

const FILES: [(&str, &str); 4] = [
    (
        "lineal.yaml",
        "# Files under names. SQL can also read a file by its path.\nsources:\n  raw_orders: {path: data/orders.csv}\n",
    ),
    (
        "data/orders.csv",
        "id,customer,total,updated_at\n1,Ada,120.50,2026-01-05 09:30:00\n2,Boris,80.00,2026-01-05 14:10:00\n3,Ada,42.25,2026-01-06 08:05:00\n",
    ),
    (
        "transforms/orders.sql",
        "/* lineal\nmaterialize: incremental\ncursor: updated_at\nkey: [id]\nchecks:\n  - not_null: [customer, total]\n*/\n\
         SELECT id, customer, total, updated_at\nFROM raw_orders\n",
    ),
    (
        "transforms/revenue.sql",
        "SELECT customer, count(*) AS orders, sum(total) AS revenue\nFROM orders\nGROUP BY customer\n",
    ),
];

pub(crate) fn init(folder: &Path) -> Result<Vec<PathBuf>> {
    write_new(folder, &FILES)
}

/// Writes the files of a new project, by their paths in it. Overwrites nothing.
pub(crate) fn write_new(folder: &Path, files: &[(&str, &str)]) -> Result<Vec<PathBuf>> {
    if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::invalid(format!("{} already exists", shown_path(&taken))).with_hint("name a new folder"));
    }
    let ignored = Some((".gitignore", ".lineal/\n")).filter(|(name, _)| folder.join(name).symlink_metadata().is_err());
    let write = |(name, text): (&str, &str)| {
        let path = folder.join(name);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, text));
        written.map_err(|cause| Error::io("write", &path, cause)).map(|()| path)
    };
    files.iter().copied().chain(ignored).map(write).collect()
}
