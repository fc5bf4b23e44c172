//! Submitting a corpus, and reading the results back.

use serde_json::json;
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use super::field;
use crate::support::{FAULTY, Fleet, job, jobs, until, with};

fn by_text(call: &Call) -> ScriptedReply {
    match call.text() {
        text if text.contains("Returns") => call.faulty(),
        text if text.contains("filtered") => ScriptedReply::refusal(),
        _ => call.clean(),
    }
}

#[tokio::test]
async fn waiting_exits_by_the_worst_of_the_file_s_own_jobs() {
    let judge = ScriptedJudge::start(by_text).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    let faulty = json!({ "id": "faulty", "text": FAULTY });
    for (rows, code) in
        [(vec![faulty.clone(), job("filtered")], 3), (vec![faulty, job("a")], 1), (jobs("j", 3), 0)]
    {
        fleet.write_jobs("rows.jsonl", &rows);
        let output = fleet.run("submit rows.jsonl --wait --json").await.expect(code);
        assert_eq!(output.lines()[0]["jobs"]["total"], rows.len());
    }
    fleet.run("submit missing.jsonl --wait").await.expect(2);
}

#[tokio::test]
async fn every_row_is_counted_and_a_second_run_adds_only_what_is_missing() {
    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let a = job("a");
    let clash = with(job("a"), json!({ "text": "Other." }));
    let misspelt = with(job("b"), json!({ "stakes": "hihg" }));
    fleet.write("rows.jsonl", format!("{a}\n{{oops\n{a}\n{clash}\n{misspelt}\n"));

    let first = fleet.run("submit rows.jsonl --batch b --json").await.expect(0);
    let counts = json!({ "total": 5, "queued": 1, "already_there": 0, "repeated": 1, "invalid": 2, "rejected": 1, "erased": 0 });
    assert_eq!(first.lines()[0], counts);
    assert!(
        (2..=5).all(|line| first.stderr.contains(&format!("rows.jsonl, line {line}"))),
        "{}",
        first.stderr
    );
    assert_eq!(
        fleet.json("submit rows.jsonl --batch b").await[0],
        with(counts, json!({ "queued": 0, "already_there": 1 }))
    );
    assert_eq!(
        field(&fleet.json("dlq list").await, "reason"),
        ["invalid_job", "id_conflict", "invalid_job"]
    );

    assert_eq!(fleet.submit(&[job("a"), job("b"), job("c")], "--batch b").await["queued"], 2);
    let _worker = fleet.worker("").await;
    fleet.reports(4).await;
    let mended = fleet.json("show b").await.remove(0);
    assert_eq!((&mended["verdict"], &mended["revision"]), (&json!("pass"), &json!(2)));
    assert_eq!(judge.call_count(), 3);
}

#[tokio::test]
async fn the_jobs_of_a_submit_that_was_killed_still_run() {
    use tokio::io::AsyncWriteExt;

    let judge = ScriptedJudge::clean().await;
    let fleet = Fleet::new(&judge).await;
    let mut command = fleet.command("submit - --batch torn");
    let mut submit = command
        .stdin(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let lines: String = jobs("j", 700).iter().map(|job| format!("{job}\n")).collect();
    submit.stdin.as_mut().unwrap().write_all(lines.as_bytes()).await.unwrap();
    fleet.until_count("SELECT count(*) FROM jobs", 500).await;
    submit.kill().await.unwrap();

    let _worker = fleet.worker("").await;
    fleet.reports(500).await;
    assert_eq!(fleet.status("torn").await["sealed"], false);
    assert_eq!(fleet.submit(&jobs("j", 700), "--batch torn").await["queued"], 200);
    assert_eq!(fleet.event("batch.done", 1).await["data"]["counts"]["pass"], 700);
}

#[tokio::test]
async fn the_same_text_under_another_id_is_answered_from_the_cache() {
    let judge = ScriptedJudge::start(by_text).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    for (count, id) in [(1, "first"), (2, "second")] {
        fleet.submit(&[json!({ "id": id, "text": FAULTY })], "").await;
        fleet.reports(count).await;
    }
    let reports = fleet.reports(2).await;
    assert_eq!(reports[0]["findings"], reports[1]["findings"]);
    assert_eq!((judge.call_count(), &fleet.status("default").await["calls"]), (1, &json!(1)));
}

#[tokio::test]
async fn an_estimate_needs_no_server_and_makes_no_call() {
    let judge = ScriptedJudge::clean().await;
    let mut cli = crate::support::Cli::new();
    cli.use_judge(&judge);
    cli.write_jobs("rows.jsonl", &[job("a"), with(job("b"), json!({ "evidence": "It left." }))]);

    let unpriced = cli.json("submit rows.jsonl --estimate").await.remove(0);
    assert_eq!((&unpriced["calls"], &unpriced["cost_usd"]), (&json!(3), &json!(null)));
    let priced = cli.json("submit rows.jsonl --estimate --judge openai:gpt-6-luna").await.remove(0);
    assert!(priced["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(judge.call_count(), 0);
}

#[tokio::test]
async fn a_csv_export_has_a_row_a_report_and_no_formula() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    fleet
        .submit(
            &[json!({ "id": "=HYPERLINK(1)", "text": "-5 is \"Zoë's\", he\nsaid. It is +5." })],
            "--batch b",
        )
        .await;
    fleet.submit(&[job("elsewhere")], "").await;
    let _worker = fleet.worker("").await;
    fleet.reports(2).await;

    let exported = fleet.ok("export --batch b --format csv").await;
    let mut reader =
        csv::Reader::from_reader(exported.strip_prefix('\u{feff}').unwrap().as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let [row] = &rows[..] else { panic!("{exported}") };
    assert!(row["text"].starts_with("'-5 is") && row["text"].ends_with("+5."));
    assert_eq!(
        [&row["id"], &row["verdict"], &row["quotes"]],
        ["'=HYPERLINK(1)", "block", "'-5 is \"Zoë's\", he\nsaid."]
    );
}

#[tokio::test]
async fn a_follower_misses_no_event_that_commits_after_a_later_one() {
    let fleet = Fleet::new(&ScriptedJudge::clean().await).await;
    let add =
        "INSERT INTO events (id, routing_key, body) VALUES (gen_random_uuid(), 'test', $1::json)";
    let mut slow = fleet.database.begin().await.unwrap();
    sqlx::query(add).bind("1").execute(&mut *slow).await.unwrap();
    sqlx::query(add).bind("2").execute(&fleet.database).await.unwrap();

    let follower = fleet.start("events --follow --json");
    let waiting = "SELECT least(count(*), 1) FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'veriqueue' AND query LIKE '%pg_locks%'";
    fleet.until_count(waiting, 1).await;
    slow.commit().await.unwrap();
    assert_eq!(
        until("both are printed", async || Some(follower.stdout()).filter(|out| out.len() >= 4))
            .await,
        "1\n2\n"
    );
    assert_eq!(fleet.ok("events --json --since 2999-01-01").await, "");
}
