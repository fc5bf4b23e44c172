//! The text against itself.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::{Value, json};
use veriqueue_model::{Check, Finding, Severity, Source, Span};
use veriqueue_text::{Located, Passage, QuoteFinder, Sentence, distant_groups, sentences, windows};

use crate::definition::{Definition, PlanResult, Subject};
use crate::material::{Material, label};
use crate::plan::{CheckPlan, Conclusion, Request, RequestPlan, summary};
use crate::reply::{not_found, parse};
use crate::scored::{Difference, Scoring, Verified};
use crate::wording::wording;
use crate::{Flaw, FlawKind};

/// Stands between passages that are not neighbours in the text.
const GAP: &str = "\n\n[…]\n\n";

/// A judge that scores a text below this has seen a fault, and must list it.
const LEAST_CLEAN_SCORE: f64 = 0.7;

pub(super) fn definition() -> Definition {
    let check = Definition::new(Check::CONTRADICTION, Some(wording!("contradiction")), begin);
    Definition {
        shape: Some(check.name),
        by_default: |_| true,
        begin_scored: Some(begin_scored),
        ..check
    }
}

/// Asks about the whole text, one window of it, or related sentences from far apart.
struct Contradiction<'a> {
    subject: Subject<'a>,
    passages: Vec<Passage<'a>>,
}

#[derive(Deserialize)]
struct ContradictionJson {
    contradictions: Vec<Pair>,
    overall_consistency_score: f64,
    summary: String,
}

#[derive(Clone, Deserialize)]
struct Pair {
    statement_a: Statement,
    statement_b: Statement,
    conflict_explanation: String,
    root_cause_hypothesis: String,
    severity: Severity,
}

#[derive(Clone, Deserialize)]
struct Statement {
    excerpt: String,
}

#[derive(Clone)]
struct Conflicts {
    conflicts: Vec<Conflict>,
    score: f64,
    summary: String,
}

/// A pair whose quotes have been found in the text.
#[derive(Clone)]
struct Conflict {
    pair: Pair,
    a: Located,
    b: Located,
    risk: Option<f64>,
}

impl Request for Contradiction<'_> {
    type Answer = Conflicts;

    fn material(&self) -> String {
        let text = match self.passages.as_slice() {
            [only] => Cow::Borrowed(only.text),
            several => several.iter().map(|part| part.text).collect::<Vec<_>>().join(GAP).into(),
        };
        Material { text: Some(&text), ..context(self.subject) }.to_json()
    }

    fn read(&self, json: &str) -> Result<Conflicts, Flaw> {
        let reply: ContradictionJson = parse(json)?;
        let score = reply.overall_consistency_score;
        if reply.contradictions.is_empty() && score < LEAST_CLEAN_SCORE {
            let error = "no contradiction is listed, so overall_consistency_score must be 1";
            return Err(Flaw::new(FlawKind::Inconsistent, error));
        }
        let mut finder = QuoteFinder::new(self.passages.iter().copied());
        let mut conflicts = Vec::new();
        let mut errors = Vec::new();
        let mut kind = FlawKind::Inconsistent;
        for (at, pair) in reply.contradictions.into_iter().enumerate() {
            match locate(&mut finder, &pair, &format!("/contradictions/{at}")) {
                Ok([a, b]) if a == b => errors.push(format!(
                    "/contradictions/{at}: both excerpts are one passage; quote the two that conflict, \
                     or leave it out"
                )),
                Ok([a, b]) => conflicts.push(Conflict { pair, a, b, risk: None }),
                Err(error) => {
                    errors.push(error);
                    kind = FlawKind::Quote;
                }
            }
        }
        Flaw::unless_empty(kind, errors)?;
        Ok(Conflicts { conflicts, score, summary: reply.summary })
    }
}

