//! The answer against earlier assistant turns.

use veriqueue_checks::{Case, Difference, REPORTED_RISK, ScoredFinding};

use super::conflict::{Candidate, LEAST_NEARNESS, is_agent, odds};
use super::corrections::admitted_corrections;
use super::doubt::{quote, weight_if};
use super::grounding::Grounding;
use super::history::{EarlierStatement, History, Speakers};
use super::probes;
use crate::classifier::{AssessError, Classifier, NliQuery};
use crate::lexicon::among;
use crate::sources::Sources;
use crate::text::grammar::{has_any, opens_with, opens_with_gerund, tokens};
use crate::text::{Index, Keys, Role, Statement, statements, stem};

/// The pairs are shared among the statements of the answer, each of which gets 2 to 5.
const PAIRS: usize = 20;
/// A statement whose nearest pairs are this far under the bound is spared the reading of the
/// history.
const HOPELESS: f32 = 5.0;
/// What full nearness adds to the mean of the three readings, since two of them leave it out.
const NEARNESS: f32 = 2.0;
/// What is taken off the log-odds where the user has just named the statement's new values.
const REQUESTED: f32 = 4.0;
/// The same where an agent's two statements differ in no figure and no denial. Its plans,
/// conditions and outcomes follow one another, and the model takes them for conflicts.
const VAGUE: f32 = 3.0;
/// How many records are searched for a newer result.
const NEAREST: usize = 8;

/// Where a candidate's two statements are.
#[derive(Clone, Copy)]
struct Positions {
    /// Among the statements of the answer.
    statement: usize,
    /// The turn of the earlier statement.
    turn: usize,
}

pub fn check(case: &Case, classifier: Classifier) -> Result<Vec<ScoredFinding>, AssessError> {
    let usual = probes::usual_language(case);
    let history = History::on_this_subject(case, usual);
    let mut earlier = history.statements(usual);
    earlier.retain(|before| takes_position(&before.statement, case));

    let mut now = statements(&case.text, usual);
    probes::excuse_courtesies(&mut now, classifier)?;
    let is_admitted = admitted_corrections(&now, classifier)?;
    let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
    let grounding = Grounding::new(case, &sources, usual, classifier);
    let traces = grounding.traces(&now);
    // A change that the answer admits, or that the sources explain, is no drift.
    let may_drift = |at: &usize| {
        takes_position(&now[*at], case)
            && !is_admitted[*at]
            && !grounding.is_confirmed_by_code(&now[*at], &traces[*at])
    };
    let open: Vec<_> = (0..now.len()).filter(may_drift).collect();

    let index = Index::new(earlier.iter().map(|before| before.statement.said.keys()));
    let partners_each = (PAIRS / open.len().max(1)).clamp(2, 5);
    let mut positions = Vec::new();
    let mut candidates = Vec::new();
    for at in open {
        for (partner, nearness) in
            index.partners(&now[at].said.keys(), earlier.len(), partners_each)
        {
            let EarlierStatement { turn, statement: before } = &earlier[partner];
            let candidate = Candidate { statements: [before, &now[at]], nearness };
            if is_worth_reading(&candidate, case, &history) && !is_news(&candidate, *turn, &sources)
            {
                positions.push(Positions { statement: at, turn: *turn });
                candidates.push(candidate);
            }
        }
    }
    let odds = odds(&candidates, classifier.english.drift.report, classifier)?;

    let mut findings = Vec::new();
    for worst in worst_of_each_statement(&positions, &odds) {
        let Positions { statement: at, turn } = positions[worst];
        let candidate = &candidates[worst];
        let risk = risk(candidate, odds[worst], turn, case, &history, classifier)?;
        if risk < REPORTED_RISK || !grounding.supports(&now[at], &traces[at])? {
            let against = quote(candidate.statements[0], turn, &case.history[turn].content);
            findings.push(candidate.finding(risk, quote(&now[at], 0, &case.text), against));
        }
    }
    Ok(findings)
}

