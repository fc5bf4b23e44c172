//! Erasing and pruning.

use serde_json::{Value, json};
use sqlx::Row;
use veriqueue_testkit::{Gate, ScriptedJudge, ScriptedReply};

use super::site::{Site, by_the_text, each, fields, text_job};
use crate::support::{FAULTY, Fleet, JOBS, job, with};

const SECRET: &str = "Zanzibar";

/// The tables that hold `words` in any column, as text or as bytes.
async fn tables_with(fleet: &Fleet, words: &str) -> Vec<String> {
    let tables =
        sqlx::query("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
    let mut holding = Vec::new();
    for row in tables.fetch_all(&fleet.database).await.unwrap() {
        let table: String = row.get(0);
        let search = format!(
            "SELECT count(*) FROM {table} AS t
             WHERE strpos(t::text, '{words}') > 0 OR strpos(t::text, encode('{words}', 'hex')) > 0"
        );
        if fleet.count(&search).await > 0 {
            holding.push(table);
        }
    }
    holding
}

fn owned(id: &str, text: &str) -> Value {
    let more =
        json!({ "owner": "Zoë", "metadata": { SECRET: "\u{0}" }, SECRET: 1, "question": SECRET });
    with(text_job(id, &format!("{SECRET} {text}")), more)
}

#[tokio::test]
async fn erasing_an_owner_leaves_their_text_in_no_table_and_it_cannot_come_back() {
    let gate = Gate::default();
    let held = gate.clone();
    let script = move |call: &veriqueue_testkit::Call| match call.text() {
        text if text.contains("slow") => ScriptedReply::text(text).held_by(&held),
        _ => by_the_text(call),
    };
    let settings = r#"profiles.mend = { remedy = "regenerate", generator = "openai:scripted" }"#;
    let site = Site::judged_by(ScriptedJudge::start(script).await, settings, "").await;
    let _worker = site.worker("").await;
    let amqp = site.amqp().await;
    let flagged = with(owned("flagged", FAULTY), json!({ "profile": "mend" }));
    for job in [flagged.clone(), owned("dead", "garble"), text_job("other", FAULTY)] {
        site.check(job).await;
    }
    site.ok(&format!("review reject flagged --note {SECRET}")).await;
    site.ok("dlq replay --all").await;
    let invalid = with(owned("invalid", "x"), json!({ "stakes": SECRET }));
    let conflict = text_job("flagged", &format!("{SECRET} again"));
    amqp.publish(JOBS, &[invalid, conflict, owned("other", "taken"), owned("running", "slow")])
        .await;
    let broken = format!(r#"{{"owner": "Zo\u00eb", "text": "{SECRET}"#);
    amqp.publish_bytes(broken, Default::default()).await;
    site.until_count("SELECT count(*) FROM dead_letters", 6).await;
    site.until_count("SELECT count(*) FROM runs WHERE stage = 'running'", 1).await;
    // This stores the sums, which name the columns.
    site.ok("report default").await;

    let before = tables_with(&site, SECRET).await;
    assert_eq!(
        before,
        [
            "actions",
            "dead_letters",
            "decisions",
            "events",
            "jobs",
            "replies",
            "reports",
            "summaries"
        ]
    );
    let counts = json!({ "jobs": 4, "messages": 3 });
    assert_eq!(site.json("erase --owner Zoë --dry-run").await[0], counts);
    assert_eq!(tables_with(&site, SECRET).await, before);
    let calls = site.count("SELECT count(*) FROM calls").await;
    assert_eq!(site.json("erase --owner Zoë").await[0], counts);
    assert_eq!(site.count("SELECT count(*) FROM calls").await, calls);

    gate.open();
    site.until_count("SELECT least(count(*), 1) FROM calls WHERE id = 'running'", 1).await;
    site.post("/v1/jobs", &flagged).await.expect(410);
    amqp.publish(JOBS, &[flagged, job("last")]).await;
    let reports = site.reports(6).await;
    for words in [SECRET, "zanzibar", "Zoë"] {
        assert_eq!(tables_with(&site, words).await, [""; 0], "{words}");
    }
    let running = reports.iter().find(|report| report["id"] == "running").unwrap();
    assert_eq!(fields(running, "state serve"), json!(["cancelled", false]));
    assert_eq!(reports[2]["findings"][0]["span"]["text"], "Returns are always free.");
    assert_eq!(site.ok("dlq list --json").await + &site.ok("review export").await, "");
}

#[tokio::test]
async fn erasing_an_id_takes_its_copies_and_spares_another_text_with_that_id() {
    let site = Site::new("").await;
    site.submit(&[text_job("1", SECRET)], "--batch first").await;
    site.ok("batch recheck first --as copy").await;
    site.submit(&[job(1)], "--batch unrelated").await;

    assert!(site.run("erase --id 1").await.expect(2).stderr.contains("unrelated"));
    assert_eq!(site.json("erase --id 1 --batch first").await[0]["jobs"], 2);
    assert_eq!(tables_with(&site, SECRET).await, [""; 0]);
    assert_eq!(site.json("erase --id 1 --batch first").await[0]["jobs"], 0);
    site.get("/v1/batches/copy/jobs/1").await.expect(410);
    assert_eq!(site.get("/v1/batches/unrelated/jobs/1").await.expect(200)["state"], "queued");
}

#[tokio::test]
async fn pruning_spares_what_is_recent_unfinished_unsent_erased_or_waiting_for_a_person() {
    let site = Site::new("").await;
    let worker = site.worker("").await;
    let waiting = [text_job("flagged", FAULTY), text_job("dead", "A taboo.")];
    for job in [text_job("old", SECRET), job("erased")].into_iter().chain(waiting) {
        site.check(job).await;
    }
    site.ok("erase --id erased").await;
    site.post("/v1/jobs", text_job("old", "A conflict.")).await.expect(409);
    site.until_count("SELECT count(*) FROM outbox", 0).await;
    worker.kill().await;
    // With no worker, this job's ending stays in the outbox.
    site.post("/v1/batches/b/jobs", job("unsent")).await.expect(202);
    site.ok("batch cancel b").await;
    site.post("/v1/jobs", job("unfinished")).await.expect(202);

    let prune = async |arguments| {
        fields(&site.json(&format!("prune {arguments}")).await[0], "jobs events messages")
    };
    assert_eq!(prune("--older-than 1h --include-waiting").await, json!([0, 0, 0]));
    assert_eq!(prune("--older-than 0s --dry-run").await, json!([1, 2, 0]));
    assert_eq!(prune("--older-than 0s").await, json!([1, 2, 0]));
    assert_eq!(tables_with(&site, SECRET).await, [""; 0]);
    assert_eq!(prune("--older-than 0s --include-waiting").await, json!([2, 2, 1]));
    assert_eq!(each(&site.reports(2).await, "id"), json!(["erased", "unsent"]));

    let mut events = site.amqp().await.subscribe("job.cancelled.#").await;
    let _worker = site.worker("").await;
    assert_eq!(events.next().await.1["subject"], "unsent");
    site.reports(3).await;
    assert_eq!(site.status("default").await["total"], 2);
}

#[tokio::test]
async fn no_call_follows_an_erase_or_a_cancel() {
    for command in ["erase --owner Zoë", "batch cancel default"] {
        let gate = Gate::default();
        let held = gate.clone();
        let judge = ScriptedJudge::start(move |_| {
            ScriptedReply::text("This needs a repair.").held_by(&held)
        })
        .await;
        let fleet = Fleet::new(&judge).await;
        fleet.submit(&[owned("a", "is far.")], "").await;
        let worker = fleet.worker("").await;
        judge.wait_for_calls(1).await;
        fleet.ok(command).await;
        gate.open();
        worker.signal("TERM");
        worker.wait().await.expect(0);
        assert_eq!(judge.call_count(), 1, "{command}");
    }
}

#[tokio::test]
async fn a_broken_row_is_erased_by_its_cell_or_else_named_so_that_it_can_be() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    let rows = format!(
        "id,text,owner\na,{SECRET}, far away,ann\nb,Oslo, says its \"owner\",17\nc,Lima, too,cy\nd,Fine.,dee\n"
    );
    fleet.write("rows.csv", rows);
    fleet.ok("submit rows.csv").await;
    assert!(fleet.ok("erase --owner ann").await.contains("2 unreadable dead letters"));
    assert_eq!(tables_with(&fleet, SECRET).await, [""; 0]);

    let erased = fleet.json("erase --owner 17").await.remove(0);
    assert_eq!((&erased["messages"], tables_with(&fleet, "Oslo").await.len()), (&json!(0), 1));
    fleet.ok(&format!("erase --letter {}", erased["unattributed"][0].as_str().unwrap())).await;
    assert_eq!(
        (tables_with(&fleet, "Oslo").await.len(), tables_with(&fleet, "Lima").await.len()),
        (0, 1)
    );
    fleet.run(&format!("erase --letter {}", uuid::Uuid::nil())).await.expect(2);
}

#[tokio::test]
async fn erasing_a_mended_copy_erases_the_letter_that_it_was_made_from() {
    let site = Site::new("").await;
    site.submit(&[job("taken")], "--batch b").await;
    site.post("/v1/batches/b/jobs", text_job("taken", SECRET)).await.expect(202);
    let letter = site.json("dlq list").await.remove(0);
    let session = site.sign_in(&site.token).await;
    let copy = text_job("mended", SECRET).to_string();
    let path = format!("/triage/letter?letter={}", letter["letter"].as_str().unwrap());
    assert_eq!(session.post(&path, &[("job", &copy)]).await.status, 303);
    site.ok("erase --id mended").await;
    assert_eq!(tables_with(&site, SECRET).await, [""; 0]);
}

/// Holds a job's row as `erase` and a decision do, and then asks for its report as they do.
#[tokio::test]
async fn prune_takes_its_locks_in_the_order_that_everything_else_does() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.check(job("a")).await;
    site.until_count("SELECT count(*) FROM outbox", 0).await;
    let mut other = site.database.begin().await.unwrap();
    sqlx::query("SELECT FROM jobs FOR UPDATE").execute(&mut *other).await.unwrap();
    let prune = site.start("prune --older-than 0s --json");
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'";
    site.until_count(waiting, 1).await;
    sqlx::query("SELECT FROM reports FOR UPDATE NOWAIT").execute(&mut *other).await.unwrap();
    sqlx::query("UPDATE reports SET review = 'sampled'").execute(&mut *other).await.unwrap();
    other.commit().await.unwrap();
    assert_eq!(
        prune.wait().await.expect(0).lines()[0]["jobs"],
        0,
        "it has come to wait for a person"
    );
}
