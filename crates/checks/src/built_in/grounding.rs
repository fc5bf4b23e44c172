//! The text, sentence by sentence, against its evidence.

use veriqueue_model::Check;

use crate::definition::{Definition, PlanResult, Subject, lack_of_evidence};
use crate::material::Material;
use crate::pairing::{Claims, plan_ratings};
use crate::plan::CheckPlan;
use crate::ratings::{by_finding, conclude};
use crate::scored::Scoring;
use crate::segments::segments;
use crate::windowing::sources;
use crate::wording::wording;

pub(super) fn definition() -> Definition {
    Definition {
        shape: Some(Check::GROUNDING),
        by_default: |job| job.evidence.is_some(),
        obstacle: lack_of_evidence,
        begin_scored: Some(begin_scored),
        ..Definition::new(Check::GROUNDING, Some(wording!("grounding")), begin)
    }
}

fn begin(subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let room = Material::about(subject).room_left(room)?;
    let claims = Claims { segments: segments(subject.text, room), sources: sources(subject.job) };
    plan_ratings(subject, room, [claims], conclude)
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    let segments = segments(subject.text, usize::MAX);
    Scoring::new(subject, Check::GROUNDING)
        .into_plan(move |findings| conclude(by_finding(&segments, findings)))
}
