//! One item of a profile's `redact`.

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::members::MemberKey;

const FORMS: &str =
    r#"write "email", "phone", "iban", "card", { key = "NAME" } or { pattern = 'REGEX' }"#;

/// Names one kind of value to replace.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Rule {
    pub(crate) kind: RuleKind,
    /// As the settings have it.
    pub written: Value,
}

#[derive(Debug, Clone)]
pub(crate) enum RuleKind {
    Email,
    Phone,
    Iban,
    Card,
    Key(MemberKey),
    Pattern(Regex),
}

impl RuleKind {
    /// Reads `{ key = "NAME" }` or `{ pattern = 'REGEX' }`.
    fn of_table(written: &Value) -> Result<Self, String> {
        let only_member = written.as_object().filter(|table| table.len() == 1);
        let member = |name: &str| only_member?.get(name)?.as_str();
        if let Some(name) = member("key") {
            return MemberKey::new(name).map(Self::Key);
        }
        let Some(pattern) = member("pattern") else {
            return Err(format!("`redact` cannot use {written}; {FORMS}"));
        };
        veriqueue_checks::compile_pattern(pattern)
            .map(Self::Pattern)
            .map_err(|fault| format!("`redact` has a pattern that {fault}"))
    }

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
        let kind = match written.as_str() {
            Some("email") => RuleKind::Email,
            Some("phone") => RuleKind::Phone,
            Some("iban") => RuleKind::Iban,
            Some("card") => RuleKind::Card,
            _ => RuleKind::of_table(&written)?,
        };
        Ok(Self { kind, written })
    }
}
