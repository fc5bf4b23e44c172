//! Pydantic AI's messages. A request or a response is a list of parts, each with its own speaker.

use serde_json::{Value, json};

use crate::adapter::{Adapter, Holds};
use crate::json::items;

pub static ADAPTER: Adapter = Adapter {
    name: "pydantic-ai",
    members: &[("allmessages", Holds::Request), ("newmessages", Holds::Request)],
    messages,
    ..Adapter::EMPTY
};

fn messages(item: &Value) -> Option<Vec<Value>> {
    let parts = items(&item["parts"]);
    let is_own = parts.iter().any(|part| part["part_kind"].is_string())
        || (item["parts"].is_array() && (item["kind"] == "request" || item["kind"] == "response"));
    if !is_own {
        return None;
    }
    let instructions = item["instructions"].as_str();
    let instructions = instructions.map(|words| json!({"role": "system", "content": words}));
    Some(instructions.into_iter().chain(parts.iter().filter_map(message)).collect())
}

fn message(part: &Value) -> Option<Value> {
    let said = |role: &str| json!({"role": role, "content": part["content"]});
    let Some(kind) = part["part_kind"].as_str() else { return Some(part.clone()) };
    Some(match kind {
        "system-prompt" => said("system"),
        "user-prompt" => said("user"),
        "text" => said("assistant"),
        "thinking" | "file" => return None,
        // The output was turned down, and the model is asked again.
        "retry-prompt" if part["tool_name"].is_null() => said("user"),
        _ if kind.ends_with("tool-call") => json!({"role": "assistant", "tool_calls": [part]}),
        _ if kind.ends_with("tool-return") || kind == "retry-prompt" => json!({
            "role": "tool",
            "tool_call_id": part["tool_call_id"],
            "name": part["tool_name"],
            "content": part["content"],
            "outcome": part["outcome"],
            "is_error": kind == "retry-prompt",
        }),
        _ => said(kind),
    })
}
