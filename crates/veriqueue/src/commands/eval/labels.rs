//! The jobs that `eval` scores, each with its label.

use anyhow::bail;
use serde_json::Value;
use veriqueue_core::Job;
use veriqueue_corpus::Corpus;
use veriqueue_eval::Label;
use veriqueue_input::find_column;

use crate::render::harmless;

pub type Labelled = (Job, Label);

/// The jobs with a label under `column` or else `expected`, and what is wrong with each other line.
pub fn from_rows(
    corpus: Corpus,
    column: Option<&str>,
) -> anyhow::Result<(Vec<Labelled>, Vec<String>)> {
    let label_of = |job: &Job| {
        let mut row = Value::Object(job.ignored.clone());
        row["metadata"] = job.metadata.clone().unwrap_or_default();
        Label::of(job, find_column(&row, column.unwrap_or("expected")).as_ref())
    };
    let mut labelled = Vec::new();
    let mut unusable = Vec::new();
    for row in corpus {
        let row = row?;
        match row.job.map(|job| (label_of(&job), job)) {
            Ok((Ok(label), job)) => labelled.push((job, label)),
            Ok((Err(error), _)) => unusable.push(format!("{}: {error}", row.place)),
            Err(rejection) => unusable.push(rejection.failure.message),
        }
    }
    if labelled.is_empty() {
        let first = unusable.first().map(|first| format!("; {}", harmless(first)));
        bail!("there are no labelled rows to score{}", first.unwrap_or_default());
    }
    Ok((labelled, unusable))
}

/// Whether the rows came from `review export`, and none of them had passed.
pub fn were_all_flagged(rows: &[Labelled]) -> bool {
    let verdict = |job: &Job| job.column("review.verdict");
    rows.iter().all(|(job, _)| verdict(job).is_some_and(|verdict| verdict != "pass"))
}
