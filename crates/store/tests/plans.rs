//! How PostgreSQL plans a worker's statements. A worker keeps a plan while its tables grow.

use sqlx::{Connection, Executor, PgConnection, Row};
use veriqueue_store::Store;
use veriqueue_testkit::TestDatabase;

#[tokio::test]
async fn a_plan_that_is_made_while_no_job_runs_still_finds_runs_by_their_key() {
    let database = TestDatabase::create().await;
    Store::connect(database.url.as_str()).await.unwrap().migrate().await.unwrap();
    database.execute("VACUUM ANALYZE runs").await;
    let mut connection = PgConnection::connect_with(&database.options()).await.unwrap();
    let as_a_worker = "SET enable_seqscan = off; SET enable_bitmapscan = off;
        SET plan_cache_mode = force_generic_plan;
        PREPARE ending AS DELETE FROM runs WHERE job = ANY ($1)";
    connection.execute(as_a_worker).await.unwrap();

    let lines = connection.fetch_all("EXPLAIN EXECUTE ending ('{1}')").await.unwrap();
    let plan: String = lines.iter().map(|line| line.get::<&str, _>(0)).collect();

    assert!(plan.contains("Index Scan using runs_pkey"), "{plan}");
}
