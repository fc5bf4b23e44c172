//! Reads a spot check's sheet, however a spreadsheet has saved it.

use std::path::Path;

use anyhow::{Context, bail};
use veriqueue_corpus::{Corpus, Options, Row};
use veriqueue_summary::{Label, Plan};

use crate::render::harmless;

/// The labels, and the plan of the draw that they name.
pub fn read(path: &Path) -> anyhow::Result<(Plan, Vec<Label>)> {
    let map = ["text=draw", "evidence=", "messages=", "batch="];
    let options = Options {
        map: map.iter().map(|choice| choice.parse().expect("these are valid")).collect(),
        log_format: "job".parse().expect("the format exists"),
        // Excel saves in the local code page. The columns that matter are ASCII in any of them.
        encoding: std::fs::read_to_string(path)
            .is_err()
            .then(|| "windows-1252".parse().ok())
            .flatten(),
        needs_no_evidence: true,
        ..Options::default()
    };
    let not_a_sheet = || format!("{} is no sheet that spot-check wrote", path.display());
    let rows = Corpus::open(path, options, drop).with_context(not_a_sheet)?;
    let labels = rows.map(|row| label(row.with_context(not_a_sheet)?));
    let labels = labels.collect::<anyhow::Result<Vec<_>>>()?;
    let plan = labels.first().and_then(|first| Plan::of_ticket(&first.ticket));
    Ok((plan.with_context(not_a_sheet)?, labels))
}

fn label(row: Row) -> anyhow::Result<Label> {
    let job = row.job.map_err(|rejection| anyhow::anyhow!(rejection.failure.message))?;
    let answer = job.column("faulty").unwrap_or_default().to_lowercase();
    let is_faulty = match answer.as_str() {
        "" => None,
        "yes" | "y" | "true" | "1" | "1.0" => Some(true),
        "no" | "n" | "false" | "0" | "0.0" => Some(false),
        _ => {
            let start: String = answer.chars().take(40).collect();
            bail!(
                "{}: `faulty` is `{}`; write yes or no, or leave it empty",
                row.place,
                harmless(&start)
            )
        }
    };
    Ok(Label {
        place: row.place.to_string(),
        ticket: job.text.trim().into(),
        labelled_by: job.column("labelled_by").unwrap_or_default(),
        id: job.id,
        is_faulty,
    })
}
