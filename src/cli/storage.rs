//! `lineal storage`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Subcommand;
use lineal::{Engine, Progress, Storage, Stored};
use serde_json::json;

use super::Outcome;
use super::sql::{self, Format};
use super::terminal::{self, Watch};

#[derive(Subcommand)]
pub enum StorageCommand {
    /// List a model's objects
    List {
        model: String,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Print an object's name, type and time as JSON, or null
    Meta { model: String, name: String },
    /// Print an object's JSON or its rows
    Read {
        model: String,
        name: String,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Save a file or the rows of a query
    Save {
        model: String,
        name: String,
        /// A .json file, or - for stdin, is kept as JSON; any other data file becomes a frame
        #[arg(required_unless_present = "sql", conflicts_with = "sql")]
        file: Option<PathBuf>,
        #[arg(long, value_name = "QUERY")]
        sql: Option<String>,
    },
    /// Remove an object, if it exists
    Delete { model: String, name: String },
}

pub async fn run(engine: &Engine, command: &StorageCommand) -> Outcome {
    match command {
        StorageCommand::List { model, format } => {
            engine.storage(model)?;
            let query = "SELECT name, type, CAST(last_modified AS TIMESTAMP) AS last_modified FROM lineal.objects WHERE model = ?";
            sql::print(engine.query(query, [model.as_str().into()]).await?, *format).await
        }
        StorageCommand::Meta { model, name } => {
            let time = |micros| {
                chrono::DateTime::from_timestamp_micros(micros)
                    .map(|time| time.format("%Y-%m-%dT%H:%M:%S%.6f").to_string())
            };
            let meta = engine
                .storage(model)?
                .get_meta(name)?
                .map(|meta| json!({"name": meta.name, "type": meta.kind, "last_modified": time(meta.last_modified)}));
            Ok(writeln!(io::stdout(), "{}", json!(meta))?)
        }
        StorageCommand::Read { model, name, format } => match engine.storage(model)?.read(name).await? {
            Stored::Json(text) => Ok(writeln!(io::stdout(), "{text}")?),
            Stored::Rows(rows) => sql::print(rows, *format).await,
            _ => Err(io::Error::other("this kind of object cannot be printed").into()),
        },
        StorageCommand::Save { model, name, file: Some(file), .. } => {
            save_file(&engine.storage(model)?, name, file).await
        }
        StorageCommand::Save { model, name, sql, .. } => {
            save_query(&engine.storage(model)?, name, sql.as_deref().unwrap_or_default()).await
        }
        StorageCommand::Delete { model, name } => Ok(engine.storage(model)?.delete(name).await?),
    }
}

async fn save_file(storage: &Storage, name: &str, file: &Path) -> Outcome {
    let text = match file.extension() {
        _ if file == "-" => io::read_to_string(io::stdin()),
        Some(ending) if ending.eq_ignore_ascii_case("json") => std::fs::read_to_string(file),
        _ => {
            return save_query(
                storage,
                name,
                &format!("FROM '{}'", std::path::absolute(file)?.to_string_lossy().replace('\'', "''")),
            )
            .await;
        }
    };
    let text = text.map_err(|cause| io::Error::other(format!("cannot read {}: {cause}", file.display())))?;
    Ok(storage.save_json(name, text.trim_start_matches('\u{feff}')).await?)
}

async fn save_query(storage: &Storage, name: &str, query: &str) -> Outcome {
    let progress = Progress::default();
    let watch = Watch::start(&progress);
    let rows = storage.save_query(name, query, &progress).await?;
    watch.hide();
    terminal::say(format_args!("{rows} row(s) saved"));
    Ok(())
}
