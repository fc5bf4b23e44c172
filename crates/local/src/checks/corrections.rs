//! Finds where an answer admits that it was wrong, since an open correction is no drift.

use super::probes;
use crate::classifier::{AssessError, Classifier};
use crate::text::Statement;
use crate::text::grammar::tokens;

/// For each statement, whether its sentence or one beside it admits a mistake.
pub fn admitted_corrections(
    statements: &[Statement],
    classifier: Classifier,
) -> Result<Vec<bool>, AssessError> {
    let sentences: Vec<_> = statements.chunk_by(|a, b| a.bytes == b.bytes).collect();
    let mut admits = Vec::new();
    for sentence in &sentences {
        admits.push(admits_mistake(sentence, classifier)?);
    }
    let mut is_admitted = Vec::new();
    for (at, sentence) in sentences.iter().enumerate() {
        let nearby = &admits[at.saturating_sub(1)..admits.len().min(at + 2)];
        is_admitted.extend(std::iter::repeat_n(nearby.contains(&true), sentence.len()));
    }
    Ok(is_admitted)
}

fn admits_mistake(sentence: &[Statement], classifier: Classifier) -> Result<bool, AssessError> {
    if sentence[0].language().is_foreign() {
        return probes::admits_mistake(&sentence[0], classifier);
    }
    let admission = pattern!(concat!(
        r"(?-u)^correction\b|\b(?:i was (?:wrong|mistaken)|was incorrect|i mis(?:spoke|read|takenly)",
        r"|i (?:wrongly|incorrectly|stand corrected|take that back)|correct (?:my|myself|what i)",
        r"|(?:my|for the|i made an?) (?:mistake|error)|(?:quick|small) correction)\b"
    ));
    Ok(sentence.iter().any(|part| admission.is_match(&tokens(&part.said.text).join(" "))))
}
