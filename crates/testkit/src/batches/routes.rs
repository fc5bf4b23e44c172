//! The three vendors' routes for files and batches.

use axum::Json;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Host, Phase, SlowCreation, Step};
use crate::Provider;
use crate::provider::string;

/// Small, so that a list soon has several pages.
const PAGE: usize = 3;
const LONGEST_ITEM_ID: usize = 64;

pub(crate) async fn answer(
    host: &dyn Host,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let origin = format!("http://{}", header("host"));
    let body = String::from_utf8_lossy(body);
    let request = RouteRequest { host, method: method.as_str(), uri, origin, body: &body };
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

struct RouteRequest<'a> {
    host: &'a dyn Host,
    method: &'a str,
    uri: &'a Uri,
    origin: String,
    body: &'a str,
}

impl RouteRequest<'_> {
    async fn files(&self, rest: &str, content_type: &str) -> Option<Response> {
        let batches = self.host.batches();
        match (self.method, rest.strip_prefix('/')) {
            ("POST", None) => {
                let (name, content) = self.uploaded_file(content_type)?;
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
                let id = id.strip_suffix("/content")?;
                let content = batches.state().files.get(id)?.content.clone();
                Some(content.into_response())
            }
            ("DELETE", Some(id)) => {
                batches.reach(Step::Deleting).await;
                batches.state().files.remove(id)?;
                ok(json!({"id": id, "object": "file", "deleted": true}))
            }
            _ => None,
        }
    }

    /// The name and the content of the file in a multipart form whose purpose is `batch`.
    fn uploaded_file(&self, content_type: &str) -> Option<(&str, &str)> {
        let boundary = format!("\r\n--{}", content_type.split_once("boundary=")?.1);
        let parts: Vec<_> =
            self.body.split(&boundary).filter_map(|part| part.split_once("\r\n\r\n")).collect();
        let is_for_batch = parts
            .iter()
            .any(|(head, value)| head.contains("name=\"purpose\"") && *value == "batch");
        if !is_for_batch {
            return None;
        }
        let (head, content) = parts.into_iter().find(|(head, _)| head.contains("name=\"file\""))?;
        let name = head.split_once("filename=\"")?.1.split('"').next()?;
        Some((name, content))
    }

    async fn batches(&self, provider: Provider, rest: &str) -> Option<Response> {
        let Some(rest) = rest.strip_prefix('/') else {
            return if self.method == "GET" {
                self.list(provider)
            } else {
                self.create(provider).await
            };
        };
        let batches = self.host.batches();
        let (id, action) = rest.split_once(['/', ':']).unwrap_or((rest, ""));
        match (self.method, action, provider) {
            ("GET", "results", _) | ("GET", _, Provider::Gemini) => {
                batches.reach(Step::Collecting).await
            }
            ("DELETE", ..) => batches.reach(Step::Deleting).await,
            _ => {}
        }
        let mut state = batches.state();
        let at = state
            .batches
            .iter()
            .position(|batch| batch.id == id && batch.provider == provider && !batch.is_deleted)?;
        let is_open = state.batches[at].phase == Phase::Open;
        match (self.method, action) {
            ("GET", "") => state.advance(at, self.host),
            ("GET", "results") if !is_open => {
                return Some(state.batches[at].result_lines(|_| true).into_response());
            }
            ("POST", "cancel") if is_open => state.end(at, Phase::Cancelled, self.host),
            ("DELETE", "") if !is_open && provider != Provider::OpenAi => {
                state.batches[at].is_deleted = true;
                return ok(
                    json!({"id": id, "message_batch_id": id, "type": "message_batch_deleted"}),
                );
            }
            _ => return Some(refusal(provider, 400, "The batch is in the wrong state for that.")),
        }
        ok(state.batches.get(at).filter(|batch| !batch.is_deleted)?.view(&self.origin))
    }

    async fn create(&self, provider: Provider) -> Option<Response> {
        let batches = self.host.batches();
        let body: Value = serde_json::from_str(self.body).ok()?;
        batches.reach(Step::Creating).await;
        if let Some(error) = &batches.state().refusal
            && error.provider == provider
        {
            return Some(refusal(provider, error.status, &error.message));
        }
        let NewBatch { name, target, requests } = self.read_new_batch(provider, &body)?;
        let items = requests.as_array()?.iter().map(|request| read_item(provider, request));
        let Some(items) = items.collect() else {
            return Some(refusal(provider, 400, "An item has no valid id."));
        };
        let slow_creation = batches.state().slow_creation.take();
        if let Some(SlowCreation { reached, release }) = slow_creation {
            reached.open();
            release.passed().await;
        }
        let view = {
            let mut state = batches.state();
            let Some(at) = state.create(provider, name, target, items) else {
                return Some(refusal(provider, 429, "The queue is full."));
            };
            state.batches[at].input_file = body["input_file_id"].as_str().map(Into::into);
            state.batches[at].creation_view(&self.origin)
        };
        batches.reach(Step::Created).await;
        ok(view)
    }

    fn read_new_batch(&self, provider: Provider, body: &Value) -> Option<NewBatch> {
        Some(match provider {
            Provider::OpenAi => {
                let state = self.host.batches().state();
                let file = state.files.get(body["input_file_id"].as_str()?)?;
                let lines = file.content.lines().map(|line| line.parse::<Value>().ok());
                NewBatch {
                    name: body["metadata"].clone(),
                    target: string(&body["endpoint"]).into(),
                    requests: lines.collect::<Option<Value>>()?,
                }
            }
            Provider::Anthropic => NewBatch {
                name: Value::Null,
                target: "/v1/messages".into(),
                requests: body["requests"].clone(),
            },
            Provider::Gemini => NewBatch {
                name: body["batch"]["displayName"].clone(),
                target: self.uri.path().replace("batchGenerate", "generate"),
                requests: body["batch"]["inputConfig"]["requests"]["requests"].clone(),
            },
        })
    }

    /// One page of the batches, newest first.
    fn list(&self, provider: Provider) -> Option<Response> {
        let query = self.uri.query().unwrap_or_default();
        let cursor_name = match provider {
            Provider::OpenAi => "after",
            Provider::Anthropic => "after_id",
            Provider::Gemini => "pageToken",
        };
        let mut parameters = query.split('&').filter_map(|pair| pair.split_once('='));
        let cursor = parameters.find(|(name, _)| *name == cursor_name);
        let mut state = self.host.batches().state();
        state.listings.push(query.into());
        let end = match cursor {
            Some((_, id)) => state.batches.iter().position(|batch| batch.id == id)?,
            None => state.batches.len(),
        };
        let mut page: Vec<_> = (0..end)
            .rev()
            .filter(|&at| state.batches[at].provider == provider && !state.batches[at].is_deleted)
            .collect();
        let has_more = page.len() > PAGE;
        page.truncate(PAGE);
        for &at in &page {
            state.advance(at, self.host);
        }
        let views: Value = page.iter().map(|&at| state.batches[at].view(&self.origin)).collect();
        let last = page.last().map(|&at| &state.batches[at].id);
        ok(match provider {
            Provider::Gemini => {
                json!({"operations": views, "nextPageToken": last.filter(|_| has_more)})
            }
            _ => json!({"object": "list", "data": views, "has_more": has_more, "last_id": last}),
        })
    }
}

/// What a request to create a batch asks for.
struct NewBatch {
    name: Value,
    /// Where a normal call would go.
    target: String,
    requests: Value,
}

/// The id and the body of one of a batch's requests.
fn read_item(provider: Provider, request: &Value) -> Option<(String, Value)> {
    let (id_path, body_path) = match provider {
        Provider::OpenAi => ("/custom_id", "/body"),
        Provider::Anthropic => ("/custom_id", "/params"),
        Provider::Gemini => ("/metadata/key", "/request"),
    };
    let id = request.pointer(id_path)?.as_str()?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if id.len() > LONGEST_ITEM_ID || !id.chars().all(is_allowed) {
        return None;
    }
    Some((id.into(), request.pointer(body_path)?.clone()))
}

fn ok(body: Value) -> Option<Response> {
    Some(Json(body).into_response())
}

fn refusal(provider: Provider, status: u16, message: &str) -> Response {
    let (_, body) = provider.error(status, "error", message, Value::Null);
    (StatusCode::from_u16(status).expect("a valid status"), Json(body)).into_response()
}
