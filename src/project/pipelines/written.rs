//! The shape of a pipeline's YAML.

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::project::params::Params;
use crate::project::yaml::{Entries, Text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Written {
    // These three are read with those of all other definitions, in `definitions`.
    #[serde(rename = "id")]
    _id: Option<u32>,
    #[serde(rename = "owner")]
    _owner: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(alias = "schedule_cron")]
    pub schedule: Option<Text>,
    pub timezone: Option<Text>,
    pub params: Params,
    pub publish: Publish,
    pub parallel: Option<std::num::NonZeroU16>,
    pub timeout: Option<Text>,
    pub retries: Option<u32>,
    pub retry_delay: Option<Text>,
    pub steps: Entries<WrittenStep>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Publish {
    #[default]
    Each,
    Atomic,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a step such as {transform: NAME}")]
pub(super) struct WrittenStep {
    pub transform: Option<Text>,
    pub model: Option<Text>,
    pub graph: Option<Text>,
    pub compute: Option<Text>,
    pub connection: Option<Text>,
    pub params: Entries<Text>,
    pub after: Inputs,
    pub retries: Option<u32>,
    pub retry_delay: Option<Text>,
    pub timeout: Option<Text>,
    /// Where an editor draws it.
    #[serde(rename = "position")]
    _position: Option<[f64; 2]>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

/// A name, `{step, branch}`, or a list of those.
#[derive(Default)]
pub(super) struct Inputs(pub Vec<Input>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub step: Text,
    #[serde(default, deserialize_with = "present")]
    pub branch: Option<serde_json::Value>,
}

/// An empty `branch:` is a slip, and must not let every code pass.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<serde_json::Value>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl<'de> Deserialize<'de> for Inputs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Inputs;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("the name of a step, {step: NAME, branch: [CODE]}, or a list of those")
            }

            fn visit_unit<E>(self) -> Result<Inputs, E> {
                Ok(Inputs::default())
            }

            fn visit_u64<E: serde::de::Error>(self, name: u64) -> Result<Inputs, E> {
                self.visit_str(&name.to_string())
            }

            fn visit_str<E>(self, name: &str) -> Result<Inputs, E> {
                Ok(Inputs(vec![Input { step: name.to_owned().into(), branch: None }]))
            }

            fn visit_borrowed_str<E: serde::de::Error>(self, name: &'de str) -> Result<Inputs, E> {
                let step = Text::deserialize(serde::de::value::BorrowedStrDeserializer::<E>::new(name))?;
                Ok(Inputs(vec![Input { step, branch: None }]))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Inputs, A::Error> {
                Ok(Inputs(vec![Input::deserialize(MapAccessDeserializer::new(map))?]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Inputs, A::Error> {
                let items = Vec::<Inputs>::deserialize(SeqAccessDeserializer::new(items))?;
                Ok(Inputs(items.into_iter().flat_map(|item| item.0).collect()))
            }
        }
        deserializer.deserialize_any(Reader)
    }
}
