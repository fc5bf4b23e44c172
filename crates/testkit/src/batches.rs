//! The stand-in's batch interfaces. A batch runs its items through the script when it is next
//! looked at, and gives their results in reverse.

pub(crate) mod routes;
mod views;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use serde_json::Value;

use crate::{Gate, Provider};

/// What the batches need of the server that they are part of.
pub(crate) trait Host: Sync {
    fn batches(&self) -> &Batches;

    /// Has the script answer one request of a batch. Gives the status and the body.
    fn run_item(&self, target: &str, body: &Value) -> (u16, Value);
}

/// A point in the life of a batch at which the stand-in can fall silent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// The file is stored.
    Uploaded,
    /// The request to create it has come, and is lost.
    Creating,
    Created,
    /// Its results are asked for.
    Collecting,
    Deleting,
}

#[derive(Default)]
pub struct Batches(Mutex<BatchesState>);

#[derive(Default)]
struct BatchesState {
    files: BTreeMap<String, File>,
    batches: Vec<Batch>,
    files_made: usize,
    is_held: bool,
    is_absent: bool,
    misses_next: bool,
    most_queued: Option<usize>,
    turned_down: usize,
    to_expire: usize,
    to_lose: usize,
    refusal: Option<CreationRefusal>,
    /// The query of each request for the list.
    listings: Vec<String>,
    /// The step at which to fall silent, and a gate that is opened on reaching it.
    silence: Option<(Step, Gate)>,
    slow_creation: Option<SlowCreation>,
}

/// The error with which one vendor refuses to create batches.
struct CreationRefusal {
    provider: Provider,
    status: u16,
    message: String,
}

struct SlowCreation {
    /// Opened when the request comes.
    reached: Gate,
    /// The request then waits for this.
    release: Gate,
}

struct File {
    name: String,
    content: String,
}

struct Batch {
    id: String,
    provider: Provider,
    name: Value,
    /// Where a normal call would go.
    target: String,
    size: usize,
    /// Each request's id and body.
    items: Vec<(String, Value)>,
    results: Vec<ItemResult>,
    phase: Phase,
    /// The ids of the files, which only OpenAI has.
    input_file: Option<String>,
    output_file: Option<String>,
    error_file: Option<String>,
    is_deleted: bool,
    is_old: bool,
}

#[derive(Debug)]
struct ItemResult {
    id: String,
    /// The status and the body, unless the item never ran.
    response: Option<(u16, Value)>,
}

