//! One message to a row, as in a database's table or a coding agent's session file. A row may wrap
//! its message, as a choice in OpenAI's reply does too.

use serde_json::{Value, json};

use crate::adapter::{Adapter, Holds};
use crate::json::unwrapped;
use crate::role::{self, Role};
use crate::tools;

pub static ADAPTER: Adapter = Adapter {
    name: "messages",
    members_if_chosen: &[("role", Holds::Extras), ("speaker", Holds::Extras)],
    messages,
    ..Adapter::EMPTY
};

fn messages(item: &Value) -> Option<Vec<Value>> {
    // As Codex records a session.
    if item["type"] == "response_item" && item["payload"].is_object() {
        return Some(vec![item["payload"].clone()]);
    }
    wrapped(item).or_else(|| with_call_in_columns(item))
}

/// A table has a call's tool and arguments in columns, in the assistant's row or in the result's.
fn with_call_in_columns(row: &Value) -> Option<Vec<Value>> {
    let name = row["tool_name"].as_str()?;
    let column = tools::ARGUMENTS
        .into_iter()
        .find(|column| column.starts_with("tool_") && !row[column].is_null())?;
    let mut rest = row.as_object()?.clone();
    let call =
        json!({"id": row["tool_call_id"], "name": name, "arguments": rest.shift_remove(column)});
    match Role::named(role::name_in(row)?) {
        Role::Tool => Some(vec![json!({"role": "assistant", "tool_calls": [call]}), rest.into()]),
        Role::Assistant if row["tool_calls"].is_null() => {
            rest.insert("tool_calls".into(), json!([call]));
            Some(vec![rest.into()])
        }
        _ => None,
    }
}

fn wrapped(item: &Value) -> Option<Vec<Value>> {
    let inner = item.get("message").filter(|inner| inner.is_object())?;
    // What a tool's turn, or a turn with words, has under this name is only its data.
    let has_words = item["content"].is_string() || item["content"].is_array();
    let own_role = item["role"].as_str().map(Role::named);
    if own_role.is_some_and(|role| role == Role::Tool || has_words) {
        return None;
    }
    let mut message = unwrapped(item, "message");
    if let Some(name) = role::name_in(inner).filter(|name| Role::named(name) != Role::Unknown) {
        message["role"] = name.into();
    }
    Some(vec![message])
}
