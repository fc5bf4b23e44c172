//! What a call costs.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{NaiveDate, Utc};
use serde::Deserialize;
use veriqueue_model::Tokens;

static LISTED: LazyLock<HashMap<String, Price>> = LazyLock::new(|| {
    toml::from_str(include_str!("../prices.toml")).expect("the built-in prices are valid")
});

/// US dollars a million tokens. Reading and writing the cache cost as `input` unless given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cached_input: Option<f64>,
    cache_write: Option<f64>,
    long: Option<LongPrompt>,
    change: Option<Change>,
}

/// The surcharge on a whole call whose input is more than `above` tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    above: u64,
    input_times: f64,
    output_times: f64,
}

/// An announced change to all of a model's prices.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    on: NaiveDate,
    times: f64,
}

impl Price {
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// A dated snapshot, such as `gpt-4o-mini-2024-07-18`, costs what its model does.
    pub fn listed(model: &str) -> Option<Self> {
        let is_date = |rest: &str| {
            rest.len() > 8 && rest.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
        };
        let is_this_model = |name: &str| {
            model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_date(rest))
        };
        LISTED.iter().find(|(name, _)| is_this_model(name)).map(|(_, price)| *price)
    }

    pub(crate) fn is_valid(&self) -> bool {
        let rates = [Some(self.input), Some(self.output), self.cached_input, self.cache_write];
        rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
    }

    pub fn cost(&self, tokens: Tokens) -> f64 {
        let fresh = tokens.input.saturating_sub(tokens.cached_input + tokens.cache_write);
        let mut input = fresh as f64 * self.input
            + tokens.cached_input as f64 * self.cached_input.unwrap_or(self.input)
            + tokens.cache_write as f64 * self.cache_write.unwrap_or(self.input);
        let mut output = tokens.output as f64 * self.output;
        if let Some(long) = self.long.filter(|long| tokens.input > long.above) {
            input *= long.input_times;
            output *= long.output_times;
        }
        let change = self.change.filter(|change| Utc::now().date_naive() >= change.on);
        (input + output) * change.map_or(1.0, |change| change.times) / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_prices_cover_snapshots_and_long_prompts_but_not_lookalikes() {
        let cost = |model, input| {
            let tokens = Tokens { input, output: 1000, ..Tokens::default() };
            Price::listed(model).map(|price| (price.cost(tokens) * 1e6).round() as u64)
        };
        assert_eq!(cost("gpt-4o-mini-2024-07-18", 1000), Some(750));
        assert_eq!(cost("claude-haiku-5-5", 100_000), Some(10_500));
        assert_eq!(cost("claude-haiku-5-5", 200_000), Some(102_500));
        assert_eq!(cost("gpt-4o-mini-audio", 1000), None);
    }
}
