//! Deals with one judge's batch interface over HTTP.

mod results;

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use uuid::Uuid;

use self::results::request_id;
pub use self::results::{BatchResult, BatchResults};
use veriqueue_providers::batch_interface::{
    BatchError, BatchErrorKind, BatchPage, BatchProvider, RemoteBatch, RemoteState,
};
use veriqueue_providers::{ApiResponse, Fault, Hosted, is_at_azure};

use crate::client::JudgeClient;
use crate::judge::Judge;
use crate::terms::Terms;

/// Gemini gives all of a batch's results in one answer.
const MAX_ANSWER_MIB: usize = 256;
/// How far the provider's clock may be behind ours.
const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);
/// An upload that nobody deletes, after a crash, outlasts its batch by two days.
const FILE_SECONDS: u32 = 3 * 86_400;
/// How long a provider gets to show that it has no batch interface.
const LISTING_TIMEOUT: Duration = Duration::from_secs(5);

/// Each of our batches has a name, which we choose before the provider gives it an id.
#[derive(Clone, Copy)]
pub struct BatchClient<'a> {
    judge: &'a Judge,
    hosted: &'a Hosted,
    provider: &'static dyn BatchProvider,
    root: &'a str,
}

/// What a request to the batch interface carries.
#[derive(Clone, Copy)]
enum Body<'a> {
    Json(&'a str),
    /// A file of requests, one to a line.
    Upload {
        filename: &'a str,
        lines: &'a str,
    },
}

/// Whether the provider has a batch whose id never reached us.
pub enum BatchSearch {
    Found(String),
    Absent,
    /// One may be ours, and only its results can tell.
    NotYetKnown,
}

impl JudgeClient {
    pub fn batch_client(&self) -> Option<BatchClient<'_>> {
        // Azure's batches need a deployment of another kind, which takes no normal calls.
        let hosted = self.judge.hosted().filter(|hosted| !is_at_azure(&hosted.api.url))?;
        let provider = hosted.provider.batches();
        Some(BatchClient {
            judge: &self.judge,
            hosted,
            provider,
            root: provider.root(hosted.api.url.path())?,
        })
    }
}

impl Terms<'_> {
    /// A judge that keeps these terms from going through a batch interface. A local one, being free,
    /// may stand beside a hosted one. A server that cannot be asked from here is assumed to take
    /// batches.
    pub async fn judge_without_batches(&self) -> Option<String> {
        for client in self.judges().chain(&self.generator).filter(|client| !client.is_local()) {
            let Some(batch_client) = client.batch_client() else {
                return Some(client.name().into());
            };
            let listing =
                batch_client.send(Method::GET, batch_client.provider.batches_path(), &[], None);
            let listed = tokio::time::timeout(LISTING_TIMEOUT, listing).await;
            if matches!(listed, Ok(Err(BatchError { kind: BatchErrorKind::Missing, .. }))) {
                return Some(client.name().into());
            }
        }
        let is_all_local = self.judges().all(|client| client.is_local());
        is_all_local.then(|| self.first_judge().name().into())
    }
}

impl<'a> BatchClient<'a> {
    pub fn poll_interval(&self) -> Duration {
        self.judge.settings.batch_poll
    }

    /// Whether requests are uploaded before their batch is created.
    pub fn uploads(&self) -> bool {
        self.provider.files_path().is_some()
    }

    fn requests(&self, name: Uuid, calls: &[(Uuid, String)], separator: &str) -> String {
        let request = |(call, body): &(_, String)| {
            self.provider.write_request(&request_id(name, *call), body)
        };
        calls.iter().map(request).collect::<Vec<_>>().join(separator)
    }

    /// Uploads the bodies of calls, if this provider takes them as a file, and gives its id.
    pub async fn upload(
        &self,
        name: Uuid,
        calls: &[(Uuid, String)],
    ) -> Result<Option<String>, BatchError> {
        let Some(path) = self.provider.files_path() else { return Ok(None) };
        let lines = self.requests(name, calls, "\n") + "\n";
        let upload = Body::Upload { filename: &filename(name), lines: &lines };
        let file = self.send_for_json(Method::POST, path, &[], Some(upload)).await?;
        let id = file["id"].as_str().ok_or_else(unreadable)?;
        Ok(Some(id.into()))
    }

    /// Gives the provider's id for the new batch, and whether that is still to be validated.
    pub async fn create(
        &self,
        name: Uuid,
        calls: &[(Uuid, String)],
        file: Option<&str>,
    ) -> Result<(String, bool), BatchError> {
        let requests = match file {
            Some(file) => file.into(),
            None => format!("[{}]", self.requests(name, calls, ",")),
        };
        let (path, body) =
            self.provider.write_creation(&self.hosted.model, &label(name), &requests);
        // They can take many megabytes, and the body has a copy.
        drop(requests);
        let created = self.send_for_json(Method::POST, &path, &[], Some(Body::Json(&body))).await?;
        let remote = self.provider.read_batch(created).ok_or_else(unreadable)?;
        Ok((remote.id, matches!(remote.state, RemoteState::Validating | RemoteState::Failed(_))))
    }

