//! OpenAI's Chat Completions and Responses, its Agents SDK, and the many servers that copy them.

use serde_json::Value;
use veriqueue_model::Evidence;

use crate::adapter::Holds::*;
use crate::adapter::{Adapter, PageLayout};
use crate::json::{first_of, mentions, type_of};
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "openai",
    members: &[
        ("messages", Messages),
        ("input", Request),
        ("choices", Choices),
        ("output", Output),
        ("instructions", Instructions),
        ("tools", Tools),
        ("functions", Tools),
        ("toolcalls", Calls),
        ("functioncall", Calls),
        ("annotations", Citations),
        ("extrabody", Extras),
    ],
    pages: &[PageLayout { marks: &["object", "data"], path: "data" }],
    block,
    source,
    ..Adapter::EMPTY
};

/// Other libraries have copied the way in which these are named, so the endings decide.
fn block(block: &Value) -> Option<Vec<Part>> {
    let kind = type_of(block);
    let is_of_tool = mentions(kind, "tool function call");
    let ends_in = |endings: &[&str]| endings.iter().any(|end| kind.to_lowercase().ends_with(end));
    Some(match kind {
        "file" | "input_file" if block["text"].is_string() => {
            vec![Part::document(documents::with_words(block, &block["text"]))]
        }
        "image_generation_call" => Vec::new(),
        _ if !is_of_tool || mentions(kind, "approval list") => return None,
        _ if ends_in(&["result", "response", "output", "return"]) => {
            vec![Part::Result(tools::result(block))]
        }
        // Unless it is asked to, OpenAI does not say what a search of its own found.
        _ if kind.ends_with("search_call") && first_of(block, &["results"]).is_none() => {
            vec![Part::document(Evidence::default())]
        }
        _ if ends_in(&["call", "use"]) => tools::call_with_result(block),
        _ => return None,
    })
}

/// A page that the model's own search found is cited only by its address, with nothing to read.
fn source(annotation: &Value) -> Option<Vec<Part>> {
    let url = annotation["url_citation"]["url"].as_str()?;
    Some(vec![Part::document(Evidence { url: Some(url.into()), ..Evidence::default() })])
}
