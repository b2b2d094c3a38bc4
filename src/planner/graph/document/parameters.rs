//! Graph parameters, and `${NAME}`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::attributes::{Attributes, unescape};
use super::quotes::{Context, Quotes};
use super::surroundings::OfParameter;
use super::xml::{self, Element};
use super::{local_path, locations};
use crate::error::{At, Error, Excerpt, Result, Span};
use crate::job::Secrets;
use crate::script;
use crate::storage::Vault;
use crate::text::{Locale, Regional, Zone};

const MAX_EXPANSION_BYTES: usize = 1 << 20;
const VAULT: &str = "vault:";
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Parameters {
    given: BTreeMap<String, String>,
    declared: BTreeMap<String, Declared>,
    resolved: RefCell<HashMap<String, Resolved>>,
    vault: Option<Vault>,
    is_onebridge: bool,
    project: PathBuf,
    /// Those that it has read parameters from.
    pub(super) files: Vec<PathBuf>,
    /// What has been taken from the vault.
    taken: RefCell<Vec<String>>,
    /// From `DEFAULT_TIME_ZONE` and `DEFAULT_LOCALE`.
    pub regional: Regional,
    /// Whether [`Self::all`] is under way, which a computed value may call again.
    is_listing: Cell<bool>,
}

struct Declared {
    /// `None` if the caller must give one.
    value: Option<Excerpt>,
    /// Whether the value is a script that computes it.
    is_computed: bool,
    is_secure: bool,
    /// The `scopeNonce` of its file.
    scope: Option<String>,
    span: Span,
}

#[derive(Clone)]
struct Resolved {
    text: String,
    is_from_outside: bool,
}

impl Parameters {
    /// The caller's values come first, then those in the graph, then those in files in their order.
    pub fn read(
        elements: &[&Element],
        given: &BTreeMap<String, String>,
        project: &Path,
        scope: Option<&str>,
        vault: &Vault,
        root: &Element,
    ) -> Result<Self> {
        let (graph, is_onebridge) = (&root.span, super::is_onebridge(root));
        let mut parameters = Self {
            given: given.clone(),
            vault: Some(vault.clone()),
            is_onebridge,
            project: project.to_owned(),
            ..Self::default()
        };
        parameters.declare_all(elements, project, scope, 0).map_err(|error| parameters.secrets().mask_error(error))?;
        parameters.resolved.take();
        let is_missing = |(name, declared): &(&String, &Declared)| {
            declared.value.is_none()
                && !given.contains_key(*name)
                && matches!(parameters.stored(name, declared), Ok(None))
        };
        if let Some((name, declared)) = parameters.declared.iter().find(is_missing) {
            let error = declared.span.error(format!("the parameter `{name}` is required"));
            return Err(error.with_hint(format!("give it with -p {name}=VALUE")));
        }
        parameters.regional = Regional {
            zone: parameters.setting("DEFAULT_TIME_ZONE", Zone::parse, graph)?,
            locale: parameters.setting("DEFAULT_LOCALE", Locale::parse, graph)?,
        };
        Ok(parameters)
    }

    fn setting<T: Default>(&self, name: &str, parse: fn(&str) -> Result<T, String>, graph: &Span) -> Result<T> {
        let span = self.declared.get(name).map_or(graph, |declared| &declared.span);
        let text = self.optional(name, span, &[])?.filter(|text| !text.trim().is_empty());
        let parsed = text.map_or_else(|| Ok(T::default()), |text| parse(&text));
        parsed.map_err(|cause| self.secrets().mask_error(span.error(format!("`{name}`: {cause}"))))
    }

    fn declare_all(&mut self, elements: &[&Element], project: &Path, scope: Option<&str>, depth: usize) -> Result<()> {
        let (files, inline): (Vec<&Element>, _) = elements
            .iter()
            .partition(|element| element.attributes.iter().any(|(name, _)| name.eq_ignore_ascii_case("fileURL")));
        let mut names = std::collections::HashSet::new();
        for element in inline {
            let (name, declared) = self.declaration(element)?;
            if !names.insert(name.clone()) {
                return Err(declared.span.error(format!("the parameter `{name}` is declared twice")));
            }
            self.declared.entry(name).or_insert(Declared { scope: scope.map(str::to_owned), ..declared });
        }
        for element in files {
            let mut attributes = Attributes::of(element, self)?;
            let url = attributes.required(&["fileURL"])?;
            attributes.ignore(&["id"]);
            attributes.finish()?;
            if depth >= 4 {
                return Err(url.error("parameter files include one another more than 4 levels deep, the limit"));
            }
            self.include(&project.join(local_path(&url)?), project, depth).at(&url.span())?;
        }
        Ok(())
    }

