//! Reads one message: who spoke, what a reader saw, and the calls and sources that came with it.

use std::borrow::Cow;

use serde_json::Value;
use veriqueue_model::Turn;

use crate::formats::LogFormat;
use crate::json::{first_of, is_empty, items, members, mentions, type_of};
use crate::prose::letters;
use crate::role::{self, Role};
use crate::transcript::{Message, Part};
use crate::{carried, reasoning, tools};

const WORDS: [&str; 5] = ["content", "value", "parts", "text", "message"];

/// How many formats' wrappers are taken off one message.
const MOST_WRAPPERS: usize = 4;

/// A block whose type holds one of these is no part of what was said.
const WORDLESS: &str = "think thought reason tool call arguments executable execution interpreter \
    mcp image audio video file blob uri data media step cache compaction reference binary";

/// The plain messages that one item of a conversation stands for.
pub fn unwrap(item: &Value, format: LogFormat) -> Vec<Cow<'_, Value>> {
    let mut messages = vec![Cow::Borrowed(item)];
    for _ in 0..MOST_WRAPPERS {
        let mut is_plain = true;
        for message in std::mem::take(&mut messages) {
            match format.ask(|adapter| (adapter.messages)(&message)) {
                Some(inner) => {
                    is_plain = false;
                    messages.extend(inner.into_iter().map(Cow::Owned));
                }
                None => messages.push(message),
            }
        }
        if is_plain {
            break;
        }
    }
    messages
}

pub fn role_of(plain: &Value) -> Option<Role> {
    role::name_in(plain).map(Role::named)
}

/// Reads a plain message.
pub fn read(plain: &Value, format: LogFormat) -> Result<Message, String> {
    let name = role::name_in(plain).ok_or("has no `role`")?;
    let mut message = Message::new(Role::named(name), name, "");
    message.is_chunk = name.ends_with("Chunk");
    match message.role {
        Role::Tool => message.parts = results_in(plain, format),
        Role::Aside => message.parts = block(plain, format).unwrap_or_default(),
        _ => add_content(&mut message, plain, format)?,
    }
    message.parts.extend(carried::by(plain, format));
    let has_results = message.parts.iter().any(|part| matches!(part, Part::Result(_)));
    let words = message.words.trim();
    let is_note = words.starts_with('<') && words.ends_with('>');
    match message.role {
        // Many APIs take a tool's result in the user's name, perhaps with a harness's note.
        Role::User if has_results && (words.is_empty() || is_note) => {
            message = Message { parts: message.parts, ..Message::new(Role::Tool, "tool", "") };
        }
        // AutoGen has its user say nothing, only to pass the turn back.
        Role::User if plain["content"] == "" => message.role = Role::Aside,
        Role::Assistant if !Turn::is_assistant_role(name) => message.role_name = "assistant".into(),
        _ => {}
    }
    Ok(message)
}

/// A plain answer, which may still have reasoning or a tool's result written into it.
pub fn answer(text: &str, format: LogFormat) -> Message {
    let mut message = Message::new(Role::Assistant, "assistant", text);
    take_out_markup(&mut message, format);
    message
}

/// A tool's message holds blocks that are results, or else is one itself.
fn results_in(message: &Value, format: LogFormat) -> Vec<Part> {
    let whole = tools::result(message);
    let blocks = first_of(message, &WORDS).map_or(&[][..], items);
    let mut parts: Vec<_> = blocks.iter().filter_map(|it| block(it, format)).flatten().collect();
    let mut has_results = false;
    for part in &mut parts {
        if let Part::Result(result) = part {
            has_results = true;
            result.id = result.id.take().or_else(|| whole.id.clone());
            result.failed |= whole.failed;
        }
    }
    if has_results { parts } else { vec![Part::Result(whole)] }
}

