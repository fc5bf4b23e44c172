//! Haystack's chat messages, whose blocks are named after their one member.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::tools;
use crate::transcript::Part;

pub static ADAPTER: Adapter = Adapter { name: "haystack", block, ..Adapter::EMPTY };

fn block(block: &Value) -> Option<Vec<Part>> {
    if block["tool_call"]["tool_name"].is_string() {
        return Some(vec![Part::Call(tools::call(&block["tool_call"]))]);
    }
    let result = block.get("tool_call_result")?;
    let call = tools::call(result.get("origin")?);
    let mut parts = tools::answered(call, result["result"].clone(), result["error"] == true);
    // The assistant's turn has the call already.
    Some(parts.split_off(1))
}