/// What each request shows beside the text.
fn context(subject: Subject<'_>) -> Material<'_> {
    let labels = (0..subject.job.evidence().len()).map(|index| label(subject.job, index));
    let reliability = labels.filter(|label| label.reliability.is_some()).collect();
    Material { reliability, ..Material::about(subject) }
}

fn locate(finder: &mut QuoteFinder, pair: &Pair, field: &str) -> Result<[Located; 2], String> {
    let a = &pair.statement_a.excerpt;
    let b = &pair.statement_b.excerpt;
    // The longer goes first, since the shorter may also occur inside it.
    let swapped = b.len() > a.len();
    let (longer, shorter) = if swapped { (b, a) } else { (a, b) };
    let missing = |quote: &str| not_found(field, quote, "`text`");
    let first = finder.find(longer).ok_or_else(|| missing(longer))?;
    let second = finder.find_apart(shorter, &first).ok_or_else(|| missing(shorter))?;
    Ok(if swapped { [second, first] } else { [first, second] })
}

fn begin(subject: Subject<'_>, room: usize) -> PlanResult<'_> {
    let room = context(subject).room_left(room)?;
    let windows = windows(Passage::whole(0, subject.text), room);
    let mut groups: Vec<_> = windows.iter().map(|&window| vec![window]).collect();
    if windows.len() > 1 {
        groups.extend(distant_groups(subject.text, &windows, room));
    }
    let requests = groups.into_iter().map(|passages| Contradiction { subject, passages }).collect();
    Ok(RequestPlan::new(requests, move |answers| conclude(subject, answers))
        .into_plan(&[(Source::Text, windows.len())]))
}

fn begin_scored(subject: Subject<'_>) -> Box<dyn CheckPlan + '_> {
    Scoring::new(subject, Check::CONTRADICTION).into_plan(move |findings| {
        let conflicts: Vec<_> = findings.into_iter().filter_map(Conflict::scored).collect();
        let score = 1.0 / (1.0 + conflicts.len() as f64);
        let summary = format!("Pairs of statements in conflict: {}.", conflicts.len());
        conclude(subject, vec![Conflicts { conflicts, score, summary }])
    })
}

fn conclude(subject: Subject, answers: Vec<Conflicts>) -> Conclusion {
    let faulty = |answer: &Conflicts| !answer.conflicts.is_empty();
    let summary = summary(answers.iter().map(|answer| (&*answer.summary, faulty(answer))));
    let scores = answers.iter().filter(|answer| faulty(answer)).map(|answer| answer.score);
    let score = scores.fold(1.0, f64::min);

    let mut conflicts: Vec<_> = answers.into_iter().flat_map(|answer| answer.conflicts).collect();
    conflicts.sort_by_key(|conflict| (conflict.place(), Reverse(conflict.pair.severity)));
    conflicts.dedup_by_key(|conflict| conflict.place());

    let sentences = if conflicts.is_empty() { Vec::new() } else { sentences(subject.text) };
    let listed: Vec<_> =
        conflicts.iter().zip(1..).map(|(found, id)| found.listed(id, &sentences)).collect();
    let result = json!({
        "contradictions_found": listed.len(),
        "contradictions": listed,
        "overall_consistency_score": score,
        "summary": summary,
    });
    Conclusion::new(conflicts.into_iter().map(Conflict::into_finding).collect(), result)
}

impl Conflict {
    fn scored(finding: Verified) -> Option<Self> {
        let severity = finding.severity(Severity::Major);
        let cause = match finding.difference {
            Difference::Figures => "numerical_error",
            Difference::Negation => "negation_error",
            Difference::Other => "other",
        };
        let a = Located { index: 0, span: finding.span };
        let b = finding.against?;
        let pair = Pair {
            statement_a: Statement { excerpt: a.span.text.clone() },
            statement_b: Statement { excerpt: b.span.text.clone() },
            conflict_explanation: finding.explanation,
            root_cause_hypothesis: cause.into(),
            severity,
        };
        Some(Self { pair, a, b, risk: Some(finding.risk) })
    }

    /// The same for a conflict that two windows report, in either order.
    fn place(&self) -> [(usize, usize); 2] {
        let mut place = [&self.a, &self.b].map(|quote| (quote.span.start, quote.span.end));
        place.sort_unstable();
        place
    }

    /// The conflict as the check's own report lists it.
    fn listed(&self, id: usize, sentences: &[Sentence]) -> Value {
        let statement = |span: &Span| {
            let at = sentences.partition_point(|sentence| sentence.start <= span.start);
            let Sentence { paragraph, number, .. } = sentences[at.saturating_sub(1)];
            let location = format!("paragraph {paragraph}, sentence {number}");
            json!({"excerpt": span.text, "location": location})
        };
        json!({
            "id": id,
            "statement_a": statement(&self.a.span),
            "statement_b": statement(&self.b.span),
            "conflict_explanation": self.pair.conflict_explanation,
            "root_cause_hypothesis": self.pair.root_cause_hypothesis,
            "severity": self.pair.severity,
        })
    }

    fn into_finding(self) -> Finding {
        Finding {
            check: Check::CONTRADICTION,
            judge: None,
            kind: self.pair.root_cause_hypothesis,
            severity: self.pair.severity,
            risk: self.risk,
            explanation: self.pair.conflict_explanation,
            span: self.a.span,
            against: Some(self.b.against(Source::Text)),
        }
    }
}
