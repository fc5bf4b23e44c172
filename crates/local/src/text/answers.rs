//! Joins a short English answer to its question, since alone it says nothing that could be checked.

use std::rc::Rc;

use veriqueue_text::sentences;

use super::grammar::{
    asks, clauses, has_any, has_verb, is_auxiliary, is_negated, is_pronoun, is_question_word,
    skeleton, tokens,
};
use super::phrase::Phrase;
use super::statement::{Role, Statement};
use crate::lexicon::among;

/// With more new words than this, names apart, an answer is a sentence of its own.
const FRAGMENT_WORDS: usize = 2;
const MOST_QUESTIONS: usize = 4;
const LONGEST_QUESTION: usize = 500;

/// The sentences that ask something, without "Can you tell me" before them.
pub fn questions(text: &str) -> Vec<String> {
    let request = pattern!(
        r"(?i-u)^(?:Q: |(?:can|could|would|do) you (?:please )?(?:tell me|know|say|check|confirm) )"
    );
    let all = sentences(text).into_iter().map(|sentence| sentence.text(text));
    let asking =
        all.filter(|it| (it.contains(['?', '？']) || asks(it)) && it.len() <= LONGEST_QUESTION);
    asking
        .map(|it| request.replace(it, "").trim_end_matches(['?', '？', '.']).to_owned() + "?")
        .collect()
}

/// Joins the first answer to the user's `question`, and a later one to a question of the text's own.
pub fn join_answers(statements: Vec<Statement>, question: Option<&str>) -> Vec<Statement> {
    let assertions = statements.iter().filter(|it| it.states()).count();
    let mut open = question.map(questions).unwrap_or_default();
    open.drain(..open.len().saturating_sub(MOST_QUESTIONS));
    let mut joined: Vec<Statement> = Vec::new();
    for sentence in statements.chunk_by(|a, b| a.bytes == b.bytes) {
        let mut sentence = sentence.to_vec();
        let first = &sentence[0];
        let keys = first.said.keys();
        let asked =
            open.iter().max_by_key(|it| Phrase::english(it).keys().intersection(&keys).count());
        // "Trial: No" is a field, and a "yes" late in a text answers nothing.
        let is_field =
            first.label_end > 0 && first.is_fragment && !has_any(&first.said.text, "answer");
        let is_late = joined.len() >= 3 && open.is_empty();
        let may_answer = !(first.language().is_foreign() || is_field || is_late);
        let denies = yes_or_no(&first.said.text).filter(|_| may_answer);
        match (denies, asked) {
            (Some(denies), _) => {
                let statement = asked.and_then(|it| as_statement(it));
                let says_more = assertions > usize::from(first.states());
                join_yes_or_no(&mut sentence, statement, denies, question.is_some() && says_more);
            }
            (None, Some(asked)) if !first.language().is_foreign() => {
                let is_bare =
                    assertions == 0 && first.role == Role::Topic && !first.said.text.ends_with(':');
                if is_bare || first.role == Role::Assertion {
                    join_fragment(&mut sentence[0], asked);
                }
            }
            _ => {}
        }
        if denies.is_some() || sentence.iter().any(Statement::needs_support) {
            open.clear();
        }
        if let Some(own) =
            sentence.iter().find(|it| it.role == Role::Aside && it.said.text.ends_with('?'))
        {
            open = questions(&own.said.text);
        }
        joined.extend(sentence);
    }
    joined
}

/// `is_assent` is for a "yes" to a request that is no question, with an answer after it.
fn join_yes_or_no(
    sentence: &mut Vec<Statement>,
    statement: Option<String>,
    denies: bool,
    is_assent: bool,
) {
    let first = &mut sentence[0];
    // The model would take the "No" of "No, it is red" for a denial of what follows.
    let text = first.said.text.clone();
    let rest = clauses(&text).into_iter().map(|bytes| &text[bytes]);
    let rest: String = rest.filter(|clause| polarity(clause).is_none()).collect();
    first.said = Phrase::english(rest.trim_matches([' ', ',', '—']));
    first.label_end = 0;
    let (bytes, own_keys) = (first.bytes.clone(), first.said.keys());
    let Some(statement) = statement.map(|it| Phrase::english(&it)) else {
        if own_keys.is_empty() && !is_assent {
            first.role = Role::Unreadable;
        }
        return;
    };
    let agrees = is_negated(&rest) == denies;
    // "Yes, dogs are allowed" is checked by its own words.
    if agrees && statement.keys().is_subset(&own_keys) {
        return;
    }
    // "Yes, it is closed" adds nothing to the yes, and alone it says too much.
    if agrees && own_keys.is_subset(&statement.keys()) {
        first.said = Phrase::default();
    }
    // The question's figures are the user's, and not the answer's.
    let said = Phrase { values: Vec::new(), ..statement };
    sentence.push(Statement::new(bytes, Role::Answer { denies }, said));
}

