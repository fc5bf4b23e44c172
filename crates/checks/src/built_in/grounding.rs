//! The text, sentence by sentence, against its evidence.

use veriqueue_model::Check;

use crate::definition::{Begun, Definition, Subject};
use crate::material::{Material, lack_of_evidence, segments, sources};
use crate::plan::CheckPlan;
use crate::prompt::wording;
use crate::ratings::{by_finding, conclude};
use crate::scored::Scoring;
use crate::survey::survey;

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
