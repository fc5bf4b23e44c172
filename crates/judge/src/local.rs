//! The seam for a judge that runs in this process, which keeps its model out of this crate.

use async_trait::async_trait;
use serde_json::Value;
use veriqueue_core::{Check, Job};

/// Answers for the judges `local` and `local:MODEL`. `model` is the part after the colon.
#[async_trait]
pub trait LocalJudge: Send + Sync {
    /// Fetches and loads the model, once. Returns a version that changes when its replies would.
    async fn load(&self, model: Option<&str>) -> Result<String, String>;

    /// Reads the material that a hosted judge would get, and replies in the check's schema, so
    /// that its replies are validated and located like any other's. `check` is one of the usual three.
    async fn reply(
        &self,
        model: Option<&str>,
        check: Check,
        material: Value,
    ) -> Result<Value, String>;

    /// Why the loaded model can neither pass nor block this job, for the report's notes.
    fn caveat(&self, _model: Option<&str>, _job: &Job) -> Option<String> {
        None
    }
}
