//! Looks through what the reader left unread, for a row that has no sources.
//!
//! No list of names is ever complete, so this goes by content: a passage or a record that speaks of
//! what the answer does, and is no copy of anything that was read, is probably its source.

mod search;

pub use search::search;
use search::{Key, Place};

use crate::carried::sounds_like_sources;
use crate::choice;
use crate::columns::{Column, Columns};
use crate::exchange::{self, Side};
use crate::formats::LogFormat;
use crate::json::{mentions, strings};
use crate::row::{OwnSources, Row};
use crate::topic::Topic;

/// Under such a name is another answer, or a grader's words on this one.
const ABOUT_THE_ANSWER: &str = "draft reject chosen candidate answer completion prediction \
    feedback score grade critique comment explanation";

pub struct Unread {
    /// The path to it.
    pub place: String,
    /// How to have it read, if there is an option that is safe.
    pub advice: Option<String>,
}

impl Unread {
    pub fn find(row: &Row, columns: &Columns, format: LogFormat) -> Option<Self> {
        if row.sourcing == OwnSources::AreAll || row.draft.job.checks.is_some() {
            return None;
        }
        // A conversation or a reply may have members that no adapter knows.
        let may_hide_some = |column: &&Column| match column.field {
            None | Some("metadata" | "history") => true,
            Some("messages") => row.unread_spans.is_none(),
            Some("text") => row.log.is_some() || !column.value.is_string(),
            Some(_) => false,
        };
        let searched = columns.all.iter().filter(may_hide_some).map(|it| (it.name, &it.value));
        let spans = row.unread_spans.as_ref().map(|spans| ("spans", spans));
        let mut searched = searched.chain(spans).peekable();
        searched.peek()?;
        let topic = Topic::of(row);
        let place = search(searched, &topic, format)?;
        let option = option_for(&place, &topic, columns, format).filter(|_| spans.is_none());
        let advice = option.map(|option| {
            let path = place.to_path(true);
            format!(
                "`{}` looks like sources; to check the texts against it add {option}",
                path.escape_debug()
            )
        });
        Some(Self { place: place.to_path(false), advice })
    }
}

/// The option that reads a place, unless that would let the answer support itself.
fn option_for(
    place: &Place,
    topic: &Topic,
    columns: &Columns,
    format: LogFormat,
) -> Option<String> {
    let Some(Key::Name(name)) = place.path.first() else { return None };
    let column = columns.all.iter().find(|column| column.name == name)?;
    let read = exchange::read(name, &column.value, Side::Request, format);
    if column.field.is_none() && read.is_ok_and(|log| log.is_some_and(|log| log.has_speaker())) {
        let text = columns.all.iter().find(|column| column.field == Some("text"));
        let text = text.map(|column| format!(" --map text={}", column.name.escape_debug()));
        return Some(format!("--map messages={}{}", name.escape_debug(), text.unwrap_or_default()));
    }
    let path = place.to_path(true);
    let found = choice::find(&columns.to_value(), &path)?;
    let has_copy = strings(&found).into_iter().any(|text| topic.is_copy(text));
    let is_safe = !has_copy && (sounds_like_sources(&path) || !mentions(&path, ABOUT_THE_ANSWER));
    is_safe.then(|| format!("--map evidence={}", path.escape_debug()))
}
