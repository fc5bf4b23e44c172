//! The liveness probe: a process is unhealthy if a task is stuck, or a service has panicked.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

pub struct Vitals(Mutex<Progress>);

struct Progress {
    /// A task that takes this long counts as stuck.
    patience: Duration,
    /// The tasks under way by number, oldest first.
    tasks: BTreeMap<u64, RunningTask>,
    has_panicked: bool,
}

struct RunningTask {
    name: &'static str,
    began: Instant,
}

/// One piece of a service's work, from its beginning until this is dropped.
pub struct TaskGuard<'a> {
    vitals: &'a Vitals,
    number: u64,
}

impl Default for Vitals {
    fn default() -> Self {
        Self(Mutex::new(Progress {
            patience: DEFAULT_PATIENCE,
            tasks: BTreeMap::new(),
            has_panicked: false,
        }))
    }
}

impl Vitals {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_patience(&self, patience: Duration) {
        self.progress().patience = patience;
    }

    /// Notes that a task has begun. `task` completes the words "it has tried to".
    pub fn turn(&self, task: &'static str) -> TaskGuard<'_> {
        let tasks = &mut self.progress().tasks;
        let number = tasks.last_key_value().map_or(0, |(last, _)| last + 1);
        tasks.insert(number, RunningTask { name: task, began: Instant::now() });
        TaskGuard { vitals: self, number }
    }

    /// Starts every task's clock again. It is for an outage of a server, which no restart would mend.
    pub fn excuse(&self) {
        for task in self.progress().tasks.values_mut() {
            task.began = Instant::now();
        }
    }

    /// Services run for as long as the process does, so one that has ended has panicked.
    pub fn service_ended(&self) {
        self.progress().has_panicked = true;
    }

    /// Why the process should be restarted.
    pub fn fault(&self) -> Option<String> {
        let progress = self.progress();
        if progress.has_panicked {
            return Some("a service has panicked".into());
        }
        let oldest = progress.tasks.values().next()?;
        let taken = oldest.began.elapsed();
        if taken < progress.patience {
            return None;
        }
        Some(format!("it has tried to {} for {} s", oldest.name, taken.as_secs()))
    }
}

impl Drop for TaskGuard<'_> {
    fn drop(&mut self) {
        self.vitals.progress().tasks.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_that_is_too_long_is_a_fault_while_it_lasts_and_a_panic_for_good() {
        let vitals = Vitals::default();
        let first = vitals.turn("commit");
        let second = vitals.turn("feed");
        assert_eq!(vitals.fault(), None);
        vitals.set_patience(Duration::ZERO);
        drop(second);
        assert!(vitals.fault().unwrap().contains("commit"));
        drop(first);
        assert_eq!(vitals.fault(), None);
        vitals.service_ended();
        assert!(vitals.fault().unwrap().contains("panicked"));
    }
}