impl ItemResult {
    fn succeeded(&self) -> bool {
        matches!(self.response, Some((200, _)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    Done,
    Expired,
    Cancelled,
    OverLimit,
}

impl Batches {
    fn state(&self) -> MutexGuard<'_, BatchesState> {
        self.0.lock().expect("no panic")
    }

    /// While they are held, batches stay in progress.
    pub fn hold(&self, is_held: bool) {
        self.state().is_held = is_held;
    }

    /// Answers 404, as a server without the interface does.
    pub fn remove_interface(&self) {
        self.state().is_absent = true;
    }

    /// Answers the next request with a 404, as a gateway may.
    pub fn miss_once(&self) {
        self.state().misses_next = true;
    }

    /// Turns down a batch that would put more than this many items in the queue.
    pub fn limit_queue(&self, items: usize) {
        self.state().most_queued = Some(items);
    }

    /// So many of the next batches expire, with half of their items done; at Gemini, with none.
    pub fn expire(&self, batches: usize) {
        self.state().to_expire = batches;
    }

    /// So many of the next batches run and are billed, but then cannot be found.
    pub fn lose(&self, batches: usize) {
        self.state().to_lose = batches;
    }

    /// From now on, one vendor refuses to create batches; with `None`, none does.
    pub fn refuse(&self, refusal: Option<(Provider, u16, &str)>) {
        self.state().refusal = refusal.map(|(provider, status, message)| CreationRefusal {
            provider,
            status,
            message: message.into(),
        });
    }

    /// Runs the batches that are in progress, though nobody looks at them.
    pub(crate) fn run_all(&self, host: &dyn Host) {
        let mut state = self.state();
        for at in 0..state.batches.len() {
            state.advance(at, host);
        }
    }

    /// Keeps the next request to create a batch waiting, and creates it once `gate` is opened, whether
    /// or not its client is still there. The future returns once the request has come.
    pub fn create_slowly(&self, gate: &Gate) -> impl Future<Output = ()> + use<> {
        let reached = Gate::default();
        self.state().slow_creation =
            Some(SlowCreation { reached: reached.clone(), release: gate.clone() });
        async move { reached.passed().await }
    }

    /// Never answers the next request that reaches `step`. The future returns once one has.
    pub fn fall_silent(&self, step: Step) -> impl Future<Output = ()> + use<> {
        let reached = Gate::default();
        self.state().silence = Some((step, reached.clone()));
        async move { reached.passed().await }
    }

    /// Adds so many empty batches that were made years ago.
    pub fn add_old(&self, provider: Provider, count: usize) {
        let mut state = self.state();
        for _ in 0..count {
            let at = state.create(provider, Value::Null, String::new(), Vec::new()).expect("room");
            state.batches[at].is_old = true;
        }
    }

    /// The query of each request for the list of batches.
    pub fn listings(&self) -> Vec<String> {
        self.state().listings.clone()
    }

    /// How many have been accepted in all.
    pub fn created(&self) -> usize {
        self.state().batches.iter().filter(|batch| batch.phase != Phase::OverLimit).count()
    }

    pub fn turned_down(&self) -> usize {
        self.state().turned_down
    }

    /// The items of the batches that are in progress.
    pub fn queued(&self) -> usize {
        self.state().queued()
    }

    /// All that the provider still holds of requests and replies.
    pub fn stored(&self) -> String {
        let state = self.state();
        let mut stored: String = state.files.values().map(|file| file.content.as_str()).collect();
        // OpenAI keeps them only in files.
        for batch in &state.batches {
            if batch.provider != Provider::OpenAi && !batch.is_deleted {
                stored += &format!("{:?}{:?}", batch.items, batch.results);
            }
        }
        stored
    }

    /// Never returns if the stand-in is to fall silent at this step.
    async fn reach(&self, step: Step) {
        let silence = self.state().silence.take_if(|(at, _)| *at == step);
        if let Some((_, reached)) = silence {
            reached.open();
            std::future::pending().await
        }
    }
}

impl BatchesState {
    fn queued(&self) -> usize {
        self.batches.iter().filter(|batch| batch.phase == Phase::Open).map(|batch| batch.size).sum()
    }

    fn add_file(&mut self, name: &str, content: String) -> String {
        self.files_made += 1;
        let id = format!("file-{}", self.files_made);
        self.files.insert(id.clone(), File { name: name.into(), content });
        id
    }

    /// Gives the batch's position, or `None` if the queue is full and the vendor says so at once.
    fn create(
        &mut self,
        provider: Provider,
        name: Value,
        target: String,
        items: Vec<(String, Value)>,
    ) -> Option<usize> {
        let is_full = self.most_queued.is_some_and(|most| self.queued() + items.len() > most);
        self.turned_down += usize::from(is_full);
        if is_full && provider != Provider::OpenAi {
            return None;
        }
        self.batches.push(Batch {
            id: format!("batch_{}", self.batches.len()),
            phase: if is_full { Phase::OverLimit } else { Phase::Open },
            size: items.len(),
            results: Vec::new(),
            input_file: None,
            output_file: None,
            error_file: None,
            is_deleted: false,
            is_old: false,
            provider,
            name,
            target,
            items,
        });
        Some(self.batches.len() - 1)
    }

    /// Runs a batch to its end, if it is open and not held.
    fn advance(&mut self, at: usize, host: &dyn Host) {
        if self.batches[at].phase == Phase::Open && !self.is_held {
            let phase = if self.to_expire > 0 { Phase::Expired } else { Phase::Done };
            self.to_expire = self.to_expire.saturating_sub(1);
            self.end(at, phase, host);
            self.batches[at].is_deleted = self.to_lose > 0;
            self.to_lose = self.to_lose.saturating_sub(1);
        }
    }

    fn end(&mut self, at: usize, phase: Phase, host: &dyn Host) {
        let batch = &mut self.batches[at];
        let finished = match (phase, batch.provider) {
            (Phase::Done, _) => batch.size,
            (_, Provider::Gemini) => 0,
            _ => batch.size / 2,
        };
        for (number, (id, body)) in batch.items.iter().enumerate() {
            let response = (number < finished).then(|| host.run_item(&batch.target, body));
            batch.results.push(ItemResult { id: id.clone(), response });
        }
        batch.results.reverse();
        batch.phase = phase;
        if batch.provider == Provider::OpenAi {
            let outputs = batch.result_lines(ItemResult::succeeded);
            let errors = batch.result_lines(|result| !result.succeeded());
            self.batches[at].output_file = self.add_results_file(outputs);
            self.batches[at].error_file = self.add_results_file(errors);
        }
    }

    fn add_results_file(&mut self, lines: String) -> Option<String> {
        if lines.is_empty() { None } else { Some(self.add_file("results.jsonl", lines)) }
    }
}
