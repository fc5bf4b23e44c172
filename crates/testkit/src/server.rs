//! The stand-in's HTTP server.

use std::collections::HashSet;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::cache::Prefixes;
use crate::provider::{BYTES_A_TOKEN, TextBlock};
use crate::reply::ReplyContent;
use crate::{Batches, Call, Provider, ScriptedReply, Usage, batches};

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
    script: Box<dyn Fn(&Call) -> ScriptedReply + Send + Sync>,
    calls: Option<Mutex<Vec<Call>>>,
    counts: watch::Sender<CallCounts>,
    /// `None` until prompts are cached.
    cache: Mutex<Option<HashSet<u64>>>,
    /// The size of the context, if it stands in for Ollama.
    ollama_context: OnceLock<u64>,
    batches: Batches,
}

#[derive(Clone, Copy, Default)]
struct CallCounts {
    /// Calls that have been given a number.
    numbered: usize,
    /// Calls that have been scripted and recorded.
    received: usize,
    in_flight: usize,
    peak: usize,
    billed: Usage,
}

impl ScriptedJudge {
    pub async fn start(script: impl Fn(&Call) -> ScriptedReply + Send + Sync + 'static) -> Self {
        Self::listen(Box::new(script), Some(Mutex::default()))
    }

    /// CallCounts calls and keeps none, for runs too long to remember.
    pub async fn start_unrecorded(
        script: impl Fn(&Call) -> ScriptedReply + Send + Sync + 'static,
    ) -> Self {
        Self::listen(Box::new(script), None)
    }

    /// Finds nothing wrong with any text.
    pub async fn clean() -> Self {
        Self::start(Call::clean).await
    }

    /// Gives the replies in order, and the last one from then on.
    pub async fn sequence(replies: impl IntoIterator<Item = ScriptedReply>) -> Self {
        let replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |call| replies[call.number.min(replies.len()) - 1].clone()).await
    }

    fn listen(
        script: Box<dyn Fn(&Call) -> ScriptedReply + Send + Sync>,
        calls: Option<Mutex<Vec<Call>>>,
    ) -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port on loopback");
        let listener = socket.listen(16_384).expect("a listener");
        let address = listener.local_addr().expect("a bound address");
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let shared = Arc::new(Shared {
            script,
            calls,
            counts: watch::Sender::default(),
            cache: Mutex::default(),
            ollama_context: OnceLock::new(),
            batches: Batches::default(),
        });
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

    /// From now on it caches the beginnings of prompts, as the vendors do.
    pub fn cache_prompts(&self) {
        *self.shared.cache.lock().expect("no panic") = Some(HashSet::new());
    }

    /// From now on it answers Ollama's own routes, with the model `scripted` loaded.
    pub fn imitate_ollama(&self, context: u64) {
        self.shared.ollama_context.set(context).expect("it has one context");
    }

    pub fn batches(&self) -> &Batches {
        &self.shared.batches
    }

    /// Runs and bills the batches that are in progress, as a provider does though nobody polls.
    pub fn run_batches(&self) {
        self.shared.batches.run_all(&*self.shared);
    }

    /// The tokens of every completion so far.
    pub fn billed(&self) -> Usage {
        self.shared.counts.borrow().billed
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

/// CallCounts a call as in flight until it is answered, or its client hangs up.
struct InFlight<'a>(&'a watch::Sender<CallCounts>);

impl<'a> InFlight<'a> {
    fn new(counts: &'a watch::Sender<CallCounts>) -> Self {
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
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if uri.path().starts_with("/api/") {
        let Some(context) = shared.ollama_context.get() else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let loaded = json!({"models": [{"name": "scripted:latest", "context_length": context}]});
        return axum::Json(loaded).into_response();
    } else if Provider::of(uri.path()).is_none() {
        // A provider goes on with a request whose client has gone.
        let answering =
            async move { batches::routes::answer(&*shared, &method, &uri, &headers, &body).await };
        return tokio::spawn(answering).await.expect("no panic");
    }
    let Some(scripted) = shared.run_script(&uri.to_string(), headers, &body, false) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let _in_flight = InFlight::new(&shared.counts);
    if let Some(gate) = &scripted.reply.gate {
        gate.passed().await;
    }
    if !scripted.reply.delay.is_zero() {
        tokio::time::sleep(scripted.reply.delay).await;
    }
    let rendered = shared.complete(&scripted);
    respond(scripted.reply, scripted.provider, rendered)
}

/// A call for which the script has chosen a reply.
struct ScriptedCall {
    provider: Provider,
    model: String,
    reply: ScriptedReply,
    usage: Usage,
    prefixes: Option<Prefixes>,
}

impl batches::Host for Shared {
    fn batches(&self) -> &Batches {
        &self.batches
    }

