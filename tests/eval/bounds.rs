//! Choosing a bound, and where the labels come from.

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use super::{scored, with_rows};
use crate::spot_check::{cells, filled_in};
use crate::support::Cli;

const ANSWERS: &str = include_str!("../golden/answers.jsonl");

#[tokio::test]
async fn the_advised_setting_does_what_the_table_foretold() {
    let rows = ANSWERS.lines().step_by(8).map(|line| serde_json::from_str(line).unwrap());
    let cli = with_rows(&Vec::from_iter(rows), None);
    let printed = cli.ok("eval rows.jsonl --max-served 60% --save first.json").await;
    let first: Value =
        serde_json::from_slice(&std::fs::read(cli.path("first.json")).unwrap()).unwrap();
    let mistakes =
        |bound: &Value| ["faults_served", "clean_stopped"].map(|it| bound[it]["rows"].clone());
    let lowest = &first["bounds"][0];
    assert!(lowest["clean_stopped"]["rows"].as_u64() > first["overall"]["clean_stopped"].as_u64());

    let advised = printed.lines().last().unwrap();
    for (setting, foretold) in
        [(advised, &first["advice"]["bound"]), ("thresholds.risk = 0.01", lowest)]
    {
        cli.write("veriqueue.toml", format!("[profiles.default]\n{setting}"));
        let run = scored(&cli, "", 0).await;
        let found = ["faults_served", "clean_stopped"].map(|it| run["overall"][it].clone());
        assert_eq!(found, mistakes(foretold), "{setting}");
    }
}

#[tokio::test]
async fn a_goal_is_refused_before_any_call_where_a_bound_does_not_decide() {
    let judge = ScriptedJudge::clean().await;
    let cli = with_rows(&[json!({"text": "Tea is hot.", "expected": false})], Some(&judge));
    let refusal = async |arguments| cli.run(arguments).await.expect(2).stderr;
    assert!(refusal("eval rows.jsonl --max-served 20%").await.contains("gives no risk"));
    cli.write("veriqueue.toml", "profiles.default.escalate.judge = 'openai:strong'");
    assert!(
        refusal("eval rows.jsonl --judge local --max-stopped 2%").await.contains("second judge")
    );
    assert_eq!(judge.call_count(), 0);
}

/// Flags a text that names a price.
async fn judged_by_price() -> (ScriptedJudge, Cli) {
    let script = |call: &veriqueue_testkit::Call| {
        if call.text().contains('$') { call.faulty() } else { call.clean() }
    };
    let judge = ScriptedJudge::start(script).await;
    let cli = with_rows(&[], Some(&judge));
    (judge, cli)
}

#[tokio::test]
async fn labels_come_from_a_column_and_those_of_flagged_texts_alone_draw_a_warning() {
    let (_judge, cli) = judged_by_price().await;
    let flagged = "id;answer;Is wrong\na;Free. It is $6.;Yes\nb;Cheap. It is $1.;FALSE\n";
    let eval = async |rows: &str, code| {
        cli.write("rows.csv", rows);
        cli.run("eval rows.csv --map expected=is_wrong --json").await.expect(code)
    };
    assert!(eval(flagged, 0).await.stderr.contains("every label is of a text that was flagged"));

    let output = eval(&format!("{flagged}c;Tea is cold.;1\nd;Tea is hot.;perhaps\n"), 3).await;
    assert!(!output.stderr.contains("every label"));
    let run = output.lines().remove(0);
    assert_eq!(["caught", "false_alarms", "missed"].map(|it| &run["overall"][it]), [1, 1, 1]);
    assert!(run["unusable"][0].as_str().unwrap().contains("`perhaps`"));
}

#[tokio::test]
async fn a_spot_checks_labels_count_for_the_texts_that_they_stand_for() {
    let (_judge, cli) = judged_by_price().await;
    let row = |n: usize| match n % 4 {
        0 => json!({"id": format!("held-{n}"), "text": format!("Tea {n} is free. It is $6.")}),
        _ => json!({"id": format!("served-{n}"), "text": format!("Tea {n} is hot.")}),
    };
    cli.write_jobs("rows.jsonl", &Vec::from_iter((0..80).map(row)));
    cli.run("check rows.jsonl --out reports.jsonl").await.expect(1);
    cli.ok("spot-check reports.jsonl --texts rows.jsonl --size 20 --out sheet.csv").await;
    let sheet = cells(&cli, "sheet.csv");
    let skipped =
        sheet.iter().map(|row| row[1].clone()).find(|id| id.starts_with("served")).unwrap();
    let answer = |id: &str| match id {
        _ if id == skipped => "",
        _ if id.starts_with("held") => "Yes",
        _ => "n",
    };
    cli.write("sheet.csv", filled_in(&sheet, b';', answer));

    let arguments = "--labels sheet.csv --reports reports.jsonl";
    let run = scored(&cli, arguments, 0).await;
    let rows = run["rows"].as_array().unwrap();
    assert_eq!((rows.len(), &run["overall"]["caught"]), (19, &json!(10)));
    for (faulty, texts) in [(true, 20.0), (false, 60.0)] {
        let weights = rows
            .iter()
            .filter(|row| row["faulty"] == faulty)
            .map(|row| row["weight"].as_f64().unwrap());
        assert!((weights.sum::<f64>() - texts).abs() < 1e-9);
    }
    assert!(
        cli.run(&format!("eval {arguments}")).await.expect(2).stderr.contains("name the corpus")
    );

    cli.write(
        "sheet.csv",
        filled_in(&sheet, b',', |id| if id.starts_with("held") { "y" } else { "" }),
    );
    let output = cli.run(&format!("eval rows.jsonl {arguments}")).await.expect(2);
    assert!(output.stderr.contains("no answer for any served text"));
}
