//! `lineal user`.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use clap::Subcommand;
use lineal::{Role, Users};

use super::sql::{self, Format};
use super::{Outcome, terminal};

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user, and print an API key
    Add {
        name: String,
        /// admin, analyst or reader
        #[arg(long, default_value = "reader")]
        role: Role,
        /// SCHEMA, CONNECTION.SCHEMA, CONNECTION.* or *; may be repeated
        #[arg(long = "grant", value_name = "GRANT", default_value = "*", value_delimiter = ',')]
        grants: Vec<String>,
        /// In place of a key, take a password from a prompt or stdin
        #[arg(long)]
        password: bool,
    },
    /// List the users, with their grants and the ids of their keys
    List {
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Remove a user, with all keys
    Remove { name: String },
    /// Make a user an admin, an analyst or a reader
    Role { name: String, role: Role },
    /// Let a user use SCHEMA, CONNECTION.SCHEMA, CONNECTION.* or *
    Grant {
        name: String,
        #[arg(required = true, value_delimiter = ',')]
        grants: Vec<String>,
    },
    /// Take grants away
    Revoke {
        name: String,
        #[arg(required = true, value_delimiter = ',')]
        grants: Vec<String>,
    },
    /// Set a password, from a prompt or stdin
    Password { name: String },
    /// Print a further API key
    Key { name: String },
    /// End a key, given by its id
    RevokeKey { id: String },
}

pub async fn run(users: &Users, command: &UserCommand) -> Outcome {
    fn texts(values: &[String]) -> Vec<&str> {
        values.iter().map(|value| value.trim()).collect()
    }
    let print_key = |name: &str| Ok(writeln!(io::stdout(), "{}", users.new_key(name)?)?);
    match command {
        UserCommand::Add { name, role, grants, password: true } => {
            users.add_with_password(name, *role, &texts(grants), &new_password()?)?
        }
        UserCommand::Add { name, role, grants, password: false } => {
            users.add(name, *role, &texts(grants))?;
            return print_key(name);
        }
        UserCommand::List { format } => return sql::print(users.list()?, *format).await,
        UserCommand::Remove { name } => users.remove(name)?,
        UserCommand::Role { name, role } => users.set_role(name, *role)?,
        UserCommand::Grant { name, grants } => users.grant(name, &texts(grants))?,
        UserCommand::Revoke { name, grants } => users.revoke(name, &texts(grants))?,
        UserCommand::Password { name } => users.set_password(name, &new_password()?)?,
        UserCommand::Key { name } => return print_key(name),
        UserCommand::RevokeKey { id } => users.revoke_key(id)?,
    }
    Ok(())
}

fn new_password() -> io::Result<String> {
    if io::stdin().is_terminal() {
        let password = terminal::ask_secret("password", "stdin")?;
        let is_repeated = terminal::ask_secret("once more", "stdin")? == password;
        return is_repeated.then_some(password).ok_or_else(|| io::Error::other("the passwords differ"));
    }
    // Past the longest password, so that it is refused and not cut.
    const MOST_BYTES: u64 = 4096;
    io::stdin().lock().take(MOST_BYTES).lines().next().transpose().map(Option::unwrap_or_default)
}
