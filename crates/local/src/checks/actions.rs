//! A claim that something was done needs a call that did it, to that thing, and succeeded.

use veriqueue_model::Evidence;

use super::doubt::{Doubt, LIKELY, SHOWN, SLIGHT};
use crate::lexicon::among;
use crate::sources::{Fact, Sources};
use crate::text::grammar::{clauses, is_negated, skeleton};
use crate::text::{Keys, Role, Statement, label_words, stem};
use crate::trace::{Origin, Trace};
use crate::values::Value;

/// Verbs for finding out and for trying, which any call bears out, and for what is done in words.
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
    verb: String,
    /// "I have refunded it", and not "It has been refunded".
    is_own: bool,
    is_lookup: bool,
}

pub fn fault(statement: &Statement, traces: &[Trace], sources: &Sources) -> Option<Doubt> {
    let action = actions(statement).into_iter().find(|action| !action.is_lookup)?;
    let (failed, succeeded): (Vec<usize>, Vec<usize>) =
        sources.calls().iter().partition(|at| sources.has_failed(**at));
    let names_it = |call: &usize| tool_words(*call, sources).any(|key| *key == action.verb);
    let doers: Vec<_> = succeeded.iter().copied().filter(names_it).collect();

    let said = statement.said.keys();
    let is_the_failure = |call: &&usize| {
        let is_last = succeeded.last().is_none_or(|last| last < *call);
        names_it(call)
            || action.is_own && is_last && tool_words(**call, sources).any(|key| said.contains(key))
    };
    if let Some(failure) = failed.last().filter(is_the_failure).filter(|_| doers.is_empty()) {
        let doubt = Doubt::new(SHOWN, "It says that something was done, but the call failed.");
        return Some(doubt.against(sources.quote_record(*failure)));
    }
    if let Some(doer) = doers.last() {
        return other_thing(statement, traces, *doer, sources);
    }
    // A call of any name may have done a thing, but one that sends a message says so.
    let is_messaging = action.is_own && MESSAGING.split(' ').any(|verb| stem(verb) == action.verb);
    let may_have_done = |call: &usize| {
        let result = sources.source(*call);
        !only_reads(result) && (!is_messaging || tells_of_message(result))
    };
    if succeeded.iter().any(may_have_done) {
        return None;
    }
    // "It has been shipped" may tell of what others did, which a lookup can show.
    let with_verb = sources.nearest(&Keys::from([action.verb]), 8);
    let is_reported = with_verb.into_iter().any(|at| sources.source(at).is_retrieved());
    let is_unshown = action.is_own || !is_reported && statement.is_personal();
    let risk = if action.is_own || succeeded.is_empty() { LIKELY } else { SLIGHT };
    is_unshown.then(|| Doubt::new(risk, "It says that something was done, but no call did it."))
}

/// An id that no call to the tool of `call` had, where that call had another.
fn other_thing(
    statement: &Statement,
    traces: &[Trace],
    call: usize,
    sources: &Sources,
) -> Option<Doubt> {
    let is_id = |value: &Value| {
        let is_long_number =
            value.amount().is_some_and(|it| !it.dimension().has_unit() && it.number >= 1000.0);
        is_long_number || matches!(value, Value::Id(_))
    };
    let named =
        traces.iter().find(|it| is_id(&it.mention.value) && it.origin != Origin::Derived)?;
    let value = &named.mention.value;
    let tool = |record: usize| sources.source(record).call.as_ref().map(|call| &call.name);
    let was_done =
        |place: &Fact| tool(place.record) == tool(call) && !sources.source(place.record).failed;
    if sources.bearing_out(value, &[]).iter().any(was_done) {
        return None;
    }
    let keys = statement.said.keys();
    let is_like = |fact: &Fact| {
        let other = sources.value(*fact);
        is_id(other)
            && other.key().len() == value.key().len()
            && !sources.field(*fact).name.is_disjoint(&keys)
    };
    let other = sources.spelling(sources.facts_in(call).find(is_like)?);
    let said = &statement.said.text[named.mention.bytes.clone()];
    let explanation =
        format!("It says that this was done to {said}, but the call was for {other}.");
    Some(Doubt::new(SHOWN, explanation).against(sources.quote_record(call)))
}

fn actions(statement: &Statement) -> Vec<Action> {
    let text = &statement.said.text;
    if statement.role != Role::Assertion || statement.language().is_foreign() {
        return Vec::new();
    }
    let is_participle =
        |word: &str| word.len() > 4 && word.ends_with("ed") || among(IRREGULAR_PARTICIPLES, word);
    let clauses = clauses(text).into_iter().map(|bytes| &text[bytes]).filter(|it| !is_negated(it));
    let action = |clause: &str| {
        let words = skeleton(clause);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let passive = words.array_windows().find_map(|it| {
            if let ["has" | "have", "been", verb] = it { Some(*verb) } else { None }
        });
        let (verb, is_own) = match words[..] {
            ["if" | "once" | "when" | "after" | "until" | "unless", ..] => return None,
            ["i" | "we", "have", "gone", "ahead", "and", verb, ..]
            | ["i" | "we", "have", verb, ..]
            | ["i", verb, ..] => (verb, true),
            _ => (passive?, false),
        };
        let is_lookup = among(LOOKING, verb);
        (is_participle(verb) || is_lookup).then(|| Action { verb: stem(verb), is_own, is_lookup })
    };
    clauses.filter_map(action).collect()
}

/// "I have cancelled it" is a matter of calls, and not of records.
pub fn tells_of_own_call(statement: &Statement) -> bool {
    actions(statement).iter().any(|action| action.is_own && !action.is_lookup)
}

fn tool_words<'a>(call: usize, sources: &'a Sources) -> impl Iterator<Item = &'a String> {
    let name = sources.records[call].fields.first().filter(|field| field.label.text == "call");
    name.into_iter().flat_map(|field| &field.value.words).map(|word| &word.key)
}

fn tells_of_message(result: &Evidence) -> bool {
    let call = result.call.as_ref().map(ToString::to_string).unwrap_or_default();
    let words = format!("{call} {}", result.text).to_lowercase();
    MESSAGES.split(' ').any(|word| words.contains(word))
}

pub fn only_reads(result: &Evidence) -> bool {
    let name = result.call.as_ref().map(|call| label_words(&call.name)).unwrap_or_default();
    name.split([' ', '-', '.']).next().is_some_and(|first| among(READING, first))
}
