//! Reads what a provider's error asks of us. Gateways pass on one another's errors, so one set of
//! rules serves all formats.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::quoting::without_echoes;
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
    let places = [&json["error"], &json[0]["error"], &json["choices"][0]["error"]];
    let error = places.into_iter().find(|error| !error.is_null()).unwrap_or(&json);
    // OpenRouter reports a failure that came after it sent 200 with the status in the body.
    let inner = error["code"].as_u64().filter(|code| status < 300 && (400..600).contains(code));
    let code = inner.map_or(status, |code| code as u16);
    let words =
        if error.is_null() { body.to_lowercase() } else { error.to_string().to_lowercase() };
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());

    let (kind, meaning) = match code {
        402 => (FaultKind::OutOfCredit, "the account has no credit"),
        ..500 if says(NO_CREDIT) => (FaultKind::OutOfCredit, "the account has no credit"),
        429 if is_daily_quota(error) => (FaultKind::OutOfCredit, "the daily quota is spent"),
        _ if says(&["context size has been exceeded"]) => {
            (FaultKind::Crowded, "the calls in flight overflowed the server's context")
        }
        _ if code == 413 || says(TOO_LONG) => {
            (FaultKind::TooLong(stated_limit(error, &words)), "the prompt is too long")
        }
        429 => (FaultKind::Throttled, "too many requests"),
        ..500 if code != 401 && !error.is_null() && says(FILTERED) => {
            (FaultKind::Filtered, "a content filter stopped the request")
        }
        // A firewall's page may be about this one text, so the job must be able to spend attempts.
        403 if words.contains("<html") => (FaultKind::Unavailable, "a gateway blocked the request"),
        400..500 if says(&["anthropic-workspace-id"]) => (FaultKind::Misconfigured, NO_WORKSPACE),
        _ if code == 401 || (code == 403 && !says(&["structured_outputs"])) || says(BAD_KEY) => {
            (FaultKind::Misconfigured, "the key was refused")
        }
        400..500 if sent.is_some_and(|(query, _)| query.effort.is_some()) && says(EFFORT) => {
            (FaultKind::Misconfigured, "the model does not take this `effort`")
        }
        _ => match sent.and_then(|(query, sent)| adapted(&says, sent, query)) {
            Some(params) if matches!(code, 400..500) => {
                (FaultKind::Adapt(params), "a parameter was refused")
            }
            _ if matches!(code, 300..400 | 404 | 405 | 410) || says(BAD_MODEL) => {
                (FaultKind::Misconfigured, "there is no such model, or the address is wrong")
            }
            _ if matches!(code, 403 | 412) || says(&["failed_precondition"]) => {
                (FaultKind::Misconfigured, "the account or project may not do this")
            }
            _ if code < 300 => (FaultKind::Unavailable, "the answer holds no completion"),
            _ if matches!(code, 408 | 409 | 500..) || header("x-should-retry") == Some("true") => {
                (FaultKind::Unavailable, "the server failed")
            }
            _ => (FaultKind::Rejected, "the request was rejected"),
        },
    };
    let mut detail = body[..body.floor_char_boundary(MAX_DETAIL_BYTES)].to_owned();
    if let Some(id) = header("x-request-id").or_else(|| header("request-id")) {
        detail += &format!(" (request {id})");
    }
    let wait = wait_hint(header("retry-after-ms"), header("retry-after"), error);
    let (is_final, status) = (header("x-should-retry") == Some("false"), Some(code));
    let mut summary = format!("{meaning} (HTTP {code})");
    // The message about a refused key may repeat a part of it, which no mask would match.
    let needs_cause = matches!(kind, FaultKind::Rejected | FaultKind::Misconfigured) && code != 401;
    if let Some((query, _)) = sent.filter(|_| needs_cause)
        && let Some(message) = error["message"].as_str().or(error.as_str())
    {
        summary += &format!(": {}", without_echoes(message, query));
    }
    Fault { wait, is_final, status, ..Fault::new(kind, summary, detail) }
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

fn stated_limit(error: &Value, words: &str) -> Option<usize> {
    let after = |lead| words.split_once(lead)?.1.split([' ', ')']).next()?.parse().ok();
    let leads = ["maximum context length is ", " tokens > ", "tokens allowed ("];
    error["n_ctx"]
        .as_u64()
        .map(|limit| limit as usize)
        .or_else(|| leads.into_iter().find_map(after))
}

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
