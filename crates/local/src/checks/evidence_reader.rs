//! Has the model read a statement against the sources. `restated`, `inferred` and `unasserted` each
//! build on this.

use veriqueue_nli::Scores;

use crate::classifier::{AssessError, Classifier, NliQuery};
use crate::lexicon::among;
use crate::sources::{Premise, PremiseSize, Sources};
use crate::text::{Keys, Phrase, Role, Statement, Word};
use crate::trace::{ValueOrigin, ValueTrace};

pub const USUAL_SIZE: PremiseSize = PremiseSize { covering: 600, filled: 300 };

#[derive(Clone, Copy)]
pub struct EvidenceReader<'a> {
    pub sources: &'a Sources<'a>,
    /// The words of the question, which an answer may use.
    pub question_keys: &'a Keys,
    pub classifier: Classifier<'a>,
}

impl EvidenceReader<'_> {
    /// The statement's words that are nowhere in the sources or the question.
    pub fn absent<'s>(&self, statement: &'s Statement) -> Vec<&'s Word> {
        let is_known =
            |key: &String| self.sources.index.holds(key) || self.question_keys.contains(key);
        statement.said.words.iter().filter(|word| !is_known(&word.key)).collect()
    }

    /// Its absent words that are names, but for other forms of a name that the sources have.
    pub fn absent_names<'s>(&self, statement: &'s Statement) -> Vec<&'s Word> {
        let said = &statement.said;
        let mut names = self.absent(statement);
        names.retain(|word| {
            word.is_name
                && !is_initials(&said.text[word.bytes.clone()])
                && !self.is_in_known_name(word, said)
        });
        names
    }

    /// "Tarn Cycles Company" is a form of "Tarn Cycles Co", since two of its words are known.
    fn is_in_known_name(&self, name: &Word, said: &Phrase) -> bool {
        let text = &said.text;
        // The list starts with the empty word, for names that only a space parts.
        let are_joined = |a: &Word, b: &Word| {
            b.is_name && among(" & and of", text[a.bytes.end..b.bytes.start].trim())
        };
        let mut runs = said.words.chunk_by(are_joined);
        let Some(run) = runs.find(|run| run.iter().any(|word| word.bytes == name.bytes)) else {
            return false;
        };
        let is_known = |word: &&Word| {
            text[word.bytes.clone()].starts_with(char::is_uppercase)
                && self.sources.index.holds(&word.key)
        };
        run.iter().filter(is_known).count() >= 2
    }

    /// The records that code has tied the statement's values to.
    pub fn traced_records(&self, traces: &[ValueTrace]) -> Vec<usize> {
        let record = |trace: &ValueTrace| match trace.origin {
            ValueOrigin::Found(fact) => {
                let is_row = !self.sources.is_sentence(fact.record);
                let is_current = !self.sources.source(fact.record).replaced;
                (is_row && is_current && !trace.mention.value.is_small()).then_some(fact.record)
            }
            origin => origin.expected().map(|expected| expected.record),
        };
        traces.iter().filter_map(record).collect()
    }

    pub fn premise(
        &self,
        statement: &Statement,
        traces: &[ValueTrace],
        size: PremiseSize,
    ) -> Premise {
        self.sources.premise(statement, &self.traced_records(traces), size)
    }

    pub fn read(&self, premise: &Premise, statement: &Statement) -> Result<Scores, AssessError> {
        let scores =
            self.classifier.read_one(query(premise.text(), premise.is_foreign, statement))?;
        Ok(for_role(scores, statement))
    }

    /// Reads the statement against each record alone, in one batch.
    pub fn read_each(
        &self,
        records: &[usize],
        statement: &Statement,
    ) -> Result<Vec<Scores>, AssessError> {
        let query_for = |&record: &usize| {
            let premise = self.sources.written_briefly(record, statement);
            query(premise, self.sources.records[record].is_foreign(), statement)
        };
        let queries: Vec<_> = records.iter().map(query_for).collect();
        Ok(self.classifier.read(&queries)?.into_iter().map(|it| for_role(it, statement)).collect())
    }

    pub fn read_record(&self, record: usize, statement: &Statement) -> Result<Scores, AssessError> {
        let is_foreign = self.sources.records[record].is_foreign();
        let premise = self.sources.written(record, statement);
        let scores = self.classifier.read_one(query(premise, is_foreign, statement))?;
        Ok(for_role(scores, statement))
    }
}

/// Initials such as "UK" may stand for a name that the sources spell out.
fn is_initials(name: &str) -> bool {
    name.len() <= 2 || name.len() <= 4 && !name.contains(char::is_lowercase)
}

fn query(premise: String, is_foreign: bool, statement: &Statement) -> NliQuery {
    let is_foreign = is_foreign || statement.language().is_foreign();
    NliQuery { premise, hypothesis: statement.with_context(), is_foreign }
}

/// What supports a statement conflicts with a "no" to it, and the other way round.
fn for_role(scores: Scores, statement: &Statement) -> Scores {
    match statement.role {
        Role::Answer { denies: true } => {
            Scores { support: scores.conflict, conflict: scores.support }
        }
        _ => scores,
    }
}

pub fn unmentioned(statement: &Statement, absent: &[&Word]) -> String {
    let words: Vec<_> =
        absent.iter().map(|word| &statement.said.text[word.bytes.clone()]).collect();
    format!("The evidence does not mention: {}.", words.join(", "))
}
