//! The catalog, as tables of the schema `lineal`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray};
use rusqlite::types::Value;

use self::Kind::{Instant, Number, Text};
use super::Snapshot;
use super::snapshot::VISIBLE;
use crate::error::Result;
use crate::project::single_quoted;

pub(crate) struct SystemTable {
    pub name: &'static str,
    /// Each with its SQLite expression.
    columns: &'static [(&'static str, Kind, &'static str)],
    /// `?1` is the snapshot's commit, and `VISIBLE` the condition for being part of it.
    from: &'static str,
}

enum Kind {
    Number,
    Text,
    Instant,
}

pub(crate) const SYSTEM_TABLES: &[SystemTable] = &[
    SystemTable {
        name: "runs",
        columns: &[
            ("run_id", Number, "id"),
            ("target", Text, "target"),
            ("status", Text, "status"),
            ("rows", Number, "(SELECT sum(rows_written) FROM steps WHERE run_id = id)"),
            ("started_at", Instant, "started_at"),
            ("ended_at", Instant, "ended_at"),
        ],
        from: "runs ORDER BY id",
    },
    SystemTable {
        name: "steps",
        columns: &[
            ("run_id", Number, "run_id"),
            ("name", Text, "name"),
            ("status", Text, "status"),
            ("rows", Number, "rows_written"),
            ("rows_read", Number, "rows_read"),
            ("rows_rejected", Number, "rows_rejected"),
            ("elapsed_ms", Number, "elapsed_ms"),
            ("reason", Text, "reason"),
        ],
        from: "steps ORDER BY run_id, position",
    },
    SystemTable {
        name: "pipeline_runs",
        columns: &[
            ("run_id", Number, "id"),
            ("pipeline", Text, "name"),
            ("status", Text, "status"),
            ("trigger", Text, "trigger"),
            ("started_by", Text, "caller"),
            ("params", Text, "params"),
            ("retry_of", Number, "retry_of"),
            ("started_at", Instant, "started_at"),
            ("ended_at", Instant, "ended_at"),
            ("elapsed_ms", Number, "elapsed_ms"),
            ("reason", Text, "reason"),
            ("notification", Text, "notice"),
        ],
        from: "runs JOIN definitions ON key = definition WHERE kind = 'pipeline' ORDER BY id",
    },
    SystemTable {
        name: "pipeline_steps",
        columns: &[
            ("run_id", Number, "run_id"),
            ("name", Text, "name"),
            ("kind", Text, "kind"),
            ("subject", Text, "nullif(subject, '')"),
            ("status", Text, "status"),
            ("branch", Number, "branch"),
            ("attempts", Number, "attempts"),
            ("rows", Number, "rows_written"),
            ("started_at", Instant, "started_at"),
            ("elapsed_ms", Number, "elapsed_ms"),
            ("reason", Text, "reason"),
        ],
        from: "steps WHERE kind IS NOT NULL ORDER BY run_id, position",
    },
    SystemTable {
        name: "flows",
        columns: &[
            ("flow", Text, "flow"),
            ("topic", Text, "source"),
            ("partition", Number, "partition"),
            ("next_offset", Number, "next_offset"),
            ("lag", Number, "lag"),
            ("events", Number, "events"),
            ("events_per_second", Number, "iif((SELECT status FROM runs WHERE id = run_id) = 'running', rate, 0)"),
            ("updated_at", Instant, "updated_at"),
        ],
        from: "flow_positions ORDER BY flow, source, partition",
    },
    SystemTable { name: "schemas", columns: &[("schema_name", Text, "name")], from: "schemas ORDER BY name" },
    SystemTable {
        name: "tables",
        columns: &[
            ("schema_name", Text, "schema"),
            ("table_name", Text, "name"),
            ("kind", Text, "iif(rows IS NULL, 'view', 'table')"),
            ("version", Number, "version"),
            ("rows", Number, "rows"),
            ("transform", Text, "definition ->> 'transform'"),
            ("cursor", Text, "cursor_text"),
            ("query", Text, "definition ->> 'view'"),
            ("committed_at", Instant, "at"),
        ],
        from: "versions JOIN commits ON id = began WHERE VISIBLE ORDER BY schema, name",
    },
    SystemTable {
        name: "versions",
        columns: &[
            ("schema_name", Text, "schema"),
            ("table_name", Text, "name"),
            ("version", Number, "version"),
            ("operation", Text, "operation"),
            ("rows", Number, "rows"),
            ("cursor", Text, "cursor_text"),
            ("run_id", Number, "run_id"),
            ("committed_at", Instant, "at"),
        ],
        from: "versions JOIN commits ON id = began WHERE began <= ?1 ORDER BY schema, name, version",
    },
    SystemTable {
        name: "objects",
        columns: &[
            ("schema_name", Text, "schema"),
            ("model", Text, "substr(schema, length('storage.') + 1)"),
            ("name", Text, "name"),
            ("type", Text, "iif(definition ->> 'is_json', 'json', 'parquet')"),
            ("last_modified", Instant, "at"),
            ("rows", Number, "rows"),
            (
                "bytes",
                Number,
                "(SELECT coalesce(sum(bytes), 0) FROM files WHERE (schema, name) = (own.schema, own.name) AND began <= ?1 AND coalesce(ended > ?1, true))",
            ),
        ],
        from: "versions own JOIN commits ON id = began WHERE VISIBLE AND schema GLOB 'storage.*' ORDER BY schema, name",
    },
    SystemTable {
        name: "files",
        columns: &[
            ("schema_name", Text, "schema"),
            ("table_name", Text, "name"),
            ("path", Text, "DATA_FOLDER || '/' || file"),
            ("rows", Number, "rows"),
            ("bytes", Number, "bytes"),
        ],
        from: "files WHERE VISIBLE ORDER BY schema, name, position",
    },
];

impl Snapshot {
    pub fn system_table(&self, name: &str) -> Result<Option<RecordBatch>> {
        let Some(table) = SYSTEM_TABLES.iter().find(|table| table.name == name) else { return Ok(None) };
        self.catalog.close_abandoned_runs()?;
        let expressions: Vec<&str> = table.columns.iter().map(|column| column.2).collect();
        let query = format!("SELECT {}, ?1 FROM {}", expressions.join(", "), table.from.replace("VISIBLE", VISIBLE));
        let query = match query.contains("DATA_FOLDER") {
            true => query.replace("DATA_FOLDER", &single_quoted(&self.catalog.store()?.folder_name())),
            false => query,
        };
        let values = |row: &rusqlite::Row<'_>| (0..table.columns.len()).map(|column| row.get(column)).collect();
        let rows: Vec<Vec<Value>> = self.read(|transaction, commit| {
            Ok(transaction.prepare(&query)?.query_map([commit], values)?.collect::<Result<_, _>>()?)
        })?;
        let column = |(index, (name, kind, _)): (usize, &(&'static str, Kind, _))| {
            let numbers =
                rows.iter().map(|row| if let Value::Integer(number) = row[index] { Some(number) } else { None });
            let texts = rows.iter().map(|row| if let Value::Text(text) = &row[index] { Some(text) } else { None });
            let array: ArrayRef = match kind {
                Number => Arc::new(numbers.collect::<Int64Array>()),
                Instant => Arc::new(numbers.collect::<TimestampMicrosecondArray>().with_timezone("UTC")),
                Text => Arc::new(texts.collect::<StringViewArray>()),
            };
            (*name, array, true)
        };
        Ok(Some(RecordBatch::try_from_iter_with_nullable(table.columns.iter().enumerate().map(column))?))
    }
}
