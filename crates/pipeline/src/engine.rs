//! The crate's entry point. It holds the settings and the judges' clients, and gives each job its
//! terms.

mod blame;
mod estimate;
mod grade;
mod preview;
mod validation;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, RwLock};
use std::time::Duration;

pub use estimate::Estimate;
pub use grade::GradeError;
pub use preview::ShownRequest;
use tokio::sync::watch;
use veriqueue_checks::Registry;
use veriqueue_model::{Check, Failure, Job, Reason, Report};
use veriqueue_providers::{JudgeSettings, PROVIDERS, Variables};

use crate::client::{JudgeClient, Probing};
use crate::judge::Judge;
use crate::judge_name::JudgeName;
use crate::local_judge::LocalJudge;
use crate::outcome::{Choice, Outcome};
use crate::prompts::Prompts;
use crate::settings::{EngineSettings, Profile, SettingsError};
use crate::supervisor::Supervisor;
use crate::terms::{DEFAULT_PROFILE, MissingSetting, ResolvedProfile, ResolvedSettings, Terms};

const DEFAULT_PROBE_INTERVAL: Duration = Duration::from_secs(5);

/// Share one in a process, since it has each judge's client.
pub struct Engine {
    resolved: ResolvedSettings,
    judge_settings: BTreeMap<String, JudgeSettings>,
    variables: Variables,
    local: Option<Arc<dyn LocalJudge>>,
    probing: Arc<Probing>,
    clients: RwLock<HashMap<String, Arc<JudgeClient>>>,
}

impl Engine {
    /// Reads the vendors' variables from the environment.
    pub fn new(
        settings: EngineSettings,
        local: Option<Arc<dyn LocalJudge>>,
    ) -> Result<Self, SettingsError> {
        Self::with_variables(settings, local, |name| std::env::var(name).ok())
    }

    pub fn with_variables(
        settings: EngineSettings,
        local: Option<Arc<dyn LocalJudge>>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        validation::validate(&settings)?;
        let variables = read_variables(&settings, variable);
        let EngineSettings { judge, prompts, judges, profiles, checks, limits, probe_interval } =
            settings;
        let prompts = Prompts::load(prompts.as_deref(), &checks)?;
        let probing = Probing {
            prompt: prompts.get(Check::CONTRADICTION.as_str()).expect("it is built in").clone(),
            interval: probe_interval.unwrap_or(DEFAULT_PROBE_INTERVAL),
            changes: watch::Sender::new(()),
        };
        let mut resolved_profiles = BTreeMap::new();
        let implicit = ResolvedProfile {
            profile: Profile::default(),
            prompts: prompts.clone(),
            is_written: false,
        };
        resolved_profiles.insert(DEFAULT_PROFILE.into(), implicit);
        for (name, profile) in profiles {
            let prompts = prompts.for_profile(&profile, &checks);
            resolved_profiles.insert(name, ResolvedProfile { profile, prompts, is_written: true });
        }
        Ok(Self {
            resolved: ResolvedSettings {
                default_judge: judge.unwrap_or_else(|| "local".into()),
                profiles: resolved_profiles,
                checks,
                most_calls: limits.calls_per_job,
            },
            judge_settings: judges,
            probing: probing.into(),
            clients: RwLock::default(),
            variables,
            local,
        })
    }

