//! The JSON document that a judge reads. Being JSON, no text in it can close a delimiter.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use veriqueue_model::{Job, LONG_EVIDENCE_BYTES, SourceKind, Stakes, ToolCall};
use veriqueue_text::{Passage, Piece, pack, pieces, terms, windows};

use crate::definition::Subject;
use crate::plan::NoRoom;

/// What the keys and the index of one item of a list take.
pub(crate) const ITEM_BYTES: usize = 48;

/// An address can hold a whole picture.
const LONGEST_LABEL: usize = 300;

/// A call's arguments can hold a whole file, and are repeated with each part of its result.
const LONGEST_ARGUMENTS: usize = 1500;

/// A longer sentence is judged in parts, so that one label never covers pages.
const LONGEST_SEGMENT: usize = 2000;

/// With less room than this, a window could not hold two sentences.
const LEAST_ROOM: usize = 256;

/// The evidence comes first, so that requests on the same sources begin alike and a provider can
/// cache that beginning.
#[derive(Default, Serialize)]
pub(crate) struct Material<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<Item<'a>>>,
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
    pub reliability: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<ShownTurn<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub segments: Option<Vec<Item<'a>>>,
}

#[derive(Default, Serialize)]
pub(crate) struct Item<'a> {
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
    pub fn about(subject: Subject<'a>) -> Self {
        Self {
            stakes: Some(subject.stakes).filter(|stakes| *stakes == Stakes::High),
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

fn room_beside(used: usize, room: usize) -> Result<usize, NoRoom> {
    room.checked_sub(used).filter(|left| *left >= LEAST_ROOM).ok_or(NoRoom)
}

/// A source's labels, without its text.
pub(crate) fn label(job: &Job, index: usize) -> Item<'_> {
    let source = &job.evidence()[index];
    let [id, title, url] = [&source.id, &source.title, &source.url].map(|label| {
        label.as_deref().map(|label| &label[..label.floor_char_boundary(LONGEST_LABEL)])
    });
    Item {
        index,
        kind: source.kind,
        turn: source.turn,
        call: source.call.as_ref().map(shortened_call),
        failed: source.failed,
        replaced: source.replaced,
        metadata: (!source.metadata.is_empty()).then(|| shortened_metadata(&source.metadata)),
        id,
        title,
        url,
        reliability: source.reliability.as_ref(),
        ..Item::default()
    }
}

fn shortened_call(call: &ToolCall) -> Cow<'_, ToolCall> {
    let arguments = call.arguments.to_string();
    if arguments.len() <= LONGEST_ARGUMENTS && call.name.len() <= LONGEST_LABEL {
        return Cow::Borrowed(call);
    }
    let cut = |text: &str, bytes| text[..text.floor_char_boundary(bytes)].to_owned();
    let arguments = cut(&arguments, LONGEST_ARGUMENTS) + "[…]";
    Cow::Owned(ToolCall { name: cut(&call.name, LONGEST_LABEL), arguments: arguments.into() })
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

pub(crate) fn shown_evidence<'a>(job: &'a Job, passages: &[Passage<'a>]) -> Vec<Item<'a>> {
    let item =
        |passage: &Passage<'a>| Item { text: Some(passage.text), ..label(job, passage.index) };
    passages.iter().map(item).collect()
}

/// One source or turn, with the bytes that its labels add wherever a part of it is shown.
#[derive(Clone, Copy)]
pub(crate) struct Labelled<'a> {
    pub passage: Passage<'a>,
    pub label_bytes: usize,
}

pub(crate) fn sources(job: &Job) -> Vec<Labelled<'_>> {
    let with_text = job.evidence().iter().enumerate().filter(|(_, source)| !source.is_blank());
    let labelled = with_text.map(|(index, source)| Labelled {
        passage: Passage::whole(index, &source.text),
        label_bytes: ITEM_BYTES / 2 + serde_json::json!(label(job, index)).to_string().len(),
    });
    labelled.collect()
}

pub(crate) fn total_bytes(items: &[Labelled]) -> usize {
    items.iter().map(|item| item.passage.text.len() + item.label_bytes).sum()
}

