//! Looks through what the reader left unread, for a row that has no sources.
//!
//! No list of names is ever complete, so this goes by content: a passage or a record that speaks of
//! what the answer does, and is no copy of anything that was read, is probably its source.

mod search;

pub use search::search;
use search::{PathStep, UnreadPlace};

use crate::carried::sounds_like_sources;
use crate::choice;
use crate::columns::{Column, Columns};
use crate::exchange::{self, Direction};
use crate::formats::LogFormat;
use crate::json::{mentions, strings};
use crate::row::{OwnSources, ParsedRow};
use crate::topic::Topic;

/// Under such a name is another answer, or a grader's words on this one.
const ABOUT_THE_ANSWER: &str = "draft reject chosen candidate answer completion prediction \
    feedback score grade critique comment explanation";

/// Something that looks like a source and was not read.
pub struct Unread {
    /// The path to it.
    pub place: String,
    /// How to have it read, if there is an option that is safe.
    pub advice: Option<String>,
}

impl Unread {
    pub fn find(row: &ParsedRow, columns: &Columns, format: LogFormat) -> Option<Self> {
        if row.own_sources == OwnSources::AreAll || row.draft.job.checks.is_some() {
            return None;
        }
        // A conversation or a reply may have members that no adapter knows.
        let may_hide_some = |column: &&Column| match column.field {
            None | Some("metadata" | "history") => true,
            Some("messages") => row.unread_spans.is_none(),
            Some("text") => row.log.is_some() || !column.value.is_string(),
            Some(_) => false,
        };
        let searched =
            columns.all.iter().filter(may_hide_some).map(|column| (column.name, &column.value));
        let spans = row.unread_spans.as_ref().map(|spans| ("spans", spans));
        let mut searched = searched.chain(spans).peekable();
        // The topic is costly to work out, so stop here if there is nothing to search.
        searched.peek()?;
        let topic = Topic::of(row);
        let place = search(searched, &topic, format)?;
        // No option can name a place in a trace's spans.
        let option =
            if spans.is_none() { option_for(&place, &topic, columns, format) } else { None };
        let advice = option.map(|option| {
            let path = place.path_to_all();
            format!(
                "`{}` looks like sources; to check the texts against it add {option}",
                path.escape_debug()
            )
        });
        Some(Self { place: place.exact_path(), advice })
    }
}

/// The option that reads a place, unless that would let the answer support itself.
fn option_for(
    place: &UnreadPlace,
    topic: &Topic,
    columns: &Columns,
    format: LogFormat,
) -> Option<String> {
    let Some(PathStep::Name(name)) = place.path.first() else { return None };
    let column = columns.all.iter().find(|column| column.name == name)?;
    let read = exchange::read(name, &column.value, Direction::Request, format);
    if column.field.is_none() && read.is_ok_and(|log| log.is_some_and(|log| log.has_speaker())) {
        let text = columns.all.iter().find(|column| column.field == Some("text"));
        let text = text.map(|column| format!(" --map text={}", column.name.escape_debug()));
        return Some(format!("--map messages={}{}", name.escape_debug(), text.unwrap_or_default()));
    }
    let path = place.path_to_all();
    let found = choice::find(&columns.to_value(), &path)?;
    let has_copy = strings(&found).into_iter().any(|text| topic.is_copy(text));
    let is_safe = !has_copy && (sounds_like_sources(&path) || !mentions(&path, ABOUT_THE_ANSWER));
    is_safe.then(|| format!("--map evidence={}", path.escape_debug()))
}
