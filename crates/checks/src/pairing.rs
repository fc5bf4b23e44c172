//! Decides which segments of a text are rated against which passages of its evidence. The number of
//! requests grows with the sum of their lengths, and not with the product.

use std::collections::{BTreeSet, HashMap, HashSet};

use veriqueue_model::Source;
use veriqueue_text::{Matcher, Passage, pack, windows};

use crate::definition::{PlanResult, Subject};
use crate::plan::{Conclusion, RequestPlan};
use crate::ratings::{RatedSegment, RatingRequest, by_segment};
use crate::segments::{Segment, SegmentGroup, segment_groups};
use crate::windowing::{LabelledPassage, Passages, list_windows};

/// Long evidence is searched in passages whose size is within these bounds.
const LEAST_PASSAGE_BYTES: usize = 200;
const MOST_PASSAGE_BYTES: usize = 1200;
/// About what a passage's labels add to it.
const USUAL_LABEL_BYTES: usize = 64;
const PASSAGES_A_SEGMENT: usize = 4;

/// Segments, with the sources that are to support them.
pub(crate) struct Claims<'a> {
    pub segments: Vec<Segment<'a>>,
    pub sources: Vec<LabelledPassage<'a>>,
}

/// Segments that are first rated against only the passages that match them best.
struct Searched<'a> {
    segments: Vec<Segment<'a>>,
    windows: Vec<Passages<'a>>,
    /// The room for segments beside one of the windows.
    segment_room: usize,
}

/// Plans the requests that rate each part's segments against that part's sources.
pub(crate) fn plan_ratings<'a>(
    subject: Subject<'a>,
    room: usize,
    parts: impl IntoIterator<Item = Claims<'a>>,
    conclude: impl Fn(Vec<RatedSegment>) -> Conclusion + Send + Sync + 'a,
) -> PlanResult<'a> {
    let mut requests = Vec::new();
    let mut searched = Vec::new();
    let mut most_windows = 0;
    for Claims { segments, sources } in parts {
        let (groups, evidence_room) =
            segment_groups(segments.iter().copied(), &sources, subject, room);
        let windows = list_windows(&sources, evidence_room)?;
        most_windows = most_windows.max(windows.len());
        // With this little of either, pairing all with all takes no more calls than a search.
        if groups.len() * windows.len() <= groups.len() + windows.len() {
            requests.extend(all_pairs(subject, &groups, &windows));
        } else {
            requests.extend(best_matches(subject, &groups, &windows, &sources, evidence_room));
            searched.push(Searched { segments, windows, segment_room: room - evidence_room });
        }
    }
    let mut plan = RequestPlan::new(requests, move |answers| conclude(by_segment(answers)));
    if !searched.is_empty() {
        plan = plan.with_follow_up(move |answers| second_look(subject, searched, answers));
    }
    Ok(plan.into_plan(&[(Source::Evidence, most_windows)]))
}

/// Rates the segments for which the search found no support against every window.
fn second_look<'a>(
    subject: Subject<'a>,
    searched: Vec<Searched<'a>>,
    answers: Vec<Vec<RatedSegment>>,
) -> Vec<RatingRequest<'a>> {
    let mut wanted = HashSet::new();
    for judged in by_segment(answers) {
        if judged.lacks_support() {
            // The sentence before tells what a pronoun stands for.
            wanted.extend([judged.index.saturating_sub(1), judged.index]);
        }
    }
    let mut requests = Vec::new();
    for Searched { mut segments, windows, segment_room } in searched {
        segments.retain(|segment| wanted.contains(&segment.index));
        let packed = pack(segments, segment_room, subject.segments_per_call, Segment::size);
        let groups: Vec<_> = packed.into_iter().map(SegmentGroup::from).collect();
        requests.extend(all_pairs(subject, &groups, &windows));
    }
    requests
}

fn all_pairs<'a>(
    subject: Subject<'a>,
    groups: &[SegmentGroup<'a>],
    windows: &[Passages<'a>],
) -> Vec<RatingRequest<'a>> {
    let mut requests = Vec::new();
    for group in groups {
        for window in windows {
            requests.push(RatingRequest {
                subject,
                segments: group.clone(),
                evidence: window.clone(),
            });
        }
    }
    requests
}

/// Pairs each group of segments with the passages that match it best. Each window of the evidence
/// is also paired with the group that matches it best, so that no source goes unread.
fn best_matches<'a>(
    subject: Subject<'a>,
    groups: &[SegmentGroup<'a>],
    evidence: &[Passages<'a>],
    sources: &[LabelledPassage],
    room: usize,
) -> Vec<RatingRequest<'a>> {
    let label_bytes: HashMap<_, _> =
        sources.iter().map(|source| (source.passage.index, source.label_bytes)).collect();
    // Each segment of a group should have room for a passage of its own.
    let room_each = (room / subject.segments_per_call).saturating_sub(USUAL_LABEL_BYTES);
    let passages =
        short_passages(evidence, room_each.clamp(LEAST_PASSAGE_BYTES, MOST_PASSAGE_BYTES));
    let matcher = Matcher::new(passages.iter().map(|(_, passage)| passage.text));

    // For each window, how often each group matched one of its passages.
    let mut matches = vec![HashMap::<usize, usize>::new(); evidence.len()];
    let mut requests = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let mut picked = BTreeSet::new();
        let mut used = 0;
        for at in candidates(&matcher, group) {
            let (window, passage) = passages[at];
            *matches[window].entry(number).or_default() += 1;
            let size = passage.text.len() + label_bytes[&passage.index];
            if (used + size <= room || picked.is_empty()) && picked.insert(at) {
                used += size;
            }
        }
        let shown = picked.into_iter().map(|at| passages[at].1).collect();
        requests.push(RatingRequest { subject, segments: group.clone(), evidence: shown });
    }
    for (window, counts) in evidence.iter().zip(matches) {
        let best = counts.into_iter().max_by_key(|&(group, count)| (count, group));
        let segments = groups[best.map_or(0, |(group, _)| group)].clone();
        requests.push(RatingRequest { subject, segments, evidence: window.clone() });
    }
    requests
}

/// The evidence in passages of at most `size` bytes, each after the position of its window.
fn short_passages<'a>(evidence: &[Passages<'a>], size: usize) -> Vec<(usize, Passage<'a>)> {
    let mut passages = Vec::new();
    for (window, parts) in evidence.iter().enumerate() {
        for part in parts.iter() {
            passages.extend(windows(*part, size).into_iter().map(|passage| (window, passage)));
        }
    }
    passages
}

/// The positions of each segment's best passage, then of each one's second best, and so on. The
/// evidence's first passage comes last, so that a group which matches nothing is still shown one.
fn candidates(matcher: &Matcher, group: &[Segment]) -> Vec<usize> {
    let rankings: Vec<_> = group
        .iter()
        .map(|segment| matcher.best(segment.passage.text, PASSAGES_A_SEGMENT))
        .collect();
    let mut candidates = Vec::new();
    for rank in 0..PASSAGES_A_SEGMENT {
        candidates.extend(rankings.iter().filter_map(|ranking| ranking.get(rank).copied()));
    }
    candidates.push(0);
    candidates
}
