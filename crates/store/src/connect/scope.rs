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
        // Statements that go together take no parameters, and hexadecimal needs no quoting.
        let literal = |it| format!("convert_from(decode('{}', 'hex'), 'UTF8')", hex::encode(it));
        let patterns = Vec::from_iter(self.0.iter().map(literal)).join(", ");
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

/// Every table and view, by what ties its rows to a batch. A test holds this to the migrations.
const BY_BATCH: &str = "jobs runs reports calls events dead_letters actions reservations tallies totals counts done_candidates requests shipments";
const BY_JOB: &str = "replies decisions further_owners marks viewings callbacks";
const BY_EVENT: &str = "outbox deliveries alerts";
const OF_THE_WHOLE_FLEET: &str = "workers outages paused_judges rate_limits tokens sessions webhooks watch trends batch_pollers past_revisions";

/// Each view's own query still names the table, since the view is not there yet.
pub(super) fn views() -> String {
    let kinds = [
        ("batches", format!("name LIKE {PATTERNS} WITH CHECK OPTION")),
        (BY_BATCH, format!("batch LIKE {PATTERNS}")),
        (BY_JOB, "EXISTS (SELECT FROM jobs WHERE job = whole.job)".into()),
        (BY_EVENT, "EXISTS (SELECT FROM events WHERE event = whole.event)".into()),
        (OF_THE_WHOLE_FLEET, "false".into()),
    ];
    let views = kinds.iter().flat_map(|(tables, seen)| {
        tables.split(' ').map(move |table| {
            format!("CREATE TEMPORARY VIEW {table} AS SELECT * FROM {table} AS whole WHERE {seen};")
        })
    });
    views.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_table_is_left_out() {
        let (views, migrator) = (super::views(), sqlx::migrate!("./migrations"));
        let lines = migrator.iter().flat_map(|migration| migration.sql.as_str().lines());
        let made = lines.filter_map(|line| line.strip_prefix("CREATE ")).filter_map(|line| {
            let line = line.trim_start_matches("UNLOGGED ");
            line.strip_prefix("TABLE ").or(line.strip_prefix("VIEW "))?.split(' ').next()
        });
        let made: Vec<_> = made.collect();
        assert_eq!(made.len(), views.matches("CREATE").count());
        for table in made {
            let table =
                table.replace("couriers", "batch_pollers").replace("stirred", "done_candidates");
            assert!(views.contains(&format!("VIEW {table} AS")), "{table}");
        }
    }
}
