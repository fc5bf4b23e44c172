//! Sentences rated against passages of the evidence, which is what grounding and citations ask for.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use veriqueue_model::{Check, Finding, Severity, Source, Span, Verdict};
use veriqueue_text::{Located, Passage, QuoteFinder};

use crate::definition::Subject;
use crate::material::{Material, ShownItem, shown_evidence};
use crate::plan::{Conclusion, Request};
use crate::reply::{one_each, parse};
use crate::scored::Verified;
use crate::segments::{Segment, SegmentGroup};
use crate::windowing::Passages;
use crate::{Flaw, FlawKind};

const USUAL_TOKENS_A_SEGMENT: u64 = 60;

/// Asks about some segments and some of the evidence.
pub(crate) struct RatingRequest<'a> {
    pub subject: Subject<'a>,
    pub segments: SegmentGroup<'a>,
    pub evidence: Passages<'a>,
}

#[derive(Deserialize)]
struct RatingsJson {
    segments: Vec<Rating>,
}

#[derive(Deserialize)]
struct Rating {
    index: usize,
    rationale: String,
    flagged_span: Option<String>,
    contradicting_evidence: Option<String>,
    risk_level: Risk,
}

impl Rating {
    /// What is wrong, if the label clears the segment and a real quote is said to contradict it.
    fn conflict(&self, evidence: &[Passage]) -> Option<String> {
        let quote = self.contradicting_evidence.as_deref()?.trim();
        // Small models write these for null.
        let is_null =
            ["", "null", "none", "n/a"].iter().any(|word| quote.eq_ignore_ascii_case(word));
        if is_null || self.risk_level >= Risk::Unverifiable {
            return None;
        }
        QuoteFinder::new(evidence.iter().copied()).find(quote)?;
        Some(format!(
            "segment {} has `contradicting_evidence` but a label that finds no fault; raise \
                 its `risk_level`, or make the quote null",
            self.index
        ))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum Risk {
    #[serde(rename = "NO_RISK")]
    None,
    #[serde(rename = "LOW_RISK")]
    Low,
    Unverifiable,
    #[serde(rename = "HIGH_RISK")]
    #[strum(serialize = "HIGH_RISK")]
    High,
}

/// The `risk_level` of the whole text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Overall {
    Low,
    Medium,
    High,
    Critical,
}

/// One segment, as judged against one window of the evidence or against all of them.
#[derive(Clone)]
pub(crate) struct RatedSegment {
    pub index: usize,
    risk: Risk,
    rationale: String,
    segment: Span,
    /// Set from `UNVERIFIABLE` up.
    flagged: Option<Span>,
    against: Option<Located>,
    /// The judge says that the evidence denies the claim, whether or not its quote was found.
    denied: bool,
    /// The local judge's risk, and the severity that follows from it.
    score: Option<(f64, Severity)>,
}

impl Request for RatingRequest<'_> {
    type Answer = Vec<RatedSegment>;

    fn material(&self) -> String {
        let is_shown = |index| self.segments.iter().any(|segment| segment.index == index);
        let segments = self.segments.iter().map(|segment| ShownItem {
            index: segment.index,
            header: segment.header.filter(|(index, _)| !is_shown(*index)).map(|(_, header)| header),
            text: Some(segment.passage.text),
            ..ShownItem::default()
        });
        let material = Material {
            evidence: Some(shown_evidence(self.subject.job, &self.evidence)),
            conflicts_only: !self.subject.needs_support,
            has_tools: self.subject.job.has_tools(),
            segments: Some(segments.collect()),
            ..Material::about(self.subject)
        };
        material.to_json()
    }

    fn read(&self, json: &str) -> Result<Vec<RatedSegment>, Flaw> {
        let asked = self.segments.iter().map(|segment| segment.index);
        let ratings = one_each(parse::<RatingsJson>(json)?.segments, asked, |rating| rating.index)?;
        let conflicts =
            ratings.iter().filter_map(|rating| rating.conflict(&self.evidence)).collect();
        Flaw::unless_empty(FlawKind::Inconsistent, conflicts)?;
        let mut evidence = QuoteFinder::new(self.evidence.iter().copied());
        let pairs = ratings.into_iter().zip(self.segments.iter());
        Ok(pairs
            .map(|(rating, segment)| RatedSegment::new(rating, segment.passage, &mut evidence))
            .collect())
    }

    fn usual_reply_tokens(&self) -> u64 {
        USUAL_TOKENS_A_SEGMENT * self.segments.len() as u64
    }
}

/// Each segment that was asked about, as judged against all the evidence that it met.
pub(crate) fn by_segment(answers: Vec<Vec<RatedSegment>>) -> Vec<RatedSegment> {
    let mut views: Vec<_> = answers.into_iter().flatten().collect();
    views.sort_by_key(|view| view.index);
    views.chunk_by(|a, b| a.index == b.index).filter_map(RatedSegment::over_all_windows).collect()
}

