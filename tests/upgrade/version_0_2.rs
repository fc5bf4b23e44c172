//! What version 0.2 stored. Commit 266d919 wrote these files in `data/released/266d919`:
//!
//! - `database.sql`, with the batches `old` (`rows.jsonl`), `later` (`waiting.jsonl`) and `slow`
//!   (`at-provider.jsonl`, with `--batch-api --budget 1`);
//! - `provider-upload.jsonl`, the requests of `slow` that the provider still held;
//! - `reports.jsonl` and `local-reports.jsonl`, by `check rows.jsonl --out`;
//! - `run.json`, by `eval labelled.jsonl --save`.

use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::reading::by_the_figures;
use crate::server::site::{each, fields};
use crate::support::{Cli, DATA, Fleet, http};

const PRICE: &str =
    "judges.'openai:scripted' = { batch_poll = '100ms', price = { input = 1.0, output = 1.0 } }";

fn judge(call: &Call) -> ScriptedReply {
    if call.text().contains("secret") { ScriptedReply::refusal() } else { by_the_figures(call) }
}

fn copy_released(cli: &Cli) {
    for file in std::fs::read_dir(format!("{DATA}/released/266d919")).unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), cli.path(file.file_name())).unwrap();
    }
}

async fn restored(judge: &ScriptedJudge) -> Fleet {
    let fleet = super::restored(judge, "266d919").await;
    fleet.configure(PRICE);
    copy_released(&fleet);
    fleet
}

async fn upgraded(judge: &ScriptedJudge) -> Fleet {
    let fleet = restored(judge).await;
    fleet.ok("migrate").await;
    fleet
}

/// Gives the stand-in the batch that it held when the database was saved, under the same ids.
async fn restore_providers_batch(fleet: &Fleet) {
    let address = &fleet.env["OPENAI_BASE_URL"];
    let key = &fleet.env["OPENAI_API_KEY"];
    let post = |path: &str| http().post(format!("{address}/{path}")).bearer_auth(key);
    let requests = std::fs::read_to_string(fleet.path("provider-upload.jsonl")).unwrap();
    let part = "--end\r\nContent-Disposition: form-data; name=";
    let form = format!(
        "{part}\"purpose\"\r\n\r\nbatch\r\n\
         {part}\"file\"; filename=\"upload.jsonl\"\r\n\r\n{requests}\r\n--end--\r\n"
    );
    let upload = post("files").header("content-type", "multipart/form-data; boundary=end");
    upload.body(form).send().await.unwrap().error_for_status().unwrap();
    let batch = json!({"input_file_id": "file-1", "endpoint": "/v1/chat/completions"});
    post("batches").json(&batch).send().await.unwrap().error_for_status().unwrap();
}

async fn finished(fleet: &Fleet, batch: &str) -> Vec<Value> {
    fleet.until_count(&format!("SELECT count(*) FROM runs WHERE batch = '{batch}'"), 0).await;
    fleet.json(&format!("export --batch {batch}")).await
}

#[tokio::test]
async fn its_finished_dead_and_erased_jobs_open_whole() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;

    let status = fleet.status("old").await;
    assert_eq!(fields(&status, "total pass block dead"), json!([8, 4, 2, 2]));
    assert_eq!(fleet.status("slow").await["at_provider"], 2);

    let chat = fleet.json("show wrong-chat").await.remove(0);
    assert_eq!(fields(&chat, "verdict serve"), json!(["block", false]));
    assert_eq!(chat["job"]["area"], "delivery");
    assert!(chat["job"].to_string().contains("delivery_days"), "{chat}");
    assert!(fleet.ok("show wrong-chat").await.contains("Delivery takes 9 days."));

    let exported = fleet.json("export --batch old").await;
    let served = json!([true, true, false, true, false, false, true, false]);
    assert_eq!(each(&exported, "serve"), served);
    assert!(fleet.ok("export --format csv").await.contains("hours"));
    assert!(!fleet.ok("show erased --json").await.contains("Bergen"));
    assert!(each(&fleet.json("report old --by area").await, "group").to_string().contains("hours"));

    let letters = fleet.json("dlq list").await;
    assert_eq!(each(&letters, "reason"), json!(["invalid_job", "refused"]));
}

#[tokio::test]
async fn its_review_decisions_stand_and_can_be_undone() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;

    let labelled = fleet.json("review export").await;
    assert_eq!(each(&labelled, "id"), json!(["approved", "rejected"]));
    assert_eq!(labelled[0]["expected"]["flagged"], false);
    assert_eq!(labelled[1]["expected"]["flagged"], true);
    assert!(fleet.ok("show rejected").await.contains("It is not free."));

    fleet.ok("review undo approved").await;

    let undone = fleet.json("show approved").await.remove(0);
    assert_eq!(fields(&undone, "revision serve"), json!([3, false]));
}

