//! The three vendors' routes for files and batches.

use axum::Json;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Host, Phase, Step};
use crate::Provider;
use crate::provider::string;

/// Small, so that a list soon has several.
const PAGE: usize = 3;

pub(crate) async fn answer(
    host: &dyn Host,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (origin, body) = (format!("http://{}", header("host")), String::from_utf8_lossy(body));
    let request = Request { host, method: method.as_str(), uri, origin, body: &body };
    let path = uri.path();
    let is_absent = host.batches().state().is_absent;
    let answer = if is_absent || std::mem::take(&mut host.batches().state().misses_next) {
        None
    } else if let Some(rest) = path.strip_prefix("/v1/files") {
        request.files(rest, header("content-type")).await
    } else if let Some(rest) = path.strip_prefix("/v1/batches") {
        request.batches(Provider::OpenAi, rest).await
    } else if let Some(rest) = path.strip_prefix("/v1/messages/batches") {
        request.batches(Provider::Anthropic, rest).await
    } else if let Some(rest) = path.strip_prefix("/v1beta/batches") {
        request.batches(Provider::Gemini, rest).await
    } else if path.ends_with(":batchGenerateContent") {
        request.create(Provider::Gemini).await
    } else {
        None
    };
    answer.unwrap_or_else(|| refusal(Provider::OpenAi, 404, "There is no such thing."))
}

struct Request<'a> {
    host: &'a dyn Host,
    method: &'a str,
    uri: &'a Uri,
    origin: String,
    body: &'a str,
}

