//! Finds the conversation in a list of messages, a request, a reply, or a record of both.

use serde_json::{Value, json};

use crate::adapter::Holds;
use crate::formats::LogFormat;
use crate::json::{
    ensure_within_limit, first_of, is_empty, items, parse_embedded, type_of, wrong_type,
};
use crate::role::{self, Role};
use crate::transcript::{Message, Transcript};
use crate::{carried, message, prose, tools};

/// How many requests and replies may lie within one another.
const DEEPEST: usize = 6;

const REQUESTS: &[Holds] = &[Holds::Messages, Holds::Request];
const REPLIES: &[Holds] = &[Holds::Answer, Holds::Output, Holds::Reply, Holds::Choices];
const EXTRAS: &[Holds] = &[Holds::Extras, Holds::Variables];

/// Whether a value was sent to the model or came back, which says whose a bare string is.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Request,
    Reply,
}

/// `None` if the value holds no conversation. `path` is where it is, as `--map` would name it.
pub fn read(
    path: &str,
    value: &Value,
    direction: Direction,
    format: LogFormat,
) -> Result<Option<Transcript>, String> {
    ExchangeReader { format, depth_left: DEEPEST }.read(path, value, direction)
}

/// Reads a value that must be a conversation, so that anything else is a fault.
pub fn read_required(path: &str, value: &Value, format: LogFormat) -> Result<Transcript, String> {
    if let Some(transcript) = read(path, value, Direction::Request, format)? {
        return Ok(transcript);
    }
    match &*parse_embedded(value) {
        Value::Array(list) => read_list(list, format).map(Transcript::of),
        other => Err(wrong_type("a list of turns", other)),
    }
}

/// A history may also pair each question with its answer.
pub fn read_history(path: &str, value: &Value, format: LogFormat) -> Result<Transcript, String> {
    let value = parse_embedded(value);
    let Value::Array(list) = &*value else { return read_required(path, &value, format) };
    if let Some(pairs) = list.iter().map(pair).collect::<Option<Vec<_>>>() {
        return read_list(&pairs.concat(), format).map(Transcript::of);
    }
    // A `role` and a `content` make a turn of a history, whatever else it has.
    let bare = |turn: &Value| match (&turn["role"], &turn["content"]) {
        (Value::String(role), Value::String(content)) => json!({"role": role, "content": content}),
        _ => turn.clone(),
    };
    let messages = read_list(list, format)
        .or_else(|_| read_list(&Vec::from_iter(list.iter().map(bare)), format));
    messages.map(Transcript::of)
}

/// The turns of an item that pairs a question with its answer.
fn pair(item: &Value) -> Option<Vec<Value>> {
    let is_role = |word: &str| !word.contains(' ') && Role::named(word) != Role::Unknown;
    let (asked, said) = match items(item) {
        [first, _] if first.as_str().is_some_and(is_role) => return None,
        [asked, said] => (asked, said),
        _ if role::name_in(item).is_some() => return None,
        _ => (
            first_of(item, &["human", "user", "question", "input"])?,
            first_of(item, &["ai", "assistant", "bot", "answer", "output", "response"])?,
        ),
    };
    // Gradio leaves out either half with a null.
    let mut turns = Vec::new();
    for (role, words) in [("user", asked), ("assistant", said)] {
        if !words.is_null() {
            turns.push(json!({"role": role, "content": words.as_str()?}));
        }
    }
    Some(turns)
}

fn read_list(list: &[Value], format: LogFormat) -> Result<Vec<Message>, String> {
    ensure_within_limit(list)?;
    let mut messages = Vec::new();
    for (index, item) in list.iter().enumerate() {
        for plain in message::unwrap(item, format) {
            let read = message::read(&plain, format);
            messages.push(read.map_err(|fault| format!("item {index} {fault}"))?);
        }
    }
    Ok(messages)
}

/// The system prompt and the tools of a request, or of a row.
pub fn add_settings(transcript: &mut Transcript, request: &Value, format: LogFormat) {
    let extras: Vec<_> =
        format.members(request, EXTRAS).map(|(_, value)| parse_embedded(value)).collect();
    for holder in extras.iter().map(|object| &**object).chain([request]) {
        for (_, prompt) in format.members(holder, &[Holds::Instructions]) {
            transcript.instructions.extend(instructions(prompt, format));
        }
        for (_, list) in format.members(holder, &[Holds::Tools]) {
            transcript.tools.extend(tools::definitions(list));
        }
    }
}

/// The words of a system prompt. A mere label, such as the name of a system, is none.
pub fn instructions(prompt: &Value, format: LogFormat) -> Option<String> {
    let opened = parse_embedded(prompt);
    let content = first_of(&opened, &["parts", "content"]).unwrap_or(&opened);
    let read = message::read(&json!({"role": "system", "content": content}), format);
    let words = match read {
        Ok(message) => message.words,
        Err(_) => prompt.as_str()?.into(),
    };
    (!prose::is_label(words.trim())).then_some(words)
}

