//! The checks as the local judge does them: it takes the whole job and gives findings with scores.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use veriqueue_model::{Check, Evidence, Severity, Source, Span, Turn, Verdict};
use veriqueue_text::{Located, Passage};

use crate::definition::Subject;
use crate::plan::{CheckPlan, Conclusion, Request, RequestPlan};
use crate::reply::parse;
use crate::{Flaw, FlawKind};

/// From this risk on, a doubt is reported as a finding.
pub const REPORTED_RISK: f64 = 0.3;
/// From this risk on, a claim that the sources do not support blocks its text.
const BLOCKING_RISK: f64 = 0.6;

/// All that the local judge is given for one check.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Case {
    pub text: String,
    pub question: Option<String>,
    pub history: Vec<Turn>,
    pub evidence: Vec<Evidence>,
    /// See [`Subject::needs_support`].
    pub needs_support: bool,
    /// See [`veriqueue_model::Job::has_tools`].
    pub has_tools: bool,
    /// If set, only these parts of the text are judged, each against the sources that it cites.
    pub citing: Option<Vec<Citing>>,
}

/// The sentences that cite the same sources.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Citing {
    /// Byte ranges of the text, in order.
    pub sentences: Vec<Range<usize>>,
    /// Positions in the evidence.
    pub sources: Vec<usize>,
}

/// The local judge's answer for one check.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assessment {
    /// The highest risk of any statement, even if it is too low to be a finding.
    pub risk: f64,
    pub findings: Vec<ScoredFinding>,
    /// Why the judge could not read all of the job. The text can then not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoredFinding {
    pub risk: f64,
    pub difference: Difference,
    pub explanation: String,
    /// A passage of the text.
    pub quote: Quote,
    /// A passage of the text, the history or the evidence, according to the check.
    pub against: Option<Quote>,
}

/// What visibly sets a statement apart from the one that it conflicts with.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    Figures,
    Negation,
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    /// The position in `history` or `evidence`; 0 for the text.
    pub index: usize,
    /// Where it starts, in bytes.
    pub start: usize,
    pub text: String,
}

/// A finding whose quotes have been found where the judge said that they are.
#[derive(Clone)]
pub(crate) struct Verified {
    pub risk: f64,
    pub difference: Difference,
    pub explanation: String,
    pub span: Span,
    pub against: Option<Located>,
    holding_risk: f64,
}

impl Verified {
    /// `gravest` is the most that the check gives.
    pub fn severity(&self, gravest: Severity) -> Severity {
        let severity = match self.risk {
            risk if risk < self.holding_risk => Severity::Minor,
            ..BLOCKING_RISK => Severity::Major,
            _ => Severity::Critical,
        };
        severity.min(gravest)
    }
}

impl Assessment {
    /// Whether a reply came from a judge that read all of the job, and so may be used again.
    pub fn is_reusable(reply: &str) -> bool {
        parse::<Self>(reply).is_ok_and(|assessment| assessment.caveat.is_none())
    }
}

/// The one request of a check.
pub(crate) struct Scoring<'a> {
    pub subject: Subject<'a>,
    /// The usual check whose work this is.
    pub shape: Check,
    pub citing: Option<Vec<Citing>>,
}

impl<'a> Scoring<'a> {
    pub fn new(subject: Subject<'a>, shape: Check) -> Self {
        Self { subject, shape, citing: None }
    }

    /// `conclude` makes the check's own report of the findings.
    pub fn into_plan(
        self,
        conclude: impl Fn(Vec<Verified>) -> Conclusion + Send + Sync + 'a,
    ) -> Box<dyn CheckPlan + 'a> {
        let with_risk = move |mut answers: Vec<VerifiedAssessment>| {
            let Some(VerifiedAssessment { risk, findings, caveat }) = answers.pop() else {
                return conclude(Vec::new());
            };
            let conclusion = conclude(findings);
            let floor = if caveat.is_some() { Verdict::Review } else { Verdict::Pass };
            let at_best = conclusion.at_best.max(floor);
            let of_findings = conclusion.findings.iter().filter_map(|finding| finding.risk);
            let risk = of_findings.fold(risk, f64::max);
            Conclusion { risk: Some(risk), caveat, at_best, ..conclusion }
        };
        RequestPlan::new(vec![self], with_risk).into_plan(&[])
    }

    fn verify(&self, finding: ScoredFinding) -> Result<Verified, Flaw> {
        let other = match self.shape {
            Check::CONTRADICTION => Source::Text,
            Check::DRIFT => Source::History,
            _ => Source::Evidence,
        };
        if finding.against.is_none() && other != Source::Evidence {
            return Err(Flaw::new(FlawKind::Incomplete, "a conflict needs two quotes"));
        }
        Ok(Verified {
            risk: verify_risk(finding.risk)?,
            difference: finding.difference,
            explanation: finding.explanation,
            span: self.locate(&finding.quote, Source::Text)?.span,
            against: finding.against.map(|quote| self.locate(&quote, other)).transpose()?,
            holding_risk: self.subject.holding_risk,
        })
    }

    fn locate(&self, quote: &Quote, source: Source) -> Result<Located, Flaw> {
        let Subject { job, text, .. } = self.subject;
        let whole = match source {
            Source::Text => Some(text),
            Source::History => job.history().get(quote.index).map(|turn| turn.content.as_str()),
            Source::Evidence => job.evidence().get(quote.index).map(|source| source.text.as_str()),
        };
        match whole.and_then(|whole| whole.split_at_checked(quote.start)) {
            Some((before, rest)) if !quote.text.is_empty() && rest.starts_with(&quote.text) => {
                let start = before.chars().count();
                let span = Passage { index: quote.index, start, text: &quote.text }.span();
                Ok(Located { index: quote.index, span })
            }
            _ => Err(Flaw::new(FlawKind::Quote, format!("a quote is not in the {source}"))),
        }
    }
}

fn verify_risk(risk: f64) -> Result<f64, Flaw> {
    if (0.0..=1.0).contains(&risk) {
        Ok(risk)
    } else {
        Err(Flaw::new(FlawKind::OffSchema, "a risk must be from 0 to 1"))
    }
}

/// An [`Assessment`] whose findings have been verified.
#[derive(Clone)]
pub(crate) struct VerifiedAssessment {
    risk: f64,
    findings: Vec<Verified>,
    caveat: Option<String>,
}

impl Request for Scoring<'_> {
    type Answer = VerifiedAssessment;

    fn material(&self) -> String {
        let Subject { job, text, needs_support, .. } = self.subject;
        let case = Case {
            text: text.into(),
            question: job.question.clone(),
            history: job.history().to_vec(),
            evidence: job.evidence().to_vec(),
            needs_support,
            has_tools: job.has_tools(),
            citing: self.citing.clone(),
        };
        serde_json::to_string(&case).expect("a case has only string keys")
    }

    fn read(&self, json: &str) -> Result<VerifiedAssessment, Flaw> {
        let Assessment { risk, findings, caveat } = parse(json)?;
        let findings = findings.into_iter().map(|finding| self.verify(finding));
        Ok(VerifiedAssessment {
            risk: verify_risk(risk)?,
            findings: findings.collect::<Result<_, _>>()?,
            caveat,
        })
    }
}
