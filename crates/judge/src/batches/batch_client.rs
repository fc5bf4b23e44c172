//! Deals with one judge's batch interface over HTTP.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use uuid::Uuid;

use super::results::{Results, request_id};
use super::{BatchError, BatchErrorKind, BatchProvider, Remote, RemoteState};
use crate::client::JudgeClient;
use crate::hosted::{Answer, Hosted, is_at_azure};
use crate::judge::Judge;
use crate::providers::Fault;
use crate::settings::SettingsError;
use crate::terms::Terms;

/// Gemini gives all of a batch's results in one answer.
const MAX_ANSWER_MIB: usize = 256;
const CLOCKS_DIFFER_BY: TimeDelta = TimeDelta::minutes(10);
/// An upload that nobody deletes, after a crash, outlasts its batch by two days.
const FILE_SECONDS: u32 = 3 * 86_400;

/// Each of our batches has a name, which we choose before the provider gives it an id.
#[derive(Clone, Copy)]
pub struct BatchClient<'a> {
    pub(super) judge: &'a Judge,
    pub(super) hosted: &'a Hosted,
    pub(super) provider: &'static dyn BatchProvider,
    root: &'a str,
}

/// Whether the provider has a batch whose id we never heard.
pub enum Search {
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
    /// Refuses terms with a judge that has no batch interface. A local one, being free, may stand
    /// beside a hosted one. A server that cannot be asked from here is taken on trust.
    pub async fn allow_batches(&self) -> Result<(), SettingsError> {
        let Some(judge) = self.without_batches().await else { return Ok(()) };
        Err(SettingsError(format!(
            "the judge {judge} has no batch interface; name a judge at OpenAI, Anthropic or Gemini, or go without one"
        )))
    }

    async fn without_batches(&self) -> Option<&str> {
        for client in self.judges().chain(&self.generator).filter(|client| !client.is_local()) {
            let Some(batch_client) = client.batch_client() else { return Some(client.name()) };
            let listing =
                batch_client.open(Method::GET, batch_client.provider.batches(), &[], None);
            let listed = tokio::time::timeout(Duration::from_secs(5), listing).await;
            if matches!(listed, Ok(Err(BatchError { kind: BatchErrorKind::Missing, .. }))) {
                return Some(client.name());
            }
        }
        self.judges().all(|client| client.is_local()).then(|| self.first_judge().name())
    }
}

impl<'a> BatchClient<'a> {
    pub fn poll_interval(&self) -> Duration {
        self.judge.settings.batch_poll
    }

    /// Whether requests are uploaded before their batch is created.
    pub fn uploads(&self) -> bool {
        self.provider.files().is_some()
    }

    fn requests(&self, name: Uuid, calls: &[(Uuid, String)], separator: &str) -> String {
        let request =
            |(call, body): &(_, String)| self.provider.request(&request_id(name, *call), body);
        calls.iter().map(request).collect::<Vec<_>>().join(separator)
    }

    /// Uploads the bodies of calls, if this provider takes them as a file, and gives its id.
    pub async fn upload(
        &self,
        name: Uuid,
        calls: &[(Uuid, String)],
    ) -> Result<Option<String>, BatchError> {
        let Some(path) = self.provider.files() else { return Ok(None) };
        // No line of JSON begins with two dashes, so no text can end a part.
        let part = format!("--{name}\r\nContent-Disposition: form-data; name=");
        let form = format!(
            "{part}\"purpose\"\r\n\r\nbatch\r\n\
             {part}\"expires_after[anchor]\"\r\n\r\ncreated_at\r\n\
             {part}\"expires_after[seconds]\"\r\n\r\n{FILE_SECONDS}\r\n\
             {part}\"file\"; filename=\"{}.jsonl\"\r\nContent-Type: application/jsonl\r\n\r\n{}\n\r\n--{name}--\r\n",
            label(name),
            self.requests(name, calls, "\n"),
        );
        let kind = format!("multipart/form-data; boundary={name}");
        let file = self.json(Method::POST, path, &[], Some((&kind, &form))).await?;
        file["id"].as_str().map(|id| Some(id.into())).ok_or_else(unreadable)
    }

    /// Gives the provider's id for the new batch, and whether that is still to be validated.
    pub async fn create(
        &self,
        name: Uuid,
        calls: &[(Uuid, String)],
        file: Option<&str>,
    ) -> Result<(String, bool), BatchError> {
        let requests =
            file.map_or_else(|| format!("[{}]", self.requests(name, calls, ",")), Into::into);
        let (path, body) = self.provider.create(&self.hosted.model, &label(name), &requests);
        drop(requests);
        let created =
            self.json(Method::POST, &path, &[], Some(("application/json", &body))).await?;
        let remote = self.provider.batch(created).ok_or_else(unreadable)?;
        Ok((remote.id, matches!(remote.state, RemoteState::Validating | RemoteState::Failed(_))))
    }

