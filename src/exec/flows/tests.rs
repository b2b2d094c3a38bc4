//! Holds the two back ends of rules to the same answers.

use std::cell::Cell;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::message::{Message, Output};
use super::rules::RulesStep;
use crate::connect::stream::{Content, Control, Event};
use crate::error::Excerpt;
use crate::planner::flows::RulePlan;
use crate::project::flows::{Format, RuleStep};
use crate::script::item::Item;
use crate::script::rules::Rules;
use crate::{Engine, Options};

const BODIES: [&str; 9] = [
    r#"{"a": 2, "b": 2.50, "s": "x", "t": true, "o": {"a": 1, "l": [1, "2"]}, "l": [{"a": 3}]}"#,
    r#"{"a": -7, "b": "4", "s": "", "t": false, "o": {"a": null}, "l": []}"#,
    r#"{"a": 0, "b": 123456789012345678901234567890.5, "s": "é\n\"", "o": 5, "l": [1, 2, 3]}"#,
    r#"{"a": 1e3, "a": 9, "o": {"a": 1}, "o": {"l": true}, "t": null, "s": "10"}"#,
    r#"{"o": [{"a": 1}, {"a": 2}], "t": true, "a": 1, "b": 1}"#,
    r#"{"a": 1, "unread": tru}"#,
    "{}",
    "[]",
    "null",
];

fn value() -> impl Strategy<Value = String> {
    let leaves = "IN.a IN.a IN.b IN.b IN.s IN.t IN.o IN.o.a IN.o.l[>] IN.l IN.l.a IN.l[<] IN.none $v $v.a $w OUT OUT.x OUT.o.a \
                  INPUT.key HEADERS.h Environment.e 0i 3i 1.5 0.10d 'x' '4' true null";
    let leaf = select(Vec::from_iter(leaves.split_whitespace().map(str::to_owned)));
    let nested = leaf.clone().prop_recursive(2, 6, 2, |inner| {
        let operators = Vec::from_iter("+ - * / % || || == == != < >= and or".split(' '));
        let functions = Vec::from_iter("exists empty round toString toNumber size upperCase not -".split(' '));
        prop_oneof![
            (inner.clone(), select(operators), inner.clone())
                .prop_map(|(left, operator, right)| format!("({left} {operator} {right})")),
            (select(functions), inner.clone()).prop_map(|(function, argument)| format!("({function}({argument}))")),
            (select(vec!["coalesce", "contains", "startsWith"]), inner.clone(), inner)
                .prop_map(|(name, a, b)| format!("{name}({a}, {b})")),
        ]
    });
    // Most nested ones fail on most bodies, which would leave few results to compare.
    prop_oneof![2 => leaf, 1 => nested]
}

fn statement() -> impl Strategy<Value = String> {
    let targets = "OUT.x,OUT.x,OUT.y,OUT.z,OUT.o,OUT.o.a,OUT.o.b,OUT.l[+>],OUT.l[>].a,OUT,define v,define w,$v.a,OUTPUT.key,HEADERS.h,Environment.e";
    let assignment =
        (select(Vec::from_iter(targets.split(','))), value()).prop_map(|(target, value)| format!("{target} = {value}"));
    assignment.prop_recursive(2, 6, 2, |inner| {
        let condition = prop_oneof![4 => value().prop_map(|own| format!("empty({own})")), 1 => value(), 3 => Just("IN.t".to_owned())];
        let block = || prop::collection::vec(inner.clone(), 0..3).prop_map(|all| all.join("\n"));
        (condition, block(), block())
            .prop_map(|(condition, then, otherwise)| format!("if ({condition}) {{ {then} }} else {{ {otherwise} }}"))
    })
}

fn messages() -> Vec<Message> {
    let message = |(turn, body): (usize, &'static str)| {
        let (key, headers) = ((turn % 2 == 0).then(|| "k".into()), vec![("h".to_owned(), Some("7".into()))]);
        let content = Content { body: Some(body.into()), key, headers };
        Message::of(
            Arc::new(Event { topic: "t".into(), partition: 0, offset: 0, timestamp: None, end: 0, content }),
            turn,
        )
    };
    BODIES.into_iter().enumerate().map(message).collect()
}

/// Where a bare line can stand for a message, it must have the same bytes. Gives the number of such lines.
fn compare_lines(step: &RulesStep<'_>, output: &Output) -> usize {
    let compare = |(turn, body): (usize, &str)| {
        let lines = step.apply_to_lines(vec![body.as_bytes()])?;
        let made = output.messages.iter().filter(|own| own.turn == turn);
        let expected = Vec::from_iter(made.map(|own| [own.content.body.as_deref().unwrap(), b"\n"].concat()));
        assert_eq!((lines.count, lines.text), (expected.len(), expected.concat()), "{body}");
        assert!(output.failures.iter().all(|own| own.turn != turn), "{body}");
        Some(lines.count)
    };
    BODIES.into_iter().enumerate().filter_map(compare).sum()
}

#[test]
fn expressions_and_the_interpreter_agree() {
    // The interpreter keeps one of two equal keys, where a copy keeps both.
    let plain = |bytes: &bytes::Bytes| {
        crate::script::item::json::parse(str::from_utf8(bytes).unwrap()).and_then(|item| item.to_bytes())
    };
    let told = |output: Output| {
        let good = output
            .messages
            .into_iter()
            .map(|own| (own.turn, own.content.body.as_ref().map(plain), own.content.key, own.content.headers));
        (Vec::from_iter(good), Vec::from_iter(output.failures.into_iter().map(|own| (own.turn, own.error.to_string()))))
    };
    let (engine, good, lines) = (Engine::in_memory(&Options::default()).unwrap(), Cell::new(0), Cell::new(0));
    let control = Arc::new(Control { until_idle: true, notify: Arc::new(|_| ()), stopped_at: Default::default() });
    let config = Config { cases: 1000, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(statement(), 1..5), |statements| {
        let code = Excerpt::named(
            "rules.tr",
            &format!("define v = IN.o; define w = IN.a; define o = OUT\n{}", statements.join("\n")),
        );
        let (input, output, environment) = (Format::Json, Format::Json, String::new());
        let step = RuleStep {
            rules: code.clone(),
            input,
            output,
            environment,
            keeps_cache: false,
            database: None,
            aggregation: None,
        };
        let [lowered, interpreted] = [true, false].map(|lowers| {
            let rules = Rules::compile(code.clone(), Item::object([("e", Item::text("v"))]), &[]).unwrap();
            let lowered = if lowers { Ok(rules.lower().unwrap()) } else { Err(String::new()) };
            let plan = RulePlan { rules, lowered, statements: Vec::new(), key: None, trigger: None };
            let mut step = RulesStep::new(&step, &plan, true, &engine.0, &control).unwrap();
            let output = step.apply(messages(), None).unwrap();
            lines.set(lines.get() + compare_lines(&step, &output));
            told(output)
        });
        good.set(good.get() + lowered.0.len());
        prop_assert_eq!(lowered, interpreted);
        Ok(())
    });
    outcome.unwrap();
    assert!(good.get() > 2000, "only {} events passed their rules, so little was compared", good.get());
    assert!(lines.get() > 500, "only {} lines took the shortcut, so little was compared", lines.get());
}
