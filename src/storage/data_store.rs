//! Where the data files lie: under `.lineal/data`, or in S3.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::execution::object_store::ObjectStoreUrl;
use object_store::ObjectStoreExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Location;

use super::{Catalog, Vault};
use crate::connect::bucket::Bucket;
use crate::connect::connections::Connections;
use crate::connect::files::sync_folder;
use crate::error::{Error, Result, shown_path};
use crate::project::{Project, s3_location, with_variables};

/// Under `.lineal/`. It holds the URL of the project's folder in S3, and is absent while the files are local.
const RECORD: &str = "storage";
/// Beside it: the path of the `.lineal` that made the folder in S3, by which a copy of the project knows that it is one.
const ORIGIN: &str = "storage-origin";

#[derive(Debug, Clone)]
pub(super) enum DataStore {
    Folder(PathBuf),
    S3(Bucket, Location),
}

impl Catalog {
    pub(crate) fn connections(&self, project: Arc<Project>) -> Connections {
        let vault = Vault::of(self);
        Connections::new(project, move |name| vault.required(name))
    }

    /// Where the files are. Only a project that keeps them in S3 needs its settings to read them.
    pub(super) fn store(&self) -> Result<DataStore> {
        let path = self.folder().join(RECORD);
        let url = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                return Ok(DataStore::Folder(self.data_folder()));
            }
            read => read.map_err(|cause| Error::io("read", &path, cause))?,
        };
        let (bucket, prefix) =
            s3_location(url.trim()).ok_or_else(|| Error::io("use", &path, "it holds no s3:// URL"))?;
        let project = self.project().ok_or_else(|| Error::internal("a temporary catalog has a store"))?;
        let bucket =
            self.cached_bucket(bucket, &*project.settings()?, || self.connections(Arc::clone(project)).bucket(bucket))?;
        Ok(DataStore::S3(bucket.clone(), bucket.key(prefix)?))
    }

    /// As [`Self::store`], unless the original of this copy still uses it: each would remove the other's files.
    pub(super) fn own_store(&self) -> Result<DataStore> {
        let record = |folder: &Path| std::fs::read_to_string(folder.join(RECORD)).ok();
        if let Ok(origin) = std::fs::read_to_string(self.folder().join(ORIGIN)).map(PathBuf::from)
            && origin.canonicalize().is_ok_and(|origin| origin != self.folder())
            && record(&origin).is_some_and(|url| Some(url) == record(self.folder()))
        {
            let error = Error::invalid(format!(
                "this project is a copy of {}, and shares its files in S3",
                shown_path(&origin)
            ));
            return Err(error.with_hint(format!(
                "copy them to a new folder, and write its URL into {}",
                shown_path(&self.folder().join(RECORD))
            )));
        }
        self.store()
    }

    /// As [`Self::own_store`], once that agrees with `storage:` in `lineal.yaml`.
    pub(super) fn store_for_writing(&self) -> Result<DataStore> {
        let Some(project) = self.project() else { return self.store() };
        let (record, settings) = (self.folder().join(RECORD), project.settings()?);
        let wanted = settings
            .storage
            .as_ref()
            .map(|url| with_variables(url, &mut |name| Vault::of(self).required(name)))
            .transpose()?;
        let wanted = wanted.as_deref().map(|url| url.trim_end_matches('/'));
        if let Some(url) = wanted.filter(|_| !record.exists()) {
            let unfit = || settings.locate(Error::invalid("`storage` must be s3://BUCKET/PREFIX"), &["storage"]);
            // First, so that a mistyped bucket is not recorded.
            let bucket = self.connections(Arc::clone(project)).bucket(s3_location(url).ok_or_else(unfit)?.0)?;
            // A folder of its own, or `VACUUM` would remove the files of another project with the same prefix.
            let own = format!("{url}/{}", uuid::Uuid::new_v4().simple());
            bucket.list(&bucket.key(s3_location(&own).ok_or_else(unfit)?.1)?)?;
            if !DataStore::Folder(self.data_folder()).list()?.is_empty() {
                let error = Error::invalid(format!(
                    "`storage` is {url}, but the data files are in {}",
                    shown_path(&self.data_folder())
                ));
                return Err(
                    error.with_hint(format!("move them to {own}/, and write that URL into {}", shown_path(&record)))
                );
            }
            let write = || {
                std::fs::write(self.folder().join(ORIGIN), self.folder().as_os_str().as_encoded_bytes())?;
                let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
                writeln!(file, "{own}").and_then(|()| file.as_file().sync_all())?;
                // Of two first writers, one wins.
                file.persist_noclobber(&record)
                    .map(drop)
                    .or_else(|lost| if record.exists() { Ok(()) } else { Err(lost.error) })?;
                File::open(self.folder())?.sync_all()
            };
            write().map_err(|cause| Error::io("write", &record, cause))?;
        }
        let store = self.own_store()?;
        if let DataStore::S3(bucket, prefix) = &store
            && let url = bucket.url_of(prefix)
            && url.rsplit_once('/').map(|parts| parts.0) != wanted
        {
            let error =
                Error::invalid(format!("the data files are in {url}, which `storage` in lineal.yaml does not name"));
            return Err(error
                .with_hint(format!("set it back; or move the files, and change or remove {}", shown_path(&record))));
        }
        Ok(store)
    }
}

