//! Headings, questions, courtesies and abstentions against the evidence.
//!
//! They need no support. They are still at fault if the evidence conflicts with them, or lacks a
//! figure or a name that they bring in.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use super::rating::{Level, Rating};
use super::reading::Reading;
use super::{Bounds, Scorer};
use crate::Error;
use crate::text::{
    Claim, Cue, Kind, Role, Word, asks, has_verb, is_question_word, keys, tokens, words,
};

/// The least log-odds of a conflict that count. The model sees weak ones in any bare topic.
const CONFLICT: f32 = 3.0;
/// "Dogs on board" names a topic and "Dogs welcome" asserts one. The model sets both against "Dogs
/// are not allowed", the second by more than this.
const CLEAR_CONFLICT: f32 = 6.5;

/// `relied_on` has the passages that the text's assertions rest on.
pub fn fault<'a>(
    claim: &Claim,
    evidence: &Evidence<'a>,
    relied_on: &BTreeSet<usize>,
    bounds: Bounds,
    score: Scorer,
) -> Result<Option<Rating<'a>>, Error> {
    let absent = |kind| -> Vec<_> {
        let is_absent = |word: &&Word| word.kind == kind && evidence.lacks(word);
        claim.words.iter().filter(is_absent).filter(|word| is_brought_in(word, claim)).collect()
    };
    let faults = [
        Rating::unmentioned(Level::Unverifiable, claim, &absent(Kind::Name)),
        broken_silence(claim, evidence),
        Rating::unmentioned(Level::HighRisk, claim, &absent(Kind::Number)),
        conflict(claim, evidence, relied_on, bounds, score)?,
    ];
    Ok(faults.into_iter().flatten().reduce(|a, b| if a.level > b.level { a } else { b }))
}

/// A true abstention is bound to name what the evidence lacks, but has no call to state an amount.
fn is_brought_in(word: &Word, claim: &Claim) -> bool {
    let before = &claim.plain[..word.bytes.start];
    let is_left_open = |token: &String| is_question_word(token) || token == "any";
    match claim.role {
        Role::Citation => false,
        Role::Unknown => {
            claim.is_figure(word)
                && (before.ends_with(['$', '€', '£']) || has_verb(&claim.plain))
                && !tokens(before).iter().any(is_left_open)
        }
        _ => word.kind == Kind::Name || claim.is_figure(word),
    }
}

fn conflict<'a>(
    claim: &Claim,
    evidence: &Evidence<'a>,
    relied_on: &BTreeSet<usize>,
    bounds: Bounds,
    score: Scorer,
) -> Result<Option<Rating<'a>>, Error> {
    if !is_comparable(claim, evidence) {
        return Ok(None);
    }
    let found = Reading::first(claim, evidence, bounds, score)?.witness;
    let Some((at, strength)) = found.filter(|(_, strength)| *strength >= CONFLICT) else {
        return Ok(None);
    };
    let passage = &evidence.passages[at];
    if !claim.is_english() {
        // It may only name a topic, which the text then puts right, so a person decides.
        let is_put_right = relied_on.contains(&at) && claim.keys_of(Kind::Number).is_empty();
        return Ok(
            (!is_put_right).then(|| Rating::contradicted(Level::Unverifiable, passage.quote))
        );
    }
    let is_phrase = !has_verb(&claim.plain) && claim.keys_of(Kind::Number).is_empty();
    let is_title = matches!(claim.role, Role::Unknown | Role::Citation);
    let may_be_topic = is_phrase && (is_title || Cue::Negation.is_in(&passage.plain));
    // "Monthly fee" only repeats "There is no monthly fee", while "Dogs allowed" has a predicate.
    let adds_words = !keys(&claim.plain).is_subset(&keys(&passage.plain));
    let has_predicate = tokens(&claim.plain).last().is_some_and(|last| last.ends_with("ed"));
    let is_clear = has_predicate || adds_words && strength >= CLEAR_CONFLICT;
    // The text goes on to say what the passage does, under this heading or in answer to this.
    let is_put_right = relied_on.contains(&at);
    let level = match (may_be_topic, is_put_right) {
        (true, true) if !is_clear => return Ok(None),
        (_, true) if claim.role == Role::Question && is_phrase && !is_clear => return Ok(None),
        (true, false) if !is_clear => Level::Unverifiable,
        (_, true) if is_phrase && claim.words.len() <= 2 => Level::Unverifiable,
        _ => Level::HighRisk,
    };
    Ok(Some(Rating::contradicted(level, passage.quote)))
}

/// Words can conflict with the evidence only if they say something, and of its subject.
fn is_comparable(claim: &Claim, evidence: &Evidence) -> bool {
    let shared = claim.words.iter().filter(|word| evidence.holds(word)).count();
    let names_another =
        claim.words.iter().any(|word| word.kind == Kind::Name && evidence.lacks(word));
    match claim.role {
        Role::Courtesy => false,
        Role::Citation => shared > 1,
        // Silence on the Oak Avenue branch agrees with all that is said of the Elm Street one.
        Role::Unknown if names_another && (asks(&claim.plain) || !has_verb(&claim.plain)) => false,
        _ => shared > 0 && (claim.words.len() > 1 || claim.has(Cue::Negation)),
    }
}

/// A passage that has every word of what the sources are said to be silent on.
fn broken_silence<'a>(claim: &Claim, evidence: &Evidence<'a>) -> Option<Rating<'a>> {
    let has = |any: &[&str]| tokens(&claim.plain).iter().any(|token| any.contains(&token.as_str()));
    if claim.role != Role::Unknown || has(&["why", "where", "which"]) {
        return None;
    }
    let mut topic = keys(&claim.plain);
    let wants_figure = has(&["when", "how", "time", "price", "cost"]);
    topic.retain(|key| !keys("time price cost").contains(key));
    let passage = &evidence.passages[evidence.holding_all(&topic)?];
    let has_new = |kind| {
        words(&passage.plain).iter().any(|word| word.kind == kind && !topic.contains(&word.key))
    };
    let answers =
        (!wants_figure || has_new(Kind::Number)) && (!has(&["who"]) || has_new(Kind::Name));
    answers.then(|| Rating {
        against: Some(passage.quote),
        ..Rating::new(Level::Unverifiable, "The evidence does speak of this.")
    })
}
