//! `run`, `check`, `explain` and `verify`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use lineal::{Engine, Job, Progress, RunReport, Status, Verification};
use serde_json::json;

use super::arguments::{JobArguments, RunArguments};
use super::sql::{self, Format};
use super::table::{self, Style};
use super::terminal::{self, Watch};
use super::{Failure, Outcome};

fn compile(engine: &Engine, arguments: &JobArguments) -> lineal::Result<Job> {
    let job = engine.compile_all(&arguments.targets(), &arguments.parameters())?;
    job.warnings().iter().for_each(|warning| terminal::warn(warning));
    Ok(job)
}

pub fn check(engine: &Engine, arguments: &JobArguments) -> Outcome {
    // A definition comes before a folder of the same name.
    let findings = match (engine.check(&arguments.targets(), &arguments.parameters()), &arguments.targets()[..]) {
        (Err(_), [folder]) if Path::new(folder).is_dir() && !Path::new(folder).join("model.yaml").exists() => {
            return check_folder(engine, folder, arguments);
        }
        (findings, _) => findings?,
    };
    findings.errors.iter().for_each(terminal::show_error);
    findings.warnings.iter().for_each(|warning| terminal::warn(warning));
    let errors =
        if findings.errors.is_empty() { "no errors".to_owned() } else { format!("{} error(s)", findings.errors.len()) };
    terminal::say(format_args!("{errors} in {} definition(s)", findings.definitions));
    if findings.errors.is_empty() { Ok(()) } else { Err(Failure::Reported) }
}

fn check_folder(engine: &Engine, folder: &str, arguments: &JobArguments) -> Outcome {
    let (reports, mut out) = (engine.check_graphs(folder, &arguments.parameters())?, std::io::stdout().lock());
    let mut graphs_stopped: BTreeMap<&str, BTreeSet<&Path>> = BTreeMap::new();
    for report in &reports {
        let verdict = if report.obstacles.is_empty() { "will run    " } else { "will not run" };
        writeln!(out, "{verdict}  {}", Style::Whole.escape(&report.path.to_string_lossy()))?;
        for obstacle in &report.obstacles {
            let place = obstacle.span().map(|span| format!("{}:{}: ", span.file(), span.line())).unwrap_or_default();
            writeln!(out, "    {}", Style::Whole.escape(&(place + obstacle.message())))?;
            graphs_stopped.entry(obstacle.message()).or_default().insert(&report.path);
        }
    }
    let mut common: Vec<_> = graphs_stopped.into_iter().filter(|(_, graphs)| graphs.len() > 1).collect();
    common.sort_by_key(|(_, graphs)| std::cmp::Reverse(graphs.len()));
    for (index, (message, graphs)) in common.iter().enumerate() {
        let title = if index == 0 { "\nin the way of several graphs:\n" } else { "" };
        writeln!(out, "{title}{:>5}  {}", graphs.len(), Style::Whole.escape(message))?;
    }
    let ready = reports.iter().filter(|report| report.obstacles.is_empty()).count();
    match reports.len() {
        0 => terminal::say(format_args!("error: there is no .grf file in {folder}, and no definition of that name")),
        count => writeln!(out, "\n{ready} of {count} graph(s) will run")?,
    }
    if ready > 0 && ready == reports.len() { Ok(()) } else { Err(Failure::Reported) }
}

