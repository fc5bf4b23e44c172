//! Makes a job of each trace that is due, with the reader that reads files of spans.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tokio::time::sleep;
use veriqueue_input::{JoinedTrace, Reader, job_or_remains};
use veriqueue_model::{Job, Rejection};
use veriqueue_store::{Arrival, DueTrace, Result, TraceOutcome};

use crate::App;

const IDLE: Duration = Duration::from_millis(250);

pub(crate) async fn run(app: App) {
    // While a server or its database was away, exporters held spans back. They get time to send them.
    let after_outage = app.traces.settings.settle.max(IDLE);
    sleep(after_outage).await;
    loop {
        match close_next_group(&app).await {
            Ok(0) => sleep(IDLE).await,
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(%error, "cannot make jobs of traces");
                sleep(after_outage).await;
            }
        }
    }
}

/// Returns how many traces were due.
async fn close_next_group(app: &App) -> Result<usize> {
    let _turn = app.vitals.turn("make jobs of traces");
    let timeout = app.traces.settings.timeout;
    let due = app.store.take_due_traces(timeout).await?;
    if due.is_empty() {
        return Ok(0);
    }
    let reader = app.reader.clone();
    let reading = tokio::task::spawn_blocking(move || {
        let with_outcome = |trace| {
            let outcome = outcome_of(&trace, &reader);
            (trace, outcome)
        };
        due.into_iter().map(with_outcome).collect::<Vec<_>>()
    });
    let traces = reading.await.expect("a panic in the reader is caught");
    for outcome in app.store.close_traces(&traces, timeout).await? {
        match outcome {
            TraceOutcome::Job(_) => app.telemetry.trace_closed("job"),
            TraceOutcome::Drop => app.telemetry.trace_closed("no_answer"),
            TraceOutcome::Wait => {}
        }
    }
    Ok(traces.len())
}

fn outcome_of(trace: &DueTrace, reader: &Reader) -> TraceOutcome {
    let JoinedTrace { raw, job } = join_spans(trace, reader);
    let mut job = match job {
        Some(job) => job,
        None if trace.has_timed_out => return TraceOutcome::Drop,
        // The span of a streamed answer can end long after the root.
        None => return TraceOutcome::Wait,
    };
    if let Err(rejection) = &mut job {
        // With its key, a trace that cannot be read ends once, as a dead job.
        rejection.remains.get_or_insert_with(|| Box::new(Job::default()));
    }
    // The token was checked against the header's batch, so no span may choose another.
    if let Some(job) = job_or_remains(&mut job) {
        job.batch.clone_from(&trace.batch);
        job.id.clone_from(&trace.trace_id);
    }
    let mut arrival = Arrival::new(raw, job);
    arrival.place = Some("POST /v1/traces".into());
    TraceOutcome::Job(Box::new(arrival))
}

/// Catches a panic in the reader, or that one trace would stop every server at every start.
fn join_spans(trace: &DueTrace, reader: &Reader) -> JoinedTrace {
    let joining = AssertUnwindSafe(|| reader.trace(&trace.trace_id, &trace.spans));
    catch_unwind(joining).unwrap_or_else(|_| JoinedTrace {
        raw: trace.spans.join("\n").into_bytes(),
        job: Some(Err(Rejection::invalid("veriqueue failed while it read this trace's spans"))),
    })
}
