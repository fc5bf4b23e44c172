//! Small models on a server of one's own.

use std::time::Duration;

use serde_json::{Value, json};
use veriqueue_pipeline::{Choice, Outcome, Unsupervised};
use veriqueue_testkit::{Call, ScriptedReply};

use crate::support::{Bench, job, returns};

const SEGMENTS: &str = "/response_format/json_schema/schema/properties/segments";

fn grounded() -> Value {
    json!({"text": "It is red. It is round.", "evidence": "A red ball.", "checks": ["grounding"]})
}

/// Repeats the indexes of the prompt's example, unless the schema leaves it no choice.
fn parrot(call: &Call) -> ScriptedReply {
    let mut reply = call.clean_json();
    for (at, rating) in reply["segments"].as_array_mut().unwrap().iter_mut().enumerate() {
        let pinned =
            call.body.pointer(&format!("{SEGMENTS}/prefixItems/{at}/properties/index/enum/0"));
        rating["index"] = pinned.cloned().unwrap_or(json!(4 + at));
    }
    ScriptedReply::json(&reply)
}

#[tokio::test]
async fn the_schema_pins_the_indexes_where_that_costs_no_cache() {
    for (setting, story) in [
        ("", "pass: valid"),
        ("price = { input = 1, output = 1 }", "pass: invalid valid"),
        ("price = { input = 1, output = 1 }\npin_indexes = true", "pass: valid"),
        ("pin_indexes = false", "invalid_reply: invalid invalid"),
    ] {
        let bench = Bench::scripted(&format!("[judge]\n{setting}"), parrot).await;
        assert_eq!(bench.story(&grounded()).await, story, "{setting}");
    }
}

#[tokio::test]
async fn drift_can_name_only_an_assistants_turn() {
    let bench = Bench::scripted("", Call::clean).await;
    let history =
        json!([{"role": "user", "content": "Is it?"}, {"role": "assistant", "content": "No."}]);
    bench.report(&json!({"text": "Yes.", "history": history, "checks": ["drift"]})).await;
    let index = "/response_format/json_schema/schema/properties/drift_instances/items/properties/prior_turn_index/enum";
    assert_eq!(bench.judge.calls()[0].body.pointer(index), Some(&json!([1])));
}

#[tokio::test]
async fn a_server_that_refuses_the_pins_still_gets_the_schema() {
    let bench =
        Bench::scripted("", |call| match call.body.pointer(&format!("{SEGMENTS}/prefixItems")) {
            Some(_) => ScriptedReply::error(
                400,
                "Invalid schema for response_format: prefixItems is not permitted",
            ),
            None => call.clean(),
        })
        .await;
    assert_eq!(bench.story(&grounded()).await, "pass: rejected valid");
    assert!(bench.judge.calls()[1].body.pointer(&format!("{SEGMENTS}/items")).is_some());
}

const OVERFLOW: &str = "Context size has been exceeded.";

#[tokio::test]
async fn calls_that_overflow_a_shared_context_together_go_again_fewer_at_a_time() {
    let together = veriqueue_testkit::Gate::default();
    let gate = together.clone();
    let bench = Bench::scripted("", move |call| match call.number {
        1..=8 => ScriptedReply::error(500, OVERFLOW).held_by(&gate),
        _ => call.clean().held_by(&gate).after(Duration::from_millis(100)),
    });
    let bench = bench.await;
    let job = job(&returns());
    let choice = Choice::default();
    let runs =
        futures::future::join_all((0..8).map(|_| bench.engine.run(&job, &choice, &Unsupervised)));

    let (outcomes, ()) = tokio::join!(runs, async {
        bench.judge.wait_for_calls(8).await;
        together.open();
    });

    assert!(outcomes.iter().all(|it| matches!(it, Outcome::Finished(report) if report.serve)));
    let again: Vec<_> = bench.judge.calls().into_iter().skip(8).map(|call| call.received).collect();
    assert!(
        again.windows(3).all(|three| three[2] - three[0] >= Duration::from_millis(100)),
        "no three overlap"
    );
}

#[tokio::test]
async fn a_call_that_overflows_alone_is_too_long() {
    let long: String = (0..400).map(|n| format!("Crate {n} went to bay {n}. ")).collect();
    let bench = Bench::scripted("", |call| {
        if call.text().len() > 8000 { ScriptedReply::error(500, OVERFLOW) } else { call.clean() }
    })
    .await;
    assert!(
        bench
            .story(&json!({"text": long}))
            .await
            .starts_with("pass: throttled throttled rejected valid")
    );
}
