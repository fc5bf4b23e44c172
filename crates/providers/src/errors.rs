//! Reads what a provider's error asks of us. Gateways pass on one another's errors, so one set of
//! rules serves all formats.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::echoes::without_echoes;
use crate::{CapField, Fault, FaultKind, OutputMode, Params, Pins, Query};

const MAX_DETAIL_BYTES: usize = 2000;
const LEAST_OUTPUT_CAP: usize = 256;

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "billing_hard_limit",
    "spend_limit_",
    "credit balance is too low",
    "api usage limits",
];
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "longer than the context length",
    "exceeds the context length",
    "exceeds the available context size",
    "exceeds the maximum number of tokens",
    "exceed context limit",
    "request too large for",
];
const FILTERED: &[&str] =
    &["content_filter", "content_policy_violation", "responsibleaipolicyviolation", "moderation"];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "api key not valid"];
const BAD_MODEL: &[&str] =
    &["model_not_found", "invalid model", "not a valid model", "model not exist"];
const EFFORT: &[&str] = &[
    "reasoning_effort",
    "reasoning.effort",
    "output_config.effort",
    "effort parameter",
    "thinking",
];
/// How servers say that they know no such parameter.
const UNKNOWN: &[&str] = &[
    "unrecognized",
    "unknown",
    "unexpected",
    "unsupported",
    "not supported",
    "not permitted",
    "not allowed",
];
const NO_WORKSPACE: &str = "the key needs a workspace: give the judge the setting \
                            headers = { anthropic-workspace-id = \"wrkspc_...\" }";
const FORMATS: &[&str] = &[
    "response_format",
    "json_schema",
    "jsonschema",
    "json_object",
    "json mode",
    "structured output",
    "structured_outputs",
    "output_config",
    "tool_choice",
    "responsemimetype",
    "response_mime_type",
];

/// The fault in an answer that holds no completion. `sent` is the request, if that was a call.
pub fn fault_in(
    status: u16,
    headers: &HeaderMap,
    body: &str,
    sent: Option<(&Query, Params)>,
) -> Fault {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let error = ProviderError::new(status, body, &json, header("x-should-retry"));
    let (kind, meaning) = error.classify(sent);

    let mut summary = format!("{meaning} (HTTP {})", error.status);
    // The message about a refused key may repeat a part of it, which no mask would match.
    let needs_cause =
        matches!(kind, FaultKind::Rejected | FaultKind::Misconfigured) && error.status != 401;
    if needs_cause
        && let Some((query, _)) = sent
        && let Some(message) = error.json["message"].as_str().or(error.json.as_str())
    {
        summary += &format!(": {}", without_echoes(message, query));
    }
    let mut detail = body[..body.floor_char_boundary(MAX_DETAIL_BYTES)].to_owned();
    if let Some(id) = header("x-request-id").or_else(|| header("request-id")) {
        detail += &format!(" (request {id})");
    }
    Fault {
        wait: wait_hint(header("retry-after-ms"), header("retry-after"), error.json),
        is_final: error.should_retry == Some("false"),
        status: Some(error.status),
        ..Fault::new(kind, summary, detail)
    }
}

/// The error within an answer.
struct ProviderError<'a> {
    status: u16,
    /// Null if the answer is not JSON.
    json: &'a Value,
    /// All of it, in lower case.
    words: String,
    /// The header `x-should-retry`.
    should_retry: Option<&'a str>,
}

