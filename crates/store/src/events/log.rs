//! The log of events, read in order and without gaps.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::{JobNo, Result, Store};

/// How often to ask whether the transactions that were writing events have ended.
const WRITERS_POLL: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    pub since: Option<DateTime<Utc>>,
    pub batch: Option<String>,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct StoredEvent {
    /// Its place in the log.
    pub event: i64,
    pub at: DateTime<Utc>,
    pub routing_key: String,
    pub batch: Option<String>,
    pub job: Option<JobNo>,
    /// The CloudEvent as it was published.
    pub body: String,
}

#[derive(Debug, Clone)]
pub struct EventPage {
    pub events: Vec<StoredEvent>,
    /// Where to go on from. No event will ever turn up at or before it.
    pub cursor: i64,
}

impl Store {
    /// Up to `most` events after the cursor `after`; 0 is the start of the log.
    pub async fn events(&self, filter: &EventFilter, after: i64, most: i64) -> Result<EventPage> {
        let horizon = self.event_horizon().await?;
        let events: Vec<StoredEvent> = sqlx::query_as(
            "SELECT event, at, routing_key, batch, job, body::text FROM events
             WHERE event > $1 AND event <= $2
               AND ($3::timestamptz IS NULL OR at >= $3) AND ($4::text IS NULL OR batch = $4)
             ORDER BY event LIMIT $5",
        )
        .persistent(false)
        .bind(after)
        .bind(horizon)
        .bind(filter.since)
        .bind(&filter.batch)
        .bind(most)
        .fetch_all(&self.pool)
        .await?;
        let cursor = match events.last() {
            Some(last) if events.len() as i64 == most => last.event,
            _ => horizon.max(after),
        };
        Ok(EventPage { events, cursor })
    }

    /// A place in the log up to which every event is visible.
    ///
    /// Numbers are drawn before commit, so a lower one can appear after a higher. Whoever drew one
    /// holds a lock on the table, so it is enough to wait for those who hold it now. The table is
    /// found by its index, because in a confined store its name is a view's.
    pub(crate) async fn event_horizon(&self) -> Result<i64> {
        let last = sqlx::query_scalar("SELECT last_event()").fetch_one(&self.pool).await?;
        let mut writers: Option<Vec<String>> = None;
        loop {
            let still_writing: Vec<String> = sqlx::query_scalar(
                "SELECT virtualtransaction FROM pg_locks
                 WHERE relation = (SELECT indrelid FROM pg_index WHERE indexrelid = 'events_pkey'::regclass)
                   AND mode = 'RowExclusiveLock' AND granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                   AND ($1::text[] IS NULL OR virtualtransaction = ANY ($1))",
            )
            .bind(&writers)
            .fetch_all(&self.pool)
            .await?;
            if still_writing.is_empty() {
                return Ok(last);
            }
            writers = Some(still_writing);
            tokio::time::sleep(WRITERS_POLL).await;
        }
    }
}
