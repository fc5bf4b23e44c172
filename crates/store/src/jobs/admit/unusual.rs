//! The arrivals that are neither new and valid nor plain repeats, each in a transaction of its own.

use serde_json::json;
use veriqueue_model::event::Event;
use veriqueue_model::{Failure, Job, READER_VERSION, Reason, Repeat, Report, sha256_hex};

use super::{Admission, Arrival, Inserted, first_of_each_key, holders, insert};
use crate::columns::{expiry, label};
use crate::connect::{Connection, wake};
use crate::events::callbacks::answer_with_last_event;
use crate::events::outbox::announce;
use crate::jobs::ending::{Ending, end_runs};
use crate::letters::keeping::{NewLetter, Original, add_letters};
use crate::{JobNo, Result, RunRow, Wakeup};

pub(super) async fn admit(connection: &mut Connection, arrival: &Arrival) -> Result<Admission> {
    connection.begin().await?;
    let admission = admit_one(connection, arrival).await?;
    connection.commit().await?;
    Ok(admission)
}

/// Makes a job or a dead letter of one arrival, unless it is known.
pub(super) async fn admit_one(tx: &mut Connection, arrival: &Arrival) -> Result<Admission> {
    if let Some(job) = mended_before(tx, arrival).await? {
        return Ok(Admission::Known(job, None));
    }
    let keyed = first_of_each_key([(0, arrival)].into_iter());
    if let Some(row) = insert(tx, &keyed, None).await?.pop() {
        return match &arrival.job {
            Ok(_) => Ok(Admission::Queued(row.job)),
            Err(rejection) => {
                end_as_dead(tx, &row, keyed[0].job, arrival, &rejection.failure).await
            }
        };
    }
    let holder = holders(tx, &keyed).await?.pop();
    if let Some(admission) = holder.as_ref().and_then(|holder| holder.settles(arrival)) {
        return Ok(admission);
    }
    let failure = match (&arrival.job, holder) {
        (Err(rejection), _) => rejection.failure.clone(),
        (Ok(job), Some(holder)) if !holder.valid => {
            let even_if_valid = false;
            if take_over(tx, holder.job, job, arrival, even_if_valid).await? {
                return Ok(Admission::Queued(holder.job));
            }
            // The holder has changed since it was read.
            return Box::pin(admit_one(tx, arrival)).await;
        }
        (Ok(_), Some(_)) => Failure::new(
            Reason::IdConflict,
            format!("the batch already has this id, with {}", Repeat::CONFLICT),
        ),
        // The holder was pruned between the two statements.
        (Ok(_), None) => return Box::pin(admit_one(tx, arrival)).await,
    };
    reject(tx, arrival, &failure).await?;
    Ok(Admission::Rejected(failure))
}

/// The job that a bad row became when it was mended, if its file is submitted again.
async fn mended_before(tx: &mut Connection, arrival: &Arrival) -> Result<Option<JobNo>> {
    if arrival.job.is_ok() || !arrival.repeated {
        return Ok(None);
    }
    let Some(remains) = arrival.job() else { return Ok(None) };
    let query = sqlx::query_scalar(
        "SELECT job FROM dead_letters WHERE body_sha256 = $1 AND batch = $2 AND copy = job LIMIT 1",
    );
    Ok(query.bind(&arrival.content_sha256).bind(&remains.batch).fetch_optional(tx).await?)
}

/// Queues a valid job, if its key is free.
pub(crate) async fn admit_new(tx: &mut Connection, arrival: &Arrival) -> Result<Option<JobNo>> {
    let keyed = first_of_each_key([(0, arrival)].into_iter());
    let inserted = insert(tx, &keyed, None).await?.pop();
    wake(tx, Wakeup::Jobs).await?;
    Ok(inserted.map(|row| row.job))
}

/// What a dead letter keeps of an arrival.
fn original(arrival: &Arrival) -> Original {
    let restated = match &arrival.job {
        Ok(job) => Some(job.to_json()),
        Err(_) => arrival.restated.clone().map(Into::into),
    };
    Original {
        place: arrival.place.clone(),
        body: arrival.raw.clone(),
        restated,
        read_with: arrival.read_with.clone(),
        origin: arrival.origin,
    }
}

