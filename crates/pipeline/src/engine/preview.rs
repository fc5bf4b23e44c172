//! The requests that hosted judges would get about a job. Nothing is sent.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use veriqueue_model::Job;

use crate::client::JudgeClient;
use crate::outcome::{Delay, Outage};
use crate::run::{Arena, Run, Step};
use crate::terms::Terms;

#[derive(Debug, Serialize)]
pub struct ShownRequest {
    pub judge: String,
    pub check: String,
    /// As the provider would get it. The key is in a header, and so is not here.
    pub body: Value,
}

impl Terms<'_> {
    /// For each hosted judge that may be asked, its first requests if it were asked about every check.
    pub async fn shown_requests(&self, job: &Job) -> Result<Vec<ShownRequest>, Outage> {
        let mut shown = Vec::new();
        for client in self.judges().filter(|client| !client.is_local()) {
            if client.judge.hosted().is_none() {
                // The judge could not be set up, and preparing it gives the reason.
                client.prepare().await?;
            }
            shown.extend(self.first_requests(job, client));
        }
        Ok(shown)
    }

    fn first_requests(&self, job: &Job, client: &Arc<JudgeClient>) -> Vec<ShownRequest> {
        let Some(hosted) = client.judge.hosted() else { return Vec::new() };
        let terms = Terms { chain: vec![client.clone()], second: None, ..self.clone() };
        let arena = Arena::default();
        let mut run = Run::new(job, &terms, &arena);
        let mut shown = Vec::new();
        while let Step::Ask(pending_calls) = run.step() {
            for pending in pending_calls {
                let body = hosted.body(pending.ask.query(), hosted.params(None));
                shown.push(ShownRequest {
                    judge: client.name().into(),
                    check: pending.ask.prompt.task.clone(),
                    body: serde_json::from_str(&body).expect("a body is JSON"),
                });
                run.take_reply(pending, Err(Delay::Deferred.into()));
            }
        }
        shown
    }
}
