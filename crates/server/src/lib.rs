//! The HTTP API, the console, traces, webhooks and alerts on rates. This crate holds no SQL and never
//! talks to the broker; all that lasts is in the store, so any number of servers may run.

mod access;
mod api;
mod console;
mod problem;
mod request;
mod summaries;
mod telemetry;
mod traces;
mod triage;
mod waiting;
mod watch;
pub mod webhooks;

use std::io;
use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{from_fn, map_response_with_state};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use veriqueue_input::Reader;
use veriqueue_metrics::{Vitals, serve_routes};
use veriqueue_pipeline::Engine;
use veriqueue_store::Store;

use crate::access::Authenticator;
pub use crate::access::new_token;
pub use crate::console::summary_page;
use crate::problem::Problem;
use crate::telemetry::Telemetry;
use crate::traces::TraceIntake;
pub use crate::traces::TraceSettings;
use crate::waiting::Waiting;
pub use crate::watch::AlertRule;

/// What a server is made from.
pub struct ServerSetup {
    pub store: Store,
    /// Only for estimates and to check profiles; a server calls no judge.
    pub engine: Engine,
    pub reader: Reader,
    /// How many jobs make one window of the rate-shift detector.
    pub shift_window: u32,
    pub alerts: Vec<AlertRule>,
    pub traces: TraceSettings,
    /// Stops the server. Requests that wait for a verdict answer 202 at once.
    pub stop: CancellationToken,
}

/// What handlers and services work with.
///
/// The router's own `App` has a store that reaches no batch, so a route that asks for no token can
/// see nothing. The [`Authenticator`] gives each request another, as an extension, whose store
/// reaches the batches of the request's token.
#[derive(Clone)]
struct App {
    store: Store,
    shared: Arc<Shared>,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// The parts of an [`App`] that are the same for every request.
struct Shared {
    authenticator: Authenticator,
    vitals: Vitals,
    engine: Arc<Engine>,
    reader: Reader,
    stop: CancellationToken,
    waiting: Waiting,
    telemetry: Telemetry,
    traces: TraceIntake,
}

/// Answers on `listener`, delivers webhooks and watches rates, until it is stopped.
pub async fn serve(setup: ServerSetup, listener: TcpListener) -> io::Result<()> {
    let ServerSetup { store, engine, reader, shift_window, alerts, traces, stop } = setup;
    let shared = Shared {
        authenticator: Authenticator::new(store.clone()),
        vitals: Vitals::default(),
        engine: Arc::new(engine),
        reader,
        stop: stop.clone(),
        waiting: Waiting::default(),
        telemetry: Telemetry::new(),
        traces: TraceIntake::new(traces),
    };
    let app = App { store, shared: shared.into() };

    let mut services = tokio::task::JoinSet::new();
    services.spawn(summaries::run(app.store.clone()));
    services.spawn(waiting::run(app.clone()));
    services.spawn(watch::run(app.clone(), shift_window, alerts));
    services.spawn(traces::count_open(app.clone()));
    services.spawn(traces::closer::run(app.clone()));
    services.spawn(webhooks::run(app.clone(), webhooks::client().map_err(io::Error::other)?));

    let routes = routes(App { store: app.store.confined_to(&[]), ..app });
    let serving = serve_routes(routes, listener, stop.cancelled_owned());
    tokio::select! {
        () = serving => Ok(()),
        // These never return. Going on after one has panicked would lose alerts in silence.
        Some(Err(panic)) = services.join_next() => Err(io::Error::other(panic)),
    }
}

fn routes(app: App) -> Router {
    let unknown = async |headers: HeaderMap| match headers.get(header::ACCEPT) {
        Some(wanted) if wanted.as_bytes().starts_with(b"text/html") => console::no_such_page(),
        _ => Problem::new(StatusCode::NOT_FOUND, "/openapi.json lists the routes").into_response(),
    };
    let wrong_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the Allow header lists the methods");
    api::routes(&app)
        .merge(console::routes(&app))
        .fallback(unknown)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn(traces::otlp::errors_as_status))
        .layer(map_response_with_state(app.clone(), add_headers_and_count))
        .with_state(app)
}

async fn add_headers_and_count(State(app): State<App>, mut response: Response) -> Response {
    let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                  connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    app.telemetry.request_answered(response.status());
    response
}
