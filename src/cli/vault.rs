//! `lineal vault`.

use std::io::{self, IsTerminal, Read, Write};

use clap::{Args, Subcommand};
use lineal::Engine;

use super::{Outcome, terminal};

#[derive(Args)]
pub struct VaultArguments {
    #[command(subcommand)]
    command: VaultCommand,
    /// Work on the entries of this model [default: those of the project]
    #[arg(long, global = true, conflicts_with = "scope")]
    model: Option<String>,
    /// Work on the entries of the graphs with this scopeNonce
    #[arg(long, global = true, value_name = "NONCE")]
    scope: Option<String>,
}

#[derive(Subcommand)]
enum VaultCommand {
    /// Set a secret, from a prompt or stdin
    Set { name: String },
    /// Print the names of the secrets
    List,
    /// Remove a secret
    Delete { name: String },
}

pub fn run(engine: &Engine, VaultArguments { command, model, scope }: &VaultArguments) -> Outcome {
    let vault = match (model, scope) {
        (Some(model), _) => engine.vault().of_model(model),
        (_, Some(nonce)) => engine.vault().of_scope(nonce),
        _ => engine.vault(),
    };
    // The entries of a model that is gone can still be listed and deleted.
    if let Some(model) = model
        && vault.list()?.is_empty()
    {
        engine.storage(model)?;
    }
    match command {
        VaultCommand::Set { name } => Ok(vault.set(name, &value(name)?)?),
        VaultCommand::List => Ok(vault.list()?.iter().try_for_each(|name| writeln!(io::stdout(), "{name}"))?),
        VaultCommand::Delete { name } if vault.delete(name)? => Ok(()),
        VaultCommand::Delete { name } => Err(io::Error::other(format!("there is no entry `{name}`")).into()),
    }
}

fn value(name: &str) -> io::Result<String> {
    // Past the largest secret, so that it is refused and not cut.
    const MOST_BYTES: u64 = 2 << 20;
    let text = match io::stdin().is_terminal() {
        true => terminal::ask_secret(&format!("value of {name}"), "stdin")?,
        false => io::read_to_string(io::stdin().take(MOST_BYTES))?,
    };
    let value = text.strip_suffix('\n').map_or(text.as_str(), |line| line.strip_suffix('\r').unwrap_or(line));
    if value.is_empty() { Err(io::Error::other("the value is empty")) } else { Ok(value.to_owned()) }
}