    pub fn terms(&self, job: &Job, choice: &Choice) -> Result<Terms<'_>, MissingSetting> {
        self.resolved.terms(job, choice, |judge| self.client(judge))
    }

    /// Checks that the settings have the chosen judge and profile, and gives the terms of a job
    /// that names nothing itself.
    pub fn validate(&self, choice: &Choice) -> Result<Terms<'_>, SettingsError> {
        if let Some(judge) = &choice.judge {
            JudgeName::parse(judge)?;
        }
        self.terms(&Job::default(), choice).map_err(|missing| SettingsError(missing.message))
    }

    /// A job that needs what these settings lack is dead.
    pub async fn run(&self, job: &Job, choice: &Choice, supervisor: &dyn Supervisor) -> Outcome {
        match self.terms(job, choice) {
            Ok(terms) => terms.run(job, supervisor).await,
            Err(missing) => {
                let report = Report::dead(job, Failure::new(Reason::InvalidJob, missing.message));
                let profile = choice.profile.clone().or(job.profile.clone());
                Outcome::Finished(Report { profile, ..report }.into())
            }
        }
    }

    /// The judge that would be asked first, unless these settings lack what the job needs.
    pub fn first_judge(&self, job: &Job, choice: &Choice) -> Option<String> {
        Some(self.terms(job, choice).ok()?.first_judge().name().into())
    }

    /// A judge that may be asked under this choice and has no known price.
    pub fn unpriced(&self, choice: &Choice) -> Option<String> {
        self.validate(choice).ok()?.unpriced().map(Into::into)
    }

    /// The judge that jobs keep when they are run again under `profile`, having had the `judge` and
    /// `old_profile` given. Only a profile that names a judge changes it: falling back to the default
    /// could send texts to a provider that they were kept from.
    pub fn kept_judge(
        &self,
        judge: Option<&str>,
        old_profile: Option<&str>,
        profile: Option<&str>,
    ) -> Option<String> {
        let named_by = |profile| self.resolved.profiles.get(profile)?.profile.judge.as_deref();
        let kept = match profile {
            None => judge,
            Some(profile) if named_by(profile).is_some() => None,
            Some(_) => judge.or(named_by(old_profile.unwrap_or(DEFAULT_PROFILE))),
        };
        kept.map(Into::into)
    }

    /// The judge and profile of a job whose replay has `asked` for others than its batch's.
    pub fn choice_of_replay(&self, job: &Job, of_batch: &Choice, asked: &Choice) -> Choice {
        let old_profile = of_batch.profile.as_deref().or(job.profile.as_deref());
        let kept =
            self.kept_judge(of_batch.judge.as_deref(), old_profile, asked.profile.as_deref());
        Choice {
            judge: asked.judge.clone().or(kept),
            profile: asked.profile.clone().or(of_batch.profile.clone()),
        }
    }

    pub fn has_fallbacks(&self) -> bool {
        self.resolved.profiles.values().any(|rules| !rules.profile.fallback.is_empty())
    }

    pub fn default_judge(&self) -> &str {
        &self.resolved.default_judge
    }

    pub fn profiles(&self) -> impl Iterator<Item = &str> {
        self.resolved.profiles.keys().map(String::as_str)
    }

    pub fn checks(&self) -> &Arc<Registry> {
        &self.resolved.checks
    }

    /// The default judge, and each model that a profile names.
    pub fn judges_in_use(&self) -> BTreeSet<&str> {
        let of_profiles = self.resolved.profiles.values().flat_map(|rules| rules.profile.judges());
        of_profiles.map(String::as_str).chain([self.default_judge()]).collect()
    }

    /// For each profile that `judge` may run and whose rules it cannot follow, what it ignores.
    pub fn unheeded_rules(&self, judge: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        for name in self.profiles() {
            let choice = Choice { judge: None, profile: Some(name.into()) };
            if let Ok(terms) = self.validate(&choice)
                && terms.judges().any(|client| client.name() == judge)
                && let Some(ignored) = terms.rules.profile.rules_ignored_by(judge)
            {
                warnings.push(format!("profiles.{name}: {ignored}"));
            }
        }
        warnings
    }

    pub fn client(&self, judge: &str) -> Arc<JudgeClient> {
        if let Some(client) = self.clients.read().expect("no panic holds this lock").get(judge) {
            return client.clone();
        }
        let settings = self.judge_settings.get(judge).cloned().unwrap_or_default();
        let new = || {
            let judge = Judge::new(judge, settings, &self.variables, self.local.clone());
            Arc::new(JudgeClient::new(judge, self.probing.clone()))
        };
        let mut clients = self.clients.write().expect("no panic holds this lock");
        clients.entry(judge.into()).or_insert_with(new).clone()
    }

    /// Every client that has been used.
    pub fn clients(&self) -> Vec<Arc<JudgeClient>> {
        self.clients.read().expect("no panic holds this lock").values().cloned().collect()
    }

    /// The clients of the judges that have a `daily_usd`.
    pub fn capped_clients(&self) -> Vec<Arc<JudgeClient>> {
        let capped =
            self.judge_settings.iter().filter(|(_, settings)| settings.daily_usd.is_some());
        let clients = capped.map(|(judge, _)| self.client(judge));
        clients.filter(|client| client.daily_usd().is_some()).collect()
    }

    /// Changes whenever a client is paused or resumes.
    pub fn watch_clients(&self) -> watch::Receiver<()> {
        self.probing.changes.subscribe()
    }
}

/// The variables that hold a key or an address. One that is blank counts as not set.
fn read_variables(
    settings: &EngineSettings,
    variable: impl Fn(&str) -> Option<String>,
) -> Variables {
    let mut names = Vec::new();
    for provider in PROVIDERS {
        let vendor = provider.vendor();
        names.extend([vendor.key_variable, vendor.url_variable]);
    }
    names.extend(settings.judges.values().filter_map(|judge| judge.key_variable.as_deref()));

    let mut variables = Variables::new();
    for name in names {
        if let Some(value) = variable(name)
            && !value.trim().is_empty()
        {
            variables.insert(name.into(), value.trim().into());
        }
    }
    variables
}
