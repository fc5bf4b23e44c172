//! The vendors' formats, one file each.

mod anthropic;
mod gemini;
mod openai;

use crate::Provider;

pub const PROVIDERS: [&dyn Provider; 3] = [&openai::OpenAi, &anthropic::Anthropic, &gemini::Gemini];

/// The 5.4 of `gpt-5.4-mini`, given the family `gpt-`.
fn generation(model: &str, family: &str) -> Option<(u32, u32)> {
    let version = model.strip_prefix(family)?.split('-').next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}
