//! The threads that run the models. Requests take turns on them, a pair at a time, so a long text
//! uses every core and holds up no short one, and the pairs of several requests share a batch.
//! Bulk requests run only while no interactive one waits.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;

use veriqueue_model::Priority;

use crate::deberta::Deberta;

/// A larger batch is no faster, since the weights are then read too seldom to matter.
const BATCH_TOKENS: usize = 160;

/// A sequence's number and its logits.
pub type Computed = (usize, Vec<f32>);

/// How urgent a request is, and whether anybody still waits for it.
#[derive(Clone)]
pub struct Ticket {
    pub priority: Priority,
    /// The caller holds the `Arc`, and drops it once the results are not wanted.
    pub waiter: Weak<()>,
}

impl Ticket {
    pub fn is_wanted(&self) -> bool {
        self.waiter.strong_count() > 0
    }
}

struct ScoreRequest {
    network: Arc<Deberta>,
    /// Each with its number.
    sequences: VecDeque<(usize, Vec<u32>)>,
    results: Sender<Computed>,
    ticket: Ticket,
}

/// One sequence of a batch.
struct BatchItem {
    number: usize,
    tokens: Vec<u32>,
    results: Sender<Computed>,
}

#[derive(Default)]
struct RequestQueue {
    interactive: VecDeque<ScoreRequest>,
    bulk: VecDeque<ScoreRequest>,
    is_closed: bool,
}

impl RequestQueue {
    fn push(&mut self, request: ScoreRequest) {
        match request.ticket.priority {
            Priority::Interactive => self.interactive.push_back(request),
            Priority::Bulk => self.bulk.push_back(request),
        }
    }

    fn most_urgent(&mut self) -> &mut VecDeque<ScoreRequest> {
        if self.interactive.is_empty() { &mut self.bulk } else { &mut self.interactive }
    }
}

#[derive(Default)]
struct Shared {
    queue: Mutex<RequestQueue>,
    changed: Condvar,
}

/// Its threads end when it is dropped.
pub struct Cores(Arc<Shared>);

impl Cores {
    pub fn start(threads: usize) -> Self {
        let shared = Arc::new(Shared::default());
        for _ in 0..threads {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                while let Some((network, batch)) = shared.next_batch() {
                    run_batch(&network, &batch);
                }
            });
        }
        Self(shared)
    }

    /// The results come in any order, and stop early once they are not wanted.
    pub fn compute(
        &self,
        network: &Arc<Deberta>,
        sequences: VecDeque<(usize, Vec<u32>)>,
        ticket: &Ticket,
    ) -> Receiver<Computed> {
        let (results, computed) = channel();
        let network = Arc::clone(network);
        if !sequences.is_empty() {
            self.0.queue().push(ScoreRequest {
                network,
                sequences,
                results,
                ticket: ticket.clone(),
            });
            self.0.changed.notify_all();
        }
        computed
    }
}

impl Drop for Cores {
    fn drop(&mut self) {
        self.0.queue().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, RequestQueue> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// Waits for work, and takes sequences of one network from its requests in turn. `None` once
    /// the cores are closed.
    fn next_batch(&self) -> Option<(Arc<Deberta>, Vec<BatchItem>)> {
        let is_idle = |queue: &mut RequestQueue| queue.most_urgent().is_empty() && !queue.is_closed;
        let mut queue = self.changed.wait_while(self.queue(), is_idle).ok()?;
        let requests = queue.most_urgent();
        let network = Arc::clone(&requests.front()?.network);
        let mut batch = Vec::new();
        let mut batch_tokens = 0;
        while batch_tokens < BATCH_TOKENS
            && let Some(mut request) =
                requests.pop_front_if(|next| Arc::ptr_eq(&next.network, &network))
        {
            if !request.ticket.is_wanted() {
                continue;
            }
            let Some((number, tokens)) = request.sequences.pop_front() else { continue };
            batch_tokens += tokens.len();
            batch.push(BatchItem { number, tokens, results: request.results.clone() });
            if !request.sequences.is_empty() {
                requests.push_back(request);
            }
        }
        Some((network, batch))
    }
}

fn run_batch(network: &Deberta, batch: &[BatchItem]) {
    let sequences: Vec<_> = batch.iter().map(|item| item.tokens.as_slice()).collect();
    // After a panic the requests lack these results, and the thread goes on.
    let logits = catch_unwind(AssertUnwindSafe(|| network.logits(&sequences)));
    for (item, logits) in batch.iter().zip(logits.unwrap_or_default()) {
        // The request may have failed meanwhile.
        let _ = item.results.send((item.number, logits));
    }
}
