//! What the engine tells a script to do.

use serde::Deserialize;
use serde_json::{Value, json};

use super::run::Run;
use crate::error::{Error, Result};
use crate::planner::spark::Relation;
use crate::project::models::{Object, ObjectField};

/// How a command ended.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Ending {
    Done(Done),
    Failed { message: String, traceback: String, line: Option<usize>, hint: Option<String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Done {
    hooks: Vec<String>,
    frame: Option<u64>,
}

impl Run {
    /// Imports the script, if there is one, and calls `before_all`.
    pub fn start_script(&mut self) -> Result<()> {
        let Some(script) = &self.model.script else { return Ok(()) };
        let load =
            json!({"op": "load", "script": script, "model": self.description()?, "run_mode": self.mode.as_str()});
        self.hooks = self.command(&load)?.hooks;
        let objects: Vec<&str> = self.model.objects().iter().map(|object| &*object.model_name).collect();
        for name in
            self.hooks.iter().filter_map(|hook| hook.strip_prefix("after_load_")).filter(|name| !objects.contains(name))
        {
            self.workspace
                .monitor
                .warn(format!("`after_load_{name}` is not called: the objects are {}", objects.join(", ")));
        }
        if self.hooks.iter().any(|hook| hook == "before_all") {
            self.command(&json!({"op": "hook", "name": "before_all", "frame": null}))?;
        }
        Ok(())
    }

    pub fn through_hook(&mut self, hook: &str, frame: Relation) -> Result<Relation> {
        if !self.hooks.iter().any(|known| known == hook) {
            return Ok(frame);
        }
        let command = json!({"op": "hook", "name": hook, "frame": self.lend(frame)?});
        let result = self.command(&command)?.frame;
        self.spark.frame(result.unwrap_or_default()).cloned()
    }

    /// Answers the script's requests until it has carried the command out.
    fn command(&mut self, command: &Value) -> Result<Done> {
        let process = self.process.clone().ok_or_else(|| Error::internal("the model has no script"))?;
        process.send(command, &[])?;
        loop {
            let (header, body) = process.receive()?;
            match Ending::deserialize(&header) {
                Ok(Ending::Done(done)) => return Ok(done),
                Ok(Ending::Failed { message, traceback, line, hint }) => {
                    let error = Error::data(format!("{message}\n{traceback}").trim_end());
                    return Err(process.at_line(hint.into_iter().fold(error, Error::with_hint), line));
                }
                Err(_) => self.answer(&process, &header, body)?,
            }
        }
    }

    /// `app.model`.
    fn description(&self) -> Result<Value> {
        let (name, settings) = (&self.model.name, &self.model.settings);
        let id = settings.id.map_or_else(|| self.workspace.environment.catalog.model_id(name), Ok)?;
        let fields = settings.fields.iter().map(|field| {
            let model_name = &*field.model_name;
            json!({"name": field.name.as_deref().unwrap_or(model_name), "model_name": model_name, "simple_type": field.simple_type, "expression": &*field.expression})
        });
        let objects: Value = settings.objects.iter().map(described).collect();
        Ok(
            json!({"id": id, "name": name, "schedule": settings.schedule, "objects": objects, "fields": fields.collect::<Value>()}),
        )
    }
}

fn described(object: &Object) -> Value {
    let field = |field: &ObjectField| json!({"name": &**field.name(), "model_name": &*field.model_name, "simple_type": field.simple_type});
    json!({
        "name": object.name.as_deref().unwrap_or(&object.model_name),
        "model_name": &*object.model_name,
        "type": object.kind,
        "sql_text": object.sql_text.as_deref(),
        "data_source": object.data_source,
        "fields": object.fields.iter().map(field).collect::<Value>(),
        "childs": object.childs.iter().map(described).collect::<Value>(),
    })
}
