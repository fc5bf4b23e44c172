//! ShareGPT's conversations, whose turns have a `from` and a `value`.

use serde_json::{Value, json};

use crate::adapter::{Adapter, Holds};
use crate::json::parse_embedded;

pub static ADAPTER: Adapter = Adapter {
    name: "sharegpt",
    members: &[("conversations", Holds::Request)],
    messages,
    ..Adapter::EMPTY
};

fn messages(turn: &Value) -> Option<Vec<Value>> {
    let calls = (turn["from"] == "function_call").then(|| parse_embedded(&turn["value"]))?;
    Some(vec![json!({"role": "assistant", "content": "", "tool_calls": calls})])
}
