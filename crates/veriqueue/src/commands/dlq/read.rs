//! Looking at dead letters.

use std::io::Write;

use anyhow::Context;
use veriqueue_ops::letters::{self, LetterDetail, Pages};
use veriqueue_store::{Letter, LetterFilter, LetterState, LetterStates, Store};

use crate::commands::show::describe_call;
use crate::output::{Listing, show_time};
use crate::render::harmless;

/// How much of what came is shown to a person; `--raw` and `--json` give it all.
const SHOWN_CHARACTERS: usize = 2000;

pub async fn summary(store: &Store, filter: LetterFilter, listing: Listing) -> anyhow::Result<()> {
    let causes = store.letter_causes(&filter).await?;
    listing.remark(match causes.is_empty() {
        true => "There are no open dead letters.".into(),
        false => format!(
            "{:>7}  {:<17}  {:<20}  {:<20}  error",
            "count", "reason", "first seen", "last seen"
        ),
    })?;
    for cause in &causes {
        listing.print(cause, |cause| {
            let (first, last) = (show_time(cause.first_seen), show_time(cause.last_seen));
            let (count, reason) = (cause.count, cause.reason.as_str());
            format!("{count:>7}  {reason:<17}  {first}  {last}  {}", harmless(&cause.cause))
        })?;
    }
    Ok(())
}

pub async fn list(mut pages: Pages<'_>, listing: Listing) -> anyhow::Result<()> {
    while let Some(page) = pages.next().await? {
        page.iter().try_for_each(|letter| listing.print(letter, describe))?;
    }
    Ok(())
}

pub fn name(letter: &Letter) -> String {
    let key = letter.batch.as_ref().zip(letter.id.as_ref());
    harmless(&key.map_or("(no job)".into(), |(batch, id)| format!("{batch}/{id}")))
}

fn describe(letter: &Letter) -> String {
    let Letter { letter: id, reason, state, .. } = letter;
    let closed = if *state == LetterState::Open { String::new() } else { format!(" [{state}]") };
    let (time, message) = (show_time(letter.created_at), harmless(&letter.message));
    format!("{id} {time} {}{closed} {reason}: {message}{}", name(letter), harmless(&sequel(letter)))
}

/// Who closed a letter, when, and what followed.
fn sequel(letter: &Letter) -> String {
    let Some(time) = letter.closed_at.map(show_time) else { return String::new() };
    let closing = match letter.closed_as.as_ref().zip(letter.closed_by.as_ref()) {
        Some((action, actor)) => format!("{action} by {actor}"),
        None => "submitted again".into(),
    };
    let copy = letter.copy_batch.as_ref().zip(letter.copy_id.as_ref());
    let job = copy.map_or("its job".into(), |(batch, id)| format!("{batch}/{id}"));
    let outcome = letter.outcome.as_ref().map(|outcome| format!("; {job} is now {outcome}"));
    format!(" ({closing} at {time}{})", outcome.unwrap_or_default())
}

pub async fn show(
    store: &Store,
    id: &str,
    batch: Option<String>,
    raw: bool,
    listing: Listing,
) -> anyhow::Result<()> {
    let filter = LetterFilter { batch, states: LetterStates::Any, ..LetterFilter::default() };
    let letter = letters::find_among(store, &filter, id).await?;
    let detail = letters::detail(store, letter).await?;
    if raw {
        let bytes = detail.bytes.context("its text was erased")?;
        return Ok(std::io::stdout().write_all(&bytes)?);
    }
    Ok(listing.print(&detail, describe_whole)?)
}

fn describe_whole(detail: &LetterDetail) -> String {
    let mut lines = vec![describe(&detail.letter)];
    if let Some(place) = &detail.letter.place {
        lines.push(format!("from: {}", harmless(place)));
    }
    let came = match (&detail.body, &detail.bytes) {
        (Some(text), _) => harmless(text),
        (None, Some(bytes)) => bytes.escape_ascii().to_string(),
        (None, None) => "(erased)".into(),
    };
    lines.push(match came.char_indices().nth(SHOWN_CHARACTERS) {
        Some((cut, _)) => format!("body: {}… (see --raw)", &came[..cut]),
        None => format!("body: {came}"),
    });
    lines.extend(detail.calls.iter().map(describe_call));
    lines.join("\n")
}
