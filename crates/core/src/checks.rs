//! The checks, each as a plan of requests, a reading of each reply, and a conclusion.

mod contradiction;
mod drift;
mod grounding;
mod material;

pub use contradiction::Contradiction;
pub use drift::Drift;
pub use grounding::Grounding;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Check, Finding, Flaw, FlawKind, Job, Source, Stakes, Verdict, Windowed};

/// What is checked: a job's own text, or a mended one.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub job: &'a Job,
    pub text: &'a str,
    pub stakes: Stakes,
    pub segments_per_call: usize,
}

/// One thing to ask a model.
pub trait Request: Send + Sync {
    type Answer: Send;

    /// The JSON document of the first user message.
    fn material(&self) -> String;

    /// Checks what the schema cannot in a reply that fits it, and locates its quotes.
    fn read(&self, json: &str) -> Result<Self::Answer, Flaw>;

    /// The tokens of a usual reply, for estimates.
    fn usual_reply_tokens(&self) -> u64 {
        150
    }
}

/// A kind of request whose answers add up to one check.
pub trait Examination<'a>: Request + Sized {
    const CHECK: Check;

    /// Requests that cover the whole subject, each with at most about `room` bytes of material.
    fn plan(subject: Subject<'a>, room: usize) -> Result<Plan<Self>, NoRoom>;

    /// `answers` are in the order of the plan's requests.
    fn conclude(subject: Subject<'a>, answers: Vec<Self::Answer>) -> Conclusion;
}

pub struct Plan<R> {
    pub requests: Vec<R>,
    pub windowed: Vec<Windowed>,
}

impl<'a, R: Examination<'a>> Plan<R> {
    fn new(requests: Vec<R>, windows: &[(Source, usize)]) -> Self {
        let several = windows.iter().filter(|(_, windows)| *windows > 1);
        let windowed = |&(source, windows)| Windowed { check: R::CHECK, source, windows };
        Self { requests, windowed: several.map(windowed).collect() }
    }
}

/// What every request must repeat leaves no room for the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "the prompt, the question and the sources' reliability leave no room in the judge's window"
)]
pub struct NoRoom;

/// What one check found.
#[derive(Debug, Clone, PartialEq)]
pub struct Conclusion {
    pub findings: Vec<Finding>,
    /// The check's own report.
    pub result: Value,
    /// The best verdict that the job can have, whatever the thresholds.
    pub at_best: Verdict,
    pub wants_regeneration: bool,
}

impl Conclusion {
    fn new(findings: Vec<Finding>, result: Value) -> Self {
        Self { findings, result, at_best: Verdict::Pass, wants_regeneration: false }
    }
}

/// Reads from the reply's own text, where a repeated key is an error and cannot hide a finding.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Flaw> {
    serde_json::from_str(json).map_err(|error| Flaw::new(FlawKind::OffSchema, error.to_string()))
}

/// Puts `items` in the order of `asked`, if each of those indexes is answered exactly once.
pub(crate) fn one_each<T>(
    mut items: Vec<T>,
    asked: std::ops::Range<usize>,
    index: impl Fn(&T) -> usize,
) -> Result<Vec<T>, Flaw> {
    items.sort_by_key(&index);
    if items.iter().map(&index).eq(asked.clone()) {
        return Ok(items);
    }
    let answered: Vec<_> = items.iter().map(index).collect();
    let asked: Vec<_> = asked.collect();
    let error = format!("answer each of the indexes {asked:?} once; the reply has {answered:?}");
    Err(Flaw::new(FlawKind::Incomplete, error))
}

fn not_found(field: &str, quote: &str, source: &str) -> String {
    format!("{field}: {} is not in {source}; copy the words exactly", Value::from(quote))
}

/// One summary for several windows: the distinct ones of those with findings, else the first.
fn summary<'a>(windows: impl Iterator<Item = (&'a str, bool)> + Clone) -> String {
    let faulty = windows.clone().filter(|(_, faulty)| *faulty);
    let mut summaries: Vec<_> = faulty.map(|(summary, _)| summary).collect();
    summaries.dedup();
    if summaries.is_empty() {
        summaries.extend(windows.map(|(summary, _)| summary).next());
    }
    summaries.join(" ")
}
