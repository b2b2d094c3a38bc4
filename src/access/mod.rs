//! Who is asking over the network, and what they may touch. The owner, at the command line or in an embedding program,
//! is no caller and may do everything.

mod confinement;
mod grant;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

pub(crate) use confinement::Confinement;
pub(crate) use grant::Grant;

use crate::error::{Error, Result};
use crate::project::{OWN_CATALOG, SYSTEM_SCHEMA, TableName};

/// What a user may do. Each role includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// Queries the granted schemas.
    Reader,
    /// Also writes there, and makes and runs their transforms.
    Analyst,
    /// Does so in every schema, and may `VACUUM`.
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reader => "reader",
            Self::Analyst => "analyst",
            Self::Admin => "admin",
        })
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let role =
            [Self::Reader, Self::Analyst, Self::Admin].into_iter().find(|role| role.to_string() == name.to_lowercase());
        role.ok_or_else(|| Error::invalid("expected admin, analyst or reader"))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Caller {
    pub name: String,
    pub role: Role,
    pub grants: Vec<Grant>,
    /// The server's own secrets, wherever they lie.
    pub secret_files: Vec<PathBuf>,
    /// Whether SQL too leaves the definitions of other users alone. It does over HTTP; Flight SQL goes by grants.
    pub heeds_owners: bool,
}

impl Caller {
    /// The holder of a server's own admin key, who is in no catalog.
    pub const ADMIN: &str = "admin";

    pub fn admin() -> Self {
        Self {
            name: Self::ADMIN.to_owned(),
            role: Role::Admin,
            grants: Vec::new(),
            secret_files: Vec::new(),
            heeds_owners: false,
        }
    }

    /// The system tables hold only what their reader sees.
    pub fn sees(&self, schema: &str) -> bool {
        schema == SYSTEM_SCHEMA || self.has(OWN_CATALOG, schema)
    }

    pub fn sees_table(&self, table: &TableName) -> bool {
        table
            .connection
            .as_ref()
            .map_or_else(|| self.sees(&table.schema), |connection| self.has(connection, &table.schema))
    }

    pub fn check_table(&self, table: &TableName) -> Result<()> {
        match &table.connection {
            Some(connection) if !self.sees_table(table) => {
                Err(Error::denied(format!("`{}` has no grant for `{connection}.{}`", self.name, table.schema)))
            }
            Some(_) => Ok(()),
            None => self.check_schema(&table.schema),
        }
    }

    pub fn sees_project(&self) -> bool {
        self.has(OWN_CATALOG, Grant::ALL)
    }

    pub fn has_any_of(&self, connection: &str) -> bool {
        self.role == Role::Admin || self.grants.iter().any(|grant| grant.covers(connection, &grant.schema))
    }

    fn has(&self, connection: &str, schema: &str) -> bool {
        self.role == Role::Admin || self.grants.iter().any(|grant| grant.covers(connection, schema))
    }

    pub fn check_schema(&self, schema: &str) -> Result<()> {
        let refusal = || Error::denied(format!("`{}` has no grant for the schema `{schema}`", self.name));
        self.sees(schema).then_some(()).ok_or_else(refusal)
    }

    /// For what may hold the data of any schema.
    pub fn check_project(&self, action: &str) -> Result<()> {
        let refusal =
            || Error::denied(format!("`{}` may not {action}: that takes a grant for the whole project", self.name));
        self.sees_project().then_some(()).ok_or_else(refusal)
    }

    pub fn check_role(&self, least: Role) -> Result<()> {
        let refusal =
            || Error::denied(format!("this takes the role {least}, but `{}` has the role {}", self.name, self.role));
        (self.role >= least).then_some(()).ok_or_else(refusal)
    }
}
