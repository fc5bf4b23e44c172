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
    /// Dangles once the results are not wanted.
    pub waiter: Weak<()>,
}

impl Ticket {
    pub fn is_wanted(&self) -> bool {
        self.waiter.strong_count() > 0
    }
}

struct Request {
    network: Arc<Deberta>,
    sequences: VecDeque<(usize, Vec<u32>)>,
    results: Sender<Computed>,
    ticket: Ticket,
}

#[derive(Default)]
struct Queue {
    interactive: VecDeque<Request>,
    bulk: VecDeque<Request>,
    is_closed: bool,
}

impl Queue {
    fn push(&mut self, request: Request) {
        match request.ticket.priority {
            Priority::Interactive => self.interactive.push_back(request),
            Priority::Bulk => self.bulk.push_back(request),
        }
    }

    fn most_urgent(&mut self) -> &mut VecDeque<Request> {
        if self.interactive.is_empty() { &mut self.bulk } else { &mut self.interactive }
    }
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// Its threads end when it is dropped.
pub struct Cores(Arc<Shared>);

impl Cores {
    pub fn start(threads: usize) -> Self {
        let shared = Arc::new(Shared::default());
        for _ in 0..threads {
            let shared = Arc::clone(&shared);
            thread::spawn(move || while shared.run_batch().is_some() {});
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
            self.0.queue().push(Request { network, sequences, results, ticket: ticket.clone() });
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
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// `None` once the cores are closed.
    fn run_batch(&self) -> Option<()> {
        let is_idle = |queue: &mut Queue| queue.most_urgent().is_empty() && !queue.is_closed;
        let mut queue = self.changed.wait_while(self.queue(), is_idle).ok()?;
        let requests = queue.most_urgent();
        let network = Arc::clone(&requests.front()?.network);
        let (mut batch, mut tokens) = (Vec::new(), 0);
        while tokens < BATCH_TOKENS
            && let Some(mut request) =
                requests.pop_front_if(|next| Arc::ptr_eq(&next.network, &network))
        {
            let next = request.sequences.pop_front().filter(|_| request.ticket.is_wanted());
            let Some((number, sequence)) = next else { continue };
            tokens += sequence.len();
            batch.push((number, sequence, request.results.clone()));
            if !request.sequences.is_empty() {
                requests.push_back(request);
            }
        }
        drop(queue);

        let sequences: Vec<_> = batch.iter().map(|(_, tokens, _)| tokens.as_slice()).collect();
        // After a panic the requests lack these results, and the thread goes on.
        let logits = catch_unwind(AssertUnwindSafe(|| network.logits(&sequences)));
        for ((number, _, results), logits) in batch.iter().zip(logits.unwrap_or_default()) {
            // The request may have failed meanwhile.
            let _ = results.send((*number, logits));
        }
        Some(())
    }
}
