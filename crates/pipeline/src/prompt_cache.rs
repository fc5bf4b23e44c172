//! Remembers how requests begin, so that a provider's cache can serve a source that jobs share.
//!
//! Writing to a cache can cost more than not caching, so a source is marked from its second
//! request on. An entry serves nobody until it is written, so that request goes ahead of the rest.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::OwnedMutexGuard;
use veriqueue_checks::leading_evidence;
use veriqueue_model::LONG_EVIDENCE_BYTES;
use veriqueue_providers::{Caching, Params, Query, Site};

/// The shortest-lived caches last five minutes from their last use.
const STAYS_WARM: Duration = Duration::from_secs(270);
/// An entry is there once the reply has begun, which is seldom later than this.
const PATIENCE: Duration = Duration::from_secs(10);
/// OpenAI sends what goes beyond this to machines that lack the entry.
const CALLS_A_MINUTE_ON_A_ROUTE: usize = 15;
const MOST_REMEMBERED: usize = 50_000;

/// What the provider's cache should hold by now, by the hash of a prompt and its evidence.
#[derive(Default)]
pub(crate) struct PromptCache(Mutex<HashMap<u64, Prefix>>);

struct Prefix {
    last_used: Instant,
    minute_began: Instant,
    calls_this_minute: usize,
    /// By route.
    entries: Vec<CacheEntry>,
}

/// Whether the provider has cached a beginning. The call that writes it holds the lock.
#[derive(Clone, Default)]
pub(crate) struct CacheEntry(Arc<tokio::sync::Mutex<bool>>);

impl PromptCache {
    /// Notes a request. It has an entry if its evidence is, or is about to be, in the cache.
    pub fn visit(&self, query: Query, params: Params) -> (Caching, Option<CacheEntry>) {
        let evidence = leading_evidence(query.material);
        let long_evidence = (evidence.len() >= LONG_EVIDENCE_BYTES).then_some(evidence);
        let has_routes = params.cache_hint && params.site == Site::OpenAiOrAzure;
        if long_evidence.is_none() && !has_routes {
            return (Caching::default(), None);
        }
        let mut hasher = DefaultHasher::new();
        (&query.prompt.version, long_evidence).hash(&mut hasher);
        let hash = hasher.finish();
        let now = Instant::now();

        let mut prefixes = self.0.lock().expect("no panic holds this lock");
        if prefixes.len() == MOST_REMEMBERED {
            prefixes.clear();
        }
        let is_warm = prefixes.get(&hash).is_some_and(|known| now - known.last_used < STAYS_WARM);
        let prefix = prefixes.entry(hash).or_insert_with(|| Prefix::new(now));
        if !is_warm {
            *prefix = Prefix::new(now);
        }
        let earlier_calls = prefix.count_call(now);
        let route = if has_routes { earlier_calls / CALLS_A_MINUTE_ON_A_ROUTE } else { 0 };
        let mut caching = Caching { shared_bytes: 0, route: has_routes.then_some((hash, route)) };

        // A provider that takes no hints caches every request, the first one included.
        let is_cached = long_evidence.is_some() && (is_warm || !params.cache_hint);
        if !is_cached {
            return (caching, None);
        }
        if params.cache_hint {
            caching.shared_bytes = evidence.len();
        }
        (caching, Some(prefix.entry(route)))
    }
}

impl Prefix {
    fn new(now: Instant) -> Self {
        Self { last_used: now, minute_began: now, calls_this_minute: 0, entries: Vec::new() }
    }

    /// Returns how many calls came before this one in the current minute.
    fn count_call(&mut self, now: Instant) -> usize {
        if now - self.minute_began > Duration::from_secs(60) {
            self.minute_began = now;
            self.calls_this_minute = 0;
        }
        self.last_used = now;
        self.calls_this_minute += 1;
        self.calls_this_minute - 1
    }

    fn entry(&mut self, route: usize) -> CacheEntry {
        if self.entries.len() <= route {
            self.entries.resize_with(route + 1, CacheEntry::default);
        }
        self.entries[route].clone()
    }
}

impl CacheEntry {
    /// Waits while another call writes the entry. A caller that gets the lock is to write it.
    pub async fn await_writer(self) -> Option<OwnedMutexGuard<bool>> {
        let is_written = tokio::time::timeout(PATIENCE, self.0.lock_owned()).await.ok()?;
        (!*is_written).then_some(is_written)
    }
}
