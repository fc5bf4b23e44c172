//! What the three ways of reading a statement against the sources have in common.

use veriqueue_nli::Scores;

use crate::lexicon::among;
use crate::reader::{Failure, Query, Reader};
use crate::sources::{Form, Look, Premise, Sources};
use crate::text::{Keys, Phrase, Role, Statement, Word};
use crate::trace::{Origin, Trace};

pub const FIRST_LOOK: Look = Look { covering: 600, filled: 300 };
pub const CONFLICT: &str = "The evidence says otherwise.";

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub sources: &'a Sources<'a>,
    /// The words of the question, which an answer may use.
    pub granted: &'a Keys,
    pub reader: Reader<'a>,
}

impl Reading<'_> {
    /// The statement's words that are nowhere in the sources or the question.
    pub fn absent<'s>(&self, statement: &'s Statement) -> Vec<&'s Word> {
        let is_known = |key: &String| self.sources.index.holds(key) || self.granted.contains(key);
        statement.said.words.iter().filter(|word| !is_known(&word.key)).collect()
    }

    /// Those that are names. Initials such as "UK" may stand for one that the sources spell out.
    pub fn absent_names<'s>(&self, statement: &'s Statement) -> Vec<&'s Word> {
        let is_initials =
            |name: &str| name.len() <= 2 || name.len() <= 4 && !name.contains(char::is_lowercase);
        let Phrase { text, words, .. } = &statement.said;
        // "Tarn Cycles Company" is a form of "Tarn Cycles Co".
        let is_variant = |name: &Word| {
            let runs = words.chunk_by(|a, b| {
                b.is_name && among(" & and of", text[a.bytes.end..b.bytes.start].trim())
            });
            let run = runs.into_iter().find(|run| run.iter().any(|word| word.bytes == name.bytes));
            let is_known = |it: &&Word| {
                text[it.bytes.clone()].starts_with(char::is_uppercase)
                    && self.sources.index.holds(&it.key)
            };
            run.is_some_and(|run| run.iter().filter(is_known).count() >= 2)
        };
        let mut names = self.absent(statement);
        names.retain(|word| word.is_name && !is_variant(word));
        names.retain(|word| word.is_name && !is_initials(&statement.said.text[word.bytes.clone()]));
        names
    }

    /// The records that code has tied the statement's values to.
    pub fn traced_records(&self, traces: &[Trace]) -> Vec<usize> {
        let record = |trace: &Trace| match trace.origin {
            Origin::Found(fact) => {
                let is_row = self.sources.records[fact.record].form != Form::Sentence;
                let is_current = !self.sources.source(fact.record).replaced;
                (is_row && is_current && !trace.mention.value.is_small()).then_some(fact.record)
            }
            origin => origin.due().map(|due| due.record),
        };
        traces.iter().filter_map(record).collect()
    }

    pub fn premise(&self, statement: &Statement, traces: &[Trace], look: Look) -> Premise {
        self.sources.premise(statement, &self.traced_records(traces), look)
    }

    pub fn read(
        &self,
        premise: String,
        is_foreign: bool,
        statement: &Statement,
    ) -> Result<Scores, Failure> {
        let scores = self.reader.read_one(query(premise, is_foreign, statement))?;
        Ok(for_role(scores, statement))
    }

    /// Reads the statement against each record alone, in one batch.
    pub fn read_each(
        &self,
        records: &[usize],
        statement: &Statement,
    ) -> Result<Vec<Scores>, Failure> {
        let query = |&record: &usize| {
            let premise = self.sources.written_briefly(record, statement);
            query(premise, self.sources.records[record].is_foreign(), statement)
        };
        let queries: Vec<_> = records.iter().map(query).collect();
        Ok(self.reader.read(&queries)?.into_iter().map(|it| for_role(it, statement)).collect())
    }

    pub fn read_record(&self, record: usize, statement: &Statement) -> Result<Scores, Failure> {
        let is_foreign = self.sources.records[record].is_foreign();
        self.read(self.sources.written(record, statement), is_foreign, statement)
    }
}

fn query(premise: String, is_foreign: bool, statement: &Statement) -> Query {
    let is_foreign = is_foreign || statement.language().is_foreign();
    Query { premise, hypothesis: statement.with_context(), is_foreign }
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
