//! The threads that run the models. Requests take turns on them, a pair at a time, so a long text
//! uses every core and holds up no short one, and the pairs of several requests share a batch.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;

use crate::deberta::Deberta;

/// A larger batch is no faster, since the weights are then read too seldom to matter.
const BATCH_TOKENS: usize = 160;

/// A sequence's number and its logits.
pub type Computed = (usize, Vec<f32>);

struct Request {
    network: Arc<Deberta>,
    sequences: VecDeque<(usize, Vec<u32>)>,
    results: Sender<Computed>,
    /// Dangles once the results are not wanted.
    waiter: Weak<()>,
}

#[derive(Default)]
struct Queue {
    requests: VecDeque<Request>,
    is_closed: bool,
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

    /// The results come in any order, and stop early if `waiter` comes to dangle.
    pub fn compute(
        &self,
        network: &Arc<Deberta>,
        sequences: VecDeque<(usize, Vec<u32>)>,
        waiter: &Weak<()>,
    ) -> Receiver<Computed> {
        let (results, computed) = channel();
        let (network, waiter) = (Arc::clone(network), waiter.clone());
        if !sequences.is_empty() {
            self.0.queue().requests.push_back(Request { network, sequences, results, waiter });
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
        let is_idle = |queue: &mut Queue| queue.requests.is_empty() && !queue.is_closed;
        let mut queue = self.changed.wait_while(self.queue(), is_idle).ok()?;
        let network = Arc::clone(&queue.requests.front()?.network);
        let (mut batch, mut tokens) = (Vec::new(), 0);
        while tokens < BATCH_TOKENS
            && let Some(mut request) =
                queue.requests.pop_front_if(|next| Arc::ptr_eq(&next.network, &network))
        {
            let next = request.sequences.pop_front().filter(|_| request.waiter.strong_count() > 0);
            let Some((number, sequence)) = next else { continue };
            tokens += sequence.len();
            batch.push((number, sequence, request.results.clone()));
            if !request.sequences.is_empty() {
                queue.requests.push_back(request);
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
