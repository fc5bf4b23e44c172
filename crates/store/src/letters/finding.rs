//! Finding dead letters again.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;
use veriqueue_model::{Reason, string_enum};

use crate::{JobNo, Result, Store};

string_enum! {
    /// What a person has done about a dead letter.
    LetterState { Open, Replayed, Discarded, Decided }
}

string_enum! {
    /// Which letters a listing takes.
    #[derive(Default)]
    LetterStates { #[default] Open, Closed, Replayed, Discarded, Decided, Any }
}

/// How a job stands: by its verdict, or as `dead`, `cancelled` or `unfinished`.
macro_rules! ending_of {
    ($job:literal) => {
        concat!(
            "(SELECT coalesce(CASE reports.state WHEN 'done' THEN verdict ELSE reports.state END, 'unfinished')
              FROM jobs LEFT JOIN reports USING (job) WHERE job = ", $job, ")"
        )
    };
}
pub(crate) use ending_of;

#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Letter {
    /// The letter's own id.
    pub letter: Uuid,
    #[sqlx(try_from = "String")]
    pub state: LetterState,
    /// The job that it ended; none for a message that was no job, or an `id_conflict`.
    #[serde(skip)]
    pub job: Option<JobNo>,
    pub batch: Option<String>,
    pub id: Option<String>,
    #[sqlx(try_from = "String")]
    pub reason: Reason,
    pub message: String,
    /// The message without its particulars.
    pub cause: String,
    /// The queue, or the file and line, that a bad message came from.
    pub place: Option<String>,
    pub created_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// Who closed it; null too if submitting a mended row did.
    pub closed_by: Option<String>,
    /// What they did: `replay`, `edit`, `discard`, `approve`, `reject` or `erase`.
    pub closed_as: Option<String>,
    /// The job that was made by mending or replaying what came.
    pub copy_batch: Option<String>,
    pub copy_id: Option<String>,
    /// For a replayed letter, how its job or its copy stands now: a verdict, `dead`, `cancelled` or
    /// `unfinished`.
    pub outcome: Option<String>,
}

/// A column of the action that closed a row of `dead_letters`. A decision or an erasure names only
/// the job, so it is found by its time.
macro_rules! closing_action {
    ($column:literal) => {
        concat!(
            "CASE WHEN state <> 'open' THEN (SELECT ", $column, " FROM actions
                 WHERE letter = dead_letters.letter OR (job = dead_letters.job AND at = closed_at)
                 ORDER BY action_no LIMIT 1) END"
        )
    };
}

const LETTER_COLUMNS: &str = concat!(
    "letter, state, job, batch, id, reason, message, cause, place, created_at, closed_at, ",
    closing_action!("actor"),
    " AS closed_by, ",
    closing_action!("action"),
    " AS closed_as, (SELECT batch FROM jobs WHERE job = copy) AS copy_batch,
     (SELECT id FROM jobs WHERE job = copy) AS copy_id, CASE WHEN state = 'replayed' THEN ",
    ending_of!("coalesce(copy, dead_letters.job)"),
    " END AS outcome"
);

/// The letters that share a reason and a cause.
#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Cause {
    #[sqlx(try_from = "String")]
    pub reason: Reason,
    pub cause: String,
    pub count: i64,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
}

/// Which letters are meant. The default is every open one.
#[derive(Debug, Clone, Default)]
pub struct LetterFilter {
    /// Any of these: a letter's own id, or its job's.
    pub ids: Vec<String>,
    pub job: Option<JobNo>,
    pub reason: Option<Reason>,
    pub cause: Option<String>,
    pub batch: Option<String>,
    pub since: Option<DateTime<Utc>>,
    /// Keeps an action from reaching the letters that its own replays make.
    pub until: Option<DateTime<Utc>>,
    pub states: LetterStates,
    pub closed_by: Option<String>,
    pub closed_since: Option<DateTime<Utc>>,
    pub closed_until: Option<DateTime<Utc>>,
}

