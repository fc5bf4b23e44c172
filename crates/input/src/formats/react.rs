//! Agents that call tools in plain text: in tags, or as lines of thought, action and observation.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::json::{one_or_many, parse_embedded, parse_structure};
use crate::role::Role;
use crate::tools;
use crate::transcript::{Call, Part, ToolResult};

pub static ADAPTER: Adapter = Adapter { name: "react", markup, ..Adapter::EMPTY };

const RESULT_TAGS: &str = "tool_response|tool_result|function_results";

fn markup(role: Role, words: &str) -> Option<Vec<Part>> {
    match role {
        Role::User if words.trim_start().starts_with('<') => tagged(words),
        Role::User => returned(words),
        Role::Assistant => tagged(words).or_else(|| labelled(words)).or_else(|| prefixed(words)),
        _ => None,
    }
}

/// A harness hands a result back in the user's name, after a label.
fn returned(words: &str) -> Option<Vec<Part>> {
    let labelled = pattern!(
        r"(?sx)\A(?: Observation: | (?i:(?:function|tool)\ (?:response|result|output)):
            | \[TOOL_RESULTS\] | \[\w+(?:\ for\ [^\n]*)?\]\ Result: | exitcode:\ (?<code>\d+) )"
    );
    let label = labelled.captures(words)?;
    let rest = words[label.get_match().end()..].trim_end_matches("[/TOOL_RESULTS]").trim();
    let failed = label.name("code").is_some_and(|code| code.as_str() != "0");
    Some(vec![Part::Result(ToolResult {
        values: vec![rest.into()],
        failed,
        ..ToolResult::default()
    })])
}

/// A turn that is nothing but a mark and the calls, as JSON.
fn prefixed(words: &str) -> Option<Vec<Part>> {
    let written =
        ["[TOOL_CALLS]", "<functioncall>"].iter().find_map(|mark| words.strip_prefix(mark))?;
    let calls = parse_structure(written)?;
    Some(one_or_many(&calls).iter().map(|call| Part::Call(tools::call(call))).collect())
}

/// `<invoke name="track"><parameter name="order">17</parameter></invoke>`.
fn invoked(name: &str, content: &str) -> Call {
    let parameter = pattern!(r#"(?s)<parameter name="([^"]*)">(.*?)</parameter>"#);
    let parameters = parameter.captures_iter(content).map(|found| found.extract::<2>().1);
    let arguments = Value::from_iter(parameters.map(|[name, value]| (name, value)));
    Call { id: None, name: name.into(), arguments }
}

/// Calls and results in tags such as `<tool_call>`. Tags inside backticks are only words.
fn tagged(words: &str) -> Option<Vec<Part>> {
    if !words.contains("</") {
        return None;
    }
    let element = pattern!(format!(
        r#"(?sx)`[^`]*`
        | <tool_call>(?<call>.*?)</tool_call>
        | (?:<function_calls>\s*)? <invoke\ name="(?<tool>[^"]*)">(?<parameters>.*?)</invoke> (?:\s*</function_calls>)?
        | <(?:{RESULT_TAGS})>(?<result>.*?)</(?:{RESULT_TAGS})>"#
    ));
    let mut parts = Vec::new();
    let mut start = 0;
    for found in element.captures_iter(words) {
        let part = match (found.name("call"), found.name("result")) {
            (Some(call), _) => Part::Call(match parse_structure(call.as_str()) {
                Some(call) => tools::call(&call),
                None => Call { name: first_word(call.as_str()), ..Call::default() },
            }),
            (_, Some(result)) => tools::bare_result(result.as_str().trim()),
            _ if found.name("tool").is_some() => {
                Part::Call(invoked(&found["tool"], &found["parameters"]))
            }
            _ => continue,
        };
        parts.extend([Part::Words(words[start..found.get_match().start()].into()), part]);
        start = found.get_match().end();
    }
    parts.push(Part::Words(words[start..].into()));
    (start > 0).then_some(parts)
}

/// Lines that begin with `Thought:`, `Action:`, `Observation:` and the like.
fn labelled(words: &str) -> Option<Vec<Part>> {
    let words = words.trim();
    let is_loop = pattern!(
        r"\AThought:(?s:.*)\n(?:Action|Code|Final Answer):|\AAction: *[\w.-]+\s*(?:\nAction Input:|\z)"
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
                call.arguments = parse_embedded(&Value::from(content)).into_owned();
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
