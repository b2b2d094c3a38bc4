//! Reads what one step of a flow does.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::written::{self, DefaultsFile, TextOr};
use super::{Action, Aggregation, Columns, Database, Endpoint, Format, Policy, RuleStep, Setting, Settings, variables};
use crate::error::{At, Error, Excerpt, Result, Source, Span};
use crate::project::yaml::{Entries, Text};
use crate::project::{Project, TableName, with_variables};

const RULE_KEYS: [&str; 5] = ["format", "dsl", "database", "environmentVariables", "stateFull"];
const POSTGRES_DRIVER: &str = "org.postgresql.Driver";

pub(super) struct Reader<'r> {
    pub source: &'r Arc<Source>,
    pub path: &'r Path,
    pub project: &'r Project,
    pub defaults: Option<&'r (Arc<Source>, DefaultsFile)>,
    pub needs_presets: bool,
}

impl Reader<'_> {
    pub fn text(&self, text: &Text) -> Excerpt {
        text.excerpt(self.source)
    }

    fn parsed<T>(&self, text: &Option<Text>, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let parse =
            |text: &Text| read(text.trim()).ok_or_else(|| self.text(text).error(format!("{what}, not `{}`", &**text)));
        text.as_ref().map(parse).transpose()
    }

    pub fn milliseconds(&self, text: &Option<Text>, name: &str) -> Result<Option<Duration>> {
        let read = |text: &str| text.parse::<u32>().ok().map(|count| Duration::from_millis(count.into()));
        self.parsed(text, &format!("`{name}` is a whole number of milliseconds"), read)
    }

    fn flag(&self, text: &Option<Text>, name: &str) -> Result<bool> {
        let flag = self.parsed(text, &format!("`{name}` is true or false"), |text| text.to_lowercase().parse().ok());
        flag.map(Option::unwrap_or_default)
    }

    pub fn action(&self, step: &written::Step) -> Result<Action> {
        let (name, kind) = (self.text(&step.name), step.kind.to_lowercase());
        let keys = match kind.as_str() {
            "source" => vec!["topic", "config", "override"],
            "destination" => vec!["topic", "config", "override", "columns"],
            "dsl" => RULE_KEYS.to_vec(),
            "aggregation" => [&RULE_KEYS[..], &["key", "trigger"]].concat(),
            "sql" => vec!["columns", "query"],
            _ => {
                let error = self.text(&step.kind).error(format!("unknown type of step `{}`", &*step.kind));
                return Err(error.suggesting(&kind, ["source", "dsl", "aggregation", "sql", "destination"]));
            }
        };
        if let Some(key) = step.given_keys().find(|key| !keys.contains(key)) {
            return Err(name.error(format!("a step of the type `{kind}` takes no `{key}`")));
        }
        let needs = |key: &str| name.error(format!("the step `{}` needs `{key}`", &*name));
        let columns = step.columns.as_ref().map(|columns| self.pairs(columns)).transpose()?;
        Ok(match kind.as_str() {
            "source" => {
                Action::Source(self.endpoint(step, step.config.as_ref().ok_or_else(|| needs("config"))?, true)?)
            }
            "destination" => match self.endpoint(step, step.config.as_ref().ok_or_else(|| needs("config"))?, false)? {
                Endpoint::File(_) | Endpoint::Kafka { settings: Some(_), .. } if columns.is_some() => {
                    return Err(name.error("only a destination that is a table takes `columns`"));
                }
                endpoint => Action::Destination { endpoint, columns },
            },
            "sql" => Action::Sql {
                columns: columns
                    .ok_or_else(|| needs("columns").with_hint("as in `columns: {id: bigint, name: text}`"))?,
                query: self.text(step.query.as_ref().ok_or_else(|| needs("query"))?),
            },
            _ => {
                let trigger = (kind == "aggregation").then(|| step.trigger.as_ref().ok_or_else(|| needs("trigger")));
                let aggregation = trigger.map(|trigger| self.aggregation(step, trigger?)).transpose()?;
                let rules = self.rules(step.dsl.as_ref().ok_or_else(|| needs("dsl"))?)?;
                Action::Rules(Box::new(self.rule_step(step, rules, aggregation)?))
            }
        })
    }

    fn pairs(&self, entries: &Entries<Text>) -> Result<Columns> {
        let mut seen = std::collections::HashSet::new();
        let pair = |(name, value): &(Text, Text)| match seen.insert(name.to_string()) {
            true => Ok((self.text(name), self.text(value))),
            false => Err(self.text(name).error(format!("`{}` is given twice", &**name))),
        };
        entries.0.iter().map(pair).collect()
    }

    /// `None` for a preset that may be left unknown.
    fn settings(
        &self,
        config: &TextOr<written::Settings>,
        overrides: Option<&written::Settings>,
        is_consumer: bool,
    ) -> Result<Option<Settings>> {
        let base = match config {
            TextOr::Other(own) => (self.source, own),
            TextOr::Text(_) if !self.needs_presets => return Ok(None),
            TextOr::Text(name) => self.preset(name)?,
        };
        let mut settings = Settings::new();
        for (source, layer) in [base].into_iter().chain(overrides.map(|own| (self.source, own))) {
            for (name, value) in layer.shared.iter().chain(if is_consumer { &layer.consumer } else { &layer.producer })
            {
                let setting =
                    value.as_ref().map(|value| Setting { value: value.to_string(), span: name.excerpt(source).span() });
                settings.remove(&**name);
                settings.extend(setting.map(|setting| (name.to_string(), setting)));
            }
        }
        Ok(Some(settings))
    }

    fn preset(&self, name: &Text) -> Result<(&Arc<Source>, &written::Settings)> {
        let unknown = || self.text(name).error(format!("unknown preset `{}`", &**name));
        let (source, file) = self.defaults.ok_or_else(|| unknown().with_hint("give its file with --defaults"))?;
        let presets = file.defaults.as_ref().map_or(&[][..], |presets| &presets.0);
        match &presets.iter().filter(|preset| *preset.0 == **name).collect::<Vec<_>>()[..] {
            [] => Err(unknown().suggesting(name, presets.iter().map(|preset| &*preset.0))),
            [only] => Ok((source, &only.1)),
            [_, again, ..] => Err(again.0.excerpt(source).error(format!("two presets are named `{}`", &**name))),
        }
    }

    fn endpoint(&self, step: &written::Step, config: &TextOr<written::Settings>, is_source: bool) -> Result<Endpoint> {
        let name = self.text(&step.name);
        let needs = |key: &str| name.error(format!("the step `{}` needs `{key}`", &*name));
        let topic = || {
            let topic = step.topic.as_ref().ok_or_else(|| needs("topic"))?;
            let (span, topic) = (self.text(topic).span(), plain(topic, &self.text(topic).span())?);
            check_topic(&topic).map(|()| topic).map_err(|cause| span.error(cause))
        };
        let Some(mut settings) = self.settings(config, step.overrides.as_ref(), is_source)? else {
            return Ok(Endpoint::Kafka { topic: topic().unwrap_or_else(|_| name.to_string()), settings: None });
        };
        let kind = settings
            .remove("type")
            .ok_or_else(|| needs("type").with_hint("its `config` is of the type kafka, file or table"))?;
        let mut only = |key: &'static str| {
            let found = settings.remove(key);
            if let Some((other, Setting { span, .. })) = settings.first_key_value() {
                return Err(span.error(format!("a {} has no setting `{other}`", kind.value)).suggesting(other, [key]));
            }
            found.ok_or_else(|| needs(key)).and_then(|found| plain(&found.value, &found.span))
        };
        match kind.value.to_lowercase().as_str() {
            "file" => Ok(Endpoint::File(self.project.root.join(only("path")?))),
            "table" if !is_source => match TableName::parse(&only("table")?) {
                Some(table) if table.connection.is_none() => Ok(Endpoint::Table(table)),
                _ => Err(name
                    .error("a flow writes stored tables only")
                    .with_hint("a `database` statement can write to PostgreSQL")),
            },
            "kafka" if !settings.contains_key("bootstrap.servers") => Err(needs("bootstrap.servers")),
            "kafka" => Ok(Endpoint::Kafka { topic: topic()?, settings: Some(settings) }),
            other => {
                let (role, kinds) =
                    if is_source { ("source", "kafka or file") } else { ("destination", "kafka, file or table") };
                Err(name.error(format!("the type of a {role} is {kinds}, not `{other}`")))
            }
        }
    }

    fn find(&self, source: &Option<Text>, path: &Text) -> Result<std::path::PathBuf> {
        self.parsed(source, "`source` can only be `file`", |kind| kind.eq_ignore_ascii_case("file").then_some(()))?;
        let folders = [&self.project.root, self.path.parent().unwrap_or(self.path)];
        let found = folders.into_iter().map(|folder| folder.join(&**path)).find(|path| path.is_file());
        found.ok_or_else(|| {
            self.text(path).error(format!("there is no file `{}` in the project or beside the flow", &**path))
        })
    }

    fn rules_at(&self, source: &Option<Text>, path: &Text) -> Result<Excerpt> {
        Ok(Excerpt::whole(&Source::read(&self.find(source, path)?, |_| encoding_rs::UTF_8)?))
    }

    fn rules(&self, file: &written::File) -> Result<Excerpt> {
        self.rules_at(&file.source, &file.path)
    }

    fn rule_step(&self, step: &written::Step, rules: Excerpt, aggregation: Option<Aggregation>) -> Result<RuleStep> {
        let format = |choose: fn(&written::Formats) -> &Option<Text>| {
            let read = |name: &str| match name.to_lowercase().as_str() {
                "json" => Some(Format::Json),
                "xml" => Some(Format::Xml),
                "text" => Some(Format::Text),
                _ => None,
            };
            self.parsed(step.format.as_ref().map_or(&None, choose), "a format is json, xml or text", read)
        };
        let environment =
            step.environment_variables.as_ref().map(|file| variables::read(&self.find(&file.source, &file.path)?));
        Ok(RuleStep {
            rules,
            input: format(|formats| &formats.input)?.unwrap_or_default(),
            output: format(|formats| &formats.output)?.unwrap_or_default(),
            environment: environment.unwrap_or_else(|| Ok("{}".to_owned()))?,
            keeps_cache: self.flag(&step.state_full, "stateFull")?,
            database: step.database.as_ref().map(|database| self.database(database, &step.name)).transpose()?,
            aggregation,
        })
    }

    fn database(&self, database: &written::Database, step: &Text) -> Result<Database> {
        let mut settings = self.settings(&database.config, None, true)?;
        if let Some(settings) = &mut settings {
            check_postgres(settings, &self.text(step).span())?;
        }
        let at_least_one = |text: &str| text.parse().ok().filter(|factor: &f64| (1.0..=1000.0).contains(factor));
        let policy = Policy {
            timeout: self.milliseconds(&database.timeout, "timeout")?.unwrap_or(Duration::from_secs(30)),
            retries: self
                .parsed(&database.retry_count, "`retryCount` is a whole number", |text| text.parse().ok())?
                .unwrap_or(3),
            interval: self
                .milliseconds(&database.retry_interval, "retryInterval")?
                .unwrap_or(Duration::from_millis(500)),
            multiplier: self
                .parsed(&database.retry_multiplier, "`retryMultiplier` is from 1 to 1000", at_least_one)?
                .unwrap_or(2.0),
            casts: self.flag(&database.type_casting, "typeCasting")?,
        };
        let name = if let TextOr::Text(preset) = &database.config { preset } else { step }.to_string();
        let statements = database.statements.as_ref().map(|all| self.pairs(all)).transpose()?.unwrap_or_default();
        Ok(Database { name, settings, statements, policy })
    }

    fn aggregation(&self, step: &written::Step, trigger: &written::Trigger) -> Result<Aggregation> {
        let place = self.text(trigger.kind.as_ref().unwrap_or(&step.name));
        let positive = |text: &str| text.parse().ok().filter(|count| *count > 0);
        let count = self.parsed(&trigger.count, "`count` is a whole number above 0", positive)?;
        let rule = match (&trigger.dsl, &trigger.path) {
            (Some(file), _) => Some(self.rules(file)?),
            (None, path) => path.as_ref().map(|path| self.rules_at(&trigger.source, path)).transpose()?,
        };
        let timeout = self.milliseconds(&trigger.timeout, "timeout")?;
        match (trigger.kind.as_ref().map(|kind| kind.to_lowercase()).as_deref(), count, &rule, timeout) {
            (Some("count"), Some(_), None, _)
            | (Some("dsl"), None, Some(_), _)
            | (Some("timeout") | None, None, None, Some(_)) => {}
            (Some("count"), ..) => return Err(place.error("a trigger of this type needs `count`, and takes no `path`")),
            (Some("dsl"), ..) => return Err(place.error("a trigger of this type needs `path`, and takes no `count`")),
            (Some("timeout"), ..) => {
                return Err(place.error("a trigger of this type needs `timeout`, and takes nothing else"));
            }
            (None, ..) => return Err(place.error("the trigger needs a `type`: count, dsl or timeout")),
            _ => {
                return Err(place
                    .error(format!("the trigger `{}` is not supported", &*place))
                    .with_hint("use count, dsl or timeout"));
            }
        }
        let key = step.key.as_ref().map(|key| match key {
            TextOr::Other(file) => self.rules(file),
            TextOr::Text(text) => Ok(key_rules(&self.text(text))),
        });
        Ok(Aggregation { key: key.transpose()?, count, rule, timeout })
    }
}

