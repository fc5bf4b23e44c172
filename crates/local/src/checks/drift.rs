//! The answer against earlier assistant turns.

use veriqueue_checks::{Case, Difference, REPORTED_RISK, ScoredFinding};

use super::conflict::{Candidate, LEAST_NEARNESS, has_dealings, odds};
use super::doubt::{quote, sign};
use super::grounding::Grounding;
use super::history::History;
use super::probes;
use crate::language::Language;
use crate::lexicon::among;
use crate::reader::{Failure, Query, Reader};
use crate::sources::Sources;
use crate::text::grammar::{has_any, tokens};
use crate::text::{Index, Keys, Role, Statement, statements, stem};

/// The pairs are shared among the statements of the answer, each of which gets 2 to 5.
const PAIRS: usize = 20;
/// A statement whose nearest pairs are this far under the bound is spared the reading of the history.
const HOPELESS: f32 = 5.0;
/// What full nearness adds to that mean, of which two readings do not know it.
const NEARNESS: f32 = 2.0;
/// What is taken off the log-odds where the user has just named the statement's new values.
const REQUESTED: f32 = 4.0;
/// The same where an agent's two statements differ in no figure and no denial. Its plans, conditions
/// and outcomes follow one another, and the model takes them for conflicts.
const VAGUE: f32 = 3.0;

pub fn check(case: &Case, reader: Reader) -> Result<Vec<ScoredFinding>, Failure> {
    let usual = probes::usual_language(case);
    let history = History::on_this_subject(case, usual);
    let earlier = history.statements(usual);
    let earlier: Vec<_> = earlier.into_iter().filter(|(_, it)| is_stand(it, case)).collect();
    let index = Index::new(earlier.iter().map(|(_, statement)| statement.said.keys()));

    let mut now = statements(&case.text, usual);
    probes::excuse_courtesies(&mut now, reader)?;
    let is_owned = owned_corrections(&now, reader)?;
    let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
    let grounding = Grounding::new(case, &sources, usual, reader);
    let traces = grounding.traces(&now);
    // A change that the sources explain is no drift.
    let is_open = |at: &usize| {
        is_stand(&now[*at], case)
            && !is_owned[*at]
            && !grounding.is_borne_out(&now[*at], &traces[*at])
    };
    let open: Vec<_> = (0..now.len()).filter(is_open).collect();

    let each = (PAIRS / open.len().max(1)).clamp(2, 5);
    let mut places = Vec::new();
    let mut candidates = Vec::new();
    for &at in &open {
        for (partner, nearness) in index.partners(&now[at].said.keys(), earlier.len(), each) {
            let (turn, before) = &earlier[partner];
            let candidate = Candidate { statements: [before, &now[at]], nearness };
            let is_near = nearness >= LEAST_NEARNESS && before.is_fragment == now[at].is_fragment;
            let is_explained = has_dealings(case) || is_done_as_asked(&now[at], &history);
            if (is_near || !is_explained)
                && candidate.is_comparable()
                && !is_news(&candidate, *turn, &sources)
            {
                places.push((at, *turn));
                candidates.push(candidate);
            }
        }
    }
    let odds = odds(&candidates, reader.tuning(false).drift.report, reader)?;
    let scored: Vec<_> = places.into_iter().zip(candidates.iter().zip(odds)).collect();

    let mut findings = Vec::new();
    for pairs in scored.chunk_by(|a, b| a.0.0 == b.0.0) {
        let worst = pairs.iter().max_by(|a, b| a.1.1.total_cmp(&b.1.1));
        let &((at, turn), (candidate, of_pair)) = worst.expect("no chunk is empty");
        let bounds = reader.tuning(candidate.is_foreign()).drift;
        let odds = match of_pair < bounds.report - HOPELESS {
            true => of_pair,
            false => with_history(candidate, of_pair, turn, &history, reader)?,
        };
        let is_vague = has_dealings(case) && candidate.difference() == Difference::Other;
        let risk = bounds.risk(odds - sign(is_vague, VAGUE));
        if risk < REPORTED_RISK || !grounding.supports(&now[at], &traces[at])? {
            let against = quote(candidate.statements[0], turn, &case.history[turn].content);
            findings.push(candidate.finding(risk, quote(&now[at], 0, &case.text), against));
        }
    }
    Ok(findings)
}

