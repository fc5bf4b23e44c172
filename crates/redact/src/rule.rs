//! One item of a profile's `redact`.

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::members::Key;

const FORMS: &str =
    r#"write "email", "phone", "iban", "card", { key = "NAME" } or { pattern = 'REGEX' }"#;

/// Names one kind of value to replace.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Rule {
    pub(crate) kind: Kind,
    /// As the settings have it.
    pub written: Value,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Email,
    Phone,
    Iban,
    Card,
    Key(Key),
    Pattern(Regex),
}

impl Kind {
    /// How its placeholders begin.
    pub fn label(&self) -> &str {
        match self {
            Self::Email => "EMAIL",
            Self::Phone => "PHONE",
            Self::Iban => "IBAN",
            Self::Card => "CARD",
            Self::Key(key) => &key.label,
            Self::Pattern(_) => "VALUE",
        }
    }
}

impl TryFrom<Value> for Rule {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let only_member = written.as_object().filter(|table| table.len() == 1);
        let member = |name: &str| only_member?.get(name)?.as_str();
        let kind = match (written.as_str(), member("key"), member("pattern")) {
            (Some("email"), ..) => Kind::Email,
            (Some("phone"), ..) => Kind::Phone,
            (Some("iban"), ..) => Kind::Iban,
            (Some("card"), ..) => Kind::Card,
            (_, Some(name), _) => Kind::Key(Key::new(name)?),
            (_, _, Some(pattern)) => {
                let regex = veriqueue_checks::compile_pattern(pattern);
                Kind::Pattern(
                    regex.map_err(|fault| format!("`redact` has a pattern that {fault}"))?,
                )
            }
            _ => return Err(format!("`redact` cannot use {written}; {FORMS}")),
        };
        Ok(Self { kind, written })
    }
}