/// "1998", "Port Ellery" or "It was 3 seats".
fn join_fragment(statement: &mut Statement, question: &str) {
    let asked = Phrase::english(question);
    let keys = asked.keys();
    let new_words = statement.said.words.iter().filter(|it| !it.is_name && !keys.contains(&it.key));
    let frame = pattern!(r"(?i-u)^(?:it|he|she|they|that|this) (?:is |was |are |were |would be )?");
    if has_any(question, "who whom whose what which when where how or")
        && statement.label_end == 0
        && (1..6).contains(&statement.said.size())
        && new_words.count() <= FRAGMENT_WORDS
        && !keys.is_subset(&statement.said.keys())
        && !has_verb(&frame.replace(&statement.said.text, ""))
    {
        statement.role = Role::Answer { denies: false };
        statement.subject = vec![Rc::new(asked)];
        statement.is_fragment = true;
    }
}

/// `Some(true)` if the sentence opens with a denial, and `Some(false)` if with an assent.
fn yes_or_no(sentence: &str) -> Option<bool> {
    let clauses = clauses(sentence).into_iter().map(|bytes| &sentence[bytes]);
    let is_slight = |clause: &&str| !clause.ends_with('?') && Phrase::english(clause).size() <= 2;
    clauses.take(3).take_while(is_slight).filter_map(polarity).max()
}

fn polarity(clause: &str) -> Option<bool> {
    let words = skeleton(clause);
    let frame = "the short answer absolutely certainly definitely of course";
    let words: Vec<_> =
        words.iter().map(String::as_str).filter(|word| !among(frame, word)).collect();
    let echoes =
        |subject, verb| is_pronoun(subject) && is_auxiliary(verb) && !clause.contains([':', ',']);
    match words[usize::from(words.first() == Some(&"is"))..] {
        ["no" | "nope" | "not" | "never" | "false" | "incorrect"] | ["not", "at", "all"] => {
            Some(true)
        }
        [subject, verb, "not"] if echoes(subject, verb) => Some(true),
        ["yes" | "yeah" | "yep" | "true" | "correct"] | ["yes", "indeed"] => Some(false),
        ["that", "is", "right" | "correct" | "true"] => Some(false),
        [subject, verb] | ["yes", subject, verb] if echoes(subject, verb) => Some(false),
        [] if has_any(clause, "absolutely definitely") => Some(false),
        _ => None,
    }
}

/// "Can I bring a dog?" is "you can bring a dog." Where the subject's end is not plain, the verb is
/// left out, which the model bears well. `None` for a question that takes no yes or no.
fn as_statement(question: &str) -> Option<String> {
    let question = question.trim_end_matches('?');
    let opens = |clause: &str| asks(clause) && skeleton(clause)[0] != "if";
    let start = clauses(question).into_iter().find(|bytes| opens(&question[bytes.clone()]));
    let asked = &question[start.map_or(0, |bytes| bytes.start)..];
    let words = asked.split(' ').skip_while(|word| among("and but so", &word.to_lowercase()));
    let words: Vec<_> = words.map(from_the_other_side).collect();
    let [first, subject, rest @ ..] = &words[..] else { return None };
    let verb = tokens(first).into_iter().next()?.replace("cannot", "can");
    let is_whole_subject = among("you he she it we they there", &subject.to_lowercase());
    let statement = match verb.as_str() {
        "if" | "whether" => words[1..].join(" "),
        verb if is_question_word(verb) => return None,
        // "It is free, right?"
        verb if !is_auxiliary(verb) => words.join(" ").split(", ").next()?.into(),
        verb if is_whole_subject => {
            format!("{subject} {verb} {}", rest.join(" ")).replace(" do ", " ")
        }
        _ => words[1..].join(" "),
    };
    Some(statement + ".")
}

/// The user's "I" is the answer's "you".
fn from_the_other_side(word: &str) -> &str {
    match word {
        "I" | "i" | "me" => "you",
        "my" => "your",
        "you" => "we",
        "your" => "our",
        _ => word,
    }
}
