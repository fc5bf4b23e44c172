//! The records of all the sources, to be searched by word or by value.

use std::collections::HashSet;
use std::ops::Range;

use chrono::NaiveDate;
use veriqueue_checks::Quote;
use veriqueue_model::{Evidence, SourceKind};

use super::reader::Reader;
use super::record::{Field, Form, Record, is_letter_code};
use crate::language::Language;
use crate::text::grammar::has_any;
use crate::text::{Index, Keys};
use crate::values::Value;

/// How many keys a record hands down to those under it.
const INHERITED_KEYS: usize = 32;
/// A record with more fields is cut into several, so that reading one takes bounded time.
const MOST_FIELDS: usize = 64;
/// A value that the sources have more often than this is looked for only in the nearest records.
const MOST_OCCURRENCES: usize = 200;
const LEAST_RULES: usize = 4;
const MOST_CALLS: usize = 200;
const LONGEST_QUOTE: usize = 600;

/// One value in one field of one record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fact {
    pub record: usize,
    pub field: usize,
    /// Counts the label's values first.
    value: usize,
}

pub struct Sources<'a> {
    pub evidence: &'a [Evidence],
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
    /// Whether any source speaks of cents or names a currency, so that a bare number may be cents.
    pub speaks_of_cents: bool,
    /// The first few of the references that are all letters.
    pub letter_codes: Vec<String>,
    pub has_addresses: bool,
    /// Whether the instructions are several sentences, as those of an agent with a policy are.
    pub has_rules: bool,
    /// Whether any result is an object or a table.
    pub has_fields: bool,
    /// What tells each record from others, with what tells those above it.
    identities: Vec<Keys>,
    children: Vec<Vec<usize>>,
    calls: Vec<usize>,
    by_position: Vec<(f64, Fact)>,
}

impl<'a> Sources<'a> {
    /// Reads the sources at these positions. `usual` is the language of a part that shows none.
    pub fn new(
        evidence: &'a [Evidence],
        positions: impl IntoIterator<Item = usize>,
        usual: Language,
    ) -> Self {
        let mut records = Vec::new();
        for (index, source) in positions.into_iter().filter_map(|at| Some((at, evidence.get(at)?)))
        {
            Reader::read(&mut records, index, source, usual);
        }
        split_large(&mut records);
        let mut identities: Vec<Keys> = Vec::new();
        let mut handed_down: Vec<Vec<String>> = Vec::new();
        let mut children = vec![Vec::new(); records.len()];
        for (at, record) in records.iter().enumerate() {
            let own: Vec<_> = record.fields.iter().flat_map(Field::identity).collect();
            let inherited = record.parent.map_or(&[][..], |parent| &handed_down[parent]);
            identities.push(own.iter().chain(inherited).cloned().collect());
            let passed = own.into_iter().take(INHERITED_KEYS / 2).chain(inherited.iter().cloned());
            handed_down.push(passed.take(INHERITED_KEYS).collect());
            if let Some(parent) = record.parent {
                children[parent].push(at);
            }
        }
        let keys = records.iter().zip(&identities).map(|(record, identity)| {
            if evidence[record.source].replaced || record.fields.is_empty() {
                return Keys::new();
            }
            let title = crate::text::Phrase::english(&record.title).word_keys();
            record
                .fields
                .iter()
                .flat_map(Field::keys)
                .chain(title)
                .chain(identity.iter().cloned())
                .collect()
        });
        let index = Index::new(keys);
        let has_foreign_part = records.iter().any(Record::is_foreign);
        let is_result = |record: &Record| evidence[record.source].kind == SourceKind::ToolResult;
        let has_fields = records.iter().any(|it| is_result(it) && it.form == Form::Fields);
        let calls = (0..records.len())
            .filter(|at| is_result(&records[*at]) && records[*at].form == Form::About)
            .collect();
        let is_rule = |record: &&Record| {
            record.form == Form::Sentence
                && evidence[record.source].kind == SourceKind::Instructions
        };
        let has_rules = records.iter().filter(is_rule).count() >= LEAST_RULES;
        let words = evidence.iter().flat_map(|it| it.text.split(|c: char| !c.is_alphanumeric()));
        let letter_codes = words.filter(|it| is_letter_code(it)).take(MOST_OCCURRENCES);
        let letter_codes = letter_codes.map(String::from).collect();
        let has_codes = records.iter().flat_map(|it| &it.fields).any(Field::is_code);
        let mut sources = Self {
            evidence,
            records,
            index,
            today: None,
            now: None,
            has_codes,
            has_foreign_part,
            speaks_of_cents: evidence
                .iter()
                .any(|it| it.text.contains("cents") || it.text.contains("currency")),
            has_addresses: false,
            has_rules,
            letter_codes,
            has_fields,
            calls,
            identities,
            children,
            by_position: Vec::new(),
        };
        sources.by_position = sources.file_facts();
        sources.has_addresses = sources
            .by_position
            .iter()
            .any(|(_, it)| matches!(sources.value(*it), Value::Address(_)));
        if let Some((fact, today)) = sources.find_today() {
            sources.today = Some(today);
            let is_time =
                |it: &Fact| it.field == fact.field && matches!(sources.value(*it), Value::Time(_));
            let now = sources.facts_in(fact.record).find(is_time);
            sources.now = now;
        }
        sources
    }

