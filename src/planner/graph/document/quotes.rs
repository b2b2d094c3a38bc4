//! Keeps the value of a parameter text, wherever in a script or a query it is filled in.

/// The language of the text into which a value goes. Inside one of its string literals, a value from outside the
/// graph is escaped, so that it stays text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quotes {
    None,
    Script,
    Sql,
    /// As ClickHouse has it.
    SqlWithBackslashes,
}

/// Where in a script or a query a reference stands.
#[derive(Clone, Copy)]
pub(super) enum Context {
    Code,
    Literal(char),
    /// With what ends it.
    Comment(&'static str),
}

impl Context {
    pub fn after(mut self, text: &str, quotes: Quotes) -> Self {
        let line_comment = if quotes == Quotes::Script { "//" } else { "--" };
        let mut characters = text.char_indices().filter(|_| quotes != Quotes::None);
        while let Some((at, character)) = characters.next() {
            self = match (self, character) {
                (Self::Code, '"' | '\'' | '`') => Self::Literal(character),
                (Self::Code, _) if text[at..].starts_with(line_comment) => Self::Comment("\n"),
                (Self::Code, _) if text[at..].starts_with("/*") => Self::Comment("*/"),
                (Self::Comment(end), _) if text[..at + character.len_utf8()].ends_with(end) => Self::Code,
                (Self::Literal(quote), _) if character == quote => Self::Code,
                (Self::Literal(_), '\\') if quotes != Quotes::Sql => characters.next().map_or(self, |_| self),
                _ => self,
            };
        }
        self
    }

    pub fn escape(self, value: &str, quotes: Quotes) -> String {
        match self {
            Self::Code => value.to_owned(),
            Self::Comment(_) => String::new(),
            Self::Literal(quote) if quotes == Quotes::Sql => value.replace(quote, &format!("{quote}{quote}")),
            Self::Literal(quote) => {
                let escaped = value
                    .replace('\\', "\\\\")
                    .replace(quote, &format!("\\{quote}"))
                    .replace('\n', "\\n")
                    .replace('\r', "\\r");
                if quote == '`' && quotes == Quotes::Script { escaped.replace('$', "\\$") } else { escaped }
            }
        }
    }
}
