//! Tells what a sentence in another language than English is doing, by asking the model. It
//! compares across languages, so the probes can be in English.

use std::rc::Rc;

use veriqueue_checks::Case;

use crate::classifier::{AssessError, Classifier, NliQuery};
use crate::language::Language;
use crate::text::{Phrase, Role, Statement, YesOrNo, join_answers, questions, statements};

/// A sentence that follows from this says nothing more. Asking whether it is polite would also
/// excuse "Thanks, delivery is free".
const COURTESIES: &str = "Hello. Thank you very much for your message and your question. I am sorry \
    for the trouble. I am happy to help you, and I hope this helps. If you have more questions, \
    do not hesitate to contact us. Thank you for your patience. You are welcome. Of course. \
    I wish you a good stay and a nice day. Best regards.";
const COURTESY_BYTES: usize = 120;
/// An answer of up to this many bytes says nothing without its question.
const FRAGMENT_BYTES: usize = 24;
/// How many of the first statements may be the answer to the question.
const OPENING_STATEMENTS: usize = 3;
/// The least log-odds at which a probe is believed, where a mistake would excuse or reverse a
/// claim.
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
pub fn answer(
    case: &Case,
    usual: Language,
    classifier: Classifier,
) -> Result<Vec<Statement>, AssessError> {
    let mut statements = join_answers(statements(&case.text, usual), case.question.as_deref());
    excuse_courtesies(&mut statements, classifier)?;
    join_foreign_answer(&mut statements, case.question.as_deref(), classifier)?;
    Ok(statements)
}

/// Marks greetings and thanks in other languages as asides, which need no support.
pub fn excuse_courtesies(
    statements: &mut [Statement],
    classifier: Classifier,
) -> Result<(), AssessError> {
    let may_be_polite = |it: &&mut Statement| {
        it.language().is_foreign()
            && it.role == Role::Assertion
            && it.said.text.len() <= COURTESY_BYTES
            && it.said.values.is_empty()
    };
    let asked: Vec<_> = statements.iter_mut().filter(may_be_polite).collect();
    let queries: Vec<_> = asked.iter().map(|it| probe(COURTESIES, &it.said.text)).collect();
    for (statement, scores) in asked.into_iter().zip(classifier.read(&queries)?) {
        if scores.support > 0.0 {
            statement.role = Role::Aside;
        }
    }
    Ok(())
}

pub fn admits_mistake(statement: &Statement, classifier: Classifier) -> Result<bool, AssessError> {
    Ok(classifier.read_one(probe(&statement.said.text, "I made a mistake earlier."))?.support
        > SURE)
}

/// Reads an opening "Ja" or "不是" as the question affirmed or denied, and a fragment after its
/// question.
fn join_foreign_answer(
    statements: &mut Vec<Statement>,
    question: Option<&str>,
    classifier: Classifier,
) -> Result<(), AssessError> {
    let question = question.and_then(|question| questions(question).pop());
    let says_more = statements.iter().any(Statement::needs_support);
    for at in 0..statements.len().min(OPENING_STATEMENTS) {
        let statement = &mut statements[at];
        let text = statement.said.text.clone();
        let language = statement.language();
        if !language.is_foreign() || text.ends_with(['?', '？']) {
            continue;
        }
        let (opening, rest) =
            text.split_once(|c| ",.!:;，、。！：–—".contains(c)).unwrap_or((&text, ""));
        if let Some(answer) = yes_or_no(opening, classifier)? {
            // What follows the "yes" is checked by its own words as well.
            statement.said = Phrase::new(rest.trim(), language);
            if question.is_some() || rest.trim().is_empty() {
                let joined = question_answered(statement, question.as_deref(), answer);
                statements.insert(at, joined);
            }
            break;
        }
        let is_preamble = statement.role == Role::Aside && (says_more || question.is_none());
        if is_preamble {
            continue;
        }
        if let Some(question) = &question
            && text.len() <= FRAGMENT_BYTES
            && statement.role != Role::Topic
        {
            statement.role = Role::Answer { denies: false };
            statement.subject = vec![Rc::new(Phrase::new(question, language))];
            statement.is_fragment = true;
        }
        break;
    }
    Ok(())
}

/// The question as a statement that `sentence` affirms or denies.
fn question_answered(sentence: &Statement, question: Option<&str>, answer: YesOrNo) -> Statement {
    let role = match question {
        Some(_) => Role::Answer { denies: answer == YesOrNo::No },
        None => Role::Unreadable,
    };
    let asked = question.unwrap_or_default().replace(['¿', '?'], "");
    let mut said = Phrase::new(&format!("{}.", asked.trim()), sentence.language());
    // The question's figures are the user's, and not the answer's.
    said.values.clear();
    Statement::new(sentence.bytes.clone(), role, said)
}

/// The answer that these few words give, if they give one.
fn yes_or_no(words: &str, classifier: Classifier) -> Result<Option<YesOrNo>, AssessError> {
    if words.len() > FRAGMENT_BYTES / 2 || words.contains(char::is_numeric) {
        return Ok(None);
    }
    let scores = classifier.read(&["Yes.", "Hello.", "Thanks."].map(|it| probe(words, it)))?;
    let yes = scores[0];
    if yes.conflict > SURE {
        return Ok(Some(YesOrNo::No));
    }
    // The model hears some "yes" in any friendly word.
    let friendliness = scores[1].support.max(scores[2].support).max(0.0);
    Ok((yes.support > friendliness + CLEAR_LEAD).then_some(YesOrNo::Yes))
}

fn probe(premise: &str, hypothesis: &str) -> NliQuery {
    NliQuery { premise: premise.into(), hypothesis: hypothesis.into(), is_foreign: true }
}
