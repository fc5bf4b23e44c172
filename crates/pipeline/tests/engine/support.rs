//! Runs one job, and holds every run to the rules that no case may break.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use veriqueue_checks::{OwnCheck, Registry};
use veriqueue_model::{CacheKey, CallRecord, CallResult, Job, Limits, Report, Span, State};
use veriqueue_pipeline::{
    Choice, Delay, Engine, EngineSettings, Outcome, PlannedCall, Profile, ReplyOrigin, RunEvent,
    Supervisor,
};
use veriqueue_providers::JudgeSettings;
use veriqueue_testkit::{Call, KEY, Provider, ScriptedJudge, ScriptedReply};

pub const FREE: &str = "Returns are always free.";
pub const COSTS: &str = "A return label costs $6.";

pub fn returns() -> Value {
    json!({"text": format!("{FREE} {COSTS}")})
}

pub fn found() -> Value {
    Call::contradiction_json(FREE, COSTS, "critical")
}

pub fn clean() -> Value {
    json!({"contradictions": [], "overall_consistency_score": 1, "summary": "Fine."})
}

/// A job as it is stored, except that its evidence may be a plain string or a list of them.
pub fn job(json: &Value) -> Job {
    let mut json = json.clone();
    if let Some(evidence) = json.get_mut("evidence") {
        let sources = evidence.as_array().cloned().unwrap_or_else(|| vec![evidence.clone()]);
        let stored =
            |source: Value| if source.is_string() { json!({"text": source}) } else { source };
        *evidence = sources.into_iter().map(stored).collect();
    }
    Job::stored(json.to_string().as_bytes()).unwrap()
}

/// `toml` has tables of the settings, and `[judge]` for the settings of `judge`.
pub fn settings(judge: &str, toml: &str) -> EngineSettings {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct File {
        judge: JudgeSettings,
        judges: BTreeMap<String, JudgeSettings>,
        profiles: BTreeMap<String, Profile>,
        checks: BTreeMap<String, OwnCheck>,
        limits: Limits,
    }
    let File { judge: judge_settings, mut judges, profiles, checks, limits } =
        toml::from_str(toml).unwrap();
    judges.insert(judge.into(), judge_settings);
    let judge = Some(judge.into());
    let checks = Registry::new(&checks).unwrap().into();
    EngineSettings { judge, judges, profiles, checks, limits, ..EngineSettings::default() }
}

/// A supervisor with a cache and an audit trail.
#[derive(Default)]
pub struct Ledger {
    pub cache: Mutex<HashMap<CacheKey, String>>,
    pub records: Mutex<Vec<CallRecord>>,
    pub admits_at_most: Option<usize>,
    admitted: AtomicUsize,
    settled: AtomicUsize,
}

#[async_trait]
impl Supervisor for Ledger {
    async fn recall(&self, key: CacheKey) -> Option<String> {
        self.cache.lock().unwrap().get(&key).cloned()
    }

    async fn admit(&self, _: PlannedCall<'_>) -> Result<(), Delay> {
        let one_more = |n| self.admits_at_most.is_none_or(|most| n < most).then_some(n + 1);
        let admitted = self.admitted.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more);
        admitted.map(drop).map_err(|_| Delay::Halted)
    }

    async fn record(&self, event: RunEvent) {
        let RunEvent::Call(record, origin) = event else { return };
        self.settled.fetch_add(matches!(origin, ReplyOrigin::Call { .. }).into(), Ordering::SeqCst);
        self.cache.lock().unwrap().extend(record.cache_key.zip(record.reply.clone()));
        self.records.lock().unwrap().push(*record);
    }
}

pub struct Bench {
    pub judge: ScriptedJudge,
    pub engine: Engine,
    pub ledger: Ledger,
}

impl Bench {
    pub fn new(judge: ScriptedJudge, settings: EngineSettings) -> Self {
        let engine = Engine::with_variables(settings, None, |name| judge.variable(name)).unwrap();
        Self { judge, engine, ledger: Ledger::default() }
    }

    pub async fn scripted(
        toml: &str,
        script: impl Fn(&Call) -> ScriptedReply + Send + Sync + 'static,
    ) -> Self {
        Self::new(ScriptedJudge::start(script).await, settings(Provider::OpenAi.judge(), toml))
    }

    pub async fn sequence(provider: Provider, toml: &str, replies: &[ScriptedReply]) -> Self {
        Self::new(ScriptedJudge::sequence(replies.to_vec()).await, settings(provider.judge(), toml))
    }

    pub async fn run(&self, json: &Value) -> Outcome {
        let job = job(json);
        let outcome = self.engine.run(&job, &Choice::default(), &self.ledger).await;
        let Ledger { admitted, settled, records, .. } = &self.ledger;
        assert_eq!(admitted.load(Ordering::SeqCst), settled.load(Ordering::SeqCst));
        assert!(!format!("{outcome:?}{records:?}").contains(KEY));
        let report = match &outcome {
            Outcome::Finished(report) => report,
            Outcome::Suspended(_, progress) => &progress.report,
        };
        assert!(report.state == State::Done || !(report.serve || report.verdict.serves()));
        assert!(report.error.as_ref().is_none_or(|error| !error.message.contains(FREE)));
        for finding in &report.findings {
            assert_slices(&job.text, &finding.span);
            if let Some(against) = &finding.against {
                assert_slices(against.source_text(&job).unwrap(), &against.span);
            }
        }
        outcome
    }

    pub async fn report(&self, json: &Value) -> Report {
        match self.run(json).await {
            Outcome::Finished(report) => *report,
            other => panic!("the job did not finish: {other:?}"),
        }
    }

    /// How the job ended, then how each call did: `block: invalid valid`.
    pub async fn story(&self, json: &Value) -> String {
        let ending = match self.run(json).await {
            Outcome::Finished(report) => {
                report.error.map_or(report.verdict.to_string(), |it| it.reason.to_string())
            }
            Outcome::Suspended(Delay::Unavailable(_), _) => "try later".into(),
            Outcome::Suspended(Delay::Outage(outage) | Delay::Paused(outage), _) => {
                format!("{:?}", outage.kind)
            }
            Outcome::Suspended(Delay::Halted | Delay::Deferred, _) => "halted".into(),
        };
        let records = std::mem::take(&mut *self.ledger.records.lock().unwrap());
        let results: Vec<_> =
            records.iter().map(|record| CallResult::as_str(record.result)).collect();
        format!("{ending}: {}", results.join(" "))
    }
}

fn assert_slices(source: &str, span: &Span) {
    assert_eq!(source.chars().take(span.end).skip(span.start).collect::<String>(), span.text);
}

/// Each case is a name, the judge's replies, and the story that must follow on every provider's format.
pub async fn on_every_provider(
    toml: &str,
    job: &Value,
    cases: &[(&str, Vec<ScriptedReply>, &str)],
) {
    let runs = cases.iter().flat_map(|case| Provider::ALL.map(|provider| (provider, case)));
    let runs = runs.map(|(provider, (name, replies, story))| async move {
        let bench = Bench::sequence(provider, toml, replies).await;
        assert_eq!(bench.story(job).await, *story, "{name}, on {provider:?}");
    });
    futures::future::join_all(runs).await;
}
