//! The job that already holds a key, and whether an arrival is that job again.

use veriqueue_model::{Fingerprint, Job, READER_VERSION, Repeat};

use super::{Admission, Arrival, Keyed};
use crate::columns::{column, label, stored_job};
use crate::connect::Connection;
use crate::{JobNo, Result};

/// What the sender of a repeated job should know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Remark {
    #[error("{}", Repeat::FIRST_KEPT)]
    FirstKept,
    #[error(
        "an earlier version stored this job and read less of it; submit it to another batch to \
         have all of it checked"
    )]
    ReadInPart,
}

/// A stored job that has the batch and id of the arrival at `position`.
#[derive(sqlx::FromRow)]
pub(super) struct Holder {
    pub position: i64,
    pub job: JobNo,
    pub valid: bool,
    content_sha256: String,
    reader_version: i16,
    /// `None` once erased.
    body: Option<Vec<u8>>,
}

impl Holder {
    /// The admission, if the arrival repeats this job or the job was erased. With `None`, the
    /// arrival has yet to replace the job or become a dead letter.
    pub fn settles(&self, arrival: &Arrival) -> Option<Admission> {
        let Some(body) = &self.body else { return Some(Admission::Erased) };
        match &arrival.job {
            Err(rejection) if self.content_sha256 == arrival.content_sha256 => {
                Some(Admission::DeadBefore(self.job, rejection.failure.clone()))
            }
            Err(_) => None,
            Ok(_) if !self.valid => None,
            Ok(job) => self.repeat(&stored_job(body)?, job),
        }
    }

    fn repeat(&self, stored: &Job, job: &Job) -> Option<Admission> {
        let is_older = self.reader_version < READER_VERSION;
        let remark = match Fingerprint::of(stored).compare(Fingerprint::of(job)) {
            Repeat::Same => None,
            Repeat::Relabelled => Some(Remark::FirstKept),
            Repeat::Conflicting if is_older && stored.covers_as_reread(job) => {
                Some(Remark::ReadInPart)
            }
            Repeat::Conflicting => return None,
        };
        Some(Admission::Known(self.job, remark))
    }
}

/// The stored jobs that have these arrivals' keys.
pub(super) async fn holders(
    connection: &mut Connection,
    rows: &[Keyed<'_>],
) -> Result<Vec<Holder>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as(
        "SELECT position, holder.*
         FROM unnest($1::bigint[], $2::text[], $3::text[]) AS wanted (position, batch, id),
         LATERAL (
             SELECT job, content_sha256, valid, reader_version, body FROM jobs
             WHERE batch = wanted.batch AND id = wanted.id LIMIT 1
         ) AS holder",
    )
    .bind(column(rows, |row| row.position))
    .bind(column(rows, |row| row.job.batch.as_str()))
    .bind(column(rows, |row| row.job.id.as_str()));
    Ok(query.fetch_all(connection).await?)
}

/// Ties each repeated job to the owner that it came with this time, for `erase` to find.
pub(super) async fn add_owners(
    connection: &mut Connection,
    arrivals: &[&Arrival],
    admissions: &[Admission],
) -> Result<()> {
    let mut jobs = Vec::new();
    let mut owners = Vec::new();
    for (arrival, admission) in arrivals.iter().zip(admissions) {
        let Admission::Known(job, _) = admission else { continue };
        if let Some(owner) = arrival.job().and_then(|job| job.owner.as_deref()) {
            jobs.push(*job);
            owners.push(label(owner));
        }
    }
    if jobs.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "INSERT INTO further_owners (job, owner)
         SELECT job, sent.owner FROM unnest($1::bigint[], $2::text[]) AS sent (job, owner),
         LATERAL (
             SELECT FROM jobs
             WHERE job = sent.job AND body IS NOT NULL AND owner IS DISTINCT FROM sent.owner LIMIT 1
         ) AS other
         ORDER BY sent.owner, job ON CONFLICT DO NOTHING",
    );
    query.bind(jobs).bind(owners).execute(connection).await?;
    Ok(())
}
