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

use crate::Error;
use crate::blocking::off_the_runtime;

const STALL_TIMEOUT: Duration = Duration::from_secs(120);
/// In a row, without getting any further.
const MOST_TRIES: u32 = 5;
const SHA256_DIGITS: usize = 64;
const WRITE_BUFFER_BYTES: usize = 1 << 20;

pub struct Download<'a> {
    pub address: &'a str,
    pub name: &'a str,
    /// The file holds tensors, and not JSON.
    pub is_weights: bool,
    /// It may hold the start of the file, from an earlier try or process.
    pub path: &'a Path,
    pub token: Option<String>,
}

enum DownloadError {
    Transient(Error),
    Permanent(Error),
}

impl Download<'_> {
    pub async fn run(&self) -> Result<(), Error> {
        let mut waits = ExponentialBackoffBuilder::new()
            .with_multiplier(2.0)
            .with_max_elapsed_time(None)
            .build();
        let mut furthest = 0;
        let mut tries = 0;
        loop {
            let error = match self.try_once().await {
                Ok(()) => return Ok(()),
                Err(DownloadError::Permanent(error)) => return Err(error),
                Err(DownloadError::Transient(error)) => error,
            };
            if self.length().await > furthest {
                furthest = self.length().await;
                tries = 0;
                waits.reset();
            }
            tries += 1;
            if tries >= MOST_TRIES {
                return Err(error);
            }
            let Some(wait) = waits.next_backoff() else { return Err(error) };
            tracing::warn!(%error, "trying again");
            tokio::time::sleep(wait).await;
        }
    }

    async fn length(&self) -> u64 {
        fs::metadata(self.path).await.map_or(0, |found| found.len())
    }

    async fn try_once(&self) -> Result<(), DownloadError> {
        let hash = self.promised_hash().await.map_err(|error| self.classify(error))?;
        // With no hash, nothing would show that the two parts were of different versions.
        let from = if hash.is_some() { self.length().await } else { 0 };
        self.fetch(from).await?;
        let path = self.path.to_owned();
        let is_weights = self.is_weights;
        let checked = off_the_runtime(move || find_flaw(&path, is_weights, hash)).await;
        let Some(flaw) = checked.map_err(DownloadError::Permanent)? else { return Ok(()) };
        fs::remove_file(self.path)
            .await
            .map_err(|error| DownloadError::Permanent(Error::at(self.path)(error)))?;
        let error = Error::download(self.address, flaw.into());
        // The flaw may have been in the part from an earlier try.
        Err(if from > 0 {
            DownloadError::Transient(error)
        } else {
            DownloadError::Permanent(error)
        })
    }

    /// The SHA-256 that the hub gives for a large file, in the answer that leads to its storage.
    async fn promised_hash(&self) -> reqwest::Result<Option<String>> {
        let response = self.request(Method::HEAD, redirect::Policy::none())?.send().await?;
        if is_transient(response.status()) {
            response.error_for_status_ref()?;
        }
        let header = |name| response.headers().get(name)?.to_str().ok();
        // A plain ETag counts only in the hub's own answer, which names a commit.
        let tag = header("x-linked-etag").or(header("x-repo-commit").and(header("etag")));
        let hash = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        Ok(hash.filter(|hash| hash.len() == SHA256_DIGITS).map(Into::into))
    }

    async fn fetch(&self, from: u64) -> Result<(), DownloadError> {
        let failed = |error| self.classify(error);
        let cannot_write = |error| DownloadError::Permanent(Error::at(self.path)(error));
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

        let bar = self.progress_bar(from, response.content_length());
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path)
            .await
            .map_err(cannot_write)?;
        file.set_len(from).await.map_err(cannot_write)?;
        let mut file = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        let ending = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    file.write_all(&chunk).await.map_err(cannot_write)?;
                    bar.inc(chunk.len() as u64);
                }
                ending => break ending,
            }
        };
        file.flush().await.map_err(cannot_write)?;
        file.get_ref().sync_all().await.map_err(cannot_write)?;
        bar.finish_and_clear();
        ending.map(drop).map_err(failed)
    }

    /// Where there is no terminal, a line is logged instead.
    fn progress_bar(&self, from: u64, bytes_left: Option<u64>) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(from + bytes_left.unwrap_or(0))
            .with_position(from)
            .with_style(style.expect("the template is valid"))
            .with_message(format!("downloading the local judge's {}", self.name));
        if bar.is_hidden() {
            tracing::info!(bytes = bytes_left, "{}", bar.message());
        }
        bar
    }

    fn request(
        &self,
        method: Method,
        redirects: redirect::Policy,
    ) -> reqwest::Result<RequestBuilder> {
        // An error means that the process has chosen its cryptography provider already.
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .connect_timeout(STALL_TIMEOUT)
            .read_timeout(STALL_TIMEOUT)
            .redirect(redirects);
        let mut request = client.build()?.request(method, self.address);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        Ok(request)
    }

    /// Says whether to try again. The message leaves out the signed address that the hub redirects to.
    fn classify(&self, error: reqwest::Error) -> DownloadError {
        let is_transient = !error.is_builder() && error.status().is_none_or(is_transient);
        let error = Error::download(self.address, root_cause(error));
        if is_transient { DownloadError::Transient(error) } else { DownloadError::Permanent(error) }
    }
}

fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
}

/// Why the downloaded file is not the one that was asked for, if it is not.
fn find_flaw(
    path: &Path,
    is_weights: bool,
    hash: Option<String>,
) -> Result<Option<&'static str>, Error> {
    let file = std::fs::File::open(path).map_err(Error::at(path))?;
    // SAFETY: only the holder of the folder's lock writes to this file.
    let bytes = unsafe { memmap2::Mmap::map(&file) }.map_err(Error::at(path))?;
    if let Some(hash) = hash {
        let differs = sha256_hex(&*bytes) != hash;
        return Ok(differs.then_some("what came does not have the hub's SHA-256"));
    }
    let parses = if is_weights {
        SafeTensors::read_metadata(&bytes).is_ok()
    } else {
        serde_json::from_slice::<IgnoredAny>(&bytes).is_ok()
    };
    Ok(if parses { None } else { Some("what came is not that file, but perhaps a proxy's page") })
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
