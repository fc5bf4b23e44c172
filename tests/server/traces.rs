//! Spans that are sent to `POST /v1/traces`.

use std::io::Write;

use flate2::write::GzEncoder;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::process::Command;
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use super::site::{Answer, Site, each, fields, send, serve};
use crate::support::{DATA, http, until};

const APPLICATION: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/python/traced_app.py");

/// A trace with a root and an answer is due at once, and any other only after [`make_due`].
const NO_TIMERS: &str = "traces = { settle = '0s', timeout = '1h' }";
const LEFT_BEHIND: &str = "SELECT (SELECT count(*) FROM traces) + (SELECT count(*) FROM spans)";
const JOBS: &str = "SELECT count(*) FROM jobs";

fn trace_id(trace: u32) -> String {
    format!("{trace:032x}")
}

/// Span 1 is the root, and the parent of the others.
fn span(trace: u32, number: u32, attributes: &[(&str, &str)]) -> Value {
    let pair =
        |(key, value): &(&str, &str)| json!({ "key": key, "value": { "stringValue": value } });
    json!({
        "traceId": trace_id(trace),
        "spanId": format!("{number:016x}"),
        "parentSpanId": if number == 1 { String::new() } else { format!("{:016x}", 1) },
        "name": "step",
        "startTimeUnixNano": number.to_string(),
        "endTimeUnixNano": (number + 1).to_string(),
        "attributes": Vec::from_iter(attributes.iter().map(pair)),
    })
}

fn root(trace: u32) -> Value {
    span(trace, 1, &[("http.route", "/chat")])
}

fn retrieval(trace: u32) -> Value {
    let attributes = [
        ("openinference.span.kind", "RETRIEVER"),
        ("retrieval.documents.0.document.content", "Parcels leave the Zanzibar depot on Mondays."),
        ("user.id", &format!("user-{trace}")),
    ];
    span(trace, 2, &attributes)
}

fn answer(trace: u32) -> Value {
    let attributes = [
        ("openinference.span.kind", "LLM"),
        ("llm.output_messages.0.message.role", "assistant"),
        ("llm.output_messages.0.message.content", &format!("Order {trace} left on Monday.")),
    ];
    span(trace, 3, &attributes)
}

fn body(spans: &[Value]) -> String {
    json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": spans }] }] }).to_string()
}

fn request(url: &str, token: &str, batch: &str) -> RequestBuilder {
    let request = http().post(format!("{url}/v1/traces")).bearer_auth(token);
    request.header("content-type", "application/json").header("veriqueue-batch", batch)
}

async fn export(site: &Site, spans: &[Value]) -> Answer {
    send(request(&site.url, &site.token, "live").body(body(spans))).await
}

/// As if the time-out had passed.
async fn make_due(site: &Site) {
    site.execute(
        "UPDATE traces SET due_at = now(), last_span_at = now() - interval '1 hour'
         WHERE due_at IS NOT NULL",
    )
    .await;
}

async fn stored_job(site: &Site, batch: &str, id: &str) -> Value {
    site.get(&format!("/v1/batches/{batch}/jobs/{id}/trail")).await.expect(200)["job"].take()
}

#[track_caller]
fn status_message(answer: &Answer, status: u16) -> String {
    assert_eq!(answer.status, status, "{}", answer.text);
    assert_eq!(answer.headers["content-type"], "application/json");
    serde_json::from_str::<Value>(&answer.text).unwrap()["message"].as_str().unwrap().into()
}

#[tokio::test]
async fn an_instrumented_application_needs_only_an_address_and_a_token() {
    let site = Site::new("traces.settle = '1s'").await;
    let _worker = site.worker("").await;
    let replies = ["A return label costs $9.", "You can return goods within 30 days."];
    let model = ScriptedJudge::sequence(replies.map(ScriptedReply::text)).await;
    let token = site.ok("token create --role submit --batches shop-*").await;
    let headers = format!("authorization=Bearer%20{},veriqueue-batch=shop-live", token.trim());
    let mut command = Command::new("python3");
    command.args([APPLICATION, "What does a label cost?", "How long do I have?"]).envs(model.env());
    command.envs([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*site.url),
        ("OTEL_EXPORTER_OTLP_HEADERS", &headers),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("no_proxy", "*"),
    ]);

    assert_eq!(site.spawn(command).wait().await.expect(0).stderr, "");

    let mut reports = site.reports(2).await;
    reports.sort_by_key(|report| report["serve"] == true);
    assert_eq!(each(&reports, "serve"), json!([false, true]));
    let job = stored_job(&site, "shop-live", reports[0]["id"].as_str().unwrap()).await;
    assert_eq!(fields(&job, "text owner"), json!([replies[0], "customer-41"]));
    assert!(job["evidence"].to_string().contains("A return label costs $6."), "{job}");
    assert_eq!(site.count(LEFT_BEHIND).await, 0);
}

