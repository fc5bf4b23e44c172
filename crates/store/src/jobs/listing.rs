//! Many reports at once.

use futures::{Stream, TryStreamExt};
use sqlx::postgres::PgRow;
use sqlx::{Postgres, QueryBuilder, Row};
use veriqueue_core::{Job, Report};

use crate::columns::stored_job;
use crate::{JobFilter, Result, Store, StoreError};

/// A finished job in a listing.
#[derive(Debug, Clone)]
pub struct Listed {
    pub report: Report,
    /// `None` for an erased job or an invalid one.
    pub job: Option<Job>,
    pub is_waiting: bool,
}

impl Store {
    /// The reports as JSON, in the order that the jobs came. `with_jobs` adds each one's job, unless
    /// that was erased, and whether it was valid.
    pub fn reports<'a>(
        &'a self,
        filter: &JobFilter,
        with_jobs: bool,
    ) -> impl Stream<Item = Result<(String, Option<Job>, bool)>> + use<'a> {
        let body = if with_jobs {
            "(SELECT body FROM jobs WHERE job = chosen.job)"
        } else {
            "NULL::bytea"
        };
        let mut query = QueryBuilder::new(format!(
            "SELECT report::text, {body}, valid FROM (SELECT job, valid FROM jobs"
        ));
        if let Some(batch) = &filter.batch {
            query.push(" WHERE batch = ").push_bind(batch);
        }
        query.push(
            " ORDER BY job) AS chosen,
             LATERAL (SELECT * FROM reports WHERE job = chosen.job LIMIT 1) AS reports WHERE true",
        );
        filter.narrow(&mut query);
        query.push(" ORDER BY chosen.job");
        self.rows(query).map_ok(|row| (row.get(0), job_in(&row, 1), row.get(2)))
    }

    /// Up to `most` of the filter's batch's reports by id, after the id given; `""` is the start.
    pub fn reports_by_id<'a>(
        &'a self,
        filter: &JobFilter,
        after: &str,
        most: i64,
        with_jobs: bool,
    ) -> impl Stream<Item = Result<Listed>> + use<'a> {
        let mut query = QueryBuilder::new(format!(
            "SELECT report::text, CASE WHEN valid AND {with_jobs} THEN body END, review IS NOT NULL
             FROM jobs, LATERAL (SELECT * FROM reports WHERE job = jobs.job LIMIT 1) AS reports
             WHERE jobs.batch = "
        ));
        query.push_bind(&filter.batch).push(" AND id > ").push_bind(after);
        filter.narrow(&mut query);
        query.push(" ORDER BY id LIMIT ").push_bind(most);
        let read = |row: PgRow| {
            Ok(Listed { report: parsed(row.get(0))?, job: job_in(&row, 1), is_waiting: row.get(2) })
        };
        self.rows(query).and_then(move |row| std::future::ready(read(row)))
    }

    pub(crate) fn rows(
        &self,
        mut query: QueryBuilder<Postgres>,
    ) -> impl Stream<Item = Result<PgRow>> + '_ {
        async_stream::try_stream! {
            for await row in query.build().persistent(false).fetch(&self.pool) {
                yield row?;
            }
        }
    }
}

pub(crate) fn job_in(row: &PgRow, column: usize) -> Option<Job> {
    stored_job(row.get::<Option<&[u8]>, _>(column)?)
}

pub(crate) fn parsed<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| StoreError::from(sqlx::Error::Decode(error.into())))
}
