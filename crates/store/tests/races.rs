//! Every accepted job ends once, whoever else is at it. Each race is forced, in both of its orders
//! where the two sides differ.

use std::time::Duration;

use serde_json::json;
use uuid::Uuid;
use veriqueue_model::verdict::{Fate, Progress, decide};
use veriqueue_model::{
    CallRecord, CallResult, Check, Decision, Job, Report, State, Tokens, Verdict,
};
use veriqueue_store::{
    Admission, Arrival, CallToAudit, Claim, Ending, ErasureSubject, Lease, ReplyTo, Ruling, Store,
    StoreError, Write,
};
use veriqueue_testkit::TestDatabase;

const LOCK_THE_RUN: &str = "SELECT FROM runs FOR UPDATE";
const ENDINGS: &str = "SELECT count(*) FROM events WHERE routing_key LIKE 'job.%'";

/// A migrated database with one waiting job, whose number is 1.
struct Fixture {
    database: TestDatabase,
    store: Store,
}

impl Fixture {
    async fn new() -> Self {
        let database = TestDatabase::create().await;
        let store = Store::connect(database.url.as_str()).await.unwrap();
        store.migrate().await.unwrap();
        store.admit(&[&arrival("a")], None).await.unwrap();
        Self { database, store }
    }

    /// Tries to claim the job for a new worker.
    async fn claim(&self) -> Option<Claim> {
        self.store.claim(&[1], Lease::new(Uuid::now_v7())).await.unwrap().pop()
    }

    /// Commits a call that quotes the text, and a pass. Says whether that ended the job.
    async fn finish(&self, claim: &Claim) -> bool {
        let call = Write::Call(Box::new(CallToAudit::new(claim, call_record(), None)));
        let ending = Ending::new(&claim.run, &claim.job, pass(&claim.job), false);
        let ending = Write::End(Box::new(ending));
        let events = self.store.commit(&[&call, &ending], Duration::ZERO).await.unwrap();
        events[1].is_some()
    }

    /// Races a worker's commit against `rival`, and says whether the commit ended the job.
    async fn commit_against(&self, rival: impl Future, commit_is_first: bool) -> bool {
        let claim = self.claim().await.unwrap();
        let commit = self.finish(&claim);
        match commit_is_first {
            true => self.database.race(LOCK_THE_RUN, commit, rival).await.0,
            false => self.database.race(LOCK_THE_RUN, rival, commit).await.1,
        }
    }

    async fn state(&self) -> State {
        self.store.job_status(&job("a").key()).await.unwrap().unwrap().state
    }
}

fn job(id: &str) -> Job {
    Job {
        id: id.into(),
        batch: "b".into(),
        text: "The secret is out.".into(),
        metadata: Some(json!({ "topic": "secret" })),
        ..Job::default()
    }
}

fn arrival(id: &str) -> Arrival {
    Arrival::new(job(id).to_json(), Ok(job(id)))
}

fn pass(job: &Job) -> Report {
    let mut progress = Progress { at_best: Verdict::Pass, ..Progress::none(job) };
    progress.report.checked.push(Check::CONTRADICTION);
    decide(progress, Fate::Done)
}

fn call_record() -> CallRecord {
    CallRecord {
        check: "contradiction".into(),
        attempt: 1,
        repair: false,
        judge: "local".into(),
        model: None,
        prompt_version: "1".into(),
        text_sha256: String::new(),
        evidence_sha256: None,
        result: CallResult::Valid,
        errors: Vec::new(),
        latency_ms: 1,
        tokens: Tokens::default(),
        cost_usd: None,
        reply: Some("It says that the secret is out.".into()),
        cache_key: None,
    }
}

#[tokio::test]
async fn of_two_arrivals_of_one_job_the_second_finds_the_first() {
    let Fixture { database, store } = Fixture::new().await;
    let admit = async || store.admit(&[&arrival("new")], None).await.unwrap().remove(0);

    let admissions = database.race("LOCK TABLE jobs", admit(), admit()).await;

    match admissions {
        (Admission::Queued(new), Admission::Known(known, None))
        | (Admission::Known(known, None), Admission::Queued(new)) => assert_eq!(new, known),
        other => panic!("{other:?}"),
    }
    assert_eq!(database.count("SELECT count(*) FROM runs").await, 2);
}

#[tokio::test]
async fn of_two_workers_that_claim_a_job_only_the_first_gets_it() {
    let fixture = Fixture::new().await;

    let (first, second) =
        fixture.database.race(LOCK_THE_RUN, fixture.claim(), fixture.claim()).await;

    assert!(first.is_some());
    assert!(second.is_none());
}

