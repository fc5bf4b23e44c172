//! LangChain's and LangGraph's messages, however they were serialised, and its chains' results.

use serde_json::{Value, json};

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::json::{items, type_of, unwrapped};
use crate::role::{self, Role};
use crate::transcript::Part;
use crate::{documents, tools};

pub static ADAPTER: Adapter = Adapter {
    name: "langchain",
    members: &[
        ("messages", Messages),
        ("chathistory", History),
        ("generations", Choices),
        ("sourcedocuments", Documents),
        ("intermediatesteps", Calls),
        ("additionalkwargs", Extras),
        ("responsemetadata", Extras),
    ],
    messages,
    block,
    source: step,
    ..Adapter::EMPTY
};

fn messages(item: &Value) -> Option<Vec<Value>> {
    if let [Value::String(role), content] = items(item) {
        return Some(vec![json!({"role": role, "content": content})]);
    }
    if item.get("role").is_some() {
        return None;
    }
    let wrapper = ["data", "kwargs"].into_iter().find(|name| item[name].is_object())?;
    let class = items(&item["id"]).last().and_then(Value::as_str);
    let names = [role::name_in(&item[wrapper]), class, item["type"].as_str()];
    let name = names.into_iter().flatten().find(|name| Role::named(name) != Role::Unknown)?;
    let mut message = unwrapped(item, wrapper);
    message["role"] = name.into();
    Some(vec![message])
}

fn block(block: &Value) -> Option<Vec<Part>> {
    let is_file = matches!(type_of(block), "text-plain" | "text_plain");
    is_file.then(|| vec![Part::document(documents::with_words(block, &block["text"]))])
}

/// An agent's action, paired with what it observed.
fn step(pair: &Value) -> Option<Vec<Part>> {
    let [action, observation] = items(pair) else { return None };
    let action = action.get("kwargs").unwrap_or(action);
    action.get("tool")?;
    Some(tools::answered(tools::call(action), observation.clone(), false))
}
