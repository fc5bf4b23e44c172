//! Whether a batch's judge, profile, budget and use of a batch interface can work together.

use veriqueue_pipeline::{Choice, Engine};
use veriqueue_store::BatchPlan;

use crate::{OpError, Result};

/// The plan's judge and profile.
pub fn choice_of(plan: &BatchPlan) -> Choice {
    Choice { judge: plan.judge.clone(), profile: plan.profile.clone() }
}

/// Checks what a user has `asked` for. `in_force` is the whole plan that the batch would then have.
///
/// What the request leaves alone was checked when it was set, perhaps against other settings than
/// this process has, and so is not checked again.
pub async fn validate(engine: &Engine, asked: &BatchPlan, in_force: &BatchPlan) -> Result<()> {
    engine.validate(&choice_of(asked))?;
    if asked.budget_usd.is_some_and(|usd| !usd.is_finite() || usd < 0.0) {
        return Err(OpError::invalid(
            "a budget is an amount of US dollars, and cannot be negative",
        ));
    }
    let choice = choice_of(in_force);
    let changes_judges = asked.judge.is_some() || asked.profile.is_some();
    if in_force.budget_usd.is_some() && (asked.budget_usd.is_some() || changes_judges) {
        ensure_priced(engine, &choice)?;
    }
    if in_force.batch_api && (asked.batch_api || changes_judges) {
        let Some(judge) = engine.validate(&choice)?.judge_without_batches().await else {
            return Ok(());
        };
        let otherwise = match asked.batch_api {
            true => "go without one",
            false => "resume the batch with --no-batch-api (in the API, `no_batch_api`)",
        };
        return Err(OpError::Invalid(format!(
            "the judge {judge} has no batch interface; name a judge at OpenAI, Anthropic or Gemini, or {otherwise}"
        )));
    }
    Ok(())
}

/// A budget can be kept only if every judge that may be asked has a known price.
pub fn ensure_priced(engine: &Engine, choice: &Choice) -> Result<()> {
    match engine.unpriced(choice) {
        None => Ok(()),
        Some(judge) => Err(OpError::Invalid(format!(
            "a budget needs a price, and none is known for {judge}; set `price` under [judges.{judge:?}]"
        ))),
    }
}