impl DataStore {
    pub fn location(&self, file: &str) -> Result<Location> {
        match self {
            Self::Folder(folder) => {
                Location::from_absolute_path(folder.join(file)).map_err(|cause| Error::io("use", folder, cause))
            }
            Self::S3(_, prefix) => Ok(prefix.clone().join(file)),
        }
    }

    /// As users see it.
    pub fn folder_name(&self) -> String {
        match self {
            Self::Folder(_) => ".lineal/data".to_owned(),
            Self::S3(bucket, prefix) => bucket.url_of(prefix),
        }
    }

    /// For a scan in this session.
    pub fn url(&self, session: &dyn Session) -> Result<ObjectStoreUrl> {
        match self {
            Self::Folder(_) => Ok(ObjectStoreUrl::local_filesystem()),
            Self::S3(bucket, _) => bucket.registered(session),
        }
    }

    pub async fn put(&self, file: &str, bytes: Vec<u8>) -> Result<()> {
        let location = self.location(file)?;
        let path = match self {
            Self::S3(bucket, _) => return bucket.upload(&location, &bytes[..], bytes.len() as u64).await,
            Self::Folder(folder) => folder.join(file),
        };
        LocalFileSystem::new().put(&location, bytes.into()).await.map_err(|cause| Error::io("write", &path, cause))?;
        // That store does not sync.
        let sync = move || {
            File::open(&path).and_then(|file| file.sync_data()).map_err(|cause| Error::io("sync", &path, cause))
        };
        tokio::task::spawn_blocking(sync).await?
    }

    /// Makes the names of new files durable.
    pub fn sync(&self) -> Result<()> {
        let Self::Folder(folder) = self else { return Ok(()) };
        sync_folder(folder)
    }

    pub fn text(&self, file: &str) -> Result<String> {
        match self {
            Self::Folder(folder) => {
                std::fs::read_to_string(folder.join(file)).map_err(|cause| Error::io("read", &folder.join(file), cause))
            }
            Self::S3(bucket, _) => {
                let bytes = bucket.request("read", &self.location(file)?, |store, key| async move {
                    store.get(&key).await?.bytes().await
                })?;
                String::from_utf8(bytes.into()).map_err(|cause| Error::data(format!("{file}: {cause}")))
            }
        }
    }

    /// Names and sizes.
    pub fn list(&self) -> Result<Vec<(String, u64)>> {
        match self {
            Self::Folder(folder) => {
                let entries: Vec<std::fs::DirEntry> = std::fs::read_dir(folder)
                    .and_then(Iterator::collect)
                    .map_err(|cause| Error::io("list", folder, cause))?;
                // A writer may have removed its file meanwhile.
                let sized = |entry: &std::fs::DirEntry| {
                    Some((entry.file_name().to_string_lossy().into_owned(), entry.metadata().ok()?.len()))
                };
                Ok(entries.iter().filter_map(sized).collect())
            }
            Self::S3(bucket, prefix) => Ok(bucket
                .list(prefix)?
                .iter()
                .filter_map(|object| Some((object.location.filename()?.to_owned(), object.size)))
                .collect()),
        }
    }

    /// Tells whether it was there, as far as the store does.
    pub fn remove(&self, file: &str) -> Result<bool> {
        match self {
            Self::Folder(folder) => match std::fs::remove_file(folder.join(file)) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(false),
                removed => removed.map(|()| true).map_err(|cause| Error::io("remove", &folder.join(file), cause)),
            },
            Self::S3(bucket, _) => bucket.request("remove", &self.location(file)?, |store, key| async move {
                store.delete(&key).await.map(|()| true)
            }),
        }
    }
}
