//! The worker's services, each by itself. Those that write do so to a real database.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use uuid::Uuid;
use veriqueue_broker::{Body, Death, Envelope, Queue};
use veriqueue_input::Reader;
use veriqueue_metrics::Metrics;
use veriqueue_model::{Priority, Reason};
use veriqueue_store::{Claim, RunRow, Store};
use veriqueue_testkit::TestDatabase;

use crate::claims::{ClaimOutcome, ClaimRequest, Claims};
use crate::feeder::Feeder;
use crate::group::{Grouper, Task};
use crate::message::Route;
use crate::slots::Slots;

struct Fixture {
    database: TestDatabase,
    store: Store,
    leased_until: watch::Sender<Instant>,
}

impl Fixture {
    async fn new() -> Self {
        let database = TestDatabase::create().await;
        let store = Store::connect_worker(database.url.as_str()).await.unwrap();
        store.migrate().await.unwrap();
        let leased_until = watch::Sender::new(Instant::now() + Duration::from_secs(3600));
        Self { database, store, leased_until }
    }

    /// Has a new worker claim these as one group.
    async fn claim(&self, group: Vec<ClaimRequest>) -> Vec<ClaimOutcome> {
        let claims = Arc::new(Claims {
            worker: Uuid::now_v7(),
            leased_until: self.leased_until.subscribe(),
            store: self.store.clone(),
            metrics: Arc::new(Metrics::new()),
            feeder: Arc::new(Feeder::new(8)),
        });
        claims.claim_group(group).await
    }

    async fn new_job(&self, id: &str) -> Box<Claim> {
        match self.claim(vec![message(id)]).await.remove(0) {
            ClaimOutcome::New(claim) => claim,
            _ => panic!("{id} is not new"),
        }
    }
}

fn message(id: &str) -> ClaimRequest {
    let bytes = format!(r#"{{"id": "{id}", "text": "It left."}}"#).into_bytes();
    let body = Body { bytes, is_gzip: false, has_task_header: false };
    let route = Route::new(Queue::Jobs, Envelope::default());
    ClaimRequest::Arrival(route.arrival(body, &Reader::default()).into())
}

fn stored(claim: &Claim) -> ClaimRequest {
    ClaimRequest::Stored { number: claim.run.job, bytes: 0 }
}

fn names(outcomes: &[ClaimOutcome]) -> Vec<&'static str> {
    let name = |outcome: &ClaimOutcome| match outcome {
        ClaimOutcome::New(_) => "new",
        ClaimOutcome::Known(_) => "known",
        ClaimOutcome::NothingToRun => "nothing",
        ClaimOutcome::Refused => "refused",
    };
    outcomes.iter().map(name).collect()
}

#[tokio::test]
async fn of_several_messages_for_one_job_in_a_group_only_the_first_runs_it() {
    let fixture = Fixture::new().await;
    let old = fixture.new_job("old").await;
    fixture.store.rescue().await.unwrap();

    let group = vec![message("new"), stored(&old), message("new"), message("old"), stored(&old)];
    let outcomes = fixture.claim(group).await;

    assert_eq!(names(&outcomes), ["new", "known", "nothing", "nothing", "nothing"]);
}

#[tokio::test]
async fn two_workers_that_get_the_same_messages_in_opposite_orders_run_each_job_once() {
    let fixture = Fixture::new().await;
    let first = fixture.claim(vec![message("a"), message("b")]);
    let second = fixture.claim(vec![message("b"), message("a")]);

    let (first, second) = fixture.database.race("LOCK TABLE jobs", first, second).await;

    let mut outcomes = [names(&first), names(&second)];
    outcomes.sort();
    assert_eq!(outcomes, [["new", "new"], ["nothing", "nothing"]]);
}

#[tokio::test]
async fn a_worker_whose_lease_has_run_out_claims_nothing_until_it_is_renewed() {
    let fixture = Fixture::new().await;
    let renewed = fixture.leased_until.send_replace(Instant::now());
    let claiming = fixture.claim(vec![message("a")]);
    let renewing = async {
        // A round trip of its own gives the claim time to go ahead, if it is going to.
        fixture.store.ping().await.unwrap();
        assert_eq!(fixture.database.count("SELECT count(*) FROM jobs").await, 0);
        fixture.leased_until.send_replace(renewed);
    };

    let (outcomes, ()) = tokio::join!(claiming, renewing);

    assert_eq!(names(&outcomes), ["new"]);
}

