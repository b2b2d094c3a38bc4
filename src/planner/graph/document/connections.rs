//! `Connection` elements.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Map;

use super::{Attributes, Document, globals, local_path};
use crate::connect::connections::{Connection, Connections};
use crate::connect::database::Database;
use crate::error::{At, Error, Excerpt, Result, Source};

const SETTINGS: [(&str, &[&str]); 3] =
    [("url", &["dbURL", "url"]), ("user", &["user", "username"]), ("password", &["password"])];

impl Document {
    /// That of the element with this id, or else that of `lineal.yaml` with this name.
    pub fn database(&self, id: &Excerpt, project: &Path, connections: &Connections) -> Result<Arc<dyn Database>> {
        for element in globals(&self.root).filter(|element| element.is("Connection")) {
            let mut attributes = Attributes::of(element, &self.parameters)?;
            if attributes.required(&["id"])?.trim() == id.trim() {
                return self.declared(attributes, id, project, connections).at(&element.span);
            }
        }
        connections.database(id.trim()).at(&id.span())
    }

    /// Its other attributes are for Java's drivers.
    fn declared(
        &self,
        mut attributes: Attributes<'_>,
        id: &str,
        project: &Path,
        connections: &Connections,
    ) -> Result<Arc<dyn Database>> {
        let file = attributes
            .text(&["dbConfig"])?
            .map(|path| self.properties(&project.join(local_path(&path)?)))
            .transpose()?;
        let (file, mut settings) = (file.unwrap_or_default(), Map::new());
        for (setting, names) in SETTINGS {
            let in_file = || names.iter().find_map(|name| file.get(&name.to_lowercase()).cloned());
            settings.extend(
                attributes
                    .text(names)?
                    .map(|value| value.to_string())
                    .or_else(in_file)
                    .map(|value| (setting.to_owned(), value.into())),
            );
        }
        let Some(url) = settings.get("url").and_then(|url| url.as_str()) else {
            return connections.database(attributes.text(&["name"])?.as_ref().map_or(id, |name| name.as_str()).trim());
        };
        if attributes.flag(&["passwordEncrypted"])? == Some(true) {
            return Err(
                Error::invalid("an encrypted password cannot be read").with_hint("give it as a secure parameter")
            );
        }
        let kind = match url.trim().trim_start_matches("jdbc:").split(':').next().unwrap_or_default() {
            "postgres" | "postgresql" => "postgres",
            "clickhouse" | "ch" | "http" | "https" => "clickhouse",
            other => {
                let driver: String = other.chars().take_while(char::is_ascii_alphanumeric).collect();
                return Err(Error::invalid(format!("there is no driver for `{driver}`")).with_hint(
                    "declare an `odbc` connection in lineal.yaml, and give this element its `name` and no URL",
                ));
            }
        };
        settings.insert("type".to_owned(), kind.into());
        let configured = |name: &str| match connections.configure(name, settings.clone(), self.parameters.secrets())? {
            Connection::Database(database) => Ok(database),
            Connection::S3(_) => Err(Error::internal("a graph's connection is not a database")),
        };
        // Its tables are named as the project names them, or else by their address.
        let address = configured(id)?.address();
        let is_same = |name: &String| connections.database(name).is_ok_and(|known| known.address() == address);
        let known = connections.names().unwrap_or_default().into_iter().find(is_same).map(|name| name.to_lowercase());
        configured(&known.unwrap_or_else(|| {
            format!("{}/{}", address.0, address.1.unwrap_or_default()).trim_end_matches('/').to_owned()
        }))
    }

    /// By their names in lower case.
    fn properties(&self, path: &Path) -> Result<BTreeMap<String, String>> {
        let text = Excerpt::whole(&Source::read(path, |_| encoding_rs::UTF_8)?);
        let property = |(name, value): (&str, &str)| {
            let value = self.parameters.fill_in(&text.part(value.trim()), super::Quotes::None)?;
            Ok((
                name.trim().to_lowercase(),
                super::attributes::unescape(&value.replace("\\:", ":").replace("\\=", "=")),
            ))
        };
        text.lines()
            .filter(|line| !line.starts_with(['#', '!']))
            .filter_map(|line| line.split_once('='))
            .map(property)
            .collect()
    }
}
