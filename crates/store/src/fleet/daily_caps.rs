//! Each judge's `daily_usd`, which is kept with the same reservations as a batch's budget.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::connect::Connection;
use crate::grants::{Allowance, Asker, Grant, how_many_fit};
use crate::{Result, Store};

/// A judge's cap, as a worker's settings have it.
#[derive(Debug, Clone, Copy)]
pub struct DailyCap<'a> {
    pub judge: &'a str,
    pub usd: f64,
}

/// How a judge with a cap stands since midnight UTC.
#[derive(Debug, Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct DailySpending {
    pub judge: String,
    pub daily_usd: f64,
    pub spent_usd: f64,
    /// Set aside for the calls that are under way, and for today's that never came back.
    pub reserved_usd: f64,
    /// Whether the judge is paused because another call might not fit.
    pub reached: bool,
}

/// The reservations that count against a row of `daily_caps`: those made today, and older ones
/// whose calls are still under way, since those will be billed to today.
macro_rules! todays_reservations {
    () => {
        "reservations WHERE reservations.judge = daily_caps.judge
         AND (made_on = utc_day(now()) OR is_deferred OR is_alive(worker))"
    };
}

/// What the judge of a row of `daily_caps` has spent since midnight UTC.
macro_rules! spent_today {
    () => {
        "(SELECT coalesce(sum(usd), 0) FROM spending
          WHERE spending.judge = daily_caps.judge AND day = utc_day(now()))"
    };
}

/// Selects [`DailySpending`]. A cap is reached while the call that it last refused today would
/// still not fit.
const SPENDING: &str = concat!(
    "SELECT judge, usd AS daily_usd, spent_usd, reserved_usd,
            coalesce(refused_on = utc_day(now()) AND spent_usd + reserved_usd + refused_usd > usd, false) AS reached
     FROM daily_caps, LATERAL (SELECT ",
    spent_today!(),
    " AS spent_usd, coalesce(sum(usd), 0) AS reserved_usd FROM ",
    todays_reservations!(),
    ") AS today
     WHERE seen_at > now() - interval '1 minute' ORDER BY judge"
);

/// What is left of a cap, and whether some of what is set aside may yet come free.
#[derive(sqlx::FromRow)]
struct Left {
    usd: f64,
    has_calls_in_flight: bool,
    awaits_provider: bool,
}

/// Selects [`Left`] for the judge `$1`, leaving out the reservations of the calls `$2`, which are
/// being asked for. It is one statement, so that a call which is being settled counts exactly once.
const LEFT: &str = concat!(
    "SELECT daily_caps.usd - reserved_usd - ",
    spent_today!(),
    " AS usd, has_calls_in_flight, awaits_provider
     FROM daily_caps, LATERAL (
         SELECT coalesce(sum(usd), 0) AS reserved_usd,
                coalesce(bool_or(worker IN (SELECT worker FROM workers WHERE lease_until > now())), false)
                    AS has_calls_in_flight,
                EXISTS (SELECT FROM shipments WHERE judge = $1) AS awaits_provider
         FROM ",
    todays_reservations!(),
    " AND call NOT IN (SELECT unnest($2::uuid[]))
     ) AS reserved WHERE judge = $1"
);

/// Locks the cap, and says how many of the calls fit under it, and what the rest are to do. The caller
/// sets their money aside in the same transaction.
pub(crate) async fn grant(
    tx: &mut Connection,
    cap: DailyCap<'_>,
    calls: &[Uuid],
    most_usd: &[Option<f64>],
    asker: Asker,
) -> Result<Allowance> {
    keep_cap(tx, cap).await?;
    let left: Left = sqlx::query_as(LEFT).bind(cap.judge).bind(calls).fetch_one(&mut *tx).await?;
    let granted = how_many_fit(most_usd, left.usd);
    if granted > 0 || left.has_calls_in_flight {
        return Ok(Allowance::first(granted));
    }
    // Only a call that is itself bound for a provider's batch can wait hours for money to come free.
    if left.awaits_provider && asker == Asker::BatchPoller {
        return Ok(Allowance::none(Grant::AfterProvider));
    }
    let refuse =
        "UPDATE daily_caps SET refused_on = utc_day(now()), refused_usd = $2 WHERE judge = $1";
    sqlx::query(refuse).bind(cap.judge).bind(most_usd[0]).execute(tx).await?;
    Ok(Allowance::none(Grant::DailyCap))
}

/// Locks the cap's row, and notes that a worker still has the cap.
async fn keep_cap(tx: &mut Connection, cap: DailyCap<'_>) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO daily_caps (judge, usd) VALUES ($1, $2) ON CONFLICT (judge) DO UPDATE SET seen_at = now()",
    );
    query.bind(cap.judge).bind(cap.usd).execute(tx).await?;
    Ok(())
}

impl Store {
    /// Makes this the cap for the whole fleet. A cap that is new must count what providers already have.
    pub async fn set_daily_cap(&self, cap: DailyCap<'_>) -> Result<()> {
        let query = sqlx::query(
            "WITH sent AS (
                 INSERT INTO reservations (call, usd, batch, judge, is_deferred)
                 SELECT call, coalesce(most_usd, 0), batch, judge, true FROM requests
                 WHERE judge = $1 AND shipment IS NOT NULL FOR SHARE SKIP LOCKED
                 ON CONFLICT DO NOTHING
             )
             INSERT INTO daily_caps (judge, usd) VALUES ($1, $2)
             ON CONFLICT (judge) DO UPDATE SET usd = $2, seen_at = now()",
        );
        query.bind(cap.judge).bind(cap.usd).execute(&self.pool).await?;
        Ok(())
    }

    /// Notes that a worker still has this cap, so that [`Self::daily_spending`] goes on listing it.
    pub async fn keep_daily_cap(&self, cap: DailyCap<'_>) -> Result<()> {
        keep_cap(&mut *self.pool.acquire().await?, cap).await
    }

    /// The caps that workers have had within the last minute.
    pub async fn daily_spending(&self) -> Result<Vec<DailySpending>> {
        Ok(sqlx::query_as(SPENDING).fetch_all(&self.pool).await?)
    }

    /// Leaves one row for each judge, and forgets the days that are over.
    pub async fn fold_spending(&self) -> Result<()> {
        let query = sqlx::query(
            "WITH folded AS (
                 DELETE FROM spending WHERE ctid = ANY (ARRAY(
                     SELECT ctid FROM spending
                     WHERE judge IN (SELECT judge FROM spending GROUP BY judge HAVING count(*) > 1)
                     FOR UPDATE SKIP LOCKED
                 ))
                 RETURNING *
             )
             INSERT INTO spending SELECT judge, day, sum(usd) FROM folded
             WHERE day >= utc_day(now()) GROUP BY judge, day",
        );
        query.execute(&self.pool).await?;
        Ok(())
    }
}