/// Each segment with the riskiest of the local judge's findings that begin in it.
pub(crate) fn by_finding(segments: &[Segment], findings: Vec<Verified>) -> Vec<RatedSegment> {
    let mut worst: Vec<Option<Verified>> = vec![None; segments.len()];
    for finding in findings {
        let after = segments.partition_point(|segment| segment.passage.start <= finding.span.start);
        if let Some(kept) = worst.get_mut(after.saturating_sub(1))
            && kept.as_ref().is_none_or(|kept| kept.risk < finding.risk)
        {
            *kept = Some(finding);
        }
    }
    segments
        .iter()
        .zip(worst)
        .map(|(segment, finding)| RatedSegment::scored(segment, finding))
        .collect()
}

pub(crate) fn conclude(segments: Vec<RatedSegment>) -> Conclusion {
    let flagged = segments.iter().filter(|segment| segment.flagged.is_some());
    let result = json!({
        "risk_level": segments.iter().map(RatedSegment::overall).max().unwrap_or(Overall::Low),
        "flagged_segments": flagged.map(RatedSegment::listed).collect::<Vec<_>>(),
        "segments": segments.iter().map(RatedSegment::listed).collect::<Vec<_>>(),
    });
    let is_denied = segments.iter().any(|segment| segment.denied);
    Conclusion {
        at_best: if is_denied { Verdict::Review } else { Verdict::Pass },
        ..Conclusion::new(
            segments.into_iter().filter_map(RatedSegment::into_finding).collect(),
            result,
        )
    }
}

impl RatedSegment {
    fn new(rating: Rating, segment: Passage, evidence: &mut QuoteFinder) -> Self {
        let Rating { index, rationale, risk_level: risk, .. } = rating;
        let is_flagged = risk >= Risk::Unverifiable;
        let denial =
            rating.contradicting_evidence.filter(|quote| is_flagged && !quote.trim().is_empty());
        let against = denial.as_ref().and_then(|quote| evidence.find(quote));
        let flagged = is_flagged.then(|| {
            // A judge that made up one quote is not trusted to narrow the flag with the other.
            let made_up_denial = denial.is_some() && against.is_none();
            let quote = if made_up_denial { None } else { rating.flagged_span };
            let found = quote.and_then(|quote| QuoteFinder::new([segment]).find(&quote));
            found.map_or_else(|| segment.span(), |found| found.span)
        });
        let denied = denial.is_some();
        let segment = segment.span();
        Self { index, risk, rationale, segment, flagged, against, denied, score: None }
    }

    fn scored(segment: &Segment, finding: Option<Verified>) -> Self {
        let clean = Self {
            index: segment.index,
            risk: Risk::None,
            rationale: "Nothing in it is at odds with the evidence.".into(),
            segment: segment.passage.span(),
            flagged: None,
            against: None,
            denied: false,
            score: None,
        };
        let Some(finding) = finding else { return clean };
        let severity = finding.severity(Severity::Critical);
        Self {
            risk: if severity == Severity::Critical { Risk::High } else { Risk::Unverifiable },
            rationale: finding.explanation,
            flagged: Some(finding.span),
            against: finding.against,
            score: Some((finding.risk, severity)),
            ..clean
        }
    }

    /// Whether it is flagged but not denied, so that other evidence might yet support it.
    pub fn lacks_support(&self) -> bool {
        self.flagged.is_some() && !self.denied
    }

    /// A window that lacks a claim says nothing against another window that supports it.
    fn over_all_windows(views: &[Self]) -> Option<Self> {
        let mildest = views.iter().min_by_key(|view| view.risk)?;
        let denials = views.iter().filter(|view| view.denied);
        let denial = denials.max_by_key(|view| (view.risk, view.against.is_some()));
        Some(match denial {
            None => mildest.clone(),
            Some(denial) if mildest.flagged.is_some() => denial.clone(),
            Some(denial) => Self {
                risk: Risk::Unverifiable,
                rationale: format!(
                    "One part of the evidence supports this and another contradicts it. {}",
                    denial.rationale
                ),
                ..denial.clone()
            },
        })
    }

    fn overall(&self) -> Overall {
        match self.risk {
            Risk::None | Risk::Low => Overall::Low,
            Risk::Unverifiable => Overall::Medium,
            Risk::High if self.against.is_none() => Overall::High,
            Risk::High => Overall::Critical,
        }
    }

    /// The segment as the check's own report lists it.
    fn listed(&self) -> Value {
        json!({
            "index": self.index,
            "start": self.segment.start,
            "end": self.segment.end,
            "text": self.segment.text,
            "rationale": self.rationale,
            "flagged_span": self.flagged.as_ref().map(|span| &span.text),
            "contradicting_evidence": self.against.as_ref().map(|quote| &quote.span.text),
            "risk_level": self.risk,
        })
    }

    fn into_finding(self) -> Option<Finding> {
        Some(Finding {
            check: Check::GROUNDING,
            judge: None,
            kind: self.risk.to_string(),
            severity: match (self.score, self.risk) {
                (Some((_, severity)), _) => severity,
                (None, Risk::High) => Severity::Critical,
                _ if self.denied => Severity::Major,
                _ => Severity::Minor,
            },
            risk: self.score.map(|(risk, _)| risk),
            explanation: self.rationale,
            span: self.flagged?,
            against: self.against.map(|quote| quote.against(Source::Evidence)),
        })
    }
}