/// A bare path starts at the body.
fn key_rules(key: &Excerpt) -> Excerpt {
    let first = key.split(['.', '[']).next().unwrap_or_default().to_lowercase();
    let is_path = key.chars().all(|own| own.is_alphanumeric() || "_-.[]<>@".contains(own));
    let has_root = first == "in" || (first.len() < key.len() && ["input", "headers", "environment"].contains(&&*first));
    let is_bare = is_path && !has_root;
    key.replacing(&[(0..0, if is_bare { "OUT = IN." } else { "OUT = " }.to_owned())])
}

/// Of a name that lineage and messages show.
fn plain(text: &str, span: &Span) -> Result<String> {
    with_variables(text, &mut |_| Err(Error::invalid("a name or a path is shown, so it cannot hold a secret"))).at(span)
}

pub(crate) fn check_topic(name: &str) -> Result<(), String> {
    let is_legal = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_legal && (1..=249).contains(&name.len()) && ![".", ".."].contains(&name) {
        return Ok(());
    }
    Err(format!(
        "{} is no topic's name, which has up to 249 of a-z, A-Z, 0-9, `.`, `_` and `-`",
        crate::error::shown_value(name)
    ))
}

/// Leaves the settings of a connection.
fn check_postgres(settings: &mut Settings, step: &Span) -> Result<()> {
    let hint = "database statements run on PostgreSQL only";
    if let Some(kind) =
        settings.remove("type").filter(|kind| !["database", "postgres"].contains(&&*kind.value.to_lowercase()))
    {
        return Err(kind
            .span
            .error(format!("the `config` of `database` is of the type database, not `{}`", kind.value)));
    }
    if let Some(driver) = settings.remove("driver").filter(|driver| driver.value != POSTGRES_DRIVER) {
        return Err(driver.span.error(format!("the driver `{}` is not supported", driver.value)).with_hint(hint));
    }
    let url = settings.get("url").ok_or_else(|| step.error("the `config` of `database` needs `url`"))?;
    match url.value.strip_prefix("jdbc:").and_then(|rest| rest.split_once(':')) {
        Some((driver, _)) if driver != "postgresql" => {
            // Its line is not shown, since such a URL may hold a password in any place.
            Err(Error::invalid(format!("{}: the driver `{driver}` is not supported", url.span)).with_hint(hint))
        }
        _ => Ok(()),
    }
}
