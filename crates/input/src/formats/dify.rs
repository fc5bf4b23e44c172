//! Dify's messages, with an agent's steps and a knowledge base's passages.

use serde_json::Value;

use crate::adapter::Holds::*;
use crate::adapter::{Adapter, PageLayout};
use crate::json::{is_empty, parse_embedded};
use crate::tools;
use crate::transcript::{Call, Part};

pub static ADAPTER: Adapter = Adapter {
    name: "dify",
    members: &[("agentthoughts", Calls), ("retrieverresources", Citations), ("inputs", Variables)],
    pages: &[PageLayout { marks: &["has_more", "data"], path: "data" }],
    source: step,
    ..Adapter::EMPTY
};

/// A step's `thought` is the model's own words, and in the last step it is the answer.
fn step(step: &Value) -> Option<Vec<Part>> {
    if step.get("thought").is_none() || step.get("observation").is_none() {
        return None;
    }
    let names = step["tool"].as_str().unwrap_or_default();
    if names.is_empty() && is_empty(&step["observation"]) {
        return Some(Vec::new());
    }
    let arguments = parse_embedded(&step["tool_input"]);
    let observed = parse_embedded(&step["observation"]);
    // A step may call several tools, and then keeps each one's input and result under its name.
    let call = |name: &str| {
        let arguments = parse_embedded(arguments.get(name).unwrap_or(&arguments)).into_owned();
        let returned = observed.get(name).unwrap_or(&step["observation"]).clone();
        tools::answered(Call { id: None, name: name.into(), arguments }, returned, false)
    };
    Some(names.split(';').take(tools::MOST_AT_ONCE).flat_map(call).collect())
}
