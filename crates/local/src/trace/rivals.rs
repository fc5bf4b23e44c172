//! Finds the value that the sources have where a statement has another.

use veriqueue_model::SourceKind;

use super::anchors::{Anchors, Fitted};
use crate::sources::{Fact, Form, Sources};
use crate::text::Phrase;
use crate::values::{Mention, Value};

/// These keep a text that is nothing but figures quick to check.
const FACTS_A_RECORD: usize = 48;
const MOST_RIVALS: usize = 96;

pub struct Rivals<'a> {
    pub mention: &'a Mention,
    pub said: &'a Phrase,
    pub is_fragment: bool,
    pub anchors: &'a Anchors,
    /// Where the sources have the statement's own value.
    pub places: &'a [Fitted<'a>],
    pub sources: &'a Sources<'a>,
}

impl Rivals<'_> {
    pub fn due(&self, nearest: &[usize]) -> Option<Fact> {
        // The statement's other values show which row of a table it is about.
        let most_met = nearest.iter().map(|record| self.values_met_in(*record)).max().unwrap_or(0);
        let is_other_row = |record: usize| {
            let is_row = self.sources.siblings(record).nth(1).is_some();
            is_row && most_met > 0 && self.values_met_in(record) == 0 && self.places.is_empty()
        };
        let facts = nearest
            .iter()
            .filter(|record| !is_other_row(**record))
            .flat_map(|record| self.sources.facts_in(*record).take(FACTS_A_RECORD));
        let rivals = facts.filter(|fact| self.is_rival(*fact)).take(MOST_RIVALS).collect();
        let mut rivals = self.anchors.best_first(rivals, self.sources).into_iter();
        rivals.find(|rival| self.is_due(rival)).map(|rival| rival.fact)
    }

    /// How many of the statement's values, but for low numbers, a row has.
    fn values_met_in(&self, record: usize) -> usize {
        let Self { sources, said, .. } = *self;
        let has = |own: &&Mention| {
            let mut facts = sources.facts_in(record).take(FACTS_A_RECORD);
            !own.value.is_small() && facts.any(|fact| own.value.is_met_by(sources.value(fact)))
        };
        let is_row = sources.records[record].form == Form::Fields;
        said.stated().filter(|_| is_row).take(FACTS_A_RECORD / 4).filter(has).count()
    }

    fn is_rival(&self, fact: Fact) -> bool {
        let Self { sources, places, .. } = *self;
        let field = sources.field(fact);
        let has_unit = self.mention.value.amount().is_some_and(|it| it.dimension().has_unit());
        let is_length_of_list = field.is_count && has_unit;
        self.mention.value.is_like(sources.value(fact))
            && !is_length_of_list
            && sources.kind(fact.record) != SourceKind::User
            && !places.iter().any(|place| std::ptr::eq(sources.field(place.fact), field))
            && !self.is_stated_too(fact)
            && !places.iter().any(|place| self.updates(place.fact, fact))
    }

    /// A value that the statement has too is in its place already, unless the two were swapped.
    fn is_stated_too(&self, fact: Fact) -> bool {
        let is_beside = self.places.iter().any(|place| place.fact.record == fact.record);
        let is_swapped = |own: &Mention| {
            is_beside && self.names_field(fact) && !self.anchors.clause().contains(&own.value.key())
        };
        let mut stated = self.said.stated();
        stated.any(|own| own.value.is_met_by(self.sources.value(fact)) && !is_swapped(own))
    }

    /// Whether a later call to another tool returned `place` in the field that `earlier` was in.
    fn updates(&self, place: Fact, earlier: Fact) -> bool {
        let sources = self.sources;
        let tool = |fact: Fact| sources.source(fact.record).call.as_ref().map(|call| &call.name);
        sources.records[place.record].source > sources.records[earlier.record].source
            && tool(place) != tool(earlier)
            && sources.field(place).label.text == sources.field(earlier).label.text
    }

    fn is_due(&self, rival: &Fitted) -> bool {
        if self.places.is_empty() {
            return self.is_named(rival);
        }
        // A low number is in any source. It is of the things counted that a sentence must have it.
        if self.mention.value.is_small() && self.is_in_sentence(rival.fact) {
            let has_it = |place: &Fitted| {
                place.fact.record == rival.fact.record || self.counts_the_same(place.fact)
            };
            return self.counts_the_same(rival.fact)
                && self.is_named(rival)
                && !self.places.iter().any(has_it);
        }
        self.places.iter().all(|place| self.displaces(rival, place))
            && self.places.iter().any(|place| self.are_counterparts(place.fact, rival.fact))
    }

    fn displaces(&self, rival: &Fitted, place: &Fitted) -> bool {
        // An id names its own subject, so only its own sentence can show that it is another's.
        let is_id = matches!(self.mention.value, Value::Id(_));
        let is_own_subject = is_id
            && (place.has_subject_in_sentence() || !self.is_fragment)
            && !rival.beats_in_sentence(place);
        // A rule may be put in other words, and is no less true of this subject.
        let values = [&self.mention.value, self.sources.value(place.fact)];
        let has_unit =
            values.iter().all(|it| it.amount().is_some_and(|it| it.dimension().has_unit()));
        let is_rule =
            has_unit && self.is_in_sentence(place.fact) && !self.is_in_sentence(rival.fact);
        // "Economy" names `economy`, and not `basic economy` beside it.
        let [own, other] = [place, rival].map(|it| self.sources.field(it.fact));
        let is_plainer = self.names_field(rival.fact)
            && own.label.text[..own.name_start] == other.label.text[..other.name_start]
            && other.name.is_subset(&own.name)
            && !own.name.is_subset(&self.anchors.all())
            && self.is_fragment
            && !place.beats(rival)
            && place.fact.record == rival.fact.record;
        (rival.beats(place) || is_plainer) && !is_own_subject && !is_rule
    }

    /// Whether the statement names this very field, or says much what this sentence does.
    fn is_named(&self, rival: &Fitted) -> bool {
        let Self { sources, anchors, mention, .. } = *self;
        if !self.is_in_sentence(rival.fact) {
            let is_alone = sources.siblings(rival.fact.record).nth(1).is_none();
            return self.names_field(rival.fact) && (is_alone || rival.has_subject());
        }
        let has_unit = |value: &Value| value.amount().map(|it| it.dimension().has_unit());
        let is_of_one_kind = match (has_unit(&mention.value), has_unit(sources.value(rival.fact))) {
            (Some(false), Some(false)) => {
                self.counts_the_same(rival.fact) || self.said.words_after(mention).is_empty()
            }
            (own, its) => own == its,
        };
        let shared = sources.field(rival.fact).value.keys().intersection(anchors.clause()).count();
        is_of_one_kind && shared >= 2 && 2 * shared >= anchors.clause().len()
    }

    /// Whether a writer could take the one for the other: two cells of a column, two fields of a
    /// record or of like records, or two sentences that are worded alike.
    fn are_counterparts(&self, place: Fact, rival: Fact) -> bool {
        let sources = self.sources;
        let [own, other] = [place, rival].map(|fact| sources.field(fact));
        let dimension = |fact: Fact| sources.value(fact).amount().map(|it| it.dimension());
        let has_one_unit = dimension(place) == dimension(rival);
        if sources.records[place.record].form != sources.records[rival.record].form {
            return false;
        }
        if self.is_in_sentence(place) {
            let [a, b] = [own, other].map(|field| field.value.word_keys());
            return has_one_unit && 2 * a.intersection(&b).count() >= a.union(&b).count().max(1);
        }
        if own.label.text == other.label.text {
            return place.record != rival.record;
        }
        let clause = self.anchors.clause();
        let mut fields = sources.records[place.record].fields.iter();
        // "Departure" names `departure time`, but "cases" does not name `case price`.
        let is_named = self.names_field(rival)
            || dimension(rival).is_none() && !other.name.is_disjoint(clause);
        is_named
            && has_one_unit
            && own.value.words.is_empty()
            && !other.is_count
            && fields.any(|field| field.label.text == other.label.text)
    }

    fn names_field(&self, fact: Fact) -> bool {
        let name = &self.sources.field(fact).name;
        !name.is_empty() && name.is_subset(self.anchors.clause())
    }

    fn counts_the_same(&self, fact: Fact) -> bool {
        !self.said.words_after(self.mention).is_disjoint(&self.sources.things_counted(fact))
    }

    fn is_in_sentence(&self, fact: Fact) -> bool {
        self.sources.records[fact.record].form == Form::Sentence
    }
}
