//! Writes what a worker did, for many jobs in one transaction, behind the fence.

use std::collections::HashMap;
use std::time::Duration;

use sqlx::PgConnection;

use crate::calls::add_calls;
use crate::columns::column;
use crate::connect::wake;
use crate::ending::end_runs;
use crate::{Call, Ending, JobNo, Outgoing, Result, Run, Store, Wakeup};

/// One thing for a worker to write.
#[derive(Debug)]
pub enum Write {
    Call(Box<Call>),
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
}

impl Write {
    pub fn job(&self) -> JobNo {
        match self {
            Self::Call(call) => call.job,
            Self::End(ending) => ending.job,
            Self::Release(release) => release.run.job,
        }
    }
}

impl Store {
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
        let mut ending_positions = Vec::new();
        for (position, write) in writes.iter().enumerate() {
            match write {
                Write::Call(call) => calls.push(&**call),
                Write::End(ending) if holds(ending.job, ending.token) => {
                    endings.push(&**ending);
                    ending_positions.push(position);
                }
                Write::Release(release) if holds(release.run.job, release.run.token) => {
                    releases.push(release);
                }
                Write::End(_) | Write::Release(_) => {}
            }
        }
        add_calls(&mut tx, &calls, |job| tokens.contains_key(&job)).await?;
        let events = end_runs(&mut tx, &endings, Some(head_start)).await?;
        release(&mut tx, &releases).await?;
        tx.commit().await?;

        let mut made = vec![None; writes.len()];
        for (position, event) in ending_positions.into_iter().zip(events) {
            made[position] = Some(event);
        }
        Ok(made)
    }
}

async fn release(tx: &mut PgConnection, releases: &[&Release]) -> Result<()> {
    if releases.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE runs SET worker = NULL, token = NULL, alone = NULL,
                stage = CASE WHEN delay > 0 THEN 'retrying' ELSE 'waiting' END,
                due_at = now() + make_interval(secs => delay), attempts = attempts + spent::integer
         FROM unnest($1::bigint[], $2::float8[], $3::boolean[]) AS released (job, delay, spent)
         WHERE runs.job = ANY ($1) AND runs.job = released.job",
    )
    .bind(column(releases, |release| release.run.job))
    .bind(column(releases, |release| release.delay.as_secs_f64()))
    .bind(column(releases, |release| release.spends_attempt))
    .execute(&mut *tx)
    .await?;
    wake(tx, Wakeup::Jobs).await
}
