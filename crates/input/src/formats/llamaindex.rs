//! LlamaIndex's chat messages.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::json::items;

pub static ADAPTER: Adapter = Adapter { name: "llamaindex", messages, ..Adapter::EMPTY };

/// Its content is `blocks`, each with a `block_type`.
fn messages(message: &Value) -> Option<Vec<Value>> {
    let blocks = items(&message["blocks"]);
    blocks.first()?.get("block_type")?;
    let typed = |block: &Value| {
        let mut block = block.as_object()?.clone();
        let kind = block.shift_remove("block_type")?;
        block.insert("type".into(), kind);
        Some(Value::from(block))
    };
    let extras = &message["additional_kwargs"];
    let has_calls = blocks.iter().any(|block| block["block_type"] == "tool_call");
    Some(vec![json!({
        "role": message["role"],
        "content": Value::from_iter(blocks.iter().filter_map(typed)),
        "tool_call_id": extras["tool_call_id"],
        "tool_calls": if has_calls { &Value::Null } else { &extras["tool_calls"] },
    })])
}
