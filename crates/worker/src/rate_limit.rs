//! `rpm` and `tpm`: calls go out evenly, in stretches of time booked in the database.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use veriqueue_model::Priority;
use veriqueue_pipeline::PlannedCall;
use veriqueue_store::Store;

use crate::retry::with_retries;
use crate::settings::WorkerSettings;

/// The most that a worker books at once, which is also how long it can hold up an interactive call.
const STRETCH: Duration = Duration::from_millis(50);

pub struct RateLimit {
    store: Store,
    /// For the judges that set no limit of their own.
    rpm: Option<u64>,
    tpm: Option<u64>,
    clocks: Mutex<HashMap<String, Queues>>,
}

/// Each call in flight has at most one turn queued, which bounds these.
#[derive(Clone)]
struct Queues {
    interactive: mpsc::UnboundedSender<Turn>,
    bulk: mpsc::UnboundedSender<Turn>,
}

struct Turn {
    length: Duration,
    go: oneshot::Sender<()>,
}

impl RateLimit {
    pub fn new(store: Store, settings: &WorkerSettings) -> Self {
        Self {
            store,
            rpm: settings.rpm.map(|rpm| rpm.get().into()),
            tpm: settings.tpm.map(Into::into),
            clocks: Mutex::default(),
        }
    }

    pub async fn wait_for_turn(&self, call: PlannedCall<'_>, priority: Priority) {
        let Some((clock, length)) = call.client.booking(call.tokens, self.rpm, self.tpm) else {
            return;
        };
        let Queues { interactive, bulk } = self.queues(clock);
        let queue = if priority == Priority::Interactive { interactive } else { bulk };
        let (go, turn) = oneshot::channel();
        queue.send(Turn { length, go }).ok();
        turn.await.ok();
    }

    fn queues(&self, clock: &str) -> Queues {
        let mut clocks = self.clocks.lock().unwrap_or_else(PoisonError::into_inner);
        let queues = clocks.entry(clock.into()).or_insert_with(|| {
            let (interactive, interactive_turns) = mpsc::unbounded_channel();
            let (bulk, bulk_turns) = mpsc::unbounded_channel();
            tokio::spawn(pace(self.store.clone(), clock.into(), interactive_turns, bulk_turns));
            Queues { interactive, bulk }
        });
        queues.clone()
    }
}

/// Books a stretch of the fleet's clock for the calls that wait, and lets each go at its time.
async fn pace(
    store: Store,
    clock: String,
    mut interactive: mpsc::UnboundedReceiver<Turn>,
    mut bulk: mpsc::UnboundedReceiver<Turn>,
) {
    loop {
        let mut next = tokio::select! {
            biased;
            Some(turn) = interactive.recv() => Some(turn),
            Some(turn) = bulk.recv() => Some(turn),
            else => return,
        };
        let mut turns = Vec::new();
        let mut length = Duration::ZERO;
        while let Some(turn) = next.take() {
            let is_still_wanted = !turn.go.is_closed();
            if is_still_wanted {
                length += turn.length;
                turns.push(turn);
            }
            if length < STRETCH {
                next = interactive.try_recv().or_else(|_| bulk.try_recv()).ok();
            }
        }
        let booking = with_retries("book calls", || store.book_calls(&clock, length)).await;
        let mut due = Instant::now() + booking.unwrap_or_default();
        for turn in turns {
            sleep_until(due).await;
            turn.go.send(()).ok();
            due += turn.length;
        }
    }
}
