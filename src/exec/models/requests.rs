//! What a script can ask of the engine. No request names a model, so none reaches another's objects or secrets.

use std::sync::Arc;

use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableSource};
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::process::Process;
use super::run::Run;
use crate::error::{Error, Excerpt, Result};
use crate::exec::tables::Workspace;
use crate::exec::{change_tables, explain_plan, query};
use crate::planner::column_names;
use crate::planner::spark::{Relation, parse_type, type_json};
use crate::planner::sql::{Names, Outline, TableCommand};
use crate::project::TableName;
use crate::storage::{Change, Definition, StoredTable, Table, Writer, ipc, stored_schema};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Request {
    Sql {
        text: String,
    },
    Type {
        text: String,
    },
    /// The body is Arrow IPC.
    Rows {
        names: Vec<String>,
    },
    File {
        path: String,
        format: String,
    },
    Collect {
        frame: u64,
    },
    Cache {
        frame: u64,
    },
    View {
        name: String,
        frame: Option<u64>,
    },
    Views,
    Explain {
        frame: u64,
    },
    Position {
        frame: u64,
        text: String,
    },
    Function {
        name: String,
        udf: i64,
        r#type: String,
    },
    /// Without a frame, the body is JSON.
    Save {
        name: String,
        frame: Option<u64>,
    },
    Read {
        name: String,
    },
    Meta {
        name: String,
    },
    Delete {
        name: String,
    },
    Secret {
        name: String,
    },
}

fn scan(source: Arc<dyn TableSource>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan("rows", source, None)?.build()?)
}

impl Run {
    /// A request that fails raises in the script. Only a broken channel is an error here.
    pub fn answer(&mut self, process: &Process, header: &Value, body: Vec<u8>) -> Result<()> {
        header["free"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_u64)
            .for_each(|frame| self.spark.free_frame(frame));
        let request = Request::deserialize(header).map_err(|cause| Error::invalid(format!("bad request: {cause}")));
        let mut attached = Vec::new();
        let reply = request.and_then(|request| self.reply(process, request, body, &mut attached)).unwrap_or_else(|error| {
            json!({"error": error.hint().map_or_else(|| error.message().to_owned(), |hint| format!("{}; {hint}", error.message()))})
        });
        process.send(&reply, &attached)
    }

