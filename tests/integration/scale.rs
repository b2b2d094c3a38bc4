//! Inputs large enough to be split into blocks and to spill, against results computed here.

use std::collections::{BTreeMap, HashMap};

use crate::folder::{Folder, Ran, Random, fixtures};

crate::tests![
    the_shipped_example_gives_its_expected_file,
    joins_and_sorts_give_the_same_bytes_in_any_memory,
    groups_and_duplicates_are_found_across_batches,
    a_bad_row_deep_in_a_quoted_file_names_its_line,
    a_pipe_never_gets_a_row_twice,
    a_filter_after_many_maps_gives_a_plan_of_linear_size,
    hostile_graphs_get_an_error,
];

const PAIR: &str =
    r#"<Metadata id="pair"><Field name="k" type="integer"/><Field name="text" type="string"/></Metadata>"#;

fn the_shipped_example_gives_its_expected_file() {
    let folder = Folder::new();
    folder.copy_from(&fixtures().join("shop"), "shop");
    folder.succeed(&["run", "shop/graphs/revenue.grf"]);
    assert_eq!(folder.read("shop/out/revenue.csv"), folder.read("shop/expected/revenue.csv"));
}

fn pairs(seed: u64, rows: usize, keys: u64) -> Vec<(Option<u64>, String)> {
    let mut random = Random(seed);
    (0..rows)
        .map(|row| (Some(random.below(keys)).filter(|key| key % 97 != 0), format!("row {row} of input {seed}")))
        .collect()
}

fn key_text(key: Option<u64>) -> String {
    key.map(|key| key.to_string()).unwrap_or_default()
}

fn csv<'r>(rows: impl IntoIterator<Item = &'r (Option<u64>, String)>) -> String {
    rows.into_iter().map(|(key, text)| format!("{},{text}\n", key_text(*key))).collect()
}

fn edges(ends: &[(&str, &str)]) -> String {
    ends.iter()
        .map(|(from, to)| format!(r#"<Edge id="{from}" fromNode="{from}" toNode="{to}" meta="pair"/>"#))
        .collect()
}

/// `little_memory` is too little for the graph to run without spilling.
fn check_in_all_settings(folder: &Folder, little_memory: &str, parameters: &[&str], expected: &[(&str, String)]) {
    for settings in [["--threads", "4"], ["--threads", "1"], ["--memory-limit", little_memory]] {
        folder.succeed(&[&["run", "g.grf"], parameters, &settings].concat());
        for (name, expected) in expected {
            let found = folder.read(name);
            let difference =
                found.lines().zip(expected.lines()).enumerate().find(|(_, (found, expected))| found != expected);
            assert!(found == *expected, "{name} with {parameters:?} {settings:?}: {difference:?}");
        }
    }
}

fn joins_and_sorts_give_the_same_bytes_in_any_memory() {
    let (folder, master, slave) = (Folder::new(), pairs(1, 30_000, 25_000), pairs(2, 40_000, 30_000));
    folder.write("master.csv", csv(&master));
    folder.write("slave.csv", csv(&slave));
    let edges = edges(&[
        ("m:0", "j:0"),
        ("s:0", "j:1"),
        ("j:0", "c:0"),
        ("c:0", "joined:0"),
        ("c:1", "sort:0"),
        ("sort:0", "sorted:0"),
    ]);
    folder.write(
        "g.grf",
        format!(
            r#"<Graph><Global>{PAIR}</Global><Phase>
            <Node id="m" type="FLAT_FILE_READER" fileURL="master.csv"/><Node id="s" type="FLAT_FILE_READER" fileURL="slave.csv"/>
            <Node id="j" type="HASH_JOIN" joinKey="$k=$k" joinType="${{TYPE}}" slaveDuplicates="${{ALL}}" transform="function transform() {{
                $out[0].k = $in[0].k % 10; $out[0].text = $in[0].text + '/' + $in[1].text; }}"/>
            <Node id="c" type="COPY"/><Node id="sort" type="EXT_SORT" sortKey="k(d)"/>
            <Node id="joined" type="FLAT_FILE_WRITER" fileURL="joined.csv"/><Node id="sorted" type="FLAT_FILE_WRITER" fileURL="sorted.csv"/>
            {edges}</Phase></Graph>"#
        ),
    );
    let mut by_key: HashMap<u64, Vec<usize>> = HashMap::new();
    slave
        .iter()
        .enumerate()
        .for_each(|(row, (key, _))| key.iter().for_each(|key| by_key.entry(*key).or_default().push(row)));
    for (kind, all) in [("inner", false), ("inner", true), ("leftOuter", true), ("fullOuter", false)] {
        let kept = |key: &Option<u64>| {
            key.and_then(|key| by_key.get(&key)).map_or(&[][..], |rows| if all { rows } else { &rows[..1] })
        };
        let (mut joined, mut used) = (Vec::new(), vec![false; slave.len()]);
        for (key, text) in &master {
            let digit = Some(key.unwrap_or(0) % 10);
            kept(key).iter().for_each(|&row| used[row] = true);
            joined.extend(kept(key).iter().map(|&row| (digit, format!("{text}/{}", slave[row].1))));
            joined.extend((kept(key).is_empty() && kind != "inner").then(|| (digit, format!("{text}/null"))));
        }
        let is_left_over = |&row: &usize| {
            kind == "fullOuter" && !used[row] && (slave[row].0.is_none() || kept(&slave[row].0).contains(&row))
        };
        joined.extend((0..slave.len()).filter(is_left_over).map(|row| (Some(0), format!("null/{}", slave[row].1))));
        let mut sorted = joined.clone();
        sorted.sort_by_key(|(key, _)| std::cmp::Reverse(*key));
        let parameters = ["-p", &format!("TYPE={kind}"), "-p", &format!("ALL={all}")];
        check_in_all_settings(
            &folder,
            "1MB",
            &parameters,
            &[("joined.csv", csv(&joined)), ("sorted.csv", csv(&sorted))],
        );
    }
}

