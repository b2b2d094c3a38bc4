//! Output files under kills and under concurrent runs.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::folder::{Folder, Ran, Random};

crate::tests![
    a_killed_run_leaves_each_file_old_or_new,
    concurrent_appends_lose_nothing,
    a_newer_catalog_is_refused,
    a_file_behind_stdout_is_not_replaced
];

fn copying_project(rows: usize) -> (Folder, String) {
    let folder = Folder::new();
    folder.write(
        "g.grf",
        r#"<Graph><Global><Metadata id="m"><Field name="k" type="string"/><Field name="n" type="long"/></Metadata></Global><Phase>
        <Node id="in" type="FLAT_FILE_READER" fileURL="in.csv"/><Node id="copy" type="COPY"/>
        <Node id="replace" type="FLAT_FILE_WRITER" fileURL="out/replaced.csv"/>
        <Node id="append" type="FLAT_FILE_WRITER" fileURL="out/appended.csv" append="true"/>
        <Edge id="a" fromNode="in:0" toNode="copy:0" meta="m"/><Edge id="b" fromNode="copy:0" toNode="replace:0" meta="m"/>
        <Edge id="c" fromNode="copy:1" toNode="append:0" meta="m"/></Phase></Graph>"#,
    );
    let input: String = (0..rows).map(|row| format!("row number {row},{row}\n")).collect();
    folder.write("in.csv", &input);
    reset(&folder);
    (folder, input)
}

fn reset(folder: &Folder) {
    folder.write("out/replaced.csv", "old\n");
    folder.write("out/appended.csv", "old\n");
}

fn a_killed_run_leaves_each_file_old_or_new() {
    let (folder, input) = copying_project(60_000);
    let started = Instant::now();
    folder.succeed(&["run", "g.grf"]);
    let (whole_run, mut random, mut killed_while_staging) = (started.elapsed().as_micros() as u64, Random(7), 0);
    for round in 0.. {
        if round >= 20 && killed_while_staging > 0 {
            break;
        }
        assert!(round < 500, "no kill landed while the files were staged");
        reset(&folder);
        let mut child = folder.command(&["run", "g.grf"]).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(random.below(whole_run * 5 / 4)));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(["old\n", &input].contains(&folder.read("out/replaced.csv").as_str()));
        assert!(["old\n", &format!("old\n{input}")].contains(&folder.read("out/appended.csv").as_str()));
        killed_while_staging += usize::from(std::fs::read_dir(folder.path("out")).unwrap().count() > 2);
    }
    reset(&folder);
    folder.succeed(&["run", "g.grf"]);
    let statuses =
        folder.succeed(&["sql", "--format", "csv", "SELECT DISTINCT status FROM lineal.runs ORDER BY 1"]).stdout;
    assert_eq!(statuses, "status\nfailed\nsuccess\n", "a killed run counts as failed");
    assert!(folder.read("out/appended.csv") == format!("old\n{input}"));
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 2, "a staging file is left");
}

fn concurrent_appends_lose_nothing() {
    let (folder, input) = copying_project(20_000);
    let children: Vec<_> =
        (0..5).map(|_| folder.command(&["run", "g.grf"]).stderr(Stdio::null()).spawn().unwrap()).collect();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert!(folder.read("out/appended.csv") == format!("old\n{}", input.repeat(5)));
}

fn a_newer_catalog_is_refused() {
    let (folder, _) = copying_project(1);
    folder.succeed(&["run", "g.grf"]);
    rusqlite::Connection::open(folder.path(".lineal/catalog.db"))
        .unwrap()
        .pragma_update(None, "user_version", 1000)
        .unwrap();
    reset(&folder);
    let ran = Ran::of(&mut folder.command(&["run", "g.grf"]));
    assert!(ran.exit == Some(1) && ran.stderr.contains("format version 1000"), "{}", ran.stderr);
    assert_eq!(folder.read("out/replaced.csv"), "old\n");
}

fn a_file_behind_stdout_is_not_replaced() {
    let (folder, input) = copying_project(2);
    folder.write("g.grf", folder.read("g.grf").replace("out/replaced.csv", "/dev/stdout"));
    folder.write("log", "before\n");
    let log = std::fs::OpenOptions::new().append(true).open(folder.path("log")).unwrap();
    assert_eq!(Ran::of(folder.command(&["run", "g.grf"]).stdout(log)).exit, Some(0));
    assert_eq!(folder.read("log"), format!("before\n{input}"));
}
