//! Confines a store to some batches. Its statements see each table through a temporary view of the
//! same name, so none can reach another batch, and none need know of scopes.
//!
//! Each transaction sets all of this up for itself. What an earlier one left in the session, or a
//! database's own `search_path`, cannot undo it.

use std::sync::Arc;

/// The patterns of a token's batches, in which only `*` is special.
#[derive(Debug, Clone)]
pub(super) struct Scope(Arc<[String]>);

/// SQL that turns an array of a token's patterns into one of patterns for `LIKE`.
macro_rules! like_patterns {
    ($patterns:literal) => {
        concat!(
            r"ARRAY(SELECT replace(regexp_replace(pattern, '([\\%_])', '\\\1', 'g'), '*', '%')",
            " FROM unnest(",
            $patterns,
            ") AS pattern)"
        )
    };
}
pub(crate) use like_patterns;

impl Scope {
    pub fn new(patterns: &[String]) -> Self {
        Self(patterns.into())
    }

    /// Begins a transaction in this scope, and selects whether the session has the views yet.
    pub fn begin(&self) -> String {
        // Statements that are sent together take no parameters, and hexadecimal needs no quoting.
        let mut literals = Vec::new();
        for pattern in self.0.iter() {
            literals
                .push(format!("convert_from(decode('{}', 'hex'), 'UTF8')", hex::encode(pattern)));
        }
        let patterns = literals.join(", ");
        format!(
            "BEGIN;
             SELECT to_regclass('pg_temp.jobs') IS NOT NULL,
                    set_config('search_path', 'pg_temp, ' || current_setting('search_path'), true),
                    set_config('veriqueue.scope', {}::text, true)
             FROM (SELECT ARRAY[{patterns}]::text[]) AS token (batches)",
            like_patterns!("batches"),
        )
    }
}

const PATTERNS: &str = "ANY ((SELECT current_setting('veriqueue.scope'))::text[])";

/// Every table and view, by what ties its rows to a batch. A test checks that none is missing.
const BY_BATCH: &str = "jobs runs reports calls events dead_letters actions reservations tallies totals counts done_candidates requests shipments traces spans alert_windows summaries stale_summaries sample_weights draws drawn_texts";
const BY_JOB: &str = "replies decisions further_owners marks viewings callbacks";
const BY_EVENT: &str = "outbox deliveries alerts";
const OF_THE_WHOLE_FLEET: &str = "workers outages paused_judges rate_limits tokens sessions webhooks watch trends batch_pollers past_revisions daily_caps spending";

/// SQL that creates the views. In a view's own query the name still means the table, since the view
/// is not there yet.
pub(super) fn views() -> String {
    let kinds = [
        ("batches", format!("name LIKE {PATTERNS} WITH CHECK OPTION")),
        (BY_BATCH, format!("batch LIKE {PATTERNS}")),
        (BY_JOB, "EXISTS (SELECT FROM jobs WHERE job = whole.job)".into()),
        (BY_EVENT, "EXISTS (SELECT FROM events WHERE event = whole.event)".into()),
        (OF_THE_WHOLE_FLEET, "false".into()),
    ];
    let mut statements = String::new();
    for (tables, seen) in kinds {
        for table in tables.split(' ') {
            statements += &format!(
                "CREATE TEMPORARY VIEW {table} AS SELECT * FROM {table} AS whole WHERE {seen};"
            );
        }
    }
    statements
}

#[cfg(test)]
mod tests {
    use veriqueue_testkit::TestDatabase;

    use crate::Store;

    #[tokio::test]
    async fn no_table_is_left_out() {
        let database = TestDatabase::create().await;
        let store = Store::connect(database.url.as_str()).await.unwrap();
        store.migrate().await.unwrap();

        let query = sqlx::query_scalar(
            "SELECT table_name::text FROM information_schema.tables
             WHERE table_schema = 'public' AND table_name <> '_sqlx_migrations'
               AND to_regclass('pg_temp.' || table_name) IS NULL",
        );
        let confined = store.confined_to(&[]);
        let without_a_view: Vec<String> = query.fetch_all(&confined.pool).await.unwrap();

        assert!(without_a_view.is_empty(), "{without_a_view:?}");
    }
}
