//! A flow's steps and their plans, as text for people.

use std::fmt::Write;

use crate::error::Result;
use crate::exec::Environment;
use crate::exec::explain::{explain_plan, indented};
use crate::planner::flows::{FlowPlan, RulePlan, StepPlan};
use crate::project::flows::{Action, Endpoint};

pub(crate) fn explain(plan: &FlowPlan, environment: &Environment) -> Result<String> {
    let (steps, mut text) = (&plan.flow.steps, format!("{}\n", plan.flow.name));
    let place = |endpoint: &Endpoint| match endpoint {
        Endpoint::Kafka { topic, .. } => format!("the topic {topic}"),
        Endpoint::File(path) => environment.project.file_name(path),
        Endpoint::Table(name) => format!("the table {name}"),
    };
    for (step, planned) in steps.iter().zip(&plan.steps) {
        let (what, details) = match (&step.action, planned) {
            (Action::Source(endpoint), _) => (format!("read {}", place(endpoint)), String::new()),
            (Action::Destination { endpoint, .. }, _) => (format!("write {}", place(endpoint)), String::new()),
            (_, StepPlan::Sql(sql)) => ("query".to_owned(), explain_plan(&sql.plan, &environment.sessions)?),
            (_, StepPlan::Rules(rules)) => of_rules(rules),
            _ => continue,
        };
        let next: Vec<&str> = step.next.iter().map(|&next| steps[next].name.as_str()).collect();
        let next = if next.is_empty() { String::new() } else { format!(" -> {}", next.join(", ")) };
        let error = step.error.map_or_else(String::new, |error| format!(" (bad events -> {})", &*steps[error].name));
        _ = write!(text, "  {}: {what}{next}{error}\n{details}", &*step.name);
    }
    Ok(text)
}

fn of_rules(plan: &RulePlan) -> (String, String) {
    let manner = match plan.called().any(|statement| statement.writes) {
        _ if plan.called().next().is_none() => "",
        false if !plan.rules.uses_cache => "; the look-ups of a batch are sent together",
        _ => "; statements run in the order of the events",
    };
    match &plan.lowered {
        Ok(lowered) => ("rules as expressions".to_owned(), indented(&lowered.plan)),
        Err(cause) => ("rules in the interpreter".to_owned(), format!("    because {cause}{manner}\n")),
    }
}
