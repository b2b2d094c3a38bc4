//! SFTP, on libssh2.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ssh2::{CheckResult, ErrorCode, HostKeyType, KnownHostFileKind, MethodType, Sftp};

use super::server::{Listed, PATIENCE, Server, Session};
use crate::error::shown_path;

/// In the project's folder.
const KNOWN_HOSTS: &str = ".lineal/known_hosts";
/// Where CloverETL keeps a project's private keys.
const KEYS: &str = "ssh-keys";
const NO_SUCH_FILE: ErrorCode = ErrorCode::SFTP(2);

pub(super) fn session(server: &Server, stream: TcpStream) -> io::Result<Box<dyn Session>> {
    let mut session = ssh2::Session::new()?;
    session.set_tcp_stream(stream);
    session.set_timeout(PATIENCE.as_millis() as u32);
    prefer_known_key(server, &session)?;
    session.handshake()?;
    check_host(server, &session)?;
    let files = server.project.join(KEYS).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut keys = files.filter(|path| path.extension().is_some_and(|ending| ending == "key"));
    let is_accepted = match &server.password {
        Some(password) => session.userauth_password(&server.user, password).is_ok(),
        None => keys.any(|key| session.userauth_pubkey_file(&server.user, None, &key, None).is_ok()),
    };
    if !is_accepted {
        let means =
            if server.password.is_some() { "its password".to_owned() } else { format!("every key in {KEYS}/*.key") };
        return Err(io::Error::other(format!("the server refuses the user `{}` or {means}", server.user)));
    }
    Ok(Box::new(session.sftp()?))
}

/// As a line of `known_hosts` starts.
fn host_name(server: &Server) -> String {
    let host = server.host.trim_matches(['[', ']']);
    if server.port == 22 { host.to_owned() } else { format!("[{host}]:{}", server.port) }
}

/// A server has keys of several kinds, and shows the first that the client asks for.
fn prefer_known_key(server: &Server, session: &ssh2::Session) -> io::Result<()> {
    let (lines, name) =
        (std::fs::read_to_string(server.project.join(KNOWN_HOSTS)).unwrap_or_default(), host_name(server));
    let known: Vec<&str> = lines
        .lines()
        .map(str::split_whitespace)
        .filter_map(|mut words| words.next()?.split(',').any(|host| host == name).then(|| words.next())?)
        .collect();
    let mut kinds = session.supported_algs(MethodType::HostKey)?;
    kinds.sort_by_key(|kind| !known.contains(if kind.starts_with("rsa-sha2") { &"ssh-rsa" } else { kind }));
    Ok(session.method_pref(MethodType::HostKey, &kinds.join(","))?)
}

/// The first key that a host shows is remembered, and any other is refused before a password is sent.
fn check_host(server: &Server, session: &ssh2::Session) -> io::Result<()> {
    let (key, kind) = session.host_key().ok_or_else(|| io::Error::other("the server shows no key"))?;
    let (mut known, path, host) =
        (session.known_hosts()?, server.project.join(KNOWN_HOSTS), server.host.trim_matches(['[', ']']));
    if path.exists() {
        known.read_file(&path, KnownHostFileKind::OpenSSH)?;
    }
    match known.check_port(host, server.port, key) {
        CheckResult::Match => Ok(()),
        CheckResult::NotFound => {
            let kind = match kind {
                HostKeyType::Rsa => "ssh-rsa",
                HostKeyType::Ecdsa256 => "ecdsa-sha2-nistp256",
                HostKeyType::Ecdsa384 => "ecdsa-sha2-nistp384",
                HostKeyType::Ecdsa521 => "ecdsa-sha2-nistp521",
                HostKeyType::Ed25519 => "ssh-ed25519",
                _ => return Err(io::Error::other("the server's key is of a kind that is not supported")),
            };
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let line = format!("{} {kind} {}\n", host_name(server), BASE64_STANDARD.encode(key));
            std::fs::OpenOptions::new().create(true).append(true).open(&path)?.write_all(line.as_bytes())
        }
        _ => Err(io::Error::other(format!(
            "the server's key is not the one in {}; if it was changed on purpose, delete the host's line there",
            shown_path(&path)
        ))),
    }
}

impl Session for Sftp {
    fn names(&mut self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self
            .readdir(Path::new(folder))?
            .iter()
            .filter_map(|(path, _)| Some(path.file_name()?.to_str()?.to_owned()))
            .collect())
    }

    fn file(&mut self, path: &str) -> io::Result<Option<Listed>> {
        let found = match self.stat(Path::new(path)) {
            Err(cause) if cause.code() == NO_SUCH_FILE => return Ok(None),
            found => found?,
        };
        let (bytes, modified) = (found.size.unwrap_or(0), found.mtime.map(|seconds| seconds as i64 * 1000));
        Ok((!found.is_dir()).then(|| Listed { path: path.to_owned(), bytes, modified }))
    }

    /// Large buffers let libssh2 keep many requests under way.
    fn download(&mut self, path: &str, out: &mut dyn Write) -> io::Result<()> {
        io::copy(&mut io::BufReader::with_capacity(1 << 20, self.open(Path::new(path))?), out).map(drop)
    }

    fn upload(&mut self, path: &str, content: &mut dyn Read) -> io::Result<()> {
        let mut file = self.create(Path::new(path))?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, content), &mut file)?;
        Ok(file.close()?)
    }

    fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        Ok(Sftp::rename(self, Path::new(from), Path::new(to), None)?)
    }

    fn remove(&mut self, path: &str) -> io::Result<()> {
        Ok(self.unlink(Path::new(path))?)
    }

    fn make_folder(&mut self, path: &str) -> io::Result<()> {
        Ok(self.mkdir(Path::new(path), 0o777)?)
    }
}
