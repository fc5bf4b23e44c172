//! `--rpm` and `--tpm`: calls go out evenly, in stretches of time booked in the database.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use veriqueue_core::Priority;
use veriqueue_judge::PlannedCall;
use veriqueue_store::Store;

use crate::retry::persist;
use crate::settings::{WorkerSettings, provider};

/// The most that a worker books at once, which is also how long it can hold up an interactive call.
const STRETCH: Duration = Duration::from_millis(50);

/// Calls reach the provider less evenly than they leave, so a little of the limit is left unused.
const MARGIN: f64 = 1.03;

pub struct RateLimit {
    store: Store,
    /// The seconds of the provider's time that a call takes, and that a token does.
    seconds: (f64, f64),
    providers: Mutex<HashMap<String, Queues>>,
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
        let each =
            |a_minute: Option<u64>| a_minute.map_or(0.0, |limit| MARGIN * 60.0 / limit as f64);
        let seconds =
            (each(settings.rpm.map(|rpm| rpm.get().into())), each(settings.tpm.map(Into::into)));
        Self { store, seconds, providers: Mutex::default() }
    }

    pub async fn wait_for_turn(&self, call: PlannedCall<'_>, priority: Priority) {
        let (a_call, a_token) = self.seconds;
        let length = Duration::from_secs_f64(a_call.max(a_token * call.tokens as f64));
        let provider = provider(call.judge);
        if length.is_zero() || provider == "local" {
            return;
        }
        let Queues { interactive, bulk } = self.queues(provider);
        let queue = if priority == Priority::Interactive { interactive } else { bulk };
        let (go, turn) = oneshot::channel();
        queue.send(Turn { length, go }).ok();
        turn.await.ok();
    }

    fn queues(&self, provider: &str) -> Queues {
        let mut providers = self.providers.lock().unwrap_or_else(PoisonError::into_inner);
        let queues = providers.entry(provider.into()).or_insert_with(|| {
            let ((interactive, first), (bulk, second)) =
                (mpsc::unbounded_channel(), mpsc::unbounded_channel());
            tokio::spawn(pace(self.store.clone(), provider.into(), first, second));
            Queues { interactive, bulk }
        });
        queues.clone()
    }
}

async fn pace(
    store: Store,
    provider: String,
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
        let (mut turns, mut length) = (Vec::new(), Duration::ZERO);
        while let Some(turn) = next.take() {
            if !turn.go.is_closed() {
                length += turn.length;
                turns.push(turn);
            }
            if length < STRETCH {
                next = interactive.try_recv().or_else(|_| bulk.try_recv()).ok();
            }
        }
        let booking = persist("book calls", || store.book_calls(&provider, length)).await;
        let mut due = Instant::now() + booking.unwrap_or_default();
        for turn in turns {
            sleep_until(due).await;
            turn.go.send(()).ok();
            due += turn.length;
        }
    }
}
