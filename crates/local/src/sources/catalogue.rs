//! The records of all the sources, to be searched by word or by value.

use std::cell::OnceCell;
use std::collections::HashSet;

use chrono::NaiveDate;
use veriqueue_model::{Evidence, SourceKind};

use super::parser::RecordParser;
use super::record::{Field, Form, Record};
use crate::language::Language;
use crate::text::grammar::has_any;
use crate::text::{Capitals, Index, Keys, Phrase};
use crate::values::{Mention, Value};

/// How many keys a record hands down to those under it.
const INHERITED_KEYS: usize = 32;
/// A record with more fields is cut into several, so that reading one takes bounded time.
const MOST_FIELDS: usize = 64;
/// A value that the sources have more often than this is looked for only in the nearest records.
const MOST_OCCURRENCES: usize = 200;
/// Instructions of this many sentences are a policy.
const LEAST_RULES: usize = 4;
const MOST_CAPITALS: usize = 200;
const MOST_CALLS: usize = 200;

/// One value in one field of one record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fact {
    pub record: usize,
    field: usize,
    /// The position among the field's values, where those of the label come first.
    value: usize,
}

/// A column is known by its header, or in a tuple by its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Column<'a> {
    header: &'a str,
    position: Option<usize>,
}

/// A record is known by its position in `records`.
pub struct Sources<'a> {
    evidence: &'a [Evidence],
    pub records: Vec<Record>,
    /// By each record's own keys, and the identity of the records above it.
    pub index: Index,
    /// The date that the instructions give.
    pub today: Option<NaiveDate>,
    /// The time of day that they give with it.
    pub now: Option<Fact>,
    /// Whether a field holds a code such as `LHR`, for which an answer may give the name.
    pub has_codes: bool,
    pub has_foreign_part: bool,
    pub has_addresses: bool,
    /// Whether the instructions are several sentences, as those of an agent with a policy are.
    pub has_rules: bool,
    /// Whether any result is an object or a table.
    pub has_fields: bool,
    /// What tells each record from others, with what tells those above it.
    identities: Vec<Keys>,
    children: Vec<Vec<usize>>,
    calls: Vec<usize>,
    /// Each fact under each of its `Value::positions`, sorted by those.
    by_position: Vec<(f64, Fact)>,
    // Each of these takes a pass over all the evidence, and few answers need them.
    speaks_of_cents: OnceCell<bool>,
    capitals: OnceCell<Vec<Capitals>>,
}

impl<'a> Sources<'a> {
    /// Reads the sources at these positions. `usual` is the language of a part that shows none.
    pub fn new(
        evidence: &'a [Evidence],
        positions: impl IntoIterator<Item = usize>,
        usual: Language,
    ) -> Self {
        let mut records = Vec::new();
        for at in positions {
            if let Some(source) = evidence.get(at) {
                RecordParser::parse(&mut records, at, source, usual);
            }
        }
        split_large(&mut records);
        let identities = identities(&records);
        let keys = records.iter().zip(&identities).map(|(record, identity)| {
            if evidence[record.source].replaced { Keys::new() } else { keys_of(record, identity) }
        });
        let is = |record: &Record, kind: SourceKind, form: Form| {
            evidence[record.source].kind == kind && record.form == form
        };
        let rules = records.iter().filter(|it| is(it, SourceKind::Instructions, Form::Sentence));
        let is_call = |at: &usize| is(&records[*at], SourceKind::ToolResult, Form::About);

        let mut sources = Self {
            evidence,
            index: Index::new(keys),
            today: None,
            now: None,
            has_codes: records.iter().flat_map(|record| &record.fields).any(Field::is_code),
            has_foreign_part: records.iter().any(Record::is_foreign),
            has_addresses: false,
            has_rules: rules.count() >= LEAST_RULES,
            has_fields: records.iter().any(|it| is(it, SourceKind::ToolResult, Form::Fields)),
            identities,
            children: children(&records),
            calls: (0..records.len()).filter(is_call).collect(),
            by_position: Vec::new(),
            speaks_of_cents: OnceCell::new(),
            capitals: OnceCell::new(),
            records,
        };
        // The rest is found by searching the records.
        sources.by_position = sources.sorted_facts();
        sources.has_addresses =
            sources.by_position.iter().any(|(_, fact)| sources.value(*fact).is_address());
        if let Some((fact, today)) = sources.find_today() {
            sources.today = Some(today);
            sources.now = sources.time_beside(fact);
        }
        sources
    }

