//! How the rows came out. Each row is in exactly one of the verdicts, `dead` or `repeated`.

use std::collections::BTreeMap;
use std::fmt;
use std::process::ExitCode;

use veriqueue_core::{Report, State, Usage, Verdict};

use crate::{output, render};

#[derive(Default)]
pub struct Totals {
    pub rows: u64,
    verdicts: BTreeMap<Verdict, u64>,
    dead: u64,
    repeated: u64,
    resumed: u64,
    usage: Usage,
}

impl Totals {
    pub fn add(&mut self, report: &Report, is_resumed: bool) {
        self.rows += 1;
        match report.state {
            State::Done => *self.verdicts.entry(report.verdict).or_default() += 1,
            _ => self.dead += 1,
        }
        if is_resumed {
            self.resumed += 1;
            return;
        }
        let (total, used) = (&mut self.usage, &report.usage);
        total.calls += used.calls;
        total.cost_usd = total.cost_usd.zip(used.cost_usd).map(|(total, used)| total + used);
    }

    pub fn add_repeat(&mut self) {
        self.rows += 1;
        self.repeated += 1;
    }

    fn count(&self, verdict: Verdict) -> u64 {
        self.verdicts.get(&verdict).copied().unwrap_or(0)
    }

    pub fn exit_code(&self) -> ExitCode {
        render::exit_code(self.count(Verdict::Review) + self.count(Verdict::Block), self.dead)
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: u64| if count == 1 { "" } else { "s" };
        write!(f, "{} row{}:", self.rows, plural(self.rows))?;
        for &verdict in Verdict::ALL {
            write!(f, " {} {verdict},", self.count(verdict))?;
        }
        write!(f, " {} dead", self.dead)?;
        if self.repeated > 0 {
            write!(f, ", {} repeated", self.repeated)?;
        }
        if self.resumed > 0 {
            write!(f, "; {} from an earlier run", self.resumed)?;
        }
        let Usage { calls, cost_usd, .. } = self.usage;
        write!(f, "; {calls} judge call{}, {}", plural(calls.into()), output::show_cost(cost_usd))
    }
}