#[tokio::test]
async fn spans_in_any_order_and_twice_make_the_job_that_their_file_makes() {
    let site = Site::new(NO_TIMERS).await;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for file in ["otlp.json", "langfuse-v5-otlp.json"] {
        let path = format!("{DATA}/written/{file}");
        let export: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let list = |value: &Value, name: &str| value[name].as_array().unwrap().clone();
        let scopes =
            list(&export, "resourceSpans").into_iter().flat_map(|it| list(&it, "scopeSpans"));
        let spans: Vec<_> = scopes.flat_map(|scope| list(&scope, "spans")).collect();
        let mut spans = [spans.clone(), spans].concat();
        spans.shuffle(&mut random);

        // This server takes the spans, and waits too long to close any itself.
        site.configure("traces.settle = '1h'");
        let (_patient, url) = serve(&site, "").await;
        for group in spans.chunks(3) {
            let answer = send(request(&url, &site.token, file).body(body(group))).await;
            assert_eq!(answer.expect(200), json!({}));
        }
        make_due(&site).await;
        site.until_count(LEFT_BEHIND, 0).await;

        let from_file = site.json(&format!("read {path}")).await;
        assert_eq!(from_file.len(), 2);
        for expected in from_file {
            let job = stored_job(&site, file, expected["id"].as_str().unwrap()).await;
            assert_eq!(fields(&job, "text question"), fields(&expected, "text question"));
            let sources = |job: &Value| each(job["evidence"].as_array().unwrap(), "text");
            assert_eq!(sources(&job), sources(&expected));
        }
    }
    assert_eq!(site.count(JOBS).await, 4);
}

