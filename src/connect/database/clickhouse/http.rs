//! Requests, and the errors that come in the middle of an answer.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use datafusion::arrow::array::{ArrayRef, AsArray};
use futures::TryStreamExt;
use futures::stream::BoxStream;
use reqwest::Response;

use super::{ClickHouse, native};
use crate::connect::network;
use crate::error::{Error, ErrorKind, Result};

/// How much of an answer's end is searched for the server's exception.
const TAIL_BYTES: usize = 32 << 10;
const LONGEST_MESSAGE: usize = 1000;

impl ClickHouse {
    /// With `data`, the statement is an `INSERT` that takes it.
    async fn send(self: &Arc<Self>, sql: String, data: Option<Vec<u8>>) -> Result<Response> {
        let request = self.client.post(self.url.clone()).basic_auth(&self.user, self.password.as_ref());
        let request = match data {
            Some(data) => request.query(&[("query", sql)]).body(data),
            None => request.body(sql),
        };
        let server = Arc::clone(self);
        network::run(async move {
            let response = server.peer.answer(request.send()).await?.map_err(|cause| server.failure(cause))?;
            if response.status().is_success() {
                return Ok(response);
            }
            let (status, text) = (response.status(), server.peer.answer(response.bytes()).await?.unwrap_or_default());
            Err(server
                .exception(&text)
                .unwrap_or_else(|| server.peer.error(ErrorKind::Io, format!("the server answered {status}"))))
        })
        .await
    }

    /// The URL's parameters may be secret.
    fn failure(&self, cause: reqwest::Error) -> Error {
        self.peer.failure(&cause.without_url())
    }

    fn exception(&self, answer: &[u8]) -> Option<Error> {
        let text = String::from_utf8_lossy(answer);
        let start = text[..text.rfind("Exception: ")?].rfind("Code: ")?;
        let message: String = text[start..].lines().next()?.chars().take(LONGEST_MESSAGE).collect();
        Some(self.peer.error(
            ErrorKind::Io,
            message.replace(", e.displayText() =", ".").replace(", e.what() = DB::Exception", ""),
        ))
    }

    /// A statement that gives no rows.
    pub(super) async fn command(self: &Arc<Self>, sql: String, data: Option<Vec<u8>>) -> Result<()> {
        let (server, response) = (Arc::clone(self), self.send(sql, data).await?);
        network::run(async move {
            let rest = server.peer.answer(response.bytes()).await?.map_err(|cause| server.failure(cause))?;
            server.exception(&rest).map_or(Ok(()), Err)
        })
        .await
    }

    /// The columns of each block.
    pub(super) async fn blocks(self: &Arc<Self>, sql: &str) -> Result<BoxStream<'static, Result<Vec<ArrayRef>>>> {
        let response = self.send(format!("{sql} FORMAT Native"), None).await?;
        let mut body = Body { server: Arc::clone(self), response, chunk: Bytes::new(), tail: Vec::new() };
        network::produce(move |give| {
            loop {
                match native::read_block(&mut body) {
                    Ok(Some(columns)) if give(columns.clone()) => {}
                    Ok(_) => return Ok(()),
                    Err(cause) => return Err(body.explain(&cause)),
                }
            }
        })
    }

    /// The rows of a small result whose columns are all text.
    pub(super) async fn texts(self: &Arc<Self>, sql: &str) -> Result<Vec<Vec<String>>> {
        let (mut blocks, mut rows) = (self.blocks(sql).await?, Vec::new());
        while let Some(columns) = blocks.try_next().await? {
            let text = |column: &ArrayRef, row| {
                column
                    .as_binary_view_opt()
                    .map_or_else(String::new, |texts| String::from_utf8_lossy(texts.value(row)).into_owned())
            };
            let count = columns.first().map_or(0, |column| column.len());
            rows.extend((0..count).map(|row| columns.iter().map(|column| text(column, row)).collect()));
        }
        Ok(rows)
    }

    /// The one value of a query that gives text.
    pub(super) async fn text(self: &Arc<Self>, sql: &str) -> Result<Option<String>> {
        Ok(self.texts(sql).await?.into_iter().flatten().next())
    }
}

/// For a thread that may block.
struct Body {
    server: Arc<ClickHouse>,
    response: Response,
    chunk: Bytes,
    tail: Vec<u8>,
}

impl Body {
    /// A server that fails after its `200` writes the exception where a block should be.
    fn explain(&mut self, cause: &io::Error) -> Error {
        if cause.get_ref().is_none_or(|inner| !inner.is::<Error>()) {
            io::copy(&mut self.by_ref().take(TAIL_BYTES as u64), &mut io::sink()).ok();
        }
        let ours = cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()).cloned();
        self.server.exception(&self.tail).or(ours).unwrap_or_else(|| self.server.peer.failure(cause))
    }
}

impl BufRead for Body {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.chunk.is_empty() {
            let next =
                network::runtime().and_then(|runtime| runtime.block_on(self.server.peer.answer(self.response.chunk())));
            let next =
                next.and_then(|next| next.map_err(|cause| self.server.failure(cause))).map_err(io::Error::other)?;
            let Some(chunk) = next else { break };
            self.tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            self.chunk = chunk;
        }
        Ok(&self.chunk)
    }

    fn consume(&mut self, bytes: usize) {
        self.chunk.advance(bytes);
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
