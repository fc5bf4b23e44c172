//! Dify's messages, with an agent's steps and a knowledge base's passages.

use serde_json::Value;

use crate::adapter::Holds::*;
use crate::adapter::{Adapter, Page};
use crate::json::{is_empty, opened};
use crate::tools;
use crate::transcript::{Call, Part};

pub static ADAPTER: Adapter = Adapter {
    name: "dify",
    members: &[("agentthoughts", Calls), ("retrieverresources", Citations), ("inputs", Variables)],
    pages: &[Page { marks: &["has_more", "data"], path: "data" }],
    source: step,
    ..Adapter::EMPTY
};

/// A step's `thought` is the model's own words, and in the last step it is the answer.
fn step(step: &Value) -> Option<Vec<Part>> {
    step.get("thought").and(step.get("observation"))?;
    let names = step["tool"].as_str().unwrap_or_default();
    if names.is_empty() && is_empty(&step["observation"]) {
        return Some(Vec::new());
    }
    let arguments = opened(&step["tool_input"]);
    let observed = opened(&step["observation"]);
    // A step may call several tools, and then keeps what is each one's under its name.
    let call = |name: &str| {
        let arguments = opened(arguments.get(name).unwrap_or(&arguments)).into_owned();
        let returned = observed.get(name).unwrap_or(&step["observation"]).clone();
        tools::answered(Call { id: None, name: name.into(), arguments }, returned, false)
    };
    Some(names.split(';').take(tools::MOST_AT_ONCE).flat_map(call).collect())
}
