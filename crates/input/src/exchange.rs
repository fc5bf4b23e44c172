//! Finds the conversation in a list of messages, a request, a reply, or a record of both.

use serde_json::{Value, json};

use crate::adapter::Holds;
use crate::formats::LogFormat;
use crate::json::{ensure_few, first_of, is_empty, items, opened, type_of, wrong_type};
use crate::role::{self, Role};
use crate::transcript::{Message, Transcript};
use crate::{carried, message, prose, tools};

/// How many requests and replies may lie within one another.
const DEEPEST: usize = 6;

const REQUESTS: &[Holds] = &[Holds::Messages, Holds::Request];
const REPLIES: &[Holds] = &[Holds::Answer, Holds::Output, Holds::Reply, Holds::Choices];
const POCKETS: &[Holds] = &[Holds::Pocket, Holds::Variables];

/// Whether a value was sent to the model or came back, which says whose a bare string is.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Request,
    Reply,
}

/// `None` if the value holds no conversation. `path` is where it is, as `--map` would name it.
pub fn read(
    path: &str,
    value: &Value,
    side: Side,
    format: LogFormat,
) -> Result<Option<Transcript>, String> {
    Walk { format, depth_left: DEEPEST }.read(path, value, side)
}

/// Reads a value that is said to be a conversation, so that anything else is a fault.
pub fn read_surely(path: &str, value: &Value, format: LogFormat) -> Result<Transcript, String> {
    if let Some(transcript) = read(path, value, Side::Request, format)? {
        return Ok(transcript);
    }
    match &*opened(value) {
        Value::Array(list) => read_list(list, format).map(Transcript::of),
        other => Err(wrong_type("a list of turns", other)),
    }
}

/// A history may also pair each question with its answer.
pub fn read_history(path: &str, value: &Value, format: LogFormat) -> Result<Transcript, String> {
    let value = opened(value);
    let Value::Array(list) = &*value else { return read_surely(path, &value, format) };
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
    let halves = [("user", asked), ("assistant", said)].into_iter().filter(|it| !it.1.is_null());
    halves.map(|(role, words)| Some(json!({"role": role, "content": words.as_str()?}))).collect()
}

fn read_list(list: &[Value], format: LogFormat) -> Result<Vec<Message>, String> {
    ensure_few(list)?;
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
    let pockets: Vec<_> = format.members(request, POCKETS).map(|(_, it)| opened(it)).collect();
    for holder in pockets.iter().map(|pocket| &**pocket).chain([request]) {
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
    let opened = opened(prompt);
    let content = first_of(&opened, &["parts", "content"]).unwrap_or(&opened);
    let read = message::read(&json!({"role": "system", "content": content}), format);
    let words = read.map(|it| it.words).ok().or_else(|| prompt.as_str().map(Into::into))?;
    (!prose::is_label(words.trim())).then_some(words)
}

#[derive(Clone, Copy)]
struct Walk {
    format: LogFormat,
    depth_left: usize,
}

impl Walk {
    fn read(self, path: &str, value: &Value, side: Side) -> Result<Option<Transcript>, String> {
        let Some(depth_left) = self.depth_left.checked_sub(1) else { return Ok(None) };
        let deeper = Self { depth_left, ..self };
        let value = opened(value);
        let list = match &*value {
            Value::Array(list) => list.as_slice(),
            Value::Object(_) => std::slice::from_ref(&*value),
            _ => return Ok(None),
        };
        if list.iter().any(|item| self.is_message(item, side)) {
            self.refuse_choices(path, list)?;
            let messages = read_list(list, self.format)?;
            return Ok(Some(Transcript { is_from_messages: true, ..Transcript::of(messages) }));
        }
        let is_text = |block: &Value| matches!(type_of(block), "text" | "output_text");
        match list {
            _ if side == Side::Reply && list.iter().any(is_text) => {
                deeper.read(path, &json!({"role": "assistant", "content": list}), side)
            }
            [only] if value.is_array() => deeper.read(path, only, side),
            _ if value.is_object() => deeper.read_object(path, &value, side),
            _ => self.refuse_choices(path, list).map(|()| None),
        }
    }

    /// A reply may be no more than a call to a tool.
    fn is_message(self, item: &Value, side: Side) -> bool {
        message::unwrap(item, self.format).iter().any(|plain| match message::role_of(plain) {
            Some(Role::Aside) => side == Side::Reply && plain.get("call_id").is_some(),
            role => role.is_some_and(Role::is_speaker),
        })
    }

    fn refuse_choices(self, path: &str, list: &[Value]) -> Result<(), String> {
        let holds_choices = |name: &str| self.format.holds(name).contains(&Holds::Choices);
        let mut names = path.match_indices('.').map(|(at, _)| &path[at + 1..]).chain([path]);
        // In a trace, a model's steps towards its one answer stand in the same list.
        let mut roles = list.iter().filter_map(message::role_of);
        if list.len() > 1 && names.any(holds_choices) && roles.all(|it| it == Role::Assistant) {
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
        side: Side,
    ) -> Result<Option<Transcript>, String> {
        let sent = self.first(path, object, REQUESTS, Side::Request)?;
        let mut replied = self.first(path, object, REPLIES, Side::Reply)?;
        if replied.is_none() && (side == Side::Reply || sent.is_some()) {
            replied = self.plain_answer(object, side);
        }
        if sent.is_none() && replied.is_none() {
            return Ok(None);
        }
        let mut transcript = sent.unwrap_or_else(|| self.plain_question(object));
        if let Some(reply) = replied {
            transcript.add_reply(reply);
        }
        add_settings(&mut transcript, object, self.format);
        transcript.attached.extend(carried::by(object, self.format));
        Ok(Some(transcript))
    }

    fn first(
        self,
        path: &str,
        object: &Value,
        wanted: &[Holds],
        side: Side,
    ) -> Result<Option<Transcript>, String> {
        for (name, inner) in self.format.members(object, wanted) {
            let found = self.read(&format!("{path}.{name}"), inner, side)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn plain_question(self, object: &Value) -> Transcript {
        Transcript::of(Vec::from_iter(question_in(object, self.format).map(Message::user)))
    }

    fn plain_answer(self, object: &Value, side: Side) -> Option<Transcript> {
        let sure = self.format.members(object, &[Holds::Answer]);
        let likely = self.format.members(object, &[Holds::Output]);
        let named = sure.chain(likely).map(|(_, value)| value);
        let mut candidates = named.chain(object.get("text").filter(|_| side == Side::Reply));
        let text = candidates.find(|it| it.is_string() && !is_empty(it))?.as_str()?;
        Some(Transcript::of(vec![message::answer(text, self.format)]))
    }
}

/// The question among an object's members, if it is a plain string.
pub fn question_in(object: &Value, format: LogFormat) -> Option<&str> {
    let sure = format.members(object, &[Holds::Question]);
    let likely = format.members(object, &[Holds::Query]);
    sure.chain(likely).filter(|(_, it)| !is_empty(it)).find_map(|(_, it)| it.as_str())
}
