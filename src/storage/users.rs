//! Users, their grants, and the hashes of their keys and passwords.

use std::time::Duration;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use rusqlite::{OptionalExtension, Transaction, params};
use sha2::{Digest, Sha256};

use super::Catalog;
use super::catalog::{Outcome, now};
use crate::access::{Caller, Grant, Role};
use crate::error::{Error, Result};

const KEY_PREFIX: &str = "lineal_";
/// The start of a key names it in lists, and leaves 224 of its bits secret.
const KEY_ID_BYTES: usize = KEY_PREFIX.len() + 8;
const PASSWORD_BYTES: std::ops::RangeInclusive<usize> = 8..=1024;
const MAX_NAME_BYTES: usize = 128;

/// Those who may use a project over the network. A change counts from the next call to any server of the project.
#[derive(Debug, Clone)]
pub struct Users(pub(crate) Catalog);

impl Users {
    /// Adds a user with neither key nor password. A grant is `SCHEMA`, `CONNECTION.SCHEMA`, `CONNECTION.*` or `*`.
    pub fn add(&self, name: &str, role: Role, grants: &[&str]) -> Result<()> {
        self.add_with(name, role, grants, |_| Ok(()))
    }

    /// Adds a user who logs in with a password, or none if the password is unfit.
    pub fn add_with_password(&self, name: &str, role: Role, grants: &[&str], password: &str) -> Result<()> {
        let hash = password_hash(password)?;
        self.add_with(name, role, grants, |transaction| put_password(transaction, name, &hash))
    }

    fn add_with(
        &self,
        name: &str,
        role: Role,
        grants: &[&str],
        rest: impl FnOnce(&Transaction<'_>) -> Outcome<()>,
    ) -> Result<()> {
        let is_fit = |character: char| character.is_alphanumeric() || "_-.@+".contains(character);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_fit) {
            return Err(Error::invalid(format!(
                "a user's name holds 1 to {MAX_NAME_BYTES} letters, digits and _ - . @ +"
            )));
        }
        self.0.write(|transaction| {
            if transaction.execute("INSERT OR IGNORE INTO users VALUES (?, ?, NULL)", [name, &role.to_string()])? == 0 {
                return Err(Error::invalid(format!("the user `{name}` already exists")).into());
            }
            put_grants(transaction, name, grants)?;
            rest(transaction)
        })
    }

