//! The Python process of one run. Its two channels are socket pairs, which have no address that another could reach.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::{Shared, channel};
use crate::error::{Error, Result, Source, locked};

/// For the interpreter's own clean-up at the end, and for its last output.
const GRACE: Duration = Duration::from_secs(5);
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(rust_embed::Embed)]
#[folder = "python/src"]
#[include = "*.py"]
struct Runtime;

pub(super) struct Process {
    interpreter: OsString,
    script: PathBuf,
    /// It is not waited for before its group is killed, so its number cannot have passed to another process.
    child: Mutex<Result<Child, Option<ExitStatus>>>,
    requests: UnixStream,
    /// For UDFs, which are called while the script waits for a request.
    calls: Mutex<UnixStream>,
    has_spoken: AtomicBool,
    output: Arc<Output>,
    output_ended: Mutex<mpsc::Receiver<()>>,
    runtime: Mutex<Option<TempDir>>,
}

/// Holds the lines instead of showing them, once Python has been asked where it is.
#[derive(Default)]
struct Output(Mutex<Option<String>>);

fn unpacked() -> io::Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("lineal-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()?;
    for (path, file) in Runtime::iter().filter_map(|name| Some((folder.path().join(&*name), Runtime::get(&name)?))) {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, file.data)?;
    }
    Ok(folder)
}

impl Output {
    /// Whole lines, so that a secret is never cut in two.
    fn relay(&self, pipe: PipeReader, shared: &Shared) {
        let (mut pipe, mut bytes) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
            let line = shared.get().secrets.mask(&String::from_utf8_lossy(&std::mem::take(&mut bytes)));
            match &mut *locked(&self.0) {
                Some(held) => held.push_str(&line),
                // With stderr closed, the script must still be able to write.
                None => _ = writeln!(io::stderr(), "{}", line.trim_end_matches('\n')),
            }
        }
    }
}

impl Process {
    pub fn start(script: &Path, folder: &Path, shared: &Shared) -> Result<Self> {
        let interpreter =
            std::env::var_os("LINEAL_PYTHON").filter(|name| !name.is_empty()).unwrap_or_else(|| "python3".into());
        let runtime =
            unpacked().map_err(|cause| Error::io("write the Python runtime to", &std::env::temp_dir(), cause))?;
        let spawn = || {
            let ((requests, their_requests), (calls, their_calls), (pipe, writer)) =
                (UnixStream::pair()?, UnixStream::pair()?, io::pipe()?);
            let descriptors = [their_requests.as_raw_fd(), their_calls.as_raw_fd()];
            // A relative path starts where Lineal did, and not in the project.
            let program = if Path::new(&interpreter).components().count() > 1 {
                std::path::absolute(&interpreter)?.into()
            } else {
                interpreter.clone()
            };
            let mut command = Command::new::<OsString>(program);
            command
                .arg(runtime.path().join("lineal/hooks/__main__.py"))
                .args(descriptors.map(|descriptor| descriptor.to_string()));
            command
                .current_dir(folder)
                .env("PYTHONUNBUFFERED", "1")
                .stdin(Stdio::null())
                .stdout(writer.try_clone()?)
                .stderr(writer)
                .process_group(0);
            // SAFETY: `fcntl` is async-signal-safe, and nothing is allocated between the fork and the exec.
            unsafe {
                command.pre_exec(move || {
                    descriptors
                        .iter()
                        .all(|own| libc::fcntl(*own, libc::F_SETFD, 0) == 0)
                        .then_some(())
                        .ok_or_else(io::Error::last_os_error)
                });
            }
            io::Result::Ok((command.spawn()?, requests, calls, pipe))
        };
        let (child, requests, calls, pipe) = spawn().map_err(|cause| not_started(&interpreter, cause))?;
        let (output, (ended, output_ended)) = (Arc::<Output>::default(), mpsc::channel());
        let (own, shared) = (Arc::clone(&output), shared.clone());
        std::thread::spawn(move || {
            own.relay(pipe, &shared);
            ended.send(())
        });
        Ok(Self {
            interpreter,
            script: script.to_owned(),
            child: Mutex::new(Ok(child)),
            requests,
            calls: Mutex::new(calls),
            has_spoken: AtomicBool::new(false),
            output,
            output_ended: Mutex::new(output_ended),
            runtime: Mutex::new(Some(runtime)),
        })
    }