impl LetterFilter {
    /// Begins a query for these columns of the filter's letters. More conditions may follow, each
    /// after an `AND`.
    pub(crate) fn select(&self, columns: &'static str) -> QueryBuilder<Postgres> {
        let mut query = QueryBuilder::new("SELECT ");
        query.push(columns).push(" FROM dead_letters WHERE ");
        query.push(match self.states {
            LetterStates::Any => "true".into(),
            LetterStates::Closed => "state <> 'open'".into(),
            state => format!("state = '{state}'"),
        });
        if !self.ids.is_empty() {
            let letters: Vec<Uuid> = self.ids.iter().filter_map(|id| id.parse().ok()).collect();
            query.push(" AND (letter = ANY (").push_bind(letters);
            query.push(") OR id = ANY (").push_bind(&self.ids).push("))");
        }
        if let Some(job) = self.job {
            query.push(" AND job = ").push_bind(job);
        }
        let words = [
            (" AND reason = ", self.reason.map(Reason::as_str)),
            (" AND cause = ", self.cause.as_deref()),
            (" AND batch = ", self.batch.as_deref()),
            (concat!(" AND ", closing_action!("actor"), " = "), self.closed_by.as_deref()),
        ];
        for (condition, word) in words {
            if let Some(word) = word {
                query.push(condition).push_bind(word);
            }
        }
        let times = [
            (" AND created_at >= ", self.since),
            (" AND created_at <= ", self.until),
            (" AND closed_at >= ", self.closed_since),
            (" AND closed_at <= ", self.closed_until),
        ];
        for (condition, time) in times {
            if let Some(time) = time {
                query.push(condition).push_bind(time);
            }
        }
        query
    }
}

impl Store {
    /// Up to `most` letters, oldest first, after the one given.
    pub async fn letters(
        &self,
        filter: &LetterFilter,
        after: Option<Uuid>,
        most: i64,
    ) -> Result<Vec<Letter>> {
        let mut query = filter.select(LETTER_COLUMNS);
        query.push(" AND letter > ").push_bind(after.unwrap_or_default());
        query.push(" ORDER BY letter LIMIT ").push_bind(most);
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    /// Up to `most` closed letters, the last to be closed first, after the one given.
    pub async fn closed_letters(
        &self,
        filter: &LetterFilter,
        after: Option<Uuid>,
        most: i64,
    ) -> Result<Vec<Letter>> {
        let mut query = filter.select(LETTER_COLUMNS);
        if let Some(after) = after {
            query.push(" AND (closed_at, letter) < (SELECT closed_at, letter FROM dead_letters");
            query.push(" WHERE letter = ").push_bind(after).push(")");
        }
        query.push(" ORDER BY closed_at DESC, letter DESC LIMIT ").push_bind(most);
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    pub async fn count_letters(&self, filter: &LetterFilter) -> Result<i64> {
        Ok(filter.select("count(*)").build_query_scalar().fetch_one(&self.pool).await?)
    }

    /// The letters grouped by cause, the commonest first.
    pub async fn letter_causes(&self, filter: &LetterFilter) -> Result<Vec<Cause>> {
        let mut query = filter.select(
            "reason, cause, count(*), min(created_at) AS first_seen, max(created_at) AS last_seen",
        );
        query.push(" GROUP BY reason, cause ORDER BY count DESC, reason, cause");
        Ok(query.build_query_as().fetch_all(&self.pool).await?)
    }

    /// Up to `most` of the batches that have one of the filter's letters.
    pub async fn batches_with_letters(
        &self,
        filter: &LetterFilter,
        most: i64,
    ) -> Result<Vec<String>> {
        let mut query = filter.select("DISTINCT batch");
        query.push(" AND batch IS NOT NULL ORDER BY batch LIMIT ").push_bind(most);
        Ok(query.build_query_scalar().fetch_all(&self.pool).await?)
    }

    /// What came, byte for byte, or else the letter's job as JSON. `None` once erased.
    pub async fn letter_body(&self, letter: Uuid) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(
            "SELECT coalesce(dead_letters.body, jobs.body)
             FROM dead_letters LEFT JOIN jobs USING (job) WHERE letter = $1",
        );
        Ok(query.bind(letter).fetch_optional(&self.pool).await?.flatten())
    }
}
