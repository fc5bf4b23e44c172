//! What the registry knows of one check.

use std::sync::Arc;

use veriqueue_model::{Check, Job, Severity, Stakes};

use crate::Wording;
use crate::plan::{CheckPlan, NoRoom};

/// What is checked: a job's own text, or a mended one.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub job: &'a Job,
    pub text: &'a str,
    pub stakes: Stakes,
    pub segments_per_call: usize,
    /// Whether a claim that the evidence merely lacks is a fault. Otherwise only one that conflicts
    /// with it is, or one that something was done with a tool.
    pub needs_support: bool,
    /// From this risk on, a finding of the local judge holds the text back.
    pub holding_risk: f64,
}

/// A check's plan, unless the judge's window is too small for any.
pub(crate) type PlanResult<'a> = Result<Box<dyn CheckPlan + 'a>, NoRoom>;
type Begin = dyn for<'a> Fn(Subject<'a>, usize) -> PlanResult<'a> + Send + Sync;
type BeginScored = for<'a> fn(Subject<'a>) -> Box<dyn CheckPlan + 'a>;

/// One check: when it applies, and how its requests are planned.
#[derive(Clone)]
pub struct Definition {
    pub name: Check,
    /// `None` for a check that needs no judge.
    pub wording: Option<Wording>,
    /// The user's own part of the check: a rule, which follows the instructions, or a pattern.
    pub own_words: String,
    /// Set where the user chose it, and not the judge.
    pub severity: Option<Severity>,
    /// Which of [`Check::USUAL`] has the same material and reply as this check. The local judge
    /// answers only those three, so it skips a check with no shape.
    pub shape: Option<Check>,
    /// Whether it runs on a job when no checks are named.
    pub by_default: fn(&Job) -> bool,
    /// Why it cannot run on a job, given whether it is the only check.
    pub obstacle: fn(&Job, bool) -> Option<&'static str>,
    pub(crate) begin: Arc<Begin>,
    /// How the local judge is asked. Every check that has a shape has this too.
    pub(crate) begin_scored: Option<BeginScored>,
}

impl Definition {
    /// A check that runs only when it is named, on any job.
    pub(crate) fn new(
        name: Check,
        wording: Option<Wording>,
        begin: impl for<'a> Fn(Subject<'a>, usize) -> PlanResult<'a> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            wording,
            own_words: String::new(),
            severity: None,
            shape: None,
            by_default: |_| false,
            obstacle: |_, _| None,
            begin: Arc::new(begin),
            begin_scored: None,
        }
    }

    /// Plans requests that cover the subject, each with at most about `room` bytes of material.
    pub fn begin<'a>(&self, subject: Subject<'a>, room: usize) -> PlanResult<'a> {
        (self.begin)(subject, room)
    }

    /// Plans the check for the local judge, which takes the whole job and has no window.
    pub fn begin_local<'a>(&self, subject: Subject<'a>) -> PlanResult<'a> {
        match self.begin_scored {
            Some(begin) => Ok(begin(subject)),
            None => self.begin(subject, usize::MAX),
        }
    }
}

/// Why a check that needs sources cannot run.
pub(crate) fn lack_of_evidence(job: &Job, _is_only_check: bool) -> Option<&'static str> {
    match job.evidence {
        None => Some("the job has no evidence"),
        Some(_) => job.found_nothing().then_some("the evidence is blank"),
    }
}
