//! The stand-in's HTTP server.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use bytes::Bytes;
use serde_json::Value;
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::reply::Content;
use crate::{Call, Reply, Wire};

/// The key that [`ScriptedJudge::env`] hands out.
pub const KEY: &str = "scripted-secret-key";

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Stops listening when it is dropped.
pub struct ScriptedJudge {
    address: SocketAddr,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

struct Shared {
    script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    calls: Option<Mutex<Vec<Call>>>,
    counts: watch::Sender<Counts>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    /// Calls that have been given a number.
    numbered: usize,
    /// Calls that have been scripted and recorded.
    received: usize,
    in_flight: usize,
    peak: usize,
}

impl ScriptedJudge {
    pub async fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(Box::new(script), Some(Mutex::default()))
    }

    /// Counts calls and keeps none, for runs too long to remember.
    pub async fn start_unrecorded(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(Box::new(script), None)
    }

    /// Finds nothing wrong with any text.
    pub async fn clean() -> Self {
        Self::start(Call::clean).await
    }

    /// Gives the replies in order, and the last one from then on.
    pub async fn sequence(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |call| replies[call.number.min(replies.len()) - 1].clone()).await
    }

    fn listen(
        script: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
        calls: Option<Mutex<Vec<Call>>>,
    ) -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port on loopback");
        let listener = socket.listen(16_384).expect("a listener");
        let address = listener.local_addr().expect("a bound address");
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let shared = Arc::new(Shared { script, calls, counts: watch::Sender::default() });
        let app = Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
        let app = app.with_state(shared.clone()).into_make_service();
        let server = tokio::spawn(async { axum::serve(listener, app).await.expect("serving") });
        Self { address, shared, server }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The variables that point all three vendors here.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        let url = format!("http://{}", self.address);
        vec![
            ("OPENAI_BASE_URL", format!("{url}/v1")),
            ("ANTHROPIC_BASE_URL", url.clone()),
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("OPENAI_API_KEY", KEY.into()),
            ("ANTHROPIC_API_KEY", KEY.into()),
            ("GEMINI_API_KEY", KEY.into()),
        ]
    }

    /// One of [`Self::env`], by name.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env().into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.as_ref().expect("a judge that records").lock().expect("no panic").clone()
    }

    pub fn call_count(&self) -> usize {
        self.shared.counts.borrow().received
    }

    /// Calls that are waiting for their answer.
    pub fn in_flight(&self) -> usize {
        self.shared.counts.borrow().in_flight
    }

    pub fn peak_in_flight(&self) -> usize {
        self.shared.counts.borrow().peak
    }

    /// Returns once `count` calls have arrived in all, answered or not.
    pub async fn wait_for_calls(&self, count: usize) {
        let mut counts = self.shared.counts.subscribe();
        let reached = tokio::time::timeout(PATIENCE, counts.wait_for(|now| now.received >= count));
        let reached = reached.await.is_ok();
        assert!(reached, "the judge got {} calls, not {count}", self.call_count());
    }
}

impl Drop for ScriptedJudge {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Counts a call as in flight until it is answered, or its client hangs up.
struct InFlight<'a>(&'a watch::Sender<Counts>);

impl<'a> InFlight<'a> {
    fn new(counts: &'a watch::Sender<Counts>) -> Self {
        counts.send_modify(|counts| {
            counts.received += 1;
            counts.in_flight += 1;
            counts.peak = counts.peak.max(counts.in_flight);
        });
        Self(counts)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|counts| counts.in_flight -= 1);
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(call) = read_call(&shared, &uri, headers, &body) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let (wire, model, reply) = (call.wire, call.model.clone(), (shared.script)(&call));
    match &shared.calls {
        Some(calls) => calls.lock().expect("no panic").push(call),
        None => drop(call),
    }
    let _in_flight = InFlight::new(&shared.counts);
    if let Some(gate) = &reply.gate {
        gate.passed().await;
    }
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    respond(reply, wire, &model, body.len())
}

fn read_call(shared: &Shared, uri: &Uri, headers: HeaderMap, body: &[u8]) -> Option<Call> {
    let wire = Wire::of(uri.path())?;
    let body: Value = serde_json::from_slice(body).ok()?;
    let messages = wire.messages(&body);
    let [instructions, material, later_turns @ ..] = messages.as_slice() else { return None };
    let mut number = 0;
    shared.counts.send_modify(|counts| {
        counts.numbered += 1;
        number = counts.numbered;
    });
    Some(Call {
        number,
        received: Instant::now(),
        wire,
        target: uri.to_string(),
        headers,
        model: wire.model(uri.path(), &body).into(),
        instructions: (*instructions).into(),
        material: serde_json::from_str(material).ok()?,
        later_turns: later_turns.iter().map(|&turn| turn.into()).collect(),
        body,
    })
}

fn respond(reply: Reply, wire: Wire, model: &str, request_bytes: usize) -> Response {
    let written = match &reply.content {
        Content::Text(text) | Content::CutOff(text) => text.len(),
        _ => 0,
    };
    let tokens = reply.tokens.unwrap_or([request_bytes as u64 / 4, written as u64 / 4]);
    let (status, body) = wire.render(&reply.content, model, tokens);
    let mut response =
        Response::builder().status(status).header("content-type", "application/json");
    if let (Content::Throttled { seconds }, false) = (&reply.content, wire == Wire::Gemini) {
        response = response.header("retry-after", *seconds);
    }
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    let body = match reply.content {
        Content::Trickle => Body::from_stream(futures::stream::unfold((), |()| async {
            tokio::time::sleep(Duration::from_millis(50)).await;
            Some((Ok::<_, Infallible>(" "), ()))
        })),
        _ => body.into(),
    };
    response.body(body).expect("a valid status and headers")
}