    /// Looks for a batch of `size` requests that was asked for after `since`. It is none of `others`.
    pub async fn search(
        &self,
        name: Uuid,
        size: u64,
        since: DateTime<Utc>,
        others: &[String],
    ) -> Result<Search, BatchError> {
        let (mut cursor, mut search) = (None, Search::Absent);
        loop {
            let mut query = vec![(self.provider.page_size(), "100".to_owned())];
            query.extend(cursor.clone());
            let page = self.json(Method::GET, self.provider.batches(), &query, None).await?;
            let (batches, next) = self.provider.page(page);
            let batches = if let Value::Array(batches) = batches { batches } else { Vec::new() };
            for remote in batches.into_iter().filter_map(|batch| self.provider.batch(batch)) {
                if remote.created.is_some_and(|created| created < since - CLOCKS_DIFFER_BY) {
                    return Ok(search);
                }
                let is_alike = remote.size == size && !others.contains(&remote.id);
                match (&remote.name, &remote.state) {
                    (Some(named), _) if *named == label(name) => {
                        return Ok(Search::Found(remote.id));
                    }
                    (None, RemoteState::Ended) if is_alike => {
                        let id = remote.id.clone();
                        if self.results(name, remote).next().await?.is_some() {
                            return Ok(Search::Found(id));
                        }
                    }
                    (None, _) if is_alike => search = Search::NotYetKnown,
                    _ => {}
                }
            }
            if next.is_none() || next == cursor {
                return Ok(search);
            }
            cursor = next;
        }
    }

    pub async fn look(&self, id: &str) -> Result<Remote, BatchError> {
        let path = format!("{}/{id}", self.provider.batches());
        self.provider.batch(self.json(Method::GET, &path, &[], None).await?).ok_or_else(unreadable)
    }

    pub fn results(&self, name: Uuid, remote: Remote) -> Results<'a> {
        Results::new(*self, name, remote)
    }

    pub async fn cancel(&self, id: &str) -> Result<(), BatchError> {
        let path = format!("{}/{id}{}", self.provider.batches(), self.provider.cancel());
        self.open(Method::POST, &path, &[], Some(("application/json", "{}"))).await.map(drop)
    }

    /// Deletes what the provider keeps of a batch that is over.
    pub async fn delete(&self, copies: &[String]) -> Result<(), BatchError> {
        for path in copies {
            match self.open(Method::DELETE, path, &[], None).await {
                Ok(_) | Err(BatchError { kind: BatchErrorKind::Missing, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Deletes the upload of a batch that was never created. Without its id, it is found by name.
    pub async fn delete_upload(&self, name: Uuid, id: Option<&str>) -> Result<(), BatchError> {
        let Some(files) = self.provider.files() else { return Ok(()) };
        if let Some(id) = id {
            return self.delete(&[format!("{files}/{id}")]).await;
        }
        let listing = self.json(Method::GET, files, &[("purpose", "batch".into())], None).await;
        let (listed, filename) = (listing.unwrap_or_default(), format!("{}.jsonl", label(name)));
        let own = listed["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|file| file["filename"] == *filename);
        self.delete(&Vec::from_iter(
            own.filter_map(|file| Some(format!("{files}/{}", file["id"].as_str()?))),
        ))
        .await
    }

    async fn json(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &str)>,
    ) -> Result<Value, BatchError> {
        let mut answer = self.open(method, path, query, body).await?;
        let body = self.in_time(answer.body(MAX_ANSWER_MIB)).await?;
        serde_json::from_str(&answer.masked(&body)).map_err(|_| unreadable())
    }

    /// Returns once a successful answer has begun.
    pub(super) async fn open(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &str)>,
    ) -> Result<Answer<'a>, BatchError> {
        let mut url = self.hosted.api.url.clone();
        url.set_path(&format!("{}{path}", self.root));
        let download = path.ends_with(":download").then(|| ("alt", "media".to_owned()));
        for (name, value) in query.iter().chain(&download) {
            url.query_pairs_mut().append_pair(name, value);
        }
        let sending = self.hosted.api.send(|client| {
            match (client.request(method.clone(), url.clone()), body) {
                (request, Some((kind, body))) => {
                    request.header(CONTENT_TYPE, kind).body(body.to_owned())
                }
                (request, None) => request,
            }
        });
        let mut answer = self.in_time(sending).await?;
        if answer.response.status().is_success() {
            return Ok(answer);
        }
        let body = self.in_time(answer.body(MAX_ANSWER_MIB)).await?;
        Err(answer.fault(&body, None).into())
    }

    pub(super) async fn in_time<T>(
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

fn unreadable() -> BatchError {
    Fault::unanswered("the provider's answer about a batch cannot be read", "").into()
}