fn groups_and_duplicates_are_found_across_batches() {
    let (folder, rows) = (Folder::new(), pairs(3, 60_000, 9_000));
    folder.write("in.csv", csv(&rows));
    let edges = edges(&[
        ("in:0", "c:0"),
        ("c:0", "a:0"),
        ("a:0", "groups:0"),
        ("c:1", "d:0"),
        ("d:0", "last:0"),
        ("c:2", "t:0"),
        ("t:0", "tail:0"),
    ]);
    folder.write(
        "g.grf",
        format!(
            r#"<Graph><Global>{PAIR}</Global><Phase><Node id="in" type="FLAT_FILE_READER" fileURL="in.csv"/><Node id="c" type="COPY"/>
            <Node id="a" type="AGGREGATE" aggregateKey="k" sorted="false" equalNULL="true" mapping="$k:=count();$text:=last($text)"/>
            <Node id="d" type="DEDUP" dedupKey="k" keep="last" noDupRecord="2" sorted="false"/><Node id="t" type="DEDUP" keep="last" noDupRecord="45000"/>
            <Node id="groups" type="FLAT_FILE_WRITER" fileURL="groups.csv"/><Node id="last" type="FLAT_FILE_WRITER" fileURL="last.csv"/>
            <Node id="tail" type="FLAT_FILE_WRITER" fileURL="tail.csv"/>{edges}</Phase></Graph>"#
        ),
    );
    let mut groups: HashMap<Option<u64>, Vec<usize>> = HashMap::new();
    rows.iter().enumerate().for_each(|(row, (key, _))| groups.entry(*key).or_default().push(row));
    let by_first: BTreeMap<_, _> = groups
        .values()
        .map(|group| (group[0], (Some(group.len() as u64), rows[group[group.len() - 1]].1.clone())))
        .collect();
    let last_two = rows
        .iter()
        .enumerate()
        .filter(|(row, (key, _))| groups[key].iter().rev().take(2).any(|kept| kept == row))
        .map(|(_, pair)| pair);
    check_in_all_settings(
        &folder,
        "6MB",
        &[],
        &[("groups.csv", csv(by_first.values())), ("last.csv", csv(last_two)), ("tail.csv", csv(&rows[15_000..]))],
    );
}

