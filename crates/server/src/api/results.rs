//! What a batch showed.

use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use veriqueue_summary::{Counter, Period, Summary};

use super::batches::BatchPath;
use super::extract::{At, Params};
use crate::App;
use crate::problem::{Problem, Result};

const MOST_WORST: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// `day`, `content_type`, a column of the corpus, or `metadata.KEY`.
    by: Option<String>,
    /// The batch that each change is from.
    compare: Option<String>,
    /// Only the jobs that ended from then on.
    since: Option<DateTime<Utc>>,
    /// How many of the worst texts to give; 5 by default.
    #[schemars(range(max = MOST_WORST))]
    worst: Option<usize>,
}

pub async fn summary(
    Extension(app): Extension<App>,
    At(path): At<BatchPath>,
    Params(Question { by, compare, since, worst }): Params<Question>,
) -> Result<Json<Summary>> {
    if worst > Some(MOST_WORST) {
        return Err(Problem::bad_request(format!("`worst` may be at most {MOST_WORST}")));
    }
    let counter = |worst| Counter::new(by.as_deref(), worst).with_every_column(compare.is_some());
    let in_period = counter(worst.unwrap_or(5)).within(Period::since(since));
    let mut summary = app.store.summary(&[path.batch], in_period).await?;
    if let Some(other) = compare.clone() {
        summary.compare(app.store.summary(&[other], counter(0)).await?);
    }
    Ok(Json(summary))
}
