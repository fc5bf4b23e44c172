//! Takes jobs in, from the queue, a file or the API. What is admitted will end.

mod copies;
mod holder;
mod unusual;
mod within;

use std::collections::HashSet;
use std::sync::Arc;

pub(crate) use copies::admit_copies;
pub use holder::Remark;
use holder::{add_owners, holders};
pub(crate) use unusual::{admit_new, take_over};
use uuid::Uuid;
use veriqueue_model::{Failure, Job, READER_VERSION, Rejection, sha256_hex};
pub(crate) use within::admit_within;

use crate::columns::{column, expiry, label, source};
use crate::connect::{Connection, wake};
use crate::events::callbacks::add_callbacks;
use crate::jobs::claim::RunOptions;
use crate::{Claim, JobNo, Lease, ReplyTo, Result, RunRow, Store, Wakeup};

/// A message, row or request, as it came and as it was read.
#[derive(Debug, Clone)]
pub struct Arrival {
    raw: Vec<u8>,
    job: Result<Arc<Job>, Rejection>,
    content_sha256: String,
    /// Chosen ahead, so that admitting it again after a lost answer makes no second letter.
    letter: Uuid,
    /// For a copy, the job that it was first copied from.
    origin: Option<JobNo>,
    /// The queue, or the file and line.
    pub place: Option<String>,
    pub traceparent: Option<String>,
    pub reply_to: Option<ReplyTo>,
    /// For a rejected row of a file, the same as a JSON message.
    pub restated: Option<String>,
    /// For a rejected row of a file or a request, what [`veriqueue_input::Reader::save`] gave.
    pub read_with: Option<String>,
    /// It may have been admitted before, so a dead letter with these very bytes stands for it.
    pub repeated: bool,
    /// It is to be run in its turn, and not beside the jobs that share its evidence.
    pub keeps_its_place: bool,
}

impl Arrival {
    pub fn new(raw: Vec<u8>, job: Result<Job, Rejection>) -> Self {
        let content_sha256 = job.as_ref().map_or_else(|_| sha256_hex(&raw), Job::content_sha256);
        Self {
            raw,
            job: job.map(Arc::new),
            content_sha256,
            letter: Uuid::now_v7(),
            place: None,
            traceparent: None,
            reply_to: None,
            restated: None,
            read_with: None,
            origin: None,
            repeated: false,
            keeps_its_place: false,
        }
    }

    /// A copy keeps its original's hash, however it is read now.
    pub(crate) fn copy(
        job: Result<Job, Rejection>,
        raw: Vec<u8>,
        origin: JobNo,
        content_sha256: String,
    ) -> Self {
        Self { content_sha256, origin: Some(origin), repeated: true, ..Self::new(raw, job) }
    }

    /// The same bytes, as something that is no job.
    pub fn rejected(&self, rejection: Rejection) -> Self {
        Self { job: Err(rejection), ..self.clone() }
    }

    pub fn bytes(&self) -> usize {
        self.raw.len()
    }

    /// The job, or what could be read of an invalid one.
    pub fn job(&self) -> Option<&Job> {
        self.job.as_ref().map_or_else(|rejection| rejection.remains.as_deref(), |job| Some(job))
    }
}

/// What became of an [`Arrival`].
#[derive(Debug, Clone)]
pub enum Admission {
    /// A new job, which waits its turn.
    Queued(JobNo),
    /// A new job, which the worker that admitted it now holds.
    Claimed(Box<Claim>),
    /// The same job was admitted before.
    Known(JobNo, Option<Remark>),
    /// An invalid job with a usable key, which ended dead.
    Dead(JobNo, Failure),
    /// The same invalid job was admitted before.
    DeadBefore(JobNo, Failure),
    /// No job at all, or an `id_conflict`: a dead letter that ends no job.
    Rejected(Failure),
    /// The key belongs to an erased job. Nothing was kept.
    Erased,
}

impl Admission {
    fn job(&self) -> Option<JobNo> {
        match self {
            Self::Queued(job)
            | Self::Known(job, _)
            | Self::Dead(job, _)
            | Self::DeadBefore(job, _) => Some(*job),
            Self::Claimed(claim) => Some(claim.run.job),
            Self::Rejected(_) | Self::Erased => None,
        }
    }
}

#[derive(sqlx::FromRow)]
struct Inserted {
    position: i64,
    job: JobNo,
    revision: i32,
    running: bool,
    #[sqlx(flatten)]
    options: RunOptions,
}

impl Inserted {
    fn into_admission(self, arrival: &Arrival, lease: Option<Lease>) -> Admission {
        let (Ok(job), Some(lease), true) = (&arrival.job, lease, self.running) else {
            return Admission::Queued(self.job);
        };
        let traceparent = arrival.traceparent.clone();
        let run =
            RunRow::first(self.job, self.revision, Some(lease.token), job.priority, traceparent);
        Admission::Claimed(Box::new(Claim::first(run, job.clone(), self.options)))
    }
}