#[tokio::test]
async fn a_trace_waits_for_its_root_and_its_answer_and_one_with_no_answer_leaves_nothing() {
    let site = Site::new(NO_TIMERS).await;
    let rootless = [retrieval(1), answer(1)];
    let streaming = [root(2), retrieval(2)];
    let health_check = [root(3)];
    export(&site, &[&rootless[..], &streaming, &health_check].concat()).await.expect(200);
    site.until_count("SELECT count(*) FROM traces WHERE due_at > now() + interval '30 min'", 3)
        .await;
    assert_eq!(site.count("SELECT count(*) FROM batches").await, 0);

    export(&site, &[answer(2)]).await.expect(200);
    site.until_count(JOBS, 1).await;
    assert!(stored_job(&site, "live", &trace_id(2)).await.to_string().contains("Zanzibar"));

    make_due(&site).await;
    site.until_count(LEFT_BEHIND, 0).await;
    assert_eq!(stored_job(&site, "live", &trace_id(1)).await["text"], "Order 1 left on Monday.");
    assert_eq!(site.count(JOBS).await, 2);
    assert_eq!(site.count("SELECT count(*) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn late_and_invalid_spans_are_counted_in_a_partial_success_and_the_rest_are_stored() {
    let site = Site::new(NO_TIMERS).await;
    export(&site, &[root(1), answer(1)]).await.expect(200);
    site.until_count(JOBS, 1).await;

    let answer = export(&site, &[retrieval(1), root(0), json!(7), answer(2), answer(2)]).await;

    let partial = &answer.expect(200)["partialSuccess"];
    assert_eq!(partial["rejectedSpans"], "3");
    let message = partial["errorMessage"].as_str().unwrap();
    assert!(message.contains("span 2: its trace id") && message.contains("1 late"), "{message}");
    assert_eq!(site.count(LEFT_BEHIND).await, 2, "one trace and its one span");
    let metrics = site.get("/metrics").await.text;
    for (outcome, count) in [("stored", 3), ("repeated", 1), ("late", 1), ("invalid", 2)] {
        let sample = format!("veriqueue_spans_total{{outcome=\"{outcome}\"}} {count}\n");
        assert!(metrics.contains(&sample), "no {sample} in {metrics}");
    }
}

#[tokio::test]
async fn a_bad_request_gets_a_status_in_its_own_encoding_and_stores_nothing() {
    let site = Site::new("").await;
    let good = body(&[root(1), answer(1)]);
    let confined = site.ok("token create --role submit --batches ours-*").await;
    let post = async |token: &str, batch, body: Vec<u8>| {
        send(request(&site.url, token.trim(), batch).body(body)).await
    };
    let mut bomb = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![b' '; 21 << 20]).unwrap();
    let gzipped = request(&site.url, &site.token, "live").header("content-encoding", "gzip");

    status_message(&post("vq_wrong", "live", good.clone().into()).await, 401);
    status_message(&post(&confined, "theirs", good.clone().into()).await, 403);
    status_message(&post(&site.token, "", good.clone().into()).await, 400);
    status_message(&post(&site.token, "live", good[..50].into()).await, 400);
    status_message(&post(&site.token, "live", br#"{"resourceSpans": 5}"#.into()).await, 400);
    status_message(&export(&site, &vec![json!({}); 20_001]).await, 413);
    status_message(&send(gzipped.body(bomb.finish().unwrap())).await, 413);
    site.post("/v1/traces", &good).await.expect(415);
    let protobuf = || {
        site.request(Method::POST, "/v1/traces").header("content-type", "application/x-protobuf")
    };
    let refusal = send(protobuf().body(good)).await;
    assert_eq!(refusal.status, 400);
    assert_eq!(refusal.headers["content-type"], "application/x-protobuf");
    assert!(refusal.text.starts_with('\u{12}'), "the message is field 2: {}", refusal.text);

    let empty = send(protobuf()).await;
    assert_eq!((empty.status, &*empty.text), (200, ""));
    assert_eq!(site.count(LEFT_BEHIND).await, 0);
}

#[tokio::test]
async fn a_span_cannot_put_its_job_in_a_batch_that_the_token_does_not_reach() {
    let site = Site::new(NO_TIMERS).await;
    let token = site.ok("token create --role submit --batches ours-*").await;
    let mut root = root(1);
    root["batch"] = "theirs".into();

    let spans = body(&[root, answer(1)]);
    send(request(&site.url, token.trim(), "ours-live").body(spans)).await.expect(200);

    site.until_count(JOBS, 1).await;
    assert_eq!(site.count("SELECT count(*) FROM jobs WHERE batch = 'ours-live'").await, 1);
}

#[tokio::test]
async fn at_the_limit_new_traces_must_retry_while_open_ones_still_take_spans() {
    let site = Site::new("traces = { settle = '0s', timeout = '1h', max_open = 2 }").await;
    export(&site, &[answer(1), answer(2)]).await.expect(200);
    let mut next = 2;
    let refused = async || {
        next += 1;
        Some(export(&site, &[answer(next)]).await).filter(|answer| answer.status != 200)
    };
    until("the server has counted", refused).await;
    let spans = [retrieval(1), root(1), root(1000), answer(1000)];

    let refusal = export(&site, &spans).await;

    assert!(status_message(&refusal, 503).contains("traces.max_open"));
    assert_eq!(refusal.headers["retry-after"], "2");
    site.until_count(JOBS, 1).await;
    assert!(stored_job(&site, "live", &trace_id(1)).await.to_string().contains("Zanzibar"));
    make_due(&site).await;
    let retried = async || (export(&site, &spans).await.status == 200).then_some(());
    until("there is room", retried).await;
    site.until_count(&format!("{JOBS} WHERE id = '{}'", trace_id(1000)), 1).await;
}

#[tokio::test]
async fn a_trace_past_the_size_limit_takes_no_more_spans_and_ends_dead() {
    let site = Site::new(&format!("{NO_TIMERS}\nlimits.job_bytes = 1000")).await;
    let large = span(1, 4, &[("padding", &"x".repeat(8000))]);
    export(&site, &[retrieval(1), answer(1), large]).await.expect(200);

    let answer = export(&site, &[root(1)]).await.expect(200);

    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "1");
    make_due(&site).await;
    let report = site.reports(1).await.remove(0);
    assert_eq!(fields(&report, "id batch state"), json!([trace_id(1), "live", "dead"]));
    assert_eq!(report["error"]["reason"], "too_large");
    assert_eq!(site.json("erase --owner user-1").await[0]["jobs"], 1);
}

#[tokio::test]
async fn a_server_that_dies_while_it_makes_jobs_loses_and_repeats_none() {
    let mut site = Site::new(NO_TIMERS).await;
    let _worker = site.worker("").await;
    let spans: Vec<_> = (1..=40).flat_map(|trace| [retrieval(trace), answer(trace)]).collect();
    export(&site, &spans).await.expect(200);

    // The lock stops the server after it has inserted the jobs, and before it deletes their spans.
    let mut barrier = site.database.begin().await.unwrap();
    sqlx::query("LOCK TABLE spans IN SHARE MODE").execute(&mut *barrier).await.unwrap();
    make_due(&site).await;
    let blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'spans'::regclass
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    site.until_count(blocked, 1).await;
    let (second, url) = serve(&site, "").await;
    std::mem::replace(&mut site.server, second).kill().await;
    site.url = url;
    let _third = serve(&site, "").await;
    barrier.rollback().await.unwrap();
    assert_eq!(site.count(JOBS).await, 0);
    export(&site, &spans[..20]).await.expect(200);

    let reports = site.reports(40).await;
    assert!(reports.iter().all(|it| it["checked"].to_string().contains("grounding")));
    assert_eq!(site.events("job.done").await.len(), 40);
    assert_eq!(site.count(LEFT_BEHIND).await, 0);
    assert_eq!(site.count("SELECT count(*) FROM dead_letters").await, 0);
}

#[tokio::test]
async fn a_span_that_races_with_the_making_of_its_job_is_in_the_job_or_is_called_late() {
    let site = Site::new(NO_TIMERS).await;
    let _second = serve(&site, "").await;
    let mut late = Vec::new();
    for trace in 1..=60 {
        export(&site, &[root(trace), answer(trace)]).await.expect(200);
        let answer = export(&site, &[retrieval(trace)]).await.expect(200);
        late.push(answer != json!({}));
    }

    site.until_count(LEFT_BEHIND, 0).await;
    for (trace, is_late) in (1..).zip(late) {
        let job = stored_job(&site, "live", &trace_id(trace)).await;
        assert_eq!(job.to_string().contains("Zanzibar"), !is_late, "{job}");
    }
}

#[tokio::test]
async fn erasing_an_open_trace_removes_its_spans_and_drops_those_that_follow() {
    let site = Site::new(NO_TIMERS).await;
    export(&site, &[retrieval(1), answer(1), answer(2), retrieval(3)]).await.expect(200);
    assert_eq!(site.json("erase --owner user-1 --dry-run").await[0]["traces"], 1);
    assert_eq!(site.count("SELECT count(*) FROM spans").await, 4);

    assert_eq!(site.json("erase --owner user-1").await[0]["traces"], 1);
    assert_eq!(site.json(&format!("erase --id {}", trace_id(2))).await[0]["traces"], 1);

    assert_eq!(site.count("SELECT count(*) FROM spans").await, 1);
    let spans = [root(1), answer(1), root(2), answer(2), root(3), answer(3)];
    let answer = export(&site, &spans).await.expect(200);
    assert_eq!(answer["partialSuccess"]["rejectedSpans"], "4");
    site.until_count("SELECT count(*) FROM spans", 0).await;
    assert_eq!(site.count(JOBS).await, 1);
    assert_eq!(site.json("erase --owner user-3").await[0]["jobs"], 1);
}

#[tokio::test]
async fn pruning_deletes_the_spans_that_were_left_long_ago_and_none_that_are_in_flight() {
    let site = Site::new(NO_TIMERS).await;
    export(&site, &[retrieval(1), answer(1), answer(2)]).await.expect(200);
    let age = "UPDATE traces SET last_span_at = now() - interval '3 days' WHERE trace_id LIKE '%1'";
    site.execute(age).await;

    assert_eq!(site.json("prune --older-than 4d").await[0].get("traces"), None);
    assert_eq!(site.json("prune --older-than 0s --dry-run").await[0]["traces"], 1);
    assert_eq!(site.json("prune --older-than 0s").await[0]["traces"], 1);

    assert_eq!(site.count(LEFT_BEHIND).await, 2, "one trace and its one span");
}
