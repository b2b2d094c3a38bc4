//! S3, and whatever speaks its protocol.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use datafusion::catalog::Session;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::client::SpawnedReqwestConnector;
use object_store::path::Path as Key;
use object_store::{ClientOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};

use super::network;
use super::peer::Peer;
use crate::error::{Error, ErrorKind, Result, locked};
use crate::project::{Options, S3_SCHEME};

/// Of an upload. S3 takes 10,000 parts, so a larger file has larger ones.
const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 4;
/// A request has a time limit, so a long file is read in several.
const RANGE_BYTES: u64 = 8 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Endpoint {
    peer: Arc<Peer>,
    builder: AmazonS3Builder,
    bucket: Option<String>,
    open: Mutex<HashMap<String, Bucket>>,
}

#[derive(Clone)]
pub(crate) struct Bucket {
    pub peer: Arc<Peer>,
    pub name: String,
    pub store: Arc<dyn ObjectStore>,
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.peer.name)
    }
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{S3_SCHEME}{}", self.name)
    }
}

impl Endpoint {
    pub(super) fn read(mut peer: Peer, options: &mut Options) -> Result<Self> {
        let access_key = options.text(&["access_key", "access_key_id"])?;
        let mut builder = match (access_key, peer.password(options, &["secret_key", "secret_access_key"])?) {
            (Some(id), Some(secret)) => AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret),
            (None, None) => AmazonS3Builder::from_env(),
            _ => return Err(peer.invalid("`access_key` and `secret_key` come together")),
        };
        if let Some(token) = peer.password(options, &["session_token"])? {
            builder = builder.with_token(token);
        }
        if let Some(region) = options.text(&["region"])? {
            builder = builder.with_region(region);
        }
        let mut client = ClientOptions::new()
            .with_connect_timeout(peer.connect_timeout)
            .with_timeout(peer.timeout.unwrap_or(REQUEST_TIMEOUT));
        if let Some(url) = options.text(&["url", "endpoint"])? {
            let is_plain = |url: &url::Url| ["http", "https"].contains(&url.scheme()) && !url.as_str().contains('@');
            let url = url::Url::parse(&url).ok().filter(is_plain);
            let url = url.ok_or_else(|| peer.invalid("`url` must be the endpoint, such as https://HOST:PORT"))?;
            client = client.with_allow_http(url.scheme() == "http");
            builder = builder.with_endpoint(url.as_str().trim_end_matches('/'));
        }
        let builder = builder
            .with_client_options(client)
            .with_retry(RetryConfig { max_retries: 3, ..RetryConfig::default() })
            .with_http_connector(SpawnedReqwestConnector::new(network::runtime()?.clone()));
        Ok(Self { peer: Arc::new(peer), builder, bucket: options.text(&["bucket"])?, open: Mutex::default() })
    }

    pub(super) fn bucket(&self, name: &str) -> Result<Bucket> {
        // The name becomes part of a URL.
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        {
            return Err(Error::invalid(format!("`{name}` is not the name of a bucket")));
        }
        let mut open = locked(&self.open);
        if !open.contains_key(name) {
            let store =
                self.builder.clone().with_bucket_name(name).build().map_err(|cause| self.peer.failure(&cause))?;
            let bucket = Bucket { peer: Arc::clone(&self.peer), name: name.to_owned(), store: Arc::new(store) };
            open.insert(name.to_owned(), bucket);
        }
        Ok(open[name].clone())
    }

    pub(super) async fn probe(&self) -> Result<String> {
        let unnamed = || self.peer.invalid("it names no `bucket`, so there is nothing to try");
        let bucket = self.bucket(self.bucket.as_ref().ok_or_else(unnamed)?)?;
        bucket.store.list(None).try_next().await.map_err(|cause| self.peer.failure(&cause))?;
        Ok(format!("{bucket:?}"))
    }
}

impl Bucket {
    pub fn key(&self, text: &str) -> Result<Key> {
        Key::parse(text).map_err(|cause| Error::invalid(format!("{self:?}/{text} is not a usable key: {cause}")))
    }

    /// Lets DataFusion's scans read it.
    pub fn registered(&self, session: &dyn Session) -> Result<ObjectStoreUrl> {
        let url = ObjectStoreUrl::parse(format!("{self:?}"))?;
        session.runtime_env().register_object_store(url.as_ref(), Arc::clone(&self.store));
        Ok(url)
    }

