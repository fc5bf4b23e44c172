//! Chat logs, as OpenAI, Anthropic, LangChain and ShareGPT write them.

use serde_json::{Value, json};
use veriqueue_core::Turn;

/// The fields that a log stands for. Its last assistant turn with words in it is the text, and
/// every earlier turn keeps its index in the history.
pub(crate) fn split(log: &str) -> Result<Vec<(&'static str, Value)>, String> {
    let mut turns = turns(log)?;
    let is_answer = |turn: &Turn| turn.is_assistant() && !turn.content.trim().is_empty();
    let last = turns.iter().rposition(is_answer).ok_or("has no assistant turn with text")?;
    let mut fields = vec![("text", json!(turns[last].content))];
    turns.truncate(last);
    let is_user = |turn: &&Turn| ["user", "human"].contains(&&*turn.role.to_lowercase());
    fields.extend(turns.iter().rfind(is_user).map(|turn| ("question", json!(turn.content))));
    fields.push(("history", json!(turns)));
    Ok(fields)
}

/// A whole log as a job's `history`.
pub(crate) fn as_history(log: &str) -> Option<String> {
    turns(log).ok().map(|turns| json!(turns).to_string())
}

fn turns(log: &str) -> Result<Vec<Turn>, String> {
    let turns: Vec<Value> = serde_json::from_str(log).map_err(|_| "must be a list of turns")?;
    let read = |(index, value)| {
        turn(value).ok_or_else(|| format!("item {index} needs a `role` and a `content` of text"))
    };
    turns.iter().enumerate().map(read).collect()
}

fn turn(value: &Value) -> Option<Turn> {
    let member = |names: &[&str]| names.iter().map(|name| &value[name]).find(|it| !it.is_null());
    let role = member(&["role", "from", "type"])?.as_str()?.into();
    let content = match member(&["content", "value", "parts", "text"]) {
        // A turn that only calls a tool.
        None => String::new(),
        Some(Value::String(content)) => content.clone(),
        Some(Value::Array(parts)) => {
            let words = parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str()));
            words.collect::<Vec<_>>().join("\n")
        }
        Some(_) => return None,
    };
    Some(Turn { role, content })
}
