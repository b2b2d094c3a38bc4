//! A temporary project, and the binary run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Folder(tempfile::TempDir);

pub struct Ran {
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn fixtures() -> PathBuf {
    // Not `env!`: a cached build of the tests may run in another clone.
    std::env::current_dir().unwrap().join("fixtures")
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn copy_from(&self, source: &Path, target: &str) {
        for entry in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
            let name = format!("{target}/{}", entry.file_name().to_str().unwrap());
            match entry.path() {
                path if path.ends_with(".lineal") || path.ends_with("out") => {}
                path if path.is_dir() => self.copy_from(&path, &name),
                path => self.write(&name, std::fs::read(path).unwrap()),
            }
        }
    }

    pub fn command<S: AsRef<std::ffi::OsStr>>(&self, arguments: &[S]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lineal"));
        command.args(arguments).current_dir(self.0.path()).env_remove("LINEAL_PROJECT").stdin(Stdio::null());
        command
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn succeed(&self, arguments: &[&str]) -> Ran {
        let ran = Ran::of(&mut self.command(arguments));
        assert_eq!(ran.exit, Some(0), "{arguments:?}: {}", ran.stderr);
        ran
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { exit: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A small seeded generator, so that a failure repeats.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % bound
    }
}

/// A number from the environment.
pub fn setting(name: &str, otherwise: u64) -> u64 {
    std::env::var(name).map_or(otherwise, |text| text.parse().unwrap())
}
