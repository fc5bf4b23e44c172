//! Runs a text's checks side by side, and sets the verdict.

use futures::future::{BoxFuture, FutureExt, join_all};
use futures::stream::{FuturesUnordered, StreamExt};
use veriqueue_core::checks::{
    Conclusion, Contradiction, Drift, Examination, Grounding, Request, Subject,
};
use veriqueue_core::{
    Check, Finding, Job, Prompt, Reason, Skipped, Stakes, Tokens, Turn, Verdict, Windowed,
};

use crate::Profile;
use crate::call::{Caller, Stop};
use crate::judge::Judge;
use crate::prompts::Prompts;
use crate::window::{USUAL_BYTES_A_TOKEN, prompt_tokens};

/// So that one long text takes about as much of a rate limit as a few short ones.
const CALLS_AT_ONCE_A_CHECK: usize = 4;

/// What is to be done with one job.
pub(crate) struct Pipeline<'a> {
    pub job: &'a Job,
    pub judge: &'a Judge,
    pub profile: &'a Profile,
    pub prompts: &'a Prompts,
    pub stakes: Stakes,
    pub checks: Vec<Check>,
    pub skipped: Vec<Skipped>,
}

/// What came of checking one text.
#[derive(Default)]
pub(crate) struct Checked {
    pub conclusions: Vec<(Check, Conclusion)>,
    pub findings: Vec<Finding>,
    pub windowed: Vec<Windowed>,
    /// Of the checks that did not finish, the reason that matters most to the caller.
    pub stop: Option<Stop>,
}

impl Checked {
    pub fn wants_regeneration(&self) -> bool {
        self.conclusions.iter().any(|(_, conclusion)| conclusion.wants_regeneration)
    }
}

type Examined = Result<(Conclusion, Vec<Windowed>), Stop>;

impl<'a> Pipeline<'a> {
    pub fn new(job: &'a Job, judge: &'a Judge, profile: &'a Profile, prompts: &'a Prompts) -> Self {
        let (checks, skipped) = select_checks(job, profile);
        let stakes = profile.stakes.max(job.stakes.unwrap_or_default());
        Self { job, judge, profile, prompts, stakes, checks, skipped }
    }

    fn subject<'t>(&'t self, text: &'t str) -> Subject<'t> {
        let segments_per_call = self.judge.settings.segments_per_call;
        Subject { job: self.job, text, stakes: self.stakes, segments_per_call }
    }

    /// One check's failure cancels no other: each call that was admitted must be recorded.
    pub async fn check(&self, caller: &Caller<'_>, text: &str) -> Checked {
        let subject = self.subject(text);
        let mut running: Vec<BoxFuture<Examined>> = Vec::new();
        for &check in &self.checks {
            let prompt = self.prompts.get(check);
            running.push(match check {
                Check::Contradiction => examine::<Contradiction>(caller, prompt, subject).boxed(),
                Check::Drift => examine::<Drift>(caller, prompt, subject).boxed(),
                Check::Grounding => examine::<Grounding>(caller, prompt, subject).boxed(),
            });
        }
        let mut checked = Checked::default();
        for (examined, &check) in join_all(running).await.into_iter().zip(&self.checks) {
            match examined {
                Ok((mut conclusion, windowed)) => {
                    checked.findings.append(&mut conclusion.findings);
                    checked.windowed.extend(windowed);
                    checked.conclusions.push((check, conclusion));
                }
                Err(stop) => keep_gravest(&mut checked.stop, stop),
            }
        }
        checked
    }

    pub fn verdict(&self, checked: &Checked) -> Verdict {
        let floors = checked.conclusions.iter().map(|(_, conclusion)| conclusion.at_best);
        let partly_checked = checked.stop.is_some() || !self.skipped.is_empty();
        let only_screened = self.judge.is_local() && self.stakes == Stakes::High;
        let floor = if partly_checked || only_screened { Verdict::Review } else { Verdict::Pass };
        floors.chain(checked.findings.iter().map(|f| self.verdict_of(f))).fold(floor, Verdict::max)
    }

    pub fn verdict_of(&self, finding: &Finding) -> Verdict {
        self.profile.thresholds.verdict(finding.severity, self.stakes)
    }

    /// The tokens of each call, if every reply is valid at once.
    pub fn expected_calls(&self) -> Vec<Tokens> {
        let subject = self.subject(&self.job.text);
        let calls = self.checks.iter().flat_map(|&check| match check {
            Check::Contradiction => self.expected::<Contradiction>(subject),
            Check::Drift => self.expected::<Drift>(subject),
            Check::Grounding => self.expected::<Grounding>(subject),
        });
        calls.collect()
    }

