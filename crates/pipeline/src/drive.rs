//! Takes a run's requests to their clients, and the replies back to the run.

use std::pin::pin;

use futures::stream::{FuturesUnordered, StreamExt};
use veriqueue_model::Job;

use crate::ask::{Reply, Stop};
use crate::call::Caller;
use crate::outcome::{Delay, Outcome};
use crate::run::{Arena, PendingCall, Run, Step};
use crate::supervisor::{RunEvent, Supervisor};
use crate::terms::Terms;

impl Terms<'_> {
    /// Runs the job until it is decided, or has to be suspended.
    pub async fn run(&self, job: &Job, supervisor: &dyn Supervisor) -> Outcome {
        let arena = Arena::default();
        let mut run = Run::new(job, self, &arena);
        let caller = &Caller {
            evidence_sha256: run.evidence_sha256(),
            chain: self.single_role_chain(),
            ..Caller::new(supervisor, job.priority)
        };
        // Their futures are boxed, because each set keeps room for one more than it holds.
        let mut calls = FuturesUnordered::new();
        let mut records = FuturesUnordered::new();
        let mut interruption = pin!(supervisor.interruption());
        let outcome = 'run: loop {
            match run.step() {
                Step::Over(ending) => break run.into_outcome(ending),
                Step::Ask(pending_calls) => {
                    for pending in pending_calls {
                        calls.push(Box::pin(self.send(caller, pending)));
                    }
                }
            }
            let (pending, mut reply) = loop {
                tokio::select! {
                    biased;
                    () = &mut interruption => {
                        break 'run Outcome::Suspended(Delay::Halted, run.progress().into());
                    }
                    Some(()) = records.next() => {}
                    Some(answered) = calls.next() => break answered,
                }
            };
            let has_found = run.take_reply(pending, reply.as_mut().map_err(|stop| stop.clone()));
            let progress = has_found.then(|| Box::new(run.progress()));
            // Recording is not awaited here. It may queue behind one of the other calls, and those
            // go on only while this loop polls them.
            records.push(Box::pin(async move {
                if let Some(progress) = progress {
                    supervisor.record(RunEvent::Found(progress)).await;
                }
                if let Ok(reply) = reply {
                    caller.record(reply.record, reply.origin).await;
                }
            }));
        };
        drop(calls);
        while records.next().await.is_some() {}
        outcome
    }

    /// The first judge and its fallbacks, except any that is also the second judge or the
    /// generator.
    fn single_role_chain(&self) -> Vec<&str> {
        let has_no_other_role = |name: &&str| {
            self.second.iter().chain(&self.generator).all(|other| other.name() != *name)
        };
        self.chain.iter().map(|client| client.name()).filter(has_no_other_role).collect()
    }

    /// If the judge fails and another could take its place, a probe decides whether one does.
    async fn send<'a>(
        &self,
        caller: &Caller<'_>,
        mut pending: PendingCall<'a>,
    ) -> (PendingCall<'a>, Result<Reply, Stop>) {
        let mut reply = caller.fetch(&mut pending.ask).await;
        if let Err(Stop::Wait(Delay::Outage(outage) | Delay::Unavailable(outage))) = &reply
            && pending.has_alternative
            && let Some(client) =
                self.judges().chain(&self.generator).find(|client| client.name() == outage.judge)
            && !client.answers_probe().await
        {
            reply = Err(Delay::Paused(outage.clone()).into());
        }
        (pending, reply)
    }
}
