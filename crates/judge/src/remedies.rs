//! Mends a flagged text in rounds, checking each new text again.

use veriqueue_core::checks::Request;
use veriqueue_core::remedy::{Rewrite, note, rollback};
use veriqueue_core::{
    Check, Disposition, Failure, Finding, Reason, Remedy, RemedyRound, Report, Stakes, Task,
    Verdict, sha256_hex,
};

use crate::call::{Caller, Stop};
use crate::judge::Judge;
use crate::pipeline::{Checked, Pipeline};

/// The remedy of the job's profile, if it can do anything about what was found.
pub(crate) fn remedy_for(pipeline: &Pipeline, checked: &Checked) -> Option<Remedy> {
    let remedy = pipeline.profile.remedy.filter(|_| pipeline.stakes != Stakes::High)?;
    let is_needed = !pipeline.verdict(checked).serves() || checked.wants_regeneration();
    let drifts = checked.findings.iter().any(|finding| finding.check == Check::Drift);
    let can_help = match remedy {
        Remedy::Regenerate => !checked.findings.is_empty(),
        Remedy::Rollback | Remedy::Note => drifts,
    };
    // With a check skipped, no text could come out clean.
    (is_needed && can_help && pipeline.skipped.is_empty()).then_some(remedy)
}

pub(crate) struct Mender<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub caller: Caller<'a>,
    pub generator: &'a Judge,
    pub remedy: Remedy,
}

impl Mender<'_> {
    /// Adds the trail to `report`. A failed round ends no job, but an outage still stops it.
    pub async fn mend(&self, checked: &Checked, report: &mut Report) -> Result<(), Stop> {
        report.disposition = Disposition::Quarantined;
        let mut text = self.pipeline.job.text.clone();
        let mut findings = checked.findings.clone();
        for number in 1..=self.pipeline.profile.retries.remedy_rounds {
            let mut round = RemedyRound {
                round: number,
                remedy: self.remedy,
                text: None,
                verdict: Verdict::Review,
                findings: Vec::new(),
                error: None,
            };
            let is_mended = match self.attempt(&text, &findings, checked, &mut round).await {
                Ok(is_mended) => is_mended,
                Err(stop @ (Stop::Dead(_) | Stop::TooLong { .. })) => {
                    round.error = Some(stop.into_failure());
                    false
                }
                Err(stop) => return Err(stop),
            };
            let is_hopeless = round.error.is_some()
                || self.remedy == Remedy::Note
                || (self.remedy == Remedy::Rollback
                    && round.findings.iter().all(|finding| finding.check != Check::Drift));
            text = round.text.clone().unwrap_or_default();
            findings.clone_from(&round.findings);
            report.remedy_rounds.push(round);
            if is_mended {
                report.disposition = Disposition::Regenerated;
                report.revised_text = Some(text);
                break;
            }
            if is_hopeless {
                break;
            }
        }
        Ok(())
    }

    async fn attempt(
        &self,
        text: &str,
        findings: &[Finding],
        original: &Checked,
        round: &mut RemedyRound,
    ) -> Result<bool, Stop> {
        let revised = match self.remedy {
            Remedy::Regenerate => self.regenerate(text, findings, round.round).await?,
            Remedy::Rollback => match rollback(text, findings) {
                Some(rest) => rest,
                None => {
                    let message = "rollback: every sentence drifts, so no text is left";
                    return Err(Stop::Dead(Failure::new(Reason::InvalidJob, message)));
                }
            },
            Remedy::Note => return Ok(self.annotate(original, round)),
        };
        let text_sha256 = sha256_hex(&revised);
        let caller = Caller { text_sha256: &text_sha256, ..self.caller };
        let checked = self.pipeline.check(&caller, &revised).await;
        round.verdict = self.pipeline.verdict(&checked);
        let is_mended = round.verdict.serves() && !checked.wants_regeneration();
        (round.text, round.findings) = (Some(revised), checked.findings);
        checked.stop.map_or(Ok(is_mended), Err)
    }

    /// A note owns up to drift and to nothing else, so the other findings still count.
    fn annotate(&self, checked: &Checked, round: &mut RemedyRound) -> bool {
        round.text = Some(note(&self.pipeline.job.text, &checked.findings));
        let others = checked.findings.iter().filter(|finding| finding.check != Check::Drift);
        round.findings = others.cloned().collect();
        let floors = checked.conclusions.iter().map(|(_, conclusion)| conclusion.at_best);
        let verdicts = round.findings.iter().map(|finding| self.pipeline.verdict_of(finding));
        round.verdict = floors.chain(verdicts).fold(Verdict::Pass, Verdict::max);
        round.verdict.serves()
    }

    async fn regenerate(
        &self,
        text: &str,
        findings: &[Finding],
        round: u32,
    ) -> Result<String, Stop> {
        self.generator.prepare().await.map_err(Stop::Outage)?;
        let prompt = self.pipeline.prompts.get(Task::Regenerate);
        let rewrite = Rewrite { job: self.pipeline.job, text, findings, round };
        let window = self.generator.window();
        if rewrite.material().len() > window.room(prompt) {
            return Err(Stop::dead(
                Reason::TooLarge,
                prompt,
                "the job does not fit the generator's window",
            ));
        }
        let (text_sha256, retry_for) = (sha256_hex(text), self.generator.settings.retry_for);
        let caller =
            Caller { judge: self.generator, text_sha256: &text_sha256, retry_for, ..self.caller };
        let output_cap = window.output_cap().max(2 * rewrite.usual_reply_tokens() as usize);
        caller.ask(prompt, &rewrite, output_cap).await
    }
}
