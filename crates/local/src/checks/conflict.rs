//! Asks whether two statements can both hold, for contradiction and drift alike.

use veriqueue_checks::{Case, Difference, Quote, ScoredFinding};
use veriqueue_model::SourceKind;

use super::doubt::weight_if;
use crate::classifier::{AssessError, Classifier, NliQuery};
use crate::lexicon::among;
use crate::text::grammar::is_negated;
use crate::text::{Keys, Phrase, Statement};
use crate::values::Mention;

/// What full nearness adds to the log-odds. The model also sees conflict between statements about
/// different things, so shared words count as evidence that they are about one.
const NEARNESS: f32 = 6.0;
/// What two different numbers of the same things add.
const RIVAL_VALUES: f32 = 3.0;
/// What is taken off where one statement only has more words than the other.
const ADDED_DETAIL: f32 = 3.0;
/// A pair this far under the bound on its first reading is spared the second.
const HOPELESS: f32 = 2.0;
/// Two items of up to this many words and values are different things if their words differ.
const SHORT_ITEM: usize = 4;

/// An agent speaks of many things, so only those of its statements that share this much are
/// compared.
pub const LEAST_NEARNESS: f32 = 0.4;

/// Two statements, the earlier first.
pub struct Candidate<'a> {
    pub statements: [&'a Statement; 2],
    /// From 0 for no word in common to 1 for the same words.
    pub nearness: f32,
}

/// Which statement of a pair the model takes as the premise.
#[derive(Clone, Copy)]
enum Order {
    EarlierFirst,
    LaterFirst,
}

impl Candidate<'_> {
    pub fn is_foreign(&self) -> bool {
        self.statements.iter().any(|statement| statement.language().is_foreign())
    }

    /// Whether the two may give one attribute of one subject.
    pub fn is_comparable(&self) -> bool {
        !self.are_other_list_entries() && !self.differ_in(ids) && !self.open_with_other_names()
    }

    /// Whether both are items, cells or fields, and give other attributes or are of other subjects.
    fn are_other_list_entries(&self) -> bool {
        let [a, b] = self.statements;
        if !a.is_fragment || !b.is_fragment {
            return false;
        }
        let is_other_attribute = if a.label_end > 0 && b.label_end > 0 {
            have_other_labels(a, b)
        } else {
            let are_short = a.said.size().max(b.said.size()) <= SHORT_ITEM;
            are_short && self.differ_in(|it| it.said.word_keys())
        };
        is_other_attribute
            || self.differ_in(Statement::subject_keys)
            || self.differ_in(|it| Keys::clone(&it.neighbours)) && self.differ_in(ids_around)
    }

    fn open_with_other_names(&self) -> bool {
        let [a, b] = self.statements;
        !leading_names(a).is_subset(&b.said.keys()) && !leading_names(b).is_subset(&a.said.keys())
    }

    /// Whether each has one of these keys that the other lacks.
    fn differ_in(&self, keys: fn(&Statement) -> Keys) -> bool {
        let [a, b] = self.statements;
        each_has_its_own(&keys(a), &keys(b))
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
        let keys_of_a = a.keys();
        let keys_of_b = b.keys();
        let adds_detail = !each_has_its_own(&keys_of_a, &keys_of_b)
            && keys_of_a != keys_of_b
            && self.difference() == Difference::Other;
        NEARNESS * self.nearness + weight_if(have_rival_values(a, b), RIVAL_VALUES)
            - weight_if(adds_detail, ADDED_DETAIL)
    }

    /// What holds under "Clothing" need not hold under "Electronics", so the model sees both.
    fn query(&self, order: Order) -> NliQuery {
        let [a, b] = self.statements;
        let headings_differ = match (a.subject.first(), b.subject.first()) {
            (Some(above_a), Some(above_b)) => above_a.text != above_b.text,
            _ => false,
        };
        let text = |statement: &Statement| {
            if headings_differ && !statement.is_fragment {
                let heading = statement.subject[0].text.trim_end_matches(':');
                format!("{heading}: {}", statement.said.text)
            } else if !headings_differ && a.is_fragment && b.is_fragment {
                statement.said.text.clone()
            } else {
                statement.with_context()
            }
        };
        let is_foreign = self.is_foreign();
        match order {
            Order::EarlierFirst => NliQuery { premise: text(a), hypothesis: text(b), is_foreign },
            Order::LaterFirst => NliQuery { premise: text(b), hypothesis: text(a), is_foreign },
        }
    }
}

