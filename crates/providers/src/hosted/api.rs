//! Sends requests to a provider with the judge's key, for calls and for batches alike.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use url::{Host, Url};

use super::Variables;
use super::key::{KeyChoice, KeySource, Secret};
use crate::http::{client_builder, root_cause};
use crate::{Fault, FaultKind, JudgeSettings, Params, Query, Vendor, fault_in};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Keys for local servers are often a letter or two, and masking those would garble a whole answer.
const SHORTEST_MASKED_SECRET: usize = 6;

pub struct Api {
    /// Where a call goes.
    pub url: Url,
    client: Client,
    /// The error says what to set.
    key: Result<KeySource, String>,
    /// Names the setting to look at if the key is refused.
    key_setting: String,
    /// Those of the setting `headers`, which may be secrets too.
    header_values: Vec<String>,
    has_connected: AtomicBool,
}

/// A response, with the key that must not be repeated from it.
pub struct ApiResponse<'a> {
    api: &'a Api,
    pub response: Response,
    secret: Option<Arc<Secret>>,
}

impl Api {
    pub(super) fn new(
        url: Url,
        vendor: &Vendor,
        settings: &JudgeSettings,
        variables: &Variables,
    ) -> Result<Self, String> {
        let choice = KeyChoice { url: &url, vendor, settings, variables };
        Ok(Self {
            client: client(&url, default_headers(vendor, settings)?).map_err(root_cause)?,
            key: choice.source(),
            key_setting: choice.setting(),
            header_values: settings.headers.values().cloned().collect(),
            has_connected: AtomicBool::new(false),
            url,
        })
    }

    /// The setting that is missing or wrong, if no key can be had.
    pub fn key_error(&self) -> Option<&str> {
        self.key.as_ref().err().map(String::as_str)
    }

    pub fn has_connected(&self) -> bool {
        self.has_connected.load(Ordering::Relaxed)
    }

    /// Sends a request, and once more if its key has expired and another can be had.
    pub async fn send(
        &self,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<ApiResponse<'_>, Fault> {
        let misconfigured = |summary: String| Fault::new(FaultKind::Misconfigured, summary, "");
        let key = self.key.as_ref().map_err(|error| misconfigured(error.clone()))?;
        let mut secret = key.get(None).await.map_err(misconfigured)?;
        let mut may_renew = true;
        loop {
            let header = secret.iter().map(|secret| secret.header.clone());
            let sending = request(&self.client).headers(header.collect()).send();
            let response = sending.await.map_err(|error| self.transport_fault(error))?;
            self.has_connected.store(true, Ordering::Relaxed);
            if may_renew && matches!(response.status().as_u16(), 401 | 403) {
                may_renew = false;
                let renewed = Box::pin(key.get(secret.as_ref())).await.map_err(misconfigured)?;
                if renewed != secret {
                    secret = renewed;
                    continue;
                }
            }
            return Ok(ApiResponse { api: self, response, secret });
        }
    }

    /// Without the password or query that the address may hold.
    fn address(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    fn transport_fault(&self, error: reqwest::Error) -> Fault {
        if error.is_connect() {
            let summary = format!("cannot connect to {}: {}", self.address(), root_cause(error));
            Fault::new(FaultKind::Unreachable, summary, "")
        } else {
            Fault::unanswered("the connection broke", root_cause(error))
        }
    }
}

impl ApiResponse<'_> {
    /// Adds the next part of the body to `body`, and says whether there was one.
    pub async fn read_more(&mut self, body: &mut Vec<u8>, most_mib: usize) -> Result<bool, Fault> {
        let chunk = self.response.chunk().await.map_err(|error| self.api.transport_fault(error))?;
        body.extend_from_slice(chunk.as_deref().unwrap_or_default());
        if body.len() > most_mib << 20 {
            return Err(Fault::unanswered(format!("the answer is over {most_mib} MiB"), ""));
        }
        Ok(chunk.is_some())
    }

    pub async fn body(&mut self, most_mib: usize) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        while self.read_more(&mut body, most_mib).await? {}
        Ok(body)
    }

    /// The body as text, with `[key]` in place of each secret.
    pub fn masked(&self, body: &[u8]) -> String {
        let key = self.secret.iter().map(|secret| &secret.key);
        let mut body = String::from_utf8_lossy(body).into_owned();
        for secret in key
            .chain(&self.api.header_values)
            .filter(|secret| secret.len() >= SHORTEST_MASKED_SECRET)
        {
            body = body.replace(secret, "[key]");
        }
        body
    }

    pub fn fault(&self, body: &[u8], sent: Option<(&Query, Params)>) -> Fault {
        let status = self.response.status().as_u16();
        let headers = self.response.headers();
        let mut fault = fault_in(status, headers, &self.masked(body), sent);
        if fault.kind == FaultKind::Misconfigured {
            fault.summary +=
                &format!("; check the model, {} and {}", self.api.key_setting, self.api.address());
        }
        fault
    }
}

fn default_headers(vendor: &Vendor, settings: &JudgeSettings) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for &(name, value) in vendor.headers {
        headers.insert(name, HeaderValue::from_static(value));
    }
    for (name, value) in &settings.headers {
        let invalid = || format!("headers.{name} is not a valid header");
        let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(headers)
}

fn client(url: &Url, headers: HeaderMap) -> reqwest::Result<Client> {
    // A redirect would carry the key's header to another host.
    // HTTP/2 would put all calls on one connection, whose server allows only some 100 at once.
    let mut client = client_builder()
        .http1_only()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("veriqueue/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .default_headers(headers);
    if url.scheme() == "http" {
        // A machine with no certificates installed can still reach a server of its own.
        client = client.tls_certs_only([]);
    }
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    if is_loopback {
        client = client.no_proxy();
    }
    client.build()
}
