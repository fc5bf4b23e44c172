//! What version 0.1 stored. Commit 8e3b3e0 wrote `database.sql`, `reports.jsonl` and `run.json` in
//! `data/released/8e3b3e0`, from the rows beside them, with a judge that found only one contradiction.

mod every_state;
mod version_0_2;
mod versions;

use serde_json::{Value, json};
use veriqueue_store::Store;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::reading::by_the_figures;
use crate::server::site::{each, fields};
use crate::support::{Cli, DATA, Fleet, with};

fn judge(call: &Call) -> ScriptedReply {
    if call.text().contains("$6") { call.faulty() } else { by_the_figures(call) }
}

fn copy_released(cli: &Cli) {
    for file in std::fs::read_dir(format!("{DATA}/released/8e3b3e0")).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), cli.path(file.file_name())).unwrap();
    }
}

/// A fleet whose database is the one that this commit saved, not yet migrated.
async fn restored(judge: &ScriptedJudge, commit: &str) -> Fleet {
    let fleet = Fleet::new(judge).await;
    let dump = std::fs::read_to_string(format!("{DATA}/released/{commit}/database.sql")).unwrap();
    fleet.execute(&format!("DROP SCHEMA public CASCADE; CREATE SCHEMA public; {dump}")).await;
    fleet
}

async fn upgraded(judge: &ScriptedJudge) -> Fleet {
    let fleet = restored(judge, "8e3b3e0").await;
    copy_released(&fleet);
    fleet.ok("migrate").await;
    fleet
}

#[tokio::test]
async fn a_released_database_opens_whole_and_its_waiting_job_runs() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;

    let status = fleet.status("old").await;
    assert_eq!(fields(&status, "total pass block dead"), json!([11, 6, 1, 4]));
    assert_eq!(status["checked"], json!({"contradiction": 6, "grounding": 1}));
    assert_eq!(fleet.json("dlq list").await.len(), 4);
    let shown = fleet.json("show plain --batch old").await.remove(0);
    assert_eq!(fields(&shown, "verdict checked"), json!(["pass", ["contradiction"]]));
    assert_eq!(shown["job"]["area"], "hours");
    assert!(fleet.ok("export --format csv").await.contains("hours"));
    let exported = fleet.json("export").await;
    assert_eq!(
        fields(&exported[0], "checked fields"),
        json!([["contradiction"], {"area": "hours"}])
    );
    assert_eq!(fields(&exported[4], "decision metadata"), json!(["approve", {"nul": "\0"}]));

    assert!(each(&fleet.json("report old --by area").await, "group").to_string().contains("hours"));
    assert_eq!(fleet.json("export --severity critical --check contradiction").await.len(), 1);
    assert_eq!(fleet.json("report reports.jsonl").await[0]["verdicts"]["block"], 1);

    let _worker = fleet.worker("").await;
    assert_eq!(fields(&fleet.reports(12).await[11], "id verdict"), json!(["waiting", "pass"]));
}

#[tokio::test]
async fn the_rows_that_the_release_stored_are_known_again_by_their_ids() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;
    let stored = "SELECT (SELECT count(*) FROM jobs) * 100 + (SELECT count(*) FROM dead_letters) + count(*) FROM runs";
    let before = fleet.count(stored).await;
    // A row with no id is named by what was read of it, and these two are now read otherwise.
    let rows = std::fs::read_to_string(fleet.path("rows.jsonl")).unwrap();
    let is_renamed = |row: &&str| row.contains("messages") || row.contains("blank");
    let (renamed, others): (Vec<_>, Vec<_>) = rows.lines().partition(is_renamed);
    fleet.write("others.jsonl", others.join("\n"));
    fleet.write("chat.jsonl", renamed[0]);

    let again = fleet.run("submit others.jsonl --batch old --json").await.expect(0);

    assert_eq!(fields(&again.lines()[0], "already_there invalid erased"), json!([4, 1, 1]));
    assert!(again.stderr.contains("read less of it"), "{}", again.stderr);
    assert_eq!(fleet.count(stored).await, before);
    assert_eq!(fleet.json("submit chat.jsonl --batch old").await[0]["queued"], 1);
    for stricter in [json!({"stakes": "high"}), json!({"text": "The shop opens at ten."})] {
        let row = with(json!({"id": "plain", "text": "The shop opens at nine."}), stricter);
        assert_eq!(fleet.submit(&[row], "--batch old").await["rejected"], 1);
    }
}

#[tokio::test]
async fn a_job_that_a_release_stored_is_found_by_its_generation_id() {
    let judge = ScriptedJudge::start(judge).await;
    let holds_a_nul = "83d14907aca20bb199161efa8e7ae47a";
    for (commit, id) in [("8e3b3e0", "plain"), ("8e3b3e0", holds_a_nul), ("266d919", "plain")] {
        let fleet = restored(&judge, commit).await;
        // No saved job has one. The releases kept it in the job's body, and had no column for it.
        let add_generation_id = format!(
            r#"UPDATE public.jobs SET body = '{{"generation_id":"chatcmpl-Xy7",'::bytea || substr(body, 2)
               WHERE id = '{id}'"#
        );
        fleet.execute(&add_generation_id).await;

        fleet.ok("migrate").await;

        let store = Store::connect(&fleet.env["DATABASE_URL"]).await.unwrap();
        let found = store.search_jobs("chatcmpl-Xy7", 10).await.unwrap();
        let ids: Vec<_> = found.iter().map(|key| key.id.as_str()).collect();
        assert_eq!(ids, [id], "{commit}");
    }
}

#[tokio::test]
async fn a_recheck_reads_the_sources_that_the_release_only_kept() {
    let judge = ScriptedJudge::start(judge).await;
    let fleet = upgraded(&judge).await;
    let _worker = fleet.worker("").await;

    fleet.ok("batch recheck old --as new").await;

    let reports = fleet.reports(18).await;
    let is_blocked = |report: &&Value| report["batch"] == "new" && report["verdict"] == "block";
    assert_eq!(reports.iter().filter(is_blocked).count(), 5);
    assert_eq!(fleet.json("erase --id documents --batch old").await[0]["jobs"], 2);
}

#[tokio::test]
async fn check_goes_on_from_a_released_file_and_judges_its_doubtful_passes_again() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(judge).await;
    cli.use_judge(&judge);
    copy_released(&cli);

    let reports = cli.run("check rows.jsonl --out reports.jsonl --json").await.expect(3).lines();

    // The first row lacks the evidence that its neighbours have.
    assert_eq!(
        each(&reports[..5], "verdict"),
        json!(["review", "block", "block", "block", "block"])
    );
    copy_released(&cli);
    let calls = judge.call_count();
    cli.write_jobs("plain.jsonl", &[json!({"id": "plain", "text": "The shop opens at nine.", "owner": "ann", "area": "hours"})]);
    assert_eq!(cli.json("check plain.jsonl --out reports.jsonl").await[0]["verdict"], "pass");
    assert_eq!(judge.call_count(), calls);
    let compared = cli.json("eval labelled.jsonl --baseline run.json").await.remove(0);
    assert_eq!(compared["comparison"]["shared"], 2);
}
