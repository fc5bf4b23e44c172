//! What a corpus showed: from a file, from a batch and over HTTP.

mod over_time;
mod samples;
mod stored;

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use crate::server::site::{BETTER, Site, by_the_text, each, fields, text_job};
use crate::support::{Cli, job, with};

/// Forty rows each of `billing` and `returns`, of which so many are faulty.
pub fn areas(prefix: &str, faulty: [usize; 2]) -> Vec<Value> {
    let rows = ["billing", "returns"].into_iter().zip(faulty).flat_map(|(area, faulty)| {
        (0..40).map(move |at| {
            let id = format!("{prefix}-{area}-{at}");
            let row = if at < faulty {
                text_job(&id, &format!("Returns are free for {id}. They cost $6."))
            } else {
                job(id)
            };
            with(row, json!({ "area": area, "metadata": { "model": at % 2 } }))
        })
    });
    rows.collect()
}

#[tokio::test]
async fn a_csv_becomes_a_page_in_two_commands_with_no_server() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    let csv = "id,answer,Product Area\na,It is <b>free</b>. It is $6.,billing\nb,It is blue.,billing \nc,A taboo.,billing\nd,It is red.,\n";
    cli.write("answers.csv", csv);
    cli.run("check answers.csv --out reports.jsonl").await.expect(3);

    let mut command = cli.command("report reports.jsonl --html report.html --json --by");
    command.arg("product area");
    let groups = cli.spawn(command).wait().await.expect(0).lines();

    assert_eq!(each(&groups, "group"), json!(["billing", "", null]));
    let verdicts = json!({ "pass": 1, "warn": 0, "review": 0, "block": 1 });
    assert_eq!(
        fields(&groups[0], "jobs dead verdicts findings"),
        json!([3, 1, verdicts, { "contradiction": 1 }])
    );
    assert_eq!(
        (&groups[0]["held_back"]["rate"], &groups[2]["worst"][0]["id"]),
        (&json!(0.5), &json!("a"))
    );
    let page = std::fs::read_to_string(cli.path("report.html")).unwrap();
    assert!(page.contains("33.3%") && page.contains("free&#60;/b&#62;.</mark>"), "{page}");

    for (arguments, complaint) in [
        ("reports.jsonl --by area", "Product Area"),
        ("answers.csv", "answers.csv, line 1: not a report"),
        ("reports.json", "no file `reports.json`"),
        ("reports.jsonl --html reports.jsonl", "write over"),
    ] {
        let stderr = cli.run(&format!("report {arguments}")).await.expect(2).stderr;
        assert!(stderr.contains(complaint), "{stderr}");
    }
}

#[tokio::test]
async fn a_file_gives_the_same_figures_however_it_was_saved_or_cut_short() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    cli.write_jobs("rows.jsonl", &areas("a", [1, 5]));
    let clean = cli.run("check rows.jsonl --json --out clean.jsonl").await.expect(1);
    let reports = clean.lines();
    let expected = cli.json("report clean.jsonl --by metadata.model").await;
    let utf16 = format!("\u{feff}{}", clean.stdout.replace('\n', "\r\n"));
    let [replaced, replacing] = [json!({ "state": "dead" }), json!({ "revision": 2 })]
        .map(|it| with(reports[79].clone(), it));
    let lines = reports[..79].iter().map(|report| format!("{report}\n"));
    let interrupted =
        format!("{replaced}\n{}{replacing}\n{{\"schema_version\":1,\"id", String::from_iter(lines));
    for saved in [
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        serde_json::to_vec_pretty(&reports).unwrap(),
        interrupted.into_bytes(),
        clean.stdout.repeat(2).into_bytes(),
    ] {
        cli.write("saved.json", saved);
        assert_eq!(cli.json("report saved.json --by metadata.model").await, expected);
    }
}

#[tokio::test]
async fn a_build_fails_over_a_bound_or_when_any_group_got_worse() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    for (name, faulty) in [("old", [0, 16]), ("new", [16, 0])] {
        cli.write_jobs("rows.jsonl", &areas(name, faulty));
        cli.run(&format!("check rows.jsonl --out {name}.jsonl")).await.expect(1);
    }
    cli.write("dead.csv", "text\nIt is blue.\nA taboo.\n");
    cli.run("check dead.csv --out dead.jsonl").await.expect(3);
    for (arguments, code, says) in [
        ("new.jsonl --fail-over 20%", 0, ""),
        ("new.jsonl --fail-over 19", 1, "20.0% of the jobs are held back or unchecked"),
        ("dead.jsonl --fail-over 20%", 1, "50.0% of the jobs"),
        ("new.jsonl --compare old.jsonl --fail-if-worse", 0, ""),
        ("new.jsonl --compare old.jsonl --fail-if-worse --by area", 1, "than before in billing"),
        ("new.jsonl --fail-if-worse", 2, "--compare"),
    ] {
        let stderr = cli.run(&format!("report {arguments}")).await.expect(code).stderr;
        assert!(stderr.contains(says), "{arguments}: {stderr}");
    }
}

