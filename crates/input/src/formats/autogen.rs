//! AutoGen's messages and events.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::{items, normalise_name, type_of};

pub static ADAPTER: Adapter = Adapter { name: "autogen", messages, ..Adapter::EMPTY };

fn messages(item: &Value) -> Option<Vec<Value>> {
    let content = &item["content"];
    let as_result = |result: &Value| {
        let mut message =
            if result.is_object() { result.clone() } else { json!({"content": result}) };
        message["role"] = "tool".into();
        message
    };
    Some(match type_of(item) {
        // Agents all speak in one type of message, under names of the user's choosing.
        "TextMessage" | "MultiModalMessage" | "HandoffMessage" => {
            let is_user = normalise_name(item["source"].as_str()?).starts_with("user");
            vec![json!({"role": if is_user { "user" } else { "assistant" }, "content": content})]
        }
        "ToolCallRequestEvent" => {
            vec![json!({"role": "assistant", "content": "", "tool_calls": content})]
        }
        "ToolCallExecutionEvent" | "FunctionExecutionResultMessage" if content.is_array() => {
            items(content).iter().map(as_result).collect()
        }
        _ => return None,
    })
}