    fn declaration(&self, element: &Element) -> Result<(String, Declared)> {
        let mut attributes = Attributes::of(element, self)?;
        if element.is("GraphParameterFile") {
            attributes.required(&["fileURL"])?;
        }
        let name = attributes.raw(&["name"])?.filter(|name| !name.is_empty());
        let name = attributes.present(name, "name")?;
        if name.contains("${") {
            return Err(name.error(format!("the name of a parameter cannot contain `${{`, as `{name}` does")));
        }
        let script = attributes.raw(&["dynamicValue"])?.filter(|script| !script.trim().is_empty());
        let mut value = script.or(attributes.raw(&["value"])?).cloned();
        let [public, required, is_secure] = [["public"], ["required"], ["secure"]].map(|flag| attributes.flag(&flag));
        let (public, required) = (public?.unwrap_or(false), required?.unwrap_or(false));
        attributes.ignore(&["id", "label", "category", "defaultHint"]);
        attributes.finish()?;
        if !public && value.is_none() {
            if self.is_onebridge {
                return Err(name.error(format!("the parameter `{name}` is not public, so it needs a `value`")));
            }
            value = Some(name.part(&name[..0]));
        }
        value.take_if(|value| public && required && (self.is_onebridge || value.is_empty()));
        Ok((
            name.to_string(),
            Declared {
                value,
                is_computed: script.is_some(),
                is_secure: is_secure?.unwrap_or(false),
                scope: None,
                span: name.span(),
            },
        ))
    }

    /// A file is XML or, in older projects, `NAME=value` lines.
    fn include(&mut self, path: &Path, project: &Path, depth: usize) -> Result<()> {
        let source = xml::read_source(path)?;
        self.files.push(path.to_owned());
        if source.text.trim_start().starts_with('<') {
            let root = xml::parse(&source, "GraphParameters")?;
            return self.declare_all(&super::parameter_elements(&root)?, project, scope_of(&root), depth + 1);
        }
        // In reverse, because the last line of a name wins.
        for line in Excerpt::whole(&source).items(&['\n']).iter().rev().filter(|line| !line.starts_with(['#', '!'])) {
            let (name, value) = line.split_once(['=', ':']).ok_or_else(|| line.error("expected NAME=value"))?;
            let value = line.part(value.trim());
            let plain = unescape(&value.replace("\\:", ":").replace("\\=", "="));
            let value = if plain == *value { value } else { value.replacing(&[(0..value.len(), plain)]) };
            self.declared.entry(name.trim().to_owned()).or_insert(Declared {
                value: Some(value),
                is_computed: false,
                is_secure: false,
                scope: None,
                span: line.span(),
            });
        }
        Ok(())
    }

    /// The values that the caller gave for secure parameters, and those taken from the vault so far.
    pub fn secrets(&self) -> Secrets {
        let secure = self.declared.iter().filter(|(_, declared)| declared.is_secure);
        let spellings = |value: &String| locations::spellings(value, &self.project);
        secure.filter_map(|(name, _)| self.given.get(name)).chain(&*self.taken.borrow()).flat_map(spellings).collect()
    }

    /// The vault's entry for a secure parameter.
    fn stored(&self, name: &str, declared: &Declared) -> Result<Option<String>> {
        let Some(vault) = self.vault.as_ref().filter(|_| declared.is_secure) else { return Ok(None) };
        declared.scope.as_ref().map_or_else(|| vault.get(name), |nonce| vault.of_scope(nonce).get(name))
    }

    fn secret(&self, text: String) -> Resolved {
        self.taken.borrow_mut().push(text.clone());
        Resolved { text, is_from_outside: true }
    }

