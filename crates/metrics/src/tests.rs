use veriqueue_model::{Failure, Job, Tokens};

use super::*;

fn dead_report(content_type: &str) -> Report {
    let job = Job { content_type: Some(content_type.into()), ..Job::default() };
    Report::dead(&job, Failure::new(Reason::Refused, "declined"))
}

fn call(result: CallResult, repair: bool) -> CallRecord {
    CallRecord {
        check: "drift".into(),
        attempt: 1,
        repair,
        judge: "local".into(),
        model: None,
        prompt_version: String::new(),
        text_sha256: String::new(),
        evidence_sha256: None,
        result,
        errors: Vec::new(),
        latency_ms: 500,
        tokens: Tokens { input: 100, output: 10, ..Tokens::default() },
        cost_usd: Some(0.25),
        reply: None,
        cache_key: None,
    }
}

#[track_caller]
fn assert_shows(metrics: &Metrics, samples: &[&str]) {
    let text = encode(&metrics.registry);
    for sample in samples {
        assert!(text.lines().any(|line| line == *sample), "no {sample} in:\n{text}");
    }
}

#[test]
fn content_types_past_the_bound_are_counted_as_other() {
    let metrics = Metrics::new();
    metrics.job_ended(&dead_report("line\nbreak"));
    for number in 0..1000 {
        metrics.job_ended(&dead_report(&format!("\"{number}")));
    }
    assert_eq!(encode(&metrics.registry).matches("veriqueue_jobs_total{").count(), 51);
    assert_shows(
        &metrics,
        &[
            r#"veriqueue_jobs_total{state="dead",verdict="review",content_type="\"0"} 1"#,
            r#"veriqueue_jobs_total{state="dead",verdict="review",content_type="other"} 951"#,
            r#"veriqueue_dead_letters_total{reason="refused"} 1001"#,
        ],
    );
}

#[test]
fn a_cached_reply_adds_no_latency_tokens_or_cost() {
    let metrics = Metrics::new();
    metrics.call_made(&call(CallResult::Invalid, false));
    metrics.call_made(&call(CallResult::Valid, true));
    metrics.call_made(&call(CallResult::Cached, false));
    assert_shows(
        &metrics,
        &[
            r#"veriqueue_judge_calls_total{judge="local",check="drift",result="cached"} 1"#,
            r#"veriqueue_validation_failures_total{judge="local",check="drift"} 1"#,
            r#"veriqueue_repairs_total{judge="local",check="drift"} 1"#,
            r#"veriqueue_judge_latency_seconds_count{judge="local",check="drift"} 2"#,
            r#"veriqueue_tokens_total{judge="local",kind="input"} 200"#,
            r#"veriqueue_cost_usd_total{judge="local"} 0.5"#,
        ],
    );
}
