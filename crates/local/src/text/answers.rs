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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum YesOrNo {
    Yes,
    No,
}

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

/// Joins the first answer to the user's `question`, and a later one to a question of the text's
/// own.
pub fn join_answers(statements: Vec<Statement>, question: Option<&str>) -> Vec<Statement> {
    let assertions = statements.iter().filter(|statement| statement.states()).count();
    let mut open = question.map(questions).unwrap_or_default();
    open.drain(..open.len().saturating_sub(MOST_QUESTIONS));
    let mut joined: Vec<Statement> = Vec::new();
    for sentence in statements.chunk_by(|a, b| a.bytes == b.bytes) {
        let mut sentence = sentence.to_vec();
        let first = &sentence[0];
        let asked = nearest_question(&open, first);
        // A "yes" late in a text answers nothing.
        let is_late = joined.len() >= 3 && open.is_empty();
        let is_english = !first.language().is_foreign();
        let may_answer = is_english && !is_field(first) && !is_late;
        let answer = if may_answer { yes_or_no(&first.said.text) } else { None };

        if let Some(answer) = answer {
            let says_more = assertions > usize::from(first.states());
            let is_assent = question.is_some() && says_more;
            join_yes_or_no(&mut sentence, asked.and_then(as_statement), answer, is_assent);
        } else if is_english && let Some(asked) = asked {
            let is_bare =
                assertions == 0 && first.role == Role::Topic && !first.said.text.ends_with(':');
            if is_bare || first.role == Role::Assertion {
                join_fragment(&mut sentence[0], asked);
            }
        }
        if answer.is_some() || sentence.iter().any(Statement::needs_support) {
            open.clear();
        }
        let is_question = |it: &&Statement| it.role == Role::Aside && it.said.text.ends_with('?');
        if let Some(own) = sentence.iter().find(is_question) {
            open = questions(&own.said.text);
        }
        joined.extend(sentence);
    }
    joined
}

/// The question that shares the most keys with the statement.
fn nearest_question<'a>(questions: &'a [String], statement: &Statement) -> Option<&'a str> {
    let keys = statement.said.keys();
    let shared = |question: &&str| Phrase::english(question).keys().intersection(&keys).count();
    questions.iter().map(String::as_str).max_by_key(shared)
}

/// "Trial: No" is a field, and answers no question.
fn is_field(statement: &Statement) -> bool {
    statement.label_end > 0 && statement.is_fragment && !has_any(&statement.said.text, "answer")
}

/// Adds the question, reworded as `statement`, as what the answer affirms or denies. `is_assent` is
/// for a "yes" that agrees to a request and is followed by the real answer.
fn join_yes_or_no(
    sentence: &mut Vec<Statement>,
    statement: Option<String>,
    answer: YesOrNo,
    is_assent: bool,
) {
    let denies = answer == YesOrNo::No;
    let first = &mut sentence[0];
    // The model would take the "No" of "No, it is red" for a denial of what follows.
    let text = first.said.text.clone();
    let rest = clauses(&text).into_iter().map(|bytes| &text[bytes]);
    let rest: String = rest.filter(|clause| polarity(clause).is_none()).collect();
    first.said = Phrase::english(rest.trim_matches([' ', ',', '—']));
    first.label_end = 0;
    let bytes = first.bytes.clone();
    let own_keys = first.said.keys();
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

/// Puts the question above a short answer such as "1998", "Port Ellery" or "It was 3 seats".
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

/// The answer that the sentence opens with. If it has both, the "no" counts.
fn yes_or_no(sentence: &str) -> Option<YesOrNo> {
    let clauses = clauses(sentence).into_iter().map(|bytes| &sentence[bytes]);
    let is_slight = |clause: &&str| !clause.ends_with('?') && Phrase::english(clause).size() <= 2;
    clauses.take(3).take_while(is_slight).filter_map(polarity).max()
}

/// The answer that a clause gives, if it says nothing else: "No", "It is" or "That is right".
fn polarity(clause: &str) -> Option<YesOrNo> {
    let words = skeleton(clause);
    let frame = "the short answer absolutely certainly definitely of course";
    let words: Vec<_> =
        words.iter().map(String::as_str).filter(|word| !among(frame, word)).collect();
    let echoes =
        |subject, verb| is_pronoun(subject) && is_auxiliary(verb) && !clause.contains([':', ',']);
    // "The short answer is no" has left its "is".
    let words = words.strip_prefix(&["is"]).unwrap_or(&words);
    match *words {
        ["no" | "nope" | "not" | "never" | "false" | "incorrect"] | ["not", "at", "all"] => {
            Some(YesOrNo::No)
        }
        [subject, verb, "not"] if echoes(subject, verb) => Some(YesOrNo::No),
        ["yes" | "yeah" | "yep" | "true" | "correct"] | ["yes", "indeed"] => Some(YesOrNo::Yes),
        ["that", "is", "right" | "correct" | "true"] => Some(YesOrNo::Yes),
        [subject, verb] | ["yes", subject, verb] if echoes(subject, verb) => Some(YesOrNo::Yes),
        [] if has_any(clause, "absolutely definitely") => Some(YesOrNo::Yes),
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