#[tokio::test]
async fn the_command_the_api_and_an_export_agree_and_decisions_correct_the_rate() {
    let site = Site::new("").await;
    site.submit(&areas("old", [2, 20]), "--batch may").await;
    site.submit(&areas("new", [3, 1]), "--batch june").await;
    assert_eq!(
        fields(&site.json("report june").await[0], "unfinished held_back"),
        json!([80, null])
    );
    let _worker = site.worker("").await;
    site.reports(160).await;
    for decision in ["approve new-billing-0", "reject new-billing-1", "approve new-billing-9"] {
        site.ok(&format!("review {decision}")).await;
    }

    let groups = site.json("report june --by area --compare may").await;

    let changes = each(&groups, "change");
    assert_eq!(each(changes.as_array().unwrap(), "significant"), json!([false, true, true]));
    assert_eq!(changes[1]["difference"]["rate"], -0.475);
    let reviewed = &groups[2]["reviewed"];
    assert_eq!(
        fields(reviewed, "false_alarms misses"),
        json!([{ "wrong": 1, "of": 2 }, { "wrong": 0, "of": 1 }])
    );
    assert_eq!((80.0 * reviewed["corrected"]["rate"].as_f64().unwrap()).round(), 3.0);
    let served = site.get("/v1/batches/june/report?by=area&compare=may").await.expect(200);
    assert_eq!((&served["groups"], &served["worst"]), (&json!(groups[..2]), &groups[2]["worst"]));
    site.write("june.jsonl", site.ok("export --batch june").await);
    assert_eq!(site.json("report june.jsonl --by area --compare may").await, groups);
    assert!(site.ok("report june --by area --compare may").await.contains("better, -47.5 points"));
    site.get("/v1/batches/june/report?by=colour").await.expect(400);
}

#[tokio::test]
async fn a_second_judge_shows_how_often_the_first_was_wrong() {
    let site = Site::new(&format!(
        r#"{BETTER}profiles.two.escalate = {{ judge = "openai:better", sample = 1.0 }}"#
    ))
    .await;
    let _worker = site.worker("").await;
    site.submit(&areas("a", [1, 2]), "--batch two --profile two --wait").await;
    let text = site.ok("report two").await;
    assert!(text.contains("openai:better: 0.0%") && text.contains("a model's figure"), "{text}");
    let audit = site.json("report two").await.remove(0)["second_judge"].take();
    assert_eq!(
        fields(&audit, "false_alarms misses"),
        json!([{ "wrong": 3, "of": 3 }, { "wrong": 0, "of": 77 }])
    );
}

#[tokio::test]
async fn exported_rows_can_be_submitted_again_but_for_what_was_never_a_whole_job() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let sourced = json!({ "id": "sourced", "answer": "It is free. It is $6.", "contexts": ["It is $6."], "area": "x" });
    let late = with(job("late"), json!({ "expires_at": "2001-01-01T00:00:00Z" }));
    site.submit(
        &[job("clean"), sourced, late, with(job("invalid"), json!({ "evidence": 3 }))],
        "--batch a",
    )
    .await;
    site.reports(4).await;

    let flagged = site.run("export --batch a --verdict block,dead --with-jobs").await.expect(0);

    assert_eq!(each(&flagged.lines(), "id"), json!(["sourced", "late", "invalid"]));
    let listed = site.all("/v1/batches/a/jobs?verdict=block,dead&with_jobs=true&").await;
    assert_eq!((listed.len(), &listed[2]), (3, &flagged.lines()[0]));
    assert_eq!(
        each(&site.json("export --check grounding --severity critical").await, "id"),
        json!(["sourced"])
    );
    site.get("/v1/batches/a/jobs?verdicts=block").await.expect(400);
    site.write("flagged.jsonl", flagged.stdout);
    site.run("submit flagged.jsonl --batch b --wait").await.expect(3);
    let again = site.json("export --batch b").await;
    assert_eq!(each(&again, "state"), json!(["done", "done", "dead"]));
    let same = "id findings checked fields evidence_sha256";
    assert_eq!(fields(&again[0], same), fields(&listed[2], same));
}