/// The log-odds that each candidate is a conflict. Those far under `bound` are only rough.
///
/// A true conflict holds whichever statement is read first, so both readings count. The more pairs
/// are tried, the likelier one is to look bad by chance, so the odds are divided by their number.
pub fn odds(
    candidates: &[Candidate],
    bound: f32,
    classifier: Classifier,
) -> Result<Vec<f32>, AssessError> {
    let chance = (candidates.len() as f32).ln();
    let read = |which: &[usize], order: Order| -> Result<Vec<f32>, AssessError> {
        let queries: Vec<_> = which.iter().map(|at| candidates[*at].query(order)).collect();
        let scored = which.iter().zip(classifier.read(&queries)?);
        Ok(scored.map(|(at, scores)| scores.conflict + candidates[*at].prior() - chance).collect())
    };
    let mut which: Vec<_> = (0..candidates.len()).collect();
    let mut odds = read(&which, Order::EarlierFirst)?;
    which.retain(|at| odds[*at] > bound - HOPELESS);
    for (&at, backward) in which.iter().zip(read(&which, Order::LaterFirst)?) {
        odds[at] = odds[at].midpoint(backward);
    }
    Ok(odds)
}

/// Whether the assistant works from instructions or tools, and does not merely chat or write.
pub fn is_agent(case: &Case) -> bool {
    case.has_tools || case.evidence.iter().any(|source| source.kind == SourceKind::Instructions)
}

fn each_has_its_own(a: &Keys, b: &Keys) -> bool {
    !a.is_subset(b) && !b.is_subset(a)
}

fn have_other_labels(a: &Statement, b: &Statement) -> bool {
    // The rows "A" and "B" differ in no word, so labels of one length are also compared as text.
    let [text_of_a, text_of_b] = [a, b].map(|it| it.said.text[..it.label_end].to_lowercase());
    a.label() != b.label() || text_of_a.len() == text_of_b.len() && text_of_a != text_of_b
}

/// Whether the two give different numbers of the same things, as "3 seats" and "5 seats" do.
fn have_rival_values(a: &Phrase, b: &Phrase) -> bool {
    let lacks = |phrase: &Phrase, mention: &Mention| {
        !phrase.stated().any(|own| mention.value.is_met_by(&own.value))
    };
    let count_the_same = |in_a: &Mention, in_b: &Mention| {
        in_a.value.is_like(&in_b.value)
            && a.words_after(in_a)
                .first()
                .is_some_and(|word| b.words_after(in_b).first() == Some(word))
    };
    let mut only_in_a = a.stated().filter(|in_a| lacks(b, in_a));
    only_in_a.any(|in_a| b.stated().any(|in_b| lacks(a, in_b) && count_the_same(in_a, in_b)))
}

fn ids_around(statement: &Statement) -> Keys {
    statement.neighbours.iter().filter(|key| key.contains(char::is_numeric)).cloned().collect()
}

/// The ids that say what a statement is about. One that ends it, as in "Your code is K2", is what
/// it says.
fn ids(statement: &Statement) -> Keys {
    let Phrase { text, values, .. } = &statement.said;
    let is_subject = |end: usize| text[end..].contains(char::is_alphanumeric);
    let own = values.iter().filter(|it| is_subject(it.bytes.end));
    let all = own.chain(statement.subject.iter().flat_map(|above| &above.values));
    all.filter(|it| it.value.is_id()).map(|it| it.value.key()).collect()
}

/// The names that a statement opens with: "The Solo plan is", "At Ulvik a van costs $9".
fn leading_names(statement: &Statement) -> Keys {
    let text = &statement.said.text;
    let is_opening =
        |word: &&str| word.starts_with(char::is_uppercase) || among("the of", word.trim_end());
    let end: usize = text.split_inclusive(' ').take_while(is_opening).map(str::len).sum();
    let names = statement.said.names().filter(|word| word.bytes.end <= end && end < text.len());
    names.map(|word| word.key.clone()).collect()
}
