//! The crate's front door: settings in, and for each job its terms.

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
use crate::judge::{Judge, Spec};
use crate::local::LocalJudge;
use crate::outcome::{Choice, Outcome};
use crate::prompts::Prompts;
use crate::settings::{EngineSettings, SettingsError};
use crate::supervisor::Supervisor;
use crate::terms::{DEFAULT_PROFILE, MissingSetting, ResolvedSettings, Rules, Terms};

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
        // This fails only when a provider is installed already, which is as good.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but every client here uses it"
        )]
        rustls::crypto::ring::default_provider().install_default().ok();
        validation::validate(&settings)?;
        let vendors =
            PROVIDERS.iter().flat_map(|w| [w.vendor().key_variable, w.vendor().url_variable]);
        let names =
            vendors.chain(settings.judges.values().filter_map(|j| j.key_variable.as_deref()));
        let variables = names
            .filter_map(|name| Some((name.to_owned(), variable(name)?.trim().to_owned())))
            .filter(|(_, value)| !value.is_empty())
            .collect();

        let EngineSettings { judge, prompts, judges, profiles, checks, limits, probe_interval } =
            settings;
        let prompts = Prompts::load(prompts.as_deref(), &checks)?;
        let probing = Probing {
            prompt: prompts.get(Check::CONTRADICTION.as_str()).expect("it is built in").clone(),
            interval: probe_interval.unwrap_or(Duration::from_secs(5)),
            changes: watch::Sender::new(()),
        };
        let written = profiles.into_iter().map(|(name, profile)| (name, profile, true));
        let profiles =
            [(DEFAULT_PROFILE.into(), Default::default(), false)].into_iter().chain(written);
        let profiles = profiles.map(|(name, profile, is_written)| {
            (name, Rules { prompts: prompts.for_profile(&profile, &checks), profile, is_written })
        });
        let (default_judge, profiles) =
            (judge.unwrap_or_else(|| "local".into()), profiles.collect());
        Ok(Self {
            resolved: ResolvedSettings {
                default_judge,
                profiles,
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

    /// The terms of a job that names nothing itself, once the choice is found to be good.
    pub fn validate(&self, choice: &Choice) -> Result<Terms<'_>, SettingsError> {
        choice.judge.as_deref().map(Spec::parse).transpose()?;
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
        let unheeded = |name: &str| {
            let terms = self.validate(&Choice { judge: None, profile: Some(name.into()) }).ok()?;
            let ignored = terms
                .rules
                .profile
                .unheeded_by(terms.judges().find(|it| it.name() == judge)?.name())?;
            Some(format!("profiles.{name}: {ignored}"))
        };
        self.profiles().filter_map(unheeded).collect()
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
        self.clients
            .write()
            .expect("no panic holds this lock")
            .entry(judge.into())
            .or_insert_with(new)
            .clone()
    }

    /// Every client that has been used.
    pub fn clients(&self) -> Vec<Arc<JudgeClient>> {
        self.clients.read().expect("no panic holds this lock").values().cloned().collect()
    }

    /// The clients of the judges that have a `daily_usd`.
    pub fn capped_clients(&self) -> Vec<Arc<JudgeClient>> {
        let capped = self.judge_settings.iter().filter(|(_, it)| it.daily_usd.is_some());
        let clients = capped.map(|(judge, _)| self.client(judge));
        clients.filter(|client| client.daily_usd().is_some()).collect()
    }

    /// Changes whenever a client is paused or goes on.
    pub fn watch_clients(&self) -> watch::Receiver<()> {
        self.probing.changes.subscribe()
    }
}
