//! The arguments that choose a batch's judge, profile and budget.

use veriqueue_store::BatchPlan;

use crate::parse::parse_budget;

#[derive(Debug, Clone, clap::Args)]
pub struct PlanArgs {
    /// The judge for the whole batch, such as openai:gpt-6-luna [default: in a recheck the old
    /// batch's, else each worker's own]
    #[arg(long)]
    judge: Option<String>,
    /// The profile for the whole batch; the workers' settings must have it too
    #[arg(long)]
    profile: Option<String>,
    /// The most that the batch may cost in all; it pauses there
    #[arg(long, value_name = "USD", value_parser = parse_budget)]
    budget: Option<f64>,
    /// Go through the provider's batch interface: half the price, and answers within a day
    #[arg(long)]
    batch_api: bool,
    /// Keep the batch's jobs out of the review queue
    #[arg(long)]
    no_review: bool,
}

impl From<PlanArgs> for BatchPlan {
    fn from(PlanArgs { judge, profile, budget, batch_api, no_review }: PlanArgs) -> Self {
        Self { judge, profile, budget_usd: budget, batch_api, no_review }
    }
}
