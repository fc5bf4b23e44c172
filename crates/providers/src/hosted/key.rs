//! A judge's key: from a variable, or from a command that is run again when the key expires.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use tokio::process::Command;
use tokio::sync::Mutex;
use url::Url;

use super::Variables;
use crate::{JudgeSettings, Vendor, is_at_azure};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) enum KeySource {
    /// A server of one's own may need none.
    Fixed(Option<Arc<Secret>>),
    Command {
        command: Vec<String>,
        header: Option<String>,
        latest: Mutex<Option<Arc<Secret>>>,
    },
}

#[derive(PartialEq)]
pub(super) struct Secret {
    pub key: String,
    pub header: (HeaderName, HeaderValue),
}

/// All that decides which key a judge's requests carry.
pub(super) struct KeyChoice<'a> {
    pub url: &'a Url,
    pub vendor: &'a Vendor,
    pub settings: &'a JudgeSettings,
    pub variables: &'a Variables,
}

impl KeyChoice<'_> {
    /// The error says what to set.
    pub fn source(&self) -> Result<KeySource, String> {
        let Self { url, vendor, settings, variables } = *self;
        let is_at_vendor = is_below(url, vendor.default_url);
        let chosen_header = settings.key_header.as_deref();
        if let Some(command) = &settings.key_command {
            // A cloud's token is a bearer token, whichever vendor's model it serves.
            let usual_header = if is_at_vendor { vendor.key_header } else { None };
            return Ok(KeySource::Command {
                command: command.clone(),
                header: chosen_header.or(usual_header).map(Into::into),
                latest: Mutex::default(),
            });
        }
        let variable = self.variable();
        if self.may_send_variable()
            && let Some(key) = variables.get(variable)
        {
            let azure_header = is_at_azure(url).then_some("api-key");
            let header = chosen_header.or(vendor.key_header).or(azure_header);
            return Ok(KeySource::Fixed(Some(Secret::new(key, header, variable)?)));
        }
        if is_at_vendor || settings.key_variable.is_some() {
            return Err(format!("{variable} is not set"));
        }
        Ok(KeySource::Fixed(None))
    }

    /// Names the setting to look at if the key is refused.
    pub fn setting(&self) -> String {
        let variable = self.variable();
        if self.settings.key_command.is_some() {
            "key_command".into()
        } else if self.may_send_variable() {
            variable.into()
        } else {
            format!(
                "key_variable (without it no key is sent to a base_url; to send {variable}, set \
                 key_variable = \"{variable}\")"
            )
        }
    }

    fn variable(&self) -> &str {
        self.settings.key_variable.as_deref().unwrap_or(self.vendor.key_variable)
    }

    /// A settings file must not be able to send the vendor's key to a third party by accident.
    fn may_send_variable(&self) -> bool {
        let Self { url, vendor, settings, variables } = *self;
        is_below(url, vendor.default_url)
            || variables.get(vendor.url_variable).is_some_and(|address| is_below(url, address))
            || settings.key_variable.is_some()
    }
}

/// Whether `url` is at `address`, or at a path below it. Gateways tell their customers apart by
/// path.
fn is_below(url: &Url, address: &str) -> bool {
    let Ok(address) = Url::parse(address) else { return false };
    let rest = url.path().strip_prefix(address.path().trim_end_matches('/'));
    url.origin() == address.origin()
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Secret {
    /// Without a `header`, the key is a bearer token. `origin` names where it came from.
    fn new(key: &str, header: Option<&str>, origin: &str) -> Result<Arc<Self>, String> {
        let (name, value) = match header {
            Some(name) => {
                let name = name.parse().map_err(|_| "key_header is not a header's name")?;
                (name, key.into())
            }
            None => (AUTHORIZATION, format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| format!("{origin} holds a character that no key has"))?;
        value.set_sensitive(true);
        Ok(Arc::new(Self { key: key.into(), header: (name, value) }))
    }
}

impl KeySource {
    /// The key to use. Calls that were `refused` the same one share one run of the command.
    pub async fn get(&self, refused: Option<&Arc<Secret>>) -> Result<Option<Arc<Secret>>, String> {
        let (command, header, latest) = match self {
            Self::Fixed(secret) => return Ok(secret.clone()),
            Self::Command { command, header, latest } => (command, header, latest),
        };
        let mut latest = latest.lock().await;
        let was_refused =
            |kept: &Arc<Secret>| refused.is_some_and(|refused| Arc::ptr_eq(refused, kept));
        if latest.as_ref().is_none_or(was_refused) {
            let key =
                Box::pin(output_of(command)).await.map_err(|why| format!("key_command {why}"))?;
            *latest = Some(Secret::new(&key, header.as_deref(), "the output of key_command")?);
        }
        Ok(latest.clone())
    }
}

/// The error repeats neither what the command printed nor its arguments, which may be secrets.
async fn output_of(command: &[String]) -> Result<String, String> {
    let mut process = Command::new(&command[0]);
    let running = process.args(&command[1..]).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(COMMAND_TIMEOUT, running)
        .await
        .map_err(|_| format!("did not end within {COMMAND_TIMEOUT:?}"))?
        .map_err(|error| format!("could not be started: {error}"))?;
    match String::from_utf8_lossy(&output.stdout).trim() {
        _ if !output.status.success() => {
            Err(format!("failed ({}); run it yourself to see why", output.status))
        }
        "" => Err("printed nothing".into()),
        key => Ok(key.into()),
    }
}
