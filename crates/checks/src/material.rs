//! The JSON document that a judge reads. Being JSON, no text in it can close a delimiter.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use veriqueue_model::{Job, SourceKind, Stakes, ToolCall};
use veriqueue_text::Passage;

use crate::definition::Subject;
use crate::plan::NoRoom;

/// What the keys and the index of one item of a list take.
pub(crate) const ITEM_BYTES: usize = 48;

/// An address can hold a whole picture.
const LONGEST_LABEL: usize = 300;

/// A call's arguments can hold a whole file, and are repeated with each part of its result.
const LONGEST_ARGUMENTS: usize = 1500;

/// With less room than this, a window could not hold two sentences.
pub(crate) const LEAST_ROOM: usize = 256;

/// The evidence comes first, so that requests on the same sources begin alike and a provider can
/// cache that beginning.
#[derive(Default, Serialize)]
pub(crate) struct Material<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<ShownItem<'a>>>,
    /// The evidence is only instructions and the user's words, so a claim that it lacks is no fault.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conflicts_only: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_tools: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stakes: Option<Stakes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reliability: Vec<ShownItem<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<ShownTurn<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segments: Option<Vec<ShownItem<'a>>>,
}

/// A source or a segment, as the judge is shown it.
#[derive(Default, Serialize)]
pub(crate) struct ShownItem<'a> {
    pub index: usize,
    #[serde(skip_serializing_if = "SourceKind::is_document")]
    pub kind: SourceKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Cow<'a, ToolCall>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replaced: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Cow<'a, Map<String, Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reliability: Option<&'a Value>,
    /// For a row of a table whose header is in an earlier request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a str>,
}

#[derive(Serialize)]
pub(crate) struct ShownTurn<'a> {
    pub index: usize,
    pub role: &'a str,
    pub content: &'a str,
}

impl<'a> Material<'a> {
    /// The part that every request about this subject has.
    pub fn about(subject: Subject<'a>) -> Self {
        Self {
            stakes: (subject.stakes == Stakes::High).then_some(Stakes::High),
            question: subject.job.question.as_deref(),
            ..Self::default()
        }
    }

    pub fn to_json(&self) -> String {
        let mut json = Vec::with_capacity(self.text.map_or(0, str::len) + 256);
        serde_json::to_writer(&mut json, self).expect("material has only string keys");
        String::from_utf8(json).expect("JSON is UTF-8")
    }

    /// What is left of `room` beside this much material.
    pub fn room_left(&self, room: usize) -> Result<usize, NoRoom> {
        room_beside(self.to_json().len() + ITEM_BYTES, room)
    }
}

/// The beginning of a request's material, up to the end of its evidence.
pub fn leading_evidence(material: &str) -> &str {
    let Some(rest) = material.strip_prefix(r#"{"evidence":"#) else { return "" };
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next();
    &material[..material.len() - rest.len() + values.byte_offset()]
}

/// What is left of `room` when `used` is taken, if that is enough for a window.
pub(crate) fn room_beside(used: usize, room: usize) -> Result<usize, NoRoom> {
    room.checked_sub(used).filter(|left| *left >= LEAST_ROOM).ok_or(NoRoom)
}

/// A source's labels, without its text.
pub(crate) fn label(job: &Job, index: usize) -> ShownItem<'_> {
    let source = &job.evidence()[index];
    ShownItem {
        index,
        kind: source.kind,
        turn: source.turn,
        call: source.call.as_ref().map(shortened_call),
        failed: source.failed,
        replaced: source.replaced,
        metadata: (!source.metadata.is_empty()).then(|| shortened_metadata(&source.metadata)),
        id: source.id.as_deref().map(shortened_label),
        title: source.title.as_deref().map(shortened_label),
        url: source.url.as_deref().map(shortened_label),
        reliability: source.reliability.as_ref(),
        ..ShownItem::default()
    }
}

fn shortened_label(label: &str) -> &str {
    &label[..label.floor_char_boundary(LONGEST_LABEL)]
}

fn shortened_call(call: &ToolCall) -> Cow<'_, ToolCall> {
    let arguments = call.arguments.to_string();
    if arguments.len() <= LONGEST_ARGUMENTS && call.name.len() <= LONGEST_LABEL {
        return Cow::Borrowed(call);
    }
    let cut = |text: &str, bytes| text[..text.floor_char_boundary(bytes)].to_owned();
    let shortened = cut(&arguments, LONGEST_ARGUMENTS) + "[…]";
    Cow::Owned(ToolCall { name: cut(&call.name, LONGEST_LABEL), arguments: shortened.into() })
}

fn shortened_metadata(metadata: &Map<String, Value>) -> Cow<'_, Map<String, Value>> {
    let mut bytes = 0;
    let fits = |(name, value): &(&String, &Value)| {
        bytes += name.len() + value.to_string().len();
        bytes <= LONGEST_ARGUMENTS
    };
    match metadata.iter().take_while(fits).count() {
        count if count == metadata.len() => Cow::Borrowed(metadata),
        count => Cow::Owned(metadata.clone().into_iter().take(count).collect()),
    }
}

pub(crate) fn shown_evidence<'a>(job: &'a Job, passages: &[Passage<'a>]) -> Vec<ShownItem<'a>> {
    let item =
        |passage: &Passage<'a>| ShownItem { text: Some(passage.text), ..label(job, passage.index) };
    passages.iter().map(item).collect()
}
