//! Tells what each clause of an English sentence is doing. No clause is dropped.

use super::grammar::{asks, clauses, has_auxiliary, has_verb, is_question_word, skeleton, tokens};
use super::phrase::Phrase;
use super::statement::Role;
use crate::lexicon::among;

/// Opens a clause that holds only if the main clause does, or that gives its purpose.
const SUBORDINATORS: &str = "if once when whenever unless until to before after for in whether";

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Statement,
    /// A greeting, thanks or an apology.
    Courtesy,
    /// A question, a request, an offer or a plan.
    Request,
    Silence,
}

/// A clause that says that the sources are silent, cut at the words that say so.
struct SilenceCue<'a> {
    before: &'a str,
    /// `Silence` if what they are silent on comes before the cue.
    mood_before: Mood,
    after: &'a str,
}

/// The sentence's parts in order. Neighbours that do the same thing are one part.
pub fn parts(sentence: &str) -> Vec<(Role, String)> {
    let is_question = sentence.trim_end_matches(['"', '”', ')', '!']).ends_with('?');
    let clauses: Vec<_> = clauses(sentence).into_iter().map(|bytes| &sentence[bytes]).collect();
    let mut parts: Vec<(Mood, String)> = Vec::new();
    for (at, &clause) in clauses.iter().enumerate() {
        if let Some(cue) = silence(clause) {
            let is_topic_first = cue.mood_before == Mood::Silence;
            let mood_after = if is_topic_first { Mood::Courtesy } else { Mood::Silence };
            parts.push((cue.mood_before, cue.before.into()));
            parts.push((mood_after, cue.after.into()));
            continue;
        }
        let is_last = at + 1 == clauses.len();
        // "May 10th and 11th?" is no question of its own after the "and".
        let is_figure =
            at > 0 && skeleton(clause).first().is_some_and(|it| it.starts_with(char::is_numeric));
        let is_asked = is_question && (asks(clause) || !has_verb(clause) && is_last && !is_figure);
        let mood = if is_asked { Mood::Request } else { mood(clause) };
        match parts.last_mut() {
            Some((before, text)) if mood == Mood::Statement && goes_on(*before, text, clause) => {
                *text += clause;
            }
            Some((before @ Mood::Statement, text))
                if mood == Mood::Request && only_leads_up(text) =>
            {
                *before = mood;
                *text += clause;
            }
            _ => parts.push((mood, clause.into())),
        }
    }
    parts.into_iter().flat_map(presupposed).collect()
}

fn mood(clause: &str) -> Mood {
    let courtesy = pattern!(concat!(
        r"^(?:h(?:i|ello|ey)|dear|sure|certainly|of course|thanks?|sorry|apologies|congratulations",
        r"|enjoy|hope|(?:happy|glad) to|no (?:problem|worries)|you are (?:very )?welcome|sounds",
        r"|(?:good|great) (?:luck|news|question|morning|afternoon|evening)|have a",
        r"|(?:based on|according to) (?:the|these)(?: [a-z]+){1,3}$|in (?:summary|conclusion)$)(?-u:\b)"
    ));
    let request = pattern!(concat!(
        r"^(?:please|kindly|here (?:is|are)|let (?:me|us)|feel free|do not hesitate|(?:do )?keep in mind",
        r"|i (?:can|cannot|could|will|would|shall|may|must|should|need|want|hope|see|know|think",
        r"|believe|assume|understand|appreciate|apologi[sz]e|recommend|suggest|do not have access)",
        r"|i am (?:[a-z]+ )?(?:sorry|afraid|glad|happy|here|unable|able|going to)",
        r"|we (?:(?:will )?need|hope|appreciate|apologi[sz]e)|you (?:would like|(?:may|might) (?:want|wish))",
        r"|(?:this|that|which) (?:will|would) (?:help|allow|let) (?:me|us))(?-u:\b)"
    ));
    let words = skeleton(clause).join(" ");
    if request.is_match(&words) {
        Mood::Request
    } else if courtesy.is_match(&words) {
        Mood::Courtesy
    } else {
        Mood::Statement
    }
}

