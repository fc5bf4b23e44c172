//! Turns a judge's window, in tokens, into room for material, in bytes.

use veriqueue_checks::Prompt;

use crate::Query;

/// True of Chinese, and cautious for English, so that a request seldom overflows.
pub const FEWEST_BYTES_A_TOKEN: usize = 3;
pub const USUAL_BYTES_A_TOKEN: usize = 4;

/// Roughly what a schema adds to a request.
const SCHEMA_TOKENS: usize = 150;

/// A reply may take one part in this many of the window.
const OUTPUT_PARTS: usize = 4;
/// After an overflow, material gets this share of the room that it had.
const SHRUNK_PERCENT: usize = 60;
/// A window is shrunk as if at least this many bytes of material had overflowed it.
const LEAST_OVERFLOW_BYTES: usize = 2500;

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub tokens: usize,
    pub max_output: usize,
}

pub fn prompt_tokens(prompt: &Prompt) -> usize {
    prompt.instructions.len() / USUAL_BYTES_A_TOKEN + SCHEMA_TOKENS
}

/// About how many tokens the model will read.
pub fn usual_input(query: Query) -> u64 {
    (prompt_tokens(query.prompt) + query.bytes() / USUAL_BYTES_A_TOKEN) as u64
}

impl Window {
    pub fn output_cap(self) -> usize {
        self.max_output.min(self.tokens / OUTPUT_PARTS)
    }

    /// The bytes of material that fit beside the prompt and the reply.
    pub fn room(self, prompt: &Prompt) -> usize {
        self.tokens.saturating_sub(self.output_cap() + prompt_tokens(prompt)) * FEWEST_BYTES_A_TOKEN
    }

    /// The window to try after `material` bytes overflowed this one. `stated` is the provider's
    /// own limit, if it gave one.
    pub fn shrunk(self, prompt: &Prompt, material: usize, stated: Option<usize>) -> Self {
        if let Some(tokens) = stated.filter(|&tokens| tokens < self.tokens) {
            return Self { tokens, ..self };
        }
        // With little material it is the output cap that overflowed, and that shrinks too.
        let room = self.room(prompt).min(material.max(LEAST_OVERFLOW_BYTES)) * SHRUNK_PERCENT / 100;
        let input = room / FEWEST_BYTES_A_TOKEN + prompt_tokens(prompt);
        let tokens = (input * OUTPUT_PARTS / (OUTPUT_PARTS - 1)).min(input + self.max_output);
        Self { tokens: tokens.min(self.tokens.saturating_sub(1)), ..self }
    }
}
