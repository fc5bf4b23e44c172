//! The JSON Schemas under docs/. `UPDATE_SCHEMAS=1` writes them anew from the code.

use schemars::generate::SchemaSettings;
use serde_json::Value;
use veriqueue_model::event::{CloudEvent, JobData};
use veriqueue_model::{Job, Report};
use veriqueue_testkit::{ScriptedJudge, ScriptedReply};

use crate::support::{Fleet, job, with};

fn path(name: &str) -> String {
    format!("{}/../../docs/schemas/{name}.json", env!("CARGO_MANIFEST_DIR"))
}

fn documented(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(path(name)).unwrap()).unwrap()
}

#[test]
fn the_documented_schemas_are_the_code_s() {
    let writing = || SchemaSettings::default().for_serialize().into_generator();
    let schemas = [
        ("job", schemars::schema_for!(Job)),
        ("report", writing().into_root_schema_for::<Report>()),
        ("event", writing().into_root_schema_for::<CloudEvent<JobData>>()),
    ];
    for (name, schema) in schemas {
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(path(name), serde_json::to_string_pretty(&schema).unwrap() + "\n")
                .unwrap();
        }
        assert_eq!(documented(name), schema.to_value(), "{name}");
    }
}

#[tokio::test]
async fn real_reports_and_events_fit_the_documented_schemas() {
    let judge = ScriptedJudge::start(|call| {
        if call.text().contains("dead") { ScriptedReply::refusal() } else { call.faulty() }
    })
    .await;
    let fleet = Fleet::new(&judge).await;
    let history = serde_json::json!({ "evidence": "It left.", "history": [{ "role": "assistant", "content": "It is here." }] });
    fleet.submit(&[job("dead"), with(job("done"), history)], "").await;
    let _worker = fleet.worker("").await;

    let reports = fleet.reports(2).await;
    let events = [fleet.event("job.dead", 1).await, fleet.event("job.done", 1).await];
    for (name, instances) in [("report", &reports[..]), ("event", &events[..])] {
        for instance in instances {
            jsonschema::validate(&documented(name), instance).unwrap();
        }
    }
}
