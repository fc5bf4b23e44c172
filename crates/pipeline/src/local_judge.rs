//! The interface of a judge that runs in this process, which keeps its model out of this crate.

use async_trait::async_trait;
use veriqueue_checks::{Assessment, Case};
use veriqueue_model::{Check, Priority};

/// Answers for the judges `local` and `local:MODEL`. `model` is the part after the colon.
#[async_trait]
pub trait LocalJudge: Send + Sync {
    /// Fetches and loads the model, once. Returns a version that changes when its replies would.
    async fn load(&self, model: Option<&str>) -> Result<String, String>;

    /// Does one of the three usual checks. The pipeline then finds each quote in the job.
    /// Dropping the future stops the work.
    async fn assess(
        &self,
        model: Option<&str>,
        check: Check,
        case: Case,
        priority: Priority,
    ) -> Result<Assessment, String>;
}
