//! The answer against earlier assistant turns.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use veriqueue_model::{Check, Finding, Job, Severity, Source, SourceKind, Span, Turn, Verdict};
use veriqueue_text::{Located, Passage, QuoteFinder, windows};

use crate::definition::{Definition, PlanResult, Subject};
use crate::material::{ITEM_BYTES, Material, ShownTurn, shown_evidence};
use crate::plan::{CheckPlan, Conclusion, Request, RequestPlan, summary};
use crate::reply::{not_found, parse};
use crate::scored::{Difference, Scoring, Verified};
use crate::windowing::{
    LabelledPassage, Passages, closest_evidence, list_windows, share, sources, total_bytes,
};
use crate::wording::wording;
use crate::{Flaw, FlawKind};

pub(super) fn definition() -> Definition {
    Definition {
        shape: Some(Check::DRIFT),
        by_default: |job| job.history().iter().any(Turn::is_earlier_answer),
        // A first answer has nothing to drift from, but a job must not pass with no check at all.
        obstacle: |job, is_only_check| {
            (is_only_check && job.history.is_none()).then_some("the job has no history")
        },
        begin_scored: Some(begin_scored),
        ..Definition::new(Check::DRIFT, Some(wording!("drift")), begin)
    }
}

/// Asks about one window of the text and one of the history.
struct Drift<'a> {
    subject: Subject<'a>,
    text: Passage<'a>,
    history: Passages<'a>,
    evidence: Passages<'a>,
}

#[derive(Deserialize)]
struct DriftJson {
    drift_instances: Vec<Instance>,
    drift_detected: bool,
    overall_assessment: String,
    recommended_action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
struct Instance {
    current_answer_excerpt: String,
    previous_answer_excerpt: String,
    prior_turn_index: usize,
    explanation: String,
    drift_type: String,
    severity: Level,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Level {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Action {
    #[serde(rename = "NO_ACTION")]
    None,
    FlagForReview,
    Regenerate,
    Escalate,
}

#[derive(Clone)]
struct Shifts {
    shifts: Vec<Shift>,
    assessment: String,
    action: Action,
}

/// An instance of drift whose quotes have been found.
#[derive(Clone)]
struct Shift {
    instance: Instance,
    current: Span,
    previous: Located,
    risk: Option<f64>,
}

impl Drift<'_> {
    fn is_assistant(&self, turn: &Passage) -> bool {
        self.subject.job.history()[turn.index].is_assistant()
    }
}

impl Request for Drift<'_> {
    type Answer = Shifts;

    fn material(&self) -> String {
        let job = self.subject.job;
        let turns = self.history.iter().map(|turn| ShownTurn {
            index: turn.index,
            role: if self.is_assistant(turn) {
                "assistant"
            } else {
                &job.history()[turn.index].role
            },
            content: turn.text,
        });
        let material = Material {
            evidence: Some(shown_evidence(job, &self.evidence)),
            history: Some(turns.collect()),
            text: Some(self.text.text),
            ..Material::about(self.subject)
        };
        material.to_json()
    }

