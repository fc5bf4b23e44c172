//! Vercel's AI SDK.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{type_of, unwrapped};
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "vercel",
    members: &[("messages", Messages), ("toolinvocations", Calls)],
    block,
    ..Adapter::EMPTY
};

fn block(block: &Value) -> Option<Vec<Part>> {
    Some(match type_of(block) {
        "tool-call" => vec![Part::Call(tools::call(block))],
        kind @ ("tool-result" | "tool-error") => {
            let mut result = tools::result(block);
            result.failed |= kind == "tool-error" || type_of(&block["output"]).starts_with("error");
            vec![Part::Result(result)]
        }
        "tool-invocation" => tools::call_with_result(&block["toolInvocation"]),
        "dynamic-tool" => tools::call_with_result(block),
        // This is how opencode, which is built on the SDK, stores a call.
        "tool" if block["state"].is_object() => tools::call_with_result(&unwrapped(block, "state")),
        "source-url" | "source-document" => {
            vec![Part::document(documents::with_words(block, &block["text"]))]
        }
        // The part is named after the tool, and has the result in the call.
        kind => {
            let name = kind.strip_prefix("tool-")?;
            let mut call = block.clone();
            call["name"] = name.into();
            tools::call_with_result(&call)
        }
    })
}
