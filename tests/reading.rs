//! One object is one job, however it comes in. The files in `data/written` were written by the
//! libraries that they are named after, or follow the tool's documents if their names say so. Each has a wrong answer and then a right one.

pub mod agents;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable};
use reqwest::Method;
use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::server::site::{Site, each, fields, send};
use crate::support::{Cli, DATA, Fleet, JOBS, with};

/// Faults a sentence with a digit that the evidence lacks.
pub fn by_the_figures(call: &Call) -> ScriptedReply {
    if call.check() != "grounding" {
        return call.clean();
    }
    let holds = |source: &&Value| source["failed"] != true && source["replaced"] != true;
    let evidence: String =
        call.list("evidence").filter(holds).map(|it| it["text"].to_string()).collect();
    let is_lacking = |c: char| c.is_ascii_digit() && !evidence.contains(c);
    ScriptedReply::json(&call.grounding_json(|text| {
        (if text.contains(is_lacking) { "HIGH_RISK" } else { "NO_RISK" }, None)
    }))
}

async fn cli() -> (Cli, ScriptedJudge) {
    let mut cli = Cli::new();
    let judge = ScriptedJudge::start(by_the_figures).await;
    cli.use_judge(&judge);
    (cli, judge)
}

fn written() -> Vec<std::path::PathBuf> {
    let files = std::fs::read_dir(format!("{DATA}/written")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn wrong() -> Value {
    json!({"id": "a", "text": "It takes 9 days.", "retrieved_contexts": ["It takes 3 days."]})
}

#[tokio::test]
async fn what_other_libraries_write_is_checked_against_its_sources_with_no_argument() {
    let (cli, _judge) = cli().await;
    for file in written() {
        let mut command = cli.command("check --json");
        command.arg(&file);
        let reports = cli.spawn(command).wait().await.expect(1).lines();
        assert_eq!(each(&reports, "verdict"), json!(["block", "pass"]), "{file:?}");
        // What `read` prints is the same job again.
        let mut command = cli.command("read");
        command.arg(&file);
        let jobs = cli.spawn(command).wait().await.expect(0).stdout;
        cli.write("read.jsonl", &jobs);
        assert_eq!(cli.ok("read read.jsonl").await, jobs, "{file:?}");
        assert_eq!(
            reports[1]["checked"].as_array().unwrap().last().unwrap(),
            "grounding",
            "{file:?}"
        );
    }
}

#[tokio::test]
async fn a_file_the_queue_and_http_make_the_same_job_of_an_object() {
    let site = Site::judged_by(ScriptedJudge::start(by_the_figures).await, "", "").await;
    let _worker = site.worker("").await;
    let files = written().into_iter().filter(|file| file.extension().unwrap() == "jsonl");
    // A file of spans, of messages or of every call has no job in its first line.
    let is_of_pieces = |file: &std::path::PathBuf| {
        ["langsmith", "litellm", "invocation-log", "openai-agents"]
            .iter()
            .any(|name| file.to_string_lossy().contains(name))
    };
    let first_row =
        |file| std::fs::read_to_string(file).unwrap().lines().next().unwrap().parse().unwrap();
    let objects = files
        .filter(|file| !is_of_pieces(file))
        .map(first_row)
        .chain([wrong(), json!({"text": "It takes 9 days.", "context": "It takes 3 days."})])
        .zip(0..)
        .map(|(object, id)| with(object, json!({"id": id})));
    let objects: Vec<_> = objects.collect();
    let in_batch = |batch: &str| {
        Vec::from_iter(objects.iter().map(|it| with(it.clone(), json!({"batch": batch}))))
    };

    site.submit(&objects, "--batch file").await;
    site.amqp().await.publish(JOBS, &in_batch("queue")).await;
    for object in in_batch("http") {
        site.post("/v1/jobs", object).await.expect(202);
    }

    let reports = site.reports(3 * objects.len()).await;
    for report in &reports {
        let from_file = reports.iter().find(|it| it["batch"] == "file" && it["id"] == report["id"]);
        let same = "text_sha256 evidence_sha256 checked fields";
        assert_eq!(fields(report, same), fields(from_file.unwrap(), same));
        assert_eq!(report["verdict"], "block");
    }
}

#[tokio::test]
async fn a_column_of_unread_sources_stops_the_run_until_it_is_mapped_or_waived() {
    let (cli, judge) = cli().await;
    cli.write("rows.csv", "text,kb_article\nHello.,\nIt takes 9 days.,It takes 3 days.\n");
    let refusal = cli.run("check rows.csv").await.expect(2).stderr;
    assert!(refusal.contains("--map evidence=kb_article") && judge.call_count() == 0, "{refusal}");

    assert!(
        cli.run("check rows.csv --map evidence=kb_article")
            .await
            .expect(1)
            .stdout
            .contains("block")
    );
    let waived = cli.run("check rows.csv --map evidence=").await.expect(0).stderr;
    assert!(
        waived.contains("contradiction on 2, drift on 0, grounding on 0, of 2 rows"),
        "{waived}"
    );
}

#[tokio::test]
async fn summaries_count_each_check_and_the_rows_that_had_no_evidence() {
    let judge = ScriptedJudge::start(by_the_figures).await;
    let fleet = Fleet::new(&judge).await;
    let _worker = fleet.worker("").await;
    let rows = [
        with(wrong(), json!({"area": "=billing"})),
        json!({"text": "Hello.", "retrieved_contexts": null}),
    ];
    fleet.write_jobs("rows.jsonl", &rows);

    let counted = "contradiction on 2, drift on 0, grounding on 1";
    for command in ["check rows.jsonl", "submit rows.jsonl --batch b --wait"] {
        let told = fleet.run(command).await.expect(1).stderr;
        assert!(told.contains(counted) && told.contains("1 row has no evidence"), "{told}");
    }
    assert_eq!(each(&fleet.json("export").await, "verdict"), json!(["block", "review"]));
    assert!(fleet.ok("status b").await.contains(counted));
    assert_eq!(
        fleet.event("batch.done", 1).await["data"]["checked"],
        json!({"contradiction": 2, "grounding": 1})
    );
    assert_eq!(fleet.json("export").await[0]["fields"], json!({"area": "=billing"}));
    assert!(
        fleet
            .ok("export --format csv")
            .await
            .contains(r#"contradiction grounding,"{""area"":""=billing""}""#)
    );
    let ended = fleet.events("job.done").await;
    let event = &ended.iter().find(|event| event["subject"] == "a").unwrap()["data"];
    assert_eq!(
        fields(event, "checked ignored_fields fields"),
        json!([["contradiction", "grounding"], ["area"], null])
    );

    fleet.ok("erase --id a").await;
    assert!(!fleet.ok("export").await.contains("billing"));
}

#[tokio::test]
async fn a_binary_file_gets_one_line_and_no_dead_rows() {
    let (cli, _judge) = cli().await;
    let noise: Vec<u8> =
        (0..9000_u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for start in [&b"\x89PNG\r\n"[..], b"PK\x03\x04", b"%PDF-1.7\n", b"SQLite format 3\0"] {
        for name in ["file.bin", "file.csv"] {
            cli.write(name, [start, &noise].concat());
            let ran = cli.run(&format!("check {name}")).await.expect(2);
            assert_eq!((ran.stdout.len(), ran.stderr.lines().count()), (0, 1), "{}", ran.stderr);
        }
    }
}

#[tokio::test]
async fn each_sheet_of_a_workbook_is_read_under_its_header_or_named_as_passed_over() {
    let (cli, _judge) = cli().await;
    let mut command = cli.command("check --json");
    command.arg(format!("{DATA}/sheets.xlsx"));
    let ran = cli.spawn(command).wait().await.expect(3);
    let outline = ran.lines().iter().map(|report| fields(report, "id verdict")).collect::<Value>();
    assert_eq!(outline, json!([["17", "block"], ["18", "review"], ["19", "pass"]]));
    assert_eq!(ran.lines()[0]["fields"], json!({"Asked on": "2026-03-05"}));
    assert!(
        ran.stderr.contains("sheet March, row 5: `text` is missing")
            && ran.stderr.contains("the sheet Notes"),
        "{}",
        ran.stderr
    );
}

#[tokio::test]
async fn a_gzip_body_is_read_within_the_limit_and_a_celery_task_is_named() {
    let judge = ScriptedJudge::start(by_the_figures).await;
    let site = Site::judged_by(judge, "limits.job_bytes = 2000", "").await;
    let _worker = site.worker("").await;
    let amqp = site.amqp().await;
    let packed = || BasicProperties::default().with_content_encoding("gzip".into());
    let huge = json!({"text": "word ".repeat(9000), "owner": "ann"}).to_string();
    let mut task = FieldTable::default();
    task.insert("task".into(), AMQPValue::LongString("app.verify".into()));

    amqp.publish_bytes(gzip(huge.as_bytes()), packed()).await;
    amqp.publish_bytes(r#"[["It rains."], {}, {}]"#, BasicProperties::default().with_headers(task))
        .await;
    amqp.publish_bytes(gzip(wrong().to_string().as_bytes()), packed()).await;

    assert_eq!(site.reports(1).await[0]["verdict"], "block");
    site.until_count("SELECT count(*) FROM dead_letters WHERE reason = 'too_large' OR message LIKE '%Celery task%'", 2).await;
    assert_eq!(site.json("erase --owner ann").await[0]["messages"], 1);
    let post = |body: &str| {
        send(
            site.request(Method::POST, "/v1/jobs?wait=60")
                .header("content-encoding", "gzip")
                .body(gzip(body.as_bytes())),
        )
    };
    assert_eq!(post(&wrong().to_string()).await.expect(200)["verdict"], "block");
    post(&huge).await.expect(413);
}

#[tokio::test]
async fn an_id_that_comes_again_never_gets_a_laxer_verdict_than_it_asks_for() {
    let site = Site::new("profiles.strict.thresholds.minor = 'block'").await;
    let _worker = site.worker("").await;
    let first = json!({"id": "a", "text": "It rains.", "owner": "ann", "metadata": {"n": 1}});
    site.check(first.clone()).await;

    for stricter in
        [json!({"stakes": "high"}), json!({"profile": "strict"}), json!({"question": "Is it dry?"})]
    {
        let again = with(first.clone(), stricter);
        assert_eq!(
            site.post("/v1/jobs?wait=60", &again).await.expect(409)["reason"],
            "id_conflict"
        );
        site.write_jobs("both.jsonl", &[first.clone(), again]);
        assert_eq!(
            site.run("check both.jsonl --json").await.expect(3).lines()[1]["error"]["reason"],
            "id_conflict"
        );
    }
    let same = site.check(with(first.clone(), json!({"stakes": "standard", "owner": "bo"}))).await;
    assert_eq!(fields(&same, "verdict note"), json!(["pass", null]));
    let relabelled = site.check(with(first, json!({"metadata": {"n": 2}}))).await;
    assert_eq!(relabelled["metadata"], json!({"n": 1}));
    assert!(relabelled["note"].as_str().unwrap().contains("the first were kept"));

    site.ok("batch recheck default --as again").await;
    assert_eq!(site.json("erase --owner bo").await[0]["jobs"], 2);
    assert_eq!(
        site.count("SELECT count(body) + (SELECT count(*) FROM further_owners) FROM jobs").await,
        0
    );
}

#[tokio::test]
async fn rules_that_the_local_judge_ignores_are_named_in_the_report_and_by_doctor() {
    let cli = Cli::new();
    cli.write("veriqueue.toml", "profiles.legal.constraints = ['Dates are exact.']");
    let ignored = "the local judge ignores the profile's constraints";
    assert_eq!(cli.json("check --text Hello. --profile legal").await[0]["notes"], json!([ignored]));
    assert!(cli.ok("doctor").await.contains(&format!("profiles.legal: {ignored}")));
}