    fn expected<'t, E: Examination<'t>>(&self, subject: Subject<'t>) -> Vec<Tokens> {
        let prompt = self.prompts.get(E::CHECK);
        let plan = E::plan(subject, self.judge.window().room(prompt));
        let tokens = |request: E| Tokens {
            input: (prompt_tokens(prompt) + request.material().len() / USUAL_BYTES_A_TOKEN) as u64,
            output: request.usual_reply_tokens(),
            ..Tokens::default()
        };
        plan.into_iter().flat_map(|plan| plan.requests).map(tokens).collect()
    }
}

fn select_checks(job: &Job, profile: &Profile) -> (Vec<Check>, Vec<Skipped>) {
    let named = job.checks.as_ref().or(profile.checks.as_ref());
    let applies = |check: &Check| match (named, check) {
        (Some(named), _) => named.contains(check),
        (None, Check::Contradiction) => true,
        (None, Check::Drift) => job.history().iter().any(Turn::is_assistant),
        (None, Check::Grounding) => job.evidence.is_some(),
    };
    let (mut checks, mut skipped) = (Vec::new(), Vec::new());
    for check in Check::ALL.iter().copied().filter(applies) {
        let is_only_check = named.is_some_and(|named| named.iter().all(|other| *other == check));
        let reason = match check {
            Check::Drift if job.history.is_none() && is_only_check => "the job has no history",
            Check::Grounding if job.evidence.is_none() => "the job has no evidence",
            Check::Grounding
                if job.evidence().iter().all(|source| source.text.trim().is_empty()) =>
            {
                "the evidence is blank"
            }
            _ => {
                checks.push(check);
                continue;
            }
        };
        skipped.push(Skipped { check, reason: reason.into() });
    }
    (checks, skipped)
}

/// Runs one check, in smaller windows each time the provider says that a prompt is too long.
async fn examine<'t, E: Examination<'t>>(
    caller: &Caller<'_>,
    prompt: &Prompt,
    subject: Subject<'t>,
) -> Examined {
    let mut window = caller.judge.window();
    loop {
        let plan = E::plan(subject, window.room(prompt))
            .map_err(|no_room| Stop::dead(Reason::TooLarge, prompt, no_room))?;
        match ask_all(caller, prompt, &plan.requests, window.output_cap()).await {
            Ok(answers) => {
                // Only a window that worked is kept, so one hopeless job cannot shrink it for all.
                caller.judge.remember(window);
                return Ok((E::conclude(subject, answers), plan.windowed));
            }
            Err(Stop::TooLong { material, stated }) => {
                window = window.shrunk(prompt, material, stated)
            }
            Err(stop) => return Err(stop),
        }
    }
}

/// After a failure no more requests start, and those under way are waited for.
async fn ask_all<R: Request>(
    caller: &Caller<'_>,
    prompt: &Prompt,
    requests: &[R],
    output_cap: usize,
) -> Result<Vec<R::Answer>, Stop> {
    let mut waiting = requests.iter().enumerate();
    let mut running = FuturesUnordered::new();
    let (mut answers, mut stop) = (Vec::with_capacity(requests.len()), None);
    loop {
        while stop.is_none()
            && running.len() < CALLS_AT_ONCE_A_CHECK
            && let Some((at, request)) = waiting.next()
        {
            running
                .push(Box::pin(async move { (at, caller.ask(prompt, request, output_cap).await) }));
        }
        match running.next().await {
            Some((at, Ok(answer))) => answers.push((at, answer)),
            Some((_, Err(new))) => keep_gravest(&mut stop, new),
            None => break,
        }
    }
    answers.sort_by_key(|(at, _)| *at);
    stop.map_or_else(|| Ok(answers.into_iter().map(|(_, answer)| answer).collect()), Err)
}

/// What stops every job comes first. A job that is sure to die is not worth trying again.
fn keep_gravest(kept: &mut Option<Stop>, new: Stop) {
    let gravity = |stop: &Stop| match stop {
        Stop::TooLong { .. } => 0,
        Stop::Unavailable(_) => 1,
        Stop::Dead(_) => 2,
        Stop::Outage(_) => 3,
        Stop::Halted => 4,
    };
    if kept.as_ref().is_none_or(|kept| gravity(&new) > gravity(kept)) {
        *kept = Some(new);
    }
}
