//! `daily_usd`

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use crate::support::{Cli, Fleet, http, jobs, until, with};

/// A call costs a cent, and two cents are set aside for it, so 19 calls fit.
const CAPPED: &str = "judges.'openai:scripted' = { daily_usd = 0.205, max_output = 1000, \
                      batch_poll = '100ms', price = { input = 0.0, output = 20.0 } }";
const FALLBACK: &str = "profiles.default.fallback = ['anthropic:spare']";

async fn judge() -> ScriptedJudge {
    ScriptedJudge::start(|call| call.clean().tokens(500, 500)).await
}

/// The calls about a job that the capped judge got. A probe is about a shop.
fn capped_calls(judge: &ScriptedJudge) -> usize {
    let calls = judge.calls();
    calls.iter().filter(|call| call.model == "scripted" && !call.text().contains("shop")).count()
}

/// Jobs that the cache cannot answer from another batch's.
fn distinct(batch: &str, count: usize) -> Vec<Value> {
    let numbered = jobs(batch, count).into_iter().enumerate();
    numbered.map(|(n, job)| with(job, json!({"text": format!("Crate {batch}{n} left.")}))).collect()
}

async fn cap_status(fleet: &Fleet) -> Value {
    let lines = fleet.json("status").await;
    lines.into_iter().find(|line| line["kind"] == "daily_cap").unwrap()
}

#[tokio::test]
async fn the_cap_holds_across_workers_batches_and_restarts_until_the_next_day() {
    let judge = judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure(&format!("{CAPPED}\n{FALLBACK}"));
    let workers = [fleet.worker("").await, fleet.worker("").await];
    fleet.submit(&distinct("a", 10), "--batch a").await;
    fleet.submit(&distinct("b", 30), "--batch b").await;
    assert!(fleet.reports(40).await.iter().all(|report| report["verdict"] == "pass"));
    assert_eq!((capped_calls(&judge), judge.call_count()), (19, 40));
    let alert = fleet.event("alert.judge_paused", 1).await;
    assert!(alert["data"]["message"].as_str().unwrap().contains("daily cap"), "{alert}");
    let status = cap_status(&fleet).await;
    assert_eq!((&status["reached"], &status["reserved_usd"]), (&json!(true), &json!(0.0)));
    let line = "judge openai:scripted: $0.1900 of $0.2050 today, paused at its daily cap";
    assert!(fleet.ok("status").await.contains(line));

    for worker in workers {
        worker.kill().await;
    }
    let worker = fleet.worker("--listen 127.0.0.1:0 --log-format json").await;
    fleet.submit(&distinct("c", 5), "--batch c").await;
    fleet.reports(45).await;
    assert_eq!((capped_calls(&judge), judge.call_count()), (19, 45));
    assert!(fleet.events("alert.judge_resumed").await.is_empty());
    let line: Value = serde_json::from_str(&worker.logs("serving metrics").await).unwrap();
    let scrape = http().get(format!("http://{}/metrics", line["address"].as_str().unwrap()));
    let metrics = scrape.send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains("veriqueue_daily_spent_usd{judge=\"openai:scripted\"} 0.1"),
        "{metrics}"
    );
    assert!(metrics.contains("veriqueue_daily_cap_usd{judge=\"openai:scripted\"} 0.205"));

    fleet
        .execute(
            "UPDATE spending SET day = day - 1; UPDATE daily_caps SET refused_on = refused_on - 1",
        )
        .await;
    fleet.event("alert.judge_resumed", 1).await;
    fleet.submit(&distinct("d", 5), "--batch d").await;
    fleet.reports(50).await;
    assert_eq!(capped_calls(&judge), 24);
}

#[tokio::test]
async fn with_no_fallback_jobs_wait_and_go_on_when_the_cap_is_raised() {
    let judge = judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure(CAPPED);
    let worker = fleet.worker("").await;
    fleet.submit(&distinct("a", 30), "--budget 5").await;
    fleet.event("alert.judge_paused", 1).await;
    fleet.reports(19).await;
    let status = fleet.status("default").await;
    assert_eq!((&status["dead"], &status["phase"]), (&json!(0), &json!("active")));

    worker.signal("TERM");
    worker.wait().await;
    fleet.configure("judges.'openai:scripted'.daily_usd = 1");
    let _worker = fleet.worker("").await;
    assert!(fleet.reports(30).await.iter().all(|report| report["verdict"] == "pass"));
    assert_eq!(capped_calls(&judge), 30);
}

