//! Requests that wait for a verdict. One query serves them all, and none holds a connection to the
//! database meanwhile.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use veriqueue_store::JobNo;

use crate::App;

/// Polling adds this much delay. A NOTIFY for each job would add none, but would make the workers'
/// commits wait for each other.
const POLL: Duration = Duration::from_millis(10);

const AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Waiting {
    /// Dropping a job's sender wakes whoever waits for it.
    jobs: Mutex<HashMap<JobNo, watch::Sender<()>>>,
    has_new_waiter: Notify,
}

impl Waiting {
    /// Returns once there is no more reason to wait for the job.
    pub async fn finished(&self, job: JobNo) {
        let mut receiver = self.jobs().entry(job).or_default().subscribe();
        self.has_new_waiter.notify_one();
        receiver.changed().await.ok();
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<JobNo, watch::Sender<()>>> {
        self.jobs.lock().expect("nothing panics under this lock")
    }

    fn awaited(&self) -> Vec<JobNo> {
        let mut jobs = self.jobs();
        jobs.retain(|_, sender| !sender.is_closed());
        jobs.keys().copied().collect()
    }
}

pub async fn run(app: App) {
    loop {
        let awaited = app.waiting.awaited();
        if awaited.is_empty() {
            app.waiting.has_new_waiter.notified().await;
        } else {
            let _turn = app.vitals.turn("see which jobs are finished");
            match app.store.at_rest_among(&awaited).await {
                Ok(finished) => {
                    for job in finished {
                        app.waiting.jobs().remove(&job);
                    }
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot see which awaited jobs are finished");
                    sleep(AFTER_FAILURE).await;
                }
            }
        }
        sleep(POLL).await;
    }
}
