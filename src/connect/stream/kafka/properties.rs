//! The properties of Java's clients, as those of librdkafka.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use regex::Regex;

use super::stores;
use crate::connect::stream::BATCH_EVENTS;
use crate::error::{At, Error, Result, Secrets};
use crate::project::flows::{Setting, Settings};
use crate::project::with_variables;

const RENAMED: [(&str, &str); 8] = [
    ("max.request.size", "message.max.bytes"),
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    // These have two names in librdkafka, and a default of ours must not compete with the other.
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("request.required.acks", "acks"),
    ("max.in.flight", "max.in.flight.requests.per.connection"),
    ("message.send.max.retries", "retries"),
];
/// They change no result here.
const IGNORED: [&str; 8] = [
    "enable.auto.commit",
    "auto.commit.interval.ms",
    "max.block.ms",
    "default.api.timeout.ms",
    "ssl.protocol",
    "metadata.max.idle.ms",
    "reconnect.backoff.jitter.ms",
    "exclude.internal.topics",
];

/// For one client.
pub(crate) struct Properties {
    pub(super) values: BTreeMap<String, String>,
    pub(super) batch_events: usize,
    pub(super) secrets: Secrets,
}

impl Properties {
    /// Without secrets or files, so a value that holds `${…}` goes unchecked.
    pub fn check(settings: &Settings, is_consumer: bool) -> Result<()> {
        let mut plain = settings.iter().filter(|(name, setting)| !setting.value.contains("${") && !stores::reads(name));
        plain.try_for_each(|(name, setting)| checked(name, setting, is_consumer).map(drop))
    }

    /// A consumer has a default `group`, and a producer none.
    pub fn of(
        settings: &Settings,
        group: Option<&str>,
        project: &Path,
        vault: &dyn Fn(&str) -> Result<String>,
    ) -> Result<Self> {
        let (mut filled, mut secrets) = (Settings::new(), Secrets::default());
        for (name, Setting { value, span }) in settings {
            let value =
                with_variables(value, &mut |name| vault(name).inspect(|secret| secrets.add(secret))).at(span)?;
            if is_secret(name) {
                secrets.add(&value);
            }
            filled.insert(name.clone(), Setting { value, span: span.clone() });
        }
        let translate = || {
            let mut values = BTreeMap::from_iter(stores::take(&mut filled, project)?);
            for (name, setting) in &filled {
                values.extend(checked(name, setting, group.is_some())?);
            }
            Ok(values)
        };
        let mut values = { translate }().map_err(|error| secrets.mask_error(error))?;
        values.get("sasl.password").into_iter().for_each(|password| secrets.add(password));
        let batch_events = values.remove("max.poll.records").and_then(|count| count.parse().ok());
        add_defaults(&mut values, group);
        Ok(Self { values, batch_events: batch_events.unwrap_or(BATCH_EVENTS), secrets })
    }

    pub(super) fn config(&self) -> ClientConfig {
        let mut config: ClientConfig = self.values.clone().into_iter().collect();
        config.set_log_level(rdkafka::config::RDKafkaLogLevel::Warning);
        config
    }
}

