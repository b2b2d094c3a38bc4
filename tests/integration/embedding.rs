//! The library, as a program that embeds it sees it.

use std::sync::Arc;

use futures::TryStreamExt;
use lineal::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use lineal::datafusion::common::ScalarValue;
use lineal::datafusion::datasource::MemTable;
use lineal::datafusion::functions::string::upper;
use lineal::datafusion::functions_aggregate::min_max::max_udaf;
use lineal::datafusion::functions_window::row_number::row_number_udwf;
use lineal::{
    Answer, Client, Engine, ErrorKind, Job, Options, Progress, Role, Rows, RunMode, Server, ServerOptions, Statement,
    Stored,
};

use crate::folder::Folder;

crate::tests![
    registered_tables_and_functions_serve_sql,
    a_registered_name_is_no_stored_tables,
    query_changes_nothing,
    an_engine_with_no_project_keeps_tables_to_itself,
    it_can_be_shared_between_tasks,
    a_default_runtime_takes_the_deepest_queries,
    a_server_gives_out_what_is_registered,
    a_model_has_storage_and_trial_runs,
];

/// With Tokio's default stacks.
fn on_runtime<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(runtime.spawn(work)).unwrap()
}

fn numbers(values: &[i64]) -> RecordBatch {
    RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(values.to_vec())) as ArrayRef)]).unwrap()
}

fn with_numbers() -> Engine {
    let (engine, batch) = (Engine::in_memory(&Options::default()).unwrap(), numbers(&[1, 2, 3]));
    engine.register_batches("numbers", batch.schema(), vec![batch]).unwrap();
    engine
}

async fn csv(rows: Rows) -> String {
    let mut text = Vec::new();
    rows.write_csv(&mut text).await.unwrap();
    String::from_utf8(text).unwrap()
}

async fn ask(engine: &Engine, sql: &str) -> String {
    csv(engine.query(sql, []).await.unwrap()).await
}

async fn execute(engine: &Engine, sql: &str) -> lineal::Result<Answer> {
    engine.execute(&Statement::new(sql)?, &Progress::default()).await
}

fn registered_tables_and_functions_serve_sql() {
    on_runtime(async {
        let engine = with_numbers();
        let parts = vec![vec![numbers(&[2])], vec![numbers(&[3, 4])]];
        engine
            .register_table("Other.Parts", Arc::new(MemTable::try_new(numbers(&[]).schema(), parts).unwrap()))
            .unwrap();
        engine.register_udf(Arc::unwrap_or_clone(upper()).with_aliases(["Shout"]));
        engine.register_udaf(Arc::unwrap_or_clone(max_udaf()).with_aliases(["most"]));
        engine.register_udwf(Arc::unwrap_or_clone(row_number_udwf()).with_aliases(["place"]));

        let sql = "SELECT shout($2) AS word, most(n) AS most, place() OVER () AS place FROM numbers JOIN other.parts USING (n) WHERE n > $1";
        let rows = engine.query(sql, [ScalarValue::from(1), "it's".into()]).await.unwrap();
        assert_eq!(csv(rows).await, "word,most,place\nIT'S,3,1\n");
        assert_eq!(ask(&engine, "SELECT sum(n) AS n FROM other.parts").await, "n\n9\n");
        assert!(
            ask(&engine, "EXPLAIN LINEAGE SELECT n AS m FROM numbers")
                .await
                .ends_with("m,numbers,n,DIRECT,IDENTITY,false\n")
        );

        assert_eq!([engine.deregister_table("other.parts"), engine.deregister_table("other.parts")], [true, false]);
        assert_eq!(engine.query("FROM other.parts", []).await.unwrap_err().message(), "unknown table `other.parts`");
    });
}

fn a_registered_name_is_no_stored_tables() {
    on_runtime(async {
        let engine = with_numbers();
        execute(&engine, "CREATE TABLE kept AS FROM numbers").await.unwrap();
        let taken = engine.register_batches("kept", numbers(&[]).schema(), Vec::new()).unwrap_err();
        assert_eq!(taken.message(), "the table `kept` already exists");
        for sql in ["CREATE TABLE numbers (n INT)", "DELETE FROM numbers"] {
            assert_eq!(execute(&engine, sql).await.unwrap_err().kind(), ErrorKind::Invalid, "{sql}");
        }
        assert_eq!(ask(&engine, "FROM numbers").await, "n\n1\n2\n3\n");
    });
}

fn query_changes_nothing() {
    on_runtime(async {
        let engine = with_numbers();
        execute(&engine, "CREATE TABLE kept AS FROM numbers").await.unwrap();
        assert_eq!(engine.query("DROP TABLE kept", []).await.unwrap_err().message(), "this statement is not a query");
        assert_eq!(
            engine.query("SELECT 1; DROP TABLE kept", []).await.unwrap_err().message(),
            "expected one statement, but a second follows"
        );
        assert_eq!(
            engine.query("SELECT ?, ?", [1.into()]).await.unwrap_err().message(),
            "1 value(s) are given for 2 parameter(s)"
        );
        let delete = Statement::new("DELETE FROM kept WHERE n < ?").unwrap().bind([3.into()]);
        assert!(matches!(engine.execute(&delete, &Progress::default()).await, Ok(Answer::Written(2))));
        assert_eq!(ask(&engine, "FROM kept").await, "n\n3\n");
    });
}

