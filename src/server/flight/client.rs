//! The other end, for the shell.

use std::time::Duration;

use arrow_flight::flight_service_client::FlightServiceClient;
use arrow_flight::{HandshakeRequest, Ticket};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use datafusion::arrow::array::AsArray;
use futures::{StreamExt, TryStreamExt, stream};
use tonic::Request;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};

use super::statements::Note;
use super::status::to_error;
use super::wire;
use crate::engine::{Answer, Rows};
use crate::error::{Error, ErrorKind, Result, root_cause};
use crate::exec::Progress;
use crate::planner::sql::{Dialect, Statement};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// A connection to a [`Server`](crate::Server), which runs statements as an [`Engine`](crate::Engine) does.
#[derive(Debug, Clone)]
pub struct Client {
    flight: FlightServiceClient<Channel>,
    authorization: AsciiMetadataValue,
}

impl Client {
    /// `url` is `grpc://HOST:PORT` or `grpc+tls://HOST:PORT`. `secret` is a key, or with a `user` that user's password.
    /// `authority` is a certificate in PEM to trust, in place of the system's.
    pub async fn connect(url: &str, user: Option<&str>, secret: &str, authority: Option<&[u8]>) -> Result<Self> {
        let unfit = || Error::invalid("the address must be grpc://HOST:PORT or grpc+tls://HOST:PORT");
        let (scheme, host) = url.split_once("://").unwrap_or(("grpc", url));
        let has_tls = match scheme.to_lowercase().as_str() {
            _ if host.contains('@') => return Err(unfit()),
            "grpc" | "grpc+tcp" | "http" if authority.is_some() => {
                return Err(Error::invalid("a certificate is given, but the address is not grpc+tls://"));
            }
            "grpc" | "grpc+tcp" | "http" => false,
            "grpc+tls" | "https" => true,
            _ => return Err(unfit()),
        };
        let failed = |cause: tonic::transport::Error| {
            Error::new(ErrorKind::Io, format!("cannot connect to {url}: {}", root_cause(&cause)))
        };
        let mut endpoint = Channel::from_shared(format!("{}://{host}", if has_tls { "https" } else { "http" }))
            .map_err(|_| unfit())?;
        if has_tls {
            let own = authority.map(|pem| ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)));
            endpoint = endpoint
                .tls_config(own.unwrap_or_else(|| ClientTlsConfig::new().with_native_roots()))
                .map_err(failed)?;
        }
        let channel = endpoint.connect_timeout(CONNECT_TIME).connect().await.map_err(failed)?;

        let basic = user.map(|user| format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{secret}"))));
        let authorization = basic.unwrap_or_else(|| format!("Bearer {secret}")).parse();
        let authorization = authorization.map_err(|_| Error::invalid("a key is ASCII text on one line"))?;
        let mut client =
            Self { flight: FlightServiceClient::new(channel).max_decoding_message_size(usize::MAX), authorization };
        let handshake = client.request(stream::iter([HandshakeRequest::default()]));
        let answer = client.flight.handshake(handshake).await.map_err(|status| to_error(&status, None))?;
        client.authorization =
            answer.metadata().get("authorization").cloned().ok_or_else(|| Error::denied("the server gave no token"))?;
        client.authorization.set_sensitive(true);
        Ok(client)
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert("authorization", self.authorization.clone());
        request
    }

    /// `progress` cancels the statement and gets its warnings, but no counts. The statement cannot have values.
    pub async fn execute(&self, statement: &Statement, progress: &Progress) -> Result<Answer> {
        if statement.values.is_some() {
            return Err(Error::invalid("this client sends no values for parameters"));
        }
        let own = statement.clone();
        let failed = move |status| to_error(&status, Some(&own));
        let start = async {
            let messages = self
                .flight
                .clone()
                .do_get(self.request(Ticket::new(statement.as_str().to_owned())))
                .await
                .map_err(&failed)?;
            wire::decode(messages.into_inner().map_err(failed), usize::MAX).await
        };
        let unfit = || Error::new(ErrorKind::Io, "the answer is not that of a Lineal server");
        let (Rows { schema, batches }, note) = progress.unless_cancelled(start).await?.ok_or_else(unfit)?;
        let Note { has_rows, rows_written, warnings } = serde_json::from_slice(&note).map_err(|_| unfit())?;
        progress.warn(warnings);
        let mut batches = progress.cancellable(batches);
        if has_rows {
            return Ok(Answer::Rows(Rows { schema, batches }));
        }
        // Until the stream ends, the server counts the statement as running.
        batches.next().await;
        Ok(rows_written.map_or(Answer::Done, Answer::Written))
    }

    /// As [`Engine::names`](crate::Engine::names).
    pub async fn names(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> = Dialect::new().function_names().collect();
        if let Answer::Rows(mut rows) = self.execute(&Statement::new("SHOW TABLES")?, &Progress::default()).await? {
            while let Some(batch) = rows.try_next().await? {
                let tables = batch.columns().iter().filter_map(|column| column.as_string_opt::<i32>());
                names.extend(tables.flatten().flatten().map(str::to_owned));
            }
        }
        Ok(names)
    }
}
