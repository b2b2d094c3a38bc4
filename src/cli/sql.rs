//! `lineal sql`, and what the shell shares with it.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use clap::ValueEnum;
use lineal::{Answer, Progress, Rows, Statement};

use super::session::Session;
use super::table::{self, Style};
use super::terminal::{self, Watch};
use super::{Failure, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Jsonl,
    Json,
    Markdown,
}

/// Runs the statements in order, and stops at the first that fails.
pub async fn run_script(session: &Session, name: &str, script: &str, format: Format) -> Outcome {
    for statement in Statement::split(name, script)? {
        run_statement(session, &statement, format).await?;
    }
    Ok(())
}

/// From a file, or from stdin.
pub async fn run_file(session: &Session, path: Option<&Path>, format: Format) -> Outcome {
    // Just past the limit for a script, so that the engine refuses it.
    const MOST_BYTES: u64 = (64 << 20) + 1;
    let (name, mut script) =
        (path.map_or_else(|| "stdin".to_owned(), |path| path.display().to_string()), String::new());
    let read = match path {
        Some(path) => std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_string(&mut script)),
        None => io::stdin().take(MOST_BYTES).read_to_string(&mut script),
    };
    read.map_err(|cause| io::Error::other(format!("cannot read {name}: {cause}")))?;
    run_script(session, &name, &script, format).await
}

pub async fn run_statement(session: &Session, statement: &Statement, format: Format) -> Outcome {
    let progress = Progress::default();
    let watch = Watch::start(&progress);
    let answer = session.execute(statement, &progress).await;
    if io::stdout().is_terminal() {
        watch.hide();
    }
    progress.warnings().iter().for_each(|warning| terminal::warn(warning));
    match (answer?, format) {
        (Answer::Rows(rows), _) => return print(rows, format).await,
        (Answer::Written(rows), Format::Table | Format::Markdown) => {
            let deletes = ["delete", "truncate"]
                .iter()
                .any(|verb| statement.as_str().get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)));
            terminal::say(format_args!("{rows} row(s) {}", if deletes { "deleted" } else { "written" }));
        }
        _ => {}
    }
    Ok(())
}

pub async fn print(rows: Rows, format: Format) -> Outcome {
    let mut out = io::BufWriter::with_capacity(1 << 16, Stdout { is_closed: false });
    let written = match format {
        Format::Csv => rows.write_csv(&mut out).await.map_err(Failure::from),
        Format::Json => rows.write_json(&mut out).await.map_err(Failure::from),
        Format::Jsonl => rows.write_json_lines(&mut out).await.map_err(Failure::from),
        Format::Markdown => table::print(rows, Style::Markdown, &mut out).await,
        Format::Table => table::print(rows, Style::for_stdout(), &mut out).await,
    };
    let flushed = out.flush();
    // Nobody wants the rest of this result, but the statements after it may still have work to do.
    if out.get_ref().is_closed { Ok(()) } else { written.and(flushed.map_err(Failure::from)) }
}

struct Stdout {
    is_closed: bool,
}

impl Stdout {
    fn noting<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|cause| self.is_closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.noting(io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.noting(io::stdout().flush())
    }
}