    fn file_facts(&self) -> Vec<(f64, Fact)> {
        let facts = (0..self.records.len()).flat_map(|record| self.facts_in(record));
        let filed = facts
            .flat_map(|fact| self.value(fact).positions().into_iter().map(move |at| (at, fact)));
        let mut filed: Vec<_> = filed.collect();
        filed.sort_by(|a, b| a.0.total_cmp(&b.0));
        filed.dedup();
        filed
    }

    fn find_today(&self) -> Option<(Fact, NaiveDate)> {
        let records =
            (0..self.records.len()).filter(|at| self.kind(*at) == SourceKind::Instructions);
        records.flat_map(|record| self.facts_in(record)).find_map(|fact| {
            let Value::Date(date) = self.value(fact) else { return None };
            let Field { label, value, .. } = self.field(fact);
            let is_today =
                [label, value].iter().any(|it| has_any(&it.text, "today now current date"));
            Some((fact, date.in_calendar(None).filter(|_| is_today)?))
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
        let Record { parent, title, form, .. } = &self.records[record];
        let all = parent.filter(|_| *form == Form::Fields).map_or(&[][..], |it| self.children(it));
        all.iter().copied().filter(move |at| {
            self.records[*at].title == *title && self.records[*at].form == Form::Fields
        })
    }

    pub fn field(&self, fact: Fact) -> &Field {
        &self.records[fact.record].fields[fact.field]
    }

    pub fn value(&self, fact: Fact) -> &Value {
        &self.mention(fact).1.value
    }

    /// The value in the source's own words.
    pub fn spelling(&self, fact: Fact) -> &str {
        let (text, mention) = self.mention(fact);
        &text[mention.bytes.clone()]
    }

    /// The words of a value's label, and those that follow it.
    pub fn things_counted(&self, fact: Fact) -> Keys {
        let Field { label, value, .. } = self.field(fact);
        let mention = fact.value.checked_sub(label.values.len()).map(|at| &value.values[at]);
        &label.word_keys() | &mention.map(|it| value.words_after(it)).unwrap_or_default()
    }

    fn mention(&self, fact: Fact) -> (&str, &crate::values::Mention) {
        let Field { label, value, .. } = self.field(fact);
        match fact.value.checked_sub(label.values.len()) {
            Some(at) => (&value.text, &value.values[at]),
            None => (&label.text, &label.values[fact.value]),
        }
    }

    pub fn facts_in(&self, record: usize) -> impl Iterator<Item = Fact> {
        self.records[record].fields.iter().enumerate().flat_map(move |(field, it)| {
            (0..it.label.values.len() + it.value.values.len()).map(move |value| Fact {
                record,
                field,
                value,
            })
        })
    }

    /// The facts that bear a value out, anywhere or in the `nearest` records.
    pub fn bearing_out(&self, value: &Value, nearest: &[usize]) -> Vec<Fact> {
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

    pub fn quote_record(&self, record: usize) -> Option<Quote> {
        self.quote(record, self.records[record].bytes.clone())
    }

    /// A short record whole, since it shows whose value it is, and of a long one the field.
    pub fn quote_fact(&self, fact: Fact) -> Option<Quote> {
        let whole = self.records[fact.record].bytes.clone();
        self.quote(
            fact.record,
            if whole.len() <= LONGEST_QUOTE { whole } else { self.field(fact).bytes.clone() },
        )
    }

    fn quote(&self, record: usize, bytes: Range<usize>) -> Option<Quote> {
        let text = &self.source(record).text;
        let start = text.floor_char_boundary(bytes.start);
        let end = text.floor_char_boundary(bytes.end.min(start + LONGEST_QUOTE));
        let quote = text.get(start..end).filter(|quote| !quote.trim().is_empty())?;
        Some(Quote { index: self.records[record].source, start, text: quote.into() })
    }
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
