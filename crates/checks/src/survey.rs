//! Which sentences meet which passages, so that the number of requests follows the length.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use veriqueue_model::Source;
use veriqueue_text::{Matcher, Passage, pack, windows};

use crate::definition::{Begun, Subject};
use crate::material::{Labelled, Segment, list_windows, packs};
use crate::plan::{Conclusion, Requests};
use crate::ratings::{Judged, Ratings, by_segment};

/// Long evidence is searched in passages of about this many bytes.
const PASSAGE_BYTES: usize = 1200;
const PASSAGES_A_SEGMENT: usize = 4;

type Pack<'a> = Arc<[Segment<'a>]>;
type Window<'a> = Arc<[Passage<'a>]>;

/// Rates each part's segments against that part's sources.
pub(crate) fn survey<'a>(
    subject: Subject<'a>,
    room: usize,
    parts: impl IntoIterator<Item = (Vec<Segment<'a>>, Vec<Labelled<'a>>)>,
    conclude: impl Fn(Vec<Judged>) -> Conclusion + Send + Sync + 'a,
) -> Begun<'a> {
    let (mut requests, mut searched, mut most_windows) = (Vec::new(), Vec::new(), 0);
    for (segments, sources) in parts {
        let (groups, evidence_room) = packs(segments.iter().copied(), &sources, subject, room);
        let windows = list_windows(&sources, evidence_room)?;
        most_windows = most_windows.max(windows.len());
        // With this little of either, all of the text can meet all of the evidence for no more calls.
        if groups.len() * windows.len() <= groups.len() + windows.len() {
            requests.extend(each_with_each(subject, &groups, &windows));
            continue;
        }
        let labels =
            sources.iter().map(|source| (source.passage.index, source.label_bytes)).collect();
        requests.extend(best_matches(subject, &groups, &windows, &labels, evidence_room));
        searched.push((segments, windows, room - evidence_room));
    }
    let look_further = move |answers: Vec<Vec<Judged>>| {
        let wanting = by_segment(answers).into_iter().filter(Judged::is_wanting);
        // The sentence before tells what a pronoun stands for.
        let wanting: HashSet<_> =
            wanting.flat_map(|it| [it.index.saturating_sub(1), it.index]).collect();
        let again = |(segments, windows, room): (Vec<Segment<'a>>, Vec<_>, _)| {
            let wanting = segments.into_iter().filter(|segment| wanting.contains(&segment.index));
            let groups = pack(wanting, room, subject.segments_per_call, Segment::size);
            each_with_each(subject, &Vec::from_iter(groups.into_iter().map(Pack::from)), &windows)
        };
        searched.into_iter().flat_map(again).collect()
    };
    let plan = Requests::new(requests, move |answers| conclude(by_segment(answers)));
    Ok(plan.then(look_further).begin(&[(Source::Evidence, most_windows)]))
}

fn each_with_each<'a>(
    subject: Subject<'a>,
    groups: &[Pack<'a>],
    windows: &[Window<'a>],
) -> Vec<Ratings<'a>> {
    let pairs = groups.iter().flat_map(|group| windows.iter().map(move |window| (group, window)));
    pairs
        .map(|(group, window)| Ratings {
            subject,
            segments: group.clone(),
            evidence: window.clone(),
        })
        .collect()
}

/// Each group of segments meets the passages that match it best, and each window of the evidence
/// meets the group that matches it best, so that no source goes unread.
fn best_matches<'a>(
    subject: Subject<'a>,
    groups: &[Pack<'a>],
    whole: &[Window<'a>],
    label_bytes: &HashMap<usize, usize>,
    room: usize,
) -> Vec<Ratings<'a>> {
    // Each segment of a group should have room for a passage of its own.
    let size = (room / subject.segments_per_call).saturating_sub(64).clamp(200, PASSAGE_BYTES);
    let mut passages = Vec::new();
    for (window, parts) in whole.iter().enumerate() {
        passages.extend(parts.iter().flat_map(|part| windows(*part, size)).map(|it| (window, it)));
    }
    let matcher = Matcher::new(passages.iter().map(|(_, passage)| passage.text));
    let mut matches = vec![HashMap::<usize, usize>::new(); whole.len()];
    let mut requests = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let best: Vec<_> =
            group.iter().map(|it| matcher.best(it.passage.text, PASSAGES_A_SEGMENT)).collect();
        let in_turn =
            (0..PASSAGES_A_SEGMENT).flat_map(|rank| best.iter().filter_map(move |it| it.get(rank)));
        let (mut picked, mut used) = (BTreeSet::new(), 0);
        for &at in in_turn.chain([&0]) {
            let (window, passage) = passages[at];
            let size = passage.text.len() + label_bytes[&passage.index];
            *matches[window].entry(number).or_default() += 1;
            if (used + size <= room || picked.is_empty()) && picked.insert(at) {
                used += size;
            }
        }
        let evidence = picked.into_iter().map(|at| passages[at].1).collect();
        requests.push(Ratings { subject, segments: group.clone(), evidence });
    }
    for (window, matches) in whole.iter().zip(matches) {
        let best = matches.into_iter().max_by_key(|&(group, count)| (count, group));
        let segments = groups[best.map_or(0, |(group, _)| group)].clone();
        requests.push(Ratings { subject, segments, evidence: window.clone() });
    }
    requests
}
