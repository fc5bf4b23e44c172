//! Picks what a value that no source has may have been worked out from, and tries it.

use veriqueue_core::SourceKind;

use super::arithmetic::{Operands, as_term};
use super::calendar::Calendar;
use super::columns::{counts_rows, sums_a_column};
use super::figure::{Figure, Origin};
use crate::sources::{Fact, Field, Form, Sources};
use crate::text::Statement;
use crate::text::grammar::has_any;
use crate::values::{Amount, Dimension, Hedge, Unit, Value};

/// How many of the answer's values on either side a value may be worked out from.
const REACH: usize = 10;
/// How many of the sources' records, and of their values, are tried with those.
const RELATED_RECORDS: usize = 3;
const RELATED_VALUES: usize = 16;
/// With one of these, a statement gives a result, even where a field has a value for its subject.
const RECKONING: &str = "total subtotal totals sum altogether combined overall minus more less \
    extra additional difference remaining remains left leaving outstanding save saves saving \
    savings change increase decrease net average short";
/// With one of these it may do so.
const WEAK_RECKONING: &str = "all both plus balance new after each per times with";
/// The numbers that words imply.
const FACTORS: [(&str, f64); 4] = [
    ("day daily", 30.0),
    ("year yearly annual annually month monthly", 12.0),
    ("week weekly", 7.0),
    ("each both twice double half drops", 2.0),
];

/// The working of the figure `at`.
pub struct Derivation<'a> {
    pub statements: &'a [Statement],
    pub sources: &'a Sources<'a>,
    pub figures: &'a [Figure<'a>],
    pub at: usize,
    /// The durations that the user has named.
    pub requested: &'a [&'a Value],
}

