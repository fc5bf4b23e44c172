//! PostgreSQL, which holds the truth about every job. All of veriqueue's SQL is in this crate, and
//! it never talks to the broker.
//!
//! The statements share some idioms:
//!
//! - A group of rows is bound as one array for each column, and `unnest` makes rows of them again.
//! - `LATERAL (... LIMIT 1)`, `EXISTS (... OFFSET 0)` and `= ANY (ARRAY(...))` make the planner
//!   look each row up by its index. It would otherwise be free to join whole tables.
//! - The view `counts` has an amount for each batch and bucket. Unfinished jobs are in buckets
//!   named `stage.priority`, which `LIKE '%.%'` selects. A done job's bucket is its verdict, and
//!   any other finished job's is its state.
//! - A connection named `tx` must be in a transaction.

mod access;
mod batches;
mod columns;
mod connect;
mod deferred;
mod error;
mod events;
mod fleet;
mod grants;
mod jobs;
mod letters;
mod reviews;
mod spot_checks;
mod summaries;
mod traces;

pub use access::actions::Action;
pub use access::tokens::{Role, Token};
pub use batches::budget::Reservation;
pub use batches::progress::{Backlog, BatchState, BatchStatus, Counts, Phase};
pub use batches::recheck::{JobToRecheck, VerdictChange};
pub use batches::steering::{BatchPlan, Resumption};
pub use connect::{Store, Wakeup, Wakeups};
pub use deferred::outages::BatchOutage;
pub use deferred::pollers::UnsentCalls;
pub use deferred::shipments::{Billed, Shipment, ShipmentAnswer};
pub use error::{Result, StoreError};
pub use events::callbacks::{Callback, ReplyTo};
pub use events::deliveries::{Attempt, Delivery, DeliveryFilter, DeliveryState};
pub use events::log::{EventFilter, EventPage, StoredEvent};
pub use events::outbox::Outgoing;
pub use events::watch::{
    Alert, AlertWindow, CallSummary, Measure, Stretch, TrendPoint, WatchedEnding,
};
pub use events::webhooks::{Webhook, WebhookFormat};
pub use fleet::daily_caps::{DailyCap, DailySpending};
pub use fleet::outages::{FleetHealth, JudgeOutage};
pub use fleet::pace::FleetPace;
pub use fleet::workers::{Heartbeat, WorkerStatus};
pub use grants::Grant;
pub use jobs::admit::{Admission, Arrival, Remark};
pub use jobs::calls::{AuditRow, CallToAudit};
pub use jobs::claim::{Claim, Lease, RunOptions, RunRow};
pub use jobs::commit::{Release, ReleaseReason, Write};
pub use jobs::ending::Ending;
pub use jobs::erase::{Erased, ErasureSubject};
pub use jobs::feed::{HoldReason, JobToPublish};
pub use jobs::filter::{EndedAs, JobFilter, ReviewState};
pub use jobs::follow_up::ReplayedJobs;
pub use jobs::listing::{ExportedFields, ExportedReport, ListedJob};
pub use jobs::prune::{Prune, Pruned};
pub use jobs::reading::{JobStatus, Trail};
pub use letters::finding::{Cause, Letter, LetterFilter, LetterState, LetterStates};
pub use letters::replay::{Replay, Replayed};
pub use reviews::deciding::{Decided, Ruling};
pub use reviews::labels::{LabelledJob, Mark};
pub use reviews::queue::{Closing, ReviewItem, ReviewOrder, ReviewReason, Reviewer};
pub use spot_checks::draws::{BlindText, DrawStatus};
pub use spot_checks::labels::Imported;
pub use traces::closing::{DueTrace, TraceOutcome};
pub use traces::intake::{NewSpan, SpanCounts, SpanPolicy};

/// A job's number: its place in the order of arrival, and its name inside the fleet.
pub type JobNo = i64;
