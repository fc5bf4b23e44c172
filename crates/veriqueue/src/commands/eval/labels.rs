//! The jobs that `eval` scores, each with its label.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;
use veriqueue_corpus::Corpus;
use veriqueue_eval::Label;
use veriqueue_input::find_column;
use veriqueue_model::Job;
use veriqueue_summary::{Counter, Drawn};

use crate::commands::report::{self, ReportSource};
use crate::commands::spot_check::find_jobs;
use crate::input::InputArgs;
use crate::render::harmless;
use crate::settings::Settings;

pub type JobWithLabel = (Job, Label);

/// The jobs with a label under `column` or else `expected`, and what is wrong with each other line.
pub fn from_rows(
    corpus: Corpus,
    column: Option<&str>,
) -> anyhow::Result<(Vec<JobWithLabel>, Vec<String>)> {
    let label_of = |job: &Job| {
        let mut row = Value::Object(job.ignored.clone());
        row["metadata"] = job.metadata.clone().unwrap_or_default();
        Label::of(job, find_column(&row, column.unwrap_or("expected")).as_ref())
    };
    let mut labelled = Vec::new();
    let mut unusable = Vec::new();
    for row in corpus {
        let row = row?;
        match row.job {
            Ok(job) => match label_of(&job) {
                Ok(label) => labelled.push((job, label)),
                Err(error) => unusable.push(format!("{}: {error}", row.place)),
            },
            Err(rejection) => unusable.push(rejection.failure.message),
        }
    }
    if labelled.is_empty() {
        let first = unusable.first().map(|first| format!("; {}", harmless(first)));
        bail!("there are no labelled rows to score{}", first.unwrap_or_default());
    }
    Ok((labelled, unusable))
}

/// The answered texts of a spot check's sheet. Its draw is made again from `reports`, for the weights.
pub async fn from_sheet(
    sheet: &Path,
    reports: &[String],
    corpus: &InputArgs,
    settings: &Settings,
) -> anyhow::Result<Vec<JobWithLabel>> {
    let (plan, labels) = report::labels::read(sheet)?;
    let counter = Counter::new(None, 0).drawing(Some(plan));
    let source = ReportSource::open(reports, settings).await?;
    let summary = source.summarize(counter).await?;
    let draw = summary.draw.context("the reports have nothing to draw")?;
    let drawn =
        draw.texts_of(&labels).map_err(|cause| anyhow!("the sheet cannot be used: {cause}"))?;
    let mut texts = Vec::new();
    let mut answers = Vec::new();
    for (label, text) in labels.iter().zip(drawn) {
        if let Some(is_faulty) = label.is_faulty {
            texts.push(text.clone());
            answers.push(is_faulty);
        }
    }
    find_jobs(&mut texts, &source, corpus, settings).await?;
    reweight_for_unanswered(&mut texts, &draw.texts)?;

    let mut labelled = Vec::new();
    for (text, flagged) in texts.into_iter().zip(answers) {
        let job = text.job.with_context(|| {
            let id = harmless(&text.id);
            format!(
                "the reports lack the text of `{id}`; name the corpus, or clear that row's answer"
            )
        })?;
        let label = Label { flagged, weight: Some(text.weight), ..Label::default() };
        labelled.push((job.timeless(), label));
    }
    Ok(labelled)
}

/// Shares the weight of the unanswered texts among the answered ones with the same kind of verdict.
fn reweight_for_unanswered(answered: &mut [Drawn], drawn: &[Drawn]) -> anyhow::Result<()> {
    for (is_held_back, kind) in [(false, "served"), (true, "held-back")] {
        let total = |texts: &[Drawn]| -> f64 {
            let of_kind = texts.iter().filter(|text| text.is_held_back == is_held_back);
            of_kind.map(|text| text.weight).sum()
        };
        let of_drawn = total(drawn);
        let of_answered = total(answered);
        ensure!(
            of_answered > 0.0 || of_drawn == 0.0,
            "the sheet has no answer for any {kind} text, so it cannot stand for all; answer more rows"
        );
        for text in answered.iter_mut().filter(|text| text.is_held_back == is_held_back) {
            text.weight *= of_drawn / of_answered;
        }
    }
    Ok(())
}

/// Whether the rows came from `review export`, and none of them had passed.
pub fn were_all_flagged(rows: &[JobWithLabel]) -> bool {
    let verdict = |job: &Job| job.column("review.verdict");
    rows.iter().all(|(job, _)| verdict(job).is_some_and(|verdict| verdict != "pass"))
}
