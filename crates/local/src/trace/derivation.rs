//! Picks what a value that no source has may have been worked out from, and tries it.

use chrono::{Datelike, NaiveDate};
use veriqueue_core::SourceKind;

use super::arithmetic::{Operands, as_term, is_result, runs};
use super::calendar::Calendar;
use super::columns::{counts_rows, is_change_in_column, sums_a_column};
use super::figure::{Figure, Origin};
use super::last_resort::{Numbers, distinct, numbers_of, roundness};
use crate::sources::{Fact, Field, Form, Sources};
use crate::text::Statement;
use crate::text::grammar::has_any;
use crate::values::{Amount, Dimension, Hedge, Unit, Value};

/// How many of the answer's values on either side a value may be worked out from.
const REACH: usize = 10;
/// The same for a total, whose lines have other values too.
const LINES_REACH: usize = 30;
/// How many of the sources' records, and of their values, are tried with those.
const RELATED_RECORDS: usize = 3;
const RELATED_VALUES: usize = 16;
/// An amount that is so many times its last digit's place seldom fits a calculation by chance.
const SPECIFIC: f64 = 50.0;
/// The share by which an amount may differ from another and still be taken for it.
const NEAR_MISS: f64 = 0.25;
/// Sources with no more values than this are searched whole.
const FEW_FACTS: usize = 160;
/// Results with no more dates and times than this are all about one thing.
const FEW_DATES: usize = 4;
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
        let is_derived = |amount| self.gives_amount(amount) || self.gives_as_last_resort(amount);
        self.calendar().yields(value) || value.amount().is_some_and(is_derived)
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
                let is_specific = |it: &Amount| {
                    it.number.abs() >= SPECIFIC * roundness(it) && !self.is_near_miss(it)
                };
                !origin.due().is_some_and(is_field)
                    || self.figure().mention.value.amount().is_some_and(is_specific)
                    || self.says_any(RECKONING)
                    || self.says_any(WEAK_RECKONING)
                    || self.statement().said.text.contains('=')
            }
        }
    }

    /// An amount that lies close to its field's value is that value, copied wrongly.
    fn is_near_miss(&self, amount: &Amount) -> bool {
        let due = self.figure().origin.due().and_then(|due| self.sources.value(due).amount());
        let due = due.and_then(|due| amount.convert(due));
        due.is_some_and(|due| (amount.number - due).abs() <= NEAR_MISS * due.abs())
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
        self.sound_within(REACH)
    }

    fn sound_within(&self, reach: usize) -> impl Iterator<Item = &Figure<'_>> {
        let around = self.at.saturating_sub(reach)..self.figures.len().min(self.at + 1 + reach);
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
                .filter_map(|it| self.operand(*it))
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
            || is_open && self.adds_up_lines(result)
            || is_open && sums_a_column(&related, result, self.sources)
            || operands.give_product(result)
            || is_open && !self.is_field() && operands.give_at_length(result)
    }

    /// A bare number in a sentence may be a code, but in a table it is an amount of any unit.
    fn operand(&self, fact: Fact) -> Option<Amount> {
        let amount = *self.sources.value(fact).amount()?;
        let is_cell = self.sources.records[fact.record].form != Form::Sentence;
        let unit = match amount.dimension() {
            Dimension::Bare | Dimension::Unknown
                if self.sources.speaks_of_cents && amount.number >= 100.0 =>
            {
                Unit::named("cents")?
            }
            Dimension::Bare if is_cell => Unit::plain(Dimension::Unknown),
            _ => amount.unit,
        };
        Some(Amount { unit, ..amount })
    }

    /// Whether it is the sum of neighbouring statements, each of which ends in its own amount.
    fn adds_up_lines(&self, result: &Amount) -> bool {
        let around: Vec<_> = self.sound_within(LINES_REACH).collect();
        let lines = around.chunk_by(|a, b| a.statement == b.statement);
        let last_amount = |line: &[&Figure]| {
            let amounts = line.iter().filter_map(|figure| figure.mention.value.amount());
            amounts.copied().rfind(|amount| amount.dimension() == result.dimension())
        };
        let sums = runs(&Vec::from_iter(lines.filter_map(last_amount)), result);
        sums.into_iter().any(|sum| is_result(result, sum))
    }

    fn gives_as_last_resort(&self, result: &Amount) -> bool {
        let Self { sources, .. } = *self;
        // An answer from documents quotes their figures. It is one from tools that reckons with them.
        if !sources.has_fields {
            return false;
        }
        let figure = self.figure();
        let numbers_in = |record| {
            let amounts = sources.facts_in(record).filter_map(|fact| sources.value(fact).amount());
            amounts.filter(|amount| amount.hedge != Hedge::Implied).flat_map(numbers_of)
        };
        let mut around: Vec<_> = self.sound_around().collect();
        around.sort_by_key(|it| self.distance(it));
        let beside = around.iter().filter(|it| self.distance(it) == 0);
        let mut rows = Vec::from_iter(beside.filter_map(|it| Some(it.origin.place()?.record)));
        rows.extend(figure.lookup.nearest.first());
        let is_few = sources.fact_count() <= FEW_FACTS;
        let current =
            (0..sources.records.len()).filter(|at| is_few && !sources.source(*at).replaced);
        let own = around.iter().filter_map(|it| it.mention.value.amount());
        let numbers = Numbers {
            own: distinct(own.flat_map(numbers_of)),
            rows: rows.iter().map(|record| distinct(numbers_in(*record))).collect(),
            all: distinct(current.flat_map(numbers_in)),
        };
        let is_in_cents = result.dimension().is_money()
            && sources.speaks_of_cents
            && numbers.rows.iter().flatten().any(|cents| is_result(result, cents / 100.0));
        let is_near_year =
            |today: NaiveDate| (f64::from(today.year()) - result.number).abs() <= 1.0;
        let is_year =
            result.dimension() == Dimension::Bare && sources.today.is_some_and(is_near_year);
        match figure.origin {
            Origin::Absent { .. } if is_in_cents || is_year => true,
            Origin::Absent { .. } if self.is_near_miss(result) => false,
            Origin::Absent { .. } if self.is_open() => {
                numbers.give(result) || self.gives_by_a_column(result)
            }
            Origin::Absent { .. } => numbers.give_within_a_row(result),
            // A rate has a unit that none of its record's fields has.
            Origin::Misplaced { due } if result.dimension() == Dimension::Duration => {
                sources.value(due).amount().is_some_and(|it| it.dimension() != Dimension::Duration)
                    && numbers.give_within_a_row(result)
            }
            _ => false,
        }
    }

    /// As a change in a value that stands beside it, or as the sum of any small table.
    fn gives_by_a_column(&self, result: &Amount) -> bool {
        let near = self.sound_around().filter(|it| self.distance(it) <= 1);
        let is_like =
            |it: &&Figure| it.mention.value.amount().is_some_and(|it| it.unit == result.unit);
        let mut places = near.filter(is_like).filter_map(|figure| figure.origin.place());
        places.any(|fact| is_change_in_column(fact, result, self.sources))
            || !result.is_small() && sums_a_column(&self.facts_of_results(), result, self.sources)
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

    /// All that tools returned, or nothing if that is a lot.
    fn facts_of_results(&self) -> Vec<Fact> {
        let sources = self.sources;
        let records = (0..sources.records.len()).filter(|_| sources.fact_count() <= FEW_FACTS);
        let is_current = |at: &usize| {
            sources.kind(*at) == SourceKind::ToolResult && !sources.source(*at).replaced
        };
        records.filter(is_current).flat_map(|at| sources.facts_in(at)).collect()
    }

    /// All the dates and times that tools returned, if they are few.
    fn dates_of_results(&self) -> Vec<&Value> {
        let values = self.facts_of_results().into_iter().map(|fact| self.sources.value(fact));
        let dates =
            Vec::from_iter(values.filter(|it| matches!(it, Value::Date(_) | Value::Time(_))));
        if dates.len() <= FEW_DATES { dates } else { Vec::new() }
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
            values.extend(self.dates_of_results());
            values.extend(self.sources.now.map(|fact| self.sources.value(fact)));
        }
        Calendar { values, today: self.sources.today }
    }
}
