//! The simplest kind of check: the judge quotes each passage that is at fault, and says why.

use serde::Deserialize;
use serde_json::json;
use veriqueue_model::{Check, Finding, Severity, Source, Span};
use veriqueue_text::{Passage, QuoteFinder, windows};

use crate::definition::{Definition, PlanResult, Subject};
use crate::material::{Material, shown_evidence};
use crate::plan::{CheckPlan, Conclusion, Request, RequestPlan};
use crate::reply::{not_found, parse};
use crate::windowing::{Passages, closest_evidence, list_windows, share, sources, total_bytes};
use crate::{Flaw, FlawKind, Wording};

/// A passage at fault, and why.
#[derive(Clone)]
pub(crate) struct Violation {
    pub span: Span,
    pub explanation: String,
}

/// What all the findings of one check have in common.
#[derive(Clone, Copy)]
pub(crate) struct FindingTemplate {
    pub check: Check,
    pub kind: &'static str,
    pub severity: Severity,
}

impl FindingTemplate {
    /// A check whose judge lists violations, in the format of `prompts/rule.schema.json`.
    pub fn definition(self, wording: Wording) -> Definition {
        Definition::new(self.check, Some(wording), move |subject, room| begin(self, subject, room))
    }

    /// A plan with no requests, for violations that code has found.
    pub fn plan_for_known<'a>(self, violations: Vec<Violation>) -> Box<dyn CheckPlan + 'a> {
        let conclude = move |_| self.conclude(violations.clone());
        RequestPlan::<WindowRequest>::new(Vec::new(), conclude).into_plan(&[])
    }

    fn conclude(self, mut violations: Vec<Violation>) -> Conclusion {
        // Windows overlap, so two may report one place.
        violations.sort_by_key(|Violation { span, .. }| (span.start, span.end));
        violations.dedup_by_key(|Violation { span, .. }| (span.start, span.end));
        let listed = violations.iter().map(|Violation { span, explanation }| {
            json!({"excerpt": span.text, "explanation": explanation})
        });
        let result = json!({"violations": Vec::from_iter(listed)});
        let Self { check, kind, severity } = self;
        let finding = |Violation { span, explanation }| Finding {
            check,
            judge: None,
            kind: kind.into(),
            severity,
            risk: None,
            explanation,
            span,
            against: None,
        };
        Conclusion::new(violations.into_iter().map(finding).collect(), result)
    }
}

fn begin(template: FindingTemplate, subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let room = Material::about(subject).room_left(room)?;
    let sources = sources(subject.job);
    let text_room = share(room, subject.text.len(), total_bytes(&sources));
    let evidence = list_windows(&sources, room - text_room)?;
    let texts = windows(Passage::whole(0, subject.text), text_room);
    let pairs = texts.iter().zip(closest_evidence(&texts, &evidence));
    let requests =
        pairs.map(|(&text, evidence)| WindowRequest { subject, text, evidence }).collect();
    let plan = RequestPlan::new(requests, move |answers: Vec<Vec<Violation>>| {
        template.conclude(answers.concat())
    });
    Ok(plan.into_plan(&[(Source::Text, texts.len()), (Source::Evidence, evidence.len())]))
}

/// Asks about one window of the text.
struct WindowRequest<'a> {
    subject: Subject<'a>,
    text: Passage<'a>,
    evidence: Passages<'a>,
}

#[derive(Deserialize)]
struct RuleJson {
    violations: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    excerpt: String,
    explanation: String,
}

impl Request for WindowRequest<'_> {
    type Answer = Vec<Violation>;

    fn material(&self) -> String {
        let evidence = Some(shown_evidence(self.subject.job, &self.evidence));
        Material { evidence, text: Some(self.text.text), ..Material::about(self.subject) }.to_json()
    }

    fn read(&self, json: &str) -> Result<Vec<Violation>, Flaw> {
        let mut finder = QuoteFinder::new([self.text]);
        let mut violations = Vec::new();
        let mut errors = Vec::new();
        let reply: RuleJson = parse(json)?;
        for (at, Listed { excerpt, explanation }) in reply.violations.into_iter().enumerate() {
            match finder.find(&excerpt) {
                Some(found) => violations.push(Violation { span: found.span, explanation }),
                None => errors.push(not_found(&format!("/violations/{at}"), &excerpt, "`text`")),
            }
        }
        Flaw::unless_empty(FlawKind::Quote, errors)?;
        Ok(violations)
    }
}
