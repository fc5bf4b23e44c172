//! What the local judge's answers about a job would come to under another `thresholds.risk`.

use veriqueue_model::verdict::{Fate, decide};
use veriqueue_model::{CallRecord, CallResult, Job, Report};

use crate::ask::Reply;
use crate::outcome::Outcome;
use crate::run::{Arena, Run, Step};
use crate::supervisor::ReplyOrigin;
use crate::terms::Terms;

impl Terms<'_> {
    /// The first judge's report at this bound, from the `calls` of an earlier run of the job. It is
    /// the real pipeline that decides, so the setting will do the same. `None` unless the first judge
    /// is local and answered every check.
    pub fn report_at_bound(&self, job: &Job, bound: f64, calls: &[CallRecord]) -> Option<Report> {
        if !self.first_judge().is_local() {
            return None;
        }
        let mut terms = self.clone();
        terms.policy.thresholds.risk = Some(bound);
        terms.second = None;
        let arena = Arena::default();
        let mut run = Run::new(job, &terms, &arena);
        // The local judge gets one request for each check, so one step has them all.
        let pending_calls = match run.step() {
            Step::Ask(pending_calls) => pending_calls,
            Step::Over(ending) => {
                return match run.into_outcome(ending) {
                    Outcome::Finished(report) => Some(*report),
                    Outcome::Suspended(..) => None,
                };
            }
        };
        for pending in pending_calls {
            let answers_it = |call: &&CallRecord| {
                call.result == CallResult::Valid
                    && call.judge == pending.ask.client.name()
                    && call.check == pending.ask.prompt.task
                    && call.text_sha256 == pending.ask.text_sha256
            };
            let record = calls.iter().find(answers_it)?.clone();
            run.take_reply(pending, Ok(&mut Reply::kept(record, ReplyOrigin::Earlier)));
        }
        Some(decide(run.progress(), Fate::Done))
    }

    pub fn holding_risk(&self) -> f64 {
        self.policy.thresholds.holding_risk()
    }
}
