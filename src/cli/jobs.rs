//! `run`, `check` and `explain`.

use std::io::Write;

use lineal::{Engine, Job, Progress, RunReport, Status};
use serde_json::json;

use super::arguments::JobArguments;
use super::terminal::{self, Watch};
use super::{Failure, Outcome};

fn compile(engine: &Engine, arguments: &JobArguments) -> lineal::Result<Job> {
    let job = engine.compile(&arguments.target, &arguments.parameters())?;
    job.warnings().iter().for_each(|warning| terminal::warn(warning));
    Ok(job)
}

pub fn check(engine: &Engine, arguments: &JobArguments) -> Outcome {
    let job = compile(engine, arguments)?;
    // Optimising finds what lowering alone does not, such as a type error in a query.
    engine.explain(&job)?;
    terminal::say(format_args!("{}: no errors in {} step(s)", arguments.target, job.steps().count()));
    Ok(())
}

pub fn explain(engine: &Engine, arguments: &JobArguments) -> Outcome {
    Ok(std::io::stdout().write_all(engine.explain(&compile(engine, arguments)?)?.as_bytes())?)
}

pub async fn run(engine: lineal::Result<Engine>, arguments: &JobArguments, as_json: bool) -> Outcome {
    let result = async {
        let (engine, progress) = (engine?, Progress::default());
        let job = compile(&engine, arguments)?;
        let _watch = Watch::start(&progress);
        engine.run(&job, &progress).await
    };
    let result = result.await;
    if let Ok(report) = &result {
        tell(report);
    }
    // A closed stdout must not hide a failed run.
    let printed = if as_json { writeln!(std::io::stdout(), "{}", to_json(&result, &arguments.target)) } else { Ok(()) };
    if result?.status == Status::Success { Ok(printed?) } else { Err(Failure::Reported) }
}

fn tell(report: &RunReport) {
    for step in &report.steps {
        step.printed.iter().for_each(|text| terminal::say(text.trim_end()));
        step.warnings.iter().for_each(|warning| terminal::warn(warning));
        match (&step.error, &step.reason) {
            (Some(error), _) => terminal::show_error(error),
            (None, Some(reason)) => terminal::say(format_args!("{}: {}: {reason}", step.name, step.status.as_str())),
            (None, None) => {}
        }
    }
    let outcome =
        if report.status == Status::Success { String::new() } else { format!("{}: ", report.status.as_str()) };
    terminal::say(format_args!(
        "{outcome}{} in {:.2} s",
        terminal::describe(report.rows()),
        report.elapsed.as_secs_f64()
    ));
}

fn to_json(result: &lineal::Result<RunReport>, target: &str) -> serde_json::Value {
    let step = |name: &str, status: Status, rows: u64, reason: Option<String>| json!({"name": name, "status": status.as_str(), "rows": rows, "reason": reason});
    match result {
        Ok(report) => {
            let steps: Vec<_> = report
                .steps
                .iter()
                .map(|done| step(&done.name, done.status, done.rows.written, done.reason.clone()))
                .collect();
            json!({"run_id": report.run_id, "status": report.status.as_str(), "steps": steps})
        }
        Err(error) => {
            json!({"run_id": null, "status": Status::Failed.as_str(), "steps": [step(target, Status::Failed, 0, Some(error.to_string()))]})
        }
    }
}
