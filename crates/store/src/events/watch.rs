//! What the servers learn by following the event log: trends, and the state of the detectors.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::types::Json;
use veriqueue_model::event::{CloudEvent, Event};
use veriqueue_model::{Report, string_enum};

use crate::columns::column;
use crate::events::outbox::announce;
use crate::{Result, Store};

string_enum! {
    /// What a trend counts, each under a label: `checked` and `flagged` jobs by content type,
    /// `findings` by severity, and `invalid_replies` by check.
    Measure { Checked, Flagged, Findings, InvalidReplies }
}

/// The next stretch of the log, with the detectors as the last stretch left them.
#[derive(Debug)]
pub struct Stretch {
    after: i64,
    until: i64,
    /// How many events it has.
    pub events: i64,
    /// The detectors' state, which only the server reads.
    pub detectors: String,
    pub endings: Vec<WatchedEnding>,
}

/// A job's ending, with what the detectors need to know of it.
#[derive(Debug, sqlx::FromRow)]
pub struct WatchedEnding {
    pub at: DateTime<Utc>,
    pub minute: DateTime<Utc>,
    #[sqlx(json)]
    pub report: Report,
    /// By check, for the run that made the report.
    #[sqlx(json)]
    pub calls: BTreeMap<String, CallSummary>,
}

#[derive(Debug, serde::Deserialize)]
pub struct CallSummary {
    pub model: Option<String>,
    pub invalid: i64,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct TrendPoint {
    pub at: DateTime<Utc>,
    #[sqlx(try_from = "String")]
    pub measure: Measure,
    pub label: String,
    pub amount: i64,
}

/// What one `[[alerts]]` table has lately seen of one batch.
#[derive(Debug, sqlx::FromRow)]
pub struct AlertWindow {
    pub batch: String,
    pub rule: String,
    pub state: String,
}

#[derive(Debug)]
pub struct Alert {
    pub event: Event,
    /// The batch that it is about alone, whose team may see it.
    pub batch: Option<String>,
}

#[derive(sqlx::FromRow)]
struct UnreadEvents {
    #[sqlx(rename = "after_event")]
    after: i64,
    detectors: String,
    #[sqlx(rename = "max")]
    until: i64,
    #[sqlx(rename = "count")]
    events: i64,
}

/// Selects [`WatchedEnding`] for each event after `$1` and up to `$2` that announced a report which
/// still stands.
const ENDINGS: &str = r#"
    SELECT at, date_trunc('minute', at) AS minute, report, calls FROM events,
    LATERAL (SELECT report FROM reports WHERE job = events.job AND event = events.event LIMIT 1) AS r,
    LATERAL (
        SELECT coalesce(json_object_agg("check", checks), '{}') AS calls FROM (
            SELECT "check", max(model) AS model,
                   count(*) FILTER (WHERE result IN ('invalid', 'cut_off')) AS invalid
            FROM calls WHERE job = events.job
              AND revision = (SELECT max(revision) FROM calls WHERE job = events.job)
            GROUP BY "check"
        ) AS checks
    ) AS c
    WHERE event > $1 AND event <= $2 ORDER BY event"#;

/// Sums the trends from `$1` on, in steps of `$2`.
///
/// - `charted` is the 20 commonest content types and the 20 most flagged. Four clean jobs are added
///   to each type for the second ranking, so that a type with one flagged job cannot lead it.
/// - A dead job's findings are read from its report and not from `trends`, so that a replay takes
///   them away.
const TRENDS: &str = "
    WITH types AS (
        SELECT label, sum(amount) FILTER (WHERE measure = 'checked') AS checked,
               coalesce(sum(amount) FILTER (WHERE measure = 'flagged'), 0) AS flagged
        FROM trends WHERE minute >= $1 AND measure IN ('checked', 'flagged') GROUP BY label
    ), charted AS (
        (SELECT label FROM types ORDER BY checked DESC LIMIT 20)
        UNION (SELECT label FROM types ORDER BY flagged / (checked + 4) DESC LIMIT 20)
    )
    SELECT date_bin($2, minute, $1) AS at, measure, label, sum(amount)::bigint AS amount
    FROM (
        SELECT * FROM trends WHERE measure NOT IN ('checked', 'flagged') OR label IN (TABLE charted)
        UNION ALL SELECT ended_at, 'findings', finding ->> 'severity', 1
        FROM reports, findings_in(report) AS finding
        WHERE job IN (SELECT job FROM dead_letters WHERE created_at >= $1)
          AND state = 'dead' AND found <> '{}'
    ) AS points WHERE minute >= $1 GROUP BY 1, 2, 3";

impl Store {
    /// Up to `most` events that no server has taken in yet.
    pub async fn next_stretch(&self, most: i64) -> Result<Option<Stretch>> {
        let horizon = self.event_horizon().await?;
        let unread: Option<UnreadEvents> = sqlx::query_as(
            "SELECT after_event, detectors, max(event), count(*) FROM watch, LATERAL (
                 SELECT event FROM events WHERE event > after_event AND event <= $1
                 ORDER BY event LIMIT $2
             ) AS unread GROUP BY single",
        )
        .bind(horizon)
        .bind(most)
        .fetch_optional(&self.pool)
        .await?;
        let Some(UnreadEvents { after, detectors, until, events }) = unread else {
            return Ok(None);
        };
        let endings = sqlx::query_as(ENDINGS).bind(after).bind(until).fetch_all(&self.pool).await?;
        Ok(Some(Stretch { after, until, events, detectors, endings }))
    }

