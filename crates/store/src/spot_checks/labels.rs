//! What people said of drawn texts. A label changes no report, and serves or withholds nothing.

use std::collections::HashMap;

use veriqueue_summary::{Identity, SheetRow, match_labels};

use super::draws::no_draw;
use crate::columns::{column, label};
use crate::connect::Connection;
use crate::jobs::locks::lock_jobs;
use crate::{JobNo, Result, Store, StoreError};

/// A label to write; `None` takes one back.
struct Change<'a> {
    ticket: &'a str,
    is_faulty: Option<bool>,
    labelled_by: &'a str,
}

/// What importing a sheet of labels did.
pub struct Imported {
    pub labels: usize,
    /// How many texts had the opposite label.
    pub overturned: usize,
    /// How many rows asked to take a label back.
    pub withdrawn: usize,
}

#[derive(sqlx::FromRow)]
struct DrawnText {
    job: JobNo,
    ticket: String,
    batch: String,
    id: String,
    text_sha256: String,
}

/// Selects the texts of the draw `$1`. PostgreSQL cannot look into JSON that holds NUL, so that is
/// replaced first.
const DRAWN_TEXTS: &str = r"
    SELECT job, ticket, jobs.batch, jobs.id,
           coalesce(replace(report::text, '\u0000', '\u0020')::json ->> 'text_sha256', '') AS text_sha256
    FROM drawn_texts JOIN jobs USING (job) LEFT JOIN reports USING (job) WHERE draw = $1";

impl Store {
    /// Labels one text, or with `None` takes the label back. Another person's label stands.
    pub async fn label_text(
        &self,
        ticket: &str,
        is_faulty: Option<bool>,
        actor: &str,
    ) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query_scalar("SELECT job FROM drawn_texts WHERE ticket = $1");
        let job: Option<JobNo> = query.bind(ticket).fetch_optional(&mut *tx).await?;
        let job = job.ok_or_else(|| StoreError::NotFound("such drawn text".into()))?;
        lock_jobs(&mut tx, &[job]).await?;
        let query = sqlx::query_scalar(
            "SELECT labelled_by FROM drawn_texts WHERE ticket = $1 AND labelled_by <> $2",
        );
        let earlier: Option<String> =
            query.bind(ticket).bind(label(actor)).fetch_optional(&mut *tx).await?;
        if let Some(other) = earlier {
            return Err(StoreError::Conflict(format!(
                "{} has labelled it already",
                other.escape_debug()
            )));
        }
        write_labels(&mut tx, &[Change { ticket, is_faulty, labelled_by: actor }], actor).await?;
        Ok(tx.commit().await?)
    }

    /// Takes all of a sheet's answers or none; with `batch`, those for that batch's texts.
    /// An answer with no name is the actor's.
    pub async fn import_labels(
        &self,
        labels: &[SheetRow],
        batch: Option<&str>,
        actor: &str,
    ) -> Result<Imported> {
        let draw = labels.first().map_or("", SheetRow::draw);
        let mut tx = self.pool.begin().await?;
        let drawn: Vec<DrawnText> =
            sqlx::query_as(DRAWN_TEXTS).bind(draw).fetch_all(&mut *tx).await?;
        if drawn.is_empty() {
            return Err(no_draw(draw));
        }
        let mut by_ticket = HashMap::new();
        for DrawnText { ticket, batch, id, text_sha256, .. } in &drawn {
            by_ticket.insert(ticket.as_str(), Identity { batch, id, text_sha256 });
        }
        match_labels(&by_ticket, labels).map_err(StoreError::Invalid)?;

        let mut changes = Vec::new();
        for answer in labels.iter().filter(|row| row.is_faulty.is_some() || row.is_withdrawn) {
            if batch.is_some_and(|batch| batch != by_ticket[answer.ticket.as_str()].batch) {
                continue;
            }
            let labelled_by =
                if answer.labelled_by.is_empty() { actor } else { &answer.labelled_by };
            changes.push(Change {
                ticket: &answer.ticket,
                is_faulty: answer.is_faulty,
                labelled_by,
            });
        }
        if let Some(batch) = batch
            && changes.is_empty()
        {
            let batch = batch.escape_debug();
            return Err(StoreError::Invalid(format!("it has no answer for the batch `{batch}`")));
        }
        lock_jobs(&mut tx, &column(&drawn, |text| text.job)).await?;
        let overturned = write_labels(&mut tx, &changes, actor).await?;
        tx.commit().await?;
        let withdrawn = changes.iter().filter(|change| change.is_faulty.is_none()).count();
        Ok(Imported { labels: changes.len() - withdrawn, overturned, withdrawn })
    }
}

/// Gives the tickets `$1` the labels `$2` by the people `$3`, and audits each change as the actor
/// `$4`. A label also goes to the same text in other draws from the same jobs. Selects how many
/// labels were reversed.
const WRITE_LABELS: &str = "
    WITH changed AS (
        SELECT job, batch, ended_by, given.is_faulty, given.labelled_by, drawn_texts.is_faulty AS was_faulty
        FROM unnest($1::text[], $2::boolean[], $3::text[]) AS given (ticket, is_faulty, labelled_by)
        JOIN drawn_texts USING (ticket) WHERE given.is_faulty IS DISTINCT FROM drawn_texts.is_faulty
    ), labelled AS (
        UPDATE drawn_texts SET is_faulty = changed.is_faulty,
               labelled_by = CASE WHEN changed.is_faulty IS NOT NULL THEN changed.labelled_by END
        FROM changed WHERE drawn_texts.job = changed.job AND drawn_texts.ended_by = changed.ended_by
    ), audited AS (
        INSERT INTO actions (actor, action, batch, job, note)
        SELECT $4, 'label', batch, job,
               CASE is_faulty WHEN true THEN 'faulty' WHEN false THEN 'not faulty' ELSE 'taken back' END
        FROM changed
    )
    SELECT count(*) FROM changed WHERE is_faulty <> was_faulty";

/// Returns how many of the texts had the opposite label. The texts' jobs must be locked.
async fn write_labels(tx: &mut Connection, changes: &[Change<'_>], actor: &str) -> Result<usize> {
    let overturned: i64 = sqlx::query_scalar(WRITE_LABELS)
        .bind(column(changes, |change| change.ticket))
        .bind(column(changes, |change| change.is_faulty))
        .bind(column(changes, |change| label(change.labelled_by)))
        .bind(label(actor))
        .fetch_one(tx)
        .await?;
    Ok(overturned as usize)
}
