//! The fleet, through its commands and queues.

mod batch_api;
mod batches;
mod budget;
mod busy_judges;
mod chaos;
mod daily_cap;
mod dead_letters;
mod delivery;
mod events;
mod faults;
mod leases;
mod links;
mod load;
mod outages;
mod own_checks;
mod panics;
mod redaction;
mod replies;
mod shared_sources;
mod stages;
mod submit;
mod thrift;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use veriqueue_testkit::{Call, Gate, ScriptedJudge, ScriptedReply};

/// A judge that answers as `broken` says, until it is mended and finds every text clean.
struct Mendable {
    judge: ScriptedJudge,
    mended: Arc<AtomicBool>,
}

impl Mendable {
    async fn start(broken: impl Fn(&Call) -> ScriptedReply + Send + Sync + 'static) -> Self {
        let mended = Arc::new(AtomicBool::new(false));
        let is_mended = mended.clone();
        let script = move |call: &Call| {
            if is_mended.load(Ordering::SeqCst) { call.clean() } else { broken(call) }
        };
        Self { judge: ScriptedJudge::start(script).await, mended }
    }

    fn mend(&self) {
        self.mended.store(true, Ordering::SeqCst);
    }
}

/// A judge that finds every text clean, but holds its answers until the gate is opened.
pub async fn gated_judge() -> (ScriptedJudge, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    (ScriptedJudge::start(move |call| call.clean().held_by(&held)).await, gate)
}

/// The values of one field, as strings.
pub fn field(items: &[Value], name: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    items
        .iter()
        .map(|item| text(item.pointer(&format!("/{name}")).unwrap_or(&Value::Null)))
        .collect()
}