    /// With the user's grants, keys and sessions.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.change(name, |transaction| {
            for rows in ["users WHERE name", "grants WHERE user", "keys WHERE user"] {
                transaction.execute(&format!("DELETE FROM {rows} = ?"), [name])?;
            }
            Ok(super::definitions::disown(transaction, name)?)
        })
    }

    /// Gives a user another role.
    pub fn set_role(&self, name: &str, role: Role) -> Result<()> {
        let update = "UPDATE users SET role = ? WHERE name = ?";
        self.change(name, |transaction| Ok(transaction.execute(update, [&role.to_string(), name]).map(drop)?))
    }

    /// Ends the sessions of the old password.
    pub fn set_password(&self, name: &str, password: &str) -> Result<()> {
        let hash = password_hash(password)?;
        self.change(name, |transaction| put_password(transaction, name, &hash))
    }

    /// Makes all of the changes or none. The grants take the place of those that the user has.
    pub(crate) fn update(
        &self,
        name: &str,
        role: Option<Role>,
        grants: Option<&[&str]>,
        password: Option<&str>,
    ) -> Result<()> {
        let hash = password.map(password_hash).transpose().map_err(|error| error.in_field("password"))?;
        self.change(name, |transaction| {
            let update = "UPDATE users SET role = coalesce(?, role) WHERE name = ?";
            transaction.execute(update, params![role.map(|role| role.to_string()), name])?;
            if let Some(grants) = grants {
                transaction.execute("DELETE FROM grants WHERE user = ?", [name])?;
                put_grants(transaction, name, grants)?;
            }
            hash.iter().try_for_each(|hash| put_password(transaction, name, hash))
        })
    }

    /// Adds to a user's grants.
    pub fn grant(&self, name: &str, grants: &[&str]) -> Result<()> {
        self.change(name, |transaction| put_grants(transaction, name, grants))
    }

    /// Takes grants away as they were given: a schema cannot be cut out of `*`.
    pub fn revoke(&self, name: &str, grants: &[&str]) -> Result<()> {
        self.change(name, |transaction| {
            let held = listed(&grants_of(transaction, name)?);
            for text in grants {
                let Grant { connection, schema } = Grant::parse(text)?;
                let delete = "DELETE FROM grants WHERE user = ? AND connection = ? AND schema = ?";
                if transaction.execute(delete, [name, &connection, &schema])? == 0 {
                    let error = Error::invalid(format!("`{name}` has no grant `{text}`"));
                    return Err(held
                        .iter()
                        .fold(error, |error, held| error.with_hint(format!("the grants are: {held}")))
                        .into());
                }
            }
            Ok(())
        })
    }

    /// Makes a further API key. Only its hash is kept, so it cannot be shown again.
    pub fn new_key(&self, name: &str) -> Result<String> {
        self.change(name, |transaction| put_key(transaction, name, None))
    }

    /// `id` is the start of the key, as [`Self::list`] shows it.
    pub fn revoke_key(&self, id: &str) -> Result<()> {
        let id = id.get(..KEY_ID_BYTES).unwrap_or(id);
        match self.0.write(|transaction| Ok(transaction.execute("DELETE FROM keys WHERE id = ?", [id])?))? {
            0 => Err(Error::invalid(format!("there is no key `{id}`"))),
            _ => Ok(()),
        }
    }

    fn change<T>(&self, name: &str, work: impl FnOnce(&Transaction<'_>) -> Outcome<T>) -> Result<T> {
        self.0.write(|transaction| {
            let mut query = transaction.prepare("SELECT name FROM users")?;
            let names: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            if names.iter().any(|known| known == name) {
                work(transaction)
            } else {
                Err(Error::invalid(format!("unknown user `{name}`")).suggesting(name, names).into())
            }
        })
    }

    pub(crate) fn all(&self) -> Result<Vec<Listed>> {
        let query = "SELECT name, role, password_hash IS NOT NULL,
                     (SELECT group_concat(id, ', ' ORDER BY created_at) FROM keys WHERE user = name AND expires_at IS NULL)
                     FROM users ORDER BY name";
        let users = self.0.read(|transaction| {
            let user = |row: rusqlite::Result<(String, _, _, _)>| {
                let (name, role, has_password, keys) = row?;
                Ok(Listed { grants: listed(&grants_of(transaction, &name)?), name, role, has_password, keys })
            };
            transaction.prepare(query)?.query_map([], |row| row.try_into())?.map(user).collect()
        });
        users.map(Option::unwrap_or_default)
    }

    /// Makes an admin and a key, unless some admin can already log in.
    pub(crate) fn first_admin_key(&self) -> Result<Option<String>> {
        self.0.write(|transaction| {
            let able = "SELECT 1 FROM users WHERE role = 'admin' AND (password_hash IS NOT NULL OR name IN (SELECT user FROM keys))";
            if transaction.prepare(able)?.exists([])? {
                return Ok(None);
            }
            transaction.execute("INSERT OR IGNORE INTO users VALUES ('admin', 'admin', NULL)", [])?;
            // A user of that name with a lesser role stays as it is.
            let admin = transaction.query_one("SELECT min(name) FROM users WHERE role = 'admin'", [], |row| row.get::<_, Option<String>>(0))?;
            admin.map(|name| put_key(transaction, &name, None)).transpose()
        })
    }

    /// The holder of an API key or of a session's token.
    pub(crate) fn holder_of(&self, key: &str) -> Result<Option<Caller>> {
        let query =
            "SELECT name, role FROM keys JOIN users ON user = name WHERE hash = ? AND coalesce(expires_at > ?, true)";
        let holder = self.0.read(|transaction| {
            let found =
                transaction.prepare_cached(query)?.query_row(params![key_hash(key), now()], |row| row.try_into());
            found.optional()?.map(|user| caller(transaction, user)).transpose()
        });
        holder.map(Option::flatten)
    }

    /// For work that is done in a user's name, with no key.
    pub(crate) fn caller_named(&self, name: &str) -> Result<Option<Caller>> {
        let caller = self.0.read(|transaction| {
            let role = transaction.query_one("SELECT role FROM users WHERE name = ?", [name], |row| row.get(0));
            role.optional()?.map(|role| caller(transaction, (name.to_owned(), role))).transpose()
        });
        caller.map(Option::flatten)
    }

    /// An API key stays as it is.
    pub(crate) fn log_out(&self, token: &str) -> Result<()> {
        let delete = "DELETE FROM keys WHERE hash = ? AND expires_at IS NOT NULL";
        self.0.write(|transaction| Ok(transaction.execute(delete, [key_hash(token)]).map(drop)?))
    }

    /// Gives a session's token. It takes as long for an unknown name as for a wrong password.
    pub(crate) fn log_in(&self, name: &str, password: &str, lifetime: Duration) -> Result<Option<String>> {
        let stored = |transaction: &Transaction<'_>| -> Outcome<Option<String>> {
            Ok(transaction
                .query_one("SELECT max(password_hash) FROM users WHERE name = ?", [name], |row| row.get(0))?)
        };
        let Some(hash) = self.0.read(stored)?.flatten() else {
            return password_hash("no such user").map(|_| None);
        };
        let parsed =
            PasswordHash::new(&hash).map_err(|cause| Error::internal(format!("a damaged password hash: {cause}")))?;
        if Argon2::default().verify_password(password.as_bytes(), &parsed).is_err() {
            return Ok(None);
        }
        self.0.write(|transaction| {
            transaction.execute("DELETE FROM keys WHERE expires_at <= ?", [now()])?;
            let is_unchanged = stored(transaction)?.as_ref() == Some(&hash);
            is_unchanged.then(|| put_key(transaction, name, Some(now() + lifetime.as_micros() as i64))).transpose()
        })
    }
}

