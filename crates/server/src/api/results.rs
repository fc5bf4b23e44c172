//! What a batch showed.

use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use veriqueue_ops::summaries::{DEFAULT_WORST, SummaryRequest};
use veriqueue_summary::{Period, Summary};

use super::batches::BatchPath;
use super::extract::{PathParams, QueryParams};
use crate::App;
use crate::problem::{Problem, Result};

const MOST_WORST: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SummaryQuery {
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
    PathParams(path): PathParams<BatchPath>,
    QueryParams(SummaryQuery { by, compare, since, worst }): QueryParams<SummaryQuery>,
) -> Result<Json<Summary>> {
    if worst > Some(MOST_WORST) {
        return Err(Problem::bad_request(format!("`worst` may be at most {MOST_WORST}")));
    }
    let request = SummaryRequest { by: by.as_deref(), is_compared: compare.is_some() };
    let counter = request.counter(worst.unwrap_or(DEFAULT_WORST)).within(Period::since(since));
    let mut summary = app.store.summary(&[path.batch], counter).await?;
    if let Some(other) = compare {
        request.compare(&app.store, &mut summary, other).await?;
    }
    Ok(Json(summary))
}
