//! Asks whether two statements can both hold, for contradiction and drift alike.

use veriqueue_checks::{Case, Difference, Quote, ScoredFinding};
use veriqueue_model::SourceKind;

use crate::lexicon::among;
use crate::reader::{Failure, Query, Reader};
use crate::text::grammar::is_negated;
use crate::text::{Keys, Phrase, Statement};
use crate::values::{Mention, Value};

/// What full nearness adds to the log-odds. The model also sees conflict between statements about
/// different things, so shared words count as evidence that they are about one.
const NEARNESS: f32 = 6.0;
/// What two different numbers of the same things add.
const RIVAL_VALUES: f32 = 3.0;
/// What is taken off where one statement only has more words than the other.
const ADDED_DETAIL: f32 = 3.0;
/// A pair this far under the bound on its first reading is spared the second.
const HOPELESS: f32 = 2.0;

/// An agent speaks of many things, so only those of its statements that share this much are compared.
pub const LEAST_NEARNESS: f32 = 0.4;

/// Two statements, the earlier first.
pub struct Candidate<'a> {
    pub statements: [&'a Statement; 2],
    /// From 0 for no word in common to 1 for the same words.
    pub nearness: f32,
}

impl Candidate<'_> {
    pub fn is_foreign(&self) -> bool {
        self.statements.iter().any(|statement| statement.language().is_foreign())
    }

    /// Whether the two may give one attribute of one subject.
    pub fn is_comparable(&self) -> bool {
        let [a, b] = self.statements;
        let differ = |keys: fn(&Statement) -> Keys| each_has_its_own(&keys(a), &keys(b));
        let are_labelled = a.label_end > 0 && b.label_end > 0;
        let are_listed = a.is_fragment && b.is_fragment;
        let label = |it: &Statement| it.said.text[..it.label_end].to_lowercase();
        // Rows "A" and "B" differ in no word.
        let are_other_rows =
            a.label() == b.label() && label(a).len() == label(b).len() && label(a) != label(b);
        let is_other_attribute =
            are_labelled && are_listed && (a.label() != b.label() || are_other_rows);
        let is_other_item = are_listed
            && !are_labelled
            && differ(|it| it.said.word_keys())
            && a.said.size().max(b.said.size()) <= 4;
        let is_other_subject = are_listed
            && (differ(above) || differ(|it| Keys::clone(&it.neighbours)) && differ(ids_around));
        let is_unnamed_in =
            |one: &Statement, other: &Statement| !leading_names(one).is_subset(&other.said.keys());
        let is_other_name = is_unnamed_in(a, b) && is_unnamed_in(b, a);
        !(is_other_attribute || is_other_item || is_other_subject || differ(ids) || is_other_name)
    }

    pub fn difference(&self) -> Difference {
        let [a, b] = self.statements.map(|statement| &statement.said);
        let values = |said: &Phrase| said.stated().map(|it| it.value.key()).collect();
        if each_has_its_own(&values(a), &values(b)) {
            Difference::Figures
        } else if is_negated(&a.text) != is_negated(&b.text) {
            Difference::Negation
        } else {
            Difference::Other
        }
    }

    pub fn finding(&self, risk: f64, quote: Quote, against: Quote) -> ScoredFinding {
        let difference = self.difference();
        let explanation = match difference {
            Difference::Figures => {
                "The two statements give different figures for what reads as one thing."
            }
            Difference::Negation => "One statement denies what the other asserts.",
            Difference::Other => "The two statements read as if they cannot both hold.",
        };
        ScoredFinding {
            risk,
            difference,
            explanation: explanation.into(),
            quote,
            against: Some(against),
        }
    }

    /// What the words alone add to the log-odds of a conflict.
    fn prior(&self) -> f32 {
        let [a, b] = self.statements.map(|statement| &statement.said);
        let (of_a, of_b) = (a.keys(), b.keys());
        let adds_detail = !each_has_its_own(&of_a, &of_b)
            && of_a != of_b
            && self.difference() == Difference::Other;
        let is_lone = |value: &&Mention, other: &Phrase| {
            !other.stated().any(|it| value.value.is_met_by(&it.value))
        };
        let are_rivals = |x: &Mention, y: &Mention| {
            x.value.is_like(&y.value)
                && a.words_after(x)
                    .first()
                    .is_some_and(|word| b.words_after(y).first() == Some(word))
        };
        let has_rivals = a
            .stated()
            .filter(|x| is_lone(x, b))
            .any(|x| b.stated().any(|y| is_lone(&y, a) && are_rivals(x, y)));
        NEARNESS * self.nearness + RIVAL_VALUES * f32::from(has_rivals)
            - ADDED_DETAIL * f32::from(adds_detail)
    }

    /// What holds under "Clothing" need not hold under "Electronics", so the model sees both.
    fn query(&self, first: usize) -> Query {
        let [a, b] = self.statements;
        let headings = a.subject.first().zip(b.subject.first()).filter(|(a, b)| a.text != b.text);
        let text = |statement: &Statement| match headings.and(statement.subject.first()) {
            Some(heading) if !statement.is_fragment => {
                format!("{}: {}", heading.text.trim_end_matches(':'), statement.said.text)
            }
            None if a.is_fragment && b.is_fragment => statement.said.text.clone(),
            _ => statement.with_context(),
        };
        Query {
            premise: text(self.statements[first]),
            hypothesis: text(self.statements[1 - first]),
            is_foreign: self.is_foreign(),
        }
    }
}

