//! The terms of one job: its profile, its judges and its checks. They are worked out only here.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use veriqueue_checks::{Definition, Prompt, Registry};
use veriqueue_model::verdict::{Policy, Thresholds};
use veriqueue_model::{Check, Job, sha256_hex};

use crate::client::JudgeClient;
use crate::outcome::{Choice, Outage};
use crate::prompts::Prompts;
use crate::settings::Profile;

pub(crate) const DEFAULT_PROFILE: &str = "default";

/// An error repeats no more of an unknown profile's name than this many bytes.
const LONGEST_SHOWN_NAME: usize = 80;
/// How many hexadecimal digits of a hash make a version.
const VERSION_DIGITS: usize = 12;

/// A profile, ready for use.
pub(crate) struct ResolvedProfile {
    pub profile: Profile,
    pub prompts: Prompts,
    /// False for the default profile where the settings have none, which reports then do not name.
    pub is_written: bool,
}

/// The profile, the judges and the checks that apply to one job.
#[derive(Clone)]
pub struct Terms<'e> {
    pub(crate) rules: &'e ResolvedProfile,
    pub(crate) profile_name: Option<&'e str>,
    pub(crate) policy: Policy,
    pub(crate) checks: Vec<&'e Definition>,
    /// Whether the job or its profile chose the checks, and they are not just the default ones.
    pub(crate) names_checks: bool,
    /// The first judge, and then its fallbacks.
    pub(crate) chain: Vec<Arc<JudgeClient>>,
    pub(crate) second: Option<Arc<JudgeClient>>,
    pub(crate) generator: Option<Arc<JudgeClient>>,
    pub(crate) most_calls: usize,
}

/// What a job needs and these settings do not have.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct MissingSetting {
    pub message: String,
    /// False if another process's settings may have it, as when a batch was accepted with this
    /// name.
    pub is_jobs_fault: bool,
}

/// All that terms are made from.
pub(crate) struct ResolvedSettings {
    pub default_judge: String,
    pub profiles: BTreeMap<String, ResolvedProfile>,
    pub checks: Arc<Registry>,
    pub most_calls: usize,
}

impl ResolvedSettings {
    /// The profile is the chosen one, else the job's, else the default. The judge is the chosen
    /// one, else the profile's, else the default.
    pub fn terms(
        &self,
        job: &Job,
        choice: &Choice,
        client: impl Fn(&str) -> Arc<JudgeClient>,
    ) -> Result<Terms<'_>, MissingSetting> {
        let named = choice.profile.as_deref().or(job.profile.as_deref());
        let wanted_profile = named.unwrap_or(DEFAULT_PROFILE);
        let Some((name, rules)) = self.profiles.get_key_value(wanted_profile) else {
            let message = self.no_such_profile(wanted_profile);
            return Err(MissingSetting { message, is_jobs_fault: choice.profile.is_none() });
        };
        let profile = &rules.profile;
        let wanted = job.checks.as_ref().or(profile.checks.as_ref());
        for check in wanted.into_iter().flatten() {
            if let Err(fault) = self.checks.get(*check) {
                let message = format!("the check {fault}");
                return Err(MissingSetting { message, is_jobs_fault: false });
            }
        }
        let applies = |check: &&Definition| match wanted {
            Some(wanted) => wanted.contains(&check.name),
            None => (check.by_default)(job),
        };
        let first = choice.judge.as_ref().or(profile.judge.as_ref()).unwrap_or(&self.default_judge);
        let fallbacks = profile.fallback.iter().filter(|judge| *judge != first);
        Ok(Terms {
            rules,
            profile_name: (named.is_some() || rules.is_written).then_some(name),
            policy: Policy {
                thresholds: profile.thresholds,
                stakes: profile.stakes.max(job.stakes.unwrap_or_default()),
            },
            checks: self.checks.iter().filter(applies).collect(),
            names_checks: wanted.is_some(),
            chain: [first].into_iter().chain(fallbacks).map(|judge| client(judge)).collect(),
            second: profile.escalate.as_ref().map(|escalation| client(&escalation.judge)),
            generator: profile.generator.as_deref().map(&client),
            most_calls: self.most_calls,
        })
    }

    fn no_such_profile(&self, name: &str) -> String {
        let shown = name[..name.floor_char_boundary(LONGEST_SHOWN_NAME)].escape_debug();
        let known = Vec::from_iter(self.profiles.keys().map(String::as_str)).join(", ");
        format!("there is no profile `{shown}`; the settings have {known}")
    }
}