impl<'a> ProviderError<'a> {
    fn new(http_status: u16, body: &str, whole: &'a Value, should_retry: Option<&'a str>) -> Self {
        let places = [&whole["error"], &whole[0]["error"], &whole["choices"][0]["error"]];
        let json = places.into_iter().find(|error| !error.is_null()).unwrap_or(whole);
        let status = match json["code"].as_u64() {
            // OpenRouter reports a failure that came after it sent 200 with the status in the body.
            Some(code @ 400..600) if http_status < 300 => code as u16,
            _ => http_status,
        };
        let words =
            if json.is_null() { body.to_lowercase() } else { json.to_string().to_lowercase() };
        Self { status, json, words, should_retry }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    /// The kind of fault, and what it means in words. The first rule that fits decides.
    fn classify(&self, sent: Option<(&Query, Params)>) -> (FaultKind, &'static str) {
        let status = self.status;
        let says = |phrases: &[&str]| self.says(phrases);
        let is_key_refused =
            status == 401 || (status == 403 && !says(&["structured_outputs"])) || says(BAD_KEY);
        let sent_effort = sent.is_some_and(|(query, _)| query.effort.is_some());
        match status {
            402 => (FaultKind::OutOfCredit, "the account has no credit"),
            ..500 if says(NO_CREDIT) => (FaultKind::OutOfCredit, "the account has no credit"),
            429 if is_daily_quota(self.json) => {
                (FaultKind::OutOfCredit, "the daily quota is spent")
            }
            _ if says(&["context size has been exceeded"]) => {
                (FaultKind::Crowded, "the calls in flight overflowed the server's context")
            }
            _ if status == 413 || says(TOO_LONG) => {
                (FaultKind::TooLong(self.stated_limit()), "the prompt is too long")
            }
            429 => (FaultKind::Throttled, "too many requests"),
            ..500 if status != 401 && !self.json.is_null() && says(FILTERED) => {
                (FaultKind::Filtered, "a content filter stopped the request")
            }
            // A firewall's page may be about this one text, so the job must be able to spend
            // attempts.
            403 if says(&["<html"]) => (FaultKind::Unavailable, "a gateway blocked the request"),
            400..500 if says(&["anthropic-workspace-id"]) => {
                (FaultKind::Misconfigured, NO_WORKSPACE)
            }
            _ if is_key_refused => (FaultKind::Misconfigured, "the key was refused"),
            400..500 if sent_effort && says(EFFORT) => {
                (FaultKind::Misconfigured, "the model does not take this `effort`")
            }
            400..500 => match sent.and_then(|(query, params)| adapted(&says, params, query)) {
                Some(params) => (FaultKind::Adapt(params), "a parameter was refused"),
                None => self.classify_by_status(),
            },
            _ => self.classify_by_status(),
        }
    }

    /// The most general rules, for an error that fits no other.
    fn classify_by_status(&self) -> (FaultKind, &'static str) {
        let status = self.status;
        if matches!(status, 300..400 | 404 | 405 | 410) || self.says(BAD_MODEL) {
            (FaultKind::Misconfigured, "there is no such model, or the address is wrong")
        } else if matches!(status, 403 | 412) || self.says(&["failed_precondition"]) {
            (FaultKind::Misconfigured, "the account or project may not do this")
        } else if status < 300 {
            (FaultKind::Unavailable, "the answer holds no completion")
        } else if matches!(status, 408 | 409 | 500..) || self.should_retry == Some("true") {
            (FaultKind::Unavailable, "the server failed")
        } else {
            (FaultKind::Rejected, "the request was rejected")
        }
    }

    /// The model's window in tokens, if the error gives it.
    fn stated_limit(&self) -> Option<usize> {
        if let Some(limit) = self.json["n_ctx"].as_u64() {
            return Some(limit as usize);
        }
        let number_after = |lead| {
            let (_, rest) = self.words.split_once(lead)?;
            rest.split([' ', ')']).next()?.parse().ok()
        };
        let leads = ["maximum context length is ", " tokens > ", "tokens allowed ("];
        leads.into_iter().find_map(number_after)
    }
}

/// The parameters without the one that the error names. Each step gives something up, so asking
/// again and again comes to an end.
fn adapted(says: &impl Fn(&[&str]) -> bool, sent: Params, query: &Query) -> Option<Params> {
    let cap = query.output_cap;
    let names_cap = says(&["max_tokens", "max_completion_tokens", "maxoutputtokens", "max_output"]);
    let too_high = says(&["too large", "at most", "maximum", "less than", "range"]);
    Some(if sent.temperature && says(&["temperature"]) {
        Params { temperature: false, ..sent }
    } else if sent.cache_hint && says(&["prompt_cache", "cache_control"]) {
        Params { cache_hint: false, ..sent }
    } else if sent.strict_routing && says(&["requested parameters", "require_parameters"]) {
        for_more_routes(sent)
    } else if sent.no_store && says(&["store"]) && says(UNKNOWN) {
        Params { no_store: false, ..sent }
    } else if names_cap && too_high && cap > LEAST_OUTPUT_CAP {
        Params { most_output: cap / 2, ..sent }
    } else if names_cap && sent.cap_field == CapField::MaxCompletionTokens {
        Params { cap_field: CapField::MaxTokens, ..sent }
    } else if names_cap && sent.cap_field == CapField::MaxTokens {
        Params { cap_field: CapField::None, ..sent }
    } else if query.is_pinned(sent)
        && (says(FORMATS) || says(&["schema", "prefixitems", "grammar"]))
    {
        Params { pins: Pins::Never, ..sent }
    } else if sent.mode == OutputMode::Schema && says(FORMATS) {
        Params { mode: OutputMode::Json, ..sent }
    } else if sent.mode == OutputMode::Json && says(FORMATS) {
        Params { mode: OutputMode::Text, ..sent }
    } else {
        return None;
    })
}

/// OpenRouter does not say which parameter no route takes. Strict routing is given up last, once the
/// schema is in the instructions, since any route may then ignore the schema as a parameter.
fn for_more_routes(sent: Params) -> Params {
    match sent.mode {
        _ if sent.temperature => Params { temperature: false, ..sent },
        OutputMode::Schema => Params { mode: OutputMode::Json, ..sent },
        OutputMode::Json => Params { mode: OutputMode::Text, ..sent },
        OutputMode::Text => Params { strict_routing: false, ..sent },
    }
}

fn details(error: &Value) -> impl Iterator<Item = &Value> {
    error["details"].as_array().into_iter().flatten()
}

fn is_daily_quota(error: &Value) -> bool {
    let mut violations =
        details(error).filter_map(|detail| detail["violations"].as_array()).flatten();
    violations.any(|broken| broken["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")))
}

/// How long the provider asks us to wait: by the header `retry-after-ms`, by `retry-after` in
/// seconds or as a date, or in the body as Gemini does.
fn wait_hint(millis: Option<&str>, after: Option<&str>, error: &Value) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until =
        |date: &str| (DateTime::parse_from_rfc2822(date).ok()?.to_utc() - Utc::now()).to_std().ok();
    let in_body =
        || details(error).find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
    (millis.and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| after.and_then(seconds))
        .or_else(|| after.and_then(until))
        .or_else(|| in_body().and_then(seconds))
}
