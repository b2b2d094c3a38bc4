//! Secrets, encrypted in the catalog.

use std::sync::{Arc, Mutex};

use argon2::Argon2;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use rusqlite::{OptionalExtension, Transaction, params};

use super::Catalog;
use super::catalog::Outcome;
use super::vault_key::{self, random};
use crate::error::{Error, Result, locked};

const MAX_NAME_CHARACTERS: usize = 255;
const MAX_VALUE_BYTES: usize = 1 << 20;

type Salt = [u8; 16];
type Key = [u8; 32];

/// The secrets of a project, of one of its models, or of a graph's scope.
#[derive(Clone)]
pub struct Vault {
    catalog: Catalog,
    /// Empty for the project.
    scope: String,
    /// Deriving a key is slow on purpose. All entries share one salt, so it is done once.
    derived: Arc<Mutex<Option<(Salt, Key)>>>,
}

struct Entry {
    scope: String,
    name: String,
    salt: Salt,
    nonce: [u8; 24],
    ciphertext: Vec<u8>,
}

fn entry(transaction: &Transaction<'_>, condition: &str, values: impl rusqlite::Params) -> Outcome<Option<Entry>> {
    let query = format!("SELECT scope, name, salt, nonce, ciphertext FROM secrets WHERE {condition}");
    let row = transaction.query_row(&query, values, |row| row.try_into()).optional()?;
    Ok(row.map(|(scope, name, salt, nonce, ciphertext)| Entry { scope, name, salt, nonce, ciphertext }))
}

/// Authenticated with the value, so that a value cannot be moved to another entry.
fn label(scope: &str, name: &str) -> Vec<u8> {
    format!("{scope}\0{name}").into_bytes()
}

impl Vault {
    pub(crate) fn of(catalog: &Catalog) -> Self {
        Self { catalog: catalog.clone(), scope: String::new(), derived: Arc::default() }
    }

    /// The entries of a model, which its script sees before the project's.
    #[must_use]
    pub fn of_model(&self, model: &str) -> Self {
        Self { scope: format!("model:{model}"), ..self.clone() }
    }

    /// The entries for the secure parameters of graphs with this `scopeNonce`.
    #[must_use]
    pub fn of_scope(&self, nonce: &str) -> Self {
        Self { scope: format!("graph:{nonce}"), ..self.clone() }
    }

    /// Adds or replaces an entry. The first one makes a key file, unless a key is given.
    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(Error::invalid(format!(
                "the name of a secret has 1 to {MAX_NAME_CHARACTERS} characters, and no control character"
            )));
        }
        if value.len() > MAX_VALUE_BYTES {
            return Err(Error::invalid("the secret is larger than 1 MiB, the limit"));
        }
        self.catalog.write(|transaction| {
            let other = entry(transaction, "true", [])?;
            // A second key would split the vault into parts that no one key opens.
            other.as_ref().map(|other| self.opened(other)).transpose()?;
            let (salt, nonce) = (other.as_ref().map_or_else(random, |other| Ok(other.salt))?, random::<24>()?);
            let payload = Payload { msg: value.as_bytes(), aad: &label(&self.scope, name) };
            let ciphertext = self
                .cipher(salt, other.is_none())?
                .encrypt(&nonce.into(), payload)
                .map_err(|_| Error::internal("encryption failed"))?;
            transaction.execute(
                "INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?, ?)",
                params![self.scope, name, salt, nonce, ciphertext],
            )?;
            Ok(())
        })
    }

    /// The entry of this name here, else the project's.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        let found = self.catalog.read(|transaction| {
            entry(transaction, "scope IN (?, '') AND name = ? ORDER BY scope DESC", [&self.scope, name])
        })?;
        found.flatten().map(|found| self.opened(&found)).transpose()
    }

    /// The names of the entries here. It needs no key.
    pub fn list(&self) -> Result<Vec<String>> {
        let names = self.catalog.read(|transaction| {
            let mut query = transaction.prepare("SELECT name FROM secrets WHERE scope = ? ORDER BY name")?;
            Ok(query.query_map([&self.scope], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })?;
        Ok(names.unwrap_or_default())
    }

    /// Tells whether there was such an entry. It needs no key.
    pub fn delete(&self, name: &str) -> Result<bool> {
        self.catalog.write(|transaction| {
            Ok(transaction.execute("DELETE FROM secrets WHERE scope = ? AND name = ?", [&self.scope, name])? > 0)
        })
    }

    /// For `${vault:NAME}`.
    pub(crate) fn required(&self, name: &str) -> Result<String> {
        self.get(name)?.ok_or_else(|| {
            Error::invalid(format!("the vault has no entry `{name}`; add it with: lineal vault set {name}"))
        })
    }

    fn opened(&self, entry: &Entry) -> Result<String> {
        let payload = Payload { msg: &entry.ciphertext, aad: &label(&entry.scope, &entry.name) };
        let plain = self.cipher(entry.salt, false)?.decrypt(&entry.nonce.into(), payload).ok();
        plain.and_then(|plain| String::from_utf8(plain).ok()).ok_or_else(|| {
            Error::denied(format!("the key from {} does not open the vault", vault_key::origin()))
                .with_hint("give the key that it was written with, in LINEAL_VAULT_KEY or LINEAL_VAULT_KEY_FILE")
        })
    }

    fn cipher(&self, salt: Salt, may_make_key: bool) -> Result<XChaCha20Poly1305> {
        let mut derived = locked(&self.derived);
        let key = match *derived {
            Some((known, key)) if known == salt => key,
            _ => {
                // Part of the stored format, so they are not left to the library's defaults.
                let costs =
                    argon2::Params::new(19 << 10, 2, 1, None).map_err(|cause| Error::internal(cause.to_string()))?;
                let (hasher, mut key) =
                    (Argon2::new(argon2::Algorithm::Argon2id, argon2::Version::V0x13, costs), [0; 32]);
                hasher
                    .hash_password_into(vault_key::read(may_make_key)?.as_bytes(), &salt, &mut key)
                    .map_err(|cause| Error::internal(cause.to_string()))?;
                derived.insert((salt, key)).1
            }
        };
        Ok(XChaCha20Poly1305::new(&key.into()))
    }
}

impl std::fmt::Debug for Vault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vault").field("scope", &self.scope).finish_non_exhaustive()
    }
}
