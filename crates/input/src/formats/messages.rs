//! One message to a row, as in a database's table or a coding agent's session file. A row may wrap
//! its message, as a choice in OpenAI's reply does too.

use serde_json::Value;

use crate::adapter::{Adapter, Holds};
use crate::json::unwrapped;
use crate::role::{self, Role};

pub static ADAPTER: Adapter = Adapter {
    name: "messages",
    members_if_chosen: &[("role", Holds::Pocket), ("speaker", Holds::Pocket)],
    messages,
    ..Adapter::EMPTY
};

fn messages(item: &Value) -> Option<Vec<Value>> {
    let inner = item.get("message").filter(|inner| inner.is_object())?;
    // What a tool's turn, or a turn with words, has under this name is only its data.
    let has_words = item["content"].is_string() || item["content"].is_array();
    let own_role = item["role"].as_str().map(Role::named);
    if own_role.is_some_and(|role| role == Role::Tool || has_words) {
        return None;
    }
    let mut message = unwrapped(item, "message");
    if let Some(name) = role::name_in(inner).filter(|it| Role::named(it) != Role::Unknown) {
        message["role"] = name.into();
    }
    Some(vec![message])
}