/// Whether `clause` only adds to the part before it.
fn goes_on(mood: Mood, before: &str, clause: &str) -> bool {
    let opener = skeleton(clause).into_iter().next().unwrap_or_default();
    let link = tokens(clause).into_iter().next().unwrap_or_default();
    let breaks_off = before.trim_end().ends_with([':', ';', '—', '-', '–', '!']);
    let is_listed =
        !has_verb(main_part(clause)) && !among("but though although whereas yet while", &link);
    match mood {
        Mood::Statement => true,
        _ if breaks_off => false,
        Mood::Courtesy => {
            let is_joined = among("and or as", &link) && !before.trim_end().ends_with(',');
            let is_name = clause.trim_end().split(' ').count() <= 2
                && clause.trim_end().split(' ').all(|word| word.starts_with(char::is_uppercase))
                && before.ends_with(", ");
            is_joined && is_listed || is_name || clause.starts_with('(') && !has_verb(clause)
        }
        Mood::Request => {
            let is_gerund = opener.ends_with("ing") && !has_auxiliary(clause);
            is_listed || is_gerund || among(SUBORDINATORS, &opener) || is_question_word(&opener)
        }
        Mood::Silence => {
            // "whether cats and dogs are allowed" has not had its verb at "and".
            let lacks_verb = asks(before) && !has_verb(before) && !before.contains(',');
            let is_item = is_listed && link != "so" && Phrase::english(clause).size() <= 3;
            is_item && !clause.contains(char::is_numeric)
                || lacks_verb && among("and or", &link)
                || is_question_word(&opener) && opener != "which"
        }
    }
}

/// The clause up to a relative one, whose verb is not its own: "and the day [that you prefer]".
fn main_part(clause: &str) -> &str {
    let start = clause.find(' ').map_or(0, |link| link + 1);
    let starts = [" you ", " you'", " I ", " I'", " that ", " which "]
        .map(|word| clause[start..].find(word));
    starts.into_iter().flatten().min().map_or(clause, |at| &clause[..start + at])
}

/// "To proceed," and "If you have more questions," assert nothing before a request.
fn only_leads_up(text: &str) -> bool {
    let opener = skeleton(text).into_iter().next().unwrap_or_default();
    let has_main_clause = text.trim_end().trim_end_matches(',').contains(", the");
    if among(SUBORDINATORS, &opener) && !has_main_clause {
        return true;
    }
    !has_verb(text) && Phrase::english(text).words.len() <= 3 && !text.contains(char::is_numeric)
}

/// Finds words such as "do not mention" or "no information".
fn silence(clause: &str) -> Option<SilenceCue<'_>> {
    let silence = pattern!(concat!(
        r"(?i-u)(?:not|n't|never) (?:\w+ly )?(?:say|mention|specif(?:y|ied)|state)(?:e?d|s)?\b",
        r"|(?:\bno|not enough|(?:not|n't) (?:provide|contain|include|give|have)(?: \w+){0,2}) (?:mention|information|details)\b",
        r"|\b(?:unable to|I (?:can|ca|could|do) ?(?:not|n't)) (?:answer|confirm|find|tell|know|see)\b",
        r"|\b(?:source|document|passage|context|text|note|article)s? (?:\w+ )?do(?:es)? ?(?:not|n't) \w+",
        r"|\b(?:(?:is|are) silent|says? nothing)\b"
    ));
    let cue = silence.find(clause)?;
    let topic = &clause[cue.end()..];
    // The last word before the cue is its auxiliary verb.
    let subject =
        clause[..cue.start()].trim_end().rsplit_once(' ').map_or("", |(subject, _)| subject);
    let is_statement =
        has_auxiliary(subject) && !asks(subject) || subject.contains(['$', '€', '£']);
    let mood = match Phrase::english(topic).size() {
        _ if is_statement => Mood::Statement,
        // "Parking is not mentioned" names its topic first.
        0 | 1 if cue.as_str().ends_with("ed") && !asks(topic) && !subject.starts_with("It") => {
            Mood::Silence
        }
        _ => Mood::Courtesy,
    };
    Some(SilenceCue { before: subject, mood_before: mood, after: topic })
}

/// "Did you know that X?", "I am sorry that X" and "They do not say why X" all assert X.
fn presupposed((mood, text): (Mood, String)) -> Vec<(Role, String)> {
    let role = match mood {
        Mood::Statement => return vec![(Role::Assertion, text)],
        Mood::Silence => Role::Silence,
        Mood::Courtesy | Mood::Request => Role::Aside,
    };
    let framing_words = pattern!(concat!(
        r"(?i-u)(?:\b(?:sorry|afraid|glad|believe|think|see|note|aware|mind|said|reali[sz]e|can confirm",
        r"|(?:you|you do|I) know)(?: that)?|\bis it that|^ ?why) "
    ));
    let start = framing_words.find(&text).map_or(text.len(), |found| found.end());
    let (frame, rest) = text.split_at(start);
    let is_supposed = skeleton(frame).first().is_some_and(|first| among(SUBORDINATORS, first));
    let is_clause = !is_supposed
        && !asks(rest)
        && !rest.starts_with("to ")
        && !rest.starts_with("for ")
        && has_verb(rest);
    if is_clause && Phrase::english(rest).size() >= 2 {
        vec![(role, frame.into()), (Role::Assertion, rest.replace('?', "."))]
    } else {
        vec![(role, text)]
    }
}
