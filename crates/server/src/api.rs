//! The API's routes. This one table makes both the router and `/openapi.json`.

mod batches;
mod bulk;
mod events;
mod extract;
mod fleet;
mod jobs;
mod letters;
mod openapi;
mod results;
mod reviews;
mod traces;

use axum::Router;

use self::openapi::ApiBuilder;
use crate::App;
use crate::access::{ANY_ROLE, DECIDE, OPERATE, PUBLIC, READ, SUBMIT};
use crate::traces::otlp;

#[rustfmt::skip]
pub fn routes(app: &App) -> Router<App> {
    ApiBuilder::new(app)
        .get("/healthz", PUBLIC, fleet::health, "Whether the process is up and getting on")
        .get("/readyz", PUBLIC, fleet::readiness, "Whether the database answers")
        .get("/metrics", READ, fleet::metrics, "Metrics for Prometheus")
        .get("/v1/status", READ, fleet::status, "The backlog, the workers and paused judges")

        .post("/v1/jobs", SUBMIT, jobs::submit, "Submit a job, and perhaps wait for its report")
        .post("/v1/batches/{batch}/jobs", SUBMIT, bulk::submit, "Submit jobs as JSON Lines")
        .post(otlp::PATH, SUBMIT, traces::export, "Submit spans as OTLP, in protobuf or JSON")
        .get("/v1/batches/{batch}/jobs/{id}", ANY_ROLE, jobs::show, "A job's report, or its state")
        .get("/v1/batches/{batch}/jobs/{id}/trail", READ, jobs::trail, "A job as submitted, and its audit")

        .get("/v1/batches", READ, batches::list, "The batches, by name")
        .get("/v1/batches/{batch}", READ, batches::show, "A batch's progress and cost")
        .get("/v1/batches/{batch}/jobs", READ, batches::reports, "A batch's reports, by id")
        .get("/v1/batches/{batch}/report", READ, results::summary, "What a batch showed, whole and by group")
        .get("/v1/batches/{batch}/diff/{other}", READ, batches::diff, "The jobs that two batches end differently")
        .post("/v1/batches/{batch}/open", OPERATE, batches::open, "Give a batch a judge, profile or budget")
        .post("/v1/batches/{batch}/seal", SUBMIT, batches::seal, "Say that a batch has all its jobs")
        .post("/v1/batches/{batch}/pause", OPERATE, batches::pause, "Start no more of a batch's jobs")
        .post("/v1/batches/{batch}/resume", OPERATE, batches::resume, "Let a batch go on")
        .post("/v1/batches/{batch}/cancel", OPERATE, batches::cancel, "End a batch's unfinished jobs")
        .post("/v1/batches/{batch}/recheck", OPERATE, batches::recheck, "Run a batch again under a new name")

        .get("/v1/dead-letters", READ, letters::list, "The open dead letters, or the closed ones, oldest first")
        .get("/v1/dead-letters/summary", READ, letters::summary, "The open dead letters by cause")
        .get("/v1/dead-letters/{letter}", READ, letters::show, "A dead letter, with its body and calls")
        .post("/v1/dead-letters/replay", OPERATE, letters::replay, "Run dead jobs again")
        .post("/v1/dead-letters/discard", OPERATE, letters::discard, "Close dead letters")

        .get("/v1/reviews", READ, reviews::list, "The review queue, oldest first")
        .get("/v1/reviews/export", READ, reviews::export, "The decided jobs, as rows for `eval`")
        .post("/v1/batches/{batch}/jobs/{id}/approve", DECIDE, reviews::approve, "Let a text be served")
        .post("/v1/batches/{batch}/jobs/{id}/reject", DECIDE, reviews::reject, "Keep a text from being served")
        .post("/v1/batches/{batch}/jobs/{id}/undo", DECIDE, reviews::undo, "Take a decision back")
        .post("/v1/batches/{batch}/jobs/{id}/mark", DECIDE, reviews::mark, "Mark one finding right or wrong")
        .post("/v1/reviews/close", DECIDE, reviews::close, "Take jobs out of the queue, undecided")

        .get("/v1/events", READ, events::list, "The event log, without gaps")
        .get("/v1/deliveries", READ, events::deliveries, "Webhook deliveries, oldest first")
        .post("/v1/deliveries/{delivery}/resend", OPERATE, events::resend, "Send a delivery again")
        .into_router()
}
