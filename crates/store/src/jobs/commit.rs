//! Writes what a worker did, for many jobs in one transaction, behind the fence.

use std::collections::HashMap;
use std::time::Duration;

use veriqueue_core::verdict::{Fate, Progress};
use veriqueue_core::{Deferral, Report};

use crate::columns::column;
use crate::connect::{Connection, wake};
use crate::deferred::requests::{add_requests, settle};
use crate::jobs::calls::add_calls;
use crate::jobs::ending::{end_runs, end_unfinished};
use crate::{Call, Ending, JobNo, Outgoing, Result, Run, Store, Wakeup};

/// One thing for a worker to write.
#[derive(Debug)]
pub enum Write {
    Call(Box<Call>),
    /// What a run that is still going has found.
    Keep(Run, Box<Progress>),
    Defer(Run, Box<Deferral>),
    End(Box<Ending>),
    Release(Release),
}

/// Hands a run back unfinished.
#[derive(Debug)]
pub struct Release {
    pub run: Run,
    /// How long it waits before it gets a new message.
    pub delay: Duration,
    /// Whether the job itself was at fault.
    pub spends_attempt: bool,
    /// Whether the return of a paused judge cuts the delay short.
    pub awaits_judge: bool,
    /// Whether it waits, in place of the delay, until its deferred calls are answered.
    pub awaits_batch: bool,
    pub progress: Box<Progress>,
}

impl Write {
    /// About how much it adds to a statement.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Call(call) => call.record.reply.as_ref().map_or(0, String::len),
            Self::Defer(_, call) => call.body.len(),
            Self::End(ending) => ending.report_json.len(),
            Self::Keep(..) | Self::Release(_) => 0,
        }
    }

    pub fn job(&self) -> JobNo {
        match self {
            Self::Call(call) => call.job,
            Self::Keep(run, _) | Self::Defer(run, _) => run.job,
            Self::End(ending) => ending.job,
            Self::Release(release) => release.run.job,
        }
    }

    /// That of the claim under which it was made.
    fn token(&self) -> Option<i64> {
        match self {
            Self::Call(call) => call.token,
            Self::Keep(run, _) | Self::Defer(run, _) => run.token,
            Self::End(ending) => ending.token,
            Self::Release(release) => release.run.token,
        }
    }
}

impl Store {
    /// Ends the job of a write that cannot be stored, unless another claim has taken it over.
    pub async fn end_if_held(&self, write: &Write, fate: &Fate) -> Result<Option<Report>> {
        let mut tx = self.pool.begin().await?;
        let held =
            sqlx::query_scalar("SELECT job FROM runs WHERE job = $1 AND token = $2 FOR UPDATE");
        let held = held.bind(write.job()).bind(write.token()).fetch_all(&mut *tx).await?;
        let mut reports = end_unfinished(&mut tx, &held, fate, std::convert::identity).await?;
        tx.commit().await?;
        Ok(reports.pop())
    }

    /// Commits the writes together, and returns for each the event that it made, which the caller
    /// has `head_start` to publish. An ending or release by a stale claim changes nothing; a call
    /// was paid for, and is audited regardless. Committing the same writes again is safe.
    pub async fn commit(
        &self,
        writes: &[&Write],
        head_start: Duration,
    ) -> Result<Vec<Option<Outgoing>>> {
        let mut tx = self.pool.begin().await?;
        let locking = "SELECT job, token FROM runs WHERE job = ANY ($1) ORDER BY job FOR UPDATE";
        let locking = sqlx::query_as(locking).bind(column(writes, |write| write.job()));
        let tokens: HashMap<JobNo, Option<i64>> =
            locking.fetch_all(&mut *tx).await?.into_iter().collect();
        let holds = |job, token| tokens.get(&job) == Some(&token);

        let (mut calls, mut endings, mut releases) = (Vec::new(), Vec::new(), Vec::new());
        let (mut ending_positions, mut kept, mut deferred) =
            (Vec::new(), HashMap::new(), Vec::new());
        for (position, write) in writes.iter().enumerate() {
            match write {
                Write::Call(call) => calls.push(&**call),
                Write::End(ending) if holds(ending.job, ending.token) => {
                    endings.push(&**ending);
                    ending_positions.push(position);
                }
                Write::Release(release) if holds(release.run.job, release.run.token) => {
                    kept.insert(release.run.job, &*release.progress);
                    releases.push(release);
                }
                Write::Keep(run, progress) if holds(run.job, run.token) => {
                    kept.insert(run.job, progress);
                }
                Write::Defer(run, call) if holds(run.job, run.token) => {
                    deferred.push((run.job, &**call))
                }
                Write::Keep(..) | Write::Defer(..) | Write::End(_) | Write::Release(_) => {}
            }
        }
        add_calls(&mut tx, &calls, |job| tokens.contains_key(&job)).await?;
        add_requests(&mut tx, &deferred).await?;
        let events = end_runs(&mut tx, &endings, Some(head_start)).await?;
        keep(&mut tx, kept).await?;
        release(&mut tx, &releases).await?;
        tx.commit().await?;

        let mut made = vec![None; writes.len()];
        for (position, event) in ending_positions.into_iter().zip(events) {
            made[position] = Some(event);
        }
        Ok(made)
    }
}

/// A run that has done nothing yet is not worth a write.
async fn keep(tx: &mut Connection, runs: HashMap<JobNo, &Progress>) -> Result<()> {
    let begun = runs
        .into_iter()
        .filter(|(_, it)| !it.report.checked.is_empty() || !it.report.findings.is_empty());
    let (jobs, progress): (Vec<_>, Vec<_>) =
        begun.map(|(job, it)| (job, serde_json::json!(it).to_string())).unzip();
    if jobs.is_empty() {
        return Ok(());
    }
    let query = sqlx::query(
        "UPDATE runs SET progress = kept.progress FROM unnest($1::bigint[], $2::text[]) AS kept (job, progress)
         WHERE runs.job = ANY ($1) AND runs.job = kept.job",
    );
    query.bind(jobs).bind(progress).execute(tx).await?;
    Ok(())
}

async fn release(tx: &mut Connection, releases: &[&Release]) -> Result<()> {
    if releases.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE runs SET worker = NULL, token = NULL, alone = NULL, awaits_judge = awaits,
                stage = CASE WHEN defers THEN 'deferred' WHEN delay > 0 THEN 'retrying' ELSE 'waiting' END,
                due_at = CASE WHEN NOT defers THEN now() + make_interval(secs => delay) END,
                deferred_at = CASE WHEN defers THEN now() END, attempts = attempts + spent::integer
         FROM unnest($1::bigint[], $2::float8[], $3::boolean[], $4::boolean[], $5::boolean[])
              AS released (job, delay, spent, awaits, defers)
         WHERE runs.job = ANY ($1) AND runs.job = released.job",
    )
    .bind(column(releases, |release| release.run.job))
    .bind(column(releases, |release| release.delay.as_secs_f64()))
    .bind(column(releases, |release| release.spends_attempt))
    .bind(column(releases, |release| release.awaits_judge))
    .bind(column(releases, |release| release.awaits_batch))
    .execute(&mut *tx)
    .await?;
    // Their answers may have come while they ran.
    let deferred =
        Vec::from_iter(releases.iter().filter(|it| it.awaits_batch).map(|it| it.run.job));
    if deferred.is_empty() { wake(tx, Wakeup::Jobs).await } else { settle(tx, &deferred).await }
}
