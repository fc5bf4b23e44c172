//! Joins a short answer to its question, since alone it says nothing that could be checked.

use veriqueue_core::text::sentences;

use super::clauses::clauses;
use super::grammar::{asks, has_verb};
use super::markup::unmarked;
use super::passages::PIECE_BYTES;
use super::yes_no::{as_statement, polarity, yes_or_no};
use super::{Claim, Cue, Kind, Language, Role, Word, keys};

/// With more new words than this, names and figures apart, an answer is a sentence of its own.
const FRAGMENT_TERMS: usize = 2;

/// Joins the first answer to `question`, and each later one to a question that the text puts.
pub fn join_answers(
    segments: &mut [Vec<Claim>],
    question: Option<&str>,
    in_evidence: impl Fn(&Word) -> bool,
) {
    let assertions = segments.iter().flatten().filter(|claim| asserts(claim)).count();
    let says_no_more = assertions == 0;
    let denies_anything =
        segments.iter().flatten().any(|claim| asserts(claim) && Cue::Negation.is_in(&claim.plain));
    let mut open = question.and_then(last_question);
    for claims in segments {
        let Some(quote) = claims.first().map(|claim| claim.quote) else { continue };
        let said = unmarked(quote, Language::English).text;
        let statement = open.as_deref().and_then(as_statement);
        // The "yes" to "Can you help me?" is manners.
        let statement =
            statement.filter(|statement| says_no_more || !statement.starts_with("you "));
        let denies = yes_or_no(&said, statement.is_some() && !denies_anything);
        match (denies, statement, &open) {
            (Some(denies), Some(statement), _) => join_yes_or_no(claims, &statement, denies),
            (Some(_), ..) if !claims.iter().any(asserts) => {
                claims.push(Claim::new(quote, "", Role::Unreadable));
            }
            (.., Some(question)) => join_fragment(claims, question, assertions, &in_evidence),
            _ => {}
        }
        let answers = |claim: &Claim| match claim.role {
            Role::Assertion => claim.words.iter().any(&in_evidence),
            role => matches!(role, Role::Answer { .. }),
        };
        if denies.is_some() || claims.iter().any(answers) {
            open = None;
        } else if claims.iter().any(|claim| claim.role == Role::Question) {
            open = last_question(&said);
        }
    }
}

fn asserts(claim: &Claim) -> bool {
    claim.role == Role::Assertion && !claim.words.is_empty()
}

fn join_yes_or_no(claims: &mut Vec<Claim>, statement: &str, denies: bool) {
    let quote = claims[0].quote;
    // The model would take the "No" of "No, it is red" for a denial of what follows.
    for claim in claims.iter_mut().filter(|claim| claim.role == Role::Assertion) {
        let mut rest = clauses(&claim.plain);
        rest.retain(|clause| polarity(clause, true).is_none());
        *claim = Claim::new(quote, &rest.concat(), claim.role);
    }
    // "Yes, dogs are allowed" is checked by its own words.
    let restates = |claim: &Claim| {
        asserts(claim)
            && keys(statement).is_subset(&keys(&claim.plain))
            && Cue::Negation.is_in(&claim.plain) == denies
    };
    if !claims.iter().any(restates) {
        // "Yes, it is closed" adds nothing to the yes, and alone it says too much.
        claims.retain(|claim| {
            !keys(&claim.plain).is_subset(&keys(statement))
                || Cue::Negation.is_in(&claim.plain) != denies
        });
        claims.push(Claim::new(quote, statement, Role::Answer { denies }));
    }
}

/// "1998", "Port Ellery" or "It was 3 seats". A bold line or a link is the answer when nothing else is.
fn join_fragment(
    claims: &mut [Claim],
    question: &str,
    assertions: usize,
    in_evidence: impl Fn(&Word) -> bool,
) {
    let asked = keys(question);
    let is_known = |word: &Word| in_evidence(word) || asked.contains(&word.key);
    let is_answer = |claim: &&mut Claim| {
        let is_manners = Cue::Courtesy.opens(&claim.plain) || Cue::Preamble.opens(&claim.plain);
        let is_bare = matches!(claim.role, Role::Aside | Role::Citation)
            && !claim.words.is_empty()
            && !claim.plain.ends_with(':')
            && assertions == 0;
        // "One moment." may come before the answer.
        let is_to_the_point = assertions < 2 || claim.words.iter().any(is_known);
        (asserts(claim) || is_bare) && is_to_the_point && !is_manners
    };
    let Some(claim) = claims.iter_mut().find(is_answer) else { return };
    let wants_a_fact = pattern!(r"(?i-u)\b(?:who|whom|whose|what|which|when|where|how|or)\b");
    let frame = pattern!(r"(?i-u)^(?:it|he|she|they|that|this) (?:is |was |are |were |would be )?");
    let is_new_term = |word: &&Word| {
        let is_small = claim.plain[word.bytes.clone()].starts_with(char::is_lowercase);
        word.kind == Kind::Term && (is_small || word.bytes.start == 0) && !asked.contains(&word.key)
    };
    if wants_a_fact.is_match(question)
        && claim.words.iter().filter(is_new_term).count() <= FRAGMENT_TERMS
        && !asked.is_subset(&keys(&claim.plain))
        && !has_verb(&frame.replace(&claim.plain, ""))
    {
        let joined = format!("{question} {}", claim.plain);
        *claim = Claim::new(claim.quote, &joined, Role::Answer { denies: false });
    }
}

/// The last sentence that asks something, without "Can you tell me" before it.
fn last_question(text: &str) -> Option<String> {
    let sentences = sentences(text);
    let sentences = || sentences.iter().rev().map(|sentence| sentence.text(text));
    let asking = sentences().find(|text| text.contains('?') || asks(text));
    let question = unmarked(asking?, Language::English).text;
    let request = pattern!(
        r"(?i-u)^(?:Q: |(?:can|could|would|do) you (?:please )?(?:tell me|know|say|check|confirm) )"
    );
    let question = request.replace(&question, "");
    (question.len() <= PIECE_BYTES).then(|| format!("{}?", question.trim_end_matches(['?', '.'])))
}