    /// A value that nothing declares or uses is probably a mistyped name.
    pub fn check_all_given_are_known(&self) -> Result<()> {
        let resolved = self.resolved.borrow();
        match self.given.keys().find(|name| !self.declared.contains_key(*name) && !resolved.contains_key(*name)) {
            Some(name) => {
                Err(Error::invalid(format!("the graph has no parameter `{name}`"))
                    .suggesting(name, self.declared.keys()))
            }
            None => Ok(()),
        }
    }

    /// `within` are the parameters whose values are being worked out.
    pub(super) fn optional(&self, name: &str, used_at: &Span, within: &[String]) -> Result<Option<String>> {
        let exists = self.given.contains_key(name) || self.declared.contains_key(name) || std::env::var(name).is_ok();
        exists.then(|| Ok(self.resolve(name, used_at, &mut within.to_vec())?.text)).transpose()
    }

    /// Those that have a value which holds no secret.
    pub(super) fn all(&self, within: &[String]) -> BTreeMap<String, String> {
        let (was_listing, mut all) = (self.is_listing.replace(true), self.given.clone());
        for (name, declared) in self.declared.iter().filter(|(_, declared)| !declared.is_secure) {
            let value = match was_listing {
                true => self.resolved.borrow().get(name).cloned(),
                false => self.resolve(name, &declared.span, &mut within.to_vec()).ok(),
            };
            all.extend(value.map(|value| (name.clone(), value.text)));
        }
        self.is_listing.set(was_listing);
        let secrets = self.secrets();
        all.retain(|_, value| secrets.mask(value) == *value);
        all
    }

    pub fn fill_in(&self, text: &Excerpt, quotes: Quotes) -> Result<Excerpt> {
        Ok(self.expand(text, quotes, &mut Vec::new())?.0)
    }