/// A message may have its words in several members, one of them empty or a copy of another.
fn add_content(message: &mut Message, plain: &Value, format: LogFormat) -> Result<(), String> {
    let first = WORDS.iter().map(|name| &plain[name]).find(|words| !is_empty(words));
    let others = [&plain["parts"], &plain["refusal"], &plain["audio"]["transcript"]];
    let others = others.into_iter().filter(|it| !it.is_null() && Some(*it) != first);
    let contents: Vec<_> = first.into_iter().chain(others).collect();
    if contents.is_empty() && first_of(plain, &WORDS).is_none() && !does_other_work(plain) {
        return Err("has no `content`".into());
    }
    // A piece of a stream may be a single space.
    message.words = plain["content"].as_str().unwrap_or_default().into();
    for content in contents {
        let words = match content {
            Value::String(words) => words.clone(),
            Value::Array(blocks) => add_blocks(message, blocks, format)?,
            _ if content["parts"].is_array() => {
                add_blocks(message, items(&content["parts"]), format)?
            }
            Value::Object(_) => add_blocks(message, std::slice::from_ref(content), format)?,
            _ => return Err("has a `content` that is not text".into()),
        };
        if message.words == words || letters(&message.words).contains(&letters(&words)) {
            continue;
        }
        if letters(&words).contains(&letters(&message.words)) {
            message.words.clear();
        }
        join(&mut message.words, &words, false);
    }
    take_out_markup(message, format);
    Ok(())
}

fn does_other_work(message: &Value) -> bool {
    members(message).any(|(name, value)| {
        !value.is_null() && (mentions(name, "call invocation") || reasoning::is_name_for_it(name))
    })
}

/// Adds the blocks' calls and sources to the message, and returns their words.
fn add_blocks(
    message: &mut Message,
    blocks: &[Value],
    format: LogFormat,
) -> Result<String, String> {
    let mut words = String::new();
    let mut follows_words = false;
    let mut has_unknown = false;
    for item in blocks {
        // A file of text is a source when it is sent, and words when the assistant wrote it.
        let is_shown = message.role == Role::Assistant && type_of(item) == "text-plain";
        let known = block(item, format).filter(|_| !is_shown);
        let parts = known.or_else(|| plain_block(item, format));
        has_unknown |= parts.is_none();
        let mut has_words = false;
        for part in parts.into_iter().flatten() {
            match part {
                Part::Words(more) => {
                    join(&mut words, &more, follows_words);
                    has_words = true;
                }
                other => message.parts.push(other),
            }
        }
        follows_words = has_words;
    }
    let is_silent = words.trim().is_empty() && !message.has_words() && message.parts.is_empty();
    if has_unknown && (is_silent || message.role == Role::Assistant) {
        return Err("has a part whose words cannot be made out".into());
    }
    Ok(words)
}

pub fn block(block: &Value, format: LogFormat) -> Option<Vec<Part>> {
    format.ask(|adapter| (adapter.block)(block))
}

/// Words, or a block that plainly has none. `None` if it may hide some.
fn plain_block(block: &Value, format: LogFormat) -> Option<Vec<Part>> {
    let written = first_of(block, &["text", "content", "refusal", "code"]).unwrap_or(block);
    let written = written.as_str().or(written["value"].as_str()).filter(|_| !is_wordless(block));
    let spoken = [
        &block["transcript"],
        &block["audio"]["transcript"],
        &block["audio_transcription"]["text"],
    ];
    let words = written.or_else(|| spoken.into_iter().find_map(Value::as_str));
    if words.is_none() && !is_wordless(block) {
        return None;
    }
    let words = words.map(|words| Part::Words(words.into()));
    Some(words.into_iter().chain(carried::by(block, format)).collect())
}

/// A block with no type is told by the name of its one member.
fn is_wordless(block: &Value) -> bool {
    match type_of(block) {
        "" if block["text"].is_string() => false,
        "" => members(block).any(|(name, it)| !it.is_null() && mentions(name, WORDLESS)),
        kind => mentions(kind, WORDLESS),
    }
}

fn take_out_markup(message: &mut Message, format: LogFormat) {
    if message.role == Role::Assistant
        && let Cow::Owned(shown) = reasoning::remove(&message.words)
    {
        message.words = shown;
    }
    let Some(parts) = format.ask(|adapter| (adapter.markup)(message.role, &message.words)) else {
        return;
    };
    message.words.clear();
    for part in parts {
        match part {
            Part::Words(words) => join(&mut message.words, words.trim(), false),
            other => message.parts.push(other),
        }
    }
}

/// A citation cuts a sentence into blocks, which a reader sees with nothing between them.
pub fn join(words: &mut String, more: &str, is_adjacent: bool) {
    let starts_anew = words.ends_with(['.', '!', '?']) && more.starts_with(char::is_uppercase);
    let gap = match is_adjacent {
        _ if words.is_empty() || more.is_empty() => "",
        true if starts_anew => "\n",
        true => "",
        false => "\n\n",
    };
    words.extend([gap, more]);
}
