//! Output files under kills and under concurrent runs.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::folder::{Folder, Random};

crate::tests![a_killed_run_leaves_each_file_old_or_new, concurrent_appends_lose_nothing];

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
