//! Begins a round's checks or its rewrite. This is where a hosted model gets the redacted job.

use veriqueue_checks::remedy::Rewrite;
use veriqueue_checks::{Subject, Wording};
use veriqueue_model::sha256_hex;
use veriqueue_redact::{PlanOutput, RedactedText};

use super::check_run::{CallSettings, CheckRun, MakePlan};
use super::check_state::CheckState;
use super::{Round, Run};
use crate::client::JudgeClient;
use crate::redaction::Redaction;

impl<'a> Run<'a> {
    /// Begins a round of the checks at these positions, except those that their judge cannot do.
    pub(super) fn begin_checks(
        &mut self,
        round: Round,
        checks: impl IntoIterator<Item = usize>,
        client_for: impl Fn(&CheckState<'a>) -> &'a JudgeClient,
    ) {
        self.round = round;
        for at in checks {
            let state = &self.states[at];
            let client = client_for(state);
            if state.can_go_to(client) {
                self.check_runs.push(self.check_run(at, client));
            }
        }
    }

    fn check_run(&self, position: usize, client: &'a JudgeClient) -> CheckRun<'a> {
        let check = self.states[position].check;
        let subject = Subject {
            job: self.job,
            text: self.latest_text(),
            stakes: self.terms.policy.stakes,
            segments_per_call: client.judge.settings.segments_per_call,
            needs_support: self.terms.names_checks || self.job.has_retrieval(),
            holding_risk: self.terms.policy.thresholds.holding_risk(),
        };
        let task = check.name.as_str();
        let mut settings = CallSettings { shape: check.shape, ..self.call_settings(client, task) };
        // A pattern asks no model, and must see the values that it looks for.
        let redaction = check.wording.and_then(|_| self.redaction_for(client));
        let make_plan: MakePlan = match redaction {
            None if client.is_local() => Box::new(move |_| check.begin_local(subject)),
            None => Box::new(move |room| check.begin(subject, room)),
            Some((redaction, text)) => {
                settings.prompt = redaction.prompt(task);
                let subject = Subject { job: &redaction.job.job, text: &text.text, ..subject };
                Box::new(move |room| {
                    let plan = check.begin(subject, room)?;
                    Ok(redaction.job.restoring(plan, text, PlanOutput::Findings))
                })
            }
        };
        CheckRun::new(position, settings, make_plan)
    }

    pub(super) fn begin_rewrite(&mut self) {
        let remedy = self.remedy.as_ref().expect("only a remedy rewrites");
        let generator = self.terms.generator.as_ref().expect("the settings name a generator");
        let rewrite = Rewrite {
            job: self.job,
            text: remedy.text,
            findings: remedy.findings.clone(),
            round: remedy.round(),
        };
        let task = Wording::REGENERATE.name;
        let mut settings = self.call_settings(generator, task);
        let make_plan: MakePlan = match self.redaction_for(generator) {
            None => Box::new(move |room| rewrite.clone().begin(room)),
            Some((redaction, text)) => {
                settings.prompt = redaction.prompt(task);
                let rewrite = Rewrite {
                    job: &redaction.job.job,
                    text: &text.text,
                    findings: redaction.job.findings(&rewrite.findings, text),
                    round: rewrite.round,
                };
                Box::new(move |room| {
                    let plan = rewrite.clone().begin(room)?;
                    Ok(redaction.job.restoring(plan, text, PlanOutput::Rewrite))
                })
            }
        };
        self.round = Round::Rewriting;
        self.check_runs.push(CheckRun::new(0, settings, make_plan));
    }

    fn latest_text(&self) -> &'a str {
        self.remedy.as_ref().map_or(&self.job.text, |remedy| remedy.text)
    }

    /// The redacted job and its latest text. `None` if `client` may see them as they are.
    fn redaction_for(&self, client: &JudgeClient) -> Option<(&'a Redaction, &'a RedactedText)> {
        if !self.terms.redacts_for(client) {
            return None;
        }
        let redact = || Box::new(Redaction::new(self.job, self.terms));
        let redaction = self.arena.redaction.get_or_init(redact);
        let text = redaction.job.text(self.latest_text());
        Some((redaction, self.arena.redacted_texts.push(text)))
    }

    fn call_settings(&self, client: &'a JudgeClient, task: &str) -> CallSettings<'a> {
        let text_sha256 = match &self.remedy {
            Some(remedy) => sha256_hex(remedy.text),
            None => self.report.text_sha256.clone(),
        };
        CallSettings {
            client,
            prompt: self.terms.prompt(task),
            shape: None,
            retries: self.terms.rules.profile.retries,
            text_sha256,
        }
    }
}
