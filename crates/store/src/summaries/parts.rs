//! The stored sums of a batch's reports, in parts that each cover a range of job numbers.
//!
//! Triggers mark a part as stale when one of its reports changes. Whoever needs it next sums it again.

use futures::TryStreamExt;
use serde_json::json;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use tokio::sync::{Semaphore, SemaphorePermit};
use veriqueue_model::JobKey;
use veriqueue_summary::{Counter, Part, Row};

use crate::columns::parse_json;
use crate::connect::Connection;
use crate::{JobNo, Result, Store};

/// As in the SQL function `summary_part`.
const JOBS_IN_A_PART: JobNo = 8192;
/// The `column` of a part's totals.
const TOTALS: &str = "";

// However many pages are open, a process does each of these for one at a time, so that they leave
// connections and cores for other requests. They are apart so that a page never waits for a long read.
static READING_REPORTS: Semaphore = Semaphore::const_new(1);
static READING_PARTS: Semaphore = Semaphore::const_new(1);

/// Selects what [`read_row`] reads, from the reports that meet a condition.
macro_rules! select_rows {
    ($condition:literal) => {
        concat!(
            "SELECT report::text, ended_at, (SELECT weight FROM sample_weights WHERE job = reports.job)
             FROM reports WHERE ",
            $condition
        )
    };
}

/// Which stale parts to sum again.
#[derive(Clone, Copy)]
enum Refresh<'a> {
    All,
    OfBatch(&'a str),
    /// Those in which a report was changed or deleted, and not only added.
    Revised,
}

#[derive(sqlx::FromRow)]
struct StalePart {
    batch: String,
    part: JobNo,
    last_mark: i64,
}

impl Store {
    /// Sums every part that has changed, so that a page finds little left to do.
    pub async fn refresh_summaries(&self) -> Result<()> {
        self.refresh_parts(Refresh::All).await
    }

    /// Sums the parts again whose reports were erased or pruned, since they hold columns' values.
    pub(crate) async fn refresh_revised_summaries(&self) -> Result<()> {
        self.refresh_parts(Refresh::Revised).await
    }

    /// Adds all of a batch's reports to the counter.
    pub(crate) async fn count_batch(&self, batch: &str, counter: &mut Counter) -> Result<()> {
        self.refresh_parts(Refresh::OfBatch(batch)).await?;
        for part in self.add_stored_parts(batch, counter).await? {
            let _turn = wait_for_turn(&READING_REPORTS).await;
            add_reports(&mut *self.pool.acquire().await?, batch, part, counter).await?;
        }
        Ok(())
    }

    /// Adds a batch's stored sums to the counter. Returns the parts whose sums cannot tell what the
    /// counter asks, so that their reports must be read.
    async fn add_stored_parts(&self, batch: &str, counter: &mut Counter) -> Result<Vec<JobNo>> {
        let _turn = wait_for_turn(&READING_PARTS).await;
        let query = sqlx::query_as(
            r#"SELECT part, array_agg("column"), array_agg(counts) FROM summaries
               WHERE batch = $1 AND ($2::text[] IS NULL OR "column" = ANY ($2 || $3::text))
               GROUP BY part ORDER BY part"#,
        );
        let mut stored =
            query.bind(batch).bind(counter.needed_columns()).bind(TOTALS).fetch(&self.pool);
        let mut to_read = Vec::new();
        while let Some((number, columns, counts)) = stored.try_next().await? {
            if !counter.add_part(&stored_part(columns, counts)?)? {
                to_read.push(number);
            }
        }
        Ok(to_read)
    }

    pub(super) async fn row_by_key(&self, key: &JobKey) -> Result<Option<Row>> {
        let query =
            sqlx::query(select_rows!("job = (SELECT job FROM jobs WHERE batch = $1 AND id = $2)"));
        let stored = query.bind(&key.batch).bind(&key.id).fetch_optional(&self.pool).await?;
        stored.as_ref().map(read_row).transpose()
    }

