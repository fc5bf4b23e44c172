//! `check --show-requests`

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use veriqueue_corpus::Rows;
use veriqueue_pipeline::ShownRequest;

use super::judging::Judging;
use crate::render::{exit_code, harmless};

#[derive(Serialize)]
struct Line<'a> {
    id: &'a str,
    #[serde(flatten)]
    request: ShownRequest,
}

pub async fn show(judging: &Judging, rows: Rows) -> anyhow::Result<ExitCode> {
    let mut shown = 0;
    let mut unusable = 0;
    for row in rows {
        let row = row?;
        let job = row.job.map_err(|rejection| rejection.failure.message);
        let job_and_terms = job.and_then(|job| match judging.engine.terms(&job, &judging.choice) {
            Ok(terms) => Ok((job, terms)),
            Err(lack) => Err(format!("{}: {lack}", row.place)),
        });
        match job_and_terms {
            Ok((job, terms)) => {
                for request in terms.shown_requests(&job).await? {
                    let line = serde_json::to_string(&Line { id: &job.id, request })?;
                    writeln!(io::stdout(), "{line}")?;
                    shown += 1;
                }
            }
            Err(cause) => {
                eprintln!("{}", harmless(&cause));
                unusable += 1;
            }
        }
    }
    match shown {
        0 => eprintln!("No hosted judge would be asked."),
        _ => eprintln!("Nothing was sent."),
    }
    Ok(exit_code(0, unusable))
}
