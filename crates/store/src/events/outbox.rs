//! Events between their commit and the broker's confirmation.

use std::time::Duration;

use uuid::Uuid;
use veriqueue_model::event::Event;

use crate::connect::{Connection, wake};
use crate::{JobNo, Result, Store, Wakeup};

/// The number of the latest event about a row of `reports`. It is null if that was a decision whose
/// event is gone: the event before it would tell a consumer the opposite.
macro_rules! latest_event {
    () => {
        "coalesce(
            (SELECT max(event + 0) FROM events AS later
             WHERE job = reports.job AND routing_key = 'review.decided' AND event + 0 > reports.event),
            CASE WHEN NOT EXISTS (SELECT FROM decisions WHERE job = reports.job AND revision = reports.revision)
                 THEN reports.event END
         )"
    };
}
pub(crate) use latest_event;

/// An event that is to be published.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Outgoing {
    pub event: i64,
    pub id: Uuid,
    pub routing_key: String,
    pub body: String,
    /// For a dead letter, what goes to the queue of notices as well.
    pub notice: Option<String>,
}

/// Stores an event, to be published if the connection's transaction commits.
pub(crate) async fn announce(
    tx: &mut Connection,
    event: &Event,
    batch: Option<&str>,
    job: Option<JobNo>,
    notice: Option<&str>,
) -> Result<()> {
    sqlx::query(
        "WITH told AS (
             INSERT INTO events (id, routing_key, batch, job, body)
             VALUES ($1, $2, $3, $4, $5::json) RETURNING event
         )
         INSERT INTO outbox (event, due_at, notice) SELECT event, now(), $6 FROM told",
    )
    .bind(event.id)
    .bind(&event.routing_key)
    .bind(batch)
    .bind(job)
    .bind(&event.body)
    .bind(notice)
    .execute(&mut *tx)
    .await?;
    wake(tx, Wakeup::Events).await
}

impl Store {
    /// Takes events that nobody is publishing. Other relays leave them alone for `head_start`.
    pub async fn take_outgoing(&self, most: i64, head_start: Duration) -> Result<Vec<Outgoing>> {
        let query = sqlx::query_as(
            "WITH taken AS (
                 UPDATE outbox SET due_at = now() + $2
                 WHERE event = ANY (ARRAY(
                     SELECT event FROM outbox WHERE due_at <= now() AND refused_key IS NULL
                     ORDER BY due_at, event LIMIT $1 FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING event, notice
             )
             SELECT * FROM taken,
             LATERAL (SELECT id, routing_key, body::text FROM events WHERE event = taken.event LIMIT 1) AS e
             ORDER BY event",
        );
        Ok(query.bind(most).bind(head_start).fetch_all(&self.pool).await?)
    }

    /// Sets aside events that a bound queue refused. Every resend also reaches the queues that took
    /// the event, so each refusal doubles the wait, up to a minute.
    pub async fn set_aside(&self, events: &[i64]) -> Result<()> {
        let query = sqlx::query(
            "UPDATE outbox SET refused_key = (SELECT routing_key FROM events WHERE event = outbox.event),
                    due_at = now() + make_interval(secs => least(2 ^ least(refusals, 6), 60)),
                    refusals = refusals + 1
             WHERE event = ANY (ARRAY(SELECT event FROM outbox WHERE event = ANY ($1) ORDER BY event FOR UPDATE))",
        );
        query.bind(events).execute(&self.pool).await?;
        Ok(())
    }

    /// Takes the oldest few refused events of each routing key whose very oldest is due. Events with
    /// one key go to the same queues, so those few show whether the rest would be refused too.
    pub async fn take_refused(&self, few: i64, head_start: Duration) -> Result<Vec<Outgoing>> {
        let query = sqlx::query_as(
            "WITH due AS MATERIALIZED (
                 SELECT refused_key AS key FROM outbox WHERE due_at <= now() AND event = ANY (ARRAY(
                     SELECT min(event) FROM outbox WHERE refused_key IS NOT NULL GROUP BY refused_key
                 )) FOR UPDATE SKIP LOCKED
             ), taken AS (
                 UPDATE outbox SET due_at = now() + $2 WHERE event = ANY (ARRAY(
                     SELECT event FROM due, LATERAL (
                         SELECT event FROM outbox WHERE refused_key = due.key
                         ORDER BY event LIMIT $1 FOR UPDATE SKIP LOCKED
                     ) AS oldest
                 ))
                 RETURNING event, notice
             )
             SELECT * FROM taken,
             LATERAL (SELECT id, routing_key, body::text FROM events WHERE event = taken.event LIMIT 1) AS e
             ORDER BY event",
        );
        Ok(query.bind(few).bind(head_start).fetch_all(&self.pool).await?)
    }

    /// Forgets events that the broker has confirmed.
    pub async fn confirm_outgoing(&self, events: &[i64]) -> Result<()> {
        // Losing this commit would only send the events again, so it need not wait for the disk.
        let query = sqlx::query(
            "WITH confirmed AS (
                 DELETE FROM outbox WHERE event = ANY (ARRAY(
                     SELECT event FROM outbox WHERE event = ANY ($1) ORDER BY event FOR UPDATE
                 ))
             )
             SELECT set_config('synchronous_commit', 'off', true)",
        );
        query.bind(events).execute(&self.pool).await?;
        Ok(())
    }

    /// Sends the latest events of those jobs that are finished again, under the same ids.
    pub async fn announce_again(&self, jobs: &[JobNo]) -> Result<()> {
        let query = sqlx::query(concat!(
            "INSERT INTO outbox (event, due_at)
             SELECT event, now() FROM events WHERE event = ANY (ARRAY(SELECT ",
            latest_event!(),
            " FROM reports WHERE job = ANY ($1))) ORDER BY event ON CONFLICT DO NOTHING",
        ));
        let mut connection = self.pool.acquire().await?;
        if query.bind(jobs).execute(&mut *connection).await?.rows_affected() > 0 {
            wake(&mut connection, Wakeup::Events).await?;
        }
        Ok(())
    }
}
