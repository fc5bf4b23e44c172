//! The calls, tokens and money that judging took.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CallRecord, CallResult};

/// What a job's judging took.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Requests that reached the judge, repairs included.
    pub calls: u32,
    pub repairs: u32,
    /// Replies taken from the cache, which cost nothing and are not among `calls`.
    pub cached_replies: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Null when the model has no known price.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn merge(&mut self, more: &Self) {
        self.calls += more.calls;
        self.repairs += more.repairs;
        self.cached_replies += more.cached_replies;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_usd = self.cost_usd.zip(more.cost_usd).map(|(sum, cost)| sum + cost);
    }

    /// Counts one more call, or one more reply from the cache.
    pub fn add(&mut self, call: &CallRecord) {
        self.merge(&match call.result {
            CallResult::Cached => Self { cached_replies: 1, ..Self::default() },
            _ => Self {
                calls: 1,
                repairs: call.repair.into(),
                cached_replies: 0,
                input_tokens: call.tokens.input,
                output_tokens: call.tokens.output,
                cost_usd: call.cost_usd,
            },
        });
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            calls: 0,
            repairs: 0,
            cached_replies: 0,
            input_tokens: 0,
            output_tokens: 0,
            cost_usd: Some(0.0),
        }
    }
}