#[tokio::test]
async fn a_worker_that_was_given_up_for_dead_cannot_end_the_job_but_its_call_is_audited() {
    let fixture = Fixture::new().await;
    let stale = fixture.claim().await.unwrap();
    assert_eq!(fixture.store.rescue().await.unwrap(), 1);
    let fresh = fixture.claim().await.unwrap();
    let held = fixture.store.still_held(&[stale.run.clone(), fresh.run.clone()]).await.unwrap();
    assert_eq!(held, [false, true]);

    let ended =
        fixture.database.race(LOCK_THE_RUN, fixture.finish(&stale), fixture.finish(&fresh)).await;

    assert_eq!(ended, (false, true));
    assert_eq!(fixture.database.count(ENDINGS).await, 1);
    assert_eq!(fixture.database.count("SELECT count(*) FROM calls").await, 2);
}

#[tokio::test]
async fn a_commit_that_is_sent_again_while_the_first_is_under_way_ends_the_job_once() {
    let fixture = Fixture::new().await;
    let claim = fixture.claim().await.unwrap();

    let ended =
        fixture.database.race(LOCK_THE_RUN, fixture.finish(&claim), fixture.finish(&claim)).await;

    assert_eq!(ended, (true, false));
    assert_eq!(fixture.database.count(ENDINGS).await, 1);
}

#[tokio::test]
async fn a_cancel_and_a_commit_make_one_ending() {
    for (commit_is_first, state) in [(true, State::Done), (false, State::Cancelled)] {
        let fixture = Fixture::new().await;
        let cancel = async { fixture.store.cancel_batch("b", "ann").await.unwrap() };

        assert_eq!(fixture.commit_against(cancel, commit_is_first).await, commit_is_first);

        assert_eq!(fixture.state().await, state);
        assert_eq!(fixture.database.count(ENDINGS).await, 1);
        assert_eq!(fixture.store.batch("b").await.unwrap().counts.total, 1);
    }
}

#[tokio::test]
async fn an_erasure_and_a_commit_leave_no_text() {
    let copies = "
        SELECT count(*) FROM (
            SELECT encode(body, 'escape') FROM jobs UNION ALL SELECT encode(reply, 'escape') FROM replies
            UNION ALL SELECT report::text FROM reports UNION ALL SELECT body::text FROM events
        ) AS stored (text) WHERE text LIKE '%secret%'";
    for (commit_is_first, state) in [(true, State::Done), (false, State::Cancelled)] {
        let fixture = Fixture::new().await;
        let subject = ErasureSubject::Id { id: "a", batch: None };
        let erase = async { fixture.store.erase(subject, "ann", false).await.unwrap() };

        assert_eq!(fixture.commit_against(erase, commit_is_first).await, commit_is_first);

        assert_eq!(fixture.state().await, state);
        assert_eq!(fixture.database.count(copies).await, 0);
        assert_eq!(fixture.database.count(ENDINGS).await, 1);
    }
}

#[tokio::test]
async fn a_producer_that_asks_for_an_answer_as_the_job_ends_gets_one() {
    for commit_is_first in [true, false] {
        let fixture = Fixture::new().await;
        let mut repeat = arrival("a");
        repeat.reply_to = Some(ReplyTo { queue: "answers".into(), correlation_id: None });
        let ask = async { fixture.store.admit(&[&repeat], None).await.unwrap() };

        assert!(fixture.commit_against(ask, commit_is_first).await);

        let callbacks = fixture.store.take_callbacks(10, Duration::ZERO).await.unwrap();
        assert_eq!(callbacks.len(), 1);
        assert!(callbacks[0].event.as_ref().unwrap().1.contains("veriqueue.job.done"));
    }
}

#[tokio::test]
async fn of_two_people_who_decide_at_once_the_second_is_told_of_the_first() {
    let fixture = Fixture::new().await;
    fixture.finish(&fixture.claim().await.unwrap()).await;
    let decide = async |decision, actor| {
        let ruling = Ruling { decision, actor, note: None, revision: Some(1) };
        fixture.store.decide(&job("a").key(), &ruling).await
    };
    let reject = decide(Decision::Reject, "ann");
    let approve = decide(Decision::Approve, "bo");

    let (first, second) =
        fixture.database.race("SELECT FROM jobs FOR UPDATE", reject, approve).await;

    assert!(!first.unwrap().serve);
    assert!(matches!(second, Err(StoreError::Conflict(why)) if why.contains("ann chose")));
}