    fn read(&self, json: &str) -> Result<Shifts, Flaw> {
        let reply: DriftJson = parse(json)?;
        let lists_drift = !reply.drift_instances.is_empty();
        let action = reply.recommended_action;
        if reply.drift_detected != lists_drift {
            let error = "drift_detected must be true exactly when drift_instances is not empty";
            return Err(Flaw::new(FlawKind::Inconsistent, error));
        }
        if !lists_drift && matches!(action, Action::FlagForReview | Action::Regenerate) {
            let error = "recommended_action asks for action, but drift_instances is empty";
            return Err(Flaw::new(FlawKind::Inconsistent, error));
        }
        let mut in_text = QuoteFinder::new([self.text]);
        let latest_first = self.history.iter().rev().filter(|turn| self.is_assistant(turn));
        let mut in_history = QuoteFinder::new(latest_first.copied());
        let mut shifts = Vec::new();
        let mut errors = Vec::new();
        for (at, mut instance) in reply.drift_instances.into_iter().enumerate() {
            let field = format!("/drift_instances/{at}");
            let now = &instance.current_answer_excerpt;
            let before = &instance.previous_answer_excerpt;
            match (in_text.find(now), in_history.find_in(before, instance.prior_turn_index)) {
                (None, _) => errors.push(not_found(&field, now, "`text`")),
                (_, None) => errors.push(not_found(&field, before, "any assistant turn")),
                (Some(current), Some(previous)) => {
                    instance.current_answer_excerpt.clone_from(&current.span.text);
                    instance.previous_answer_excerpt.clone_from(&previous.span.text);
                    instance.prior_turn_index = previous.index;
                    shifts.push(Shift { instance, current: current.span, previous, risk: None });
                }
            }
        }
        Flaw::unless_empty(FlawKind::Quote, errors)?;
        Ok(Shifts { shifts, assessment: reply.overall_assessment, action })
    }
}

fn begin(subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let Subject { job, text, .. } = subject;
    let turns = spoken_turns(job);
    // The user's words are among the turns.
    let mut sources = sources(job);
    sources.retain(|source| job.evidence()[source.passage.index].kind != SourceKind::User);
    let room = Material::about(subject).room_left(room)?;

    // Evidence only tells whether a change has a source, so the text and the turns get room first.
    let spare = room.saturating_sub(text.len() + total_bytes(&turns));
    let evidence_room = total_bytes(&sources).min(spare.max(room / 4));
    let text_room = share(room - evidence_room, text.len(), total_bytes(&turns));
    let evidence = list_windows(&sources, evidence_room)?;
    let mut histories = list_windows(&turns, room - evidence_room - text_room)?;
    let history_windows = histories.len();
    histories
        .retain(|turns| turns.iter().any(|turn| job.history()[turn.index].is_earlier_answer()));

    let texts = windows(Passage::whole(0, text), text_room);
    let closest = closest_evidence(&texts, &evidence);
    let mut requests = Vec::new();
    for (&text, evidence) in texts.iter().zip(closest) {
        for history in histories.iter().cloned() {
            requests.push(Drift { subject, text, history, evidence: evidence.clone() });
        }
    }
    let counts = [
        (Source::Text, texts.len()),
        (Source::History, history_windows),
        (Source::Evidence, evidence.len()),
    ];
    Ok(RequestPlan::new(requests, conclude).into_plan(&counts))
}

/// The history without the system prompts and tools' results that the evidence shows better.
fn spoken_turns(job: &Job) -> Vec<LabelledPassage<'_>> {
    let sources = job.evidence().iter().filter(|source| source.kind != SourceKind::User);
    let shown: HashSet<_> =
        sources.filter_map(|source| Some((source.turn?, source.text.as_str()))).collect();
    let is_spoken = |(index, turn): &(usize, &Turn)| {
        turn.is_assistant() || !shown.contains(&(*index, turn.content.as_str()))
    };
    let turns = job.history().iter().enumerate().filter(is_spoken);
    let labelled = turns.map(|(index, turn)| LabelledPassage {
        passage: Passage::whole(index, &turn.content),
        label_bytes: ITEM_BYTES + turn.role.len(),
    });
    labelled.collect()
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    if !subject.job.history().iter().any(Turn::is_assistant) {
        return RequestPlan::<Drift>::new(Vec::new(), conclude).into_plan(&[]);
    }
    Scoring::new(subject, Check::DRIFT).into_plan(|findings| {
        let shifts: Vec<_> = findings.into_iter().filter_map(Shift::scored).collect();
        let assessment =
            format!("Statements in conflict with an earlier answer: {}.", shifts.len());
        let action = if shifts.is_empty() { Action::None } else { Action::FlagForReview };
        conclude(vec![Shifts { shifts, assessment, action }])
    })
}

fn conclude(answers: Vec<Shifts>) -> Conclusion {
    let assessment = match answers.as_slice() {
        [] => "There is no earlier assistant turn to drift from.".into(),
        all => summary(all.iter().map(|one| (&*one.assessment, !one.shifts.is_empty()))),
    };
    let action = answers.iter().map(|answer| answer.action).max().unwrap_or(Action::None);
    let mut shifts: Vec<_> = answers.into_iter().flat_map(|answer| answer.shifts).collect();
    shifts.sort_by_key(|shift| (shift.place(), Reverse(shift.instance.severity)));
    shifts.dedup_by_key(|shift| shift.place());
    let result = json!({
        "drift_instances": shifts.iter().map(|shift| &shift.instance).collect::<Vec<_>>(),
        "drift_detected": !shifts.is_empty(),
        "overall_assessment": assessment,
        "recommended_action": action,
    });
    Conclusion {
        at_best: if action == Action::Escalate { Verdict::Review } else { Verdict::Pass },
        wants_regeneration: action == Action::Regenerate,
        ..Conclusion::new(shifts.into_iter().map(Shift::into_finding).collect(), result)
    }
}

impl Shift {
    fn scored(finding: Verified) -> Option<Self> {
        let is_minor = finding.severity(Severity::Major) == Severity::Minor;
        let drift_type = match finding.difference {
            Difference::Figures => "UNSOURCED_CORRECTION",
            Difference::Negation | Difference::Other => "CONTRADICTION",
        };
        let previous = finding.against?;
        let instance = Instance {
            current_answer_excerpt: finding.span.text.clone(),
            previous_answer_excerpt: previous.span.text.clone(),
            prior_turn_index: previous.index,
            explanation: finding.explanation,
            drift_type: drift_type.into(),
            severity: if is_minor { Level::Low } else { Level::Medium },
        };
        Some(Self { instance, current: finding.span, previous, risk: Some(finding.risk) })
    }

    /// The same for an instance that two windows report.
    fn place(&self) -> [usize; 4] {
        [self.current.start, self.current.end, self.previous.index, self.previous.span.start]
    }

    fn into_finding(self) -> Finding {
        Finding {
            check: Check::DRIFT,
            judge: None,
            kind: self.instance.drift_type,
            severity: match self.instance.severity {
                Level::Low => Severity::Minor,
                Level::Medium => Severity::Major,
                Level::High => Severity::Critical,
            },
            risk: self.risk,
            explanation: self.instance.explanation,
            span: self.current,
            against: Some(self.previous.against(Source::History)),
        }
    }
}
