//! The small languages in which nodes name their keys.

use datafusion::logical_expr::{Expr, ident, lit};

use super::document::Attributes;
use crate::error::{Excerpt, Result, Span};
use crate::job::Direction;
use crate::script::{self, Collation, Record, Type};
use crate::text::{Locale, Sensitivity};

#[derive(Clone)]
pub(crate) struct Key {
    pub name: String,
    pub value_type: Type,
    pub direction: Option<Direction>,
    pub collation: Option<Collation>,
    pub span: Span,
}

impl Key {
    /// A column of whole numbers that the planner has added.
    pub fn numbering(name: &str, span: &Span) -> Self {
        Self { name: name.to_owned(), value_type: Type::Long, direction: None, collation: None, span: span.clone() }
    }

    /// The key as it is compared. Arrow orders -0.0 before 0.0; adding zero makes them one.
    pub fn value(&self) -> Expr {
        if self.value_type == Type::Number { ident(&self.name) + lit(0.0) } else { self.collated(ident(&self.name)) }
    }

    pub fn collated(&self, value: Expr) -> Expr {
        self.collation.into_iter().fold(value, |value, collation| script::collation_key(value, collation, &self.span))
    }

    /// For where only equality counts, and not the order or the locale.
    pub fn exact(&self) -> Self {
        Self { direction: None, collation: None, ..self.clone() }
    }
}

/// The key in an attribute. Without one, all rows are one group.
pub(super) fn optional(attributes: &mut Attributes<'_>, name: &'static str, record: &Record) -> Result<Vec<Key>> {
    attributes.text(&[name])?.map_or_else(|| Ok(Vec::new()), |text| list(&text, record))
}

/// A node's own `locale` and `caseSensitive` count for all the text in its key.
pub(super) fn collate(attributes: &mut Attributes<'_>, keys: &mut [Key]) -> Result<()> {
    let locale = attributes.parsed(&["locale"], Locale::parse)?;
    let (uses_locale, tells_case) =
        (attributes.flag(&["useI18N"])? == Some(true), attributes.flag(&["caseSensitive"])? != Some(false));
    if locale.is_some() || uses_locale || !tells_case {
        for key in keys.iter_mut().filter(|key| key.value_type == Type::String) {
            let locale = locale.or(key.collation.map(|own| own.0)).unwrap_or(attributes.parameters.regional.locale);
            key.collation = Some(Collation(locale, if tells_case { Sensitivity::Case } else { Sensitivity::Accents }));
        }
    }
    Ok(())
}

/// `city(a); total(d)`, or plain names.
pub(super) fn list(text: &Excerpt, record: &Record) -> Result<Vec<Key>> {
    let keys: Vec<Key> = text.items(&[';', ':', '|']).iter().map(|item| key(item, record)).collect::<Result<_>>()?;
    if keys.is_empty() { Err(text.error("the key names no field")) } else { Ok(keys) }
}

fn key(item: &Excerpt, record: &Record) -> Result<Key> {
    let is_field = |name: &str| record.fields.iter().any(|field| field.name == name);
    let (name, direction) =
        match item.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).filter(|_| !is_field(item)) {
            None => (item.as_str(), None),
            Some((name, letter)) => match letter.trim().to_ascii_lowercase().as_str() {
                "a" => (name, Some(Direction::Ascending)),
                "d" => (name, Some(Direction::Descending)),
                "i" => (name, Some(Direction::Unchecked)),
                "r" => (name, Some(Direction::Either)),
                _ => {
                    return Err(item
                        .error(format!("unknown direction `({letter})`"))
                        .with_hint("write (a) for ascending or (d) for descending"));
                }
            },
        };
    let name = name.trim().trim_start_matches('$');
    let field = &record.fields[record.position(name, &item.span())?];
    Ok(Key {
        name: field.name.clone(),
        value_type: field.value_type,
        direction,
        collation: field.collation,
        span: item.span(),
    })
}

/// For each slave, its key fields beside the master's.
pub(super) type JoinKeys = Vec<Vec<(Key, Key)>>;

/// `$m1=$s1;$m2=$s2#$m3=$t1` has a group for each slave. `$a;$b#$x;$y` has one for each input, the master's first.
pub(super) fn join(text: &Excerpt, records: &[&Record]) -> Result<JoinKeys> {
    let (master, slaves) = (records[0], &records[1..]);
    let mut groups: Vec<Vec<Excerpt>> = text.split('#').map(|group| text.part(group).items(&[';', ':', '|'])).collect();
    while groups.pop_if(|group| group.is_empty()).is_some() {}
    if groups.first().is_none_or(Vec::is_empty) {
        return Err(text.error("the join key names no field"));
    }
    let is_paired = text.contains('=');
    if groups.len() > slaves.len() + usize::from(!is_paired) {
        return Err(text.error(format!(
            "the join key has {} groups, but the node has {} inputs",
            groups.len(),
            records.len()
        )));
    }
    // An empty or missing group repeats the first.
    let group = |index: usize| groups.get(index).filter(|group| !group.is_empty()).unwrap_or(&groups[0]);
    let pairs = |(index, slave): (usize, &&Record)| -> Result<Vec<(Key, Key)>> {
        if is_paired {
            return group(index)
                .iter()
                .enumerate()
                .map(|(position, item)| pair(item, groups[0].get(position), master, slave))
                .collect();
        }
        if group(index + 1).len() != groups[0].len() {
            return Err(text.error(format!(
                "the key of input {} has {} fields, but the master's has {}",
                index + 1,
                group(index + 1).len(),
                groups[0].len()
            )));
        }
        groups[0]
            .iter()
            .zip(group(index + 1))
            .map(|(ours, theirs)| Ok((key(ours, master)?, key(theirs, slave)?)))
            .collect()
    };
    let mut keys: JoinKeys = slaves.iter().enumerate().map(pairs).collect::<Result<_>>()?;
    keys.iter_mut().flatten().for_each(|(ours, theirs)| theirs.collation = ours.collation);
    check_comparable(&keys).map(|()| keys)
}

pub(super) fn check_comparable(keys: &JoinKeys) -> Result<()> {
    match keys.iter().flatten().find(|(ours, theirs)| ours.value_type.common(theirs.value_type).is_none()) {
        Some((a, b)) => Err(b.span.error(format!(
            "the key `{}` is of type {}, but `{}` is of type {}",
            a.name, a.value_type, b.name, b.value_type
        ))),
        None => Ok(()),
    }
}

/// `$x=` means the same name on the slave, and `=$y` borrows the master's field from the first slave.
fn pair(item: &Excerpt, of_first_slave: Option<&Excerpt>, master: &Record, slave: &Record) -> Result<(Key, Key)> {
    let side = |item: &Excerpt, index: usize| {
        item.split('=').nth(index).map(str::trim).filter(|side| !side.is_empty()).map(|side| item.part(side))
    };
    let ours = side(item, 0).or_else(|| side(of_first_slave?, 0)).filter(|_| item.matches('=').count() <= 1);
    let ours = ours.ok_or_else(|| item.error(format!("expected `$master=$slave`, found `{item}`")))?;
    Ok((key(&ours, master)?, key(&side(item, 1).unwrap_or(ours), slave)?))
}
