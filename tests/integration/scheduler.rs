//! Schedules, on a clock that the test sets.

use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use lineal::{Engine, Options, Progress, Scheduler, Status};

use crate::folder::Folder;

crate::tests![
    a_range_of_hours_keeps_its_local_hours_over_a_clock_change,
    a_time_that_the_clock_skips_fires_once_after_the_gap,
    a_time_that_comes_twice_fires_once,
    every_hour_is_every_hour_that_passes,
    five_fields_count_weekdays_from_monday,
    quartz_counts_weekdays_from_sunday,
    the_two_days_combine_as_in_cron,
    the_zone_is_the_servers_unless_one_is_given,
    models_and_transforms_have_schedules,
    a_tick_that_meets_a_run_is_recorded_as_skipped,
    a_tick_fires_once_among_servers_and_restarts,
    a_jump_of_the_clock_gives_one_run,
    a_broken_definition_fails_its_scheduled_run,
    a_run_whose_process_died_is_failed_and_blocks_nothing,
    another_process_cancels_a_run,
];

const ENDLESS: &str = "steps:
  slow: {compute: SELECT sum(value % 7) AS n FROM range(1000000000000000)}
  next: {compute: SELECT 1 AS one, after: slow}
";
const QUICK: &str = "steps: {one: {compute: SELECT 1 AS one}}\n";

fn at(time: &str) -> SystemTime {
    time.parse::<DateTime<Utc>>().unwrap().into()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(work)
}

fn project(files: &[(&str, &str)]) -> (Folder, Engine) {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    let engine = Engine::open(folder.path(""), &Options::default()).unwrap();
    (folder, engine)
}

/// The rows as CSV, without the header.
async fn ask(engine: &Engine, sql: &str) -> Vec<String> {
    let mut text = Vec::new();
    engine.query(sql, []).await.unwrap().write_csv(&mut text).await.unwrap();
    String::from_utf8(text).unwrap().lines().skip(1).map(str::to_owned).collect()
}

