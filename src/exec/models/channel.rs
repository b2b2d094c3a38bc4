//! Messages to and from a script: the two lengths, a JSON header, and a body of Arrow IPC or of JSON text.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::Value;

pub(super) fn send(mut stream: &UnixStream, header: &Value, body: &[u8]) -> io::Result<()> {
    let header = header.to_string();
    let length = u32::try_from(header.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_le_bytes()[..], &(body.len() as u64).to_le_bytes(), header.as_bytes()].concat())?;
    stream.write_all(body)
}

pub(super) fn receive(mut stream: &UnixStream) -> io::Result<(Value, Vec<u8>)> {
    let (mut header_length, mut body_length) = ([0; 4], [0; 8]);
    stream.read_exact(&mut header_length)?;
    stream.read_exact(&mut body_length)?;
    // Memory grows with what arrives, whatever length is claimed.
    let part = |length: u64| {
        let mut bytes = Vec::new();
        let is_whole = stream.take(length).read_to_end(&mut bytes)? as u64 == length;
        if is_whole { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    };
    Ok((
        serde_json::from_slice(&part(u32::from_le_bytes(header_length).into())?)?,
        part(u64::from_le_bytes(body_length))?,
    ))
}
