//! What a tool returned, as sources. Unlike a document it is read whole, since any member may be
//! the answer.

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::json::{as_text, first_of, is_empty, is_one_of, members, parse_embedded, type_of};
use crate::transcript::ToolResult;
use crate::{documents, prose, tools};

/// How many wrappers are taken off a result.
const DEEPEST: usize = 8;
/// A longer list stays one source.
const MOST_DOCUMENTS: usize = 1000;
/// An object with more members than this is a record, and not just an error.
const MOST_ERROR_MEMBERS: usize = 3;

/// At least one, which is empty if nothing came back.
pub fn sources(result: &ToolResult) -> Vec<Evidence> {
    let mut found: Vec<_> = result.values.iter().flat_map(|value| read(value, DEEPEST)).collect();
    if found.iter().any(|source| !source.is_blank()) {
        found.retain(|source| !source.is_blank());
    } else {
        found.resize(1, Evidence::default());
    }
    found
}

fn read(value: &Value, depth: usize) -> Vec<Evidence> {
    let inside = |inner| read(inner, depth - 1);
    match value {
        Value::Null => Vec::new(),
        _ if depth == 0 => vec![Evidence::document(as_text(value))],
        // A list of records stays whole, so that it can be counted.
        Value::Array(items)
            if (1..=MOST_DOCUMENTS).contains(&items.len()) && items.iter().all(stands_alone) =>
        {
            items.iter().flat_map(inside).collect()
        }
        Value::Object(_) => match wrapped(value) {
            Some(inner) => inside(inner),
            None if is_unreadable(value) => vec![documents::with_words(value, &Value::Null)],
            None if is_document(value) => vec![documents::read(value)],
            None => vec![Evidence::document(value.to_string())],
        },
        _ => vec![Evidence::document(as_text(value))],
    }
}

/// What an object holds, if it says nothing itself.
fn wrapped(object: &Value) -> Option<&Value> {
    let is_marker = |name: &str| matches!(name, "type" | "isError" | "is_error" | "annotations");
    let mut said = members(object).filter(|(name, value)| !value.is_null() && !is_marker(name));
    let (name, inner) = said.next()?;
    if said.next().is_some() {
        return None;
    }
    let is_wrapper = matches!(&**name, "result" | "output" | "content" | "text" | "json")
        || (name == "value"
            && ["text", "json", "content"].iter().any(|kind| type_of(object).ends_with(kind)));
    is_wrapper.then_some(inner)
}

/// Whether an item of a list makes a source by itself.
fn stands_alone(item: &Value) -> bool {
    item.as_str().is_some_and(prose::is_sentence)
        || wrapped(item).is_some()
        || is_unreadable(item)
        || is_document(item)
}

/// A picture or an encrypted page, whose bytes are no words.
fn is_unreadable(block: &Value) -> bool {
    let is_picture = matches!(type_of(block), "image" | "image_url" | "input_image");
    is_picture || block.get("encrypted_content").is_some()
}

fn is_document(block: &Value) -> bool {
    let is_marked = first_of(block, &["page_content", "pageContent", "file_id"]).is_some()
        || matches!(type_of(block), "text" | "input_text" | "output_text" | "search_result");
    is_marked && documents::words_of(block).is_some()
}

/// Many tools have no flag for it, and return an error as they would anything else.
pub fn tells_of_failure(result: &ToolResult) -> bool {
    let Some(returned) = result.values.first() else { return false };
    let returned = parse_embedded(returned);
    let error = pattern!(
        r"(?ix)^\W*(?: \w*(?:error|exception)\s*[:!>] | (?:an\ )?error\ (?:execut|call|invok|occurr|while)
            | traceback\ \( | (?:failed|unable)\ to\b | http\ (?:error\ )?[45]\d\d\b
            | error\W+(?:code\W+)?\w*\d\w*\)?\s*[:(-] | [45]\d\d\ (?:bad|conflict|forbid|gateway|internal|not|service|too|unauth) )"
    );
    let number = |names: &[&str]| first_of(&returned, names).and_then(Value::as_i64);
    let has_bad_code = number(&["status_code", "statusCode"]).is_some_and(|code| code >= 400)
        || number(&["exit_code", "exitCode", "returncode"]).is_some_and(|code| code != 0);
    // A longer record may tell of some other thing's error, and have been fetched without one.
    let is_brief = members(&returned).count() <= MOST_ERROR_MEMBERS;
    let has_error = tools::names_error(&returned["error"])
        || (tools::names_error(&returned["errors"]) && is_empty(&returned["data"]));
    // Beside an id, a status of `failed` is that of a payment or a build that was looked up.
    let is_only_status =
        members(&returned).all(|(name, _)| is_one_of(name, "status message reason"));
    returned.as_str().is_some_and(|text| error.is_match(text))
        || has_bad_code
        || (is_brief && (has_error || returned["status"] == "error"))
        || (is_only_status && returned["status"] == "failed")
        || returned["isError"] == true
        || returned["success"] == false
        || returned["ok"] == false
}
