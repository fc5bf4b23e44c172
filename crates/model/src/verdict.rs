//! The policy that turns findings into a verdict. Code decides this, never the judge.

use serde::{Deserialize, Serialize};

use crate::{
    Decision, Disposition, Failure, Finding, Job, Report, Severity, Stakes, State, Verdict,
};

/// From this risk on, a finding holds its text back, unless the profile sets another bound.
pub const HOLDING_RISK: f64 = 0.5;

/// A profile's verdict for each worst severity; one left out takes the default for the stakes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub minor: Option<Verdict>,
    pub major: Option<Verdict>,
    pub critical: Option<Verdict>,
    /// From this risk on, the local judge's doubt is `major` or worse, and below it `minor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f64>,
}

impl Thresholds {
    pub fn holding_risk(&self) -> f64 {
        self.risk.unwrap_or(HOLDING_RISK)
    }
}

/// What turns a job's findings into its verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub thresholds: Thresholds,
    pub stakes: Stakes,
}

impl Policy {
    /// The worst finding decides, and the verdict is no better than `at_best`.
    pub fn verdict<'a>(
        &self,
        findings: impl IntoIterator<Item = &'a Finding>,
        at_best: Verdict,
    ) -> Verdict {
        let verdicts = findings.into_iter().map(|finding| self.verdict_for(finding.severity));
        verdicts.fold(at_best, Verdict::max)
    }

    pub fn verdict_for(&self, severity: Severity) -> Verdict {
        let Thresholds { minor, major, critical, .. } = self.thresholds;
        match (severity, self.stakes) {
            (Severity::Minor, Stakes::Standard) => minor.unwrap_or(Verdict::Warn),
            (Severity::Minor, Stakes::High) => minor.unwrap_or(Verdict::Review),
            (Severity::Major, _) => major.unwrap_or(Verdict::Review),
            (Severity::Critical, _) => critical.unwrap_or(Verdict::Block),
        }
    }
}

/// What a run has found so far. It can be stored, so that whoever ends the job keeps the findings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Its state, verdict, `serve` and disposition are still those of an unchecked report.
    pub report: Report,
    pub policy: Policy,
    /// The best verdict that the job can have, whatever the thresholds.
    pub at_best: Verdict,
}

impl Progress {
    pub fn none(job: &Job) -> Self {
        Self { report: Report::unchecked(job), policy: Policy::default(), at_best: Verdict::Review }
    }

    /// A text whose sources were not read was not checked against them, and so cannot pass.
    pub fn hold_for_unread(&mut self, place: &str) {
        self.at_best = self.at_best.max(Verdict::Review);
        self.report.notes.push(format!(
            "`{place}` looks like the text's sources, and was not read. Send the sources as `evidence`."
        ));
    }
}

/// How a run came to its end.
#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    Done,
    Dead(Failure),
    Cancelled,
}

/// The only place that sets a report's state, verdict, `serve` and disposition.
pub fn decide(progress: Progress, fate: Fate) -> Report {
    let Progress { report, policy, at_best } = progress;
    let (state, error) = match fate {
        Fate::Done => (State::Done, None),
        Fate::Dead(failure) => (State::Dead, Some(failure)),
        Fate::Cancelled => (State::Cancelled, None),
    };
    let is_fully_checked =
        state == State::Done && report.skipped.is_empty() && !report.checked.is_empty();
    let floor = if is_fully_checked { at_best } else { at_best.max(Verdict::Review) };
    let verdict = policy.verdict(&report.findings, floor);
    let disposition = if state != State::Done {
        Disposition::Quarantined
    } else if report.revised_text.is_some() {
        Disposition::Regenerated
    } else if !report.remedy_rounds.is_empty() {
        // A remedy was tried, and failed.
        Disposition::Quarantined
    } else if verdict.serves() {
        Disposition::Passed
    } else {
        Disposition::Flagged
    };
    Report { state, verdict, serve: verdict.serves(), disposition, error, ..report }
}

impl Report {
    /// The report of a job that died before anything was checked.
    pub fn dead(job: &Job, failure: Failure) -> Self {
        decide(Progress::none(job), Fate::Dead(failure))
    }

    /// The next revision, in which a person decides whether the text is served. With no decision,
    /// the verdict decides again.
    pub fn overruled(self, decision: Option<Decision>) -> Self {
        let serve =
            decision.map_or(self.verdict.serves(), |decision| decision == Decision::Approve);
        Self { revision: self.revision + 1, serve, decision, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Check, Reason, Span};

    #[test]
    fn only_a_finished_check_can_pass_and_any_ending_keeps_a_critical_finding() {
        let mut clean = Progress { at_best: Verdict::Pass, ..Progress::none(&Job::default()) };
        assert_eq!(decide(clean.clone(), Fate::Done).verdict, Verdict::Review);
        clean.report.checked.push(Check::DRIFT);
        let mut faulty = clean.clone();
        faulty.report.findings.push(Finding {
            check: Check::DRIFT,
            judge: None,
            kind: String::new(),
            severity: Severity::Critical,
            risk: None,
            explanation: String::new(),
            span: Span { start: 0, end: 0, text: String::new() },
            against: None,
        });
        for (fate, verdict, disposition) in [
            (Fate::Done, Verdict::Pass, Disposition::Passed),
            (
                Fate::Dead(Failure::new(Reason::Expired, "")),
                Verdict::Review,
                Disposition::Quarantined,
            ),
            (Fate::Cancelled, Verdict::Review, Disposition::Quarantined),
        ] {
            let report = decide(clean.clone(), fate.clone());
            assert_eq!((report.verdict, report.disposition), (verdict, disposition));
            assert_eq!(report.serve, fate == Fate::Done);
            assert_eq!(decide(faulty.clone(), fate).verdict, Verdict::Block);
        }
    }
}