    pub async fn alert_windows(&self, batches: &[&str]) -> Result<Vec<AlertWindow>> {
        let query = sqlx::query_as("SELECT * FROM alert_windows WHERE batch = ANY ($1)");
        Ok(query.bind(batches).fetch_all(&self.pool).await?)
    }

    /// Keeps what was learned from a stretch, unless another server got there first. No two of
    /// `points` may differ only in their amount.
    pub async fn end_stretch(
        &self,
        stretch: &Stretch,
        points: &[TrendPoint],
        windows: &[AlertWindow],
        alerts: &[Alert],
    ) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        let advanced =
            sqlx::query("UPDATE watch SET after_event = $2, detectors = $3 WHERE after_event = $1")
                .bind(stretch.after)
                .bind(stretch.until)
                .bind(&stretch.detectors)
                .execute(&mut *tx)
                .await?;
        if advanced.rows_affected() == 0 {
            return Ok(false);
        }
        sqlx::query(
            "WITH noted AS (
                 INSERT INTO alerts SELECT event FROM events
                 WHERE event > $1 AND event <= $2 AND routing_key LIKE 'alert.%'
             )
             INSERT INTO trends
             SELECT * FROM unnest($3::timestamptz[], $4::text[], $5::text[], $6::bigint[])
             ON CONFLICT (minute, measure, label) DO UPDATE SET amount = trends.amount + excluded.amount",
        )
        .bind(stretch.after)
        .bind(stretch.until)
        .bind(column(points, |point| point.at))
        .bind(column(points, |point| point.measure.as_str()))
        .bind(column(points, |point| point.label.as_str()))
        .bind(column(points, |point| point.amount))
        .execute(&mut *tx)
        .await?;
        sqlx::query(
            "INSERT INTO alert_windows SELECT * FROM unnest($1::text[], $2::text[], $3::text[])
             ON CONFLICT (batch, rule) DO UPDATE SET state = excluded.state",
        )
        .bind(column(windows, |window| window.batch.as_str()))
        .bind(column(windows, |window| window.rule.as_str()))
        .bind(column(windows, |window| window.state.as_str()))
        .execute(&mut *tx)
        .await?;
        for alert in alerts {
            announce(&mut tx, &alert.event, alert.batch.as_deref(), None, None).await?;
        }
        tx.commit().await?;
        Ok(true)
    }

    /// The trends from `since` on, summed in steps that start there.
    pub async fn trends(&self, since: DateTime<Utc>, step: Duration) -> Result<Vec<TrendPoint>> {
        let query = sqlx::query_as(TRENDS);
        Ok(query.bind(since).bind(step).fetch_all(&self.pool).await?)
    }

    /// The latest alerts, newest first.
    pub async fn alerts(&self, most: i64) -> Result<Vec<CloudEvent<serde_json::Value>>> {
        let query = sqlx::query_scalar(
            "SELECT (SELECT body FROM events WHERE event = alerts.event) FROM alerts
             ORDER BY event DESC LIMIT $1",
        );
        let alerts: Vec<Option<Json<_>>> = query.bind(most).fetch_all(&self.pool).await?;
        Ok(alerts.into_iter().flatten().map(|Json(alert)| alert).collect())
    }
}
