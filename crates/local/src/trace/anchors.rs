//! The words around a value that say whose it is and what it is, and how well a fact fits them.

use std::cmp::Ordering;
use std::ops::Range;

use crate::sources::{Fact, Sources};
use crate::text::grammar::clauses;
use crate::text::{Keys, Phrase, Statement};
use crate::values::Mention;

// The positions of the two innermost rings.
const CLAUSE: usize = 0;
const SENTENCE: usize = 1;

/// The keys around a value, in rings: those of its clause, of its sentence, of the line above it,
/// of its neighbours and of the higher lines. The nearer rings count for more.
pub struct Anchors {
    rings: Vec<Keys>,
}

/// A fact with the anchors that it has, ring by ring.
pub struct Fitted<'a> {
    pub fact: Fact,
    /// Those in its record's values, which say whose it is.
    subject: Vec<Vec<&'a String>>,
    /// Those in its label, which say what it is.
    attribute: Vec<Vec<&'a String>>,
}

impl Anchors {
    pub fn of(statement: &Statement, mention: &Mention) -> Self {
        let said = &statement.said;
        let mut clause = said.keys_in(clause_around(said, mention));
        clause.extend(statement.label());
        let mut rings = vec![clause, said.keys()];
        rings.extend(statement.subject.iter().map(|above| above.keys()));
        rings.insert(rings.len().min(3), Keys::clone(&statement.neighbours));
        let own = mention.value.key();
        for ring in &mut rings {
            ring.remove(&own);
        }
        Self { rings }
    }

    pub fn clause(&self) -> &Keys {
        &self.rings[CLAUSE]
    }

    pub fn all(&self) -> Keys {
        self.rings.iter().flatten().cloned().collect()
    }

    pub fn best_first(&self, facts: Vec<Fact>, sources: &Sources) -> Vec<Fitted<'_>> {
        let mut fitted: Vec<_> = facts.into_iter().map(|fact| self.fit(fact, sources)).collect();
        fitted.sort_by_cached_key(|fitted| std::cmp::Reverse(fitted.strength()));
        fitted
    }

    fn fit(&self, fact: Fact, sources: &Sources) -> Fitted<'_> {
        let field = sources.field(fact);
        let label_words = field.label.word_keys();
        let label_keys = field.label.keys();
        let value_keys = if field.value.words.is_empty() { field.identity() } else { Keys::new() };
        let identity = sources.identity(fact.record);
        let is_prose = sources.is_sentence(fact.record);
        // Neither a word of the label nor the value itself says whose the value is.
        let names_subject = |key: &String| {
            let is_the_value = value_keys.contains(key) && !label_keys.contains(key);
            identity.contains(key) && (is_prose || !label_words.contains(key) && !is_the_value)
        };
        Fitted {
            fact,
            subject: self.matching(names_subject),
            attribute: self.matching(|key| label_words.contains(key)),
        }
    }

    /// The keys that pass the test, ring by ring.
    fn matching(&self, test: impl Fn(&String) -> bool) -> Vec<Vec<&String>> {
        self.rings.iter().map(|ring| ring.iter().filter(|key| test(key)).collect()).collect()
    }
}

impl Fitted<'_> {
    /// Whether it is better in subject or in attribute, and worse in neither.
    pub fn beats(&self, other: &Self) -> bool {
        let orders =
            [compare(&self.subject, &other.subject), compare(&self.attribute, &other.attribute)];
        orders.iter().all(|order| order.is_some_and(Ordering::is_ge))
            && orders.contains(&Some(Ordering::Greater))
    }

    pub fn beats_in_sentence(&self, other: &Self) -> bool {
        compare(&self.subject[..=SENTENCE], &other.subject[..=SENTENCE]) == Some(Ordering::Greater)
    }

    pub fn has_subject_in_sentence(&self) -> bool {
        !self.subject[SENTENCE].is_empty()
    }

    pub fn has_subject(&self) -> bool {
        self.subject.iter().any(|ring| !ring.is_empty())
    }

    /// A rough measure, for choosing among facts of which none beats the others.
    pub fn strength(&self) -> usize {
        // An anchor counts 8, 6, 4 or 2 in the first four rings, and 1 further out.
        let ring_weight = |at: usize| 8_usize.saturating_sub(2 * at).max(1);
        let weighted = |rings: &[Vec<&String>]| -> usize {
            rings.iter().enumerate().map(|(at, ring)| ring.len() * ring_weight(at)).sum()
        };
        weighted(&self.subject) + weighted(&self.attribute)
    }
}

/// The nearest ring in which the two differ decides. `None` if each has an anchor of its own there.
fn compare(a: &[Vec<&String>], b: &[Vec<&String>]) -> Option<Ordering> {
    let Some((a, b)) = a.iter().zip(b).find(|(a, b)| a != b) else { return Some(Ordering::Equal) };
    let has_all = |a: &[&String], b: &[&String]| b.iter().all(|key| a.contains(key));
    if has_all(a, b) {
        Some(Ordering::Greater)
    } else if has_all(b, a) {
        Some(Ordering::Less)
    } else {
        None
    }
}

/// A clause that is little but the value, as in "(about $5)", goes with the one before it.
fn clause_around(said: &Phrase, mention: &Mention) -> Range<usize> {
    let text = &said.text;
    let mut clauses = clauses(text);
    // The comma of "Friday, June 19" ends no clause.
    clauses.dedup_by(|next, before| {
        let is_in_value =
            said.values.iter().any(|it| it.bytes.start < next.start && next.start < it.bytes.end);
        if is_in_value {
            before.end = next.end;
        }
        is_in_value
    });
    let at =
        clauses.partition_point(|clause| clause.end <= mention.bytes.start).min(clauses.len() - 1);
    let is_bare =
        text[clauses[at].clone()].starts_with('(') || clauses[at].len() <= mention.bytes.len() + 3;
    let first = if is_bare { at.saturating_sub(1) } else { at };
    clauses[first].start..clauses[at].end
}
