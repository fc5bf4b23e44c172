//! Finds the value that the sources have where a statement has another.

use veriqueue_model::SourceKind;

use super::anchors::{Anchors, Fitted};
use crate::sources::{Fact, Sources};
use crate::text::{Role, Statement};
use crate::values::{Dimension, Mention};

/// These keep a text that is nothing but figures quick to check.
const FACTS_A_RECORD: usize = 48;
const MOST_RIVALS: usize = 96;
const VALUES_A_STATEMENT: usize = 12;

/// The search for one value's rivals: the facts of its kind that could stand in its place.
pub struct Rivals<'a> {
    pub mention: &'a Mention,
    pub statement: &'a Statement,
    pub anchors: &'a Anchors,
    /// Where the sources have the statement's own value.
    pub places: &'a [Fitted<'a>],
    pub sources: &'a Sources<'a>,
}

impl Rivals<'_> {
    /// The rival that the statement should have had, if there is one.
    pub fn expected(&self, nearest: &[usize]) -> Option<Fact> {
        let records = self.without_other_rows(nearest);
        let facts =
            records.iter().flat_map(|record| self.sources.facts_in(*record).take(FACTS_A_RECORD));
        let rivals = facts.filter(|fact| self.is_rival(*fact)).take(MOST_RIVALS).collect();
        let ranked = self.anchors.best_first(rivals, self.sources);
        ranked.iter().find(|rival| self.is_expected(rival)).map(|rival| rival.fact)
    }

    /// Where the sources lack the value, the statement's other values show which row it is about.
    fn without_other_rows(&self, records: &[usize]) -> Vec<usize> {
        if !self.places.is_empty() {
            return records.to_vec();
        }
        let matching: Vec<_> =
            records.iter().filter(|at| self.is_row_with_stated_value(**at)).collect();
        let is_other_row = |record: &usize| {
            !matching.is_empty()
                && !matching.contains(&record)
                && self.sources.has_siblings(*record)
        };
        records.iter().copied().filter(|record| !is_other_row(record)).collect()
    }

    /// Whether the record is a row that has any of the statement's values, but for low numbers.
    fn is_row_with_stated_value(&self, record: usize) -> bool {
        let sources = self.sources;
        let is_in_row = |own: &Mention| {
            let mut facts = sources.facts_in(record).take(FACTS_A_RECORD);
            !own.value.is_small() && facts.any(|fact| own.value.is_met_by(sources.value(fact)))
        };
        sources.is_row(record)
            && self.statement.said.stated().take(VALUES_A_STATEMENT).any(is_in_row)
    }

    fn is_rival(&self, fact: Fact) -> bool {
        let Self { sources, places, .. } = *self;
        let field = sources.field(fact);
        let is_length_of_list = field.is_count && self.mention.value.has_unit();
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
        let mut stated = self.statement.said.stated();
        stated.any(|own| own.value.is_met_by(self.sources.value(fact)) && !is_swapped(own))
    }

    /// Whether a later call to another tool returned `place` in the field that `earlier` was in.
    fn updates(&self, place: Fact, earlier: Fact) -> bool {
        let sources = self.sources;
        sources.records[place.record].source > sources.records[earlier.record].source
            && sources.tool(place.record) != sources.tool(earlier.record)
            && sources.field(place).label.text == sources.field(earlier).label.text
    }

    fn is_expected(&self, rival: &Fitted) -> bool {
        if self.places.is_empty() {
            return self.is_named(rival);
        }
        // Any source has a low number somewhere, so only one that counts the same things is
        // support.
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

    /// Whether the rival fits the statement better than this place of the statement's own value.
    fn displaces(&self, rival: &Fitted, place: &Fitted) -> bool {
        (rival.beats(place) || self.has_plainer_name(rival, place))
            && !self.is_exempt_id(rival, place)
            && !self.is_general_rule(rival, place)
    }

    /// An id names its own subject, so only its own sentence can show that it is another's.
    fn is_exempt_id(&self, rival: &Fitted, place: &Fitted) -> bool {
        if !self.mention.value.is_id() {
            return false;
        }
        // What the assistant asks about or will do next may be any of the things that have an id.
        if self.statement.role == Role::Aside {
            return true;
        }
        let has_own_subject = place.has_subject_in_sentence() || !self.statement.is_fragment;
        has_own_subject && !rival.beats_in_sentence(place)
    }

    /// An amount in a sentence, such as a fee, holds for this subject too, whatever its fields say.
    fn is_general_rule(&self, rival: &Fitted, place: &Fitted) -> bool {
        self.mention.value.has_unit()
            && self.sources.value(place.fact).has_unit()
            && self.is_in_sentence(place.fact)
            && !self.is_in_sentence(rival.fact)
    }

    /// "Economy" names the field `economy`, and not `basic economy` beside it.
    fn has_plainer_name(&self, rival: &Fitted, place: &Fitted) -> bool {
        let own = self.sources.field(place.fact);
        let other = self.sources.field(rival.fact);
        let are_side_by_side = place.fact.record == rival.fact.record
            && own.label.text[..own.name_start] == other.label.text[..other.name_start];
        self.statement.is_fragment
            && are_side_by_side
            && self.names_field(rival.fact)
            && other.name.is_subset(&own.name)
            && !own.name.is_subset(&self.anchors.all())
            && !place.beats(rival)
    }

    /// Whether the statement names this very field, or says much what this sentence does.
    fn is_named(&self, rival: &Fitted) -> bool {
        let Self { sources, anchors, mention, .. } = *self;
        if !self.is_in_sentence(rival.fact) {
            let is_alone = !sources.has_siblings(rival.fact.record);
            return self.names_field(rival.fact) && (is_alone || rival.has_subject());
        }
        // `None` for a value that is no amount.
        let own_has_unit = mention.value.dimension().map(Dimension::has_unit);
        let rival_has_unit = sources.value(rival.fact).dimension().map(Dimension::has_unit);
        let are_plain_numbers = own_has_unit == Some(false) && rival_has_unit == Some(false);
        let is_of_one_kind = if are_plain_numbers {
            self.counts_the_same(rival.fact) || self.statement.said.words_after(mention).is_empty()
        } else {
            own_has_unit == rival_has_unit
        };
        let shared = sources.field(rival.fact).value.keys().intersection(anchors.clause()).count();
        is_of_one_kind && shared >= 2 && 2 * shared >= anchors.clause().len()
    }

    /// Whether a writer could take the one for the other: two cells of a column, two fields of a
    /// record or of like records, or two sentences that are worded alike.
    fn are_counterparts(&self, place: Fact, rival: Fact) -> bool {
        let sources = self.sources;
        let own = sources.field(place);
        let other = sources.field(rival);
        let dimension = |fact: Fact| sources.value(fact).dimension();
        let has_one_unit = dimension(place) == dimension(rival);
        if sources.records[place.record].form != sources.records[rival.record].form {
            return false;
        }
        if self.is_in_sentence(place) {
            let own_words = own.value.word_keys();
            let other_words = other.value.word_keys();
            let shared = own_words.intersection(&other_words).count();
            return has_one_unit && 2 * shared >= own_words.union(&other_words).count().max(1);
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
        !self
            .statement
            .said
            .words_after(self.mention)
            .is_disjoint(&self.sources.things_counted(fact))
    }

    fn is_in_sentence(&self, fact: Fact) -> bool {
        self.sources.is_sentence(fact.record)
    }
}
