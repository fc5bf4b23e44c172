//! Metrics, alert rules and rate shifts.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use super::site::{BETTER, Site, by_the_text, fields, send, serve, text_job};
use crate::support::{FAULTY, http, jobs, until, with};

const MONITORING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/monitoring");

fn promtool(arguments: &[&str]) {
    let ran = Command::new("promtool").args(arguments).current_dir(MONITORING).output();
    let ran = ran.expect("promtool must be on PATH; tests/run fetches it");
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
}

#[test]
fn the_alert_rules_pass_their_own_tests() {
    promtool(&["check", "rules", "--lint-fatal", "alerts.yml"]);
    promtool(&["check", "config", "--syntax-only", "prometheus.yml"]);
    promtool(&["test", "rules", "alerts.test.yml"]);
}

#[tokio::test]
async fn a_worker_and_a_server_export_every_metric_that_the_rules_and_the_dashboard_use() {
    let site = Site::new(BETTER).await;
    let worker = site.worker("--listen 127.0.0.1:0 --log-format json").await;
    let line: Value = serde_json::from_str(&worker.logs("serving metrics").await).unwrap();
    let scrape =
        || send(http().get(format!("http://{}/metrics", line["address"].as_str().unwrap())));
    site.check(with(text_job("a", FAULTY), json!({ "content_type": "faq" }))).await;
    site.check(with(text_job("b", FAULTY), json!({ "profile": "better" }))).await;
    site.check(text_job("c", "A garble.")).await;

    let dead = r#"veriqueue_dead_letters_total{reason="invalid_reply"} 1"#;
    let counted = async || Some(scrape().await.text).filter(|text| text.contains(dead));
    let both = until("the worker has counted", counted).await + &site.get("/metrics").await.text;
    for sample in [
        r#"veriqueue_jobs_total{state="done",verdict="block",content_type="faq"} 1"#,
        r#"veriqueue_repairs_total{judge="openai:scripted",check="contradiction"} 2"#,
        r#"veriqueue_open_dead_letters{reason="invalid_reply"} 1"#,
        "veriqueue_review_queue_jobs 1",
        "veriqueue_live_workers 1",
    ] {
        assert!(both.contains(sample), "no {sample} in:\n{both}");
    }

    let read = |name| std::fs::read_to_string(Path::new(MONITORING).join(name)).unwrap();
    let queries = read("alerts.yml") + &read("dashboard.json");
    let words = queries.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let used: BTreeSet<_> = words.filter(|word| word.starts_with("veriqueue_")).collect();
    assert!(used.len() > 10);
    // That one has a series only during an outage.
    for name in used.into_iter().filter(|name| *name != "veriqueue_judge_paused") {
        assert!(both.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
    }
}

#[tokio::test]
async fn two_servers_raise_one_alert_for_a_shift_and_name_the_new_model() {
    let judge = ScriptedJudge::start(by_the_text).await;
    let site = Site::judged_by(judge, "", "--shift-window 40").await;
    let _second = serve(&site, "--shift-window 40").await;
    let _worker = site.worker("").await;
    let of_type = |kind: &str, text: Option<&str>, count| {
        let typed = |job: Value| {
            let text = format!("{} {}", text.unwrap_or_default(), job["text"].as_str().unwrap());
            with(job, json!({ "content_type": kind, "text": text }))
        };
        jobs(kind, count).into_iter().map(typed).collect::<Vec<_>>()
    };
    site.submit(&of_type("faq", None, 80), "--batch before").await;
    site.reports(80).await;
    let after = [of_type("faq", Some(FAULTY), 120), of_type("news", Some(FAULTY), 80)].concat();
    site.submit(&after, "--batch after --judge openai:newer").await;

    site.until_count(
        "SELECT coalesce(sum(amount), 0)::bigint FROM trends WHERE measure = 'checked'",
        280,
    )
    .await;
    let alerts = site.events("alert.rate_shift").await;
    let [alert] = &alerts[..] else { panic!("{alerts:?}") };
    let shift = fields(&alert["data"], "check content_type batch direction baseline_rate rate");
    assert_eq!(shift, json!(["contradiction", "faq", "after", "up", 0.0, 1.0]));
    let [change] = &alert["data"]["changes"].as_array().unwrap()[..] else { panic!("{alert}") };
    assert!(change["what"] == "model" && change["to"].to_string().contains("newer"), "{change}");
    site.until_count("SELECT count(*) FROM alerts", 1).await;
}
