//! How the rows came out. Each row is in exactly one of the verdicts, `dead`, `repeated` or `unpaid`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::process::ExitCode;

use veriqueue_model::{Check, Report, State, Usage, Verdict};

use crate::coverage::{self, Checked};
use crate::{exit, output, render};

const BUDGET_SPENT: &str = "The budget does not cover the most that another call could cost. \
    With --out, running again goes on from here.";

#[derive(Default)]
pub struct RowTotals {
    pub rows: u64,
    verdicts: BTreeMap<Verdict, u64>,
    dead: u64,
    repeated: u64,
    unpaid: u64,
    resumed: u64,
    usage: Usage,
    checked: Checked,
    /// Rows that were held back for want of evidence.
    sourceless: u64,
    notes: BTreeSet<String>,
}

impl RowTotals {
    pub fn add(&mut self, report: &Report, is_resumed: bool) {
        self.rows += 1;
        for check in &report.checked {
            *self.checked.entry(check.to_string()).or_default() += 1;
        }
        if report.skipped.iter().any(|skipped| skipped.check == Check::GROUNDING) {
            self.sourceless += 1;
        }
        self.notes.extend(report.notes.iter().cloned());
        match report.state {
            State::Done => *self.verdicts.entry(report.verdict).or_default() += 1,
            _ => self.dead += 1,
        }
        if is_resumed {
            self.resumed += 1;
        } else {
            self.usage.merge(&report.usage);
        }
    }

    pub fn add_unpaid(&mut self, used: &Usage) {
        self.rows += 1;
        self.unpaid += 1;
        self.usage.merge(used);
    }

    pub fn add_repeat(&mut self) {
        self.rows += 1;
        self.repeated += 1;
    }

    /// What the verdicts alone do not say, a line each.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks: Vec<_> = self.notes.iter().map(|note| render::harmless(note)).collect();
        remarks.extend(coverage::describe_sourceless(self.sourceless));
        if self.unpaid > 0 {
            remarks.push(BUDGET_SPENT.into());
        }
        let rows = format!("{} row{}", self.rows, plural(self.rows));
        remarks.push(coverage::describe(&self.checked, &rows));
        remarks
    }

    fn count(&self, verdict: Verdict) -> u64 {
        self.verdicts.get(&verdict).copied().unwrap_or(0)
    }

    pub fn exit_code(&self) -> ExitCode {
        let held_back = self.count(Verdict::Review) + self.count(Verdict::Block);
        exit::exit_code(held_back, self.dead + self.unpaid)
    }
}

impl fmt::Display for RowTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} row{}:", self.rows, plural(self.rows))?;
        for &verdict in Verdict::ALL {
            write!(f, " {} {verdict},", self.count(verdict))?;
        }
        write!(f, " {} dead", self.dead)?;
        if self.repeated > 0 {
            write!(f, ", {} repeated", self.repeated)?;
        }
        if self.unpaid > 0 {
            write!(f, ", {} left unchecked by the budget", self.unpaid)?;
        }
        if self.resumed > 0 {
            write!(f, "; {} from an earlier run", self.resumed)?;
        }
        let Usage { calls, cost_usd, .. } = self.usage;
        write!(f, "; {calls} judge call{}, {}", plural(calls.into()), output::show_cost(cost_usd))
    }
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}