    async fn refresh_parts(&self, which: Refresh<'_>) -> Result<()> {
        let batch = match which {
            Refresh::OfBatch(batch) => Some(batch),
            Refresh::All | Refresh::Revised => None,
        };
        let only_revised = matches!(which, Refresh::Revised);
        let query = sqlx::query_as(
            "SELECT batch, part, max(mark) AS last_mark FROM stale_summaries
             WHERE ($1::text IS NULL OR batch = $1) AND (is_revision OR NOT $2)
             GROUP BY batch, part ORDER BY part",
        );
        let query = query.persistent(false).bind(batch).bind(only_revised);
        for stale in query.fetch_all(&self.pool).await? {
            self.refresh_part(&stale).await?;
        }
        Ok(())
    }

    async fn refresh_part(&self, stale: &StalePart) -> Result<()> {
        let StalePart { batch, part, last_mark } = stale;
        let _turn = wait_for_turn(&READING_REPORTS).await;
        let mut tx = self.pool.begin().await?;
        // Of two who sum one part, the one who read later must also write later.
        let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1, $2))");
        lock.bind(batch).bind(part).execute(&mut *tx).await?;
        // Somebody else may have summed it while this waited. Changes since then can wait for the next reader.
        let unmark = sqlx::query(
            "DELETE FROM stale_summaries WHERE batch = $1 AND part = $2
               AND EXISTS (SELECT FROM stale_summaries WHERE batch = $1 AND part = $2 AND mark <= $3)",
        );
        let unmarked = unmark.bind(batch).bind(part).bind(last_mark).execute(&mut *tx).await?;
        if unmarked.rows_affected() > 0 {
            // A change that this read does not see still has its mark.
            let mut counter = Counter::of_part();
            add_reports(&mut tx, batch, *part, &mut counter).await?;
            store_part(&mut tx, batch, *part, counter.into_part()).await?;
        }
        Ok(tx.commit().await?)
    }
}

async fn wait_for_turn(work: &'static Semaphore) -> SemaphorePermit<'static> {
    work.acquire().await.expect("it is never closed")
}

async fn add_reports(
    connection: &mut Connection,
    batch: &str,
    part: JobNo,
    counter: &mut Counter,
) -> Result<()> {
    let query = sqlx::query(select_rows!("batch = $1 AND job >= $2 AND job < $3 ORDER BY job"));
    let mut reports = query.bind(batch).bind(part).bind(part + JOBS_IN_A_PART).fetch(connection);
    while let Some(stored) = reports.try_next().await? {
        counter.add(read_row(&stored)?)?;
        // Rows that have arrived already never make this task wait, so it would keep the thread
        // from other requests.
        tokio::task::coop::consume_budget().await;
    }
    Ok(())
}

fn read_row(stored: &PgRow) -> Result<Row> {
    let mut row: Row = parse_json(stored.get(0))?;
    row.ended_at = stored.get(1);
    row.sample_weight = stored.get(2);
    Ok(row)
}

fn stored_part(columns: Vec<String>, counts: Vec<String>) -> Result<Part> {
    let mut part = Part::default();
    for (column, counts) in columns.into_iter().zip(counts) {
        if column == TOTALS {
            part.totals = parse_json(&counts)?;
        } else {
            part.columns.insert(column, parse_json(&counts)?);
        }
    }
    Ok(part)
}

async fn store_part(tx: &mut Connection, batch: &str, number: JobNo, part: Part) -> Result<()> {
    let delete = sqlx::query("DELETE FROM summaries WHERE batch = $1 AND part = $2");
    delete.bind(batch).bind(number).execute(&mut *tx).await?;
    if part.is_empty() {
        return Ok(());
    }
    let mut columns = vec![TOTALS.to_owned()];
    let mut counts = vec![json!(part.totals).to_string()];
    for (column, groups) in part.columns {
        columns.push(column);
        counts.push(json!(groups).to_string());
    }
    let insert =
        sqlx::query("INSERT INTO summaries SELECT $1, $2, * FROM unnest($3::text[], $4::text[])");
    insert.bind(batch).bind(number).bind(columns).bind(counts).execute(tx).await?;
    Ok(())
}