#[tokio::test]
async fn its_waiting_jobs_run_and_its_dead_job_can_be_replayed() {
    let judge = ScriptedJudge::start(by_the_figures).await;
    let fleet = upgraded(&judge).await;
    restore_providers_batch(&fleet).await;
    fleet.ok("dlq replay --reason refused").await;
    let _worker = fleet.worker("").await;

    assert_eq!(each(&finished(&fleet, "later").await, "verdict"), json!(["pass", "block"]));
    let replayed = &finished(&fleet, "old").await[5];
    assert_eq!(fields(replayed, "id revision verdict"), json!(["refused", 2, "pass"]));
}

/// A request is known by its prompt, its material and its judge's address. The stand-in has a new
/// address in each test, so no saved request matches what the worker would ask now.
#[tokio::test]
async fn its_runs_at_a_provider_end_once_though_their_requests_are_out_of_date() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;
    restore_providers_batch(&fleet).await;
    let _worker = fleet.worker("").await;

    let reports = finished(&fleet, "slow").await;

    assert_eq!(each(&reports, "verdict"), json!(["pass", "block"]));
    let left = "SELECT count(*) FROM (SELECT FROM requests UNION ALL SELECT FROM shipments \
                UNION ALL SELECT FROM reservations) AS left_over";
    fleet.until_count(left, 0).await;
    assert_eq!(judge.batches().stored(), "");
    let mut endings = fleet.events("job.done").await;
    endings.retain(|event| event["data"]["batch"] == "slow");
    assert_eq!(endings.len(), 2);
    // The answers that could not be used were billed all the same.
    let billed = judge.calls().iter().filter(|call| call.is_batched).count();
    assert_eq!(fleet.status("slow").await["calls"], billed);
}

#[tokio::test]
async fn submitting_its_rows_again_adds_nothing() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;
    let stored = async || {
        let mut counts = Vec::new();
        for table in ["jobs", "runs", "dead_letters"] {
            counts.push(fleet.count(&format!("SELECT count(*) FROM {table}")).await);
        }
        counts
    };
    let before = stored().await;

    let old = fleet.json("submit rows.jsonl --batch old").await.remove(0);
    let later = fleet.json("submit waiting.jsonl --batch later").await.remove(0);
    let slow = fleet.json("submit at-provider.jsonl --batch slow --batch-api").await.remove(0);

    assert_eq!(fields(&old, "already_there invalid erased"), json!([6, 1, 1]));
    assert_eq!(later["already_there"], 2);
    assert_eq!(slow["already_there"], 2);
    assert_eq!(stored().await, before);
}

#[tokio::test]
async fn check_goes_on_from_its_file_and_eval_compares_with_its_run() {
    let judge = ScriptedJudge::start(judge).await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    copy_released(&cli);

    let reports = cli.run("check rows.jsonl --out reports.jsonl --json").await.expect(3).lines();

    let verdicts = json!(["pass", "block", "pass", "pass", "block", "review", "review", "pass"]);
    assert_eq!(each(&reports, "verdict"), verdicts);
    let asked: Vec<_> = judge.calls().iter().map(Call::text).collect();
    assert!(asked.iter().all(|text| !text.contains("opens at nine")), "{asked:?}");
    let compared = cli.json("eval labelled.jsonl --baseline run.json").await.remove(0);
    assert_eq!(compared["comparison"]["shared"], 3);
}

#[tokio::test]
async fn check_goes_on_from_the_local_judges_file() {
    let cli = Cli::new();
    copy_released(&cli);
    assert_eq!(cli.json("report local-reports.jsonl").await[0]["verdicts"]["block"], 3);

    let run = cli.run("check rows.jsonl --out local-reports.jsonl --json").await.expect(3);

    let reports = run.lines();
    assert_eq!(fields(&reports[0], "id serve"), json!(["plain", true]));
    assert_eq!(fields(&reports[4], "id serve"), json!(["wrong-chat", false]));
    let kept = std::fs::read_to_string(cli.path("local-reports.jsonl")).unwrap();
    assert_eq!(kept.lines().count(), 8);
}

#[tokio::test]
async fn a_copy_that_it_made_under_another_hash_is_erased_with_its_original() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = restored(&judge).await;
    // What its `batch recheck old --as new` left of a chat with tool results.
    fleet
        .execute(
            "INSERT INTO batches (name) VALUES ('new');
             INSERT INTO jobs (batch, id, content_sha256, valid, priority, body, reading)
             SELECT 'new', id, 'another', valid, priority, body, reading FROM jobs WHERE id = 'wrong-chat';
             INSERT INTO actions (actor, action, batch, note) VALUES ('ann', 'recheck', 'new', 'of old')",
        )
        .await;
    fleet.ok("migrate").await;

    assert_eq!(fleet.json("erase --id wrong-chat --dry-run").await[0]["jobs"], 2);
    assert_eq!(fleet.json("erase --id wrong-chat --batch old").await[0]["jobs"], 2);
}
