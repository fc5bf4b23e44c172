//! Reads a judge's name, such as `local` or `openai:gpt-4o-mini`.

use veriqueue_providers::{PROVIDERS, Provider};

use crate::settings::SettingsError;

/// Who serves the judge, and the name of its model.
pub(crate) enum JudgeName<'a> {
    Local(Option<&'a str>),
    Hosted(&'static dyn Provider, &'a str),
}

impl<'a> JudgeName<'a> {
    pub fn parse(name: &'a str) -> Result<Self, SettingsError> {
        Self::recognise(name).ok_or_else(|| {
            let hosted = PROVIDERS.map(|provider| format!("{}:MODEL", provider.vendor().name));
            SettingsError(format!(
                "`{}` is not a judge; use one of local, local:MODEL, {}",
                name.escape_debug(),
                hosted.join(", ")
            ))
        })
    }

    fn recognise(name: &'a str) -> Option<Self> {
        if name == "local" {
            return Some(Self::Local(None));
        }
        let (vendor, model) = name.split_once(':')?;
        if model.trim().is_empty() || model.contains(char::is_control) {
            return None;
        }
        if vendor == "local" {
            return Some(Self::Local(Some(model)));
        }
        let provider = PROVIDERS.into_iter().find(|provider| provider.vendor().name == vendor)?;
        Some(Self::Hosted(provider, model))
    }
}