async fn end_as_dead(
    tx: &mut Connection,
    row: &Inserted,
    job: &Job,
    arrival: &Arrival,
    failure: &Failure,
) -> Result<Admission> {
    let report = Report::dead(job, failure.clone());
    let run = RunRow::first(row.job, row.revision, None, job.priority, arrival.traceparent.clone());
    let ending = Ending::new(&run, job, report, false).keeping(arrival.letter, original(arrival));
    end_runs(tx, &[&ending], None).await?;
    Ok(Admission::Dead(row.job, failure.clone()))
}

/// Puts a new job in the row `$1` of `jobs`, unless that is erased. A valid job is replaced only if
/// `$9`.
///
/// - `owned` keeps the former owner, for `erase` to find.
/// - `old` deletes the report, and `closed` closes the open dead letter.
/// - The new run, which expires at `$7`, has the next revision.
const TAKE_OVER: &str = "
    WITH mended AS (
        UPDATE jobs SET valid = true, content_sha256 = $2, priority = $3, owner = $4,
                        traceparent = $5, body = $6, reader_version = $8, generation_id = $10
        WHERE job = $1 AND (NOT valid OR $9) AND body IS NOT NULL RETURNING job, id
    ), owned AS (
        INSERT INTO further_owners SELECT job, owner FROM jobs JOIN mended USING (job)
        WHERE valid AND owner IS NOT NULL AND owner IS DISTINCT FROM $4 ON CONFLICT DO NOTHING
    ), old AS (
        DELETE FROM reports WHERE job = (SELECT job FROM mended) RETURNING batch, revision
    ), closed AS (
        UPDATE dead_letters SET state = 'replayed', closed_at = now()
        WHERE job = (SELECT job FROM mended) AND state = 'open'
    )
    INSERT INTO runs (job, batch, priority, stage, expires_at, revision)
    SELECT $1, batch, $3, 'waiting', $7, greatest(revision + 1, first_revision(batch, (SELECT id FROM mended)))
    FROM old";

/// Puts a mended job in the place of a dead one, as its next revision. Says whether it did.
pub(crate) async fn take_over(
    tx: &mut Connection,
    number: JobNo,
    job: &Job,
    arrival: &Arrival,
    even_if_valid: bool,
) -> Result<bool> {
    let taken = sqlx::query(TAKE_OVER)
        .bind(number)
        .bind(&arrival.content_sha256)
        .bind(job.priority.as_str())
        .bind(job.owner.as_deref().map(label))
        .bind(&arrival.traceparent)
        .bind(job.to_json())
        .bind(expiry(job))
        .bind(READER_VERSION)
        .bind(even_if_valid)
        .bind(job.generation_id.as_deref().map(label))
        .execute(&mut *tx)
        .await?;
    wake(tx, Wakeup::Jobs).await?;
    Ok(taken.rows_affected() == 1)
}

/// Keeps an arrival as a dead letter that ends no job, and announces it, unless it is kept already.
async fn reject(tx: &mut Connection, arrival: &Arrival, failure: &Failure) -> Result<()> {
    let kept: bool = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM dead_letters WHERE letter = $1)
             OR ($2 AND EXISTS (
                 SELECT FROM dead_letters
                 WHERE body_sha256 = $3 AND batch IS NOT DISTINCT FROM $4
                   AND place IS NOT DISTINCT FROM $5))",
    )
    .bind(arrival.letter)
    .bind(arrival.repeated)
    .bind(sha256_hex(&arrival.raw))
    .bind(arrival.job().map(|job| &job.batch))
    .bind(arrival.place.as_deref().map(label))
    .fetch_one(&mut *tx)
    .await?;
    if kept {
        return Ok(());
    }
    let mut letter = NewLetter::new(arrival.letter, None, arrival.job(), failure.clone());
    letter.original = Some(original(arrival));
    add_letters(tx, &[&letter]).await?;

    let batch = letter.batch.as_deref();
    let id = letter.id.as_deref();
    let data = json!({
        "dead_letter": arrival.letter, "id": id, "batch": batch, "error": { "reason": failure.reason },
    });
    let name = "message.rejected";
    let event = Event::new(name.into(), name, id, arrival.traceparent.as_deref(), data);
    announce(tx, &event, batch, None, Some(&letter.notice())).await?;
    answer_with_last_event(tx, arrival.reply_to.as_ref()).await
}
