//! Takes a run's requests to their clients, and the replies back to the run.

use std::pin::pin;

use futures::stream::{FuturesUnordered, StreamExt};
use veriqueue_core::Job;

use crate::ask::{Reply, Stop};
use crate::call::Caller;
use crate::outcome::{Delay, Outcome};
use crate::run::{Arena, Order, Run, Step};
use crate::supervisor::Supervisor;
use crate::terms::Terms;

impl Terms<'_> {
    /// Runs the job until it is decided, or has to be put down.
    pub async fn run(&self, job: &Job, supervisor: &dyn Supervisor) -> Outcome {
        let arena = Arena::default();
        let mut run = Run::new(job, self, &arena);
        let (evidence_sha256, earlier) = (run.evidence_sha256(), supervisor.earlier());
        let has_one_part =
            |name: &&str| self.second.iter().chain(&self.generator).all(|it| it.name() != *name);
        let chain = self.chain.iter().map(|client| client.name()).filter(has_one_part).collect();
        let caller =
            &Caller { evidence_sha256, earlier, chain, ..Caller::new(supervisor, job.priority) };
        // Their futures are boxed, because each set keeps room for one more than it holds.
        let (mut calls, mut records) = (FuturesUnordered::new(), FuturesUnordered::new());
        let mut interruption = pin!(supervisor.interruption());
        let outcome = 'run: loop {
            match run.step() {
                Step::Over(outcome) => break outcome,
                Step::Ask(orders) => {
                    calls.extend(orders.into_iter().map(|order| Box::pin(self.send(caller, order))))
                }
            }
            let (order, mut reply) = loop {
                tokio::select! {
                    biased;
                    () = &mut interruption => break 'run Outcome::Suspended(Delay::Halted, run.progress().into()),
                    Some(()) = records.next() => {}
                    Some(answered) = calls.next() => break answered,
                }
            };
            let has_found = run.take_reply(order, reply.as_mut().map_err(|stop| stop.clone()));
            let progress = has_found.then(|| Box::new(run.progress()));
            // Beside the other calls, which may be waiting for the very queue that this joins.
            records.push(Box::pin(async move {
                if let Some(progress) = progress {
                    supervisor.keep(*progress).await;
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

    async fn send<'a>(
        &self,
        caller: &Caller<'_>,
        mut order: Order<'a>,
    ) -> (Order<'a>, Result<Reply, Stop>) {
        let mut reply = caller.fetch(&mut order.ask).await;
        if let Err(Stop::Outage(outage) | Stop::Unavailable(outage)) = &reply
            && order.has_alternative
            && let Some(client) =
                self.judges().chain(&self.generator).find(|client| client.name() == outage.judge)
            && !client.answers().await
        {
            reply = Err(Stop::Paused(outage.clone()));
        }
        (order, reply)
    }
}