fn an_engine_with_no_project_keeps_tables_to_itself() {
    on_runtime(async {
        let (one, other) = (with_numbers(), with_numbers());
        execute(&one, "CREATE TABLE kept AS FROM numbers").await.unwrap();
        assert_eq!(other.query("FROM kept", []).await.unwrap_err().message(), "unknown table `kept`");
        assert!(execute(&one, "CREATE TRANSFORM t AS SELECT 1 AS n").await.is_err());
        assert!([".lineal", "transforms"].iter().all(|name| !std::path::Path::new(name).exists()));

        let rows = one.query("FROM kept", []).await.unwrap();
        drop(one);
        assert_eq!(csv(rows).await, "n\n1\n2\n3\n");
    });
}

fn it_can_be_shared_between_tasks() {
    fn is_shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let _: (Option<Job>, Option<Progress>, Option<Statement>, Option<lineal::Error>) = is_shared(Default::default());
    let engine = is_shared(with_numbers());
    let one_thread = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    one_thread.block_on(async {
        execute(&engine, "CREATE TABLE kept (n BIGINT)").await.unwrap();
        let insert = |engine: Engine| {
            tokio::spawn(async move { execute(&engine, "INSERT INTO kept FROM numbers").await.unwrap() })
        };
        futures::future::try_join_all(std::iter::repeat_n(engine.clone(), 8).map(insert)).await.unwrap();
        assert_eq!(ask(&engine, "SELECT count(*) AS n FROM kept").await, "n\n24\n");
    });
}

fn a_default_runtime_takes_the_deepest_queries() {
    on_runtime(async {
        let engine = with_numbers();
        let sum = format!("SELECT n{} AS n FROM numbers WHERE n = 1", " + n".repeat(900));
        assert_eq!(ask(&engine, &sum).await, "n\n901\n");
        let either = format!(
            "SELECT count(*) AS n FROM numbers WHERE n = 1{} GROUP BY n",
            (0..200).map(|other| format!(" OR n > {}", other + 5)).collect::<String>()
        );
        assert_eq!(ask(&engine, &either).await, "n\n1\n");
        let joins: String = (1..40).map(|number| format!(" JOIN numbers t{number} ON t{number}.n = t0.n")).collect();
        assert_eq!(ask(&engine, &format!("SELECT count(*) AS n FROM numbers t0{joins}")).await, "n\n3\n");
        assert!(matches!(execute(&engine, &format!("CREATE TABLE kept AS {sum}")).await, Ok(Answer::Written(1))));
    });
}

fn a_server_gives_out_what_is_registered() {
    on_runtime(async {
        let (folder, batch) = (Folder::new(), numbers(&[7]));
        let engine = Engine::open(folder.path(""), &Options::default()).unwrap();
        for name in ["open.numbers", "closed.numbers"] {
            engine.register_batches(name, batch.schema(), vec![batch.clone()]).unwrap();
        }
        engine.users().add_with_password("ann", Role::Reader, &["open"], "a long password").unwrap();
        let server = Server::bind(&engine, &ServerOptions::default().flight("127.0.0.1:0")).await.unwrap();
        let (url, (stop, stopped)) =
            (format!("grpc://{}", server.flight_address().unwrap()), tokio::sync::oneshot::channel());
        let serving = tokio::spawn(server.run(async { stopped.await.unwrap() }));

        let client = Client::connect(&url, Some("ann"), "a long password", None).await.unwrap();
        let ask = async |sql| client.execute(&Statement::new(sql).unwrap(), &Progress::default()).await;
        let Ok(Answer::Rows(rows)) = ask("FROM open.numbers").await else { panic!("no rows") };
        assert_eq!(rows.try_collect::<Vec<_>>().await.unwrap()[0].columns(), batch.columns());
        assert_eq!(ask("FROM closed.numbers").await.unwrap_err().kind(), ErrorKind::Denied);
        stop.send(()).unwrap();
        serving.await.unwrap().unwrap();
    });
}

fn a_model_has_storage_and_trial_runs() {
    let folder = Folder::new();
    folder
        .write("models/m/model.yaml", "objects: [{model_name: kept, type: sql, sql: 'SELECT n FROM storage.m.kept'}]");
    let engine = Engine::open(folder.path(""), &Options::default()).unwrap();
    on_runtime(async move {
        let (storage, progress) = (engine.storage("m").unwrap(), Progress::default());
        storage.save_json("state", r#"{"last": 12345678901234567890123}"#).await.unwrap();
        assert!(
            matches!(storage.read("state").await.unwrap(), Stored::Json(text) if text.contains("12345678901234567890123"))
        );
        let rows = RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(vec![7, 8, 9])) as ArrayRef)]).unwrap();
        let (schema, batches) = (rows.schema(), futures::stream::iter([Ok(rows)]));
        assert_eq!(storage.save_rows("streamed", schema, batches, &progress).await.unwrap(), 3);
        assert_eq!(storage.save_query("kept", "FROM storage.m.streamed", &progress).await.unwrap(), 3);
        assert_eq!(storage.save_query("kept", "VALUES (1), (2)", &progress).await.unwrap(), 2);
        storage.save_query("kept", "SELECT column1 * 10 AS n FROM storage.m.kept", &progress).await.unwrap();
        assert_eq!(storage.get_meta("kept").unwrap().unwrap().kind, "parquet");
        storage.delete("state").await.unwrap();
        assert_eq!(storage.get_meta("state").unwrap(), None);
        assert_eq!(engine.vault().of_model("m").get("absent").unwrap(), None);

        let job = engine.compile("m", &Default::default()).unwrap();
        let trial = engine.run(&job.clone().mode(RunMode::Preview), &progress).await.unwrap();
        assert_eq!(trial.steps[0].sample.as_ref().unwrap().num_rows(), 2);
        assert!(engine.query("FROM m", []).await.is_err());
        engine.run(&job, &progress).await.unwrap();
        assert_eq!(ask(&engine, "FROM m").await, "n\n10\n20\n");
    });
}