    pub fn url_of(&self, key: &Key) -> String {
        format!("{self:?}/{key}")
    }

    pub fn failed(&self, action: &str, key: &Key, cause: &object_store::Error) -> Error {
        let cause = match cause {
            object_store::Error::NotFound { .. } if action == "read" => "there is no such object or bucket".to_owned(),
            object_store::Error::Precondition { .. } => "it was replaced meanwhile".to_owned(),
            other => self.peer.failure(other).message().to_owned(),
        };
        Error::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", self.url_of(key)))
    }

    /// Waits for one request about `key`.
    pub fn request<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send + 'static>(
        &self,
        action: &'static str,
        key: &Key,
        send: impl FnOnce(Arc<dyn ObjectStore>, Key) -> F,
    ) -> Result<T> {
        let (bucket, key, sent) = (self.clone(), key.clone(), send(Arc::clone(&self.store), key.clone()));
        network::wait(async move { sent.await.map_err(|cause| bucket.failed(action, &key, &cause)) })
    }

    pub fn list(&self, prefix: &Key) -> Result<Vec<ObjectMeta>> {
        self.request("list", prefix, |store, prefix| async move { store.list(Some(&prefix)).try_collect().await })
    }

    /// The content of exactly this version of an object.
    pub fn open(&self, object: &ObjectMeta) -> Result<impl Read + Send + use<>> {
        let (bucket, object) = (self.clone(), object.clone());
        let ranges = futures::stream::iter((0..object.size).step_by(RANGE_BYTES as usize)).then(move |start| {
            let (bucket, key) = (bucket.clone(), object.location.clone());
            let options = object_store::GetOptions {
                range: Some((start..object.size.min(start + RANGE_BYTES)).into()),
                if_match: object.e_tag.clone(),
                ..Default::default()
            };
            async move {
                let bytes = async { bucket.store.get_opts(&key, options).await?.bytes().await };
                bytes.await.map_err(|cause| bucket.failed("read", &key, &cause))
            }
        });
        Ok(Chunks { rest: Some(network::pump(ranges)?), current: Bytes::new() })
    }

    /// The object appears whole or not at all.
    pub async fn upload(&self, key: &Key, mut content: impl Read, bytes: u64) -> Result<()> {
        let failed = |cause| self.failed("write", key, &cause);
        let part_bytes = PART_BYTES.max(bytes.div_ceil(9000));
        let mut next_part = || {
            let mut part = Vec::new();
            content.by_ref().take(part_bytes).read_to_end(&mut part).map(|_| Bytes::from(part)).map_err(|cause| {
                Error::new(ErrorKind::Io, format!("cannot read what was staged for {}: {cause}", self.url_of(key)))
            })
        };
        if bytes <= part_bytes {
            return self.store.put(key, next_part()?.into()).await.map(drop).map_err(failed);
        }
        let mut upload = self.store.put_multipart(key).await.map_err(failed)?;
        let mut parts = FuturesUnordered::new();
        let send = async {
            for _ in 0..bytes.div_ceil(part_bytes) {
                if parts.len() == PARTS_AT_ONCE {
                    parts.try_next().await.map_err(failed)?;
                }
                parts.push(upload.put_part(next_part()?.into()));
            }
            parts.by_ref().try_collect::<()>().await.map_err(failed)?;
            upload.complete().await.map(drop).map_err(failed)
        };
        let outcome = send.await;
        if outcome.is_err() {
            // The parts of an upload that is left open are kept, and paid for. One still on its way would outlive the abort.
            parts.count().await;
            upload.abort().await.ok();
        }
        outcome
    }
}

struct Chunks {
    rest: Option<futures::stream::BoxStream<'static, Result<Bytes>>>,
    current: Bytes,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty()
            && let Some(mut rest) = self.rest.take()
        {
            let next = network::wait(async move { Ok(rest.try_next().await?.map(|chunk| (chunk, rest))) });
            if let Some((chunk, rest)) = next.map_err(io::Error::other)? {
                (self.current, self.rest) = (chunk, Some(rest));
            }
        }
        let part = self.current.split_to(buffer.len().min(self.current.len()));
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}