/// The log-odds that each candidate is a conflict. Those far under `bound` are only rough.
///
/// A true conflict holds whichever statement is read first, so both readings count. The more pairs
/// are tried, the likelier one is to look bad by chance, so the odds are divided by their number.
pub fn odds(candidates: &[Candidate], bound: f32, reader: Reader) -> Result<Vec<f32>, Failure> {
    let chance = (candidates.len() as f32).ln();
    let read = |which: &[usize], first: usize| -> Result<Vec<f32>, Failure> {
        let queries: Vec<_> = which.iter().map(|at| candidates[*at].query(first)).collect();
        let scores = which.iter().zip(reader.read(&queries)?);
        Ok(scores.map(|(at, it)| it.conflict + candidates[*at].prior() - chance).collect())
    };
    let mut which: Vec<_> = (0..candidates.len()).collect();
    let mut odds = read(&which, 0)?;
    which.retain(|at| odds[*at] > bound - HOPELESS);
    for (&at, backward) in which.iter().zip(read(&which, 1)?) {
        odds[at] = odds[at].midpoint(backward);
    }
    Ok(odds)
}

/// Whether the assistant works from instructions or tools, and does not merely chat or write.
pub fn has_dealings(case: &Case) -> bool {
    case.has_tools || case.evidence.iter().any(|source| source.kind == SourceKind::Instructions)
}

fn each_has_its_own(a: &Keys, b: &Keys) -> bool {
    !a.is_subset(b) && !b.is_subset(a)
}

fn above(statement: &Statement) -> Keys {
    statement.subject.iter().flat_map(|above| above.keys()).collect()
}

fn ids_around(statement: &Statement) -> Keys {
    statement.neighbours.iter().filter(|key| key.contains(char::is_numeric)).cloned().collect()
}

/// The ids that say what a statement is about. One that ends it, as in "Your code is K2", is what it says.
fn ids(statement: &Statement) -> Keys {
    let Phrase { text, values, .. } = &statement.said;
    let is_subject = |end: usize| text[end..].contains(char::is_alphanumeric);
    let own = values.iter().filter(|it| is_subject(it.bytes.end));
    let all = own.chain(statement.subject.iter().flat_map(|above| &above.values));
    all.filter(|it| matches!(it.value, Value::Id(_))).map(|it| it.value.key()).collect()
}

/// The names that a statement opens with: "The Solo plan is", "At Ulvik a van costs $9".
fn leading_names(statement: &Statement) -> Keys {
    let Phrase { text, words, .. } = &statement.said;
    let is_opening =
        |word: &&str| word.starts_with(char::is_uppercase) || among("the of", word.trim_end());
    let end: usize = text.split_inclusive(' ').take_while(is_opening).map(str::len).sum();
    let names =
        words.iter().filter(|word| word.is_name && word.bytes.end <= end && end < text.len());
    names.map(|word| word.key.clone()).collect()
}