    /// Also tells whether any part came from outside the graph.
    fn expand(&self, text: &Excerpt, quotes: Quotes, within: &mut Vec<String>) -> Result<(Excerpt, bool)> {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"`\s*\w+\([^`]*\)\s*`").expect("the pattern is fixed"));
        if self.is_onebridge || !matches!(quotes, Quotes::None) || !CALL.is_match(text) {
            return self.substitute(text, quotes, within);
        }
        // CloverETL computes a CTL2 call in back quotes. Each value is put in once, so none is taken for code or a reference.
        let (mut pieces, mut done) = (Vec::new(), 0);
        for range in CALL.find_iter(text).map(|found| found.range()).chain(std::iter::once(text.len()..text.len())) {
            let plain = std::mem::replace(&mut done, range.end)..range.start;
            pieces.push((plain.clone(), self.substitute(&text.part(&text[plain]), quotes, within)?.0.to_string()));
            if !range.is_empty() {
                let (call, last) = (text.part(&text[range.clone()]), range.len() - 1);
                let ends = [(0..1, "//#CTL2\nfunction variant getValue() { return "), (last..last + 1, "; }")];
                let (code, _) = self.substitute(
                    &call.replacing(&ends.map(|(at, own)| (at, own.to_owned()))),
                    Quotes::Script,
                    within,
                )?;
                pieces.push((range, script::evaluate(&code, &OfParameter { parameters: self, within })?));
            }
        }
        Ok((text.replacing(&pieces), true))
    }

    fn substitute(&self, text: &Excerpt, quotes: Quotes, within: &mut Vec<String>) -> Result<(Excerpt, bool)> {
        static NESTED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^((?:\w*\$\{\w+\})+\w*)\}").expect("the pattern is fixed"));
        let (mut replacements, mut added, mut is_from_outside) = (Vec::new(), 0, false);
        let (mut context, mut done) = (Context::Code, 0);
        while let Some(start) = text[done..].find("${").map(|found| done + found) {
            context = context.after(&text[done..start], quotes);
            done = start + 2;
            let rest = &text[done..text.floor_char_boundary(done + 256)];
            let Some((written, _)) = rest.split_once('}') else { continue };
            // As in `${DIR_${STAGE}}`.
            let nested = NESTED
                .captures(rest)
                .and_then(|found| found.get(1))
                .filter(|_| !matches!(context, Context::Comment(_) | Context::Literal('`')));
            let inner =
                nested.map(|found| self.substitute(&text.part(found.as_str()), Quotes::None, within)).transpose()?;
            let (written, name) = match (nested, &inner) {
                (Some(found), Some((name, _))) if !name.starts_with(VAULT) => (found.as_str(), name.as_str()),
                _ => (written, written),
            };
            let is_secret = name.starts_with(VAULT) && !matches!(context, Context::Comment(_));
            let is_known = is_secret || self.declared.contains_key(name) || self.given.contains_key(name);
            let is_identifier =
                !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || character == '_');
            // In a JavaScript template, `${x}` may be the script's own.
            if !is_known && (!is_identifier || matches!(context, Context::Comment(_) | Context::Literal('`'))) {
                continue;
            }
            let range = start..done + written.len() + 1;
            let value = self.resolve(name, &text.span_of(range.clone()), within)?;
            added += value.text.len();
            if added > MAX_EXPANSION_BYTES {
                return Err(text.span_of(range).error("parameters expand to more than 1 MiB, the limit"));
            }
            is_from_outside |= value.is_from_outside;
            done = range.end;
            replacements
                .push((range, if value.is_from_outside { context.escape(&value.text, quotes) } else { value.text }));
        }
        Ok((text.replacing(&replacements), is_from_outside))
    }

    fn resolve(&self, name: &str, used_at: &Span, within: &mut Vec<String>) -> Result<Resolved> {
        if let Some(known) = self.resolved.borrow().get(name) {
            return Ok(known.clone());
        }
        if within.iter().any(|outer| outer == name) {
            return Err(
                used_at.error(format!("parameters refer to each other in a cycle: {} -> {name}", within.join(" -> ")))
            );
        }
        if within.len() >= MAX_DEPTH {
            return Err(
                used_at.error(format!("parameters refer to each other more than {MAX_DEPTH} levels deep, the limit"))
            );
        }
        let resolved = match (self.given.get(name), self.declared.get(name)) {
            (Some(text), _) => Resolved { text: text.clone(), is_from_outside: true },
            (None, None) if let Some((entry, vault)) = name.strip_prefix(VAULT).zip(self.vault.as_ref()) => {
                self.secret(vault.required(entry).at(used_at)?)
            }
            (_, Some(declared))
                if declared.value.as_ref().is_none_or(|value| declared.is_secure && !value.starts_with("${vault:")) =>
            {
                let scope =
                    declared.scope.as_ref().map(|nonce| format!(" --scope {}", shell_word(nonce))).unwrap_or_default();
                let lacking = || {
                    used_at.error(format!("the parameter `{name}` is secure or required, and the caller gave no value")).with_hint(format!(
                        "an encrypted value cannot be read; give it with -p {name}=VALUE, or enter it again with: lineal vault set {}{scope}", shell_word(name)
                    ))
                };
                self.secret(self.stored(name, declared).at(used_at)?.ok_or_else(lacking)?)
            }
            (_, Some(Declared { value: Some(code), is_computed: true, .. })) => {
                within.push(name.to_owned());
                let (code, _) = self.expand(code, Quotes::Script, within)?;
                let text = script::evaluate(&code, &OfParameter { parameters: self, within })?;
                within.pop();
                // The script may have read a value from outside.
                Resolved { text, is_from_outside: true }
            }
            (_, Some(Declared { value: Some(value), .. })) => {
                within.push(name.to_owned());
                let (text, is_from_outside) = self.expand(value, Quotes::None, within)?;
                within.pop();
                Resolved { text: text.to_string(), is_from_outside }
            }
            _ => match std::env::var(name) {
                Ok(text) => Resolved { text, is_from_outside: true },
                Err(_) => {
                    return Err(used_at
                        .error(format!("unknown parameter `{name}`"))
                        .suggesting(name, BTreeSet::from_iter(self.declared.keys().chain(self.given.keys()))));
                }
            },
        };
        self.resolved.borrow_mut().insert(name.to_owned(), resolved.clone());
        Ok(resolved)
    }
}

/// Of a `GraphParameters` element.
pub(super) fn scope_of(element: &Element) -> Option<&str> {
    element.attributes.iter().find(|(name, _)| name.eq_ignore_ascii_case("scopeNonce")).map(|(_, nonce)| nonce.as_str())
}

/// For a command that the user will paste.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|character| character.is_alphanumeric() || "_-.+/=".contains(character));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
