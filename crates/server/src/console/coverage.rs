//! What an action on dead letters would reach, and what would keep a replay from ending well.

use std::collections::BTreeSet;

use veriqueue_ops::letters::Preview;
use veriqueue_store::{Cause, JudgeOutage, Letter, LetterFilter, Result, Store};

use super::session::Viewer;

/// A preview lists this many causes, and this many batches.
const LISTED: usize = 8;

pub struct Coverage {
    /// The letter, if there is just one.
    pub only: Option<Letter>,
    pub causes: Vec<Cause>,
    /// The letters of the causes that are not listed.
    pub other_letters: i64,
    pub batches: Vec<String>,
    pub has_more_batches: bool,
}

impl Coverage {
    pub async fn of(store: &Store, filter: &LetterFilter) -> Result<Self> {
        let mut letters = store.letters(filter, None, 2).await?;
        let only = if letters.len() == 1 { letters.pop() } else { None };
        let mut causes = store.letter_causes(filter).await?;
        let other_letters = causes.iter().skip(LISTED).map(|cause| cause.count).sum();
        causes.truncate(LISTED);
        let mut batches = store.batches_with_letters(filter, LISTED as i64 + 1).await?;
        let has_more_batches = batches.len() > LISTED;
        batches.truncate(LISTED);
        Ok(Self { only, causes, other_letters, batches, has_more_batches })
    }
}

#[derive(Default)]
pub struct Obstacles {
    pub has_no_worker: bool,
    pub paused_judges: Vec<JudgeOutage>,
    pub missing_profiles: BTreeSet<String>,
}

impl Obstacles {
    /// What may keep any job waiting.
    pub async fn of_fleet(store: &Store, viewer: &Viewer) -> Result<Self> {
        // A confined token sees no worker, whether or not there is one.
        let has_no_worker = viewer.sees_the_fleet() && store.workers().await?.is_empty();
        Ok(Self { has_no_worker, paused_judges: store.outages().await?, ..Self::default() })
    }

    /// Only what concerns the jobs of this estimate.
    pub async fn of_replay(store: &Store, viewer: &Viewer, estimate: &Preview) -> Result<Self> {
        let mut obstacles = Self::of_fleet(store, viewer).await?;
        obstacles.paused_judges.retain(|outage| estimate.judges.contains(&outage.judge));
        obstacles.missing_profiles.clone_from(&estimate.missing_profiles);
        Ok(obstacles)
    }
}
