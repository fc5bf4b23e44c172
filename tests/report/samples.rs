//! Rates after `--sample --stratify`, which takes a row of every group however small.

use serde_json::{Value, json};
use veriqueue_testkit::ScriptedJudge;

use crate::server::site::{Site, by_the_text, fields, text_job};
use crate::spot_check::{cells, filled_in};
use crate::support::{Cli, job, with};

/// Of 200 rows, ten are faulty, and each of those is alone in its area.
fn ten_tiny_areas() -> Vec<Value> {
    let row = |at: usize| match at {
        0..10 => with(
            text_job(&format!("bad-{at}"), &format!("Case {at} is free. It is $6.")),
            json!({"area": at}),
        ),
        _ => with(job(at), json!({"area": "large"})),
    };
    (0..200).map(row).collect()
}

async fn held_back(cli: &Cli, source: &str) -> Value {
    let whole = cli.json(&format!("report {source}")).await.remove(0);
    json!([(1000.0 * whole["held_back"]["rate"].as_f64().unwrap()).round(), whole["sampled"]])
}

#[tokio::test]
async fn a_file_gives_the_corpus_rates_as_its_sample_grows() {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_text).await;
    cli.use_judge(&judge);
    cli.write_jobs("rows.jsonl", &ten_tiny_areas());
    let check = "check rows.jsonl --out out.jsonl";
    cli.run(&format!("{check} --sample 20 --stratify area")).await.expect(1);
    assert_eq!(held_back(&cli, "out.jsonl").await, json!([50.0, 20]));
    cli.ok("report out.jsonl --fail-over 6%").await;

    cli.ok("spot-check out.jsonl --texts rows.jsonl --out sheet.csv").await;
    let answer = |id: &str| if id.starts_with("bad") { "yes" } else { "no" };
    cli.write("back.csv", filled_in(&cells(&cli, "sheet.csv"), b',', answer));
    let faulty = cli.json("report out.jsonl --labels back.csv").await.remove(0)["faulty"].take();
    assert_eq!(fields(&faulty, "rate labels"), json!([0.05, 20]));
    assert!(faulty["high"].as_f64() > Some(0.25), "ten labels stand for 190 rows: {faulty}");

    for (sample, sampled) in [("--sample 40 --stratify area", 40), ("", 0)] {
        cli.run(&format!("{check} {sample}")).await.expect(1);
        assert_eq!(held_back(&cli, "out.jsonl").await, json!([50.0, sampled]));
    }
    assert_eq!(judge.call_count(), 200);
}

#[tokio::test]
async fn so_do_a_batch_its_exports_and_its_recheck() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    site.submit(&ten_tiny_areas(), "--batch a --sample 20 --stratify area").await;
    site.reports(20).await;
    site.write("a.jsonl", site.ok("export").await);
    site.write("a.csv", site.ok("export --format csv").await);
    site.ok("batch recheck a --as again").await;
    site.reports(40).await;
    for source in ["a", "a.jsonl", "a.csv", "again"] {
        assert_eq!(held_back(&site, source).await, json!([50.0, 20]), "{source}");
    }

    site.submit(&ten_tiny_areas(), "--batch a").await;
    site.reports(220).await;
    assert_eq!(held_back(&site, "a").await, json!([50.0, 0]));
}
