//! Shares a request's room among its inputs, and cuts long evidence or history into windows.

use std::sync::Arc;

use veriqueue_model::{Job, LONG_EVIDENCE_BYTES};
use veriqueue_text::{Passage, pack, terms, windows};

use crate::material::{ITEM_BYTES, LEAST_ROOM, label, room_beside};
use crate::plan::NoRoom;

/// The passages of the evidence or the history that one request shows.
pub(crate) type Passages<'a> = Arc<[Passage<'a>]>;

/// One source or turn, with the bytes that its labels add wherever a part of it is shown.
#[derive(Clone, Copy)]
pub(crate) struct LabelledPassage<'a> {
    pub passage: Passage<'a>,
    pub label_bytes: usize,
}

/// The job's sources that are not blank.
pub(crate) fn sources(job: &Job) -> Vec<LabelledPassage<'_>> {
    let mut sources = Vec::new();
    for (index, source) in job.evidence().iter().enumerate() {
        if source.is_blank() {
            continue;
        }
        let labels =
            serde_json::to_string(&label(job, index)).expect("labels have only string keys");
        sources.push(LabelledPassage {
            passage: Passage::whole(index, &source.text),
            label_bytes: ITEM_BYTES / 2 + labels.len(),
        });
    }
    sources
}

pub(crate) fn total_bytes(items: &[LabelledPassage]) -> usize {
    items.iter().map(|item| item.passage.text.len() + item.label_bytes).sum()
}

/// Windows over a list of sources or turns. One that is longer than a window is itself cut.
pub(crate) fn list_windows<'a>(
    items: &[LabelledPassage<'a>],
    room: usize,
) -> Result<Vec<Passages<'a>>, NoRoom> {
    let is_cut_and_cached = total_bytes(items) > room && room > 8 * LONG_EVIDENCE_BYTES;
    let room = if is_cut_and_cached { rounded_down(room) } else { room };
    let mut parts = Vec::new();
    for item in items {
        let fits = item.passage.text.len() + item.label_bytes <= room;
        let text_room =
            if fits { room } else { room_beside(item.label_bytes, room.max(LEAST_ROOM * 2))? };
        let sized = |part: Passage<'a>| (part, part.text.len() + item.label_bytes);
        parts.extend(windows(item.passage, text_room).into_iter().map(sized));
    }
    let groups = pack(parts, room, usize::MAX, |(_, size)| *size);
    Ok(groups.into_iter().map(|group| group.into_iter().map(|(part, _)| part).collect()).collect())
}

/// Keeps the five highest bits. The room differs a little from job to job, and rounding has a
/// shared source cut at the same places, so that a provider's cache can serve it.
fn rounded_down(room: usize) -> usize {
    let step = 1 << (room.ilog2() - 4);
    room - room % step
}

/// The room for the first of two inputs: all it needs if both fit, else at least half.
pub(crate) fn share(room: usize, first: usize, second: usize) -> usize {
    first.min((room / 2).max(room.saturating_sub(second)))
}

/// For each window of the text, the window of the evidence that shares most terms with it.
pub(crate) fn closest_evidence<'a>(
    texts: &[Passage],
    evidence: &[Passages<'a>],
) -> Vec<Passages<'a>> {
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
