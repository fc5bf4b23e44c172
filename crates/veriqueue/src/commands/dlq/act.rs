//! Replaying and discarding dead letters.

use anyhow::ensure;
use serde_json::json;
use veriqueue_store::{LetterFilter, Replay, Store};

use super::read::name;
use super::{Pages, Target};
use crate::output::{Listing, actor};
use crate::render::harmless;

/// The letters that are open now; a job that dies again meanwhile is not replayed twice.
async fn pages(store: &Store, target: Target) -> anyhow::Result<Pages> {
    let mut pages = Pages::new(target.chosen);
    for id in &target.ids {
        let one = LetterFilter { ids: vec![id.clone()], ..pages.filter.clone() };
        let found = store.letters(&one, None, i64::MAX).await?;
        ensure!(!found.is_empty(), "there is no open dead letter `{}`", harmless(id));
        let ambiguous = found.iter().any(|letter| letter.batch != found[0].batch);
        ensure!(
            !ambiguous,
            "several batches have a dead letter for `{}`; give --batch",
            harmless(id)
        );
    }
    pages.filter.ids = target.ids;
    pages.filter.until = Some(store.now().await?);
    Ok(pages)
}

pub async fn replay(
    store: &Store,
    target: Target,
    how: &Replay,
    listing: Listing,
) -> anyhow::Result<()> {
    let mut pages = pages(store, target).await?;
    let (mut replayed, mut not_replayed) = (0, 0);
    while let Some(page) = pages.next(store).await? {
        for (letter, answer) in page.iter().zip(store.replay(&page, how, &actor()).await?) {
            let Err(why) = answer else {
                replayed += 1;
                continue;
            };
            not_replayed += 1;
            let refusal = json!({ "letter": letter.letter, "batch": letter.batch, "id": letter.id, "why_not": why });
            listing.print(&refusal, |_| {
                format!("cannot replay {} {}: {why}", letter.letter, name(letter))
            })?;
        }
    }
    let summary =
        json!({ "replayed": replayed, "not_replayed": not_replayed, "dry_run": how.dry_run });
    listing.print(&summary, |_| match how.dry_run {
        true => format!("Would replay {replayed}; {not_replayed} cannot be."),
        false => format!("Replayed {replayed}; {not_replayed} could not be."),
    })?;
    Ok(())
}

pub async fn discard(store: &Store, target: Target, listing: Listing) -> anyhow::Result<()> {
    let (dry_run, mut discarded) = (target.dry_run, 0);
    let mut pages = pages(store, target).await?;
    while let Some(page) = pages.next(store).await? {
        let ids: Vec<_> = page.iter().map(|letter| letter.letter).collect();
        discarded += if dry_run { ids.len() as u64 } else { store.discard(&ids, &actor()).await? };
    }
    let verb = if dry_run { "Would discard" } else { "Discarded" };
    let summary = json!({ "discarded": discarded, "dry_run": dry_run });
    Ok(listing.print(&summary, |_| format!("{verb} {discarded}."))?)
}
