//! Serde's forms for the values in a plan that have none of their own. A cluster's workers get plans so.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Charset, Locale, Regex, Zone};

pub(crate) mod as_text {
    use super::*;

    pub fn serialize<S: Serializer>(value: &impl Display, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(value)
    }

    pub fn deserialize<'d, T: FromStr<Err: Display>, D: Deserializer<'d>>(input: D) -> Result<T, D::Error> {
        String::deserialize(input)?.parse().map_err(D::Error::custom)
    }
}

pub(crate) mod shared {
    use super::*;

    pub fn serialize<S: Serializer>(value: &Arc<impl Serialize>, out: S) -> Result<S::Ok, S::Error> {
        (**value).serialize(out)
    }

    pub fn deserialize<'d, T: Deserialize<'d>, D: Deserializer<'d>>(input: D) -> Result<Arc<T>, D::Error> {
        T::deserialize(input).map(Arc::new)
    }
}

pub(crate) mod bytes {
    use super::*;

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&hex::encode(bytes))
    }

    pub fn deserialize<'d, T: From<Vec<u8>>, D: Deserializer<'d>>(input: D) -> Result<T, D::Error> {
        hex::decode(String::deserialize(input)?).map(T::from).map_err(D::Error::custom)
    }
}

macro_rules! by_name {
    ($($type:ty: $name:path, $parse:path;)*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(&$name(self.clone()))
            }
        }

        impl<'d> Deserialize<'d> for $type {
            fn deserialize<D: Deserializer<'d>>(input: D) -> Result<Self, D::Error> {
                $parse(&String::deserialize(input)?).map_err(D::Error::custom)
            }
        }
    )*};
}

by_name! {
    Charset: Charset::name, Charset::parse;
    Locale: Locale::name, Locale::parse;
    Regex: Regex::into_translated, Regex::of_translated;
    Zone: Zone::name, Zone::parse;
}
