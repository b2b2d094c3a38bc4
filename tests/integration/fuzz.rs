//! Spoils the files of the golden graph cases at seeded random places. An error is fine; a panic or an internal error is not.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use lineal::{Engine, Error, ErrorKind, Options, Progress};

use crate::cases::{self, Files};
use crate::folder::{Folder, Random, setting};

crate::tests![spoiled_graphs_cause_no_panic, spoiled_scripts_cause_no_panic, spoiled_flat_files_cause_no_panic];

/// A spoiled script may loop, and a spoiled generator never end. Such a run is dropped, and counts as no fault.
const PATIENCE: Duration = Duration::from_secs(1);

const ODD_PIECES: &[&str] = &[
    "",
    "0",
    "-1",
    "2147483648",
    "-2147483648",
    "9223372036854775807",
    "1e308",
    "0.0000000000000000000000000000000000000001",
    "null",
    "true",
    "é",
    "😀",
    "\u{feff}",
    "\0",
    "\n",
    "\r",
    "\"",
    "'",
    "\\",
    "\\|",
    ",",
    ";",
    "#",
    "$",
    "${",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ".",
    "*",
    "=",
    "-",
    "/",
    "%",
    "?",
    "[]",
    "{}",
    "\"\"",
    "()",
    "return",
    "decimal",
    "date",
    "byte",
    "long",
    "9999-12-31",
];

/// Runs of letters and digits, and single other characters.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |own: char| own.is_alphanumeric() || own == '_';
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length =
            if is_word(first) { rest.find(|own| !is_word(own)).unwrap_or(rest.len()) } else { first.len_utf8() };
        pieces.push(&rest[..length]);
        rest = &rest[length..];
    }
    pieces
}

fn spoiled(text: &str, random: &mut Random) -> String {
    let mut own = pieces(text);
    let words: Vec<usize> = (0..own.len()).filter(|&at| own[at].starts_with(char::is_alphanumeric)).collect();
    let mut below = |bound: usize| random.below(bound as u64) as usize;
    for _ in 0..1 + below(2) {
        let (at, odd) = (below(own.len()), ODD_PIECES[below(ODD_PIECES.len())]);
        match below(6) {
            0 => own[at] = odd,
            1 => own[at] = own[below(own.len())],
            2 => own.iter_mut().skip(at).take(1 + below(8)).for_each(|piece| *piece = ""),
            3 if !words.is_empty() => own[words[below(words.len())]] = odd,
            _ if !words.is_empty() => own[words[below(words.len())]] = own[words[below(words.len())]],
            _ => own[at] = "",
        }
    }
    own.concat()
}

/// A file, and a stretch of it that may be spoiled.
type Spot = (String, std::ops::Range<usize>);

/// The values of attributes, so that most of the spoiled graphs are still XML.
fn attributes(files: &Files) -> Vec<Spot> {
    let values = regex::Regex::new(r#"(\w+)="([^"]+)""#).unwrap();
    let values = values
        .captures_iter(&files["g.grf"])
        .filter(|found| !["id", "fromNode", "toNode", "name"].contains(&&found[1]));
    let whole = 0..files["g.grf"].len();
    values.map(|found| found.get(2).unwrap().range()).chain([whole]).map(|range| ("g.grf".to_owned(), range)).collect()
}

fn scripts(files: &Files) -> Vec<Spot> {
    let inline = regex::Regex::new(r"(?s)<!\[CDATA\[(.+?)]]>").unwrap();
    let inline = inline.captures_iter(&files["g.grf"]).map(|found| ("g.grf".to_owned(), found.get(1).unwrap().range()));
    inline.chain(whole_files(files, |name, text| !name.ends_with(".grf") && text.contains("function"))).collect()
}

fn flat_files(files: &Files) -> Vec<Spot> {
    whole_files(files, |name, text| [".csv", ".txt"].iter().any(|ending| name.ends_with(ending)) && !text.is_empty())
}

fn whole_files(files: &Files, is_wanted: impl Fn(&str, &str) -> bool) -> Vec<Spot> {
    files
        .iter()
        .filter(|(name, text)| is_wanted(name, text))
        .map(|(name, text)| (name.clone(), 0..text.len()))
        .collect()
}

/// What says where a graph reads and writes. A graph in which that is spoiled is compiled, but not run.
fn places(graph: &str) -> Vec<&str> {
    let places = regex::Regex::new(r#"(?i)(url|file\w*|value)="[^"]*""#).unwrap();
    places.find_iter(graph).map(|found| found.as_str()).collect()
}

/// Tells whether the graph compiled.
fn attempt(files: &Files, may_run: bool, runtime: &tokio::runtime::Runtime) -> Result<bool, Error> {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    let engine = Engine::open(folder.path(""), &Options::default())?;
    let job = engine.compile("g.grf", &BTreeMap::new());
    let errors = match &job {
        Ok(job) if may_run => {
            let run =
                runtime.block_on(async { tokio::time::timeout(PATIENCE, engine.run(job, &Progress::default())).await });
            run.ok().transpose()?.into_iter().flat_map(|report| report.steps).filter_map(|step| step.error).collect()
        }
        job => Vec::from_iter(job.as_ref().err().cloned()),
    };
    errors.into_iter().find(|error| error.kind() == ErrorKind::Internal).map_or(Ok(job.is_ok()), Err)
}

fn fuzz(spots_of: fn(&Files) -> Vec<Spot>) {
    let (mut random, count) = (Random(setting("LINEAL_SEED", 1)), setting("LINEAL_SPOILED", 300));
    let stays_at_home = |files: &Files| {
        !files.values().any(|text| ["://", "Connection", "=\"/"].iter().any(|mark| text.contains(mark)))
    };
    let graphs = cases::graphs().into_iter().filter(stays_at_home).map(|files| (spots_of(&files), files));
    let graphs: Vec<_> = graphs.filter(|(spots, _)| !spots.is_empty()).collect();
    let (runtime, mut compiled, mut faults) = (tokio::runtime::Runtime::new().unwrap(), 0, Vec::new());
    for _ in 0..count {
        let (spots, original) = &graphs[random.below(graphs.len() as u64) as usize];
        let ((name, range), mut files) = (&spots[random.below(spots.len() as u64) as usize], original.clone());
        let new = spoiled(&original[name][range.clone()], &mut random);
        files.get_mut(name).unwrap().replace_range(range.clone(), &new);
        let may_run = places(&files["g.grf"]) == places(&original["g.grf"]);
        match catch_unwind(AssertUnwindSafe(|| attempt(&files, may_run, &runtime))) {
            Ok(Ok(has_compiled)) => compiled += u64::from(has_compiled),
            Ok(Err(error)) => faults.push(format!("{error}\nwith {new:?} in {name}, of {files:?}")),
            Err(_) => faults.push(format!("a panic\nwith {new:?} in {name}, of {files:?}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(compiled > count / 20, "only {compiled} of the spoiled graphs compiled");
}

fn spoiled_graphs_cause_no_panic() {
    fuzz(attributes);
}

fn spoiled_scripts_cause_no_panic() {
    fuzz(scripts);
}

fn spoiled_flat_files_cause_no_panic() {
    fuzz(flat_files);
}
