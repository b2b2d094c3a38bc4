//! What FTP and SFTP have in common. Each piece of work has a connection of its own.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::found::{FoundFile, Origin};
use super::{WILDCARDS, ftp};
use crate::error::{Error, Result};

/// For connecting, and for each read and write.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Server {
    is_secure: bool,
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    #[cfg_attr(not(feature = "sftp"), expect(dead_code, reason = "only SFTP has keys"))]
    pub project: PathBuf,
}

#[derive(Debug, Clone)]
pub(super) struct Listed {
    pub path: String,
    pub bytes: u64,
    pub modified: Option<i64>,
}

pub(super) trait Session {
    /// Without the folder.
    fn names(&mut self, folder: &str) -> io::Result<Vec<String>>;
    /// `None` for a folder, and for what is not there.
    fn file(&mut self, path: &str) -> io::Result<Option<Listed>>;
    fn download(&mut self, path: &str, out: &mut dyn Write) -> io::Result<()>;
    fn upload(&mut self, path: &str, content: &mut dyn Read) -> io::Result<()>;
    fn rename(&mut self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&mut self, path: &str) -> io::Result<()>;
    fn make_folder(&mut self, path: &str) -> io::Result<()>;
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (scheme, usual_port) = if self.is_secure { ("sftp", 22) } else { ("ftp", 21) };
        write!(f, "{scheme}://{}", self.host)?;
        if self.port == usual_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

pub(super) fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE)).map(|()| stream)
}

impl Server {
    /// From `//user:password@host:port/path`. Gives the path too, in which `#` and `?` are not a URL's.
    pub fn parse(scheme: &str, rest: &str, project: &Path) -> Result<(Self, String)> {
        let bad = || {
            Error::invalid(format!("expected {scheme}://USER:PASSWORD@HOST:PORT/PATH")).with_hint(
                "in a user or a password, write `/` as %2F, `;` as %3B, `#` as %23, `?` as %3F and `%` as %25",
            )
        };
        let (authority, path) = rest.strip_prefix("//").and_then(|rest| rest.split_once('/')).ok_or_else(bad)?;
        let url = url::Url::parse(&format!("{scheme}://{authority}/"))
            .ok()
            .filter(|url| url.path() == "/" && !authority.contains(['#', '?']));
        let (url, is_secure) = (url.ok_or_else(bad)?, scheme == "sftp");
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let server = Self {
            is_secure,
            host: url.host_str().ok_or_else(bad)?.to_owned(),
            port: url.port().unwrap_or(if is_secure { 22 } else { 21 }),
            user: decoded(url.username()),
            password: url.password().map(decoded),
            project: project.to_owned(),
        };
        if is_secure && cfg!(not(feature = "sftp")) {
            return Err(Error::invalid("this build of Lineal lacks the feature `sftp`"));
        }
        server.check_text(path).map_err(|cause| Error::invalid(cause.to_string()))?;
        Ok((server, path.strip_prefix("~/").map_or_else(|| format!("/{path}"), str::to_owned)))
    }

    /// A line break would start another command.
    fn check_text(&self, path: &str) -> io::Result<()> {
        match [path, &self.user, self.password.as_deref().unwrap_or_default()]
            .iter()
            .any(|text| text.contains(char::is_control))
        {
            true => Err(io::Error::other("a path, a user or a password on a server cannot hold a control character")),
            false => Ok(()),
        }
    }

    pub fn url_of(&self, path: &str) -> PathBuf {
        format!("{self:?}{}{path}", if path.starts_with('/') { "" } else { "/~/" }).into()
    }

    fn session(&self, path: &str) -> io::Result<Box<dyn Session>> {
        self.check_text(path)?;
        let mut stream = Err(io::Error::other("the host has no address"));
        for address in (self.host.trim_matches(['[', ']']), self.port).to_socket_addrs()? {
            stream = stream.or_else(|_| connect(address));
        }
        #[cfg(feature = "sftp")]
        if self.is_secure {
            return super::sftp::session(self, stream?);
        }
        ftp::session(self, stream?)
    }

    fn found(&self, listed: Listed) -> FoundFile {
        FoundFile::new(self.url_of(&listed.path), Origin::Server(self.clone(), listed))
    }

    pub fn existing(&self, path: &str) -> Result<Option<FoundFile>> {
        let listed = self.session(path).and_then(|mut session| session.file(path));
        Ok(listed.map_err(|cause| Error::io("read", &self.url_of(path), cause))?.map(|listed| self.found(listed)))
    }

    /// Wildcards stand in the last part of the path.
    pub fn find(&self, pattern: &str, matches: impl Fn(&str) -> Result<bool>) -> Result<Vec<FoundFile>> {
        if !pattern.contains(WILDCARDS) {
            return self.existing(pattern).map(Vec::from_iter);
        }
        if folder_of(pattern).contains(WILDCARDS) {
            let cause = "on a server, wildcards stand only in the last part of a path";
            return Err(Error::io("list", &self.url_of(pattern), cause));
        }
        let failed = |cause| Error::io("list", &self.url_of(pattern), cause);
        let (mut session, folder, mut found) = (self.session(pattern).map_err(failed)?, folder_of(pattern), Vec::new());
        for name in session.names(if folder.is_empty() { "." } else { folder }).map_err(failed)? {
            if matches(&name)? {
                found
                    .extend(session.file(&format!("{folder}{name}")).map_err(failed)?.map(|listed| self.found(listed)));
            }
        }
        Ok(found)
    }

    pub fn download(&self, path: &str, out: &mut dyn Write) -> io::Result<()> {
        self.session(path)?.download(path, out)
    }

    /// The content goes up under a hidden name, and is then renamed.
    pub fn upload(&self, path: &str, mut content: File, make_folders: bool) -> Result<()> {
        let mut upload = || {
            let (mut session, folder) = (self.session(path)?, folder_of(path));
            for (end, _) in folder.match_indices('/').filter(|&(end, _)| make_folders && end > 0) {
                // It may be there already. If it cannot be made, the upload tells.
                session.make_folder(&folder[..end]).ok();
            }
            let hidden = |kind: &str| {
                format!("{folder}.{}.{}.lineal-{kind}", &path[folder.len()..], uuid::Uuid::new_v4().simple())
            };
            let (staged, old) = (hidden("staged"), hidden("old"));
            let replaced = session.upload(&staged, &mut content).and_then(|()| {
                session.rename(&staged, path).or_else(|refusal| {
                    // Many servers rename only to a name that is free.
                    session.file(path)?.ok_or(refusal)?;
                    session.rename(path, &old)?;
                    let renamed = session.rename(&staged, path);
                    if renamed.is_ok() { session.remove(&old) } else { session.rename(&old, path).and(renamed) }
                })
            });
            replaced.inspect_err(|_| drop(session.remove(&staged)))
        };
        upload().map_err(|cause| Error::io("write", &self.url_of(path), cause))
    }
}

/// With its last slash.
fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}
