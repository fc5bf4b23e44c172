//! Turns many small requests into few large ones. A request to an idle grouper waits for nothing.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};
use veriqueue_metrics::Metrics;
use veriqueue_model::Priority;

const MOST_IN_A_GROUP: usize = 256;
const MOST_BYTES_IN_A_GROUP: usize = 8 << 20;

const LONGEST_INTERVAL: Duration = Duration::from_millis(40);
const SLOTS_FOR_LONGEST_INTERVAL: f64 = 500.0;

/// The least time from the start of one group to the start of the next, unless that one is full.
///
/// Much of what a group costs the servers is the same for any size, so bulk jobs wait a little for
/// company. A waiting job fills a slot. A worker with few slots usually has a quick judge, and would
/// lose much of its rate, so the interval falls steeply with their number.
pub fn group_interval(priority: Priority, concurrency: usize) -> Duration {
    let share = (concurrency as f64 / SLOTS_FOR_LONGEST_INTERVAL).min(1.0);
    match priority {
        Priority::Bulk => LONGEST_INTERVAL.mul_f64(share * share),
        Priority::Interactive => Duration::ZERO,
    }
}

/// What a grouper does, and how it forms its groups.
pub struct Task<Request> {
    /// For `/healthz` to name if a group is stuck.
    pub name: &'static str,
    pub bytes: fn(&Request) -> usize,
    pub interval: Duration,
}

impl<Request> Task<Request> {
    /// A task whose requests are too small for their size to matter.
    pub fn small(name: &'static str, interval: Duration) -> Self {
        Self { name, bytes: |_| 0, interval }
    }
}

struct Asked<Request, Answer> {
    request: Request,
    answer_to: oneshot::Sender<Answer>,
}

/// Handles requests in order, a group at a time: whatever came since the last group began.
pub struct Grouper<Request, Answer>(mpsc::Sender<Asked<Request, Answer>>);

impl<Request: Send + 'static, Answer: Send + 'static> Grouper<Request, Answer> {
    /// `handle` is given a clone of `state` with each group, and gives one answer for each request.
    pub fn start<State: Clone + Send + 'static, Handling>(
        task: Task<Request>,
        metrics: &Arc<Metrics>,
        state: &State,
        handle: impl Fn(State, Vec<Request>) -> Handling + Send + 'static,
    ) -> Self
    where
        Handling: Future<Output = Vec<Answer>> + Send,
    {
        let state = state.clone();
        let metrics = metrics.clone();
        let (sender, receiver) = mpsc::channel(4 * MOST_IN_A_GROUP);
        let mut line = Line { task, receiver, waiting: Vec::new(), next_start: Instant::now() };
        tokio::spawn(async move {
            while let Some((requests, askers)) = line.next_group().await {
                let _turn = metrics.vitals.turn(line.task.name);
                let answers = handle(state.clone(), requests).await;
                for (asker, answer) in askers.into_iter().zip(answers) {
                    asker.send(answer).ok();
                }
            }
        });
        Self(sender)
    }

    pub async fn ask(&self, request: Request) -> Answer {
        let answer = self.tell(request).await;
        // Without its grouper the worker can finish nothing, and the fleet must see it as dead.
        answer.await.unwrap_or_else(|_| std::process::abort())
    }

    /// Queues a request, which is handled whether or not anybody waits for the answer.
    pub async fn tell(&self, request: Request) -> oneshot::Receiver<Answer> {
        let (answer_to, answer) = oneshot::channel();
        self.0.send(Asked { request, answer_to }).await.ok();
        answer
    }
}

/// The requests that are not yet in a group.
struct Line<Request, Answer> {
    task: Task<Request>,
    receiver: mpsc::Receiver<Asked<Request, Answer>>,
    /// Those that have been taken from the channel.
    waiting: Vec<Asked<Request, Answer>>,
    next_start: Instant,
}

impl<Request, Answer> Line<Request, Answer> {
    /// The requests, and where each one's answer goes. `None` once the grouper is dropped.
    async fn next_group(&mut self) -> Option<(Vec<Request>, Vec<oneshot::Sender<Answer>>)> {
        if self.waiting.is_empty() && !self.take_more().await {
            return None;
        }
        while self.waiting.len() < MOST_IN_A_GROUP && Instant::now() < self.next_start {
            if timeout_at(self.next_start, self.take_more()).await != Ok(true) {
                break;
            }
        }
        self.next_start = Instant::now() + self.task.interval;
        let size = group_size(self.waiting.iter().map(|asked| (self.task.bytes)(&asked.request)));
        Some(self.waiting.drain(..size).map(|asked| (asked.request, asked.answer_to)).unzip())
    }

    /// Waits for a request, and takes all that a group has room for. False if no more can come.
    async fn take_more(&mut self) -> bool {
        let room = MOST_IN_A_GROUP - self.waiting.len();
        self.receiver.recv_many(&mut self.waiting, room).await > 0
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
pub struct ByPriority<T> {
    bulk: T,
    interactive: T,
}

impl<T> ByPriority<T> {
    pub fn new(make: impl Fn(Priority) -> T) -> Self {
        Self { bulk: make(Priority::Bulk), interactive: make(Priority::Interactive) }
    }

    pub fn of(&self, priority: Priority) -> &T {
        match priority {
            Priority::Bulk => &self.bulk,
            Priority::Interactive => &self.interactive,
        }
    }
}