fn a_bad_row_deep_in_a_quoted_file_names_its_line() {
    let folder = Folder::new();
    // The stray quote upsets the guess at where a block may be cut.
    let rows = |count| (0..count).map(|row| format!("{row},\"two\nlines, {row}\"\n")).collect::<String>();
    folder.write("in.csv", format!("0,5\" disk\n{}x7,bad\n{}", rows(60_000), rows(10)));
    let edges = edges(&[("in:0", "out:0")]);
    folder.write(
        "g.grf",
        format!(r#"<Graph><Global>{PAIR}</Global><Phase><Node id="in" type="FLAT_FILE_READER" fileURL="in.csv" quotedStrings="true"/><Node id="out" type="TRASH"/>{edges}</Phase></Graph>"#),
    );
    let ran = Ran::of(&mut folder.command(&["run", "g.grf"]));
    assert!(ran.exit == Some(1) && ran.stderr.contains("in.csv:120002: field `k`: \"x7\""), "{}", ran.stderr);
}

fn a_pipe_never_gets_a_row_twice() {
    let folder = Folder::new();
    folder.write("first.csv", "1,first\n");
    folder.write("in.csv", csv(&pairs(4, 40_000, 30_000)));
    let edges = edges(&[("f:0", "c:0"), ("m:0", "j:0"), ("s:0", "j:1"), ("j:0", "c:1"), ("c:0", "out:0")]);
    folder.write("g.grf", format!(r#"<Graph><Global>{PAIR}</Global><Phase><Node id="f" type="FLAT_FILE_READER" fileURL="first.csv"/>
            <Node id="m" type="FLAT_FILE_READER" fileURL="first.csv"/><Node id="s" type="FLAT_FILE_READER" fileURL="in.csv"/>
            <Node id="j" type="HASH_JOIN" joinKey="$k=$k" transform="function transform() {{ $out[0].text = $in[1].text; }}"/>
            <Node id="c" type="CONCAT"/><Node id="out" type="FLAT_FILE_WRITER" fileURL="/dev/stdout"/>{edges}</Phase></Graph>"#));
    let ran = Ran::of(&mut folder.command(&["run", "g.grf", "--memory-limit", "1MB"]));
    assert_eq!((ran.exit, ran.stdout.as_str()), (Some(1), "1,first\n"), "{}", ran.stderr);
    assert!(ran.stderr.contains("out of memory"), "{}", ran.stderr);
}

fn a_filter_after_many_maps_gives_a_plan_of_linear_size() {
    let folder = Folder::new();
    let map = |index: usize| {
        let transform = "function transform() { $out[0].text = $in[0].text == 'q' ? 'x' : $in[0].text; }";
        format!(
            r#"<Node id="n{index}" type="MAP" transform="{transform}"/>{}"#,
            edges(&[(&format!("n{index}:0"), &format!("n{}:0", index + 1))])
        )
    };
    let (maps, edges) = ((0..12).map(map).collect::<String>(), edges(&[("in:0", "n0:0"), ("n12:0", "out:0")]));
    folder.write("g.grf", format!(r#"<Graph><Global>{PAIR}</Global><Phase><Node id="in" type="FLAT_FILE_READER" fileURL="in.csv"/>{maps}
            <Node id="n12" type="FILTER" filterExpression="$in[0].text == 'x'"/><Node id="out" type="TRASH"/>{edges}</Phase></Graph>"#));
    assert!(folder.succeed(&["explain", "g.grf"]).stdout.len() < 10_000);
}

fn hostile_graphs_get_an_error() {
    let filter = |code: String| {
        let edges = edges(&[("in:0", "f:0"), ("f:0", "out:0")]);
        format!(
            r#"<Graph><Global>{PAIR}</Global><Phase><Node id="in" type="FLAT_FILE_READER" fileURL="in.csv"/>
            <Node id="f" type="FILTER"><attr name="filterExpression"><![CDATA[{code}]]></attr></Node><Node id="out" type="TRASH"/>{edges}</Phase></Graph>"#
        )
    };
    let mut graphs = vec![format!("<Graph>{}", "<a>".repeat(1_000_000))];
    for syntax in ["", "//#CTL2\n"] {
        let nested = ["(", "!", "1+", "true?1:", "trim("].map(|opener| format!("{syntax}{}1", opener.repeat(60_000)));
        graphs.extend(nested.map(filter));
    }
    for graph in graphs {
        let folder = Folder::new();
        folder.write("g.grf", &graph);
        let ran = Ran::of(&mut folder.command(&["check", "g.grf"]));
        assert!(
            ran.exit == Some(1) && ran.stderr.contains("the limit") && ran.stderr.len() < 2000,
            "{:?} {:.600}",
            ran.exit,
            ran.stderr
        );
    }
}
