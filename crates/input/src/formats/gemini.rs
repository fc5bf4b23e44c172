//! Google's Gemini, in its REST form and as its Python SDK dumps it.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{first_of, items, type_of, unwrapped};
use crate::transcript::Part;
use crate::{documents, role, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "gemini",
    members: &[
        ("contents", Request),
        ("candidates", Choices),
        ("systeminstruction", Instructions),
        ("tools", Tools),
        ("config", Extras),
        ("groundingmetadata", Citations),
        ("automaticfunctioncallinghistory", Calls),
    ],
    messages,
    block,
    source,
    ..Adapter::EMPTY
};

fn messages(item: &Value) -> Option<Vec<Value>> {
    if item["content"].get("parts").is_some() && item.get("role").is_none() {
        // A candidate, or an event of the Agent Development Kit.
        let mut message = unwrapped(item, "content");
        if message["role"].is_null() {
            message["role"] = "model".into();
        }
        return Some(vec![message]);
    }
    // The user's role may go unsaid.
    let is_unnamed = item["parts"].is_array() && role::name_in(item).is_none();
    is_unnamed.then(|| vec![json!({"role": "user", "parts": item["parts"]})])
}

/// A block has no type, so the name of its one member says what it is.
fn block(block: &Value) -> Option<Vec<Part>> {
    let calls = ["functionCall", "function_call", "toolCall", "tool_call"];
    let results = [
        "functionResponse",
        "function_response",
        "toolResponse",
        "tool_response",
        "codeExecutionResult",
        "code_execution_result",
    ];
    if block["thought"] == true {
        Some(Vec::new())
    } else if !type_of(block).is_empty() {
        None
    } else if let Some(call) = first_of(block, &calls) {
        Some(vec![Part::Call(tools::call(call))])
    } else {
        first_of(block, &results).map(|result| vec![Part::Result(tools::result(result))])
    }
}

fn source(item: &Value) -> Option<Vec<Part>> {
    if let Some(parts) = item["parts"].as_array().filter(|_| item.get("role").is_some()) {
        // A turn of the calls that the SDK made by itself.
        return Some(parts.iter().filter_map(block).flatten().collect());
    }
    // The `groundingSupports` beside the chunks are pieces of the answer.
    let chunks = first_of(item, &["groundingChunks", "grounding_chunks"])?;
    let read = |chunk: &Value| match documents::words_of(chunk) {
        Some(_) => documents::read(chunk),
        // Of a page that it found on the web, Gemini gives only the address.
        None => documents::with_words(&chunk["web"], &Value::Null),
    };
    Some(items(chunks).iter().map(read).map(Part::document).collect())
}