impl Derivation<'_> {
    pub fn succeeds(&self) -> bool {
        let value = &self.figure().mention.value;
        self.calendar().yields(value) || value.amount().is_some_and(|it| self.gives_amount(it))
    }

    /// For a total that is absent, what the amounts beside it add up to.
    pub fn sum_of_parts(&self) -> Option<Amount> {
        let figure = self.figure();
        let total = figure
            .mention
            .value
            .amount()
            .filter(|_| figure.origin == Origin::Absent { due: None })?;
        let is_like = |it: &&Amount| it.dimension().has_unit() == total.dimension().has_unit();
        let parts = self.sound_around().filter_map(|it| it.mention.value.amount()).filter(is_like);
        let parts: Vec<_> = parts.filter_map(|part| as_term(part, total)).collect();
        let is_total = self.says_any("total altogether sum") && parts.len() > 1;
        is_total.then(|| Amount { number: parts.iter().sum(), ..*total })
    }

    fn figure(&self) -> &Figure<'_> {
        &self.figures[self.at]
    }

    fn statement(&self) -> &Statement {
        &self.statements[self.figure().statement]
    }

    fn says_any(&self, words: &str) -> bool {
        has_any(&self.statement().said.text, words)
    }

    /// Where a field has a value for this very thing, a result that fits is mere chance.
    fn is_open(&self) -> bool {
        match self.figure().origin {
            Origin::Misplaced { .. } => self.says_any(RECKONING),
            origin => {
                let is_field = |due: Fact| self.sources.records[due.record].form != Form::Sentence;
                !origin.due().is_some_and(is_field)
                    || self.says_any(RECKONING)
                    || self.says_any(WEAK_RECKONING)
            }
        }
    }

    /// Whether the statement is "Price: $9" or the like, and the records near it have prices.
    fn is_field(&self) -> bool {
        let label = self.statement().label();
        let mut facts =
            self.figure().lookup.nearest.iter().flat_map(|record| self.sources.facts_in(*record));
        let is_named = |fact: Fact| {
            self.sources.value(fact).amount().is_some()
                && !self.sources.field(fact).label.word_keys().is_disjoint(&label)
        };
        facts.any(is_named) && !self.says_any(RECKONING) && !self.says_any(WEAK_RECKONING)
    }

    /// The answer's other values around this one that are known to be right.
    fn sound_around(&self) -> impl Iterator<Item = &Figure<'_>> {
        let around = self.at.saturating_sub(REACH)..self.figures.len().min(self.at + 1 + REACH);
        let others = around.filter(|at| *at != self.at).map(|at| &self.figures[at]);
        others.filter(|figure| figure.origin.is_sound())
    }

    fn distance(&self, other: &Figure) -> usize {
        other.statement.abs_diff(self.figure().statement)
    }

    /// The facts of the records that the statement is about, and of those that its neighbours are in.
    fn related(&self) -> impl Iterator<Item = Fact> {
        let lookup = &self.figure().lookup;
        let mut around: Vec<_> = self.sound_around().collect();
        around.sort_by_key(|figure| self.distance(figure));
        let (own, others) = around.split_at(around.partition_point(|it| self.distance(it) == 0));
        let record_of = |figure: &&Figure| Some(figure.origin.place()?.record);
        let mut records = Vec::from_iter(lookup.due.map(|due| due.record));
        let nearest = lookup.nearest.iter().copied().take(RELATED_RECORDS);
        for record in own
            .iter()
            .filter_map(record_of)
            .chain(nearest)
            .chain(others.iter().filter_map(record_of))
        {
            if !records.contains(&record) {
                records.push(record);
            }
        }
        let is_rule = |at: &&usize| {
            self.sources.kind(**at) == SourceKind::Instructions && !records.contains(at)
        };
        let rules: Vec<_> = lookup.nearest.iter().filter(is_rule).take(2).copied().collect();
        let facts =
            records.into_iter().chain(rules).flat_map(|record| self.sources.facts_in(record));
        // "A week before" is a span of time, where "$5 a month" is a rate.
        facts.filter(|fact| {
            let Field { value, .. } = self.sources.field(*fact);
            let is_span = || {
                self.sources
                    .value(*fact)
                    .amount()
                    .is_some_and(|it| it.dimension() == Dimension::Duration)
                    && has_any(&value.text, "before after within ahead")
            };
            !self.sources.value(*fact).is_implied() || is_span()
        })
    }

    fn gives_amount(&self, result: &Amount) -> bool {
        let is_open = self.is_open();
        let mut own: Vec<_> =
            self.sound_around().filter(|it| is_open || self.distance(it) == 0).collect();
        let amounts = |figures: &[&Figure]| -> Vec<_> {
            figures.iter().filter_map(|it| it.mention.value.amount().copied()).collect()
        };
        let in_order = amounts(&own);
        own.sort_by_key(|figure| self.distance(figure));
        let has_amount = |fact: &Fact| self.sources.value(*fact).amount().is_some();
        let related: Vec<_> = self.related().filter(has_amount).take(2 * RELATED_VALUES).collect();
        let factor = |number| Amount {
            hedge: Hedge::Implied,
            ..Amount::exact(number, Unit::plain(Dimension::Count))
        };
        let operands = Operands {
            own: in_order,
            nearest: [self.spans(result), amounts(&own)].concat(),
            related: related
                .iter()
                .take(RELATED_VALUES)
                .filter_map(|it| self.sources.value(*it).amount().copied())
                .collect(),
            factors: FACTORS
                .iter()
                .filter(|(words, _)| self.says_any(words))
                .map(|(_, it)| factor(*it))
                .collect(),
        };
        // A cell of a table is often the sum or the difference of others, and still not the one meant.
        if matches!(self.figure().origin, Origin::Misplaced { .. }) {
            return is_open && operands.give_plainly(result);
        }
        self.is_count(result)
            || operands.give_plainly(result)
            || is_open && sums_a_column(&related, result, self.sources)
            || operands.give_product(result)
            || is_open && !self.is_field() && operands.give_at_length(result)
    }

    /// For a duration, the time from each of the statement's dates or times to its next.
    fn spans(&self, result: &Amount) -> Vec<Amount> {
        let own =
            self.sound_around().filter(|it| self.distance(it) == 0).map(|it| &it.mention.value);
        let calendar = Calendar { values: own.collect(), today: self.sources.today };
        let spans = calendar.spans().filter(|_| result.dimension() == Dimension::Duration).take(2);
        spans.map(|days| Amount::exact(days / result.unit.size, result.unit)).collect()
    }

    /// Whether it counts the rows of a table, or the items that the answer lists under it.
    fn is_count(&self, count: &Amount) -> bool {
        let figure = self.figure();
        let words = self.statement().said.word_keys();
        let mut nearest = figure.lookup.nearest.iter().take(RELATED_RECORDS);
        let counts_rows = nearest.any(|record| counts_rows(*record, count, &words, self.sources));
        let counts_items =
            figure.origin.due().is_none() && self.items_listed() as f64 == count.number;
        // "Three months" may be three rows.
        let is_countable = !count.dimension().has_unit()
            || count.unit.size > 1.0 && self.says_any("last past previous");
        is_countable && (counts_rows || counts_items && count.number > 0.0)
    }

    fn items_listed(&self) -> usize {
        let depth = self.statement().subject.len();
        let after = self.statements[self.figure().statement + 1..].iter().take(200);
        let under = after
            .take_while(|it| it.subject.len() > depth)
            .filter(|it| it.subject.len() == depth + 1);
        let mut items: Vec<_> = under.map(|item| item.bytes.start).collect();
        items.dedup();
        items.len()
    }

    /// Where a field has a date for this very thing, only the user can have asked for another.
    fn calendar(&self) -> Calendar<'_> {
        let is_open = self.is_open();
        let own = self.sound_around().map(|figure| &figure.mention.value);
        let mut values: Vec<_> = own.filter(|value| is_open || value.amount().is_none()).collect();
        let said = self.statement().said.values.iter().map(|mention| &mention.value);
        values.extend(said.filter(|value| value.is_implied()).take(REACH));
        values.extend(self.requested);
        if is_open {
            let is_of_time =
                |it: &Amount| matches!(it.dimension(), Dimension::Duration | Dimension::Ordinal);
            let related = self.related().map(|fact| self.sources.value(fact));
            values.extend(
                related.filter(|it| it.amount().is_none_or(is_of_time)).take(RELATED_VALUES),
            );
            values.extend(self.sources.now.map(|fact| self.sources.value(fact)));
        }
        Calendar { values, today: self.sources.today }
    }
}
