//! Programs and tables of different versions never work together.

use veriqueue_testkit::ScriptedJudge;

use super::restored;
use crate::support::Fleet;

#[tokio::test]
async fn the_tables_are_not_upgraded_until_the_last_older_worker_has_gone() {
    let fleet = restored(&ScriptedJudge::clean().await, "266d919").await;
    let older_worker = "
        INSERT INTO workers (worker, name, judge, concurrency, in_flight, seen_at, lease_until)
        VALUES (gen_random_uuid(), 'host:17', 'local', 1, 0, now(), now() + interval '1 hour')";
    fleet.execute(older_worker).await;

    let refused = fleet.run("migrate").await.expect(2);
    assert!(refused.stderr.contains("are alive (host:17)"), "{}", refused.stderr);
    let unread = fleet.run("status").await.expect(2);
    assert!(unread.stderr.contains("run `veriqueue migrate`"), "{}", unread.stderr);
    let worker = fleet.start("worker");
    worker.logs("are alive (host:17)").await;
    assert_eq!(fleet.count("SELECT max(version) FROM _sqlx_migrations").await, 7);

    fleet.execute("UPDATE workers SET lease_until = now()").await;

    worker.logs("started").await;
    fleet.ok("migrate").await;
}

#[tokio::test]
async fn every_command_refuses_the_tables_of_a_newer_version() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    fleet.execute("INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)").await;

    for command in
        ["migrate", "worker", "serve --listen 127.0.0.1:0", "status", "token create --role read"]
    {
        let refused = fleet.run(command).await.expect(2);
        assert!(refused.stderr.contains("a newer veriqueue"), "{command}: {}", refused.stderr);
    }
}
