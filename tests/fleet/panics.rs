//! A worker in this process, because only a judge of the test's own can be made to panic.

use std::sync::Arc;

use async_trait::async_trait;
use veriqueue_broker::Broker;
use veriqueue_checks::{Assessment, Case};
use veriqueue_metrics::Metrics;
use veriqueue_model::{Check, Priority};
use veriqueue_pipeline::{Engine, LocalJudge};
use veriqueue_worker::Shutdown;

use super::field;
use crate::support::{Fleet, Servers, job};

struct Brittle;

#[async_trait]
impl LocalJudge for Brittle {
    async fn load(&self, _: Option<&str>) -> Result<String, String> {
        Ok("brittle".into())
    }

    async fn assess(
        &self,
        _: Option<&str>,
        _: Check,
        case: Case,
        _: Priority,
    ) -> Result<Assessment, String> {
        assert!(!case.text.contains("cursed"), "this panic is the test's own");
        Ok(Assessment::default())
    }
}

#[tokio::test]
async fn a_job_that_panics_is_poison_and_its_worker_goes_on() {
    let fleet = Fleet::on(&Servers::shared()).await;
    fleet.submit(&[job("before"), job("cursed"), job("after")], "").await;
    let engine = Engine::new(Default::default(), Some(Arc::new(Brittle))).unwrap();
    let servers = veriqueue_worker::Servers {
        database_url: fleet.env["DATABASE_URL"].clone(),
        broker: Broker::new(&fleet.env["AMQP_URL"]).unwrap(),
    };
    let metrics = Arc::new(Metrics::new());
    let shutdown = Shutdown::default();
    let stop = shutdown.stop.clone();
    let settings = Default::default();
    let limits = Default::default();
    let worker =
        veriqueue_worker::run("test".into(), settings, limits, servers, engine, metrics, shutdown);
    let worker = tokio::spawn(worker);

    assert_eq!(field(&fleet.reports(3).await, "error/reason"), ["null", "poison", "null"]);
    stop.cancel();
    worker.await.unwrap().unwrap();
}