#[tokio::test]
async fn calls_in_a_providers_batch_count_too_and_the_rest_go_to_the_fallback() {
    let judge = judge().await;
    let fleet = Fleet::new(&judge).await;
    fleet
        .configure(&format!("{CAPPED}\n{FALLBACK}\njudges.'anthropic:spare'.batch_poll = '100ms'"));
    judge.batches().hold(true);
    fleet.submit(&distinct("a", 60), "--batch-api").await;
    let _worker = fleet.worker("").await;
    // At half the price, a cent is set aside for each.
    until("the provider has 20", async || (judge.batches().queued() == 20).then_some(())).await;
    assert!((cap_status(&fleet).await["reserved_usd"].as_f64().unwrap() - 0.2).abs() < 1e-9);

    judge.batches().hold(false);
    assert!(fleet.reports(60).await.iter().all(|report| report["verdict"] == "pass"));
    let spent = cap_status(&fleet).await["spent_usd"].as_f64().unwrap();
    assert!((0.19..=0.205).contains(&spent), "{spent}");
    assert_eq!(capped_calls(&judge), (spent / 0.005).round() as usize);
}

#[tokio::test]
async fn runs_of_check_and_eval_share_the_cap_through_a_file() {
    let judge = judge().await;
    let mut cli = Cli::new();
    cli.use_judge(&judge);
    cli.env.insert("XDG_STATE_HOME".into(), cli.path("state").display().to_string());
    cli.write("veriqueue.toml", CAPPED);
    let labelled = distinct("a", 12).into_iter().map(|job| with(job, json!({"expected": "no"})));
    cli.write_jobs("rows.jsonl", &Vec::from_iter(labelled));
    cli.ok("eval rows.jsonl").await;
    assert!(cli.run("check rows.jsonl").await.expect(2).stderr.contains("daily cap"));
    assert!(cli.run("eval rows.jsonl").await.expect(2).stderr.contains("daily cap"));
    assert_eq!(capped_calls(&judge), 19);

    cli.write("veriqueue.toml", format!("{CAPPED}\n{FALLBACK}"));
    let reports = cli.json("check rows.jsonl").await;
    assert!(reports.iter().all(|report| report["judge"] == "anthropic:spare"));

    let ledger =
        std::fs::read_dir(cli.path("state/veriqueue")).unwrap().next().unwrap().unwrap().path();
    let spent = std::fs::read_to_string(&ledger).unwrap();
    std::fs::write(&ledger, format!("2001-01-01{}", &spent[10..])).unwrap();
    cli.ok("check rows.jsonl").await;
    assert_eq!(capped_calls(&judge), 31);

    std::fs::write(&ledger, "nonsense").unwrap();
    assert!(cli.run("check rows.jsonl").await.expect(2).stderr.contains("damaged"));
    assert_eq!(capped_calls(&judge), 31);
}

#[tokio::test]
async fn the_server_shows_the_cap_and_submit_does_not_claim_to_wait_for_it() {
    let site =
        crate::server::site::Site::judged_by(judge().await, &format!("{CAPPED}\n{FALLBACK}"), "")
            .await;
    let _worker = site.worker("").await;
    site.submit(&distinct("a", 25), "--batch a").await;
    site.reports(25).await;
    site.event("alert.judge_paused", 1).await;
    let metrics = site.get("/metrics").await.text;
    assert!(
        metrics.contains("veriqueue_daily_spent_usd{judge=\"openai:scripted\"} 0.1"),
        "{metrics}"
    );
    assert!(metrics.contains("veriqueue_daily_cap_usd{judge=\"openai:scripted\"} 0.205"));

    site.write_jobs("more.jsonl", &distinct("b", 100));
    let told = site.run("submit more.jsonl --batch b --wait").await.expect(0).stderr;
    assert!(told.contains("go to a fallback") && !told.contains("Waiting"), "{told}");
}
