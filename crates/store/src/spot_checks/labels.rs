//! What people said of drawn texts. A label changes no report, and serves or withholds nothing.

use veriqueue_summary::{Label, match_labels};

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

impl Store {
    /// Labels one text, or with `None` takes the label back. Another person's label stands.
    pub async fn label_text(
        &self,
        ticket: &str,
        is_faulty: Option<bool>,
        actor: &str,
    ) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let job = sqlx::query_scalar("SELECT job FROM drawn_texts WHERE ticket = $1");
        let job: Option<JobNo> = job.bind(ticket).fetch_optional(&mut *tx).await?;
        lock_jobs(&mut tx, &[job.ok_or_else(|| StoreError::NotFound("such drawn text".into()))?])
            .await?;
        let earlier = sqlx::query_scalar(
            "SELECT labelled_by FROM drawn_texts WHERE ticket = $1 AND labelled_by <> $2",
        );
        let earlier: Option<String> =
            earlier.bind(ticket).bind(label(actor)).fetch_optional(&mut *tx).await?;
        if let Some(other) = earlier {
            return Err(StoreError::Conflict(format!(
                "{} has labelled it already",
                other.escape_debug()
            )));
        }
        write(&mut tx, &[Change { ticket, is_faulty, labelled_by: actor }], actor).await?;
        Ok(tx.commit().await?)
    }

    /// Takes all of a sheet's answers or none, and returns how many earlier labels they overturned.
    /// An answer with no name is the actor's.
    pub async fn import_labels(&self, labels: &[Label], actor: &str) -> Result<usize> {
        let draw = labels.first().map_or("", Label::draw);
        let mut tx = self.pool.begin().await?;
        let drawn = sqlx::query_as(
            "SELECT job, ticket, id FROM drawn_texts JOIN jobs USING (job) WHERE draw = $1",
        );
        let drawn: Vec<(JobNo, String, String)> = drawn.bind(draw).fetch_all(&mut *tx).await?;
        if drawn.is_empty() {
            return Err(no_draw(draw));
        }
        let ids = drawn.iter().map(|(_, ticket, id)| (ticket.as_str(), id.as_str())).collect();
        match_labels(&ids, labels).map_err(StoreError::Invalid)?;

        let mut changes = Vec::new();
        for answer in labels.iter().filter(|row| row.is_faulty.is_some()) {
            let labelled_by =
                if answer.labelled_by.is_empty() { actor } else { &answer.labelled_by };
            changes.push(Change {
                ticket: &answer.ticket,
                is_faulty: answer.is_faulty,
                labelled_by,
            });
        }
        lock_jobs(&mut tx, &column(&drawn, |(job, ..)| *job)).await?;
        let overturned = write(&mut tx, &changes, actor).await?;
        tx.commit().await?;
        Ok(overturned)
    }
}

/// Returns how many of the texts had the opposite label. The texts' jobs must be locked.
async fn write(tx: &mut Connection, changes: &[Change<'_>], actor: &str) -> Result<usize> {
    let overturned: i64 = sqlx::query_scalar(
        "WITH changed AS (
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
         SELECT count(*) FROM changed WHERE is_faulty <> was_faulty",
    )
    .bind(column(changes, |change| change.ticket))
    .bind(column(changes, |change| change.is_faulty))
    .bind(column(changes, |change| label(change.labelled_by)))
    .bind(label(actor))
    .fetch_one(tx)
    .await?;
    Ok(overturned as usize)
}
