//! Messages and progress on stderr.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use lineal::{Progress, RowCounts};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Short work ends before any progress is drawn.
const QUIET_TIME: Duration = Duration::from_millis(300);
const REDRAW_TIME: Duration = Duration::from_millis(100);

/// Unlike `eprintln!`, this does not panic when stderr is closed.
pub fn say(message: impl std::fmt::Display) {
    writeln!(std::io::stderr(), "{message}").ok();
}

pub fn warn(warning: &str) {
    say(format_args!("warning: {warning}"));
}

pub fn show_error(error: &lineal::Error) {
    say(error.render(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()));
}

/// Reads without echo. `other_way` is where the secret can come from if there is no terminal.
pub fn ask_secret(what: &str, other_way: &str) -> std::io::Result<String> {
    let terminal = console::Term::stderr();
    if !terminal.is_term() {
        return Err(std::io::Error::other(format!(
            "there is no terminal to ask for the {what}; give it in {other_way}"
        )));
    }
    terminal.write_str(&format!("{what}: "))?;
    terminal.read_secure_line()
}

pub fn describe(rows: RowCounts) -> String {
    format!(
        "{} rows read, {} written, {} rejected",
        HumanCount(rows.read),
        HumanCount(rows.written),
        HumanCount(rows.rejected)
    )
}

/// Shows progress if stderr is a terminal, and cancels the work on Ctrl-C, for as long as it lives.
pub struct Watch {
    bar: ProgressBar,
    interrupts: tokio::task::JoinHandle<()>,
}

impl Watch {
    pub fn start(progress: &Progress) -> Self {
        let bar = ProgressBar::new_spinner();
        bar.set_style(
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner()),
        );
        if !bar.is_hidden() {
            // A thread of its own, because all the runtime's threads may be busy.
            let (bar, progress) = (bar.clone(), progress.clone());
            std::thread::spawn(move || {
                std::thread::sleep(QUIET_TIME);
                while !bar.is_finished() {
                    bar.set_message(format!("{}: {}", progress.running().join(", "), describe(progress.rows())));
                    bar.tick();
                    std::thread::sleep(REDRAW_TIME);
                }
            });
        }
        let progress = progress.clone();
        let interrupts = tokio::spawn(async move {
            if tokio::signal::ctrl_c().await.is_ok() {
                progress.cancel();
            }
        });
        Self { bar, interrupts }
    }

    /// Makes room for a result. Ctrl-C still cancels.
    pub fn hide(&self) {
        self.bar.finish_and_clear();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        self.interrupts.abort();
    }
}

/// SIGTERM and Ctrl-C.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
