//! Reads one message: who spoke, what a reader saw, and the calls and sources that came with it.

use std::borrow::Cow;

use serde_json::Value;
use veriqueue_model::Turn;

use crate::formats::LogFormat;
use crate::json::{first_of, is_empty, items, members, mentions, type_of};
use crate::prose::without_spaces;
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
        Role::Aside => message.parts = format.block(plain).unwrap_or_default(),
        _ => add_content(&mut message, plain, format)?,
    }
    message.parts.extend(carried::parts_of(plain, format));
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
    let mut parts: Vec<_> =
        blocks.iter().filter_map(|block| format.block(block)).flatten().collect();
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
    let others = others.into_iter().filter(|words| !words.is_null() && Some(*words) != first);
    let contents: Vec<_> = first.into_iter().chain(others).collect();
    if contents.is_empty() && first_of(plain, &WORDS).is_none() && !has_calls_or_reasoning(plain) {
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
        if message.words == words
            || without_spaces(&message.words).contains(&without_spaces(&words))
        {
            continue;
        }
        if without_spaces(&words).contains(&without_spaces(&message.words)) {
            message.words.clear();
        }
        append_paragraph(&mut message.words, &words);
    }
    take_out_markup(message, format);
    Ok(())
}

/// Whether a message has calls or reasoning, and so needs no content.
fn has_calls_or_reasoning(message: &Value) -> bool {
    members(message).any(|(name, value)| {
        !value.is_null()
            && (mentions(name, "call invocation") || reasoning::is_reasoning_name(name))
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
        let known = if is_shown { None } else { format.block(item) };
        let parts = known.or_else(|| plain_block(item, format));
        has_unknown |= parts.is_none();
        let mut has_words = false;
        for part in parts.unwrap_or_default() {
            match part {
                Part::Words(more) => {
                    if follows_words {
                        append_adjacent(&mut words, &more);
                    } else {
                        append_paragraph(&mut words, &more);
                    }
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

/// Words, or a block that plainly has none. `None` if it may hide some.
fn plain_block(block: &Value, format: LogFormat) -> Option<Vec<Part>> {
    let is_wordless = is_wordless(block);
    let content = first_of(block, &["text", "content", "refusal", "code"]).unwrap_or(block);
    let written = if is_wordless { None } else { content.as_str().or(content["value"].as_str()) };
    let spoken = [
        &block["transcript"],
        &block["audio"]["transcript"],
        &block["audio_transcription"]["text"],
    ];
    let mut parts = Vec::new();
    match written.or_else(|| spoken.into_iter().find_map(Value::as_str)) {
        Some(words) => parts.push(Part::Words(words.into())),
        None if is_wordless => {}
        None => return None,
    }
    parts.extend(carried::parts_of(block, format));
    Some(parts)
}

/// For a block with no type, the names of its members decide.
fn is_wordless(block: &Value) -> bool {
    match type_of(block) {
        "" if block["text"].is_string() => false,
        "" => members(block).any(|(name, value)| !value.is_null() && mentions(name, WORDLESS)),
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
            Part::Words(words) => append_paragraph(&mut message.words, words.trim()),
            other => message.parts.push(other),
        }
    }
}

/// Appends `more` after a blank line.
pub fn append_paragraph(words: &mut String, more: &str) {
    if !words.is_empty() && !more.is_empty() {
        words.push_str("\n\n");
    }
    words.push_str(more);
}

/// A citation cuts a sentence into blocks, which a reader sees with nothing between them.
fn append_adjacent(words: &mut String, more: &str) {
    let starts_sentence = words.ends_with(['.', '!', '?']) && more.starts_with(char::is_uppercase);
    if starts_sentence {
        words.push('\n');
    }
    words.push_str(more);
}