    /// Looks for a batch of `size` requests that was asked for after `since`. It is none of `others`.
    pub async fn search(
        &self,
        name: Uuid,
        size: u64,
        since: DateTime<Utc>,
        others: &[String],
    ) -> Result<BatchSearch, BatchError> {
        let mut cursor = None;
        let mut search = BatchSearch::Absent;
        loop {
            let mut query = vec![(self.provider.page_size_parameter(), "100".to_owned())];
            query.extend(cursor.clone());
            let listing =
                self.send_for_json(Method::GET, self.provider.batches_path(), &query, None).await?;
            let BatchPage { batches, next } = self.provider.read_page(listing);
            for remote in batches.into_iter().filter_map(|batch| self.provider.read_batch(batch)) {
                if remote.created.is_some_and(|created| created < since - MAX_CLOCK_SKEW) {
                    return Ok(search);
                }
                let is_alike = remote.size == size && !others.contains(&remote.id);
                match (&remote.name, &remote.state) {
                    (Some(named), _) if *named == label(name) => {
                        return Ok(BatchSearch::Found(remote.id));
                    }
                    (None, RemoteState::Ended) if is_alike => {
                        let id = remote.id.clone();
                        if self.results(name, remote).next().await?.is_some() {
                            return Ok(BatchSearch::Found(id));
                        }
                    }
                    (None, _) if is_alike => search = BatchSearch::NotYetKnown,
                    _ => {}
                }
            }
            if next.is_none() || next == cursor {
                return Ok(search);
            }
            cursor = next;
        }
    }

    /// Fetches the state of a batch.
    pub async fn look(&self, id: &str) -> Result<RemoteBatch, BatchError> {
        let path = format!("{}/{id}", self.provider.batches_path());
        let batch = self.send_for_json(Method::GET, &path, &[], None).await?;
        self.provider.read_batch(batch).ok_or_else(unreadable)
    }

    pub fn results(&self, name: Uuid, remote: RemoteBatch) -> BatchResults<'a> {
        BatchResults::new(*self, name, remote)
    }

    pub async fn cancel(&self, id: &str) -> Result<(), BatchError> {
        let path =
            format!("{}/{id}{}", self.provider.batches_path(), self.provider.cancel_suffix());
        self.send(Method::POST, &path, &[], Some(Body::Json("{}"))).await.map(drop)
    }

    /// Deletes what the provider keeps of a batch that is over.
    pub async fn delete(&self, copies: &[String]) -> Result<(), BatchError> {
        for path in copies {
            match self.send(Method::DELETE, path, &[], None).await {
                Ok(_) | Err(BatchError { kind: BatchErrorKind::Missing, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Deletes the upload of a batch that was never created. Without its id, it is found by name.
    pub async fn delete_upload(&self, name: Uuid, id: Option<&str>) -> Result<(), BatchError> {
        let Some(files) = self.provider.files_path() else { return Ok(()) };
        if let Some(id) = id {
            return self.delete(&[format!("{files}/{id}")]).await;
        }
        let listing =
            self.send_for_json(Method::GET, files, &[("purpose", "batch".into())], None).await;
        let listed = listing.unwrap_or_default();
        let mut own = Vec::new();
        for file in listed["data"].as_array().into_iter().flatten() {
            if file["filename"] == filename(name)
                && let Some(id) = file["id"].as_str()
            {
                own.push(format!("{files}/{id}"));
            }
        }
        self.delete(&own).await
    }

    async fn send_for_json(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<Body<'_>>,
    ) -> Result<Value, BatchError> {
        let mut answer = self.send(method, path, query, body).await?;
        let body = self.with_timeout(answer.body(MAX_ANSWER_MIB)).await?;
        serde_json::from_str(&answer.masked(&body)).map_err(|_| unreadable())
    }

    /// Returns once a successful answer has begun.
    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<Body<'_>>,
    ) -> Result<ApiResponse<'a>, BatchError> {
        let mut url = self.hosted.api.url.clone();
        url.set_path(&format!("{}{path}", self.root));
        let download = path.ends_with(":download").then(|| ("alt", "media".to_owned()));
        for (name, value) in query.iter().chain(&download) {
            url.query_pairs_mut().append_pair(name, value);
        }
        let sending = self.hosted.api.send(|client| {
            let request = client.request(method.clone(), url.clone());
            match body {
                None => request,
                Some(Body::Json(json)) => request.body(json.to_owned()),
                Some(Body::Upload { filename, lines }) => request.multipart(form(filename, lines)),
            }
        });
        let mut answer = self.with_timeout(sending).await?;
        if answer.response.status().is_success() {
            return Ok(answer);
        }
        let body = self.with_timeout(answer.body(MAX_ANSWER_MIB)).await?;
        Err(answer.fault(&body, None).into())
    }

    async fn with_timeout<T>(
        &self,
        step: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, BatchError> {
        // A batch is a thousand times the size of the call that the setting is for.
        let most = self.judge.settings.timeout.saturating_mul(3);
        let late = |_| Fault::unanswered(format!("no answer within {most:?}"), "");
        Ok(tokio::time::timeout(most, step).await.map_err(late)??)
    }
}

fn label(name: Uuid) -> String {
    format!("veriqueue-{name}")
}

fn filename(name: Uuid) -> String {
    format!("{}.jsonl", label(name))
}

fn form(filename: &str, lines: &str) -> Form {
    let file = Part::text(lines.to_owned()).file_name(filename.to_owned());
    Form::new()
        .text("purpose", "batch")
        .text("expires_after[anchor]", "created_at")
        .text("expires_after[seconds]", FILE_SECONDS.to_string())
        .part("file", file.mime_str("application/jsonl").expect("it is a media type"))
}

fn unreadable() -> BatchError {
    Fault::unanswered("the provider's answer about a batch cannot be read", "").into()
}