/// Windows over a list of sources or turns. One that is longer than a window is itself cut.
pub(crate) fn list_windows<'a>(
    items: &[Labelled<'a>],
    room: usize,
) -> Result<Vec<Arc<[Passage<'a>]>>, NoRoom> {
    // The room differs a little from job to job. Rounded, it cuts a shared source at the same places.
    let is_cached = total_bytes(items) > room && room > 8 * LONG_EVIDENCE_BYTES;
    let room = if is_cached { room - room % (1 << (room.ilog2() - 4)) } else { room };
    let mut parts = Vec::new();
    for item in items {
        let fits = item.passage.text.len() + item.label_bytes <= room;
        let room =
            if fits { room } else { room_beside(item.label_bytes, room.max(LEAST_ROOM * 2))? };
        let sized = |part: Passage<'a>| (part, part.text.len() + item.label_bytes);
        parts.extend(windows(item.passage, room).into_iter().map(sized));
    }
    let groups = pack(parts, room, usize::MAX, |(_, size)| *size);
    Ok(groups.into_iter().map(|group| group.into_iter().map(|(part, _)| part).collect()).collect())
}

/// The room for the first of two inputs: all it needs if both fit, else at least half.
pub(crate) fn share(room: usize, first: usize, second: usize) -> usize {
    first.min((room / 2).max(room.saturating_sub(second)))
}

/// For each window of the text, the window of the evidence that shares most terms with it.
pub(crate) fn closest_evidence<'a>(
    texts: &[Passage],
    evidence: &[Arc<[Passage<'a>]>],
) -> Vec<Arc<[Passage<'a>]>> {
    if evidence.len() <= 1 {
        return vec![evidence.first().cloned().unwrap_or_default(); texts.len()];
    }
    let all_terms = |window: &[Passage]| window.iter().flat_map(|part| terms(part.text)).collect();
    let offered: Vec<_> = evidence.iter().map(|window| (all_terms(window), window)).collect();
    let closest = |text: &Passage| {
        let wanted = terms(text.text);
        let best = offered.iter().max_by_key(|(terms, _)| wanted.intersection(terms).count());
        best.map(|&(_, window)| window.clone()).unwrap_or_default()
    };
    texts.iter().map(closest).collect()
}

/// A sentence of the text, or a part of one that is too long.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub index: usize,
    pub passage: Passage<'a>,
    /// For a row of a table, the index and the text of its first row.
    pub header: Option<(usize, &'a str)>,
}

impl Segment<'_> {
    pub fn size(&self) -> usize {
        self.passage.text.len() + self.header.map_or(0, |(_, header)| header.len()) + ITEM_BYTES
    }
}

pub(crate) fn segments(text: &str, room: usize) -> Vec<Segment<'_>> {
    let mut header = None;
    let segment = |(index, piece): (usize, &Piece)| {
        let passage = piece.passage(text);
        header = header.or(Some((index, passage.text))).filter(|_| passage.text.starts_with('|'));
        Segment { index, passage, header }
    };
    pieces(text, LONGEST_SEGMENT.min(room / 4)).iter().enumerate().map(segment).collect()
}

/// The segments in groups for one request each, and the room that the largest leaves for `evidence`.
pub(crate) fn packs<'a>(
    segments: impl IntoIterator<Item = Segment<'a>>,
    evidence: &[Labelled],
    subject: Subject,
    room: usize,
) -> (Vec<Arc<[Segment<'a>]>>, usize) {
    let share = share(room, room, total_bytes(evidence));
    let packs = pack(segments, share, subject.segments_per_call, Segment::size);
    let largest = packs.iter().map(|pack| pack.iter().map(Segment::size).sum()).max();
    (packs.into_iter().map(Into::into).collect(), room.saturating_sub(largest.unwrap_or(0)))
}

/// Why a check that needs sources cannot run.
pub(crate) fn lack_of_evidence(job: &Job, _is_only_check: bool) -> Option<&'static str> {
    match job.evidence {
        None => Some("the job has no evidence"),
        Some(_) => job.found_nothing().then_some("the evidence is blank"),
    }
}
