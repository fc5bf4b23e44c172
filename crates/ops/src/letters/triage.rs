//! Replaying and discarding dead letters by filter.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;
use veriqueue_input::Reader;
use veriqueue_pipeline::{Choice, Engine};
use veriqueue_store::{Letter, LetterFilter, LetterStates, Replay, Store};

use super::preview::{self, Preview};
use crate::{OpError, Result};

const PAGE_LETTERS: u64 = 500;

/// Walks a filter's letters a page at a time, oldest first.
pub struct Pages<'a> {
    store: &'a Store,
    filter: LetterFilter,
    after: Option<Uuid>,
    left: u64,
}

impl<'a> Pages<'a> {
    pub fn new(store: &'a Store, filter: LetterFilter, limit: Option<u64>) -> Self {
        Self { store, filter, after: None, left: limit.unwrap_or(u64::MAX) }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Letter>>> {
        let most = self.left.min(PAGE_LETTERS) as i64;
        let page = self.store.letters(&self.filter, self.after, most).await?;
        let Some(last) = page.last() else { return Ok(None) };
        self.after = Some(last.letter);
        self.left -= page.len() as u64;
        Ok(Some(page))
    }
}

/// What was done to the letters, or in a dry run what would be.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Tally {
    pub matched: u64,
    /// How many were replayed or discarded.
    pub affected: u64,
    /// How many of the others could not be replayed, by why.
    pub skipped: BTreeMap<String, u64>,
    /// For the dry run of a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Preview>,
}

/// The open letters that somebody acts on.
pub struct Triage<'a> {
    pub store: &'a Store,
    pub filter: LetterFilter,
    /// Act on no more than this many, oldest first.
    pub limit: Option<u64>,
    /// Only say what would happen.
    pub dry_run: bool,
    pub actor: &'a str,
}

impl Triage<'_> {
    /// Closes the letters. Their jobs stay dead.
    pub async fn discard(&self) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut pages = self.pages().await?;
        while let Some(letters) = pages.next().await? {
            let ids: Vec<_> = letters.iter().map(|letter| letter.letter).collect();
            tally.matched += ids.len() as u64;
            tally.affected += match self.dry_run {
                true => ids.len() as u64,
                false => self.store.discard(&ids, self.actor).await?,
            };
        }
        Ok(tally)
    }

    /// Runs the letters' jobs again. `choice` wins over their batches' judges and profiles.
    /// `on_skip` hears of each letter that cannot be replayed, and why.
    pub async fn replay(
        &self,
        engine: &Arc<Engine>,
        reader: &Reader,
        choice: &Choice,
        mut on_skip: impl FnMut(&Letter, &str),
    ) -> Result<Tally> {
        engine.validate(choice)?;
        let how = Replay {
            judge: choice.judge.clone(),
            profile: choice.profile.clone(),
            reader: reader.clone(),
            dry_run: self.dry_run,
        };
        let mut tally = Tally::default();
        let mut sample = Vec::new();
        let mut pages = self.pages().await?;
        while let Some(letters) = pages.next().await? {
            tally.matched += letters.len() as u64;
            let answers = self.store.replay(&letters, &how, self.actor).await?;
            for (letter, answer) in letters.into_iter().zip(answers) {
                if let Err(why) = answer {
                    on_skip(&letter, &why);
                    *tally.skipped.entry(why).or_default() += 1;
                    continue;
                }
                tally.affected += 1;
                if sample.len() < preview::PRICED_LETTERS {
                    sample.push(letter);
                }
            }
        }
        if self.dry_run {
            let of_sample = preview::price(self.store, engine, reader, choice, &sample).await?;
            let scale = tally.affected as f64 / sample.len().max(1) as f64;
            tally.estimate = Some(of_sample.scaled(scale));
        }
        Ok(tally)
    }

    async fn pages(&self) -> Result<Pages<'_>> {
        if self.filter.states != LetterStates::Open {
            return Err(OpError::invalid(
                "an action takes no `state`: it reaches only open letters",
            ));
        }
        // A replayed job may die again. Without an end, its new letter would be replayed too.
        let now = self.store.now().await?;
        let until = self.filter.until.map_or(now, |until| until.min(now));
        let filter = LetterFilter { until: Some(until), ..self.filter.clone() };
        Ok(Pages::new(self.store, filter, self.limit))
    }
}
