//! The interactive SQL shell.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use clap::ValueEnum;

use lineal::{Answer, Progress, Statement};
use regex::{Captures, Regex};
use rustyline::completion::{Completer, FilenameCompleter};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::session::Session;
use super::sql::{Format, run_statement};
use super::{Failure, Outcome, terminal};

const HELP: &str = "End a statement with a semicolon. Tab completes, and Ctrl-C stops a query.
  \\d            list the tables
  \\d NAME       show the columns of a table or a 'file'
  \\format NAME  table, csv, jsonl, json or markdown
  \\timing       turn the timing off or on
  \\q            leave";

const KEYWORDS: &str = "\
    ALL ALTER ANALYZE AND AS ASC BETWEEN BY CASE CAST COMPACT COPY CREATE CROSS DEFAULT DELETE DESC DESCRIBE \
    DISTINCT DROP ELSE END EXCEPT EXISTS EXPLAIN FALSE FILTER FROM FULL GROUP HAVING IF ILIKE IN INNER INSERT \
    INTERSECT INTERVAL INTO IS JOIN KEY LEFT LIKE LIMIT LINEAGE MATCHED MERGE NOT NULL OF OFFSET ON OR ORDER OUTER \
    OVER PARTITION PRIMARY QUALIFY RECURSIVE REPLACE RESTORE RIGHT RUN SCHEMA SELECT SET SHOW TABLE TABLES THEN TO \
    TRANSFORM TRUE TRUNCATE UNION UNIQUE UPDATE USING VACUUM VALUES VERIFY VERSION VIEW WHEN WHERE WITH";

pub async fn run(session: &Session) -> Outcome {
    let failed = |cause: ReadlineError| Failure::Output(std::io::Error::other(cause));
    let mut editor =
        Editor::with_config(Config::builder().completion_type(CompletionType::List).auto_add_history(true).build())
            .map_err(failed)?;
    editor.set_helper(Some(Helper { session: session.clone(), files: FilenameCompleter::new() }));
    let history = std::env::home_dir().map(|home: PathBuf| home.join(".lineal_history"));
    // There is no history on the first start.
    history.iter().for_each(|path| drop(editor.load_history(path)));
    terminal::say(format_args!("Lineal {}. Type \\? for help.", env!("CARGO_PKG_VERSION")));
    let (mut format, mut is_timed) = (Format::Table, true);
    loop {
        let line = match tokio::task::block_in_place(|| editor.readline("lineal> ")) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(failed(cause)),
        };
        if let Some(Err(cause)) = history.as_ref().map(|path| editor.append_history(path)) {
            terminal::warn(&format!("the history was not saved: {cause}"));
        }
        let (command, argument) =
            line.trim().trim_end_matches(';').split_once(' ').unwrap_or((line.trim().trim_end_matches(';'), ""));
        let mut script = String::new();
        match (command, argument.trim()) {
            ("\\q" | "exit" | "quit", "") => return Ok(()),
            ("\\d" | "\\dt", "") => script += "SHOW TABLES",
            ("\\d", table) => script = format!("DESCRIBE {table}"),
            ("\\timing", _) => is_timed = !is_timed,
            ("\\format", name) if let Ok(chosen) = Format::from_str(name, true) => format = chosen,
            _ if command.starts_with('\\') || command == "help" => terminal::say(HELP),
            _ => script = line,
        }
        match run_timed(session, &script, format, is_timed).await {
            Err(Failure::Engine(error)) => terminal::show_error(&error),
            other => other?,
        }
    }
}

async fn run_timed(session: &Session, script: &str, format: Format, is_timed: bool) -> Outcome {
    for statement in Statement::split("sql", script)? {
        let started = Instant::now();
        run_statement(session, &statement, format).await?;
        if is_timed {
            terminal::say(format_args!("{:.3} s", started.elapsed().as_secs_f64()));
        }
    }
    Ok(())
}

struct Helper {
    session: Session,
    files: FilenameCompleter,
}

impl Helper {
    /// The columns of the tables that the line names.
    async fn columns(&self, line: &str) -> Vec<String> {
        static TABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\b(?:from|join|update|into)\s+('[^']+'|[\w.]+)").expect("the pattern is fixed")
        });
        let mut names = Vec::new();
        let queries: Vec<String> =
            TABLE.captures_iter(line).map(|found| format!("SELECT * FROM {} LIMIT 0", &found[1])).collect();
        for statement in queries.iter().flat_map(|query| Statement::split("sql", query).unwrap_or_default()) {
            if let Ok(Answer::Rows(rows)) = self.session.execute(&statement, &Progress::default()).await {
                names.extend(rows.schema().fields().iter().map(|field| field.name().clone()));
            }
        }
        names
    }
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        if line[..cursor].matches('\'').count() % 2 == 1 {
            return self
                .files
                .complete_path(line, cursor)
                .map(|(start, paths)| (start, paths.into_iter().map(|path| path.replacement).collect()));
        }
        let start =
            line[..cursor].trim_end_matches(|character: char| character.is_alphanumeric() || character == '_').len();
        let typed = &line[start..cursor];
        let in_typed_case = |keyword: &str| {
            if typed.starts_with(char::is_lowercase) { keyword.to_lowercase() } else { keyword.to_owned() }
        };
        let (names, columns) = tokio::runtime::Handle::current()
            .block_on(async { (self.session.names().await, self.columns(line).await) });
        let names = names.into_iter().flat_map(|name| name.split('.').map(str::to_owned).collect::<Vec<_>>());
        let words = KEYWORDS.split(' ').map(in_typed_case).chain(names).chain(columns);
        Ok((start, words.filter(|word| word.starts_with(typed)).collect::<BTreeSet<_>>().into_iter().collect()))
    }
}

impl Highlighter for Helper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"--.*|'[^']*'?|"[^"]*"?|\w+"#).expect("the pattern is fixed"));
        TOKEN.replace_all(line, |token: &Captures<'_>| {
            let styled = console::style(&token[0]);
            match token[0].as_bytes()[0] {
                b'-' => styled.dim(),
                b'\'' => styled.green(),
                b'0'..=b'9' => styled.yellow(),
                _ if KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(&token[0])) => styled.blue().bold(),
                _ => styled,
            }
            .to_string()
        })
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let input = context.input().trim();
        let is_whole =
            input.starts_with('\\') || ["", "exit", "quit", "help"].contains(&input) || Statement::is_complete(input);
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl rustyline::Helper for Helper {}