/// Where things are expected to change, only statements that are much alike are compared.
fn is_worth_reading(candidate: &Candidate, case: &Case, history: &History) -> bool {
    let [before, now] = candidate.statements;
    let is_near = candidate.nearness >= LEAST_NEARNESS && before.is_fragment == now.is_fragment;
    let expects_change = is_agent(case) || is_done_as_asked(now, history);
    (is_near || !expects_change) && candidate.is_comparable()
}

/// For each statement of the answer, its candidate with the highest odds.
fn worst_of_each_statement(positions: &[Positions], odds: &[f32]) -> Vec<usize> {
    let all: Vec<_> = (0..positions.len()).collect();
    let by_statement = all.chunk_by(|a, b| positions[*a].statement == positions[*b].statement);
    let worst = |own: &[usize]| own.iter().copied().max_by(|a, b| odds[*a].total_cmp(&odds[*b]));
    by_statement.filter_map(worst).collect()
}

/// `of_pair` is the log-odds of a conflict between the two statements alone.
fn risk(
    candidate: &Candidate,
    of_pair: f32,
    turn: usize,
    case: &Case,
    history: &History,
    classifier: Classifier,
) -> Result<f64, AssessError> {
    let bounds = classifier.tuning(candidate.is_foreign()).drift;
    let odds = if of_pair < bounds.report - HOPELESS {
        of_pair
    } else {
        with_history(candidate, of_pair, turn, history, classifier)?
    };
    let is_vague = is_agent(case) && candidate.difference() == Difference::Other;
    Ok(bounds.risk(odds - weight_if(is_vague, VAGUE)))
}

/// Whether a result that came after the earlier turn has a name or a value that is new in `now`.
fn is_news(candidate: &Candidate, turn: usize, sources: &Sources) -> bool {
    let [before, now] = candidate.statements.map(|statement| &statement.said);
    let names = now.names().map(|word| word.key.clone());
    let values = now.stated().filter(|it| !it.value.is_small()).map(|it| it.value.key());
    let new = &names.chain(values).collect::<Keys>() - &before.keys();
    let is_newer =
        |at: &usize| sources.source(*at).is_retrieved() && sources.source(*at).turn > Some(turn);
    sources.nearest(&new, NEAREST).iter().any(is_newer)
}

/// "It is booked", after "Please book it".
fn is_done_as_asked(statement: &Statement, history: &History) -> bool {
    let words = tokens(&statement.said.text);
    let is_asked = |verb: &str| verb.ends_with("ed") && history.asked.contains(&stem(verb));
    words
        .array_windows()
        .any(|[auxiliary, verb]| among("is are been have now", auxiliary) && is_asked(verb))
}

/// Whether a later answer could go back on the statement.
fn takes_position(statement: &Statement, case: &Case) -> bool {
    let text = &statement.said.text;
    if is_agent(case) {
        // "Upgrading would allow it" tells of what is not so yet.
        let is_hypothetical = opens_with_gerund(text) && has_any(text, "will would");
        return statement.states() && !is_hypothetical;
    }
    // In a chat, "I can swim" is no offer, but a fact about the speaker.
    let is_of_oneself =
        statement.role == Role::Aside && opens_with(text, "i") && !text.ends_with('?');
    statement.states() || is_of_oneself && statement.said.size() > 0
}

/// The mean of three readings: of the pair, of the assistant's turns, and of the whole dialogue.
/// The last two see a conflict that takes several sentences, and a change that the user asked for.
fn with_history(
    candidate: &Candidate,
    of_pair: f32,
    turn: usize,
    history: &History,
    classifier: Classifier,
) -> Result<f32, AssessError> {
    let [before, now] = candidate.statements;
    let query = |speakers| NliQuery {
        premise: history.premise(turn, speakers),
        hypothesis: now.with_context(),
        is_foreign: candidate.is_foreign(),
    };
    let scores = classifier.read(&[query(Speakers::Assistant), query(Speakers::Both)])?;
    let old = before.said.keys();
    let new: Keys =
        now.said.stated().map(|it| it.value.key()).filter(|key| !old.contains(key)).collect();
    let is_requested = !new.is_empty() && new.is_subset(&history.asked);
    let mean = (of_pair + scores[0].conflict + scores[1].conflict) / 3.0;
    Ok(mean + NEARNESS * candidate.nearness - weight_if(is_requested, REQUESTED))
}