impl Terms<'_> {
    pub fn first_judge(&self) -> &Arc<JudgeClient> {
        &self.chain[0]
    }

    /// Every judge that may be asked about the text.
    pub fn judges(&self) -> impl Iterator<Item = &Arc<JudgeClient>> {
        self.chain.iter().chain(&self.second)
    }

    /// Whether `client` is shown placeholders in place of personal values.
    pub(crate) fn redacts_for(&self, client: &JudgeClient) -> bool {
        !self.rules.profile.redact.is_empty() && !client.is_local()
    }

    pub fn escalates(&self) -> bool {
        self.second.is_some()
    }

    /// Prepares the first judge, or else the first fallback that can be, and then the second judge.
    pub async fn prepare(&self) -> Result<(), Outage> {
        let mut prepared = self.first_judge().prepare().await;
        for fallback in &self.chain[1..] {
            if prepared.is_err() && fallback.prepare().await.is_ok() {
                prepared = Ok(());
            }
        }
        match &self.second {
            Some(second) if prepared.is_ok() => second.prepare().await,
            _ => prepared,
        }
    }

    /// Whether the first judge or one of its fallbacks is not paused.
    pub fn has_open_judge(&self) -> bool {
        self.chain.iter().any(|client| client.paused().is_none())
    }

    /// Whether a judge that is not paused would be asked in this one's place.
    pub(crate) fn can_do_without(&self, judge: &str) -> bool {
        self.chain.iter().any(|client| client.name() == judge) && self.has_open_judge()
    }

    /// A judge that may be asked and has no known price, which no budget can allow.
    pub fn unpriced(&self) -> Option<&str> {
        self.judges().find(|client| !client.is_priced()).map(|client| client.name())
    }

    pub fn profile_name(&self) -> &str {
        self.profile_name.unwrap_or(DEFAULT_PROFILE)
    }

    /// The share of passes that a person also reviews.
    pub fn review_sample(&self) -> f64 {
        self.rules.profile.review_sample
    }

    /// Whether the profile names its checks, and none of them reads the evidence.
    pub fn needs_no_evidence(&self) -> bool {
        self.rules.profile.checks.is_some()
            && self.checks.iter().all(|check| check.shape != Some(Check::GROUNDING))
    }

    pub(crate) fn prompt(&self, task: &str) -> Option<&Prompt> {
        self.rules.prompts.get(task)
    }

    /// What a report gives under `prompts` for a check that `client` answered. It leaves out the
    /// profile's additions. A local judge's is known only once it is prepared.
    pub fn prompt_version(&self, check: &Definition, client: Option<&JudgeClient>) -> String {
        match (self.prompt(check.name.as_str()), client) {
            (None, _) => sha256_hex(&check.own_words)[..VERSION_DIGITS].into(),
            (Some(prompt), Some(client)) if client.is_local() => {
                client.judge.prompt_version(prompt).into()
            }
            (Some(prompt), _) => prompt.version.split('+').next().unwrap_or_default().into(),
        }
    }

    /// A hash of the settings that decide the verdict.
    pub fn version(&self) -> String {
        let usual = Check::USUAL
            .map(|check| self.prompt(check.as_str()).map(|prompt| prompt.version.clone()));
        self.hash(usual.into_iter().flatten().collect())
    }

    /// What each earlier release gave as [`Self::version`] under the same settings.
    pub fn released_versions(&self) -> Vec<String> {
        self.rules.prompts.released_versions().into_iter().map(|usual| self.hash(usual)).collect()
    }

    fn hash(&self, usual_prompt_versions: Vec<String>) -> String {
        let mut parts = usual_prompt_versions;
        let profile = &self.rules.profile;
        for check in self.checks.iter().filter(|check| !Check::USUAL.contains(&check.name)) {
            let prompt = self.prompt(check.name.as_str()).map(|prompt| &prompt.version);
            parts.push(json!([check.name, check.severity, check.own_words, prompt]).to_string());
        }
        parts.extend(profile.escalate.as_ref().map(|escalation| json!(escalation).to_string()));
        let Thresholds { minor, major, critical, risk } = profile.thresholds;
        parts.extend(risk.map(|risk| risk.to_string()));
        parts.extend(profile.redact.iter().map(|rule| rule.written.to_string()));
        let rules = json!([profile.stakes, profile.checks, [minor, major, critical], parts]);
        sha256_hex(rules.to_string())[..VERSION_DIGITS].into()
    }
}
