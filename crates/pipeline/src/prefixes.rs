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

#[derive(Default)]
pub(crate) struct Prefixes(Mutex<HashMap<u64, Prefix>>);

struct Prefix {
    last_used: Instant,
    minute_began: Instant,
    calls_this_minute: usize,
    /// By route.
    entries: Vec<Entry>,
}

/// Whether the provider has cached a beginning. The call that writes it holds the lock.
#[derive(Clone, Default)]
pub(crate) struct Entry(Arc<tokio::sync::Mutex<bool>>);

impl Prefixes {
    /// Notes a request. It has an entry if its evidence is, or is about to be, in the cache.
    pub fn visit(&self, query: Query, params: Params) -> (Caching, Option<Entry>) {
        let evidence =
            Some(leading_evidence(query.material)).filter(|it| it.len() >= LONG_EVIDENCE_BYTES);
        let has_routes = params.cache_hint && params.site == Site::OpenAiOrAzure;
        if evidence.is_none() && !has_routes {
            return Default::default();
        }
        let mut hasher = DefaultHasher::new();
        (&query.prompt.version, evidence).hash(&mut hasher);
        let (hash, now) = (hasher.finish(), Instant::now());

        let mut prefixes = self.0.lock().expect("no panic holds this lock");
        if prefixes.len() == MOST_REMEMBERED {
            prefixes.clear();
        }
        let fresh = || Prefix {
            last_used: now,
            minute_began: now,
            calls_this_minute: 0,
            entries: Vec::new(),
        };
        let is_shared = prefixes.get(&hash).is_some_and(|it| now - it.last_used < STAYS_WARM);
        let prefix = prefixes.entry(hash).or_insert_with(fresh);
        if !is_shared {
            *prefix = fresh();
        } else if now - prefix.minute_began > Duration::from_secs(60) {
            (prefix.minute_began, prefix.calls_this_minute) = (now, 0);
        }
        let route =
            if has_routes { prefix.calls_this_minute / CALLS_A_MINUTE_ON_A_ROUTE } else { 0 };
        (prefix.last_used, prefix.calls_this_minute) = (now, prefix.calls_this_minute + 1);
        let cached = evidence.filter(|_| is_shared || !params.cache_hint);
        let entry = cached.map(|_| {
            prefix.entries.resize_with(prefix.entries.len().max(route + 1), Entry::default);
            prefix.entries[route].clone()
        });
        let shared_bytes = cached.filter(|_| params.cache_hint).map_or(0, str::len);
        (Caching { shared_bytes, route: has_routes.then_some((hash, route)) }, entry)
    }
}

impl Entry {
    /// Waits while another call writes the entry. A caller that gets the lock is to write it.
    pub async fn await_writer(self) -> Option<OwnedMutexGuard<bool>> {
        let is_written = tokio::time::timeout(PATIENCE, self.0.lock_owned()).await.ok()?;
        (!*is_written).then_some(is_written)
    }
}
