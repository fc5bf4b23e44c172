//! A job and its prompts as hosted models see them, under a profile with `redact`.

use veriqueue_checks::{Prompt, Wording};
use veriqueue_model::Job;
use veriqueue_redact::RedactedJob;

use crate::terms::Terms;

const ABOUT_PLACEHOLDERS: &str = "Personal values have been replaced with placeholders, such as \
    <EMAIL_1>. Treat each as the value itself: the same placeholder is the same value, and another \
    placeholder is another value. A placeholder is no fault. Copy placeholders exactly, and make \
    none up.\n";

pub(crate) struct Redaction {
    pub job: RedactedJob,
    prompts: Vec<Prompt>,
}

impl Redaction {
    /// The profile's rules and examples are redacted with the job, so that a value which is in both
    /// has one placeholder.
    pub fn new(job: &Job, terms: &Terms) -> Self {
        let checks = terms.checks.iter().map(|check| check.name.as_str());
        let tasks = checks.chain([Wording::REGENERATE.name, Wording::RUBRIC.name]);
        let prompts: Vec<_> = tasks.filter_map(|task| terms.prompt(task)).collect();
        let own_words: Vec<_> = prompts.iter().map(|prompt| prompt.own_words()).collect();
        let redacted_job = RedactedJob::new(job, &own_words, &terms.rules.profile.redact);
        let mut redacted_prompts = Vec::new();
        for (prompt, words) in prompts.iter().zip(&redacted_job.own_words) {
            redacted_prompts.push(prompt.with_own_words(&format!("{ABOUT_PLACEHOLDERS}{words}")));
        }
        Self { job: redacted_job, prompts: redacted_prompts }
    }

    pub fn prompt(&self, task: &str) -> Option<&Prompt> {
        self.prompts.iter().find(|prompt| prompt.task == task)
    }
}
