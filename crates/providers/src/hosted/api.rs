//! The way to a provider: its client and its key, for calls and for batches alike.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use url::{Host, Url};

use super::Variables;
use super::key::{Key, Secret};
use crate::{Fault, FaultKind, JudgeSettings, Params, Query, Vendor, fault_in, is_at_azure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Api {
    /// Where a call goes.
    pub url: Url,
    client: Client,
    /// The error says what to set.
    key: Result<Key, String>,
    key_setting: String,
    /// Those of the setting `headers`, which may be secrets too.
    header_values: Vec<String>,
    has_connected: AtomicBool,
}

/// A response, with the key that must not be repeated from it.
pub struct Answer<'a> {
    api: &'a Api,
    pub response: Response,
    secret: Option<Arc<Secret>>,
}

impl Api {
    pub fn new(
        url: Url,
        vendor: &Vendor,
        settings: &JudgeSettings,
        variables: &Variables,
    ) -> Result<Self, String> {
        let at_vendor = is_below(&url, vendor.default_url);
        let at_vendors_variable =
            variables.get(vendor.url_variable).is_some_and(|address| is_below(&url, address));
        // A settings file must not be able to send the vendor's key to a third party by accident.
        let may_have_key = at_vendor || at_vendors_variable || settings.key_variable.is_some();
        let variable = settings.key_variable.as_deref().unwrap_or(vendor.key_variable);
        let chosen = settings.key_header.as_deref();
        let key = match (&settings.key_command, variables.get(variable).filter(|_| may_have_key)) {
            // A cloud's token is a bearer token, whichever vendor's model it serves.
            (Some(command), _) => Ok(Key::Command {
                command: command.clone(),
                header: chosen.or(vendor.key_header.filter(|_| at_vendor)).map(Into::into),
                latest: Default::default(),
            }),
            (None, Some(key)) => {
                let at_azure = is_at_azure(&url).then_some("api-key");
                Secret::new(key, chosen.or(vendor.key_header).or(at_azure), variable)
                    .map(Some)
                    .map(Key::Fixed)
            }
            _ if at_vendor || settings.key_variable.is_some() => {
                Err(format!("{variable} is not set"))
            }
            _ => Ok(Key::Fixed(None)),
        };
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
        let key_setting = match settings.key_command {
            Some(_) => "key_command".into(),
            None if may_have_key => variable.into(),
            None => format!(
                "key_variable (without it no key is sent to a base_url; to send {variable}, set \
                 key_variable = \"{variable}\")"
            ),
        };
        Ok(Self {
            client: client(&url, headers).map_err(root_cause)?,
            key_setting,
            header_values: settings.headers.values().cloned().collect(),
            has_connected: AtomicBool::new(false),
            url,
            key,
        })
    }

    /// The setting that is missing or wrong, if no key can be had.
    pub fn lack(&self) -> Option<&str> {
        self.key.as_ref().err().map(String::as_str)
    }

    pub fn has_connected(&self) -> bool {
        self.has_connected.load(Ordering::Relaxed)
    }

    /// Sends a request, and once more if its key has expired and another can be had.
    pub async fn send(
        &self,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Answer<'_>, Fault> {
        let misconfigured = |summary: String| Fault::new(FaultKind::Misconfigured, summary, "");
        let key = self.key.as_ref().map_err(|lack| misconfigured(lack.clone()))?;
        let (mut secret, mut may_renew) = (key.get(None).await.map_err(misconfigured)?, true);
        loop {
            let header = secret.iter().map(|secret| secret.header.clone());
            let sending = request(&self.client).headers(header.collect()).send();
            let response = sending.await.map_err(|error| self.transport_fault(error))?;
            self.has_connected.store(true, Ordering::Relaxed);
            if matches!(response.status().as_u16(), 401 | 403) && std::mem::take(&mut may_renew) {
                let renewed = Box::pin(key.get(secret.as_ref())).await.map_err(misconfigured)?;
                if renewed != secret {
                    secret = renewed;
                    continue;
                }
            }
            return Ok(Answer { api: self, response, secret });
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

impl Answer<'_> {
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

    pub fn masked(&self, body: &[u8]) -> String {
        let key = self.secret.iter().map(|secret| &secret.words);
        let mut body = String::from_utf8_lossy(body).into_owned();
        // Keys for local servers are often a letter or two, and masking those would garble all.
        for secret in key.chain(&self.api.header_values).filter(|secret| secret.len() > 5) {
            body = body.replace(secret, "[key]");
        }
        body
    }

    pub fn fault(&self, body: &[u8], sent: Option<(&Query, Params)>) -> Fault {
        let (status, headers) = (self.response.status().as_u16(), self.response.headers());
        let mut fault = fault_in(status, headers, &self.masked(body), sent);
        if fault.kind == FaultKind::Misconfigured {
            fault.summary +=
                &format!("; check the model, {} and {}", self.api.key_setting, self.api.address());
        }
        fault
    }
}

/// Whether `url` is at `address`, or at a path below it. Gateways tell their customers apart by path.
fn is_below(url: &Url, address: &str) -> bool {
    let Ok(address) = Url::parse(address) else { return false };
    let rest = url.path().strip_prefix(address.path().trim_end_matches('/'));
    url.origin() == address.origin() && rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
}

fn client(url: &Url, headers: HeaderMap) -> reqwest::Result<Client> {
    // A redirect would carry the key's header to another host.
    // HTTP/2 would put all calls on one connection, whose server allows only some 100 at once.
    let mut client = Client::builder()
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
    if is_loopback { client.no_proxy() } else { client }.build()
}

/// The innermost cause, which is the one that says something. It leaves out the URL, which may
/// hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
