//! Budgets: the most that a call can cost is set aside before it is made.

use uuid::Uuid;

use crate::batches::steering::pause;
use crate::columns::column;
use crate::connect::Connection;
use crate::fleet::daily_caps::{self, DailyCap};
use crate::grants::{Allowance, Asker, Grant, how_many_fit};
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
        let is_budgeted = wanted.iter().any(|request| request.is_budgeted);
        let limits = SpendingLimits {
            batch: is_budgeted.then_some(batch),
            cap: daily_usd.map(|usd| DailyCap { judge, usd }),
        };
        let calls = column(wanted, |request| request.id);
        let amounts = column(wanted, |request| request.usd);
        let mut tx = self.pool.begin().await?;
        let Allowance { granted, rest } =
            grant(&mut tx, limits, &calls, &amounts, Asker::Worker).await?;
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

/// Selects [`Committed`] for the batch `$1`, leaving out the reservations of the calls `$2`, which
/// are being asked for. It is one statement, so that a call which is being settled counts exactly
/// once.
///
/// An answer that has come from a provider's batch keeps its reservation until its run reads it, so
/// `awaits_provider` covers that time too. But that run may be queued behind the job that asks for
/// money, so a worker (`$3`) waits for it for only a minute.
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
pub(crate) struct SpendingLimits<'a> {
    /// The batch whose budget applies.
    pub batch: Option<&'a str>,
    pub cap: Option<DailyCap<'a>>,
}

/// Says how many of the calls fit the limits, and what the rest are to do. The caller sets their
/// money aside in the same transaction.
pub(crate) async fn grant(
    tx: &mut Connection,
    limits: SpendingLimits<'_>,
    calls: &[Uuid],
    most_usd: &[Option<f64>],
    asker: Asker,
) -> Result<Allowance> {
    let allowance = match limits.batch {
        Some(batch) => grant_from_budget(tx, batch, calls, most_usd, asker).await?,
        None => Allowance::first(calls.len()),
    };
    match limits.cap {
        Some(cap) if allowance.granted > 0 => {
            let within_budget = &most_usd[..allowance.granted];
            daily_caps::grant(tx, cap, calls, within_budget, asker).await
        }
        _ => Ok(allowance),
    }
}

/// Locks the batch, and pauses it if no call fits and no money can come free.
async fn grant_from_budget(
    tx: &mut Connection,
    batch: &str,
    calls: &[Uuid],
    most_usd: &[Option<f64>],
    asker: Asker,
) -> Result<Allowance> {
    let locking = "SELECT state = 'active', budget_usd FROM batches WHERE name = $1 FOR UPDATE";
    let (is_active, budget): (bool, Option<f64>) =
        sqlx::query_as(locking).bind(batch).fetch_optional(&mut *tx).await?.unwrap_or_default();
    if !is_active {
        return Ok(Allowance::none(Grant::Stopped));
    }
    let Some(budget) = budget else { return Ok(Allowance::first(calls.len())) };
    let query = sqlx::query_as(COMMITTED).bind(batch).bind(calls).bind(asker == Asker::Worker);
    let committed: Committed = query.fetch_one(&mut *tx).await?;

    let granted = how_many_fit(most_usd, budget - committed.usd);
    if granted > 0 || committed.has_calls_in_flight {
        return Ok(Allowance::first(granted));
    }
    if committed.awaits_provider {
        return Ok(Allowance::none(Grant::AfterProvider));
    }
    let reason = if most_usd[0].is_some() { "budget" } else { "no_price" };
    pause(tx, batch, reason).await?;
    Ok(Allowance::none(Grant::Stopped))
}
