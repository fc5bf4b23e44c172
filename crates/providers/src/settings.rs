//! A `[judges."provider:model"]` table of the settings.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Price;

/// One `[judges."provider:model"]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    /// Wins over the vendor's own variable.
    pub base_url: Option<String>,
    /// The variable that holds the key. The vendor's own is the default only at the vendor's address.
    pub key_variable: Option<String>,
    /// A program and its arguments, which prints the key. It is run again when the key is refused.
    pub key_command: Option<Vec<String>>,
    /// The header that carries the bare key, if not the vendor's own.
    pub key_header: Option<String>,
    /// Further headers for every request.
    pub headers: BTreeMap<String, String>,
    /// The deadline for one whole call.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// How long a request backs off and tries again after its first transport fault.
    #[serde(with = "humantime_serde")]
    pub retry_for: Duration,
    /// The tokens that a request and its reply may have together.
    pub window: usize,
    pub max_output: usize,
    pub segments_per_call: usize,
    pub price: Option<Price>,
    /// The most that the judge may cost from one midnight UTC to the next.
    pub daily_usd: Option<f64>,
    /// The most calls that one process has in flight.
    pub concurrency: Option<NonZeroU16>,
    /// Requests and tokens a minute, shared by the fleet.
    pub rpm: Option<NonZeroU32>,
    pub tpm: Option<NonZeroU64>,
    /// Whether calls slow down to the rate that 429s reveal.
    pub adaptive_pace: bool,
    pub output_mode: OutputMode,
    pub cap_field: CapField,
    /// How hard a reasoning model thinks, in the vendor's own word.
    pub effort: Option<String>,
    /// Whether a temperature of 0 is sent; by default, only to the models known to take it well.
    pub zero_temperature: Option<bool>,
    /// Whether each request's schema names its own indexes; by default, at a server of one's own.
    pub pin_indexes: Option<bool>,
    /// How often a batch at the provider is looked at.
    #[serde(with = "humantime_serde")]
    pub batch_poll: Duration,
}

impl Default for JudgeSettings {
    fn default() -> Self {
        Self {
            base_url: None,
            key_variable: None,
            key_command: None,
            key_header: None,
            headers: BTreeMap::new(),
            timeout: Duration::from_secs(120),
            retry_for: Duration::from_secs(60),
            window: 32_000,
            max_output: 4096,
            segments_per_call: 20,
            price: None,
            daily_usd: None,
            concurrency: None,
            rpm: None,
            tpm: None,
            adaptive_pace: true,
            output_mode: OutputMode::Schema,
            cap_field: CapField::MaxCompletionTokens,
            effort: None,
            zero_temperature: None,
            pin_indexes: None,
            batch_poll: Duration::from_secs(60),
        }
    }
}

/// How a model is held to the schema. One that refuses a mode gets the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputMode {
    Schema,
    /// JSON mode, or for Anthropic a forced tool call.
    Json,
    /// Only the instructions ask for JSON.
    Text,
}

/// Where an OpenAI-style request puts its output cap. A server that refuses one gets the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CapField {
    MaxCompletionTokens,
    MaxTokens,
    None,
}

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

impl JudgeSettings {
    pub fn validate(&self) -> Result<(), &'static str> {
        first_fault([
            (self.timeout.is_zero(), "timeout must be more than 0"),
            (!(1500..=100_000_000).contains(&self.window), "window must be 1500 to 100000000"),
            (self.batch_poll.is_zero(), "batch_poll must be more than 0"),
            (self.batch_poll > Duration::from_secs(86_400), "batch_poll must be at most a day"),
            (
                self.key_command.as_ref().is_some_and(Vec::is_empty),
                "key_command must name a program",
            ),
            (
                self.key_command.is_some() && self.key_variable.is_some(),
                "key_command and key_variable cannot both be set",
            ),
            (
                self.effort.as_deref().is_some_and(|effort| !EFFORTS.contains(&effort)),
                "effort must be none, minimal, low, medium, high, xhigh or max",
            ),
            (self.max_output == 0, "max_output must be at least 1"),
            (self.segments_per_call == 0, "segments_per_call must be at least 1"),
            (self.price.is_some_and(|price| !price.is_valid()), "price must not be negative"),
            (
                self.daily_usd.is_some_and(|usd| !usd.is_finite() || usd < 0.0),
                "daily_usd must be an amount of 0 or more",
            ),
        ])
    }
}

/// The message of the first rule that is broken.
pub fn first_fault<const N: usize>(rules: [(bool, &'static str); N]) -> Result<(), &'static str> {
    rules.into_iter().find(|(broken, _)| *broken).map_or(Ok(()), |(_, fault)| Err(fault))
}
