//! The Rust of docs/embedding.md, compiled and run. tests/docs checks that each of the page's blocks stands here.

use std::collections::BTreeMap;

use lineal::{Engine, Focus, LineageFormat, Options, Progress, Role, Rows, Server, ServerOptions, Statement, Status};

use crate::folder::Folder;

crate::tests![the_first_program_runs, the_fragments_run];

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn first_program(shop: &std::path::Path) -> lineal::Result<()> {
    use futures::TryStreamExt;

    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let engine = Engine::open(shop, &Options::default().memory_limit(1 << 30))?;
        let mut rows = engine.query("SELECT * FROM revenue WHERE orders >= ?", [2.into()]).await?;
        while let Some(batch) = rows.try_next().await? {
            println!("{} rows", batch.num_rows());
        }
        Ok(())
    })
}

fn the_first_program_runs() {
    let folder = Folder::new();
    folder.succeed(&["init", "."]);
    assert!(first_program(&folder.path("")).unwrap_err().message().contains("revenue"));
    folder.succeed(&["run"]);
    first_program(&folder.path("")).unwrap();
}

fn the_fragments_run() {
    let folder = Folder::new();
    folder.succeed(&["init", "."]);
    folder.succeed(&["sql", "CREATE TABLE stock AS SELECT unnest(['nut', 'bolt']) AS sku"]);
    on_a_deep_runtime(&Engine::open(folder.path(""), &Options::default()).unwrap()).unwrap();
    assert_eq!(folder.succeed(&["sql", "--format", "csv", "FROM stock"]).stdout, "sku\nbolt\n");
    assert!(folder.succeed(&["user", "list"]).stdout.contains("ann"));
}

fn on_a_deep_runtime(engine: &Engine) -> Outcome {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().thread_stack_size(Options::STACK_BYTES).enable_all().build()?;
    runtime.block_on(async {
        querying(engine.clone()).await?;
        running(engine.clone()).await?;
        lineage(engine).await?;
        serving(engine.clone()).await
    })
}

async fn querying(engine: Engine) -> Outcome {
    let delete = Statement::new("DELETE FROM stock WHERE sku = ?")?.bind(["nut".into()]);
    engine.execute(&delete, &Progress::default()).await?;
    Ok(())
}

async fn running(engine: Engine) -> Outcome {
    let planner = engine.clone();
    let job = tokio::task::spawn_blocking(move || planner.compile("+revenue", &BTreeMap::new())).await??;

    let progress = Progress::default();
    let report = engine.run(&job.atomic(true), &progress).await?;
    for step in &report.steps {
        println!("{}: {}, {} rows", step.name, step.status.as_str(), step.rows.written);
    }
    assert_eq!((report.status, report.steps.len()), (Status::Success, 2));
    Ok(())
}

async fn lineage(engine: &Engine) -> Outcome {
    let lineage = engine.lineage()?;
    let json = lineage.export(&Focus::on("revenue.revenue").upstream(true), LineageFormat::Json)?;
    let affected: Rows = lineage.impact("orders.total")?;
    assert!(String::from_utf8(json)?.contains("raw_orders"));
    assert!(!affected.schema().fields().is_empty());
    let mut listed = Vec::new();
    affected.write_csv(&mut listed).await?;
    assert!(String::from_utf8(listed)?.contains("revenue"));
    Ok(())
}

async fn serving(engine: Engine) -> Outcome {
    let (password, (sender, stop)) = ("a long enough password".to_owned(), tokio::sync::oneshot::channel());
    sender.send(()).unwrap();
    engine.users().add_with_password("ann", Role::Reader, &["public"], &password)?;
    let server = Server::bind(&engine, &ServerOptions::default().flight("127.0.0.1:0")).await?;
    println!("listening on {:?}", server.flight_address());
    server.run(async { stop.await.unwrap_or_default() }).await?; // `stop` is a oneshot receiver
    Ok(())
}
