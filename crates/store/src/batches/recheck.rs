//! Running a batch again under another judge or profile, and seeing what changed.

use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_input::{Reader, job_or_remains};
use veriqueue_model::{Job, Limits, READER_VERSION, Rejection};

use crate::access::actions::audit;
use crate::columns::column;
use crate::jobs::admit::admit_copies;
use crate::jobs::sweep::BYTES_AT_ONCE;
use crate::{Arrival, BatchPlan, EndedAs, JobNo, Result, Store, StoreError};

/// A job that two batches end differently. Each side is a verdict, `dead`, `cancelled`,
/// `unfinished` or `absent`.
#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct VerdictChange {
    pub id: String,
    pub a: String,
    pub b: String,
}

/// A stored job, as it would be run again.
pub struct JobToRecheck {
    pub job: Result<Job, Rejection>,
    number: JobNo,
    /// The first job in its chain of copies, which may be itself.
    origin: JobNo,
    content_sha256: String,
}

#[derive(sqlx::FromRow)]
struct JobRow {
    job: JobNo,
    origin: JobNo,
    id: String,
    body: Vec<u8>,
    reader_version: i16,
    content_sha256: String,
}

impl JobRow {
    fn read(self, reader: &Reader) -> JobToRecheck {
        JobToRecheck {
            job: self.read_body(reader),
            number: self.job,
            origin: self.origin,
            content_sha256: self.content_sha256,
        }
    }

    fn read_body(&self, reader: &Reader) -> Result<Job, Rejection> {
        // What an older reader kept without reading it, such as a system prompt, is read now.
        if self.reader_version < READER_VERSION
            && let Ok(job) = reader.message(&self.body)
        {
            return Ok(job);
        }
        Job::stored(&self.body)
    }
}

impl JobToRecheck {
    /// The original's number, and its copy in another batch. What no longer reads as a job is
    /// copied as an invalid one, so that it is not missed.
    fn copy_into(mut self, batch: &str) -> Option<(JobNo, Arrival)> {
        let job = job_or_remains(&mut self.job)?;
        job.batch = batch.into();
        job.expires_at = None;
        job.priority = Default::default();
        let raw = job.to_json();
        Some((self.number, Arrival::copy(self.job, raw, self.origin, self.content_sha256)))
    }
}

/// Whether a row of `jobs` belongs to a recheck of the batch `$1`, for the endings `$2`.
macro_rules! is_rechecked {
    () => {
        "batch = $1 AND valid AND body IS NOT NULL AND ($2::text[] = '{}' OR (
             SELECT CASE state WHEN 'done' THEN verdict ELSE state END = ANY ($2)
                    OR (verdict = 'block' AND verdict = ANY ($2))
             FROM reports WHERE job = jobs.job
         ))"
    };
}

impl Store {
    /// The profiles that the jobs of a recheck name themselves. `None` stands for those that name none.
    pub async fn profiles_to_recheck(
        &self,
        batch: &str,
        endings: &[EndedAs],
    ) -> Result<Vec<Option<String>>> {
        // Only a body that may name one is parsed. A JSON operator fails on an escaped NUL.
        let query = sqlx::query_scalar(concat!(
            r#"SELECT DISTINCT CASE WHEN position('"profile":' IN body) > 0 THEN
                   replace(convert_from(body, 'UTF8'), '\u0000', '\u0020')::json ->> 'profile' END
               FROM jobs WHERE "#,
            is_rechecked!()
        ));
        let endings = column(endings, |ending| ending.as_str());
        Ok(query.bind(batch).bind(endings).fetch_all(&self.pool).await?)
    }

    /// The next page of a batch's valid, unerased jobs, by id, to be run again. With any `endings`,
    /// only the jobs that ended so. `after` starts as `""`; at the end there is `None`.
    pub async fn jobs_to_recheck(
        &self,
        batch: &str,
        endings: &[EndedAs],
        after: &mut String,
    ) -> Result<Option<Vec<JobToRecheck>>> {
        let page: Vec<JobRow> = sqlx::query_as(concat!(
            "WITH page AS (
                 SELECT job, origin, id, body, reader_version, content_sha256 FROM jobs WHERE id > $3 AND ",
            is_rechecked!(),
            "    ORDER BY id LIMIT 200
             )
             SELECT job, coalesce(origin, job) AS origin, id, body, reader_version, content_sha256
             FROM (SELECT *, sum(octet_length(body)) OVER (ORDER BY id) - octet_length(body) AS before FROM page) AS sized
             WHERE before < $4 ORDER BY id",
        ))
        .bind(batch)
        .bind(column(endings, |ending| ending.as_str()))
        .bind(&*after)
        .bind(BYTES_AT_ONCE)
        .fetch_all(&self.pool)
        .await?;
        let Some(last) = page.last() else { return Ok(None) };
        after.clone_from(&last.id);
        let reader = Reader { limits: Limits::NONE, ..Reader::default() };
        Ok(Some(page.into_iter().map(|row| row.read(&reader)).collect()))
    }

    /// Submits the jobs of `old` as the batch `new`, without their `expires_at`.
    /// Running it again adds only what is missing. Returns how many were added.
    pub async fn recheck(
        &self,
        old: &str,
        new: &str,
        endings: &[EndedAs],
        plan: &BatchPlan,
        actor: &str,
    ) -> Result<u64> {
        if old == new {
            return Err(StoreError::Conflict("the new batch needs a name of its own".into()));
        }
        self.open_batch(new, plan).await?;
        let mut after = String::new();
        let mut added = 0;
        while let Some(page) = self.jobs_to_recheck(old, endings, &mut after).await? {
            let copies: Vec<_> = page.into_iter().filter_map(|job| job.copy_into(new)).collect();
            let mut tx = self.pool.begin().await?;
            added += admit_copies(&mut tx, &copies).await?;
            tx.commit().await?;
        }
        // Jobs that were chosen by their endings are no longer a fair sample, so they get no
        // weights.
        if endings.is_empty() {
            self.copy_sample_weights(old, new).await?;
        }
        self.seal_batch(new).await?;
        let mut connection = self.pool.acquire().await?;
        audit(&mut connection, actor, "recheck", new, None, Some(&format!("of {old}"))).await?;
        Ok(added)
    }

    /// The jobs that `a` and `b` end differently, by id, after the id given; `""` is the start.
    pub fn diff<'a>(
        &'a self,
        a: &'a str,
        b: &'a str,
        after: &'a str,
    ) -> impl Stream<Item = Result<VerdictChange>> + 'a {
        let query = sqlx::query_as(
            "WITH endings AS NOT MATERIALIZED (
                 SELECT jobs.batch, id,
                        coalesce(CASE state WHEN 'done' THEN verdict ELSE state END, 'unfinished') AS ending
                 FROM jobs LEFT JOIN reports USING (job) WHERE id > $3
             )
             SELECT id, coalesce(a.ending, 'absent') AS a, coalesce(b.ending, 'absent') AS b
             FROM (SELECT * FROM endings WHERE batch = $1) AS a
             FULL JOIN (SELECT * FROM endings WHERE batch = $2) AS b USING (id)
             WHERE a.ending IS DISTINCT FROM b.ending ORDER BY id",
        );
        query.bind(a).bind(b).bind(after).fetch(&self.pool).err_into()
    }
}
