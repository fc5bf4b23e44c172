//! Writes what a worker did, for many jobs in one transaction, behind the fence.

use std::collections::HashMap;
use std::time::Duration;

use veriqueue_model::verdict::{Fate, Progress};
use veriqueue_model::{Deferral, Report};

use crate::columns::column;
use crate::connect::{Connection, wake};
use crate::deferred::requests::{add_requests, settle};
use crate::jobs::calls::add_calls;
use crate::jobs::ending::{end_runs, end_unfinished};
use crate::{CallToAudit, Ending, JobNo, Outgoing, Result, RunRow, Store, Wakeup};

/// One thing for a worker to write.
#[derive(Debug)]
pub enum Write {
    Call(Box<CallToAudit>),
    /// What a run that is still going has found.
    Keep(RunRow, Box<Progress>),
    Defer(RunRow, Box<Deferral>),
    End(Box<Ending>),
    Release(Release),
}

/// Hands a run back unfinished.
#[derive(Debug)]
pub struct Release {
    pub run: RunRow,
    pub reason: ReleaseReason,
    pub progress: Box<Progress>,
}

/// Why a run is handed back, and how long it waits before it gets a new message.
#[derive(Debug, Clone, Copy)]
pub enum ReleaseReason {
    /// Neither the job nor its judge is at fault.
    Later(Duration),
    /// The job is at fault, and spends an attempt.
    Failed(Duration),
    /// The return of a paused judge cuts the delay short.
    AwaitsJudge(Duration),
    /// It waits until its deferred calls are answered.
    Deferred,
}

impl ReleaseReason {
    fn delay(self) -> Duration {
        match self {
            Self::Later(delay) | Self::Failed(delay) | Self::AwaitsJudge(delay) => delay,
            Self::Deferred => Duration::ZERO,
        }
    }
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

        let mut calls = Vec::new();
        let mut deferred = Vec::new();
        let mut endings = Vec::new();
        let mut ending_positions = Vec::new();
        let mut progress = HashMap::new();
        let mut releases = Vec::new();
        for (position, write) in writes.iter().enumerate() {
            let is_stale = tokens.get(&write.job()) != Some(&write.token());
            match write {
                Write::Call(call) => calls.push(&**call),
                _ if is_stale => {}
                Write::Defer(run, call) => deferred.push((run.job, &**call)),
                Write::End(ending) => {
                    endings.push(&**ending);
                    ending_positions.push(position);
                }
                Write::Keep(run, found) => {
                    progress.insert(run.job, &**found);
                }
                Write::Release(release) => {
                    progress.insert(release.run.job, &*release.progress);
                    releases.push(release);
                }
            }
        }
        add_calls(&mut tx, &calls, |job| tokens.contains_key(&job)).await?;
        add_requests(&mut tx, &deferred).await?;
        let events = end_runs(&mut tx, &endings, Some(head_start)).await?;
        keep_progress(&mut tx, progress).await?;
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
async fn keep_progress(tx: &mut Connection, runs: HashMap<JobNo, &Progress>) -> Result<()> {
    let mut jobs = Vec::new();
    let mut progress = Vec::new();
    for (job, found) in runs {
        if !found.report.checked.is_empty() || !found.report.findings.is_empty() {
            jobs.push(job);
            progress.push(serde_json::to_string(found).expect("a report has only string keys"));
        }
    }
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
    .bind(column(releases, |release| release.reason.delay().as_secs_f64()))
    .bind(column(releases, |release| matches!(release.reason, ReleaseReason::Failed(_))))
    .bind(column(releases, |release| matches!(release.reason, ReleaseReason::AwaitsJudge(_))))
    .bind(column(releases, |release| matches!(release.reason, ReleaseReason::Deferred)))
    .execute(&mut *tx)
    .await?;
    // Their answers may have come while they ran.
    let deferred = releases.iter().filter(|it| matches!(it.reason, ReleaseReason::Deferred));
    let deferred: Vec<_> = deferred.map(|release| release.run.job).collect();
    if deferred.is_empty() { wake(tx, Wakeup::Jobs).await } else { settle(tx, &deferred).await }
}