    fn run_item(&self, target: &str, body: &Value) -> (u16, Value) {
        let scripted = self.run_script(target, HeaderMap::new(), body.to_string().as_bytes(), true);
        let _in_flight = InFlight::new(&self.counts);
        let (status, body) = self.complete(&scripted.expect("an item is a call"));
        (status, serde_json::from_str(&body).unwrap_or_default())
    }
}

impl Shared {
    fn run_script(
        &self,
        target: &str,
        headers: HeaderMap,
        body: &[u8],
        is_batched: bool,
    ) -> Option<ScriptedCall> {
        let call = self.read_call(target, headers, body, is_batched)?;
        let reply = (self.script)(&call);
        let written = match &reply.content {
            ReplyContent::Text(text) | ReplyContent::CutOff(text) => text.len(),
            _ => 0,
        };
        let tokens_in = |bytes: usize| (bytes / BYTES_A_TOKEN) as u64;
        let [input, output] = reply.tokens.unwrap_or([tokens_in(body.len()), tokens_in(written)]);
        let mut usage = Usage { input, output, ..Usage::default() };
        let mut prefixes = None;
        if let Some(cache) = &*self.cache.lock().expect("no panic") {
            let of_call = Prefixes::of(&call);
            usage = of_call.read(cache, usage);
            prefixes = Some(of_call);
        }
        let scripted = ScriptedCall {
            provider: call.provider,
            model: call.model.clone(),
            reply,
            usage,
            prefixes,
        };
        if let Some(calls) = &self.calls {
            calls.lock().expect("no panic").push(call);
        }
        Some(scripted)
    }

    /// Bills the call, and gives its status and body. Only now can other calls read what this one
    /// caches.
    fn complete(
        &self,
        ScriptedCall { provider, model, reply, usage, prefixes }: &ScriptedCall,
    ) -> (u16, String) {
        let (status, body) = provider.render(&reply.content, model, *usage);
        if status == 200
            && let Some(prefixes) = prefixes
        {
            prefixes.write(self.cache.lock().expect("no panic").get_or_insert_default());
        }
        self.counts.send_if_modified(|CallCounts { billed, .. }| {
            if status == 200 {
                billed.input += usage.input;
                billed.cached += usage.cached;
                billed.written += usage.written;
                billed.output += usage.output;
            }
            false
        });
        (status, body)
    }

    fn read_call(
        &self,
        target: &str,
        headers: HeaderMap,
        body: &[u8],
        is_batched: bool,
    ) -> Option<Call> {
        let path = target.split('?').next()?;
        let provider = Provider::of(path)?;
        let body: Value = serde_json::from_slice(body).ok()?;
        let whole =
            |blocks: Vec<TextBlock>| blocks.iter().map(|block| block.text).collect::<String>();
        let mut messages = provider.messages(&body).into_iter().map(whole);
        let instructions = messages.next()?;
        let material = messages.next()?;
        let later_turns = messages.collect();
        let mut number = 0;
        self.counts.send_modify(|counts| {
            counts.numbered += 1;
            number = counts.numbered;
        });
        Some(Call {
            received: Instant::now(),
            target: target.into(),
            model: Provider::model(path, &body).into(),
            material: serde_json::from_str(&material).unwrap_or(Value::String(material)),
            number,
            provider,
            is_batched,
            headers,
            instructions,
            later_turns,
            body,
        })
    }
}

fn respond(reply: ScriptedReply, provider: Provider, (status, body): (u16, String)) -> Response {
    let mut response =
        Response::builder().status(status).header("content-type", "application/json");
    if let ReplyContent::Throttled { seconds } = &reply.content
        && provider != Provider::Gemini
    {
        response = response.header("retry-after", *seconds);
    }
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    let body = match reply.content {
        ReplyContent::Trickle => Body::from_stream(futures::stream::unfold((), |()| async {
            tokio::time::sleep(Duration::from_millis(50)).await;
            Some((Ok::<_, Infallible>(" "), ()))
        })),
        _ => body.into(),
    };
    response.body(body).expect("a valid status and headers")
}
