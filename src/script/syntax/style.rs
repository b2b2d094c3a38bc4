//! Tells which syntax a script has, and hands it to that parser.

use serde::{Deserialize, Serialize};

use super::{Expression, MAX_SCRIPT_BYTES, Program, StatementKind, ctl2, javascript};
use crate::error::{Error, Excerpt, Result};
use crate::text::Regional;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Syntax {
    JavaScript,
    Ctl2,
}

/// All that a result depends on besides the script and its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Style {
    pub syntax: Syntax,
    pub regional: Regional,
}

impl From<Syntax> for Style {
    fn from(syntax: Syntax) -> Self {
        Self { syntax, regional: Regional::default() }
    }
}

impl Style {
    pub fn of(code: &Excerpt, regional: Regional) -> Result<Self> {
        static JAVA: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r"(?m)^\s*public\s+(?:final\s+)?class\s+(\w+)").expect("the pattern is fixed")
        });
        let lines = code.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut marks = lines
            .map_while(|line| line.strip_prefix("//"))
            .filter(|line| line.starts_with('#') || line.starts_with("CTL2"));
        let syntax = match marks.find(|mark| mark.contains("TL")) {
            Some(mark) if mark.starts_with("#TL") || mark.starts_with("#CTL1") => {
                return Err(code.error("CTL1 is not supported; write CTL2 or JavaScript"));
            }
            Some(_) => Syntax::Ctl2,
            None if let Some(class) = JAVA.captures(code).and_then(|found| found.get(1)) => {
                return Err(java_class(&code.part(class.as_str())));
            }
            None => Syntax::JavaScript,
        };
        Ok(Self { syntax, regional })
    }

    pub(in crate::script) fn parse_program(self, code: &Excerpt) -> Result<Program> {
        check_size(code)?;
        match self.syntax {
            Syntax::JavaScript => javascript::parse(code),
            Syntax::Ctl2 => ctl2::parse_program(code, self.regional.zone),
        }
    }

    pub(in crate::script) fn parse_expression(self, code: &Excerpt) -> Result<Expression> {
        check_size(code)?;
        if self.syntax == Syntax::Ctl2 {
            return ctl2::parse_expression(code, self.regional.zone);
        }
        let Program { mut statements, functions } = javascript::parse(code)?;
        match (statements.pop().map(|statement| statement.kind), statements.is_empty() && functions.is_empty()) {
            (Some(StatementKind::Evaluate(expression)), true) => Ok(expression),
            (Some(StatementKind::Assign { .. }), true) => {
                Err(code.error("a filter cannot assign").with_hint("compare with `==`"))
            }
            _ => Err(code.error("a filter is one expression, such as `$in[0].total > 0`")),
        }
    }
}

pub(crate) fn java_class(name: &Excerpt) -> Error {
    name.error(format!("the Java class `{}` is not supported", name.trim())).with_hint("write it in CTL2 or JavaScript")
}

fn check_size(code: &Excerpt) -> Result<()> {
    if code.len() > MAX_SCRIPT_BYTES { Err(code.error("the script is larger than 512 KiB, the limit")) } else { Ok(()) }
}
