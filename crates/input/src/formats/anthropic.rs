//! Anthropic's Messages.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::type_of;
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "anthropic",
    members: &[
        ("messages", Messages),
        ("content", Reply),
        ("system", Instructions),
        ("tools", Tools),
        ("citations", Citations),
        // A request in the batch interface.
        ("params", Request),
    ],
    block,
    ..Adapter::EMPTY
};

fn block(block: &Value) -> Option<Vec<Part>> {
    let part = match type_of(block) {
        "tool_use" | "server_tool_use" | "mcp_tool_use" => Part::Call(tools::call(block)),
        "web_fetch_tool_result" if block["content"]["content"].is_object() => {
            let mut result = tools::result(block);
            let page = document(&block["content"]["content"]);
            result.values = vec![page.map(|page| page.text).into()];
            Part::Result(result)
        }
        kind if kind.ends_with("tool_result") && block.get("tool_use_id").is_some() => {
            Part::Result(tools::result(block))
        }
        _ => Part::document(document(block)?),
    };
    Some(vec![part])
}

/// A document with no words is blank, so that a text with no other source is held for review.
fn document(block: &Value) -> Option<veriqueue_model::Evidence> {
    let words = match type_of(block) {
        "search_result" => &block["content"],
        "document" if block["source"]["type"] == "text" => &block["source"]["data"],
        "document" if block["source"].is_object() => &block["source"]["content"],
        "document" => return Some(documents::read(block)),
        _ => return None,
    };
    Some(documents::with_words(block, words))
}
