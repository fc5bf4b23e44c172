//! The console: pages rendered here, with one style sheet and one small script. Templates escape
//! all that they show. Users' ids travel in queries, where no character needs a special case.

mod batch;
mod batch_jobs;
mod batch_row;
mod batches;
mod chart;
mod coverage;
mod daily_chart;
mod deciding;
mod forms;
mod job;
mod letter;
mod links;
mod marks;
mod overview;
mod page;
mod query;
mod review;
mod search;
mod session;
mod show;
mod spot_check;
mod summary;
mod triage;
mod triage_actions;
mod triage_query;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, map_request_with_state};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tower_http::csrf::CsrfLayer;

use self::page::ErrorPage;
pub use self::page::no_such_page;
pub use self::summary::summary_page;
use crate::App;

const STYLE: &str = include_str!("../assets/console.css");

pub fn routes(app: &App) -> Router<App> {
    let asset =
        |media_type: &'static str, text: &'static str| get(([(CONTENT_TYPE, media_type)], text));
    let from_another_site =
        |_| ErrorPage::forbidden("The form came from another site.").into_response();
    Router::new()
        .route("/", get(overview::show))
        .route("/batches", get(batches::list))
        .route("/batch", get(batch::show).post(batches::pause_or_resume))
        .route("/batch/jobs", get(batch_jobs::list))
        .route("/batch/report", get(batch::download))
        .route("/search", get(search::find))
        .route("/sign-out", post(session::sign_out))
        .route("/spot-check", get(spot_check::list))
        .route("/spot-check/text", get(spot_check::show).post(spot_check::label))
        .route("/spot-check/undo", post(spot_check::undo))
        .route("/triage", get(triage::causes))
        .route("/triage/letters", get(triage::letters))
        .route("/triage/replay", get(triage_actions::preview_replay).post(triage_actions::replay))
        .route(
            "/triage/discard",
            get(triage_actions::preview_discard).post(triage_actions::discard),
        )
        .route("/triage/outcome", get(triage_actions::outcome))
        .route("/triage/letter", get(letter::show).post(letter::submit_copy))
        .route("/review", get(review::queue))
        .route("/review/export", get(review::export))
        .route("/review/next", get(review::next))
        .route("/review/close", post(review::close))
        .route("/review/reopen", post(review::reopen))
        .route("/job", get(job::show).post(deciding::decide))
        .route("/job/undo", post(deciding::undo))
        .route("/job/mark", post(deciding::mark))
        .route_layer(map_request_with_state(app.clone(), session::require_session))
        .route_layer(from_fn(page::offer_a_way_back))
        .route("/sign-in", post(session::sign_in))
        .route_layer(CsrfLayer::new().with_rejection_response(from_another_site))
        .route("/assets/console.css", asset("text/css", STYLE))
        .route("/assets/console.js", asset("text/javascript", include_str!("../assets/console.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
}
