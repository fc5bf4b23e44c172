//! A judge's key: from a variable, or from a command that is run again when the key expires.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use tokio::process::Command;
use tokio::sync::Mutex;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) enum Key {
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
    pub words: String,
    pub header: (HeaderName, HeaderValue),
}

impl Secret {
    /// Without a `header`, the key is a bearer token. `origin` names where it came from.
    pub fn new(words: &str, header: Option<&str>, origin: &str) -> Result<Arc<Self>, String> {
        let (name, value) = match header {
            Some(name) => {
                (name.parse().map_err(|_| "key_header is not a header's name")?, words.into())
            }
            None => (AUTHORIZATION, format!("Bearer {words}")),
        };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| format!("{origin} holds a character that no key has"))?;
        value.set_sensitive(true);
        Ok(Arc::new(Self { words: words.into(), header: (name, value) }))
    }
}

impl Key {
    /// The key to use. Calls that were `refused` the same one share one run of the command.
    pub async fn get(&self, refused: Option<&Arc<Secret>>) -> Result<Option<Arc<Secret>>, String> {
        let (command, header, latest) = match self {
            Self::Fixed(secret) => return Ok(secret.clone()),
            Self::Command { command, header, latest } => (command, header, latest),
        };
        let mut latest = latest.lock().await;
        if latest.as_ref().is_none_or(|kept| refused.is_some_and(|it| Arc::ptr_eq(it, kept))) {
            let words =
                Box::pin(output_of(command)).await.map_err(|why| format!("key_command {why}"))?;
            *latest = Some(Secret::new(&words, header.as_deref(), "the output of key_command")?);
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
