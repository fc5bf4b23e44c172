//! One check of one text: its requests, the answers so far, and what they add up to.

use serde_json::Value;
use veriqueue_model::{Finding, Source, Verdict};

use crate::Flaw;

const USUAL_REPLY_TOKENS: u64 = 150;

/// One thing to ask a model.
pub trait Request: Send + Sync {
    type Answer: Clone + Send + Sync;

    /// The JSON document of the first user message.
    fn material(&self) -> String;

    /// Checks what the schema cannot in a reply that fits it, and locates its quotes.
    fn read(&self, json: &str) -> Result<Self::Answer, Flaw>;

    /// The tokens of a usual reply, for estimates.
    fn usual_reply_tokens(&self) -> u64 {
        USUAL_REPLY_TOKENS
    }
}

/// The requests of one check of one text. They are numbered from 0, and may be answered in any
/// order.
pub trait CheckPlan: Send + Sync {
    fn requests(&self) -> usize;

    fn material(&self, request: usize) -> String;

    fn usual_reply_tokens(&self, request: usize) -> u64;

    /// Takes the answer to a request, unless something is wrong with it.
    fn accept(&mut self, request: usize, json: &str) -> Result<(), Flaw>;

    /// Once all requests are answered, adds those that the answers call for.
    fn follow_up(&mut self);

    /// What the answers so far show.
    fn conclude(&self) -> Conclusion;
}

type Conclude<'a, A> = Box<dyn Fn(Vec<A>) -> Conclusion + Send + Sync + 'a>;
type FollowUp<'a, R> = Box<dyn FnOnce(Vec<<R as Request>::Answer>) -> Vec<R> + Send + Sync + 'a>;

/// A plan whose requests are all of one kind. Its answers come in the order of its requests.
pub(crate) struct RequestPlan<'a, R: Request> {
    requests: Vec<(R, Option<R::Answer>)>,
    conclude: Conclude<'a, R::Answer>,
    follow_up: Option<FollowUp<'a, R>>,
    windows: Vec<(Source, usize)>,
}

impl<'a, R: Request + 'a> RequestPlan<'a, R> {
    pub fn new(
        requests: Vec<R>,
        conclude: impl Fn(Vec<R::Answer>) -> Conclusion + Send + Sync + 'a,
    ) -> Self {
        let requests = requests.into_iter().map(|request| (request, None)).collect();
        Self { requests, conclude: Box::new(conclude), follow_up: None, windows: Vec::new() }
    }

    /// `more` makes further requests of the answers to the first ones.
    pub fn with_follow_up(
        self,
        more: impl FnOnce(Vec<R::Answer>) -> Vec<R> + Send + Sync + 'a,
    ) -> Self {
        Self { follow_up: Some(Box::new(more)), ..self }
    }

    /// Finishes the plan. `windows` says in how many parts each input is read, for the report.
    pub fn into_plan(self, windows: &[(Source, usize)]) -> Box<dyn CheckPlan + 'a> {
        let windows = windows.iter().copied().filter(|(_, windows)| *windows > 1).collect();
        Box::new(Self { windows, ..self })
    }
}

impl<R: Request> RequestPlan<'_, R> {
    fn answers(&self) -> Vec<R::Answer> {
        self.requests.iter().filter_map(|(_, answer)| answer.clone()).collect()
    }
}

impl<R: Request> CheckPlan for RequestPlan<'_, R> {
    fn requests(&self) -> usize {
        self.requests.len()
    }

    fn material(&self, request: usize) -> String {
        self.requests[request].0.material()
    }

    fn usual_reply_tokens(&self, request: usize) -> u64 {
        self.requests[request].0.usual_reply_tokens()
    }

    fn accept(&mut self, request: usize, json: &str) -> Result<(), Flaw> {
        let (request, answer) = &mut self.requests[request];
        *answer = Some(request.read(json)?);
        Ok(())
    }

    fn follow_up(&mut self) {
        if let Some(follow_up) = self.follow_up.take() {
            let more = follow_up(self.answers());
            self.requests.extend(more.into_iter().map(|request| (request, None)));
        }
    }

    fn conclude(&self) -> Conclusion {
        Conclusion { windows: self.windows.clone(), ..(self.conclude)(self.answers()) }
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
    /// Each input that took several windows, and how many.
    pub windows: Vec<(Source, usize)>,
    /// From a judge that gives scores, the highest of any statement.
    pub risk: Option<f64>,
    /// Why the judge could not read all of the job, for the report's notes.
    pub caveat: Option<String>,
}

impl Conclusion {
    pub fn new(findings: Vec<Finding>, result: Value) -> Self {
        Self {
            findings,
            result,
            at_best: Verdict::Pass,
            wants_regeneration: false,
            windows: Vec::new(),
            risk: None,
            caveat: None,
        }
    }
}

/// One summary for several windows: the distinct ones of those with findings, else the first.
pub(crate) fn summary<'a>(windows: impl Iterator<Item = (&'a str, bool)> + Clone) -> String {
    let faulty = windows.clone().filter(|(_, faulty)| *faulty);
    let mut summaries: Vec<_> = faulty.map(|(summary, _)| summary).collect();
    summaries.dedup();
    if summaries.is_empty() {
        summaries.extend(windows.map(|(summary, _)| summary).next());
    }
    summaries.join(" ")
}
