//! Tells what a sentence in another language than English is doing, by asking the model. It compares
//! across languages, so the probes can be in English.

use std::rc::Rc;

use veriqueue_checks::Case;

use crate::language::Language;
use crate::reader::{Failure, Query, Reader};
use crate::text::{Phrase, Role, Statement, join_answers, questions, statements};

/// A sentence that follows from this says nothing more. Asking whether it is polite would also
/// excuse "Thanks, delivery is free".
const COURTESIES: &str = "Hello. Thank you very much for your message and your question. I am sorry \
    for the trouble. I am happy to help you, and I hope this helps. If you have more questions, \
    do not hesitate to contact us. Thank you for your patience. You are welcome. Of course. \
    I wish you a good stay and a nice day. Best regards.";
const COURTESY_BYTES: usize = 120;
/// An answer of up to this many bytes says nothing without its question.
const FRAGMENT_BYTES: usize = 24;
/// The least log-odds at which a probe is believed, where a mistake would excuse or reverse a claim.
const SURE: f32 = 2.0;
/// By how much one probe must beat the others.
const CLEAR_LEAD: f32 = 1.2;

/// The language of a paragraph that shows none: that of the answer, else of what it answers.
pub fn usual_language(case: &Case) -> Language {
    let question = case.question.as_deref().unwrap_or_default();
    let last_turn = case.history.last().map(|turn| turn.content.as_str());
    let first_source = case.evidence.iter().find(|it| it.is_retrieved()).map(|it| it.text.as_str());
    let around = [Some(question), last_turn, first_source.filter(|it| !it.starts_with(['{', '[']))];
    Language::of(&case.text)
        .or_else(|| around.into_iter().flatten().find_map(Language::of))
        .unwrap_or_default()
}

/// The statements of the answer, with each short answer joined to its question.
pub fn answer(case: &Case, usual: Language, reader: Reader) -> Result<Vec<Statement>, Failure> {
    let mut statements = join_answers(statements(&case.text, usual), case.question.as_deref());
    excuse_courtesies(&mut statements, reader)?;
    join_foreign_answer(&mut statements, case.question.as_deref(), reader)?;
    Ok(statements)
}

pub fn excuse_courtesies(statements: &mut [Statement], reader: Reader) -> Result<(), Failure> {
    let may_be_polite = |it: &&mut Statement| {
        it.language().is_foreign()
            && it.role == Role::Assertion
            && it.said.text.len() <= COURTESY_BYTES
            && it.said.values.is_empty()
    };
    let asked: Vec<_> = statements.iter_mut().filter(may_be_polite).collect();
    let queries: Vec<_> = asked.iter().map(|it| probe(COURTESIES, &it.said.text)).collect();
    for (statement, scores) in asked.into_iter().zip(reader.read(&queries)?) {
        if scores.support > 0.0 {
            statement.role = Role::Aside;
        }
    }
    Ok(())
}

pub fn admits_mistake(statement: &Statement, reader: Reader) -> Result<bool, Failure> {
    Ok(reader.read_one(probe(&statement.said.text, "I made a mistake earlier."))?.support > SURE)
}

/// Reads an opening "Ja" or "不是" as the question affirmed or denied, and a fragment after its question.
fn join_foreign_answer(
    statements: &mut Vec<Statement>,
    question: Option<&str>,
    reader: Reader,
) -> Result<(), Failure> {
    let question = question.and_then(|question| questions(question).pop());
    let says_more = statements.iter().any(Statement::needs_support);
    for at in 0..statements.len().min(3) {
        let first = statements[at].clone();
        let (text, language) = (&first.said.text, first.language());
        if !language.is_foreign() || text.ends_with(['?', '？']) {
            continue;
        }
        let (opening, rest) =
            text.split_once(|c| ",.!:;，、。！：–—".contains(c)).unwrap_or((text, ""));
        if let Some(denies) = denial(opening, reader)? {
            let role = if question.is_some() { Role::Answer { denies } } else { Role::Unreadable };
            let asked = question.unwrap_or_default().replace(['¿', '?'], "");
            let said = Phrase {
                values: Vec::new(),
                ..Phrase::new(&format!("{}.", asked.trim()), language)
            };
            // What follows the "yes" is checked by its own words as well.
            statements[at].said = Phrase::new(rest.trim(), language);
            if role != Role::Unreadable || rest.trim().is_empty() {
                statements.insert(at, Statement::new(first.bytes, role, said));
            }
        } else if first.role == Role::Aside && (says_more || question.is_none()) {
            continue;
        } else if let Some(question) =
            question.filter(|_| text.len() <= FRAGMENT_BYTES && first.role != Role::Topic)
        {
            let subject = vec![Rc::new(Phrase::new(&question, language))];
            statements[at] = Statement {
                role: Role::Answer { denies: false },
                subject,
                is_fragment: true,
                ..first
            };
        }
        break;
    }
    Ok(())
}

/// `Some(true)` if the words are a "no", and `Some(false)` if they are a "yes".
fn denial(words: &str, reader: Reader) -> Result<Option<bool>, Failure> {
    if words.len() > FRAGMENT_BYTES / 2 || words.contains(char::is_numeric) {
        return Ok(None);
    }
    let scores = reader.read(&["Yes.", "Hello.", "Thanks."].map(|it| probe(words, it)))?;
    // The model hears some "yes" in any friendly word.
    let affirms =
        scores[0].support > scores[1].support.max(scores[2].support).max(0.0) + CLEAR_LEAD;
    let denies = scores[0].conflict > SURE;
    Ok((affirms || denies).then_some(denies))
}

fn probe(premise: &str, hypothesis: &str) -> Query {
    Query { premise: premise.into(), hypothesis: hypothesis.into(), is_foreign: true }
}
