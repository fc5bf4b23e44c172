//! Opening and steering a batch.

use serde_json::json;
use veriqueue_model::event::Event;

use crate::access::actions::audit;
use crate::batches::progress::status_of;
use crate::connect::{Connection, wake};
use crate::deferred::requests::Withdraw;
use crate::events::outbox::announce;
use crate::{BatchState, BatchStatus, Claim, Result, Store, StoreError, Wakeup};

/// What `submit` stores with a batch. What is left out stays as the batch has it.
#[derive(Debug, Clone, Default)]
pub struct BatchPlan {
    pub judge: Option<String>,
    pub profile: Option<String>,
    pub budget_usd: Option<f64>,
    pub batch_api: bool,
    pub no_review: bool,
}

impl BatchPlan {
    /// The plan that `batch` would have after [`Store::open_batch`] with this one.
    pub fn over(&self, batch: &BatchStatus) -> Self {
        Self {
            judge: self.judge.clone().or(batch.judge.clone()),
            profile: self.profile.clone().or(batch.profile.clone()),
            budget_usd: self.budget_usd.or(batch.budget_usd),
            batch_api: self.batch_api || batch.batch_api,
            no_review: self.no_review || batch.no_review,
        }
    }
}

/// What changes when a batch is resumed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Resumption<'a> {
    /// For the jobs that are not finished.
    pub judge: Option<&'a str>,
    /// A new total.
    pub budget_usd: Option<f64>,
    /// From now on, its calls are normal ones.
    pub no_batch_api: bool,
    /// Refuses a batch that was cancelled, or that would only pause again because its budget is
    /// spent or its judge has no price. The console sets it, since its page may be out of date.
    pub only_if_it_can_go_on: bool,
}

