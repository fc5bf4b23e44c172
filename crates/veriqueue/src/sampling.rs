//! The arguments that draw a sample from a corpus, which `check` and `submit` share.

use std::num::NonZeroUsize;

use veriqueue_corpus::{Corpus, Draw, Drawn, Rows};

use crate::input::InputArgs;

#[derive(Debug, Clone, clap::Args)]
#[command(group = clap::ArgGroup::new("draw").multiple(true), next_help_heading = "Sampling")]
pub struct SamplingArgs {
    /// Take only this many rows, at random; a larger sample holds the smaller
    #[arg(long, value_name = "N", group = "draw")]
    sample: Option<NonZeroUsize>,
    /// Sample each value of this column, or of metadata.KEY, in proportion and at least once
    #[arg(long, value_name = "COLUMN", requires = "sample")]
    stratify: Option<String>,
    /// Take the rows in a random order, so that a budget stops on a fair sample
    #[arg(long, group = "draw")]
    pub shuffle: bool,
    /// Another number gives another sample and order [default: 0]
    #[arg(long, value_name = "S", requires = "draw")]
    seed: Option<u64>,
}

impl SamplingArgs {
    /// What was drawn is told on stderr.
    pub fn rows(&self, input: &InputArgs, corpus: Corpus) -> anyhow::Result<Rows> {
        let Self { sample, stratify, shuffle, seed } = self.clone();
        if sample.is_none() && !shuffle {
            return Ok(Box::new(corpus));
        }
        let name = input.file.clone().unwrap_or_default();
        let seed = seed.unwrap_or(0);
        let draw = Draw { sample, stratify, seed, shuffle };
        let Drawn { rows, count, out_of, strata } = draw.from(&name.to_string_lossy(), corpus)?;
        if sample.is_some() {
            let groups =
                draw.stratify.map(|column| format!(", across {strata} values of {column}"));
            let rest = if (count as u64) < out_of { "; the others are not checked" } else { "" };
            eprintln!(
                "sampled {count} of {out_of} rows with seed {seed}{}{rest}",
                groups.unwrap_or_default()
            );
        }
        Ok(rows)
    }
}