    fn reply(&mut self, process: &Process, request: Request, body: Vec<u8>, attached: &mut Vec<u8>) -> Result<Value> {
        let environment = Arc::clone(&self.workspace.environment);
        Ok(match request {
            Request::Sql { text } => {
                let frame = self.with_names(|spark, names| spark.sql(&Excerpt::named("sql", &text), names))?;
                json!({"frame": self.lend(frame)?})
            }
            Request::Type { text } => json!({"type": type_json(&parse_type(&text)?)}),
            Request::Rows { names } => {
                let reader = StreamReader::try_new(body.as_slice(), None)?;
                let rows = MemTable::try_new(reader.schema(), vec![reader.collect::<Result<_, _>>()?])?;
                let frame = self.spark.input(scan(provider_as_source(Arc::new(rows)))?, None, &names)?;
                json!({"frame": self.lend(frame)?})
            }
            Request::File { path, format } => {
                let options = serde_json::Map::from_iter([
                    ("path".to_owned(), path.into()),
                    ("format".to_owned(), format.into()),
                ]);
                self.frame_of(|names| names.file(options.clone()))?
            }
            Request::Collect { frame } => {
                let (plan, sessions) =
                    (self.spark.frame(frame)?.by_position()?, Arc::clone(&self.workspace().environment.sessions));
                let (_, mut batches) = self.wait(query(&plan, &sessions, &self.stop))?;
                while let Some(batch) = self.wait(batches.try_next())? {
                    process.send(&json!({"more": true}), &ipc::encode(&batch)?)?;
                }
                json!({})
            }
            Request::Cache { frame } => self.cache(frame).map(|()| json!({}))?,
            Request::View { name, frame } => {
                let frame = frame.map(|frame| self.spark.frame(frame).cloned()).transpose()?;
                json!({"existed": self.spark.set_view(&name, frame)})
            }
            Request::Views => json!({"names": self.spark.view_names()}),
            Request::Explain { frame } => {
                json!({"text": explain_plan(&self.spark.frame(frame)?.by_position()?, &environment.sessions)?})
            }
            Request::Position { frame, text } => {
                let frame = self.spark.frame(frame)?.clone();
                json!({"position": self.with_names(|spark, names| spark.position(&frame, &Excerpt::named("column", &text), names))?})
            }
            Request::Function { name, udf, r#type } => {
                self.spark.set_function(&name, udf, parse_type(&r#type)?);
                json!({})
            }
            Request::Save { name, frame: Some(frame) } => self.save(self.object(&name)?, frame).map(|()| json!({}))?,
            Request::Save { name, frame: None } => {
                let text = String::from_utf8(body).map_err(|_| Error::invalid("the JSON is not UTF-8"))?;
                self.change(&TableCommand::save_json(self.object(&name)?, text))?
            }
            Request::Delete { name } => self.change(&TableCommand::delete_object(self.object(&name)?))?,
            Request::Read { name } => match environment.snapshot().table(&self.object(&name)?)? {
                None => json!({"missing": true}),
                Some(object) if object.definition.is_json => {
                    *attached = environment.catalog.document(&object)?.into_bytes();
                    json!({})
                }
                Some(object) => self.frame_of(|names| names.source_of(Arc::clone(&object)))?,
            },
            Request::Meta { name } => {
                let found = environment.snapshot().objects(&self.model.name, Some(&self.object(&name)?.name))?.pop();
                json!({"meta": found.map(|meta| json!({"name": meta.name, "type": meta.kind, "last_modified": meta.last_modified}))})
            }
            Request::Secret { name } => {
                let value = self.vault.get(&name)?;
                value.iter().for_each(|value| self.shared.get().secrets.add(value));
                json!({"value": value})
            }
        })
    }

    /// Keeps the frame until the script frees it, and describes it.
    pub fn lend(&mut self, frame: Relation) -> Result<Value> {
        let id = self.spark.add_frame(frame);
        // Spark fixes the seed when it plans, so each use of a frame sees the same random values.
        if std::mem::take(&mut self.spark.has_drawn) {
            self.cache(id)?;
        }
        let columns = self
            .spark
            .frame(id)?
            .described(id)
            .map(|(name, of, reference)| json!({"name": name, "ref": reference, "type": type_json(of)}));
        Ok(json!({"id": id, "columns": columns.collect::<Value>()}))
    }

    fn frame_of(&mut self, source: impl Fn(&Names<'_>) -> Result<Arc<dyn TableSource>>) -> Result<Value> {
        let frame = self.with_names(|spark, names| {
            let (plan, outline) =
                (scan(source(names)?)?, scan(source(&Names { outline: Some(&Outline::default()), ..names.clone() })?)?);
            let columns = column_names(&plan);
            spark.input(names.dialect.settled(plan)?, Some(outline), &columns)
        })?;
        Ok(json!({"frame": self.lend(frame)?}))
    }

    /// Into files that are never committed, and go with the run.
    fn cache(&mut self, frame: u64) -> Result<()> {
        let (plan, workspace) = (self.spark.frame(frame)?.by_position()?, self.workspace());
        let fields = plan.schema().fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
        let table = Table::empty(
            self.model.table(),
            Arc::new(datafusion::arrow::datatypes::Schema::new(fields.collect::<Vec<_>>())),
        );
        stored_schema(table.schema.fields())?;
        let table = table.with_files(self.wait(workspace.stage(&plan, &table.schema))?);
        self.spark.settle_frame(frame, scan(StoredTable::source(&workspace.environment.catalog, Arc::new(table)))?)
    }

    fn object(&self, name: &str) -> Result<TableName> {
        TableName::of_object(&self.model.name, name)
    }

    fn save(&mut self, name: TableName, frame: u64) -> Result<()> {
        let (plan, own) = (self.spark.frame(frame)?.by_name()?, self.workspace());
        let writer = self.wait(Writer::of(&own.environment.catalog, [&name]))?;
        let workspace = Workspace { writer, monitor: Arc::new(own.monitor.uncounted()), ..own };
        let definition = Definition { model: Some(self.model.name.clone()), ..Definition::default() };
        let table = self.staged(
            Table { definition, ..Table::empty(name, stored_schema(plan.schema().fields())?) },
            &plan,
            &workspace,
        )?;
        workspace.writer.commit(&[Change::Put(Arc::clone(&table), "save")], None)?;
        let saved = &mut self.shared.get().saved;
        saved.retain(|earlier| earlier.name != table.name);
        saved.push(table);
        Ok(())
    }

    fn change(&self, command: &TableCommand) -> Result<Value> {
        self.wait(change_tables(command, &Excerpt::named("storage", ""), &self.workspace.environment, &self.stop))
            .map(|_| json!({}))
    }
}