    fn sorted_facts(&self) -> Vec<(f64, Fact)> {
        let mut sorted = Vec::new();
        for fact in (0..self.records.len()).flat_map(|record| self.facts_in(record)) {
            for position in self.value(fact).positions() {
                sorted.push((position, fact));
            }
        }
        sorted.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        sorted.dedup();
        sorted
    }

    fn find_today(&self) -> Option<(Fact, NaiveDate)> {
        let instructions =
            (0..self.records.len()).filter(|at| self.kind(*at) == SourceKind::Instructions);
        instructions.flat_map(|record| self.facts_in(record)).find_map(|fact| {
            let day = self.value(fact).date()?.in_calendar(None)?;
            let Field { label, value, .. } = self.field(fact);
            let is_today =
                [label, value].iter().any(|it| has_any(&it.text, "today now current date"));
            is_today.then_some((fact, day))
        })
    }

    /// The time of day in the same field as this date.
    fn time_beside(&self, date: Fact) -> Option<Fact> {
        self.facts_in(date.record)
            .find(|fact| fact.field == date.field && self.value(*fact).time().is_some())
    }

    /// Whether any source speaks of cents or names a currency, so that a bare number may be cents.
    pub fn speaks_of_cents(&self) -> bool {
        let does =
            |source: &Evidence| source.text.contains("cents") || source.text.contains("currency");
        *self.speaks_of_cents.get_or_init(|| self.evidence.iter().any(does))
    }

    /// The first runs of capitals in the sources, but for those in a result that has been replaced.
    pub fn capitals(&self) -> &[Capitals] {
        self.capitals.get_or_init(|| {
            let current =
                self.records.iter().filter(|record| !self.evidence[record.source].replaced);
            let fields = current.flat_map(|record| &record.fields);
            fields.flat_map(Field::capitals).take(MOST_CAPITALS).collect()
        })
    }

    /// Whether a source has the word itself, and not only a date that implies it.
    pub fn names_word(&self, key: &str) -> bool {
        let holders = self.nearest(&Keys::from([key.to_owned()]), MOST_OCCURRENCES);
        let mut fields = holders.into_iter().flat_map(|at| &self.records[at].fields);
        fields.any(|field| field.value.words.iter().any(|word| word.key == key))
    }

    pub fn fact_count(&self) -> usize {
        self.by_position.len()
    }

    pub fn source(&self, record: usize) -> &Evidence {
        &self.evidence[self.records[record].source]
    }

    pub fn kind(&self, record: usize) -> SourceKind {
        self.source(record).kind
    }

    pub fn is_sentence(&self, record: usize) -> bool {
        self.records[record].form == Form::Sentence
    }

    /// Whether the record is a row of a table, or an object.
    pub fn is_row(&self, record: usize) -> bool {
        self.records[record].form == Form::Fields
    }

    /// The name of the tool whose result the record is in.
    pub fn tool(&self, record: usize) -> Option<&str> {
        self.source(record).call.as_ref().map(|call| call.name.as_str())
    }

    /// The record of each of the latest calls to tools, in order.
    pub fn calls(&self) -> &[usize] {
        &self.calls[self.calls.len().saturating_sub(MOST_CALLS)..]
    }

    /// Whether the log flags the call as failed, or its result says so.
    pub fn has_failed(&self, call: usize) -> bool {
        self.records[call]
            .fields
            .iter()
            .any(|field| field.label.text == "outcome" && field.value.text == "failed")
    }

    pub fn identity(&self, record: usize) -> &Keys {
        &self.identities[record]
    }

    pub fn children(&self, record: usize) -> &[usize] {
        &self.children[record]
    }

    /// The records of the same list or table, with this one among them.
    pub fn siblings(&self, record: usize) -> impl Iterator<Item = usize> {
        let Record { parent, title, .. } = &self.records[record];
        let under_parent = match parent {
            Some(parent) if self.is_row(record) => self.children(*parent),
            _ => &[],
        };
        let is_sibling = move |at: &usize| self.records[*at].title == *title && self.is_row(*at);
        under_parent.iter().copied().filter(is_sibling)
    }

    /// Whether its list or table has other rows.
    pub fn has_siblings(&self, record: usize) -> bool {
        self.siblings(record).nth(1).is_some()
    }

    pub fn field(&self, fact: Fact) -> &Field {
        &self.records[fact.record].fields[fact.field]
    }