    pub fn send(&self, header: &Value, body: &[u8]) -> Result<()> {
        channel::send(&self.requests, header, body).map_err(|_| self.lost())
    }

    pub fn receive(&self) -> Result<(Value, Vec<u8>)> {
        channel::receive(&self.requests)
            .inspect(|_| self.has_spoken.store(true, Ordering::Relaxed))
            .map_err(|_| self.lost())
    }

    pub fn call(&self, header: &Value, body: &[u8]) -> Result<(Value, Vec<u8>)> {
        let calls = locked(&self.calls);
        channel::send(&calls, header, body).and_then(|()| channel::receive(&calls)).map_err(|_| self.lost())
    }

    /// Lets the interpreter end by itself, and shows the rest of its output.
    pub fn finish(&self) {
        if self.requests.shutdown(Shutdown::Write).and_then(|()| self.requests.set_read_timeout(Some(GRACE))).is_ok() {
            drop(channel::receive(&self.requests));
        }
        self.kill();
        locked(&self.output_ended).recv_timeout(GRACE).ok();
        locked(&self.runtime).take();
    }

    /// With all that it has started in its group. Gives how it ended.
    pub fn kill(&self) -> Option<ExitStatus> {
        let mut state = locked(&self.child);
        if let Ok(child) = &mut *state {
            // SAFETY: it takes no pointers, and the group is that of our own child.
            unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
            child.kill().ok();
            *state = Err(child.wait().ok());
            // A process that has left the group may still hold the other end.
            self.requests.shutdown(Shutdown::Both).ok();
        }
        state.as_ref().err().copied().flatten()
    }

    fn lost(&self) -> Error {
        let status = self.kill().map_or_else(|| "no status".to_owned(), |status| status.to_string());
        match self.has_spoken.load(Ordering::Relaxed) {
            true => Error::data(format!("Python ended in the middle of the script, with {status}")),
            false => not_started(&self.interpreter, format!("it ended before the script was loaded, with {status}")),
        }
    }

    /// Asks Python where the script is.
    pub async fn timed_out(&self, limit: Duration) -> Error {
        *locked(&self.output.0) = Some(String::new());
        if let Ok(child) = &*locked(&self.child) {
            // SAFETY: it takes no pointers, and the process is our own child.
            unsafe { libc::kill(child.id().cast_signed(), libc::SIGUSR1) };
        }
        let (frame, mut line) = (format!("{}\", line ", self.script.file_name().unwrap_or_default().display()), None);
        for _ in 0..20 {
            tokio::time::sleep(Duration::from_millis(25)).await;
            let dump = locked(&self.output.0).clone().unwrap_or_default();
            let own = dump.lines().filter(|line| !line.contains("/lineal/hooks/"));
            line = own.filter_map(|line| line.split_once(&frame)?.1.split(' ').next()?.parse().ok()).next();
            if line.is_some() {
                break;
            }
        }
        let error = Error::data(format!("the script has not ended within its `timeout` of {} s", limit.as_secs_f64()));
        self.at_line(error.with_hint("raise `timeout` in model.yaml"), line)
    }

    pub fn at_line(&self, error: Error, line: Option<usize>) -> Error {
        let Some((line, Ok(source))) = line.map(|line| (line, Source::read(&self.script, |_| encoding_rs::UTF_8)))
        else {
            return error;
        };
        let Some(text) = source.text.lines().nth(line.saturating_sub(1)).map(str::trim) else { return error };
        let start = text.as_ptr().addr() - source.text.as_ptr().addr();
        error.at(&source.span(start..start + text.len()))
    }
}

fn not_started(interpreter: &OsString, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot run the script with Python `{}`: {cause}", interpreter.display()))
        .with_hint("set LINEAL_PYTHON to Python 3.10 or newer")
}
