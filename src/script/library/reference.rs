//! Runs the example of every function, and makes the reference page of them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use super::{Function, GROUPS};
use crate::error::{Excerpt, Result, Span};
use crate::job::Sequence;
use crate::script::syntax::Syntax;
use crate::script::{Entry, Lookup, Record, RecordField, Surroundings, Type, evaluate};
use crate::text::Regional;

const PAGE: &str = "docs/functions.md";
const INTRODUCTION: &str = "# Functions

The functions of [scripts](scripts.md). Either syntax may call any of them. In CTL2, `x.trim()` is another way to write
`trim(x)`. Brackets mark optional arguments, and indexes count Unicode characters from 0. A null first argument gives
null, unless the help says otherwise.

Each example runs as a test, and its last expression gives the result. `Item` is a record of `long id`, `string name`,
`integer count`, `number weight`, `decimal price`, `date sold`, `boolean paid` and `byte code`, and the parameter `REGION`
is `north`. This page is [generated](testing.md#scripts) from the functions' declarations.
";

struct Sample;

impl Surroundings for Sample {
    fn regional(&self) -> Regional {
        Regional::default()
    }

    fn import(&self, path: &str, span: &Span) -> Result<Excerpt> {
        Err(span.error(path))
    }

    fn record(&self, name: &str, span: &Span) -> Result<Arc<Record>> {
        let fields = [
            ("id", Type::Long),
            ("name", Type::String),
            ("count", Type::Integer),
            ("weight", Type::Number),
            ("price", Type::decimal(12, 2)),
            ("sold", Type::Date),
            ("paid", Type::Boolean),
            ("code", Type::Bytes),
        ];
        let fields = fields.map(|(name, value_type)| RecordField::new(name, value_type)).into();
        (name == "Item").then(|| Arc::new(Record { name: name.to_owned(), fields })).ok_or_else(|| span.error(name))
    }

    fn sequence(&self, name: &str, span: &Span) -> Result<Sequence> {
        Err(span.error(name))
    }

    fn lookup(&self, name: &str, span: &Span) -> Result<Lookup> {
        Err(span.error(name))
    }

    fn entry(&self, name: &str, span: &Span) -> Result<Entry> {
        Err(span.error(name))
    }

    fn parameter(&self, name: &str, _: &Span) -> Result<Option<String>> {
        Ok(self.parameters().remove(name))
    }

    fn parameters(&self) -> BTreeMap<String, String> {
        BTreeMap::from([("REGION".to_owned(), "north".to_owned())])
    }
}

fn result_of(example: &str, syntax: Syntax) -> String {
    let (statements, last) = example.split_at(example.rfind("; ").map_or(0, |end| end + 2));
    let code = match syntax {
        Syntax::Ctl2 => format!("//#CTL2\nfunction variant getValue() {{ {statements} return {last}; }}"),
        Syntax::JavaScript => format!("function getValue() {{ {statements} return {last}; }}"),
    };
    evaluate(&Excerpt::named("example", &code), &Sample).unwrap_or_else(|error| format!("fails: {}", error.message()))
}

#[test]
fn every_example_gives_its_result() {
    let mut wrong = Vec::new();
    for (_, syntax, parts) in GROUPS {
        for function @ Function { name, help, .. } in parts.iter().copied().flatten() {
            let result = result_of(help.example, *syntax);
            let word = function.shown_name().rsplit(['.', ' ']).next().unwrap();
            if result != help.gives || help.text.is_empty() || !help.example.contains(word) {
                wrong.push(format!("{name}: `{}` gives `{result}`, and should give `{}`", help.example, help.gives));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_reference_page_is_current() {
    let code = |text: &str| match text.replace('|', "\\|") {
        empty if empty.is_empty() => "Empty text".to_owned(),
        text if text.contains('`') => format!("`` {text} ``"),
        text => format!("`{text}`"),
    };
    let mut page = INTRODUCTION.to_owned();
    for (heading, _, parts) in GROUPS {
        write!(page, "\n## {heading}\n\n| Function | Help | Example | Result |\n| --- | --- | --- | --- |\n").unwrap();
        for Function { name, help, .. } in parts.iter().copied().flatten() {
            let name = name.split('(').next().unwrap();
            let call = if help.arguments == "-" { name.to_owned() } else { format!("{name}({})", help.arguments) };
            let cells = [code(&call), help.text.replace('|', "\\|"), code(help.example), code(help.gives)];
            writeln!(page, "| {} |", cells.join(" | ")).unwrap();
        }
    }
    if std::env::var_os("LINEAL_WRITE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).unwrap() == page,
        "{PAGE} is out of date; run this test with LINEAL_WRITE_DOCS=1"
    );
}