pub(crate) struct Listed {
    pub name: String,
    pub role: String,
    pub grants: Option<String>,
    pub has_password: bool,
    pub keys: Option<String>,
}

/// A key is too random to guess, so a fast hash is enough.
pub(crate) fn key_hash(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

fn password_hash(password: &str) -> Result<String> {
    if !PASSWORD_BYTES.contains(&password.len()) {
        return Err(Error::invalid(format!(
            "a password has {} to {} bytes",
            PASSWORD_BYTES.start(),
            PASSWORD_BYTES.end()
        )));
    }
    let hash = Argon2::default().hash_password(password.as_bytes());
    hash.map(|hash| hash.to_string()).map_err(|cause| Error::internal(format!("cannot hash the password: {cause}")))
}

fn put_password(transaction: &Transaction<'_>, name: &str, hash: &str) -> Outcome<()> {
    transaction.execute("DELETE FROM keys WHERE user = ? AND expires_at IS NOT NULL", [name])?;
    Ok(transaction.execute("UPDATE users SET password_hash = ? WHERE name = ?", [hash, name]).map(drop)?)
}

fn put_key(transaction: &Transaction<'_>, name: &str, expires_at: Option<i64>) -> Outcome<String> {
    let key = format!("{KEY_PREFIX}{}", hex::encode(super::vault_key::random::<32>()?));
    let values = params![key_hash(&key), &key[..KEY_ID_BYTES], name, now(), expires_at];
    transaction.execute("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", values)?;
    Ok(key)
}

fn put_grants(transaction: &Transaction<'_>, name: &str, grants: &[&str]) -> Outcome<()> {
    for text in grants {
        let Grant { connection, schema } = Grant::parse(text)?;
        transaction.execute("INSERT OR IGNORE INTO grants VALUES (?, ?, ?)", [name, &connection, &schema])?;
    }
    Ok(())
}

fn caller(transaction: &Transaction<'_>, (name, role): (String, String)) -> Outcome<Caller> {
    Ok(Caller {
        role: role.parse()?,
        grants: grants_of(transaction, &name)?,
        name,
        secret_files: Vec::new(),
        heeds_owners: false,
    })
}

fn grants_of(transaction: &Transaction<'_>, name: &str) -> Outcome<Vec<Grant>> {
    let mut query = transaction.prepare_cached("SELECT connection, schema FROM grants WHERE user = ? ORDER BY 1, 2")?;
    let grants = query.query_map([name], |row| Ok(Grant { connection: row.get(0)?, schema: row.get(1)? }))?;
    Ok(grants.collect::<Result<_, _>>()?)
}

fn listed(grants: &[Grant]) -> Option<String> {
    (!grants.is_empty()).then(|| grants.iter().map(Grant::to_string).collect::<Vec<_>>().join(", "))
}
