//! `lineage`, `impact` and `replace`.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;

use clap::ValueEnum;
use lineal::{Engine, Focus, Lineage, LineageFormat};

use super::arguments::{LineageArguments, ReplaceArguments};
use super::{Failure, Outcome, sql, terminal};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Tree,
    Json,
    Mermaid,
    Dot,
    /// A ZIP archive of nodes.csv, edges.csv and metadata.csv
    #[value(alias = "zip")]
    Csv,
    /// An OpenLineage event on a line for each job
    Openlineage,
}

fn lineage(engine: &Engine) -> lineal::Result<Lineage> {
    engine.lineage().inspect(|lineage| lineage.warnings().iter().for_each(|warning| terminal::warn(warning)))
}

pub fn show(engine: &Engine, arguments: &LineageArguments) -> Outcome {
    let focus = arguments.root.as_deref().map(Focus::on).unwrap_or_default();
    let focus = focus.upstream(arguments.upstream).downstream(arguments.downstream).depth(arguments.depth);
    let format = match arguments.format {
        Format::Csv if arguments.output.is_none() && io::stdout().is_terminal() => {
            return Err(io::Error::other("the CSV bundle is a ZIP archive; name a file with --output").into());
        }
        Format::Tree => LineageFormat::Tree,
        Format::Json => LineageFormat::Json,
        Format::Mermaid => LineageFormat::Mermaid,
        Format::Dot => LineageFormat::Dot,
        Format::Csv => LineageFormat::CsvBundle,
        Format::Openlineage => LineageFormat::OpenLineage,
    };
    // The process is about to end, and freeing a large project's graph piece by piece takes a twentieth of its time.
    let bytes = ManuallyDrop::new(lineage(engine)?).export(&focus, format)?;
    Ok(match &arguments.output {
        Some(path) => std::fs::write(path, bytes)
            .map_err(|cause| io::Error::other(format!("cannot write {}: {cause}", path.display()))),
        None => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
    }?)
}

pub async fn impact(engine: &Engine, root: &str, format: sql::Format) -> Outcome {
    let rows = lineage(engine)?.impact(root)?;
    sql::print(rows, format).await
}

pub async fn changes(engine: &Engine, revision: &str, format: sql::Format) -> Outcome {
    let changes = engine.changes_since(revision)?;
    changes.warnings.iter().for_each(|warning| terminal::warn(warning));
    sql::print(changes.rows, format).await?;
    if changes.breaking == 0 {
        return Ok(());
    }
    terminal::say(format_args!("{} breaking change(s) since {revision}", changes.breaking));
    Err(Failure::Reported)
}

pub async fn replace(engine: &Engine, arguments: &ReplaceArguments) -> Outcome {
    let replacement =
        engine.replace_source(&arguments.old, &arguments.new, &arguments.columns.iter().cloned().collect())?;
    io::stdout().write_all(replacement.diff().as_bytes())?;
    replacement.warnings().iter().for_each(|warning| terminal::warn(warning));
    replacement.skipped().iter().for_each(|skipped| terminal::say(format_args!("skipped {skipped}")));
    let files = replacement.files();
    if files == 0 {
        terminal::say("no file to change");
    } else if arguments.yes || confirmed(&format!("Change {files} file(s)? [y/N] "))? {
        replacement.apply().await?;
        terminal::say(format_args!("{files} file(s) changed"));
    } else {
        terminal::say("nothing was changed; --yes applies the edits");
    }
    Ok(())
}

/// Only a person at a terminal is asked.
fn confirmed(question: &str) -> io::Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        io::stderr().write_all(question.as_bytes())?;
        io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