impl Request<'_> {
    async fn files(&self, rest: &str, content_type: &str) -> Option<Response> {
        let batches = self.host.batches();
        match (self.method, rest.strip_prefix('/')) {
            ("POST", None) => {
                let boundary = format!("\r\n--{}", content_type.split_once("boundary=")?.1);
                let mut parts =
                    self.body.split(&boundary).filter_map(|part| part.split_once("\r\n\r\n"));
                parts
                    .clone()
                    .find(|(head, value)| head.contains("name=\"purpose\"") && *value == "batch")?;
                let (head, content) = parts.find(|(head, _)| head.contains("name=\"file\""))?;
                let name = head.split_once("filename=\"")?.1.split('"').next()?;
                let id = batches.state().add_file(name, content.into());
                batches.reach(Step::Uploaded).await;
                ok(batches.state().files.get(&id)?.view(&id))
            }
            ("GET", None) => {
                let files: Value =
                    batches.state().files.iter().map(|(id, file)| file.view(id)).collect();
                ok(json!({"object": "list", "data": files, "has_more": false}))
            }
            ("GET", Some(id)) => {
                batches.reach(Step::Collecting).await;
                Some(
                    batches
                        .state()
                        .files
                        .get(id.strip_suffix("/content")?)?
                        .content
                        .clone()
                        .into_response(),
                )
            }
            ("DELETE", Some(id)) => {
                batches.reach(Step::Deleting).await;
                batches.state().files.remove(id)?;
                ok(json!({"id": id, "object": "file", "deleted": true}))
            }
            _ => None,
        }
    }

    async fn batches(&self, wire: Provider, rest: &str) -> Option<Response> {
        let Some(rest) = rest.strip_prefix('/') else {
            return if self.method == "GET" { self.list(wire) } else { self.create(wire).await };
        };
        let (batches, (id, action)) =
            (self.host.batches(), rest.split_once(['/', ':']).unwrap_or((rest, "")));
        match (self.method, action, wire) {
            ("GET", "results", _) | ("GET", _, Provider::Gemini) => {
                batches.reach(Step::Collecting).await
            }
            ("DELETE", ..) => batches.reach(Step::Deleting).await,
            _ => {}
        }
        let mut state = batches.state();
        let at =
            state.batches.iter().position(|it| it.id == id && it.wire == wire && !it.is_deleted)?;
        match (self.method, action, state.batches[at].phase == Phase::Open) {
            ("GET", "", _) => state.advance(at, self.host),
            ("GET", "results", false) => {
                return Some(state.batches[at].lines(|_| true).into_response());
            }
            ("POST", "cancel", true) => state.end(at, Phase::Cancelled, self.host),
            ("DELETE", "", false) if wire != Provider::OpenAi => {
                state.batches[at].is_deleted = true;
                return ok(
                    json!({"id": id, "message_batch_id": id, "type": "message_batch_deleted"}),
                );
            }
            _ => return Some(refusal(wire, 400, "The batch is in the wrong state for that.")),
        }
        ok(state.batches.get(at).filter(|it| !it.is_deleted)?.view(false, &self.origin))
    }

    async fn create(&self, wire: Provider) -> Option<Response> {
        let (batches, body): (_, Value) =
            (self.host.batches(), serde_json::from_str(self.body).ok()?);
        batches.reach(Step::Creating).await;
        if let Some((_, status, message)) =
            batches.state().refusal.as_ref().filter(|it| it.0 == wire)
        {
            return Some(refusal(wire, *status, message));
        }
        let file = body["input_file_id"].as_str();
        let (requests, [id, call], name, target) = match wire {
            Provider::OpenAi => {
                let lines = batches
                    .state()
                    .files
                    .get(file?)?
                    .content
                    .lines()
                    .map(|line| line.parse::<Value>().ok())
                    .collect::<Option<Value>>()?;
                (
                    lines,
                    ["/custom_id", "/body"],
                    &body["metadata"],
                    string(&body["endpoint"]).into(),
                )
            }
            Provider::Anthropic => (
                body["requests"].clone(),
                ["/custom_id", "/params"],
                &Value::Null,
                "/v1/messages".into(),
            ),
            Provider::Gemini => {
                let (batch, target) =
                    (&body["batch"], self.uri.path().replace("batchGenerate", "generate"));
                (
                    batch["inputConfig"]["requests"]["requests"].clone(),
                    ["/metadata/key", "/request"],
                    &batch["displayName"],
                    target,
                )
            }
        };
        let is_id = |id: &&str| {
            id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let item = |request: &Value| {
            Some((
                request.pointer(id)?.as_str().filter(is_id)?.into(),
                request.pointer(call)?.clone(),
            ))
        };
        let Some(items) = requests.as_array()?.iter().map(item).collect() else {
            return Some(refusal(wire, 400, "An item has no valid id."));
        };
        let slow_creation = batches.state().slow_creation.take();
        if let Some((reached, gate)) = slow_creation {
            reached.open();
            gate.passed().await;
        }
        let view = {
            let mut state = batches.state();
            let Some(at) = state.create(wire, name.clone(), target, items) else {
                return Some(refusal(wire, 429, "The queue is full."));
            };
            state.batches[at].files[0] = file.map(Into::into);
            state.batches[at].view(true, &self.origin)
        };
        batches.reach(Step::Created).await;
        ok(view)
    }

    fn list(&self, wire: Provider) -> Option<Response> {
        let mut pairs =
            self.uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let after =
            pairs.find(|(name, _)| *name == ["after", "after_id", "pageToken"][wire as usize]);
        let mut state = self.host.batches().state();
        state.listings.push(self.uri.query().unwrap_or_default().into());
        let end = after.map_or(Some(state.batches.len()), |(_, id)| {
            state.batches.iter().position(|it| it.id == id)
        })?;
        let listed: Vec<_> = (0..end)
            .rev()
            .filter(|&at| state.batches[at].wire == wire && !state.batches[at].is_deleted)
            .collect();
        let (page, has_more) = (&listed[..listed.len().min(PAGE)], listed.len() > PAGE);
        page.iter().for_each(|&at| state.advance(at, self.host));
        let views: Value =
            page.iter().map(|&at| state.batches[at].view(false, &self.origin)).collect();
        let last = page.last().map(|&at| &state.batches[at].id);
        ok(match wire {
            Provider::Gemini => {
                json!({"operations": views, "nextPageToken": last.filter(|_| has_more)})
            }
            _ => json!({"object": "list", "data": views, "has_more": has_more, "last_id": last}),
        })
    }
}

fn ok(body: Value) -> Option<Response> {
    Some(Json(body).into_response())
}

fn refusal(wire: Provider, status: u16, message: &str) -> Response {
    let (_, body) = wire.error(status, "error", message, Value::Null);
    (StatusCode::from_u16(status).expect("a valid status"), Json(body)).into_response()
}
