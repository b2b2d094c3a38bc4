//! Java's key stores and trust stores, as the PEM text that librdkafka takes.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};

use crate::error::{At, Error, Result};
use crate::project::flows::Settings;

const JKS_MAGIC: &[u8] = b"\xfe\xed\xfe\xed";
const CERTIFICATE: &str = "CERTIFICATE";

/// In DER.
#[derive(Default)]
struct Store {
    /// Each with its chain.
    keys: Vec<(Vec<u8>, Vec<Vec<u8>>)>,
    certificates: Vec<Vec<u8>>,
}

const PROPERTIES: [&str; 9] = [
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.keystore.type",
    "ssl.keystore.key",
    "ssl.keystore.certificate.chain",
    "ssl.truststore.location",
    "ssl.truststore.password",
    "ssl.truststore.type",
    "ssl.truststore.certificates",
];

pub(super) fn reads(property: &str) -> bool {
    PROPERTIES.contains(&property)
}

/// Takes Java's properties out, and gives librdkafka's. A store's own first bytes tell its type, as they do in Java.
pub(super) fn take(settings: &mut Settings, project: &Path) -> Result<Vec<(String, String)>> {
    let [keys, key_store_password, _, key, chain, trusted, trust_store_password, _, certificates] =
        PROPERTIES.map(|name| settings.remove(name));
    let inline = [("ssl.key.pem", key), ("ssl.certificate.pem", chain), ("ssl.ca.pem", certificates)];
    let mut found: Vec<_> = inline.into_iter().filter_map(|(name, text)| Some((name, text?.value))).collect();
    if let Some(location) = keys {
        let (path, password) =
            (project.join(&location.value), key_store_password.map(|own| own.value).unwrap_or_default());
        let key_password = settings.get("ssl.key.password").map_or(&password, |own| &own.value);
        let (key, chain) = match read(&path, &password, Some(key_password)).at(&location.span)? {
            Err(text) => (text.clone(), text),
            Ok(Store { ref keys, .. }) if let [(key, chain)] = &keys[..] => {
                (pem("PRIVATE KEY", [key]), pem(CERTIFICATE, chain))
            }
            Ok(Store { keys, .. }) => {
                return Err(location
                    .span
                    .error(format!("the key store must hold one private key, but has {}", keys.len())));
            }
        };
        found.extend([("ssl.key.pem", key), ("ssl.certificate.pem", chain)]);
    }
    if let Some(location) = trusted {
        let password = trust_store_password.map(|own| own.value).unwrap_or_default();
        let store = read(&project.join(&location.value), &password, None).at(&location.span)?;
        let text = store.map_or_else(|text| text, |store| pem(CERTIFICATE, &store.certificates));
        if !text.contains("CERTIFICATE-----") {
            return Err(location.span.error("the trust store holds no certificate"));
        }
        found.push(("ssl.ca.pem", text));
    }
    for (_, own) in settings.iter_mut().filter(|(name, own)| name.ends_with(".location") && own.value != "probe") {
        own.value = project.join(&own.value).to_string_lossy().into_owned();
    }
    Ok(found.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// The inner error is the text of a store that is PEM already. Keys are read only if there is a `key_password`.
fn read(path: &Path, password: &str, key_password: Option<&str>) -> Result<Result<Store, String>> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, cause))?;
    let store = match str::from_utf8(&bytes) {
        Ok(text) if text.contains("-----BEGIN") => return Ok(Err(text.to_owned())),
        _ if bytes.starts_with(JKS_MAGIC) => jks(&bytes, password, key_password).map_err(|cause| cause.to_string()),
        _ => pkcs12(&bytes, password, key_password.is_some()).map_err(|cause| cause.to_string()),
    };
    store.map(Ok).map_err(|cause| {
        Error::io("open the store", path, cause).with_hint("check its password; a store is JKS, PKCS#12 or PEM")
    })
}

fn jks(bytes: &[u8], password: &str, key_password: Option<&str>) -> Result<Store, jks::KeyStoreError> {
    let (mut file, mut store) = (jks::KeyStore::new(), Store::default());
    match file.load(bytes, password.as_bytes()) {
        // Java too reads certificates without a password, and then leaves the file's digest unchecked.
        Err(jks::KeyStoreError::InvalidDigest) if password.is_empty() => {}
        other => other?,
    }
    for alias in file.aliases() {
        if !file.is_private_key_entry(&alias) {
            store.certificates.push(file.get_trusted_certificate_entry(&alias)?.certificate.content);
        } else if let Some(password) = key_password {
            let entry = file.get_private_key_entry(&alias, password.as_bytes())?;
            store.keys.push((entry.private_key, entry.certificate_chain.into_iter().map(|own| own.content).collect()));
        } else {
            store
                .certificates
                .extend(file.get_private_key_entry_certificate_chain(&alias)?.into_iter().map(|own| own.content));
        }
    }
    Ok(store)
}

fn pkcs12(bytes: &[u8], password: &str, has_keys: bool) -> Result<Store, p12_keystore::error::Error> {
    let (policy, mut store) =
        (if has_keys { Pkcs12ImportPolicy::Strict } else { Pkcs12ImportPolicy::Raw }, Store::default());
    for (_, entry) in p12_keystore::KeyStore::from_pkcs12(bytes, password, policy)?.entries() {
        match entry {
            KeyStoreEntry::PrivateKeyChain(own) => {
                store
                    .keys
                    .push((own.key().as_der().to_vec(), own.certs().iter().map(|own| own.as_der().to_vec()).collect()));
            }
            KeyStoreEntry::Certificate(own) => store.certificates.push(own.as_der().to_vec()),
            KeyStoreEntry::Secret(_) => {}
        }
    }
    Ok(store)
}

fn pem<'d>(label: &str, all: impl IntoIterator<Item = &'d Vec<u8>>) -> String {
    let block = |der: &Vec<u8>| {
        let lines: Vec<String> = der.chunks(48).map(|line| STANDARD.encode(line)).collect();
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
    };
    all.into_iter().map(block).collect()
}