#[tokio::test]
async fn a_job_that_the_database_refuses_does_not_hold_up_its_group() {
    let fixture = Fixture::new().await;
    let refuse = "ALTER TABLE jobs ADD CHECK (id <> 'bad');";
    fixture.database.execute(refuse).await;

    let outcomes = fixture.claim(vec![message("a"), message("bad"), message("b")]).await;

    assert_eq!(names(&outcomes), ["new", "nothing", "new"]);
    assert_eq!(fixture.database.count("SELECT count(*) FROM dead_letters").await, 1);
}

#[tokio::test]
async fn a_suspect_waits_until_it_is_alone_and_then_keeps_bulk_jobs_out() {
    let usual = Fixture::new().await.new_job("a").await.run;
    let mut suspect = usual.clone();
    suspect.crashes = RunRow::CRASHES_TO_SUSPECT + 1;
    let slots = Slots::new(8, 2);

    let usual_room = slots.room_for(&usual).await;
    assert!(slots.room_for(&suspect).now_or_never().is_none());
    drop(usual_room);
    let room = slots.room_for(&suspect).await;
    assert!(slots.is_alone_in(&room));
    assert!(slots.room_for(&usual).now_or_never().is_none());

    let mut interactive = usual.clone();
    interactive.priority = Priority::Interactive;
    let _beside_it = slots.room_for(&interactive).await;
    assert!(!slots.is_alone_in(&room));
}

#[tokio::test]
async fn requests_that_come_while_a_group_is_handled_form_the_next_groups_by_size() {
    // Each request is a size in MiB, and is answered with its whole group.
    let gate = Arc::new(Semaphore::new(0));
    let handle = |gate: Arc<Semaphore>, group: Vec<usize>| async move {
        drop(gate.acquire().await);
        vec![group.clone(); group.len()]
    };
    let bytes = |mebibytes: &usize| mebibytes << 20;
    let task = Task { name: "test", bytes, interval: Duration::ZERO };
    let grouper = Grouper::start(task, &Arc::new(Metrics::new()), &gate, handle);

    let mut answers = vec![grouper.tell(1).await];
    tokio::task::yield_now().await;
    for mebibytes in [3, 4, 20, 2] {
        answers.push(grouper.tell(mebibytes).await);
    }
    gate.add_permits(1);

    let groups: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
    assert_eq!(groups, [vec![1], vec![3, 4], vec![3, 4], vec![20], vec![2]]);
}

#[tokio::test(start_paused = true)]
async fn requests_wait_for_company_only_within_the_interval_after_a_group() {
    let interval = Duration::from_secs(1);
    let handle = |(), group: Vec<u8>| async move { vec![group.clone(); group.len()] };
    let grouper =
        Grouper::start(Task::small("test", interval), &Arc::new(Metrics::new()), &(), handle);
    let start = Instant::now();

    assert_eq!(grouper.ask(1).await, [1]);
    assert_eq!(start.elapsed(), Duration::ZERO);

    let second = grouper.tell(2).await;
    tokio::time::advance(interval / 2).await;
    assert_eq!(grouper.ask(3).await, [2, 3]);
    assert_eq!(second.await.unwrap(), [2, 3]);
    assert_eq!(start.elapsed(), interval);

    tokio::time::advance(2 * interval).await;
    assert_eq!(grouper.ask(4).await, [4]);
    assert_eq!(start.elapsed(), 3 * interval);
}

#[test]
fn only_on_the_queue_of_returned_messages_does_a_death_count() {
    let route = |queue| {
        let death = Death { queue: Queue::Interactive.name().into(), reason: "expired".into() };
        Route::new(queue, Envelope { death: Some(death), ..Envelope::default() })
    };

    assert_eq!(route(Queue::Returned).priority(), Priority::Interactive);
    assert_eq!(route(Queue::Returned).failure().unwrap().reason, Reason::Expired);
    assert_eq!(route(Queue::Jobs).priority(), Priority::Bulk);
    assert_eq!(route(Queue::Jobs).failure(), None);
}