    pub fn column(&self, fact: Fact) -> Column<'_> {
        let header = self.field(fact).label.text.as_str();
        Column { header, position: header.is_empty().then_some(fact.field) }
    }

    pub fn value(&self, fact: Fact) -> &Value {
        let (_, mention) = self.mention(fact);
        &mention.value
    }

    /// The value in the source's own words.
    pub fn spelling(&self, fact: Fact) -> &str {
        let (text, mention) = self.mention(fact);
        &text[mention.bytes.clone()]
    }

    /// The words of a value's label, and those that follow it.
    pub fn things_counted(&self, fact: Fact) -> Keys {
        let Field { label, value, .. } = self.field(fact);
        let mut keys = label.word_keys();
        if let Some(at) = fact.value.checked_sub(label.values.len()) {
            keys.extend(value.words_after(&value.values[at]));
        }
        keys
    }

    /// The fact's mention, and the text that it is in.
    fn mention(&self, fact: Fact) -> (&str, &Mention) {
        let Field { label, value, .. } = self.field(fact);
        match fact.value.checked_sub(label.values.len()) {
            Some(at) => (&value.text, &value.values[at]),
            None => (&label.text, &label.values[fact.value]),
        }
    }

    pub fn facts_in(&self, record: usize) -> impl Iterator<Item = Fact> {
        self.records[record].fields.iter().enumerate().flat_map(move |(at, field)| {
            let count = field.label.values.len() + field.value.values.len();
            (0..count).map(move |value| Fact { record, field: at, value })
        })
    }

    /// The facts that support a value. Those of the `nearest` records come first, and are found
    /// even if the value is very common.
    pub fn facts_supporting(&self, value: &Value, nearest: &[usize]) -> Vec<Fact> {
        let mut facts: Vec<_> = nearest.iter().flat_map(|record| self.facts_in(*record)).collect();
        for (least, greatest) in value.probes() {
            let start = self.by_position.partition_point(|(at, _)| *at < least);
            let within = self.by_position[start..].iter().take_while(|(at, _)| *at <= greatest);
            facts.extend(within.take(MOST_OCCURRENCES).map(|(_, fact)| *fact));
        }
        let mut seen = HashSet::new();
        facts.retain(|fact| value.is_met_by(self.value(*fact)) && seen.insert(*fact));
        facts
    }

    /// The records that share the rarest of these keys, nearest first.
    pub fn nearest(&self, keys: &Keys, count: usize) -> Vec<usize> {
        self.index.nearest(keys).into_iter().take(count).map(|(at, _)| at).collect()
    }
}

/// For each record, its own identity with a bounded part of those of the records above it.
fn identities(records: &[Record]) -> Vec<Keys> {
    let mut identities = Vec::new();
    let mut handed_down: Vec<Vec<String>> = Vec::new();
    for record in records {
        let own: Vec<_> = record.fields.iter().flat_map(Field::identity).collect();
        let inherited = record.parent.map_or(&[][..], |parent| &handed_down[parent]);
        identities.push(own.iter().chain(inherited).cloned().collect());
        let passed = own.into_iter().take(INHERITED_KEYS / 2).chain(inherited.iter().cloned());
        handed_down.push(passed.take(INHERITED_KEYS).collect());
    }
    identities
}

fn children(records: &[Record]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); records.len()];
    for (at, record) in records.iter().enumerate() {
        if let Some(parent) = record.parent {
            children[parent].push(at);
        }
    }
    children
}

/// The keys by which a record is searched for.
fn keys_of(record: &Record, identity: &Keys) -> Keys {
    if record.fields.is_empty() {
        return Keys::new();
    }
    let own = record.fields.iter().flat_map(Field::keys);
    let title = Phrase::english(&record.title).word_keys();
    own.chain(title).chain(identity.iter().cloned()).collect()
}

/// Moves the later fields of a large record into records of their own, under it.
fn split_large(records: &mut Vec<Record>) {
    for parent in 0..records.len() {
        while records[parent].fields.len() > MOST_FIELDS {
            let large = &mut records[parent];
            let fields = large.fields.split_off(large.fields.len() - MOST_FIELDS / 2);
            let bytes = fields[0].bytes.start..fields[fields.len() - 1].bytes.end;
            let part =
                Record { bytes, parent: Some(parent), title: String::new(), fields, ..*large };
            records.push(part);
        }
    }
}
