//! Looks a value up in the sources.

use veriqueue_model::SourceKind;

use super::anchors::{Anchors, Fitted};
use super::rivals::Rivals;
use crate::lexicon::among;
use crate::sources::{Fact, Sources};
use crate::text::{Phrase, Statement};
use crate::values::{Dimension, Mention, Value};

/// How many of the records nearest to a value's anchors are searched for the expected value.
const NEAREST: usize = 12;
/// How many of the best places of a value are compared with those.
const PLACES: usize = 24;
/// Among this many values, a round amount is likely to occur by chance.
const MANY_FACTS: usize = 100;

pub struct Lookup {
    /// Where the sources have the value, the best fit first and the user's words last.
    pub places: Vec<Fact>,
    /// Where a result that has been replaced has it.
    pub stale: Option<Fact>,
    /// Another value, which fits the statement better than any of those places.
    pub expected: Option<Fact>,
    /// The records that share the most with the words around the value.
    pub nearest: Vec<usize>,
    /// The sources have it only by chance, in fields that have nothing to do with the statement.
    pub is_chance: bool,
}

pub fn look_up(mention: &Mention, statement: &Statement, sources: &Sources) -> Lookup {
    let anchors = &Anchors::of(statement, mention);
    let nearest = sources.nearest(&anchors.all(), NEAREST);
    let mut found = sources.facts_supporting(&mention.value, &nearest);
    if !may_be_hour(mention, &statement.said) {
        found.retain(|fact| sources.value(*fact).time().is_none());
    }
    let stale = found.extract_if(.., |fact| sources.source(fact.record).replaced).last();
    let mut places = anchors.best_first(found, sources);
    // The user's word never outweighs a source.
    let is_users = |place: &Fitted| sources.kind(place.fact.record) == SourceKind::User;
    places.sort_by_key(is_users);
    let in_sources = places.partition_point(|place| !is_users(place));
    let best_places = &places[..in_sources.min(PLACES)];
    let rivals = Rivals { mention, statement, anchors, places: best_places, sources };
    Lookup {
        expected: rivals.expected(&nearest),
        is_chance: is_chance(&mention.value, &places, sources),
        places: places.iter().map(|place| place.fact).collect(),
        stale,
        nearest,
    }
}

/// The 9 of "at 9" is an hour, and that of "Seats: 9" is not.
fn may_be_hour(mention: &Mention, said: &Phrase) -> bool {
    let before = said.text[..mention.bytes.start].split_whitespace().next_back();
    mention.value.amount().is_none()
        || said.language.is_foreign()
        || before.is_some_and(|word| among("at from to until by and", word))
}

fn is_chance(value: &Value, places: &[Fitted], sources: &Sources) -> bool {
    let Some(amount) = value.amount().filter(|it| it.dimension().has_unit()) else { return false };
    let is_low = amount.dimension() == Dimension::Duration && amount.number <= 12.0;
    let is_stray = |place: &Fitted| {
        let has_no_unit = sources.value(place.fact).dimension() == Some(Dimension::Unknown);
        has_no_unit && (place.strength() == 0 || sources.field(place.fact).is_count)
    };
    let is_common = is_low || sources.fact_count() > MANY_FACTS;
    is_common && !places.is_empty() && places.iter().all(is_stray)
}
