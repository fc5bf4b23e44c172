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
    /// Runs the job until it is decided, or has to be put down.
    pub async fn run(&self, job: &Job, supervisor: &dyn Supervisor) -> Outcome {
        let arena = Arena::default();
        let mut run = Run::new(job, self, &arena);
        let caller = &Caller {
            evidence_sha256: run.evidence_sha256(),
            chain: self.chain_without_other_parts(),
            ..Caller::new(supervisor, job.priority)
        };
        // Their futures are boxed, because each set keeps room for one more than it holds.
        let (mut calls, mut records) = (FuturesUnordered::new(), FuturesUnordered::new());
        let mut interruption = pin!(supervisor.interruption());
        let outcome = 'run: loop {
            match run.step() {
                Step::Over(outcome) => break outcome,
                Step::Ask(pending_calls) => calls.extend(
                    pending_calls.into_iter().map(|pending| Box::pin(self.send(caller, pending))),
                ),
            }
            let (pending, mut reply) = loop {
                tokio::select! {
                    biased;
                    () = &mut interruption => break 'run Outcome::Suspended(Delay::Halted, run.progress().into()),
                    Some(()) = records.next() => {}
                    Some(answered) = calls.next() => break answered,
                }
            };
            let has_found = run.take_reply(pending, reply.as_mut().map_err(|stop| stop.clone()));
            let progress = has_found.then(|| Box::new(run.progress()));
            // Beside the other calls, which may be waiting for the very queue that this joins.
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

    /// The first judge and its fallbacks, but for any that is also the second judge or the generator.
    fn chain_without_other_parts(&self) -> Vec<&str> {
        let has_no_other_part =
            |name: &&str| self.second.iter().chain(&self.generator).all(|it| it.name() != *name);
        self.chain.iter().map(|client| client.name()).filter(has_no_other_part).collect()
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
            && !client.answers().await
        {
            reply = Err(Delay::Paused(outage.clone()).into());
        }
        (pending, reply)
    }
}
