//! Tells what each sentence is doing: by its wording in English, and by asking the model in any
//! other language. The model compares across languages, so its probes can be in English.

use veriqueue_core::text::sentences;

use super::Scorer;
use crate::Error;
use crate::model::Pair;
use crate::text::{Claim, Cue, Kind, Language, Role};

/// A sentence that follows from this says nothing more. Asking whether it is polite would also
/// excuse "Thanks, delivery is free".
const COURTESIES: &str = "Hello. Thank you very much for your message and your question. I am sorry \
    for the trouble. I am happy to help you, and I hope this helps. If you have more questions, \
    please contact us. Have a nice day. Best regards.";
const COURTESY_BYTES: usize = 120;

/// An answer of up to this many bytes says nothing without its question.
const FRAGMENT_BYTES: usize = 24;
/// The least log-odds at which a probe is believed, where a mistake would excuse or reverse a claim.
const SURE: f32 = 2.0;
/// By how much one probe must beat the others.
const CLEAR_LEAD: f32 = 1.2;

/// Whether the model finds each claim to be only a courtesy. English ones are told by their wording.
pub fn courtesies(claims: &[&Claim], score: Scorer) -> Result<Vec<bool>, Error> {
    let may_be_polite = |claim: &&Claim| {
        !claim.is_english()
            && claim.plain.len() <= COURTESY_BYTES
            && claim.keys_of(Kind::Number).is_empty()
            && !claim.words.is_empty()
    };
    let asked = claims.iter().copied().filter(may_be_polite);
    let pairs: Vec<_> =
        asked.map(|claim| Pair { premise: COURTESIES, hypothesis: &claim.plain }).collect();
    let mut answers = score(&pairs)?.into_iter().map(|scores| scores.support > 0.0);
    Ok(claims.iter().map(|claim| may_be_polite(claim) && answers.next() == Some(true)).collect())
}

/// Whether each sentence owns up to an earlier mistake.
pub fn admissions(text: &str, language: Language, score: Scorer) -> Result<Vec<bool>, Error> {
    let sentences = sentences(text).into_iter().map(|sentence| sentence.text(text));
    if language == Language::English {
        let admits =
            |sentence: &str| sentence.starts_with("Correction") || Cue::Correction.is_in(sentence);
        return Ok(sentences.map(admits).collect());
    }
    let pairs: Vec<_> = sentences
        .map(|premise| Pair { premise, hypothesis: "I made a mistake earlier." })
        .collect();
    Ok(score(&pairs)?.iter().map(|scores| scores.support > SURE).collect())
}

/// Reads an opening "Ja" or "不是" as the question affirmed or denied, and a fragment after its question.
pub fn join_answer(
    segments: &mut [Vec<Claim>],
    question: Option<&str>,
    score: Scorer,
) -> Result<(), Error> {
    let asked = question.iter().flat_map(|all| sentences(all).into_iter().map(|it| it.text(all)));
    // The last sentence that asks something, or else the last.
    let question = asked.max_by_key(|sentence| sentence.ends_with(['?', '？']));
    let says_more = segments.iter().flatten().any(Claim::needs_support);
    for claims in segments {
        let Some(claim) = claims.first().filter(|claim| claim.role != Role::Question) else {
            continue;
        };
        let (quote, plain, is_polite) =
            (claim.quote, claim.plain.clone(), claim.role == Role::Courtesy);
        let (opening, rest) =
            plain.split_once(|c| ",.!:;，、。！：–—".contains(c)).unwrap_or((&plain, ""));
        let is_fragment = plain.len() <= FRAGMENT_BYTES && !plain.ends_with([':', '：']);
        if let Some(denies) = denial(opening, score)? {
            let statement =
                |it: &str| format!("{}.", it.trim_matches(['¿', '?', '？', ' ', '\u{a0}']));
            let (plain, role) = question.map_or((String::new(), Role::Unreadable), |question| {
                (statement(question), Role::Answer { denies })
            });
            // What follows the "yes" is checked by its own words as well.
            *claims = vec![Claim::in_any_language(quote, &plain, role)];
            let rest = Claim::in_any_language(quote, rest.trim(), Role::Assertion);
            claims.extend((!rest.words.is_empty()).then_some(rest));
        } else if is_polite && (says_more || !question.is_some_and(|it| it.ends_with(['?', '？'])))
        {
            continue;
        } else if let Some(question) = question.filter(|_| is_fragment) {
            let joined = format!("{question} {plain}");
            claims[0] = Claim::in_any_language(quote, &joined, Role::Answer { denies: false });
        }
        break;
    }
    Ok(())
}

/// `Some(true)` if the words are a "no", and `Some(false)` if they are a "yes".
fn denial(premise: &str, score: Scorer) -> Result<Option<bool>, Error> {
    if premise.len() > FRAGMENT_BYTES / 2 || premise.contains(char::is_numeric) {
        return Ok(None);
    }
    let scores =
        score(&["Yes.", "Hello.", "Thanks."].map(|hypothesis| Pair { premise, hypothesis }))?;
    // The model hears some "yes" in any friendly word.
    let affirms =
        scores[0].support > scores[1].support.max(scores[2].support).max(0.0) + CLEAR_LEAD;
    let denies = scores[0].conflict > SURE;
    Ok((affirms || denies).then_some(denies))
}
