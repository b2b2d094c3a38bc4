//! A flow's file and a file of presets, as YAML has them. Every scalar is text, so `5` and `"5"` are alike.

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::project::yaml::{Entries, Text};

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields)]
pub(super) struct FlowFile {
    pub flow: Option<Flow>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields)]
pub(super) struct DefaultsFile {
    pub defaults: Option<Entries<Settings>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Flow {
    pub name: Text,
    pub steps: Vec<Step>,
    pub commit_interval: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Step {
    pub name: Text,
    #[serde(rename = "type")]
    pub kind: Text,
    pub destination: Option<TextOr<Vec<Text>>>,
    pub error: Option<Text>,
    pub topic: Option<Text>,
    pub config: Option<TextOr<Settings>>,
    #[serde(rename = "override")]
    pub overrides: Option<Settings>,
    pub format: Option<Formats>,
    pub dsl: Option<File>,
    pub database: Option<Database>,
    pub environment_variables: Option<File>,
    pub state_full: Option<Text>,
    pub key: Option<TextOr<File>>,
    pub trigger: Option<Trigger>,
    pub columns: Option<Entries<Text>>,
    pub query: Option<Text>,
}

impl Step {
    /// Of those that only some types take.
    pub fn given_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("topic", self.topic.is_some()),
            ("config", self.config.is_some()),
            ("override", self.overrides.is_some()),
            ("format", self.format.is_some()),
            ("dsl", self.dsl.is_some()),
            ("database", self.database.is_some()),
            ("environmentVariables", self.environment_variables.is_some()),
            ("stateFull", self.state_full.is_some()),
            ("key", self.key.is_some()),
            ("trigger", self.trigger.is_some()),
            ("columns", self.columns.is_some()),
            ("query", self.query.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Formats {
    pub input: Option<Text>,
    pub output: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "`{path: FILE}`")]
pub(super) struct File {
    pub source: Option<Text>,
    pub path: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Database {
    pub config: TextOr<Settings>,
    pub statements: Option<Entries<Text>>,
    pub timeout: Option<Text>,
    pub retry_count: Option<Text>,
    pub retry_interval: Option<Text>,
    pub retry_multiplier: Option<Text>,
    pub type_casting: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trigger {
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    pub count: Option<Text>,
    pub timeout: Option<Text>,
    pub source: Option<Text>,
    pub path: Option<Text>,
    pub dsl: Option<File>,
}

/// Text, or else a map or a list.
pub(super) enum TextOr<T> {
    Text(Text),
    Other(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader<T>(std::marker::PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("text, a map or a list")
            }

            fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
                Ok(TextOr::Text(value.to_string().into()))
            }

            fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(value.to_owned().into()))
            }

            fn visit_borrowed_str<E: serde::de::Error>(self, value: &'de str) -> Result<Self::Value, E> {
                Text::deserialize(serde::de::value::BorrowedStrDeserializer::new(value)).map(TextOr::Text)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(TextOr::Other)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                T::deserialize(SeqAccessDeserializer::new(items)).map(TextOr::Other)
            }
        }
        deserializer.deserialize_any(Reader(std::marker::PhantomData))
    }
}

impl TextOr<Vec<Text>> {
    pub fn all(&self) -> &[Text] {
        match self {
            Self::Text(one) => std::slice::from_ref(one),
            Self::Other(all) => all,
        }
    }
}

/// Of a connection. A later one wins, and `None` removes.
#[derive(Default)]
pub(super) struct Settings {
    pub shared: Vec<(Text, Option<Text>)>,
    pub consumer: Vec<(Text, Option<Text>)>,
    pub producer: Vec<(Text, Option<Text>)>,
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Settings;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("settings of the form `name: value`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Settings, A::Error> {
                let (mut own, mut seen) = (Settings::default(), std::collections::HashSet::new());
                while let Some(name) = map.next_key::<Text>()? {
                    if !seen.insert(name.to_string()) {
                        return Err(serde::de::Error::custom(format_args!("`{}` is given twice", &*name)));
                    }
                    match &*name {
                        "consumer" => {
                            own.consumer.extend(map.next_value::<Option<Settings>>()?.unwrap_or_default().shared)
                        }
                        "producer" => {
                            own.producer.extend(map.next_value::<Option<Settings>>()?.unwrap_or_default().shared)
                        }
                        "<<" => {
                            let base: Settings = map.next_value()?;
                            own.shared.splice(..0, base.shared);
                            own.consumer.splice(..0, base.consumer);
                            own.producer.splice(..0, base.producer);
                        }
                        "bootstrap.servers" => {
                            let servers = map.next_value::<Option<TextOr<Vec<Text>>>>()?;
                            let joined = |list: TextOr<Vec<Text>>| {
                                list.all().iter().map(|own| &**own).collect::<Vec<_>>().join(",")
                            };
                            own.shared.push((name, servers.map(|list| joined(list).into())));
                        }
                        _ => own.shared.push((name, map.next_value()?)),
                    }
                }
                Ok(own)
            }
        }
        deserializer.deserialize_map(Reader)
    }
}
