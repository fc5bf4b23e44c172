//! Fetches one of a model's files over a link that may break, and checks what came.

use std::path::Path;
use std::time::Duration;

use backoff::ExponentialBackoffBuilder;
use backoff::backoff::Backoff;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, Method, RequestBuilder, StatusCode, header, redirect};
use safetensors::SafeTensors;
use serde::de::IgnoredAny;
use tokio::fs;
use tokio::io::{AsyncWriteExt, BufWriter};
use veriqueue_model::sha256_hex;

use super::WEIGHTS;
use crate::Error;
use crate::blocking::off_the_runtime;

const STALL: Duration = Duration::from_secs(120);
/// In a row, without getting any further.
const TRIES: u32 = 5;

pub struct Download<'a> {
    pub address: &'a str,
    pub name: &'a str,
    /// It may hold the start of the file, from an earlier try or process.
    pub path: &'a Path,
    pub token: Option<String>,
}

enum Fault {
    Passing(Error),
    Lasting(Error),
}

impl Download<'_> {
    pub async fn run(&self) -> Result<(), Error> {
        let mut waits = ExponentialBackoffBuilder::new()
            .with_multiplier(2.0)
            .with_max_elapsed_time(None)
            .build();
        let (mut furthest, mut tries) = (0, 0);
        loop {
            let error = match self.try_once().await {
                Ok(()) => return Ok(()),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Passing(error)) => error,
            };
            if self.length().await > furthest {
                (furthest, tries) = (self.length().await, 0);
                waits.reset();
            }
            tries += 1;
            let Some(wait) = waits.next_backoff().filter(|_| tries < TRIES) else {
                return Err(error);
            };
            tracing::warn!(%error, "trying again");
            tokio::time::sleep(wait).await;
        }
    }

    async fn length(&self) -> u64 {
        fs::metadata(self.path).await.map_or(0, |found| found.len())
    }

    async fn try_once(&self) -> Result<(), Fault> {
        let hash = self.promised_hash().await.map_err(|error| self.fault(error))?;
        // With no hash, nothing would show that the two parts were of different versions.
        let from = if hash.is_some() { self.length().await } else { 0 };
        self.fetch(from).await?;
        let (path, is_weights) = (self.path.to_owned(), self.name == WEIGHTS);
        let flaw = off_the_runtime(move || flaw(&path, is_weights, hash)).await;
        let Some(flaw) = flaw.map_err(Fault::Lasting)? else { return Ok(()) };
        fs::remove_file(self.path)
            .await
            .map_err(|error| Fault::Lasting(Error::at(self.path)(error)))?;
        let kind = if from > 0 { Fault::Passing } else { Fault::Lasting };
        Err(kind(Error::download(self.address, flaw.into())))
    }

    /// The SHA-256 that the hub gives for a large file, in the answer that leads to its storage.
    async fn promised_hash(&self) -> reqwest::Result<Option<String>> {
        let response = self.request(Method::HEAD, redirect::Policy::none())?.send().await?;
        if is_passing(response.status()) {
            response.error_for_status_ref()?;
        }
        let header = |name| response.headers().get(name)?.to_str().ok();
        let tag = header("x-linked-etag").or(header("x-repo-commit").and(header("etag")));
        let hash = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        Ok(hash.filter(|hash| hash.len() == 64).map(Into::into))
    }

    async fn fetch(&self, from: u64) -> Result<(), Fault> {
        let (failed, unwritten) =
            (|error| self.fault(error), |error| Fault::Lasting(Error::at(self.path)(error)));
        let mut request = self.request(Method::GET, Default::default()).map_err(failed)?;
        if from > 0 {
            request = request.header(header::RANGE, format!("bytes={from}-"));
        }
        let response = request.send().await.map_err(failed)?;
        let from = match response.status() {
            // It was whole already.
            StatusCode::RANGE_NOT_SATISFIABLE if from > 0 => return Ok(()),
            StatusCode::PARTIAL_CONTENT => from,
            _ => 0,
        };
        let mut response = response.error_for_status().map_err(failed)?;

        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(from + response.content_length().unwrap_or(0))
            .with_position(from)
            .with_style(style.expect("the template is valid"))
            .with_message(format!("downloading the local judge's {}", self.name));
        if bar.is_hidden() {
            tracing::info!(bytes = response.content_length(), "{}", bar.message());
        }
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path)
            .await
            .map_err(unwritten)?;
        file.set_len(from).await.map_err(unwritten)?;
        let mut file = BufWriter::with_capacity(1 << 20, file);
        let ending = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    file.write_all(&chunk).await.map_err(unwritten)?;
                    bar.inc(chunk.len() as u64);
                }
                ending => break ending,
            }
        };
        file.flush().await.map_err(unwritten)?;
        file.get_ref().sync_all().await.map_err(unwritten)?;
        bar.finish_and_clear();
        ending.map(drop).map_err(failed)
    }

    fn request(
        &self,
        method: Method,
        redirects: redirect::Policy,
    ) -> reqwest::Result<RequestBuilder> {
        // An error means that the process has chosen its provider already.
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client =
            Client::builder().connect_timeout(STALL).read_timeout(STALL).redirect(redirects);
        let request = client.build()?.request(method, self.address);
        Ok(self.token.iter().fold(request, RequestBuilder::bearer_auth))
    }

    /// Leaves out the signed address that the hub redirects to.
    fn fault(&self, error: reqwest::Error) -> Fault {
        let is_passing = !error.is_builder() && error.status().is_none_or(is_passing);
        let error = Error::download(self.address, root_cause(error));
        if is_passing { Fault::Passing(error) } else { Fault::Lasting(error) }
    }
}

fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
}

fn flaw(
    path: &Path,
    is_weights: bool,
    hash: Option<String>,
) -> Result<Option<&'static str>, Error> {
    let file = std::fs::File::open(path).map_err(Error::at(path))?;
    // SAFETY: only the holder of the folder's lock writes to this file.
    let bytes = unsafe { memmap2::Mmap::map(&file) }.map_err(Error::at(path))?;
    let is_of_its_kind = || match is_weights {
        true => SafeTensors::read_metadata(&bytes).is_ok(),
        false => serde_json::from_slice::<IgnoredAny>(&bytes).is_ok(),
    };
    Ok(match hash {
        Some(hash) => {
            (sha256_hex(&*bytes) != hash).then_some("what came does not have the hub's SHA-256")
        }
        None => {
            (!is_of_its_kind()).then_some("what came is not that file, but perhaps a proxy's page")
        }
    })
}

/// The client's own message only says that a request failed, and repeats its address.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
