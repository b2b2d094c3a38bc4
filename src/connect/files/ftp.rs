//! FTP, in passive mode.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};

use suppaftp::types::FileType;
use suppaftp::{FtpError, FtpStream, Mode, Status};

use super::server::{Listed, Server, Session, connect};

struct Ftp(FtpStream);

fn failed(cause: FtpError) -> io::Error {
    io::Error::other(cause.to_string().trim().to_owned())
}

pub(super) fn session(server: &Server, stream: TcpStream) -> io::Result<Box<dyn Session>> {
    let peer = stream.peer_addr()?;
    // Data goes to the server's own address, whichever it names: behind NAT that one is wrong, and it may be a third host's.
    let data =
        move |named: SocketAddr| connect(SocketAddr::new(peer.ip(), named.port())).map_err(FtpError::ConnectionError);
    let mut ftp = FtpStream::connect_with_stream(stream).map_err(failed)?.passive_stream_builder(data);
    ftp.set_mode(if peer.is_ipv6() { Mode::ExtendedPassive } else { Mode::Passive });
    let user = if server.user.is_empty() { "anonymous" } else { &server.user };
    ftp.login(user, server.password.as_deref().unwrap_or_default()).map_err(|cause| match cause {
        FtpError::UnexpectedResponse(_) => {
            io::Error::other(format!("the server refuses the user `{user}` or its password"))
        }
        other => failed(other),
    })?;
    ftp.transfer_type(FileType::Binary).map_err(failed)?;
    Ok(Box::new(Ftp(ftp)))
}

impl Session for Ftp {
    fn names(&mut self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self
            .0
            .nlst(Some(folder))
            .map_err(failed)?
            .iter()
            .filter_map(|path| path.rsplit('/').next())
            .map(str::to_owned)
            .collect())
    }

    fn file(&mut self, path: &str) -> io::Result<Option<Listed>> {
        let bytes = match self.0.size(path) {
            Err(FtpError::UnexpectedResponse(answer)) if answer.status == Status::FileUnavailable => return Ok(None),
            size => size.map_err(failed)? as u64,
        };
        let modified = self.0.mdtm(path).ok().and_then(|time| time.to_string().parse::<chrono::NaiveDateTime>().ok());
        Ok(Some(Listed {
            path: path.to_owned(),
            bytes,
            modified: modified.map(|time| time.and_utc().timestamp_millis()),
        }))
    }

    /// The server's last answer tells a whole file from one that was cut off.
    fn download(&mut self, path: &str, out: &mut dyn Write) -> io::Result<()> {
        self.0.retr(path, |content| io::copy(content, out).map(drop).map_err(FtpError::ConnectionError)).map_err(failed)
    }

    fn upload(&mut self, path: &str, mut content: &mut dyn Read) -> io::Result<()> {
        self.0.put_file(path, &mut content).map(drop).map_err(failed)
    }

    fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        self.0.rename(from, to).map_err(failed)
    }

    fn remove(&mut self, path: &str) -> io::Result<()> {
        self.0.rm(path).map_err(failed)
    }

    fn make_folder(&mut self, path: &str) -> io::Result<()> {
        self.0.mkdir(path).map_err(failed)
    }
}
