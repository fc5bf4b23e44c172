//! The `[[alerts]]` tables of the settings.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

/// In a window of time, fewer jobs than this say too little.
const DEFAULT_MIN_JOBS: u32 = 20;

/// Asks for an alert when too many of a batch's latest jobs are held back.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "WrittenRule")]
pub struct AlertRule {
    /// Patterns, in which `*` stands for anything.
    batches: Vec<String>,
    pub(super) held_back_over: f64,
    pub(super) window: Window,
    pub(super) min_jobs: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Window {
    Time(Duration),
    Jobs(u32),
}

impl AlertRule {
    pub(super) fn covers(&self, batch: &str) -> bool {
        self.batches.iter().any(|pattern| matches(pattern, batch))
    }

    /// Names the rule's state in the database. Rules that differ only in their batches share it.
    pub(super) fn key(&self) -> String {
        format!("over {} in {}, from {} jobs", self.held_back_over, self.window, self.min_jobs)
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => humantime::format_duration(*time).fmt(f),
            Self::Jobs(jobs) => write!(f, "{jobs} jobs"),
        }
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    batches: Option<Value>,
    held_back_over: Value,
    window: Value,
    min_jobs: Option<u32>,
}

impl TryFrom<WrittenRule> for AlertRule {
    type Error = &'static str;

    fn try_from(written: WrittenRule) -> Result<Self, Self::Error> {
        let batches = patterns(written.batches)
            .ok_or(r#"`batches` must be a pattern or a list of them, such as "support-*""#)?;
        let held_back_over = share(&written.held_back_over)
            .ok_or(r#"`held_back_over` must be a share below 100%, such as "20%" or 0.2"#)?;
        let window = window(&written.window)
            .ok_or(r#"`window` must be a time such as "15m", or a number of jobs such as 200"#)?;
        let min_jobs = match (window, written.min_jobs) {
            (Window::Jobs(jobs), Some(least)) if least > jobs => {
                return Err("`min_jobs` is more than the `window` holds");
            }
            (_, Some(least)) => least,
            (Window::Jobs(jobs), None) => jobs,
            (Window::Time(_), None) => DEFAULT_MIN_JOBS,
        };
        Ok(Self { batches, held_back_over, window, min_jobs })
    }
}

fn patterns(written: Option<Value>) -> Option<Vec<String>> {
    let patterns: Vec<String> = match written {
        None => vec!["*".into()],
        Some(Value::String(pattern)) => vec![pattern],
        Some(list) => serde_json::from_value(list).ok()?,
    };
    (!patterns.is_empty()).then_some(patterns)
}

fn share(written: &Value) -> Option<f64> {
    let share = match written {
        Value::String(percent) => percent.strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0,
        number => number.as_f64()?,
    };
    (0.0..1.0).contains(&share).then_some(share)
}

fn window(written: &Value) -> Option<Window> {
    if let Value::String(time) = written {
        let time = humantime::parse_duration(time).ok()?;
        return (!time.is_zero()).then_some(Window::Time(time));
    }
    let jobs = u32::try_from(written.as_u64()?).ok()?;
    (jobs > 0).then_some(Window::Jobs(jobs))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_star_is_special_in_a_pattern() {
        for (pattern, expected) in [
            ("support-eu", true),
            ("support", false),
            ("*", true),
            ("support-*", true),
            ("*-eu", true),
            ("s*p*-*u", true),
            ("support-eu*eu", false),
            ("support?eu", false),
        ] {
            assert_eq!(matches(pattern, "support-eu"), expected, "{pattern}");
        }
    }

    #[test]
    fn a_rule_that_could_never_fire_is_refused_by_the_name_of_its_key() {
        for (key, value) in [
            ("held_back_over", json!(20)),
            ("held_back_over", json!("100%")),
            ("window", json!("soon")),
            ("window", json!(0)),
            ("batches", json!([])),
            ("min_jobs", json!(51)),
        ] {
            let mut rule = json!({ "held_back_over": "20%", "window": 50 });
            rule[key] = value;
            let error = serde_json::from_value::<AlertRule>(rule).unwrap_err().to_string();
            assert!(error.starts_with(&format!("`{key}`")), "{error}");
        }
    }
}
