//! Agents that call tools in plain text: in tags, or as lines of thought, action and observation.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::json::{opened, structure};
use crate::role::Role;
use crate::tools;
use crate::transcript::{Call, Part};

pub static ADAPTER: Adapter = Adapter { name: "react", markup, ..Adapter::EMPTY };

const RESULT_TAGS: &str = "tool_response|tool_result|function_results";

fn markup(role: Role, words: &str) -> Option<Vec<Part>> {
    match role {
        Role::User if words.trim_start().starts_with('<') => tagged(words),
        Role::User => Some(vec![tools::bare_result(words.strip_prefix("Observation:")?.trim())]),
        Role::Assistant => tagged(words).or_else(|| labelled(words)),
        _ => None,
    }
}

fn tagged(words: &str) -> Option<Vec<Part>> {
    if !words.contains("</") {
        return None;
    }
    let element = pattern!(format!(
        r"(?s)`[^`]*`|<tool_call>(?<call>.*?)</tool_call>|<(?:{RESULT_TAGS})>(?<result>.*?)</(?:{RESULT_TAGS})>"
    ));
    let mut parts = Vec::new();
    let mut start = 0;
    for found in element.captures_iter(words) {
        let part = match (found.name("call"), found.name("result")) {
            (Some(call), _) => Part::Call(match structure(call.as_str()) {
                Some(call) => tools::call(&call),
                None => Call { name: first_word(call.as_str()), ..Call::default() },
            }),
            (_, Some(result)) => tools::bare_result(result.as_str().trim()),
            _ => continue,
        };
        parts.extend([Part::Words(words[start..found.get_match().start()].into()), part]);
        start = found.get_match().end();
    }
    parts.push(Part::Words(words[start..].into()));
    (start > 0).then_some(parts)
}

fn labelled(words: &str) -> Option<Vec<Part>> {
    let words = words.trim();
    let is_loop = pattern!(
        r"\AThought:(?s:.*)\n(?:Action|Final Answer):|\AAction: *[\w.-]+\s*(?:\nAction Input:|\z)"
    );
    if !words.starts_with(['T', 'A']) || !is_loop.is_match(words) {
        return None;
    }
    let label = pattern!(r"(?m)^(Thought|Action Input|Action|Observation|Final Answer):");
    let labels: Vec<_> = label.find_iter(words).collect();
    let mut parts = Vec::new();
    for (at, found) in labels.iter().enumerate() {
        let end = labels.get(at + 1).map_or(words.len(), |next| next.start());
        let content = words[found.end()..end].trim();
        match (found.as_str(), parts.last_mut()) {
            ("Action:", _) => {
                parts.push(Part::Call(Call { name: first_word(content), ..Call::default() }));
            }
            ("Action Input:", Some(Part::Call(call))) => {
                call.arguments = opened(&Value::from(content)).into_owned();
            }
            ("Observation:", Some(Part::Call(_))) => parts.push(tools::bare_result(content)),
            ("Final Answer:", _) => {
                parts.push(Part::Words(words[found.end()..].into()));
                break;
            }
            _ => {}
        }
    }
    Some(parts)
}

fn first_word(text: &str) -> String {
    text.split_whitespace().next().unwrap_or_default().into()
}
