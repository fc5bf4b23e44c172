//! Turns many small requests into few large ones, with no wait when there is only one.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use veriqueue_metrics::Metrics;
use veriqueue_model::Priority;

const MOST_IN_A_GROUP: usize = 512;
const MOST_BYTES_IN_A_GROUP: usize = 8 << 20;

/// What a grouper does, for `/healthz` to name, and the size of each request.
pub struct Task<Request>(pub &'static str, pub fn(&Request) -> usize);

/// Handles requests in order, a group at a time: whatever came while it was busy with the last.
pub struct Grouper<Request, Answer>(mpsc::Sender<(Request, oneshot::Sender<Answer>)>);

impl<Request: Send + 'static, Answer: Send + 'static> Grouper<Request, Answer> {
    /// `handle` is given a clone of `state` with each group, and gives one answer for each request.
    pub fn start<State: Clone + Send + 'static, Handling>(
        Task(task, bytes): Task<Request>,
        metrics: &Arc<Metrics>,
        state: &State,
        handle: impl Fn(State, Vec<Request>) -> Handling + Send + 'static,
    ) -> Self
    where
        Handling: Future<Output = Vec<Answer>> + Send,
    {
        let state = state.clone();
        let metrics = metrics.clone();
        let (sender, mut receiver) = mpsc::channel(2 * MOST_IN_A_GROUP);
        tokio::spawn(async move {
            let mut waiting: Vec<(Request, oneshot::Sender<Answer>)> = Vec::new();
            while !waiting.is_empty() || receiver.recv_many(&mut waiting, MOST_IN_A_GROUP).await > 0
            {
                let size = group_size(waiting.iter().map(|(request, _)| bytes(request)));
                let (requests, askers): (_, Vec<_>) = waiting.drain(..size).unzip();
                let _turn = metrics.vitals.turn(task);
                let handling = handle(state.clone(), requests);
                for (asker, answer) in askers.into_iter().zip(handling.await) {
                    asker.send(answer).ok();
                }
            }
        });
        Self(sender)
    }

    pub async fn ask(&self, request: Request) -> Answer {
        // Without its grouper the worker can finish nothing, and the fleet must see it as dead.
        self.tell(request).await.await.unwrap_or_else(|_| std::process::abort())
    }

    /// Queues a request, which is handled whether or not anybody waits for the answer.
    pub async fn tell(&self, request: Request) -> oneshot::Receiver<Answer> {
        let (asker, answer) = oneshot::channel();
        self.0.send((request, asker)).await.ok();
        answer
    }
}

/// How many of the first requests fit in a group. One that is too large goes alone.
fn group_size(sizes: impl Iterator<Item = usize>) -> usize {
    let mut sum = 0;
    let fitting = sizes.take_while(|size| {
        sum += size;
        sum <= MOST_BYTES_IN_A_GROUP
    });
    fitting.count().max(1)
}

/// One of something for each priority, so that an interactive job joins no bulk group.
pub struct ByPriority<T>([T; 2]);

impl<T> ByPriority<T> {
    pub fn new(make: impl Fn(Priority) -> T) -> Self {
        Self([Priority::Bulk, Priority::Interactive].map(make))
    }

    pub fn of(&self, priority: Priority) -> &T {
        &self.0[usize::from(priority == Priority::Interactive)]
    }
}