pub async fn check_connections(engine: &Engine) -> Outcome {
    let answers = engine.check_connections().await?;
    for lineal::ConnectionReport { name, answer, .. } in &answers {
        match answer {
            Ok(server) => terminal::say(format_args!("{name}: ok, {server}")),
            Err(error) => terminal::show_error(error),
        }
    }
    let failed = answers.iter().filter(|report| report.answer.is_err()).count();
    terminal::say(format_args!("{} of {} connection(s) work", answers.len() - failed, answers.len()));
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

pub async fn verify(engine: &Engine, transform: &str, format: Format) -> Outcome {
    let progress = Progress::default();
    let watch = Watch::start(&progress);
    let Verification { missing, extra, rows, .. } = engine.verify(transform, &progress).await?;
    watch.hide();
    progress.warnings().iter().for_each(|warning| terminal::warn(warning));
    if missing + extra > 0 || format != Format::Table {
        sql::print(rows, format).await?;
    }
    if missing + extra == 0 {
        terminal::say(format_args!("{transform} equals a rebuild"));
        return Ok(());
    }
    terminal::say(format_args!("{transform} differs from a rebuild: {missing} row(s) missing, {extra} extra"));
    Err(Failure::Reported)
}

pub fn explain(engine: &Engine, arguments: &JobArguments) -> Outcome {
    let of_flow = if let [target] = arguments.targets()[..] { engine.explain_flow(target)? } else { None };
    let text = of_flow.map_or_else(|| engine.explain(&compile(engine, arguments)?), Ok)?;
    Ok(std::io::stdout().write_all(text.as_bytes())?)
}

pub async fn run(engine: lineal::Result<Engine>, arguments: &JobArguments, manner: &RunArguments) -> Outcome {
    let job = |engine: &Engine| {
        Ok(compile(engine, arguments)?.full_refresh(manner.full_refresh).atomic(manner.atomic).mode(manner.mode))
    };
    run_job(engine, job, &arguments.targets().join(" "), manner.json).await
}

/// `target` stands in the JSON for a job that does not compile.
pub async fn run_job(
    engine: lineal::Result<Engine>,
    compile: impl FnOnce(&Engine) -> lineal::Result<Job>,
    target: &str,
    as_json: bool,
) -> Outcome {
    let result = async {
        let (engine, progress) = (engine?, Progress::default());
        let job = compile(&engine)?;
        if job.steps().next().is_none() {
            terminal::warn("there is nothing to run: a transform is a file transforms/NAME.sql");
        }
        let _watch = Watch::start(&progress);
        engine.run(&job, &progress).await
    };
    let result = result.await;
    if let Ok(report) = &result {
        for sample in report.steps.iter().filter_map(|step| step.sample.clone()) {
            match as_json {
                true => table::print(sample.into(), Style::Markdown, &mut std::io::stderr()).await?,
                false => sql::print(sample.into(), Format::Table).await?,
            }
        }
        tell(report);
    }
    conclude(result, target, as_json)
}

pub async fn demo(folder: &std::path::Path, options: &lineal::Options) -> Outcome {
    let result = Engine::demo(folder, options, &Progress::default()).await;
    result.iter().for_each(tell);
    conclude(result, "nightly", false)?;
    let name = folder.to_string_lossy();
    let is_plain = name.chars().all(|own| own.is_alphanumeric() || "_-./".contains(own));
    let word = if is_plain { name.to_string() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    terminal::say(format_args!(
        "\nThe shop is in {name}. To see it, run\n\n    lineal serve --project {word}\n\n\
         then open http://127.0.0.1:8470 and sign in with the key that the server prints."
    ));
    Ok(())
}

pub fn conclude(result: lineal::Result<RunReport>, target: &str, as_json: bool) -> Outcome {
    // A closed stdout must not hide a failed run.
    let printed = if as_json { writeln!(std::io::stdout(), "{}", to_json(&result, target)) } else { Ok(()) };
    if result?.status == Status::Success { Ok(printed?) } else { Err(Failure::Reported) }
}

fn tell(report: &RunReport) {
    for step in &report.steps {
        step.printed.iter().for_each(|text| terminal::say(text.trim_end()));
        step.warnings.iter().for_each(|warning| terminal::warn(warning));
        match (&step.error, &step.reason) {
            (Some(error), _) => terminal::show_error(error),
            (None, Some(reason)) => terminal::say(format_args!("{}: {}: {reason}", step.name, step.status.as_str())),
            (None, None) if let Some(code) = step.branch => terminal::say(format_args!("{}: branch {code}", step.name)),
            (None, None) if report.steps.len() > 1 => {
                let made = if step.is_view { "a view".to_owned() } else { format!("{} row(s)", step.rows.written) };
                terminal::say(format_args!("{}: {made} in {:.2} s", step.name, step.elapsed.as_secs_f64()));
            }
            (None, None) => {}
        }
    }
    sum_up(report);
}

pub fn sum_up(report: &RunReport) {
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
                .map(|done| {
                    let mut told = step(&done.name, done.status, done.rows.written, done.reason.clone());
                    done.branch.iter().for_each(|code| told["branch"] = (*code).into());
                    told
                })
                .collect();
            json!({"run_id": report.run_id, "status": report.status.as_str(), "steps": steps})
        }
        Err(error) => {
            json!({"run_id": null, "status": Status::Failed.as_str(), "steps": [step(target, Status::Failed, 0, Some(error.to_string()))]})
        }
    }
}
