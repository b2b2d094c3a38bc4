//! Statements that run pipelines, and repeat or stop runs.

use serde_json::{Map, Value};

use super::reader::{Parsed, Reader};

pub(crate) enum RunCommand {
    Pipeline { name: String, params: Map<String, Value> },
    Retry { run: i64, resumes: bool, params: Map<String, Value> },
    Cancel { run: i64 },
}

impl Reader<'_> {
    pub(super) fn run_command(&mut self) -> Parsed<Option<RunCommand>> {
        let resumes = self.take("resume run");
        Ok(Some(if resumes || self.take("retry run") {
            RunCommand::Retry { run: self.run_number()?, resumes, params: self.settings()? }
        } else if self.take("run pipeline") {
            RunCommand::Pipeline { name: self.name()?, params: self.settings()? }
        } else if self.take("cancel run") {
            RunCommand::Cancel { run: self.run_number()? }
        } else {
            return Ok(None);
        }))
    }

    fn run_number(&mut self) -> Parsed<i64> {
        let token = self.parser.next_token();
        match token.to_string().parse() {
            Ok(number) => Ok(number),
            // A statement is read once before it has its values.
            Err(_) if token.to_string().starts_with('$') => Ok(0),
            Err(_) => self.parser.expected("the number of a run", token),
        }
    }
}