impl Store {
    /// Creates or unseals a batch, ready for more jobs. A batch that has jobs keeps its judge and
    /// profile, so that its reports can be compared.
    pub async fn open_batch(&self, name: &str, plan: &BatchPlan) -> Result<()> {
        self.permit([Some(name)].into_iter()).await?;
        let mut tx = self.pool.begin().await?;
        let create = sqlx::query("INSERT INTO batches (name) VALUES ($1) ON CONFLICT DO NOTHING");
        create.bind(name).execute(&mut *tx).await?;
        let state = lock(&mut tx, name).await?;
        let status = status_of(&mut tx, name).await?;
        if state == BatchState::Cancelled {
            return Err(conflict(name, "is cancelled; name another, or run `batch resume` first"));
        }
        if status.counts.total > 0 {
            ensure_unchanged(name, "judge", plan.judge.as_deref(), status.judge.as_deref())?;
            ensure_unchanged(name, "profile", plan.profile.as_deref(), status.profile.as_deref())?;
        }
        sqlx::query(
            "UPDATE batches SET sealed = false, judge = coalesce($2, judge),
                    profile = coalesce($3, profile), budget_usd = coalesce($4, budget_usd),
                    batch_api = batch_api OR $5, no_review = no_review OR $6
             WHERE name = $1",
        )
        .bind(name)
        .bind(&plan.judge)
        .bind(&plan.profile)
        .bind(plan.budget_usd)
        .bind(plan.batch_api)
        .bind(plan.no_review)
        .execute(&mut *tx)
        .await?;
        if plan.budget_usd.is_some() && status.budget_usd.is_none() {
            reserve_what_was_sent(&mut tx, name).await?;
        }
        let raised = plan.budget_usd > status.budget_usd;
        if raised && status.pause_reason.as_deref() == Some("budget") {
            resume(&mut tx, name, None).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Starts no more of the batch's jobs; those in flight finish.
    pub async fn pause_batch(&self, name: &str, actor: &str) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        if lock(&mut tx, name).await? == BatchState::Active {
            pause(&mut tx, name, "operator").await?;
            audit(&mut tx, actor, "pause", name, None, None).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Lets a paused batch go on, or a cancelled one take new jobs.
    pub async fn resume_batch(&self, name: &str, how: Resumption<'_>, actor: &str) -> Result<()> {
        let Resumption { judge, budget_usd, no_batch_api, only_if_it_can_go_on } = how;
        let mut tx = self.pool.begin().await?;
        if lock(&mut tx, name).await? == BatchState::Cancelled && only_if_it_can_go_on {
            return Err(conflict(name, "has been cancelled, and was not resumed"));
        }
        let has_new_judge =
            judge.is_some() && judge != status_of(&mut tx, name).await?.judge.as_deref();
        if no_batch_api {
            let query = sqlx::query("UPDATE batches SET batch_api = false WHERE name = $1");
            query.bind(name).execute(&mut *tx).await?;
        }
        resume(&mut tx, name, budget_usd).await?;
        if budget_usd.is_some() {
            reserve_what_was_sent(&mut tx, name).await?;
        }
        if let Some(judge) = judge {
            set_judge(&mut tx, name, judge).await?;
        }
        audit(&mut tx, actor, "resume", name, None, how.note().as_deref()).await?;
        tx.commit().await?;
        if judge.is_some() || no_batch_api {
            let which = if has_new_judge { Withdraw::Unanswered } else { Withdraw::Unsent };
            self.withdraw_requests(name, which).await?;
        }
        Ok(())
    }

    /// Ends the batch's unfinished jobs as cancelled, and any that reach it later. Workers carry
    /// on with that if this call is cut short.
    pub async fn cancel_batch(&self, name: &str, actor: &str) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        lock(&mut tx, name).await?;
        let cancel = "UPDATE batches SET state = 'cancelled', pause_reason = NULL, sealed = true
                      WHERE name = $1";
        sqlx::query(cancel).bind(name).execute(&mut *tx).await?;
        audit(&mut tx, actor, "cancel", name, None, None).await?;
        tx.commit().await?;
        loop {
            // A round may end nothing because a worker got there first.
            if self.end_cancelled().await?.is_empty() {
                let status = self.batch(name).await?;
                if status.counts.unfinished() == 0 || status.state != BatchState::Cancelled {
                    Claim::wait_until_none_is_trusted().await;
                    return self.make_shipments_due(name).await;
                }
            }
        }
    }
}

impl Resumption<'_> {
    /// What changes, for the audit.
    fn note(&self) -> Option<String> {
        let mut changes = Vec::new();
        if let Some(judge) = self.judge {
            changes.push(format!("judge {judge}"));
        }
        if let Some(usd) = self.budget_usd {
            changes.push(format!("budget {usd} USD"));
        }
        if self.no_batch_api {
            changes.push("no batch interface".into());
        }
        if changes.is_empty() { None } else { Some(changes.join(", ")) }
    }
}

/// Refuses another judge or profile than the one that the batch's jobs have.
fn ensure_unchanged(
    batch: &str,
    what: &str,
    wanted: Option<&str>,
    stored: Option<&str>,
) -> Result<()> {
    if wanted.is_none() || wanted == stored {
        return Ok(());
    }
    let stored = match stored {
        Some(name) => format!("`{name}`"),
        None => "the workers' own".into(),
    };
    let problem =
        format!("has jobs whose {what} is {stored}; name another batch, or use `batch recheck`");
    Err(conflict(batch, &problem))
}

fn conflict(name: &str, problem: &str) -> StoreError {
    StoreError::Conflict(format!("the batch `{name}` {problem}"))
}

async fn lock(tx: &mut Connection, name: &str) -> Result<BatchState> {
    let query = sqlx::query_scalar("SELECT state FROM batches WHERE name = $1 FOR UPDATE");
    let state: Option<String> = query.bind(name).fetch_optional(tx).await?;
    state.and_then(|state| state.parse().ok()).ok_or_else(|| StoreError::no_batch(name))
}

/// Pauses an active batch that this transaction has locked.
pub(crate) async fn pause(tx: &mut Connection, name: &str, reason: &str) -> Result<()> {
    let query =
        sqlx::query("UPDATE batches SET state = 'paused', pause_reason = $2 WHERE name = $1");
    query.bind(name).bind(reason).execute(&mut *tx).await?;
    let status = status_of(tx, name).await?;
    let data = json!({
        "batch": name, "reason": reason, "counts": status.counts,
        "cost_usd": status.cost_usd, "budget_usd": status.budget_usd,
    });
    announce(tx, &Event::named("batch.paused", Some(name), data), Some(name), None, None).await
}

async fn resume(tx: &mut Connection, name: &str, budget_usd: Option<f64>) -> Result<()> {
    let query = sqlx::query(
        "UPDATE batches SET state = 'active', pause_reason = NULL, held_until = NULL,
                budget_usd = coalesce($2, budget_usd),
                resumed_at = CASE state WHEN 'active' THEN resumed_at ELSE now() END
         WHERE name = $1",
    );
    query.bind(name).bind(budget_usd).execute(&mut *tx).await?;
    wake(tx, Wakeup::Jobs).await
}

/// Retries become due at once, since the new judge may answer them.
async fn set_judge(tx: &mut Connection, name: &str, judge: &str) -> Result<()> {
    let query = sqlx::query(
        "WITH moved AS (UPDATE batches SET judge = $2 WHERE name = $1)
         UPDATE runs SET due_at = now() WHERE job = ANY (ARRAY(
             SELECT job FROM runs WHERE stage = 'retrying' AND batch = $1 FOR UPDATE SKIP LOCKED
         ))",
    );
    query.bind(name).bind(judge).execute(tx).await?;
    Ok(())
}

/// A budget that is set late must count what the provider already has.
async fn reserve_what_was_sent(tx: &mut Connection, batch: &str) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO reservations (call, usd, batch, judge, is_deferred)
         SELECT call, coalesce(cost_usd, most_usd, 0), batch, judge, true FROM requests
         WHERE batch = $1 AND (shipment IS NOT NULL OR cost_usd > 0)
           AND NOT EXISTS (SELECT FROM calls WHERE job = requests.job AND call = requests.call)
         ON CONFLICT DO NOTHING",
    );
    query.bind(batch).execute(tx).await?;
    Ok(())
}
