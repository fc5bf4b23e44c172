//! Budgets: the most that a call can cost is set aside before it is made.

use uuid::Uuid;

use crate::batches::steering::pause;
use crate::columns::column;
use crate::connect::Connection;
use crate::fleet::daily_caps::{self, DailyCap};
use crate::grants::{Asker, Grant, how_many_fit};
use crate::{Result, Store};

/// A request to set money aside for one call.
#[derive(Debug, Clone)]
pub struct Reservation {
    pub id: Uuid,
    pub batch: String,
    /// Whether the batch has a budget.
    pub is_budgeted: bool,
    pub judge: String,
    pub daily_usd: Option<f64>,
    /// `None` for a model with no known price, which no budget can allow.
    pub usd: Option<f64>,
}

impl Store {
    /// Answers a worker's requests for one batch and one judge, in order.
    pub async fn reserve(&self, worker: Uuid, wanted: &[&Reservation]) -> Result<Vec<Grant>> {
        let Some(Reservation { batch, judge, daily_usd, .. }) = wanted.first() else {
            return Ok(Vec::new());
        };
        let limits = Limits {
            batch: wanted.iter().any(|request| request.is_budgeted).then_some(batch),
            cap: daily_usd.map(|usd| DailyCap { judge, usd }),
        };
        let calls = column(wanted, |request| request.id);
        let amounts = column(wanted, |request| request.usd);
        let mut tx = self.pool.begin().await?;
        let (granted, rest) = grant(&mut tx, limits, &calls, &amounts, Asker::Worker).await?;
        sqlx::query(
            "INSERT INTO reservations (call, usd, batch, worker, judge)
             SELECT call, coalesce(usd, 0), $3, $4, $5 FROM unnest($1::uuid[], $2::float8[]) AS granted (call, usd)
             ON CONFLICT DO NOTHING",
        )
        .bind(&calls[..granted])
        .bind(&amounts[..granted])
        .bind(batch)
        .bind(worker)
        .bind(judge)
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;

        let mut grants = vec![Grant::Granted; granted];
        grants.resize(wanted.len(), rest);
        Ok(grants)
    }

    /// Gives up on hearing what these calls cost. They stay set aside, and nobody waits for them.
    pub async fn abandon_reservations(&self, reservations: &[Uuid]) -> Result<()> {
        let query = sqlx::query("UPDATE reservations SET worker = NULL WHERE call = ANY ($1)");
        query.bind(reservations).execute(&self.pool).await?;
        Ok(())
    }
}

/// What a batch has spent or set aside, and whether some of that may yet come free.
#[derive(sqlx::FromRow)]
struct Committed {
    usd: f64,
    has_calls_in_flight: bool,
    awaits_provider: bool,
}

/// One statement, so that a call which is being settled counts exactly once.
///
/// The batch is not paused while runs are about to hear answers that are paid for. But those runs may
/// be queued behind a job that waits for money, so a worker waits for them for only a minute.
const COMMITTED: &str = "
    SELECT coalesce(sum(usd), 0) + (
               SELECT coalesce(sum(amount), 0)::float8 FROM counts WHERE bucket = 'cost_usd' AND batch = $1
           ) AS usd,
           coalesce(bool_or(worker IN (SELECT worker FROM workers WHERE lease_until > now())), false)
               AS has_calls_in_flight,
           coalesce(bool_or(is_deferred AND EXISTS (
               SELECT FROM requests WHERE call = reservations.call AND (shipment IS NOT NULL OR (
                   (NOT $3 OR answered_at > now() - interval '1 minute')
                   AND (SELECT stage <> 'deferred' FROM runs WHERE job = requests.job)
               )) OFFSET 0
           )), false) AS awaits_provider
    FROM reservations WHERE batch = $1 AND call NOT IN (SELECT unnest($2::uuid[]))";

/// What some calls must fit under.
#[derive(Clone, Copy)]
pub(crate) struct Limits<'a> {
    /// The batch whose budget applies.
    pub batch: Option<&'a str>,
    pub cap: Option<DailyCap<'a>>,
}

/// Says how many of the calls fit the limits, and what the rest are to do. The caller sets their
/// money aside in the same transaction.
pub(crate) async fn grant(
    tx: &mut Connection,
    limits: Limits<'_>,
    calls: &[Uuid],
    most_usd: &[Option<f64>],
    asker: Asker,
) -> Result<(usize, Grant)> {
    let (granted, rest) = match limits.batch {
        Some(batch) => grant_from_budget(tx, batch, calls, most_usd, asker).await?,
        None => (calls.len(), Grant::Later),
    };
    match limits.cap.filter(|_| granted > 0) {
        Some(cap) => daily_caps::grant(tx, cap, calls, &most_usd[..granted], asker).await,
        None => Ok((granted, rest)),
    }
}

/// Locks the batch, which pauses if nothing more can fit.
async fn grant_from_budget(
    tx: &mut Connection,
    batch: &str,
    calls: &[Uuid],
    most_usd: &[Option<f64>],
    asker: Asker,
) -> Result<(usize, Grant)> {
    let locking = "SELECT state = 'active', budget_usd FROM batches WHERE name = $1 FOR UPDATE";
    let (is_active, budget): (bool, Option<f64>) =
        sqlx::query_as(locking).bind(batch).fetch_optional(&mut *tx).await?.unwrap_or_default();
    let budget = match budget {
        _ if !is_active => return Ok((0, Grant::Stopped)),
        None => return Ok((calls.len(), Grant::Later)),
        Some(budget) => budget,
    };
    let committed = sqlx::query_as(COMMITTED).bind(batch).bind(calls).bind(asker == Asker::Worker);
    let committed: Committed = committed.fetch_one(&mut *tx).await?;

    let granted = how_many_fit(most_usd, budget - committed.usd);
    if granted > 0 || committed.has_calls_in_flight {
        return Ok((granted, Grant::Later));
    } else if committed.awaits_provider {
        return Ok((0, Grant::AfterProvider));
    }
    pause(tx, batch, if most_usd[0].is_some() { "budget" } else { "no_price" }).await?;
    Ok((0, Grant::Stopped))
}
