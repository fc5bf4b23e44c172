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
    if causes.is_empty() {
        return Ok(listing.remark("There are no open dead letters.")?);
    }
    listing.remark(format!(
        "{:>7}  {:<17}  {:<20}  {:<20}  error",
        "count", "reason", "first seen", "last seen"
    ))?;
    for cause in &causes {
        listing.print(cause, |cause| {
            let count = cause.count;
            let reason = cause.reason.as_str();
            let first = show_time(cause.first_seen);
            let last = show_time(cause.last_seen);
            format!("{count:>7}  {reason:<17}  {first}  {last}  {}", harmless(&cause.cause))
        })?;
    }
    Ok(())
}

pub async fn list(mut pages: Pages<'_>, listing: Listing) -> anyhow::Result<()> {
    while let Some(page) = pages.next().await? {
        for letter in &page {
            listing.print(letter, describe)?;
        }
    }
    Ok(())
}

pub fn job_name(letter: &Letter) -> String {
    match (&letter.batch, &letter.id) {
        (Some(batch), Some(id)) => harmless(&format!("{batch}/{id}")),
        _ => "(no job)".into(),
    }
}

fn describe(letter: &Letter) -> String {
    let Letter { letter: id, reason, state, .. } = letter;
    let time = show_time(letter.created_at);
    let job = job_name(letter);
    let closed = if *state == LetterState::Open { String::new() } else { format!(" [{state}]") };
    let message = harmless(&letter.message);
    let closing = harmless(&describe_closing(letter));
    format!("{id} {time} {job}{closed} {reason}: {message}{closing}")
}

/// Who closed a letter, when, and what followed.
fn describe_closing(letter: &Letter) -> String {
    let Some(time) = letter.closed_at.map(show_time) else { return String::new() };
    let closing = match (&letter.closed_as, &letter.closed_by) {
        (Some(action), Some(actor)) => format!("{action} by {actor}"),
        _ => "submitted again".into(),
    };
    let job = match (&letter.copy_batch, &letter.copy_id) {
        (Some(batch), Some(id)) => format!("{batch}/{id}"),
        _ => "its job".into(),
    };
    match &letter.outcome {
        Some(outcome) => format!(" ({closing} at {time}; {job} is now {outcome})"),
        None => format!(" ({closing} at {time})"),
    }
}

/// An open or closed letter, by its own id or its job's.
pub async fn find(store: &Store, id: &str, batch: Option<String>) -> anyhow::Result<LetterDetail> {
    let filter = LetterFilter { batch, states: LetterStates::Any, ..LetterFilter::default() };
    let letter = letters::find_among(store, &filter, id).await?;
    Ok(letters::detail(store, letter).await?)
}

pub fn print_raw(detail: LetterDetail) -> anyhow::Result<()> {
    let bytes = detail.bytes.context("its text was erased")?;
    Ok(std::io::stdout().write_all(&bytes)?)
}

pub fn describe_whole(detail: &LetterDetail) -> String {
    let mut lines = vec![describe(&detail.letter)];
    if let Some(place) = &detail.letter.place {
        lines.push(format!("from: {}", harmless(place)));
    }
    let body = match (&detail.body, &detail.bytes) {
        (Some(text), _) => harmless(text),
        (None, Some(bytes)) => bytes.escape_ascii().to_string(),
        (None, None) => "(erased)".into(),
    };
    lines.push(match body.char_indices().nth(SHOWN_CHARACTERS) {
        Some((cut, _)) => format!("body: {}… (see --raw)", &body[..cut]),
        None => format!("body: {body}"),
    });
    lines.extend(detail.calls.iter().map(describe_call));
    lines.join("\n")
}
