//! Answers to the producers that gave a `reply_to`.

use std::time::Duration;

use uuid::Uuid;

use crate::columns::column;
use crate::connect::{Connection, wake};
use crate::events::outbox::latest_event;
use crate::{JobNo, Result, Store, Wakeup};

/// Where a producer waits for its answer.
#[derive(Debug, Clone)]
pub struct ReplyTo {
    pub queue: String,
    pub correlation_id: Option<String>,
}

/// An answer that is to be published.
#[derive(Debug, Clone)]
pub struct Callback {
    pub number: i64,
    pub to: ReplyTo,
    /// The event's id and body, unless it was pruned.
    pub event: Option<(Uuid, String)>,
}

#[derive(sqlx::FromRow)]
struct CallbackRow {
    callback: i64,
    reply_to: String,
    correlation_id: Option<String>,
    id: Option<Uuid>,
    body: Option<String>,
}

impl From<CallbackRow> for Callback {
    fn from(row: CallbackRow) -> Self {
        let to = ReplyTo { queue: row.reply_to, correlation_id: row.correlation_id };
        Self { number: row.callback, to, event: row.id.zip(row.body) }
    }
}

/// Adds a callback for each job `$1`, queue `$2` and correlation id `$3`, unless the same one waits
/// already. It is due at once if the job has ended, and otherwise becomes due when it does.
///
/// With its run locked, a job has either ended already or will see its callback when it does.
const ADD: &str = "
    WITH unfinished AS MATERIALIZED (SELECT job FROM runs WHERE job = ANY ($1) ORDER BY job FOR SHARE)
    INSERT INTO callbacks (job, reply_to, correlation_id, due_at)
    SELECT *, CASE WHEN job NOT IN (TABLE unfinished) THEN now() END
    FROM unnest($1::bigint[], $2::text[], $3::text[]) AS caller (job, reply_to, correlation_id)
    WHERE NOT EXISTS (
        SELECT FROM callbacks WHERE job = caller.job AND reply_to = caller.reply_to AND due_at IS NULL
           AND correlation_id IS NOT DISTINCT FROM caller.correlation_id OFFSET 0)
    RETURNING due_at IS NOT NULL";

/// Notes who is to be answered when each of these jobs ends.
pub(crate) async fn add_callbacks(
    connection: &mut Connection,
    callers: &[(JobNo, &ReplyTo)],
) -> Result<()> {
    if callers.is_empty() {
        return Ok(());
    }
    let are_due: Vec<bool> = sqlx::query_scalar(ADD)
        .bind(column(callers, |(job, _)| *job))
        .bind(column(callers, |(_, to)| to.queue.as_str()))
        .bind(column(callers, |(_, to)| to.correlation_id.as_deref()))
        .fetch_all(&mut *connection)
        .await?;
    if are_due.contains(&true) {
        wake(connection, Wakeup::Events).await?;
    }
    Ok(())
}

/// Answers with the event that this transaction has just stored.
pub(crate) async fn answer_with_last_event(
    tx: &mut Connection,
    to: Option<&ReplyTo>,
) -> Result<()> {
    let Some(ReplyTo { queue, correlation_id }) = to else { return Ok(()) };
    let query = sqlx::query(
        "INSERT INTO callbacks (event, reply_to, correlation_id, due_at)
         VALUES (currval('events_event_seq'), $1, $2, now())",
    );
    query.bind(queue).bind(correlation_id).execute(tx).await?;
    Ok(())
}

impl Store {
    /// Takes answers that nobody is publishing. Other relays leave them alone for `head_start`.
    pub async fn take_callbacks(&self, most: i64, head_start: Duration) -> Result<Vec<Callback>> {
        let query = sqlx::query_as(concat!(
            "WITH taken AS (
                 UPDATE callbacks SET due_at = now() + $2
                 WHERE callback = ANY (ARRAY(
                     SELECT callback FROM callbacks WHERE due_at <= now()
                     ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING *
             )
             SELECT callback, reply_to, correlation_id, id, body::text FROM taken LEFT JOIN LATERAL (
                 SELECT id, body FROM events
                 WHERE event = coalesce(taken.event, (SELECT ",
            latest_event!(),
            " FROM reports WHERE job = taken.job)) LIMIT 1
             ) AS told ON true
             -- A job that was replayed meanwhile has no ending for now.
             WHERE NOT EXISTS (SELECT FROM runs WHERE job = taken.job OFFSET 0)",
        ));
        let rows: Vec<CallbackRow> =
            query.bind(most).bind(head_start).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(Callback::from).collect())
    }

    pub async fn confirm_callbacks(&self, numbers: &[i64]) -> Result<()> {
        let query = sqlx::query("DELETE FROM callbacks WHERE callback = ANY ($1)");
        query.bind(numbers).execute(&self.pool).await?;
        Ok(())
    }
}
