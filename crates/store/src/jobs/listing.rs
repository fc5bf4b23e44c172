//! Many reports at once.

use chrono::{DateTime, Utc};
use futures::{Stream, TryStreamExt};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Postgres, QueryBuilder, Row};
use veriqueue_model::{Job, Report};

use crate::columns::{job_in, parse_json};
use crate::{JobFilter, Result, Store};

/// The columns of [`ExportedFields`], for a row of `reports`.
const EXPORTED_FIELDS: &str =
    "ended_at, (SELECT weight FROM sample_weights WHERE job = reports.job) AS sample_weight";

/// What a report gains when it is exported.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema, sqlx::FromRow)]
pub struct ExportedFields {
    /// When the job ended. A review decision does not change it.
    pub ended_at: DateTime<Utc>,
    /// For a job that `--sample` drew, how much it counts beside the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_weight: Option<f64>,
}

pub struct ExportedReport {
    pub json: String,
    pub fields: ExportedFields,
    /// If it was asked for, and was not erased. For an invalid job, what could be read of it.
    pub job: Option<Job>,
    pub is_valid: bool,
}

/// A finished job in a listing.
#[derive(Debug, Clone)]
pub struct ListedJob {
    pub report: Report,
    /// `None` for an erased job or an invalid one.
    pub job: Option<Job>,
    /// Whether it is in the review queue.
    pub is_waiting: bool,
    pub fields: ExportedFields,
}

impl Store {
    /// The reports, in the order that the jobs came.
    pub fn reports<'a>(
        &'a self,
        filter: &JobFilter,
        with_jobs: bool,
    ) -> impl Stream<Item = Result<ExportedReport>> + use<'a> {
        let body = if with_jobs {
            "(SELECT body FROM jobs WHERE job = chosen.job)"
        } else {
            "NULL::bytea"
        };
        let mut query = QueryBuilder::new(format!(
            "SELECT report::text, {body}, valid, {EXPORTED_FIELDS} FROM (SELECT job, valid FROM jobs"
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
        self.stream_rows(query).and_then(async |row| {
            let fields = ExportedFields::from_row(&row)?;
            Ok(ExportedReport {
                json: row.get(0),
                fields,
                job: job_in(&row, 1),
                is_valid: row.get(2),
            })
        })
    }

    /// Up to `most` of the filter's batch's reports by id, after the id given; `""` is the start.
    pub fn reports_by_id<'a>(
        &'a self,
        filter: &JobFilter,
        after: &str,
        most: i64,
        with_jobs: bool,
    ) -> impl Stream<Item = Result<ListedJob>> + use<'a> {
        let mut query = QueryBuilder::new(format!(
            "SELECT report::text, CASE WHEN valid AND {with_jobs} THEN body END, review IS NOT NULL,
                    {EXPORTED_FIELDS}
             FROM jobs, LATERAL (SELECT * FROM reports WHERE job = jobs.job LIMIT 1) AS reports
             WHERE jobs.batch = "
        ));
        query.push_bind(&filter.batch).push(" AND id > ").push_bind(after);
        filter.narrow(&mut query);
        query.push(" ORDER BY id LIMIT ").push_bind(most);
        let read = |row: PgRow| {
            Ok(ListedJob {
                report: parse_json(row.get(0))?,
                job: job_in(&row, 1),
                is_waiting: row.get(2),
                fields: ExportedFields::from_row(&row)?,
            })
        };
        self.stream_rows(query).and_then(move |row| std::future::ready(read(row)))
    }

    /// Runs a query that was put together from a filter, with a plan of its own.
    pub(crate) fn stream_rows(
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
