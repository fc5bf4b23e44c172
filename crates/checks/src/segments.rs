//! Cuts a text into the segments that grounding and citations rate one by one.

use std::sync::Arc;

use veriqueue_text::{Passage, pack, pieces};

use crate::definition::Subject;
use crate::material::ITEM_BYTES;
use crate::windowing::{LabelledPassage, share, total_bytes};

/// A longer sentence is judged in parts, so that one label never covers pages.
const LONGEST_SEGMENT: usize = 2000;

/// The segments that one request asks about, in the order of the text.
pub(crate) type SegmentGroup<'a> = Arc<[Segment<'a>]>;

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
    let pieces = pieces(text, LONGEST_SEGMENT.min(room / 4));
    let mut segments = Vec::with_capacity(pieces.len());
    let mut header = None;
    for (index, piece) in pieces.iter().enumerate() {
        let passage = piece.passage(text);
        let is_table_row = passage.text.starts_with('|');
        if !is_table_row {
            header = None;
        } else if header.is_none() {
            header = Some((index, passage.text));
        }
        segments.push(Segment { index, passage, header });
    }
    segments
}

/// The segments in groups for one request each, and the room that the largest leaves for
/// `evidence`.
pub(crate) fn segment_groups<'a>(
    segments: impl IntoIterator<Item = Segment<'a>>,
    evidence: &[LabelledPassage],
    subject: Subject,
    room: usize,
) -> (Vec<SegmentGroup<'a>>, usize) {
    let group_room = share(room, room, total_bytes(evidence));
    let groups = pack(segments, group_room, subject.segments_per_call, Segment::size);
    let largest = groups.iter().map(|group| group.iter().map(Segment::size).sum()).max();
    (groups.into_iter().map(Into::into).collect(), room.saturating_sub(largest.unwrap_or(0)))
}
