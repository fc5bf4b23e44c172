//! The text, sentence by sentence, against its evidence.

use super::definition::{Begun, Definition, Subject};
use super::material::{Material, lack_of_evidence, segments, sources};
use super::plan::CheckPlan;
use super::ratings::{by_finding, conclude};
use super::scored::Scoring;
use super::survey::survey;
use crate::Check;
use crate::prompt::wording;

pub(super) fn definition() -> Definition {
    Definition {
        shape: Some(Check::GROUNDING),
        by_default: |job| job.evidence.is_some(),
        obstacle: lack_of_evidence,
        begin_scored: Some(begin_scored),
        ..Definition::new(Check::GROUNDING, Some(wording!("grounding")), begin)
    }
}

fn begin(subject: Subject<'_>, room: usize) -> Begun<'_> {
    let room = Material::about(subject).room_left(room)?;
    survey(subject, room, [(segments(subject.text, room), sources(subject.job))], conclude)
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    let segments = segments(subject.text, usize::MAX);
    Scoring::new(subject, Check::GROUNDING)
        .begin(move |findings| conclude(by_finding(&segments, findings)))
}
