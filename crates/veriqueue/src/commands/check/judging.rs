//! The engine, with the judge and profile that this run was given.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use chrono::{DateTime, Utc};
use veriqueue_model::verdict::{Fate, decide};
use veriqueue_model::{Failure, Job, Reason, Report, State};
use veriqueue_pipeline::{
    Choice, Delay, Engine, Outage, Outcome, PlannedCall, RunContext, RunEvent, Supervisor, Terms,
};

use super::budget::Budget;
use super::entry::Entry;
use crate::daily_caps::{CappedCalls, DailyCaps};

const CHANGED: &str = "the profile's rules or prompts have changed since the report";
const ADVICE: &str = "name a new file, or run as before";

pub struct Judging {
    pub engine: Engine,
    pub choice: Choice,
    pub budget: Option<Budget>,
    pub daily_caps: DailyCaps,
}

/// Stops a run when its job expires or the budget is spent.
struct JobSupervisor<'a> {
    context: RunContext,
    expires_at: Option<DateTime<Utc>>,
    budget: Option<&'a Budget>,
    calls_in_flight: AtomicUsize,
    capped_calls: CappedCalls<'a>,
}

#[async_trait]
impl Supervisor for JobSupervisor<'_> {
    async fn admit(&self, call: PlannedCall<'_>) -> Result<(), Delay> {
        let Some(budget) = self.budget else { return self.capped_calls.admit(call).await };
        budget.reserve(call.max_cost_usd).await?;
        self.calls_in_flight.fetch_add(1, Ordering::Relaxed);
        let admitted = self.capped_calls.admit(call).await;
        if admitted.is_err() {
            self.calls_in_flight.fetch_sub(1, Ordering::Relaxed);
            budget.settle(1, call.max_cost_usd.unwrap_or_default());
        }
        admitted
    }

    fn context(&self) -> &RunContext {
        &self.context
    }

    async fn record(&self, event: RunEvent) {
        let RunEvent::Call(record, origin) = event else { return };
        self.capped_calls.record(origin, &record);
        if let Some(budget) = self.budget
            && let Some(most_usd) = origin.max_cost_usd()
        {
            self.calls_in_flight.fetch_sub(1, Ordering::Relaxed);
            budget.settle(1, most_usd - record.cost_usd.unwrap_or(most_usd));
        }
    }

    async fn interruption(&self) {
        let Some(expires_at) = self.expires_at else { return std::future::pending().await };
        if let Ok(left) = (expires_at - Utc::now()).to_std() {
            tokio::time::sleep(left).await;
        }
    }
}

impl Judging {
    pub async fn run(&self, job: &Job) -> Result<Outcome, Outage> {
        let budget = self.budget.as_ref();
        let supervisor = JobSupervisor {
            context: RunContext { has_budget: budget.is_some(), ..RunContext::default() },
            expires_at: job.expires_at,
            budget,
            calls_in_flight: AtomicUsize::new(0),
            capped_calls: self.daily_caps.begin_job(),
        };
        let outcome = self.engine.run_once(job, &self.choice, &supervisor).await;
        if let Some(budget) = budget {
            // A call that was cut short may have been billed, so nothing is given back for it.
            budget.settle(supervisor.calls_in_flight.into_inner(), 0.0);
        }
        Ok(match (outcome?, job.expires_at) {
            // Only the budget and the expiry halt a run, so this is the expiry.
            (Outcome::Suspended(Delay::Halted, progress), Some(at))
                if at <= Utc::now() || !self.is_spent() =>
            {
                let failure = Failure::new(Reason::Expired, format!("the job expired at {at}"));
                Outcome::Finished(decide(*progress, Fate::Dead(failure)).into())
            }
            (outcome, _) => outcome,
        })
    }

    pub fn is_spent(&self) -> bool {
        self.budget.as_ref().is_some_and(Budget::is_spent)
    }

    pub fn profile_version(&self, job: &Job) -> Option<String> {
        self.engine.terms(job, &self.choice).ok().map(|terms| terms.version())
    }

    /// Refuses an earlier report that cannot stand beside this run's. A dead job's is replaced,
    /// so it may come from any judge.
    pub async fn ensure_compatible(&self, entry: &Entry) -> anyhow::Result<()> {
        let report = &entry.report;
        if report.state != State::Done || report.judge.is_none() {
            return Ok(());
        }
        let checks = Vec::from_iter(report.prompts.keys().copied());
        let job = Job { profile: report.profile.clone(), checks: Some(checks), ..Job::default() };
        let terms = self.ensure_same_terms(report, &job)?;
        let profile_version = entry.profile_version.clone().unwrap_or_default();
        if entry.is_of_earlier_release() {
            ensure!(terms.released_versions().contains(&profile_version), "{CHANGED}; {ADVICE}");
            return Ok(());
        }
        for (check, version) in &report.prompts {
            let definition = self.engine.checks().get(*check).map_err(anyhow::Error::msg)?;
            let mut is_current = terms.prompt_version(definition, None) == *version;
            if !is_current {
                for client in terms.judges().filter(|client| client.is_local()) {
                    // A local judge's version is known only once its model is.
                    client.prepare().await?;
                    is_current |= terms.prompt_version(definition, Some(client)) == *version;
                }
            }
            ensure!(
                is_current,
                "the report comes from another version of the {check} prompt; {ADVICE}"
            );
        }
        ensure!(profile_version == terms.version(), "{CHANGED}; {ADVICE}");
        Ok(())
    }

    /// Refuses a report of `job` from another judge or profile than it would get now.
    pub fn ensure_same_terms(&self, report: &Report, job: &Job) -> anyhow::Result<Terms<'_>> {
        let terms =
            self.engine.terms(job, &self.choice).with_context(|| format!("{CHANGED}; {ADVICE}"))?;
        let old_judge = report.judge.as_deref().unwrap_or_default();
        let new_judge = terms.first_judge().name();
        ensure!(
            terms.judges().any(|client| client.name() == old_judge),
            "the report comes from the judge {old_judge:?}, and this run's is {new_judge:?}; {ADVICE}"
        );
        let old_profile = report.profile.as_deref().unwrap_or("default");
        let new_profile = terms.profile_name();
        ensure!(
            old_profile == new_profile,
            "the report comes from the profile {old_profile:?}, and this run's is {new_profile:?}; {ADVICE}"
        );
        Ok(terms)
    }
}
