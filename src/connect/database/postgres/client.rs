//! One connection to the server.

use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::datatypes::SchemaRef;
use futures::{SinkExt, StreamExt, TryStreamExt, stream};
use tokio_postgres::types::ToSql;
use tokio_postgres::{CopyOutStream, Row};

use super::{Postgres, decode};
use crate::connect::network::{self, Task};
use crate::connect::peer::Peer;
use crate::error::{Error, ErrorKind, Result};
use crate::operator::{Batches, Threads};

/// Where rows are cut into batches.
const BLOCK_ROWS: usize = 8192;
const BLOCK_BYTES: usize = 4 << 20;

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = b"\xff\xff";

/// Quoting and the text of floats must not depend on the server's defaults. With the last setting, which came in version
/// 14, the server stops a query whose client has gone.
const GREETING: &str = "SELECT current_setting('server_encoding'), \
    set_config('standard_conforming_strings', 'on', false), set_config('extra_float_digits', '3', false), \
    CASE WHEN current_setting('client_connection_check_interval', true) = '0' AND version() LIKE '%linux%' \
    THEN set_config('client_connection_check_interval', '1s', false) END";

pub(super) struct Client {
    pub inner: tokio_postgres::Client,
    pub peer: Arc<Peer>,
    _socket: Task,
}

impl Client {
    pub async fn connect(server: &Arc<Postgres>) -> Result<Self> {
        let server = Arc::clone(server);
        network::run(async move {
            let peer = Arc::clone(&server.peer);
            let connecting =
                peer.within(peer.connect_timeout, "connect_timeout", server.config.connect(server.tls.clone()));
            let (inner, socket) = connecting.await?.map_err(|cause| failure(&peer, &cause))?;
            let client = Self { inner, peer, _socket: Task(tokio::spawn(socket).abort_handle()) };
            let encoding: Option<String> = client.value(GREETING, &[]).await?;
            server.is_utf8.get_or_init(|| encoding.as_deref() == Some("UTF8"));
            Ok(client)
        })
        .await
    }

    pub async fn answer<T>(&self, request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.peer.answer(request).await?.map_err(|cause| failure(&self.peer, &cause))
    }

    /// One statement. Gives the number of rows that it touched.
    pub async fn execute(&self, sql: &str) -> Result<u64> {
        self.answer(self.inner.execute(sql, &[])).await
    }

    pub async fn rows(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        self.answer(self.inner.query(sql, values)).await
    }

    /// The first value of the first row. `None` if there is no row, or it is null.
    pub async fn value<T: tokio_postgres::types::FromSqlOwned>(
        &self,
        sql: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Option<T>> {
        self.rows(sql, values).await?.first().map_or(Ok(None), |row| self.get(row, 0))
    }

    pub fn get<T: tokio_postgres::types::FromSqlOwned>(&self, row: &Row, column: usize) -> Result<T> {
        row.try_get(column).map_err(|cause| failure(&self.peer, &cause))
    }

    /// `at_end` gets the connection back, if all went well.
    pub async fn copy_out(
        self: Arc<Self>,
        sql: &str,
        schema: SchemaRef,
        threads: Threads,
        at_end: impl FnOnce(Arc<Self>) + Send + 'static,
    ) -> Result<Batches> {
        let rows = self.answer(self.inner.copy_out(&format!("COPY ({sql}) TO STDOUT (FORMAT binary)"))).await?;
        let blocks = stream::try_unfold(Some((self, Box::pin(rows), at_end, true)), |state| async move {
            let Some((client, mut rows, at_end, is_first)) = state else { return Ok(None) };
            let (mut block, is_last) = client.next_block(&mut rows).await?;
            if is_first && !block.drain(..SIGNATURE.len().min(block.len())).eq(SIGNATURE.iter().copied()) {
                return Err(client.peer.error(ErrorKind::Io, "the answer is not in COPY's binary format"));
            }
            if is_last {
                at_end(client);
                return Ok(Some((block, None)));
            }
            Ok(Some((block, Some((client, rows, at_end, false)))))
        });
        let batches = threads.map(network::pump(blocks)?, move |block| decode::batch(&block, &schema));
        Ok(batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0)).boxed())
    }

    /// Whole rows, since the server sends each as one message; and whether they are the last.
    async fn next_block(&self, rows: &mut std::pin::Pin<Box<CopyOutStream>>) -> Result<(Vec<u8>, bool)> {
        let mut block = Vec::new();
        for _ in 0..BLOCK_ROWS {
            let Some(row) = self.answer(rows.try_next()).await? else { return Ok((block, true)) };
            block.extend_from_slice(&row);
            if block.len() >= BLOCK_BYTES {
                break;
            }
        }
        Ok((block, false))
    }

    /// `target` is a table and its columns. `blocks` hold encoded rows.
    pub async fn copy_in(&self, target: &str, blocks: stream::BoxStream<'static, Result<Bytes>>) -> Result<u64> {
        let sink = self.answer(self.inner.copy_in(&format!("COPY {target} FROM STDIN (FORMAT binary)"))).await?;
        let mut sink = std::pin::pin!(sink);
        let [first, last] = [SIGNATURE, TRAILER].map(|mark| stream::iter([Ok(Bytes::from_static(mark))]));
        let mut blocks = first.chain(blocks).chain(last);
        while let Some(block) = blocks.try_next().await? {
            self.answer(sink.send(block)).await?;
        }
        self.answer(sink.finish()).await
    }
}

pub(super) fn failure(peer: &Peer, error: &tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else { return peer.failure(error) };
    let kind = match refusal.code().code().get(..2) {
        Some("22" | "23") => ErrorKind::Data,
        Some("42" | "0A" | "2B" | "3F") => ErrorKind::Invalid,
        _ => ErrorKind::Io,
    };
    let details = [refusal.detail(), refusal.where_()].into_iter().flatten().map(|detail| format!(" ({detail})"));
    let error = peer.error(kind, refusal.message().to_owned() + &details.collect::<String>());
    refusal.hint().into_iter().fold(error, |error, hint| error.with_hint(peer.secrets.mask(hint)))
}
