//! Azure's agent rows for evaluation, and its On Your Data.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{items, type_of};
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "azure",
    members: &[("query", Request), ("response", Answer), ("tooldefinitions", Tools)],
    block,
    source,
    ..Adapter::EMPTY
};

/// Earlier versions wrap the call once more.
fn block(block: &Value) -> Option<Vec<Part>> {
    let call = block.get("tool_call").filter(|_| type_of(block) == "tool_call")?;
    Some(vec![Part::Call(tools::call(call))])
}

/// On Your Data puts what it retrieved in a message's `context`, beside its own search terms.
fn source(context: &Value) -> Option<Vec<Part>> {
    let is_document = documents::words_of(context).is_some();
    let citations = context.get("citations").filter(|list| list.is_array() && !is_document)?;
    let mut found: Vec<_> = items(citations).iter().map(documents::read).collect();
    if found.is_empty() {
        found.push(Default::default());
    }
    Some(found.into_iter().map(Part::document).collect())
}
