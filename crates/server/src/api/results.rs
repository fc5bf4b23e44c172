//! What a batch showed.

use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Deserialize;
use veriqueue_summary::{Counter, Summary};

use super::batches::BatchPath;
use super::extract::{At, Params};
use crate::App;
use crate::problem::{Problem, Result};

const MOST_WORST: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// `content_type`, a column of the corpus, or `metadata.KEY`.
    by: Option<String>,
    /// The batch that each change is from.
    compare: Option<String>,
    /// How many of the worst texts to give; 5 by default.
    #[schemars(range(max = MOST_WORST))]
    worst: Option<usize>,
}

pub async fn summary(
    Extension(app): Extension<App>,
    At(path): At<BatchPath>,
    Params(Question { by, compare, worst }): Params<Question>,
) -> Result<Json<Summary>> {
    if worst > Some(MOST_WORST) {
        return Err(Problem::bad_request(format!("`worst` may be at most {MOST_WORST}")));
    }
    let counter = |worst| Counter::new(by.as_deref(), worst);
    let mut summary = app.store.summary(&path.batch, counter(worst.unwrap_or(5))).await?;
    if let Some(other) = compare {
        summary.compare(app.store.summary(&other, counter(0)).await?);
    }
    Ok(Json(summary))
}
