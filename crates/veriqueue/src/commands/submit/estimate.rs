//! What a corpus should take, without calling anything.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use veriqueue_corpus::Corpus;
use veriqueue_judge::{Choice, Engine};

use crate::output::show_cost;
use crate::render::harmless;

#[derive(Default, Serialize)]
pub struct Total {
    jobs: u64,
    bad_rows: u64,
    calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
    judges: BTreeSet<String>,
}

pub fn estimate(corpus: Corpus, engine: &Engine, choice: &Choice) -> anyhow::Result<Total> {
    let mut total = Total { cost_usd: Some(0.0), ..Total::default() };
    for row in corpus {
        match row?.job {
            Ok(job) => {
                let estimate = engine.estimate(&job, choice);
                total.jobs += 1;
                total.calls += estimate.calls;
                total.input_tokens += estimate.input_tokens;
                total.output_tokens += estimate.output_tokens;
                total.cost_usd = total.cost_usd.zip(estimate.cost_usd).map(|(sum, usd)| sum + usd);
                total.judges.insert(engine.judge_for(&job, choice));
            }
            Err(rejection) => {
                total.bad_rows += 1;
                eprintln!("{}", harmless(&rejection.failure.message));
            }
        }
    }
    Ok(total)
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { jobs, bad_rows, calls, input_tokens, output_tokens, .. } = self;
        let judges = Vec::from_iter(self.judges.iter().map(String::as_str)).join(", ");
        write!(f, "{jobs} jobs for {judges}: about {calls} calls, {input_tokens} tokens in, ")?;
        write!(f, "{output_tokens} out, {}", show_cost(self.cost_usd))?;
        if *bad_rows > 0 { write!(f, "; {bad_rows} bad rows") } else { Ok(()) }
    }
}
