//! Opening, sealing, resuming and rechecking a batch.

use std::collections::BTreeSet;

use veriqueue_model::JobKey;
use veriqueue_pipeline::Engine;
use veriqueue_store::{BatchPlan, BatchStatus, EndedAs, Resumption, Store, StoreError};

use crate::plan::{self, choice_of, ensure_priced};
use crate::{OpError, Result};

pub fn validate_name(name: &str) -> Result<()> {
    JobKey::validate_name(name).map_err(|fault| OpError::Invalid(format!("the batch {fault}")))
}

/// The plan that a batch would have if it were opened as `asked`, once that is found to work.
pub async fn plan_opening(
    store: &Store,
    engine: &Engine,
    name: &str,
    asked: &BatchPlan,
) -> Result<BatchPlan> {
    validate_name(name)?;
    let in_force = match store.batch(name).await {
        Ok(batch) => asked.over(&batch),
        Err(StoreError::NotFound(_)) => asked.clone(),
        Err(error) => return Err(error.into()),
    };
    plan::validate(engine, asked, &in_force).await?;
    Ok(in_force)
}

/// Creates a batch, or makes one ready for more jobs.
pub async fn open(store: &Store, engine: &Engine, name: &str, asked: &BatchPlan) -> Result<()> {
    plan_opening(store, engine, name, asked).await?;
    Ok(store.open_batch(name, asked).await?)
}

/// Says that a batch has all its jobs, or will have once `total` have come.
///
/// With a total the batch need not exist yet, since its jobs may still be in the broker.
pub async fn seal(store: &Store, name: &str, total: Option<u32>) -> Result<()> {
    if total.is_none() {
        store.batch(name).await?;
    }
    Ok(store.seal_published_batch(name, total).await?)
}

/// Lets a paused batch go on, or a cancelled one take new jobs.
pub async fn resume(
    store: &Store,
    engine: &Engine,
    name: &str,
    how: Resumption<'_>,
    actor: &str,
) -> Result<()> {
    let batch = store.batch(name).await?;
    let asked = BatchPlan {
        judge: how.judge.map(Into::into),
        budget_usd: how.budget_usd,
        ..BatchPlan::default()
    };
    let mut in_force = asked.over(&batch);
    if how.no_batch_api {
        in_force.batch_api = false;
    }
    plan::validate(engine, &asked, &in_force).await?;
    if how.only_if_it_can_go_on {
        ensure_it_can_go_on(engine, &batch, &in_force)?;
    }
    Ok(store.resume_batch(name, how, actor).await?)
}

/// Refuses a plan under which the batch would only pause again.
fn ensure_it_can_go_on(engine: &Engine, batch: &BatchStatus, plan: &BatchPlan) -> Result<()> {
    match batch.pause_reason.as_deref() {
        Some("budget") if plan.budget_usd <= batch.budget_usd => {
            let usd = batch.budget_usd.unwrap_or_default();
            Err(OpError::Invalid(format!("its budget of ${usd} is spent; give a higher total")))
        }
        Some("no_price") => ensure_priced(engine, &choice_of(plan)),
        _ => Ok(()),
    }
}

/// A request to run the texts of a batch again.
pub struct Recheck<'a> {
    pub old: &'a str,
    /// With any, only the jobs that ended in one of these ways.
    pub endings: &'a [EndedAs],
    pub asked: BatchPlan,
}

impl Recheck<'_> {
    /// The new batch's plan: what was asked, and otherwise the old batch's judge and profile.
    pub async fn plan(&self, store: &Store, engine: &Engine) -> Result<BatchPlan> {
        let old = store.batch(self.old).await?;
        let judge = match &self.asked.judge {
            Some(judge) => Some(judge.clone()),
            None => self.kept_judge(store, engine, &old).await?,
        };
        let in_force = BatchPlan {
            judge,
            profile: self.asked.profile.clone().or(old.profile),
            no_review: self.asked.no_review || old.no_review,
            ..self.asked.clone()
        };
        plan::validate(engine, &self.asked, &in_force).await?;
        Ok(in_force)
    }

    /// Submits the jobs as the batch `new`. Running it again adds only what is missing.
    pub async fn run(&self, store: &Store, engine: &Engine, new: &str, actor: &str) -> Result<()> {
        validate_name(new)?;
        let plan = self.plan(store, engine).await?;
        store.recheck(self.old, new, self.endings, &plan, actor).await?;
        Ok(())
    }

    /// The judge that the old jobs had. A batch has only one, so jobs that had different judges
    /// are refused: otherwise some texts would go to a judge that nobody chose for them.
    async fn kept_judge(
        &self,
        store: &Store,
        engine: &Engine,
        old: &BatchStatus,
    ) -> Result<Option<String>> {
        let new_profile = self.asked.profile.as_deref();
        let replaces_jobs_profiles =
            new_profile.is_some() && old.profile.is_none() && old.judge.is_none();
        let old_profiles = match replaces_jobs_profiles {
            true => store.profiles_to_recheck(self.old, self.endings).await?,
            false => vec![old.profile.clone()],
        };
        let mut judges: BTreeSet<_> = old_profiles
            .iter()
            .map(|profile| engine.kept_judge(old.judge.as_deref(), profile.as_deref(), new_profile))
            .collect();
        if judges.len() > 1 {
            let problem = "the jobs' own profiles have different judges; name the judge for them \
                           all, or no profile";
            return Err(StoreError::Conflict(problem.into()).into());
        }
        Ok(judges.pop_first().flatten())
    }
}
