//! Runs the golden cases in `fixtures/cases`. `docs/testing.md` gives their format.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use libtest_mimic::{Failed, Trial};
use serde::Deserialize;

use crate::folder::{Folder, Ran, fixtures};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    files: BTreeMap<String, Content>,
    runs: Vec<Run>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Run {
    /// Written before the command runs.
    files: BTreeMap<String, Content>,
    args: Option<Vec<String>>,
    /// Short for `args: [sql, --format, csv, SQL]`.
    sql: Option<String>,
    stdin: Option<String>,
    env: BTreeMap<String, String>,
    exit: i32,
    written: BTreeMap<String, Content>,
    absent: Vec<String>,
    stdout: Option<String>,
    says: Vec<String>,
    never_says: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Plain(String),
    Hex {
        hex: String,
    },
    Encoded {
        text: String,
        charset: Option<String>,
        #[serde(default)]
        gzip: bool,
    },
}

impl Content {
    /// Before any compression.
    fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Plain(text) | Self::Encoded { text, charset: None, .. } => text.clone().into_bytes(),
            Self::Hex { hex } => {
                (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
            }
            Self::Encoded { text, charset: Some(charset), .. } => {
                encoding_rs::Encoding::for_label(charset.as_bytes()).unwrap().encode(text).0.into_owned()
            }
        }
    }

    fn is_gzip(&self) -> bool {
        matches!(self, Self::Encoded { gzip: true, .. })
    }

    fn write(&self, folder: &Folder, name: &str) {
        if !self.is_gzip() {
            return folder.write(name, self.bytes());
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&self.bytes()).unwrap();
        folder.write(name, encoder.finish().unwrap());
    }

    fn read(&self, folder: &Folder, name: &str) -> std::io::Result<Vec<u8>> {
        let (file, mut bytes) = (std::fs::File::open(folder.path(name))?, Vec::new());
        let mut reader: Box<dyn Read> =
            if self.is_gzip() { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
        reader.read_to_end(&mut bytes).map(|_| bytes)
    }
}

/// Each with its topic, such as `graphs/sort`.
fn all() -> Vec<(String, Case)> {
    let root = fixtures().join("cases");
    let mut all = Vec::new();
    for path in
        glob::glob(&format!("{}/*/*.yaml", glob::Pattern::escape(root.to_str().unwrap()))).unwrap().map(Result::unwrap)
    {
        let topic = path.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        let cases: Vec<Case> = yaml_serde::from_str(&std::fs::read_to_string(&path).unwrap())
            .unwrap_or_else(|cause| panic!("{topic}: {cause}"));
        all.extend(cases.into_iter().map(|case| (topic.clone(), case)));
    }
    assert!(!all.is_empty(), "there are no cases in {}", root.display());
    all
}

pub fn trials() -> Vec<Trial> {
    all()
        .into_iter()
        .map(|(topic, case)| Trial::test(format!("{topic}: {}", case.name), move || case.check()))
        .collect()
}

/// Texts by their file's name.
pub type Files = BTreeMap<String, String>;

/// The files of each case that starts with a run of `g.grf` that succeeds.
pub fn graphs() -> Vec<Files> {
    let files = |(_, mut case): (String, Case)| {
        let first =
            case.runs.drain(..).next().filter(|run| run.args.is_none() && run.sql.is_none() && run.exit == 0)?;
        let text = |(name, content)| if let Content::Plain(text) = content { Some((name, text)) } else { None };
        case.files.into_iter().chain(first.files).map(text).collect()
    };
    all().into_iter().filter_map(files).collect()
}

impl Case {
    fn check(&self) -> Result<(), Failed> {
        let folder = Folder::new();
        self.files.iter().for_each(|(name, content)| content.write(&folder, name));
        for (index, run) in self.runs.iter().enumerate() {
            let ran = run.start(&folder);
            run.check(&folder, &ran)
                .map_err(|fault| format!("run {}: {fault}\n{}{}", index + 1, ran.stdout, ran.stderr))?;
        }
        Ok(())
    }
}

impl Run {
    fn start(&self, folder: &Folder) -> Ran {
        self.files.iter().for_each(|(name, content)| content.write(folder, name));
        let mut command = match (&self.args, &self.sql) {
            (Some(arguments), _) => folder.command(arguments),
            (_, Some(sql)) => folder.command(&["sql", "--format", "csv", "--", sql]),
            _ => folder.command(&["run", "g.grf"]),
        };
        if let Some(text) = &self.stdin {
            folder.write(".stdin", text);
            command.stdin(std::fs::File::open(folder.path(".stdin")).unwrap());
        }
        Ran::of(command.envs(&self.env))
    }

    fn check(&self, folder: &Folder, ran: &Ran) -> Result<(), String> {
        let require = |holds: bool, fault: String| if holds { Ok(()) } else { Err(fault) };
        let said = format!("{}{}", ran.stdout, ran.stderr);
        require(ran.exit == Some(self.exit), format!("the exit status is {:?}, not {}", ran.exit, self.exit))?;
        require(!said.contains("panicked"), "it panicked".to_owned())?;
        for (name, content) in &self.written {
            let (found, expected) =
                (content.read(folder, name).map_err(|cause| format!("{name}: {cause}"))?, content.bytes());
            require(
                found == expected,
                format!(
                    "{name} holds\n  {:?}, not\n  {:?}",
                    String::from_utf8_lossy(&found),
                    String::from_utf8_lossy(&expected)
                ),
            )?;
        }
        self.absent.iter().try_for_each(|name| require(!folder.path(name).exists(), format!("{name} exists")))?;
        self.stdout
            .iter()
            .try_for_each(|expected| require(ran.stdout == *expected, format!("stdout is not {expected:?}")))?;
        self.says.iter().try_for_each(|text| require(said.contains(text), format!("it does not say {text:?}")))?;
        self.never_says.iter().try_for_each(|text| require(!said.contains(text), format!("it says {text:?}")))
    }
}
