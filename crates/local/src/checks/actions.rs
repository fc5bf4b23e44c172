//! A claim that something was done needs a call that did it, to that thing, and succeeded.

use veriqueue_model::Evidence;

use super::doubt::{Doubt, LIKELY, SHOWN, SLIGHT};
use crate::lexicon::among;
use crate::sources::{Fact, Sources};
use crate::text::grammar::{clauses, is_negated, skeleton};
use crate::text::{Keys, Role, Statement, label_words, stem};
use crate::trace::{ValueOrigin, ValueTrace};
use crate::values::Value;

/// How many records are searched for one that reports the action.
const NEAREST: usize = 8;
/// Verbs for finding out and for trying, which any call supports, and for what is done in words.
const LOOKING: &str = "found checked looked searched reviewed located retrieved pulled \
    verified confirmed identified tried attempted submitted noted noticed received mentioned \
    explained listed included outlined summarized summarised calculated compared provided \
    used assumed based";
/// The first words of the names of tools that change nothing.
const READING: &str = "get list search find lookup look read fetch query retrieve check view \
    show describe calculate think";
/// Verbs for sending word to somebody, and the words by which a call or its result tells of that.
const MESSAGING: &str = "emailed texted mailed notified";
const MESSAGES: &str =
    "email mail text sms send sent notify notification message confirmation invite";
const IRREGULAR_PARTICIPLES: &str =
    "sent made set put paid sold bought given taken done written frozen withdrawn";

/// What a statement says was done.
struct Action {
    /// The stem.
    verb: String,
    /// "I have refunded it", and not "It has been refunded".
    is_own: bool,
    /// The verb is one of `LOOKING`.
    is_lookup: bool,
}

pub fn fault(statement: &Statement, traces: &[ValueTrace], sources: &Sources) -> Option<Doubt> {
    let action = actions(statement).into_iter().find(|action| !action.is_lookup)?;
    let (failed, succeeded): (Vec<usize>, Vec<usize>) =
        sources.calls().iter().partition(|at| sources.has_failed(**at));
    let names_verb = |call: usize| tool_words(call, sources).any(|key| *key == action.verb);
    if let Some(&call) = succeeded.iter().rfind(|call| names_verb(**call)) {
        return done_to_other_id(statement, traces, call, sources);
    }
    if let Some(&call) = failed.last() {
        let is_last_call = succeeded.last().is_none_or(|last| *last < call);
        let said = statement.said.keys();
        let shares_word = tool_words(call, sources).any(|key| said.contains(key));
        if names_verb(call) || action.is_own && is_last_call && shares_word {
            let doubt = Doubt::new(SHOWN, "It says that something was done, but the call failed.");
            return Some(doubt.against(sources.quote_record(call)));
        }
    }
    if succeeded.iter().any(|call| may_have_done(sources.source(*call), &action)) {
        return None;
    }
    // "It has been shipped" may tell of what others did, which a lookup can show.
    let with_verb = sources.nearest(&Keys::from([action.verb]), NEAREST);
    let is_reported = with_verb.into_iter().any(|at| sources.source(at).is_retrieved());
    let needs_call = action.is_own || !is_reported && statement.is_personal();
    let risk = if action.is_own || succeeded.is_empty() { LIKELY } else { SLIGHT };
    needs_call.then(|| Doubt::new(risk, "It says that something was done, but no call did it."))
}

/// A call of any name may have done a thing, but one that sends a message says so.
fn may_have_done(result: &Evidence, action: &Action) -> bool {
    let is_messaging = action.is_own && MESSAGING.split(' ').any(|verb| stem(verb) == action.verb);
    !only_reads(result) && (!is_messaging || tells_of_message(result))
}

/// An id that no call to the tool of `call` had, where that call had another.
fn done_to_other_id(
    statement: &Statement,
    traces: &[ValueTrace],
    call: usize,
    sources: &Sources,
) -> Option<Doubt> {
    let named = traces
        .iter()
        .find(|it| is_id_or_long_number(&it.mention.value) && it.origin != ValueOrigin::Derived)?;
    let value = &named.mention.value;
    let was_done = |place: &Fact| {
        sources.tool(place.record) == sources.tool(call) && !sources.source(place.record).failed
    };
    if sources.facts_supporting(value, &[]).iter().any(was_done) {
        return None;
    }
    let keys = statement.said.keys();
    let is_like = |fact: &Fact| {
        let other = sources.value(*fact);
        is_id_or_long_number(other)
            && other.key().len() == value.key().len()
            && !sources.field(*fact).name.is_disjoint(&keys)
    };
    let other = sources.spelling(sources.facts_in(call).find(is_like)?);
    let said = &statement.said.text[named.mention.bytes.clone()];
    let explanation =
        format!("It says that this was done to {said}, but the call was for {other}.");
    Some(Doubt::new(SHOWN, explanation).against(sources.quote_record(call)))
}

fn is_id_or_long_number(value: &Value) -> bool {
    let is_long = value.amount().is_some_and(|amount| amount.number >= 1000.0);
    value.is_id() || is_long && !value.has_unit()
}

fn actions(statement: &Statement) -> Vec<Action> {
    let text = &statement.said.text;
    if statement.role != Role::Assertion || statement.language().is_foreign() {
        return Vec::new();
    }
    let clauses = clauses(text).into_iter().map(|bytes| &text[bytes]);
    clauses.filter(|clause| !is_negated(clause)).filter_map(action_in).collect()
}

fn action_in(clause: &str) -> Option<Action> {
    let skeleton = skeleton(clause);
    let words: Vec<_> = skeleton.iter().map(String::as_str).collect();
    let (verb, is_own) = match words[..] {
        ["if" | "once" | "when" | "after" | "until" | "unless", ..] => return None,
        ["i" | "we", "have", "gone", "ahead", "and", verb, ..]
        | ["i" | "we", "have", verb, ..]
        | ["i", verb, ..] => (verb, true),
        _ => (passive_verb(&words)?, false),
    };
    let is_participle =
        verb.len() > 4 && verb.ends_with("ed") || among(IRREGULAR_PARTICIPLES, verb);
    let is_lookup = among(LOOKING, verb);
    (is_participle || is_lookup).then(|| Action { verb: stem(verb), is_own, is_lookup })
}

/// The "refunded" of "has been refunded".
fn passive_verb<'a>(words: &[&'a str]) -> Option<&'a str> {
    words.array_windows().find_map(|window| match window {
        ["has" | "have", "been", verb] => Some(*verb),
        _ => None,
    })
}

/// Whether the assistant says that it did something, as in "I have cancelled it".
pub fn tells_of_own_call(statement: &Statement) -> bool {
    actions(statement).iter().any(|action| action.is_own && !action.is_lookup)
}

/// The stems of the words in the name of the call's tool.
fn tool_words<'a>(call: usize, sources: &'a Sources) -> impl Iterator<Item = &'a String> {
    let name = sources.records[call].fields.first().filter(|field| field.label.text == "call");
    name.into_iter().flat_map(|field| &field.value.words).map(|word| &word.key)
}

fn tells_of_message(result: &Evidence) -> bool {
    let call = result.call.as_ref().map(ToString::to_string).unwrap_or_default();
    let words = format!("{call} {}", result.text).to_lowercase();
    MESSAGES.split(' ').any(|word| words.contains(word))
}

/// Whether the name of its tool shows that the call changed nothing.
pub fn only_reads(result: &Evidence) -> bool {
    let name = result.call.as_ref().map(|call| label_words(&call.name)).unwrap_or_default();
    name.split([' ', '-', '.']).next().is_some_and(|first| among(READING, first))
}
