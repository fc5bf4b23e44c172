//! Where each of a text's checks stands, and the report that they add up to.

use veriqueue_core::checks::{Conclusion, Definition};
use veriqueue_core::verdict::Progress;
use veriqueue_core::{Finding, Job, Report, Skipped, Stakes, Verdict, Windowed};

use super::sitting::Sitting;
use crate::ask::Stop;
use crate::lane::Lane;
use crate::terms::Terms;

#[derive(Clone)]
pub(super) struct Standing<'a> {
    pub check: &'a Definition,
    /// Why no judge could run it on this job.
    pub obstacle: Option<&'static str>,
    /// The judge whose conclusion this is; `None` if it asked none.
    pub lane: Option<&'a Lane>,
    pub conclusion: Option<Conclusion>,
    pub is_finished: bool,
    /// Why the last judge to be asked did not finish.
    pub stop: Option<Stop>,
}

impl<'a> Standing<'a> {
    pub fn new(check: &'a Definition, job: &Job, is_only: bool) -> Self {
        let obstacle = (check.obstacle)(job, is_only);
        Self { check, obstacle, lane: None, conclusion: None, is_finished: false, stop: None }
    }

    /// The local judge reads no instructions, so it cannot apply a rule.
    pub fn can_go_to(&self, lane: &Lane) -> bool {
        let is_beyond_it =
            lane.is_local() && self.check.wording.is_some() && self.check.shape.is_none();
        self.obstacle.is_none() && !is_beyond_it
    }

    /// Takes a later judge's conclusion. Unless that judge did all it was asked, it can add
    /// findings where there were none, but clears nothing.
    pub fn take(&mut self, job: &Job, sitting: &Sitting<'a>, is_round_whole: bool) {
        self.stop.clone_from(&sitting.stop);
        let Some(mut conclusion) = sitting.conclusion() else { return };
        let adds =
            self.findings().is_empty() && (!self.is_finished || !conclusion.findings.is_empty());
        if adds || (sitting.is_finished() && (is_round_whole || !self.is_finished)) {
            self.lane = Some(sitting.brief.lane).filter(|_| sitting.asked > 0);
            for finding in &mut conclusion.findings {
                finding.judge = self.lane.map(|lane| lane.name().into());
                if let Some(against) = &mut finding.against {
                    against.add_origin(job);
                }
            }
            (self.conclusion, self.is_finished) = (Some(conclusion), sitting.is_finished());
        }
    }

    /// Takes a fallback's conclusion, which adds to what was found before it and clears nothing.
    pub fn add(&mut self, job: &Job, sitting: &Sitting<'a>) {
        let earlier = self.findings().to_vec();
        if sitting.conclusion().is_some() {
            self.conclusion = None;
        }
        self.take(job, sitting, true);
        let Some(Conclusion { findings, .. }) = &mut self.conclusion else { return };
        for old in earlier {
            let is_same = |new: &&mut Finding| new.span == old.span && new.kind == old.kind;
            match findings.iter_mut().find(is_same) {
                Some(new) if new.severity < old.severity => *new = old,
                Some(_) => {}
                None => findings.push(old),
            }
        }
    }

    pub fn findings(&self) -> &[Finding] {
        self.conclusion.as_ref().map_or(&[], |conclusion| &conclusion.findings)
    }

    pub fn at_best(&self, terms: &Terms) -> Verdict {
        let only_screened =
            self.lane.is_some_and(Lane::is_local) && terms.policy.stakes == Stakes::High;
        let is_whole = self.is_finished && self.stop.is_none() && !only_screened;
        let floor = if is_whole { Verdict::Pass } else { Verdict::Review };
        self.conclusion.as_ref().map_or(floor, |conclusion| conclusion.at_best.max(floor))
    }

    pub fn verdict(&self, terms: &Terms) -> Verdict {
        terms.policy.verdict(self.findings(), self.at_best(terms))
    }
}

pub(super) fn verdict(standings: &[Standing], terms: &Terms) -> Verdict {
    standings.iter().map(|standing| standing.verdict(terms)).max().unwrap_or(Verdict::Review)
}

pub(super) fn findings(standings: &[Standing]) -> Vec<Finding> {
    standings.iter().flat_map(Standing::findings).cloned().collect()
}

pub(super) fn wants_regeneration(standings: &[Standing]) -> bool {
    standings.iter().filter_map(|it| it.conclusion.as_ref()).any(|it| it.wants_regeneration)
}

pub(super) fn gravest(standings: &[Standing]) -> Option<Stop> {
    standings
        .iter()
        .rev()
        .filter_map(|it| it.stop.as_ref())
        .max_by_key(|stop| stop.gravity())
        .cloned()
}

/// The highest risk of the checks that a judge did, unless one of those judges gives no score.
fn risk(standings: &[Standing]) -> Option<f64> {
    let judged = standings.iter().filter(|it| it.lane.is_some());
    let risks: Option<Vec<_>> = judged.map(|it| it.conclusion.as_ref()?.risk).collect();
    risks?.into_iter().reduce(f64::max)
}

/// Enters the standings in `report`, which has all else.
pub(super) fn progress(standings: Vec<Standing>, terms: &Terms, mut report: Report) -> Progress {
    let at_best = standings.iter().map(|it| it.at_best(terms)).max().unwrap_or(Verdict::Review);
    report.risk = risk(&standings);
    for standing in standings {
        let check = standing.check.name;
        let is_unable = !standing.is_finished
            && standing.stop.is_none()
            && !standing.can_go_to(terms.first_judge());
        if is_unable {
            let reason = standing.obstacle.unwrap_or("the local judge cannot apply a rule");
            report.skipped.push(Skipped { check, reason: reason.into() });
            continue;
        }
        report.prompts.insert(check, terms.prompt_version(standing.check, standing.lane));
        let unheeded = standing.lane.and_then(|lane| terms.rules.profile.unheeded_by(lane.name()));
        let caveat = standing.conclusion.as_ref().and_then(|it| it.caveat.clone());
        for note in [unheeded, caveat] {
            report.notes.extend(note.filter(|note| !report.notes.contains(note)));
        }
        let Some(Conclusion { findings, result, windows, .. }) = standing.conclusion else {
            continue;
        };
        report.findings.extend(findings);
        report.windowed.extend(windows.into_iter().map(|(source, windows)| Windowed {
            check,
            source,
            windows,
        }));
        if standing.is_finished {
            report.checked.push(check);
            report.results.insert(check, result);
        }
    }
    Progress { report, policy: terms.policy, at_best }
}
