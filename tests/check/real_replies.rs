//! What SmolLM2-1.7B-Instruct on llama.cpp really answered for some of the golden rows.

use serde_json::Value;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use crate::support::Cli;

#[tokio::test]
async fn a_small_models_sound_replies_give_verdicts_and_its_misquotes_give_none() {
    let rows =
        |lines: &str| Vec::<Value>::from_iter(lines.lines().map(|line| line.parse().unwrap()));
    let golden = rows(include_str!("../golden/golden.jsonl"));
    for case in rows(include_str!("../data/smollm2-replies.jsonl")) {
        let reply = case["reply"].as_str().unwrap().to_owned();
        let mut cli = Cli::new();
        let judge = ScriptedJudge::start(move |_| ScriptedReply::text(&reply)).await;
        cli.use_judge(&judge);
        cli.write(
            "row.json",
            golden.iter().find(|row| row["id"] == case["id"]).unwrap().to_string(),
        );

        let report = cli.run("check row.json --json").await.lines().remove(0);

        assert_eq!(
            report.pointer("/error/reason").unwrap_or(&report["verdict"]),
            &case["ends"],
            "{report}"
        );
    }
}