/// Descends through requests and replies that lie within one another.
#[derive(Clone, Copy)]
struct ExchangeReader {
    format: LogFormat,
    depth_left: usize,
}

impl ExchangeReader {
    fn read(
        self,
        path: &str,
        value: &Value,
        direction: Direction,
    ) -> Result<Option<Transcript>, String> {
        let Some(depth_left) = self.depth_left.checked_sub(1) else { return Ok(None) };
        let deeper = Self { depth_left, ..self };
        let value = parse_embedded(value);
        let list = match &*value {
            Value::Array(list) => list.as_slice(),
            Value::Object(_) => std::slice::from_ref(&*value),
            _ => return Ok(None),
        };
        if list.iter().any(|item| self.is_message(item, direction)) {
            self.refuse_choices(path, list)?;
            let messages = read_list(list, self.format)?;
            return Ok(Some(Transcript { is_from_messages: true, ..Transcript::of(messages) }));
        }
        let is_text = |block: &Value| matches!(type_of(block), "text" | "output_text");
        match list {
            _ if direction == Direction::Reply && list.iter().any(is_text) => {
                deeper.read(path, &json!({"role": "assistant", "content": list}), direction)
            }
            [only] if value.is_array() => deeper.read(path, only, direction),
            _ if value.is_object() => deeper.read_object(path, &value, direction),
            _ => {
                self.refuse_choices(path, list)?;
                Ok(None)
            }
        }
    }

    /// A reply may be no more than a call to a tool.
    fn is_message(self, item: &Value, direction: Direction) -> bool {
        message::unwrap(item, self.format).iter().any(|plain| match message::role_of(plain) {
            Some(Role::Aside) => direction == Direction::Reply && plain.get("call_id").is_some(),
            role => role.is_some_and(Role::is_speaker),
        })
    }

    /// It is a fault if the list holds several answers, since the log does not say which was used.
    fn refuse_choices(self, path: &str, list: &[Value]) -> Result<(), String> {
        let holds_choices = |name: &str| self.format.holds(name).contains(&Holds::Choices);
        let mut names = path.match_indices('.').map(|(at, _)| &path[at + 1..]).chain([path]);
        // In a trace, a model's steps towards its one answer stand in the same list.
        let mut roles = list.iter().filter_map(message::role_of);
        if list.len() > 1 && names.any(holds_choices) && roles.all(|role| role == Role::Assistant) {
            return Err(format!(
                "has several answers to choose from; name one, as with --map text={path}.0"
            ));
        }
        Ok(())
    }

    fn read_object(
        self,
        path: &str,
        object: &Value,
        direction: Direction,
    ) -> Result<Option<Transcript>, String> {
        let sent = self.first(path, object, REQUESTS, Direction::Request)?;
        let mut replied = self.first(path, object, REPLIES, Direction::Reply)?;
        if replied.is_none() && (direction == Direction::Reply || sent.is_some()) {
            replied = self.plain_answer(object, direction);
        }
        if sent.is_none() && replied.is_none() {
            return Ok(None);
        }
        let mut transcript = sent.unwrap_or_else(|| self.plain_question(object));
        if let Some(reply) = replied {
            transcript.add_reply(reply);
        }
        add_settings(&mut transcript, object, self.format);
        transcript.attached.extend(carried::parts_of(object, self.format));
        Ok(Some(transcript))
    }

    /// The first conversation in a member whose name says that it holds one of the `wanted` things.
    fn first(
        self,
        path: &str,
        object: &Value,
        wanted: &[Holds],
        direction: Direction,
    ) -> Result<Option<Transcript>, String> {
        for (name, inner) in self.format.members(object, wanted) {
            let found = self.read(&format!("{path}.{name}"), inner, direction)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn plain_question(self, object: &Value) -> Transcript {
        Transcript::of(Vec::from_iter(question_in(object, self.format).map(Message::user)))
    }

    fn plain_answer(self, object: &Value, direction: Direction) -> Option<Transcript> {
        let sure = self.format.members(object, &[Holds::Answer]);
        let likely = self.format.members(object, &[Holds::Output]);
        let named = sure.chain(likely).map(|(_, value)| value);
        let mut candidates =
            named.chain(object.get("text").filter(|_| direction == Direction::Reply));
        let text = candidates.find(|value| value.is_string() && !is_empty(value))?.as_str()?;
        Some(Transcript::of(vec![message::answer(text, self.format)]))
    }
}

/// The question among an object's members, if it is a plain string.
pub fn question_in(object: &Value, format: LogFormat) -> Option<&str> {
    let sure = format.members(object, &[Holds::Question]);
    let likely = format.members(object, &[Holds::Query]);
    sure.chain(likely).filter(|(_, value)| !is_empty(value)).find_map(|(_, value)| value.as_str())
}
