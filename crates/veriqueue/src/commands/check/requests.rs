//! `check --show-requests`

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use veriqueue_corpus::Rows;
use veriqueue_pipeline::ShownRequest;

use super::judging::Judging;
use crate::exit::exit_code;
use crate::render::harmless;

#[derive(Serialize)]
struct RequestLine<'a> {
    id: &'a str,
    #[serde(flatten)]
    request: ShownRequest,
}

pub async fn show(judging: &Judging, rows: Rows) -> anyhow::Result<ExitCode> {
    let mut shown = 0;
    let mut unusable = 0;
    for row in rows {
        let row = row?;
        let job = match row.job {
            Ok(job) => job,
            Err(rejection) => {
                eprintln!("{}", harmless(&rejection.failure.message));
                unusable += 1;
                continue;
            }
        };
        let terms = match judging.engine.terms(&job, &judging.choice) {
            Ok(terms) => terms,
            Err(error) => {
                eprintln!("{}", harmless(&format!("{}: {error}", row.place)));
                unusable += 1;
                continue;
            }
        };
        for request in terms.shown_requests(&job).await? {
            let line = serde_json::to_string(&RequestLine { id: &job.id, request })?;
            writeln!(io::stdout(), "{line}")?;
            shown += 1;
        }
    }
    match shown {
        0 => eprintln!("No hosted judge would be asked."),
        _ => eprintln!("Nothing was sent."),
    }
    Ok(exit_code(0, unusable))
}