impl Store {
    /// Admits each arrival, and answers in the same order. With a lease, new jobs are claimed in
    /// the same step. Calling again with the same arrivals is safe.
    pub async fn admit(
        &self,
        arrivals: &[&Arrival],
        lease: Option<Lease>,
    ) -> Result<Vec<Admission>> {
        self.permit(arrivals.iter().map(|arrival| Some(&*arrival.job()?.batch))).await?;
        let mut connection = self.pool.acquire().await?;
        let mut admissions: Vec<Option<Admission>> = vec![None; arrivals.len()];

        // Most arrivals are new jobs, and go in with one statement.
        let valid = arrivals.iter().copied().enumerate().filter(|(_, arrival)| arrival.job.is_ok());
        for row in insert(&mut connection, &first_of_each_key(valid), lease).await? {
            let position = row.position as usize;
            admissions[position] = Some(row.into_admission(arrivals[position], lease));
        }

        // Most of the rest repeat the job that holds their key.
        let rest = arrivals.iter().copied().enumerate().filter(|(at, _)| admissions[*at].is_none());
        for holder in holders(&mut connection, &first_of_each_key(rest)).await? {
            let arrival = arrivals[holder.position as usize];
            admissions[holder.position as usize] = holder.settles(arrival);
        }

        // What is left, such as an invalid job or a conflict, goes in one by one.
        let mut answers = Vec::with_capacity(arrivals.len());
        for (admission, arrival) in admissions.into_iter().zip(arrivals) {
            answers.push(match admission {
                Some(admission) => admission,
                None => unusual::admit(&mut connection, arrival).await?,
            });
        }
        add_owners(&mut connection, arrivals, &answers).await?;
        let mut callbacks = Vec::new();
        for (arrival, answer) in arrivals.iter().zip(&answers) {
            callbacks.extend(answer.job().zip(arrival.reply_to.as_ref()));
        }
        add_callbacks(&mut connection, &callbacks).await?;
        if answers.iter().any(|answer| matches!(answer, Admission::Queued(_))) {
            wake(&mut connection, Wakeup::Jobs).await?;
        }
        Ok(answers)
    }
}

/// An arrival that has a key, with its position in the group.
#[derive(Clone, Copy)]
struct Keyed<'a> {
    position: i64,
    arrival: &'a Arrival,
    job: &'a Job,
}

fn first_of_each_key<'a>(arrivals: impl Iterator<Item = (usize, &'a Arrival)>) -> Vec<Keyed<'a>> {
    let mut seen = HashSet::new();
    let keyed = arrivals.filter_map(|(position, arrival)| {
        let job = arrival.job()?;
        let first = seen.insert((&job.batch, &job.id));
        first.then_some(Keyed { position: position as i64, arrival, job })
    });
    keyed.collect()
}

/// Numbers follow the order of arrival, but rows go in by key, so that two groups cannot deadlock.
const INSERT: &str = "
    WITH arrived AS MATERIALIZED (
        SELECT nextval('jobs_job_seq') AS job, *
        FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::text[],
                    $7::text[], $8::text[], $9::bytea[], $10::timestamptz[], $13::bigint[], $14::bigint[],
                    $16::text[])
             AS t (position, batch, id, content_sha256, valid, priority, owner, traceparent, body,
                   expires_at, source, origin, generation_id)
    ), named AS (
        SELECT name, b.* FROM (SELECT DISTINCT unnest($2) AS name) AS names
        LEFT JOIN LATERAL (
            SELECT state, judge, profile, budget_usd, batch_api, no_review
            FROM batches WHERE name = names.name LIMIT 1
        ) AS b ON true
    ), new_batches AS (
        INSERT INTO batches (name) SELECT name FROM named WHERE state IS NULL ORDER BY name
        ON CONFLICT DO NOTHING
    ), new_jobs AS (
        INSERT INTO jobs (job, batch, id, content_sha256, valid, priority, owner, traceparent, body,
                          reader_version, origin, generation_id)
        SELECT job, batch, id, content_sha256, valid, priority, owner, traceparent, body, $15, origin,
               generation_id
        FROM arrived ORDER BY batch, id
        ON CONFLICT (batch, id) DO NOTHING
        RETURNING job, first_revision(batch, id) AS revision
    ), new AS (
        SELECT position, job, batch, priority, expires_at, judge, profile, source, revision,
               budget_usd IS NOT NULL AS budgeted, batch_api IS TRUE AS batch_api, no_review IS TRUE AS no_review,
               $11::uuid IS NOT NULL AND coalesce(state, 'active') = 'active' AS running
        FROM arrived JOIN named ON name = batch JOIN new_jobs USING (job)
    ), new_runs AS (
        INSERT INTO runs (job, batch, priority, expires_at, source, revision, stage, worker, token)
        SELECT job, batch, priority, expires_at, source, revision,
               CASE WHEN running THEN 'running' ELSE 'waiting' END,
               CASE WHEN running THEN $11 END, CASE WHEN running THEN $12::bigint END
        FROM new
    )
    SELECT position, job, revision, running, expires_at, judge, profile, budgeted, batch_api, no_review FROM new";

async fn insert(
    connection: &mut Connection,
    rows: &[Keyed<'_>],
    lease: Option<Lease>,
) -> Result<Vec<Inserted>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as(INSERT)
        .bind(column(rows, |row| row.position))
        .bind(column(rows, |row| row.job.batch.as_str()))
        .bind(column(rows, |row| row.job.id.as_str()))
        .bind(column(rows, |row| row.arrival.content_sha256.as_str()))
        .bind(column(rows, |row| row.arrival.job.is_ok()))
        .bind(column(rows, |row| row.job.priority.as_str()))
        .bind(column(rows, |row| row.job.owner.as_deref().map(label)))
        .bind(column(rows, |row| row.arrival.traceparent.as_deref()))
        .bind(column(rows, |row| row.job.to_json()))
        .bind(column(rows, |row| expiry(row.job)))
        .bind(lease.map(|lease| lease.worker))
        .bind(lease.map(|lease| lease.token))
        .bind(column(rows, |row| source(row.job).filter(|_| !row.arrival.keeps_its_place)))
        .bind(column(rows, |row| row.arrival.origin))
        .bind(READER_VERSION)
        .bind(column(rows, |row| row.job.generation_id.as_deref().map(label)));
    Ok(query.fetch_all(connection).await?)
}
