//! Replaying and discarding dead letters.

use std::sync::Arc;

use serde_json::json;
use veriqueue_ops::letters::{self, Triage};
use veriqueue_pipeline::Choice;
use veriqueue_store::{Letter, LetterFilter, Store};

use super::TargetArgs;
use super::read::job_name;
use crate::output::{Listing, actor, show_cost};
use crate::settings::Settings;

/// An id that names no letter, or letters of several batches, is a mistake.
async fn triage<'a>(
    store: &'a Store,
    target: TargetArgs,
    actor: &'a str,
) -> anyhow::Result<Triage<'a>> {
    let mut filter = LetterFilter::from(target.selection.filter);
    for id in &target.ids {
        letters::find_among(store, &filter, id).await?;
    }
    filter.ids = target.ids;
    Ok(Triage { store, filter, limit: target.selection.limit, dry_run: target.dry_run, actor })
}

pub async fn replay(
    store: &Store,
    settings: &Settings,
    target: TargetArgs,
    choice: &Choice,
    listing: Listing,
) -> anyhow::Result<()> {
    let engine = Arc::new(settings.engine()?);
    let actor = actor();
    let triage = triage(store, target, &actor).await?;
    let print_skipped = |letter: &Letter, why: &str| {
        let refusal = json!({
            "letter": letter.letter, "batch": letter.batch, "id": letter.id, "why_not": why,
        });
        let line = format!("cannot replay {} {}: {why}", letter.letter, job_name(letter));
        // If the output is broken, printing the summary fails too.
        listing.print(&refusal, |_| line).ok();
    };
    let tally = triage.replay(&engine, &settings.reader(), choice, print_skipped).await?;

    let replayed = tally.affected;
    let not_replayed = tally.matched - replayed;
    let mut summary =
        json!({ "replayed": replayed, "not_replayed": not_replayed, "dry_run": triage.dry_run });
    let mut line = format!("Replayed {replayed}; {not_replayed} could not be.");
    if let Some(estimate) = tally.estimate {
        line = format!(
            "Would replay {replayed}; {not_replayed} cannot be. About {} calls, {}.",
            estimate.calls,
            show_cost(estimate.cost_usd)
        );
        summary["estimate"] = json!(estimate);
    }
    Ok(listing.print(&summary, |_| line)?)
}

pub async fn discard(store: &Store, target: TargetArgs, listing: Listing) -> anyhow::Result<()> {
    let actor = actor();
    let triage = triage(store, target, &actor).await?;
    let discarded = triage.discard().await?.affected;
    let verb = if triage.dry_run { "Would discard" } else { "Discarded" };
    let summary = json!({ "discarded": discarded, "dry_run": triage.dry_run });
    Ok(listing.print(&summary, |_| format!("{verb} {discarded}."))?)
}