/// Whether a result that came after the earlier turn has a name or a value that is new in `now`.
fn is_news(candidate: &Candidate, turn: usize, sources: &Sources) -> bool {
    let [before, now] = candidate.statements.map(|statement| &statement.said);
    let names = now.words.iter().filter(|word| word.is_name).map(|word| word.key.clone());
    let values = now.stated().filter(|it| !it.value.is_small()).map(|it| it.value.key());
    let new = &names.chain(values).collect::<Keys>() - &before.keys();
    let is_newer =
        |at: &usize| sources.source(*at).is_retrieved() && sources.source(*at).turn > Some(turn);
    sources.nearest(&new, 8).iter().any(is_newer)
}

/// "It is booked", after "Please book it".
fn is_done_as_asked(statement: &Statement, history: &History) -> bool {
    let words = tokens(&statement.said.text);
    let is_asked = |verb: &str| verb.ends_with("ed") && history.asked.contains(&stem(verb));
    words
        .array_windows()
        .any(|[helper, verb]| among("is are been have now", helper) && is_asked(verb))
}

/// Whether a later answer could go back on it. In a chat, that is so of "I can swim" too.
fn is_stand(statement: &Statement, case: &Case) -> bool {
    let text = &statement.said.text;
    let is_of_oneself = statement.role == Role::Aside
        && tokens(text).first().is_some_and(|it| it == "i")
        && !text.ends_with('?');
    // "Upgrading would allow it" tells of what is not so yet.
    let opens_with_gerund = tokens(text).first().is_some_and(|it| it.ends_with("ing"));
    if has_dealings(case) && opens_with_gerund && has_any(text, "will would") {
        return false;
    }
    statement.states() || is_of_oneself && statement.said.size() > 0 && !has_dealings(case)
}

/// The mean of three readings: of the pair, of the assistant's turns, and of the whole dialogue.
/// The last two see a conflict that takes several sentences, and a change that the user asked for.
fn with_history(
    candidate: &Candidate,
    of_pair: f32,
    turn: usize,
    history: &History,
    reader: Reader,
) -> Result<f32, Failure> {
    let [before, now] = candidate.statements;
    let query = |with_user| Query {
        premise: history.premise(turn, with_user),
        hypothesis: now.with_context(),
        is_foreign: candidate.is_foreign(),
    };
    let scores = reader.read(&[query(false), query(true)])?;
    let old = before.said.keys();
    let new: Keys =
        now.said.stated().map(|it| it.value.key()).filter(|key| !old.contains(key)).collect();
    let is_requested = !new.is_empty() && new.is_subset(&history.asked);
    let mean = (of_pair + scores[0].conflict + scores[1].conflict) / 3.0;
    Ok(mean + NEARNESS * candidate.nearness - REQUESTED * f32::from(is_requested))
}

/// For each statement, whether its sentence or one beside it admits a mistake.
fn owned_corrections(statements: &[Statement], reader: Reader) -> Result<Vec<bool>, Failure> {
    let admission = pattern!(concat!(
        r"(?-u)^correction\b|\b(?:i was (?:wrong|mistaken)|was incorrect|i mis(?:spoke|read|takenly)",
        r"|i (?:wrongly|incorrectly|stand corrected|take that back)|correct (?:my|myself|what i)",
        r"|(?:my|for the|i made an?) (?:mistake|error)|(?:quick|small) correction)\b"
    ));
    let sentences: Vec<_> = statements.chunk_by(|a, b| a.bytes == b.bytes).collect();
    let mut admits = Vec::new();
    for sentence in &sentences {
        admits.push(match sentence[0].language() {
            Language::English => {
                sentence.iter().any(|it| admission.is_match(&tokens(&it.said.text).join(" ")))
            }
            _ => probes::admits_mistake(&sentence[0], reader)?,
        });
    }
    let is_owned =
        |at: usize| admits[at.saturating_sub(1)..admits.len().min(at + 2)].contains(&true);
    Ok(sentences.iter().enumerate().flat_map(|(at, it)| vec![is_owned(at); it.len()]).collect())
}