fn add_defaults(values: &mut BTreeMap<String, String>, group: Option<&str>) {
    let number = |name: &str| values.get(name).and_then(|value| value.parse::<u32>().ok());
    let may_be_idempotent = values.get("acks").is_none_or(|acks| acks != "1")
        && number("max.in.flight.requests.per.connection").is_none_or(|count| count <= 5)
        && number("retries") != Some(0)
        && values.get("enable.idempotence").is_none_or(|is_on| is_on.eq_ignore_ascii_case("true"));
    let defaults = match group {
        Some(group) => vec![("group.id", group), ("auto.offset.reset", "earliest")],
        None => vec![
            ("partitioner", "murmur2_random"),
            ("message.timeout.ms", "0"),
            ("message.max.bytes", "1048576"),
            ("queue.buffering.max.kbytes", "262144"),
            ("enable.idempotence", if may_be_idempotent { "true" } else { "false" }),
        ],
    };
    for (name, value) in defaults {
        values.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }
    let fixed = match group {
        Some(_) => vec![
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
        ],
        // Without idempotence, a retry could overtake the next request.
        None if !may_be_idempotent => vec![("max.in.flight.requests.per.connection", "1")],
        None => Vec::new(),
    };
    values.extend(fixed.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
}

fn is_secret(property: &str) -> bool {
    ["password", "secret", "jaas", "key.pem", "keystore.key"].iter().any(|word| property.contains(word))
}

/// As librdkafka takes it.
fn checked(name: &str, Setting { value, span }: &Setting, is_consumer: bool) -> Result<Vec<(String, String)>> {
    // An error with a span shows its line.
    let error = |message: String| {
        if is_secret(name) { Error::invalid(format!("{span}: {message}")) } else { span.error(message) }
    };
    let properties = translated(name, value.trim(), is_consumer).map_err(|(cause, hint)| {
        hint.into_iter().fold(error(format!("the Kafka property `{name}` {cause}")), Error::with_hint)
    })?;
    // A password may start or end with a space.
    let value = |own: String| if name.contains("password") { value.to_owned() } else { own };
    let properties: Vec<_> = properties.into_iter().map(|(name, own)| (name.to_owned(), value(own))).collect();
    match properties.iter().cloned().collect::<ClientConfig>().create_native_config() {
        Ok(_) => Ok(properties),
        // Its line is not shown, since it may be a mistyped password's.
        Err(KafkaError::ClientConfig(_, cause, ..)) if cause.starts_with("No such") => Err(Error::invalid(format!(
            "{span}: the Kafka property `{name}` is not supported: librdkafka has none of that name"
        ))),
        Err(KafkaError::ClientConfig(_, cause, ..)) => {
            Err(error(format!("the Kafka property `{name}`: {}", cause.trim())))
        }
        Err(_) => Err(error(format!("the Kafka property `{name}` holds a zero byte"))),
    }
}

type Refusal = (String, Option<&'static str>);

fn translated<'n>(name: &'n str, value: &str, is_consumer: bool) -> Result<Vec<(&'n str, String)>, Refusal> {
    let refuse = |cause: &str, hint| Err((cause.to_owned(), hint));
    let name = RENAMED.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
    let class = value.rsplit('.').next().unwrap_or_default();
    let value = match name {
        _ if IGNORED.contains(&name) => return Ok(Vec::new()),
        "key.serializer" | "value.serializer" | "key.deserializer" | "value.deserializer"
            if class.starts_with("String") || class.starts_with("Byte") =>
        {
            return Ok(Vec::new());
        }
        "partitioner.class" if class == "DefaultPartitioner" => return Ok(Vec::new()),
        "interceptor.classes" | "metric.reporters" if value.is_empty() => return Ok(Vec::new()),
        "ssl.enabled.protocols" if value.contains("TLSv1.2") => return Ok(Vec::new()),
        "ssl.enabled.protocols" => return refuse("must allow TLSv1.2, which librdkafka cannot turn off", None),
        _ if ["serializer", ".class", ".classes", ".reporters"].iter().any(|ending| name.ends_with(ending)) => {
            return refuse(&format!("names `{value}`, a Java class that Lineal cannot run"), None);
        }
        "secret" => {
            return refuse(
                "is not supported, since its cipher is not published",
                Some("give each password as ${vault:NAME}"),
            );
        }
        "flinkSslConfigPath" => return refuse("is not supported", Some("give the ssl.* properties here")),
        "transactional.id" if !is_consumer => return refuse("is not supported: Kafka to Kafka is at least once", None),
        "acks" if value == "0" && !is_consumer => return refuse("cannot be 0, since events would be lost", None),
        "delivery.report.only.error" => return refuse("is not supported, since every acknowledgement is needed", None),
        "sasl.mechanism" | "sasl.mechanisms" if value.eq_ignore_ascii_case("GSSAPI") => {
            return refuse("cannot be GSSAPI: Kerberos is not built in", None);
        }
        "sasl.jaas.config" => return credentials(value),
        "buffer.memory" => {
            let bytes: u64 = value.parse().map_err(|_| ("is a number of bytes".to_owned(), None))?;
            return Ok(vec![("queue.buffering.max.kbytes", bytes.div_ceil(1024).to_string())]);
        }
        "socket.send.buffer.bytes" | "socket.receive.buffer.bytes" | "connections.max.idle.ms" if value == "-1" => {
            "0".to_owned()
        }
        "auto.offset.reset" if value.eq_ignore_ascii_case("none") => "error".to_owned(),
        "ssl.endpoint.identification.algorithm" if value.is_empty() => "none".to_owned(),
        "partition.assignment.strategy" => value.split(',').map(assignor).collect::<Result<Vec<_>, _>>()?.join(","),
        _ => value.to_owned(),
    };
    Ok(vec![(name, value)])
}

fn assignor(name: &str) -> Result<&str, Refusal> {
    Ok(match name.trim().rsplit('.').next().unwrap_or_default() {
        "RangeAssignor" => "range",
        "RoundRobinAssignor" => "roundrobin",
        "CooperativeStickyAssignor" => "cooperative-sticky",
        own @ ("range" | "roundrobin" | "cooperative-sticky") => own,
        other => {
            return Err((
                format!("names `{other}`, which librdkafka lacks"),
                Some("use range, roundrobin or cooperative-sticky"),
            ));
        }
    })
}

fn credentials(jaas: &str) -> Result<Vec<(&'static str, String)>, Refusal> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#)
            .expect("the pattern is fixed")
    });
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(.)").expect("the pattern is fixed"));
    let module = jaas.split_whitespace().next().unwrap_or_default().rsplit('.').next().unwrap_or_default();
    if !["PlainLoginModule", "ScramLoginModule"].contains(&module) {
        let module = Some(module).filter(|module| module.ends_with("LoginModule")).unwrap_or("another");
        return Err((format!("is read for PlainLoginModule and ScramLoginModule, but not for {module}"), None));
    }
    let option = |(wanted, property): (&str, &'static str)| {
        let found = OPTION.captures_iter(jaas).map(|found| found.extract::<2>().1).find(|[name, _]| *name == wanted);
        found
            .map(|[_, value]| (property, ESCAPE.replace_all(value, "$1").into_owned()))
            .ok_or((format!("has no `{wanted}`"), None))
    };
    [("username", "sasl.username"), ("password", "sasl.password")].into_iter().map(option).collect()
}