async fn until(engine: &Engine, sql: &str, wanted: &str) {
    let wait = async {
        while !ask(engine, sql).await.iter().any(|row| row == wanted) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await.expect(wanted);
}

/// Moves the clock in quarters of an hour, and a second before each, and gives the times at which a run started.
fn firings(line: &str, zone: &str, from: &str, hours: u64) -> Vec<String> {
    let (_folder, engine) = project(&[("pipelines/p.yaml", &format!("schedule: '{line}'\ntimezone: {zone}\n{QUICK}"))]);
    block_on(async {
        let (mut scheduler, mut fired) = (Scheduler::new(&engine, at(from)), Vec::new());
        for seconds in (1..=hours * 4).flat_map(|quarter| [quarter * 900 - 1, quarter * 900]) {
            let now = at(from) + Duration::from_secs(seconds);
            let ticks = scheduler.advance(now).await;
            assert_eq!(ticks.warnings, [""; 0]);
            fired
                .extend(ticks.started.iter().map(|_| DateTime::<Utc>::from(now).format("%m-%d %H:%M:%SZ").to_string()));
            scheduler.wait().await;
        }
        let runs = ask(&engine, "SELECT status, trigger FROM lineal.pipeline_runs").await;
        assert_eq!(runs, vec!["success,cron"; fired.len()]);
        fired
    })
}

fn a_range_of_hours_keeps_its_local_hours_over_a_clock_change() {
    let fired = firings("0 7-8 * * *", "America/Los_Angeles", "2020-03-07T08:00:00-08:00", 30);
    assert_eq!(fired, ["03-08 14:00:00Z", "03-08 15:00:00Z"]);
}

fn a_time_that_the_clock_skips_fires_once_after_the_gap() {
    for line in ["30 2 * * *", "0 30 2 * * ?", "0,30 2 * * *"] {
        assert_eq!(firings(line, "America/New_York", "2024-03-10T00:00:00-05:00", 23), ["03-10 07:00:00Z"], "{line}");
    }
}

fn a_time_that_comes_twice_fires_once() {
    let from = "2024-11-03T00:00:00-04:00";
    assert_eq!(firings("30 1 * * *", "America/New_York", from, 25), ["11-03 05:30:00Z"]);
    assert_eq!(firings("30 1,13 * * *", "America/New_York", from, 25), ["11-03 05:30:00Z", "11-03 18:30:00Z"]);
    // A server that starts within the repeated hour.
    assert_eq!(firings("30 1 * * *", "America/New_York", "2024-11-03T01:15:00-05:00", 3), [""; 0]);
}

fn every_hour_is_every_hour_that_passes() {
    let fired = firings("0 * * * *", "America/New_York", "2024-11-03T04:00:00Z", 3);
    assert_eq!(fired, ["11-03 05:00:00Z", "11-03 06:00:00Z", "11-03 07:00:00Z"]);
    let fired = firings("0 * * * *", "America/New_York", "2024-03-10T05:00:00Z", 3);
    assert_eq!(fired, ["03-10 06:00:00Z", "03-10 07:00:00Z", "03-10 08:00:00Z"]);
}

fn five_fields_count_weekdays_from_monday() {
    assert_eq!(firings("0 17 * * 1-6", "UTC", "2026-08-01T18:00:00Z", 48), ["08-03 17:00:00Z"]);
}

fn quartz_counts_weekdays_from_sunday() {
    assert_eq!(firings("0 0 17 ? * 1-6", "UTC", "2026-08-01T18:00:00Z", 48), ["08-02 17:00:00Z", "08-03 17:00:00Z"]);
}

fn the_two_days_combine_as_in_cron() {
    let days = |line| {
        firings(line, "UTC", "2026-08-01T18:00:00Z", 7 * 24 + 6)
            .iter()
            .map(|time| time[3..5].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(days("0 0 5 * MON"), ["03", "05"]);
    assert_eq!(days("0 0 */2 * 1,2"), ["03"]);
    assert_eq!(days("0 0 * * 7"), ["02", "09"]);
    assert_eq!(days("0 0 0 ? * L"), ["08"]);
}

fn the_zone_is_the_servers_unless_one_is_given() {
    let (folder, _) = project(&[("pipelines/p.yaml", &format!("schedule: 0 0 9 1 7 ? 2080\n{QUICK}"))]);
    let output = folder.command(&["explain", "p"]).env("TZ", "JST-9").output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("next at 2080-07-01T09:00:00+09:00"));
}

fn models_and_transforms_have_schedules() {
    let header = |settings: &str| format!("/* lineal\n{settings}\ntimezone: UTC\n*/\nSELECT 1 AS n");
    let (_folder, engine) = project(&[
        ("transforms/hourly.sql", &header("run_trigger: scheduled")),
        ("transforms/daily.sql", &header("schedule_cron: 0 0 2 * * ?")),
        ("transforms/paused.sql", &header("run_trigger: none\nschedule: 0 * * * *")),
        ("transforms/plain.sql", "SELECT 1 AS n"),
        ("pipelines/plain.yaml", QUICK),
        (
            "models/m/model.yaml",
            "schedule: 0 1 * * *\ntimezone: UTC\nobjects: [{model_name: s, type: sql, sql_text: SELECT 1 AS n}]",
        ),
    ]);
    block_on(async {
        let mut scheduler = Scheduler::new(&engine, at("2026-01-01T00:00:00Z"));
        for now in ["2026-01-01T00:59:59Z", "2026-01-01T01:00:00Z", "2026-01-01T02:00:00.5Z"] {
            scheduler.advance(at(now)).await;
            scheduler.wait().await;
        }
        let runs = ask(&engine, "SELECT target, status, rows FROM lineal.runs ORDER BY run_id").await;
        assert_eq!(runs, ["m,success,1", "hourly,success,1", "daily,success,1", "hourly,success,1"]);
    });
}

fn a_tick_that_meets_a_run_is_recorded_as_skipped() {
    let (_folder, engine) = project(&[
        ("pipelines/busy.yaml", &format!("schedule: '* * * * *'\n{ENDLESS}")),
        ("pipelines/other.yaml", &format!("schedule: '2 * * * *'\ntimezone: UTC\n{QUICK}")),
    ]);
    block_on(async {
        let mut scheduler = Scheduler::new(&engine, at("2026-01-01T00:00:00Z"));
        assert_eq!(scheduler.advance(at("2026-01-01T00:01:00Z")).await.started, [1]);
        assert_eq!(scheduler.advance(at("2026-01-01T00:02:00Z")).await.started, [3]);
        until(&engine, "SELECT pipeline, status FROM lineal.pipeline_runs", "other,success").await;
        scheduler.cancel();
        scheduler.wait().await;
        let runs = ask(&engine, "SELECT pipeline, status FROM lineal.pipeline_runs").await;
        assert_eq!(runs, ["busy,cancelled", "busy,skipped", "other,success"]);
    });
}

fn a_tick_fires_once_among_servers_and_restarts() {
    let (folder, engine) = project(&[("pipelines/p.yaml", &format!("schedule: '* * * * *'\n{QUICK}"))]);
    let start = |now| Scheduler::new(&Engine::open(folder.path(""), &Options::default()).unwrap(), now);
    let minute = |count: u64| at("2026-01-01T00:00:00Z") + Duration::from_secs(60 * count);
    block_on(async {
        let [mut one, mut other] = [start(minute(0)), start(minute(0))];
        for count in 1..=10 {
            let (first, second) = tokio::join!(one.advance(minute(count)), other.advance(minute(count)));
            assert_eq!([first.started, second.started].concat(), [count.cast_signed()]);
            tokio::join!(one.wait(), other.wait());
        }
        // It starts again with a clock that is behind.
        let mut restarted = start(minute(9));
        assert_eq!(restarted.advance(minute(10)).await.started, [0; 0]);
        assert_eq!(restarted.advance(minute(11)).await.started, [11]);
        restarted.wait().await;
        assert_eq!(ask(&engine, "SELECT status FROM lineal.runs").await, ["success"; 11]);
    });
}

fn a_jump_of_the_clock_gives_one_run() {
    let (_folder, engine) = project(&[("pipelines/p.yaml", &format!("schedule: '* * * * * ?'\n{QUICK}"))]);
    block_on(async {
        let mut scheduler = Scheduler::new(&engine, at("1990-01-01T00:00:00Z"));
        assert_eq!(scheduler.advance(at("2026-01-01T00:00:00Z")).await.started, [1]);
        scheduler.wait().await;
        assert_eq!(scheduler.advance(at("2025-12-31T23:59:00Z")).await.started, [0; 0]);
        assert_eq!(scheduler.advance(at("2026-01-01T00:00:01Z")).await.started, [2]);
        scheduler.wait().await;
    });
}

fn a_broken_definition_fails_its_scheduled_run() {
    let (_folder, engine) = project(&[
        ("pipelines/p.yaml", "schedule: '* * * * *'\nsteps: {one: [\n"),
        ("pipelines/q.yaml", &format!("schedule: 0 0 17 * * 1-6\n{QUICK}")),
    ]);
    block_on(async {
        let mut scheduler = Scheduler::new(&engine, at("2026-01-01T00:00:00Z"));
        let ticks = scheduler.advance(at("2026-01-01T00:01:00Z")).await;
        assert!(
            matches!(&ticks.warnings[..], [only] if only.contains("`q` is not scheduled") && only.contains("1 is Sunday"))
        );
        scheduler.wait().await;
        assert_eq!(scheduler.advance(at("2026-01-01T00:01:01Z")).await.warnings, [""; 0]);
        let runs = ask(&engine, "SELECT pipeline, status, reason LIKE '%p.yaml:%' FROM lineal.pipeline_runs").await;
        assert_eq!(runs, ["p,failed,true"]);
    });
}

fn a_run_whose_process_died_is_failed_and_blocks_nothing() {
    let (folder, engine) = project(&[("pipelines/p.yaml", &format!("schedule: '* * * * *'\n{ENDLESS}"))]);
    let mut process = folder.command(&["run", "p"]).spawn().unwrap();
    block_on(async {
        until(&engine, "SELECT name, status FROM lineal.pipeline_steps", "slow,running").await;
        process.kill().unwrap();
        process.wait().unwrap();
        folder.write("pipelines/p.yaml", format!("schedule: '* * * * *'\n{QUICK}"));
        let mut scheduler = Scheduler::new(&engine, at("2026-01-01T00:00:00Z"));
        assert_eq!(scheduler.advance(at("2026-01-01T00:01:00Z")).await.started, [2]);
        scheduler.wait().await;
        assert_eq!(ask(&engine, "SELECT status FROM lineal.runs").await, ["failed", "success"]);
        let steps = ask(&engine, "SELECT name, status FROM lineal.pipeline_steps").await;
        assert_eq!(steps, ["slow,failed", "next,skipped", "one,success"]);
    });
}

fn another_process_cancels_a_run() {
    let (folder, engine) = project(&[("pipelines/p.yaml", ENDLESS)]);
    block_on(async {
        let (job, own) = (engine.compile("p", &Default::default()).unwrap(), engine.clone());
        let run = tokio::spawn(async move { own.run(&job, &Progress::default()).await });
        until(&engine, "SELECT name, status FROM lineal.pipeline_steps", "slow,running").await;
        folder.succeed(&["cancel", "1"]);
        let report = run.await.unwrap().unwrap();
        assert_eq!(report.status, Status::Cancelled);
        assert_eq!(report.steps.iter().map(|step| step.status).collect::<Vec<_>>(), [Status::Cancelled; 2]);
    });
}
