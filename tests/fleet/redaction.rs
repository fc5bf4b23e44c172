//! `redact`, in the fleet and in `check --show-requests`.

use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge};

use crate::support::{Cli, Fleet};

const REDACT: &str = "profiles.default.redact = ['email', 'card', { key = 'last_name' }]";

fn row(name: &str) -> Value {
    json!({
        "id": name,
        "text": format!("Dear Ms {name}. We charged 4111 1111 1111 1111, and told {name}@example.com."),
        "evidence": json!({"last_name": name, "card": "4111111111111111"}).to_string(),
    })
}

#[tokio::test]
async fn a_providers_batch_holds_no_value_and_its_answers_quote_the_original() {
    let judge = ScriptedJudge::start(Call::faulty).await;
    let fleet = Fleet::new(&judge).await;
    fleet.configure(&format!("{REDACT}\njudges.'openai:scripted'.batch_poll = '100ms'"));
    let _worker = fleet.worker("").await;
    fleet.submit(&[row("Okafor")], "--batch-api").await;
    let report = fleet.reports(1).await.remove(0);
    assert_eq!(
        report["findings"][0]["span"],
        json!({"start": 0, "end": 15, "text": "Dear Ms Okafor."})
    );
    let batched: Vec<_> = judge.calls().into_iter().filter(|call| call.is_batched).collect();
    assert_eq!(batched.len(), 2);
    for call in batched {
        assert_eq!(call.text(), "Dear Ms <LAST_NAME_1>. We charged <CARD_1>, and told <EMAIL_1>.");
        assert!(["Okafor", "4111"].iter().all(|value| !call.body.to_string().contains(value)));
    }

    // The same words about another person are answered from the cache, with that person's values.
    fleet.submit(&[row("Lindqvist")], "--batch other").await;
    let reports = fleet.reports(2).await;
    let other = reports.iter().find(|report| report["id"] == "Lindqvist").unwrap();
    assert_eq!(other["usage"]["cached_replies"], 2);
    assert_eq!(other["findings"][0]["span"]["text"], "Dear Ms Lindqvist.");
    assert!(!other.to_string().contains("Okafor"));
}

#[tokio::test]
async fn show_requests_prints_what_would_be_sent_and_sends_nothing() {
    let judge = ScriptedJudge::clean().await;
    let mut cli = Cli::new();
    cli.write_jobs("rows.jsonl", &[row("Okafor")]);
    cli.write(
        "veriqueue.toml",
        format!("{REDACT}\nprofiles.default.escalate.judge = 'gemini:strong'"),
    );
    // The first judge is local, and no key is set.
    let shown = cli.run("check rows.jsonl --show-requests").await.expect(0).lines();
    assert_eq!(Vec::from_iter(shown.iter().map(|line| &line["judge"])), ["gemini:strong"; 2]);
    assert!(shown.iter().all(|line| !line["body"].to_string().contains("Okafor")));

    cli.use_judge(&judge);
    let shown = cli.run("check rows.jsonl --show-requests").await.expect(0).lines();
    assert_eq!((shown.len(), judge.call_count()), (4, 0));
    cli.ok("check rows.jsonl").await;
    assert_eq!(judge.call_count(), 2);
    for call in judge.calls() {
        assert!(
            shown.iter().any(|line| line["body"] == call.body && line["check"] == call.check())
        );
    }
}
