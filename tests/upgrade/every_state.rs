//! The released databases, with rows added in the states and shapes that they happen to lack.

use serde_json::{Value, json};
use veriqueue_model::sha256_hex;
use veriqueue_testkit::ScriptedJudge;

use super::restored;
use crate::server::site::{each, fields, serve};
use crate::support::{Fleet, http};

/// Adds the batch `states`, with a run in each stage that both releases had, named after it.
const RUNS: &str = "
    INSERT INTO batches (name, sealed) VALUES ('states', true);
    WITH added AS (
        INSERT INTO jobs (batch, id, content_sha256, valid, priority, body)
        SELECT 'states', id, id, true, 'bulk',
               convert_to(json_build_object('id', id, 'batch', 'states', 'text', 'It is ' || id)::text, 'UTF8')
        FROM unnest('{waiting,sent,running,retrying}'::text[]) AS id
        RETURNING job, id
    )
    INSERT INTO runs (job, batch, priority, stage, due_at, worker, token)
    SELECT job, 'states', 'bulk', id, CASE WHEN id IN ('sent', 'retrying') THEN now() - interval '1 hour' END,
           CASE id WHEN 'running' THEN gen_random_uuid() END, CASE id WHEN 'running' THEN 7 END
    FROM added";

#[tokio::test]
async fn a_run_in_each_stage_of_each_release_ends_once() {
    for commit in ["8e3b3e0", "266d919"] {
        let judge = ScriptedJudge::clean().await;
        let fleet = restored(&judge, commit).await;
        fleet.execute(RUNS).await;
        fleet.ok("migrate").await;
        let status = fleet.status("states").await;
        assert_eq!(fields(&status, "total queued running retrying"), json!([4, 2, 1, 1]));

        let _worker = fleet.worker("").await;

        fleet.until_count("SELECT count(*) FROM runs WHERE batch = 'states'", 0).await;
        let reports = fleet.json("export --batch states").await;
        assert_eq!(each(&reports, "verdict"), json!(["pass", "pass", "pass", "pass"]));
        let endings = "SELECT count(*) FROM events WHERE batch = 'states' AND job IS NOT NULL";
        assert_eq!(fleet.count(endings).await, 4);
    }
}

#[tokio::test]
async fn a_deferred_run_is_counted_as_queued_and_can_be_cancelled_with_its_findings() {
    let fleet = restored(&ScriptedJudge::clean().await, "266d919").await;
    // A `Progress` as that release wrote it, around one of its own reports.
    let progress = r#"
        UPDATE runs SET progress = '{"report":' || report || ',"policy":{"thresholds":
            {"minor":null,"major":null,"critical":null},"stakes":"standard"},"at_best":"pass"}'
        FROM jobs JOIN reports USING (job) WHERE id = 'wrong-chat' AND runs.job = 9;
        UPDATE runs SET progress = replace(progress, '"batch":"old"', '"batch":"slow"')"#;
    fleet.execute(progress).await;
    fleet.ok("migrate").await;
    let status = fleet.status("slow").await;
    assert_eq!(fields(&status, "total queued retrying at_provider"), json!([2, 2, 0, 2]));

    fleet.ok("batch cancel slow").await;

    let reports = fleet.json("export --batch slow").await;
    assert_eq!(fields(&reports[0], "state verdict"), json!(["cancelled", "block"]));
    let status = fleet.status("slow").await;
    assert_eq!(fields(&status, "total cancelled queued at_provider"), json!([2, 2, 0, 0]));
}

#[tokio::test]
async fn a_confined_token_still_works_and_is_still_confined() {
    let fleet = restored(&ScriptedJudge::clean().await, "266d919").await;
    let hash = sha256_hex("vq_secret");
    let token = format!(
        "INSERT INTO tokens (id, name, role, sha256, batches)
         VALUES (gen_random_uuid(), 'team', 'read', 'confined:{hash}', '{{later}}')"
    );
    fleet.execute(&token).await;

    let (_server, url) = serve(&fleet, "").await;

    for (batch, status) in [("later", 200), ("old", 404)] {
        let request = http().get(format!("{url}/v1/batches/{batch}")).bearer_auth("vq_secret");
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn undoing_the_first_releases_second_decision_brings_back_its_first() {
    let fleet = restored(&ScriptedJudge::clean().await, "8e3b3e0").await;
    let overturn = r#"
        INSERT INTO decisions (job, revision, decision, actor) VALUES (5, 3, 'reject', 'bo');
        UPDATE reports SET revision = 3,
            report = replace(replace(report::text, '"revision":2', '"revision":3'), '"serve":true', '"serve":false')::json
        WHERE job = 5"#;
    fleet.execute(overturn).await;
    fleet.ok("migrate").await;
    let decided = async |fleet: &Fleet| -> Value {
        fields(&fleet.json("export").await[4], "revision decision serve")
    };
    assert_eq!(decided(&fleet).await, json!([3, "reject", false]));

    fleet.ok("review undo 83d14907aca20bb199161efa8e7ae47a").await;

    assert_eq!(decided(&fleet).await, json!([4, "approve", true]));
}

#[tokio::test]
async fn a_column_with_a_nul_or_a_backslash_reaches_its_report_unchanged() {
    let fleet = restored(&ScriptedJudge::clean().await, "8e3b3e0").await;
    let edit = r#"
        UPDATE jobs SET body = convert_to('{"id":"plain","batch":"old","text":"a","k\u0000":["\u0000","\\u0000",1.50]}', 'UTF8')
        WHERE id = 'plain';
        UPDATE reports SET report = replace(report::text, '["area"]', '["k\u0000"]')::json WHERE job = 1"#;
    fleet.execute(edit).await;

    fleet.ok("migrate").await;

    assert_eq!(fleet.json("export").await[0]["fields"], json!({"k\0": ["\0", "\\u0000", 1.5]}));
}
