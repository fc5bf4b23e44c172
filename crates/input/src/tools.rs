//! Calls, results and tools' definitions. Formats differ in what marks them, but hardly in the
//! names of their members, so adapters share these readers.

use serde_json::{Map, Value, json};

use crate::json::{
    first_label, first_of, is_empty, is_one_of, items, members, parse_embedded, type_of,
};
use crate::transcript::{Call, Part, Tool, ToolResult};

/// One step of an agent makes no more calls than this.
pub const MOST_AT_ONCE: usize = 32;

const CALL_ID: [&str; 6] =
    ["tool_call_id", "call_id", "tool_use_id", "toolUseId", "toolCallId", "id"];
const TOOL_NAME: [&str; 5] = ["name", "tool_name", "toolName", "tool", "function"];
pub const ARGUMENTS: [&str; 11] = [
    "arguments",
    "args",
    "input",
    "tool_input",
    "tool_args",
    "tool_arguments",
    "tool_kwargs",
    "inputParameters",
    "input_parameters",
    "parameters",
    "params",
];
/// Where a call, or the record of one, keeps what came back.
const RETURNED: [&str; 8] =
    ["response", "result", "results", "output", "outputs", "observation", "content", "errorText"];
/// Where a tool's own message has it too.
const SAID: [&str; 5] = ["tool_result", "value", "parts", "text", "message"];

/// The members of a result that only tie it into the conversation.
const PLUMBING: &str = "role from speaker sender author source type id name toolname toolcallid \
    callid tooluseid toolcalls toolresponses iserror timestamp createdat modelsusage weight \
    metadata additionalkwargs responsemetadata artifact function cachecontrol runid partkind \
    outcome retry toolkind provideroptions providermetadata providerexecuted uuid parentuuid \
    sessionid conversationid threadid chatid messageid lc userid input args arguments state";

pub fn call(value: &Value) -> Call {
    let function = if value["function"].is_object() { &value["function"] } else { value };
    let arguments = first_of(function, &ARGUMENTS).filter(|arguments| *arguments != "");
    Call {
        id: first_label(value, &CALL_ID),
        name: first_label(function, &TOOL_NAME).unwrap_or_else(|| type_of(value).into()),
        arguments: arguments
            .map(|arguments| parse_embedded(arguments).into_owned())
            .unwrap_or_default(),
    }
}

/// Members under unknown names are read too, since any of them may be what came back.
pub fn result(value: &Value) -> ToolResult {
    let names = || RETURNED.into_iter().chain(SAID);
    let main = names()
        .find(|name| !is_empty(&value[name]))
        .or_else(|| names().find(|name| !value[name].is_null()));
    let is_fact = |(name, fact): &(&String, &Value)| {
        let is_usual = *name == "status"
            && ["success", "completed", "error"].iter().any(|status| *fact == status);
        Some(name.as_str()) != main && !is_empty(fact) && !is_usual && !is_one_of(name, PLUMBING)
    };
    let facts: Map<_, _> =
        members(value).filter(is_fact).map(|(name, fact)| (name.clone(), fact.clone())).collect();
    let returned = main.map(|name| &value[name]);
    let mut values = Vec::from_iter(returned.cloned());
    for extra in [&Value::from(facts), &value["artifact"]] {
        if !is_empty(extra) || returned == Some(extra) {
            values.push(extra.clone());
        }
    }
    ToolResult {
        id: first_label(value, &CALL_ID),
        name: first_label(value, &TOOL_NAME),
        values,
        failed: is_marked_failed(value),
    }
}

pub fn is_marked_failed(value: &Value) -> bool {
    let is_bad = |name| {
        value[name].as_str().is_some_and(|word| {
            is_one_of(word, "error failed failure retried denied outputerror outputdenied")
        })
    };
    let has_error = |name| names_error(&value[name]);
    ["is_error", "isError", "error", "errorText"].into_iter().any(has_error)
        || ["status", "state", "outcome"].into_iter().any(is_bad)
}

/// Whether the value of a member such as `error` says that there was one.
pub fn names_error(value: &Value) -> bool {
    let says_no = value.as_str().is_some_and(|word| is_one_of(word, "none null false 0"));
    !is_empty(value) && *value != false && *value != 0 && !says_no
}

/// A call, and after it its result if the same object has that.
pub fn call_with_result(value: &Value) -> Vec<Part> {
    let call = call(value);
    let failed = is_marked_failed(value);
    let returned = first_of(value, &RETURNED).or(value.get("error").filter(|_| failed));
    match returned {
        None if !failed => vec![Part::Call(call)],
        returned => answered(call, returned.cloned().unwrap_or_default(), failed),
    }
}

/// A call and its result.
pub fn answered(call: Call, returned: Value, failed: bool) -> Vec<Part> {
    let name = Some(call.name.clone()).filter(|name| !name.is_empty());
    let result = ToolResult { id: call.id.clone(), name, values: vec![returned], failed };
    vec![Part::Call(call), Part::Result(result)]
}

/// A result of which nothing else is known.
pub fn bare_result(returned: impl Into<Value>) -> Part {
    Part::Result(ToolResult { values: vec![returned.into()], ..ToolResult::default() })
}

/// The tools in a request's list of them, however it wraps each.
pub fn definitions(list: &Value) -> Vec<Tool> {
    let list = parse_embedded(list);
    let list = list.get("tools").unwrap_or(&list);
    let mut found = Vec::new();
    for item in items(list) {
        let declared = first_of(item, &["functionDeclarations", "function_declarations"]);
        for tool in declared.map_or(std::slice::from_ref(item), items) {
            found.extend(definition(&parse_embedded(tool)));
        }
    }
    found
}

/// One tool, which may be given by its name alone.
fn definition(tool: &Value) -> Option<Tool> {
    let named = json!({"name": tool.as_str()});
    let wrapped = first_of(tool, &["function", "toolSpec"]);
    let details = if tool.is_string() { &named } else { wrapped.unwrap_or(tool) };
    Some(Tool {
        name: first_label(details, &["name", "type"])?,
        description: first_label(details, &["description"]).unwrap_or_default(),
    })
}
