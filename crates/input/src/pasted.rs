//! Finds the passages that were pasted into a prompt, and tells them from its writer's own words.
//!
//! A passage that is missed here still reaches the judge, as instructions or as the user's words.
//! Finding it only decides whether a claim that the prompt lacks is a fault.

use std::ops::Range;

use serde_json::{Map, Value};
use veriqueue_model::Evidence;
use veriqueue_text::sentences;

use crate::carried::sounds_like_sources;
use crate::documents;
use crate::json::{as_text, mentions, one_or_many, parse_structure};
use crate::prose::{is_question, is_sentence};

/// Tags and labels that mark the writer's own words.
const OWN: &str = "instruction rule guideline example format question query task persona role \
    reminder output style tone constraint request message prompt answer response tool function history";
const SOURCES: &str = r"context|sources?|documents?|docs?|passages?|excerpts?|search.results?|knowledge(?:.base)?|articles?|snippets?|extracts?|references?|transcript|facts|observation";

/// A paragraph this long is taken for pasted even where tools were used too.
const LONG_PARAGRAPH_WORDS: usize = 30;
/// No more blocks than this are looked at in one prompt.
const MOST_BLOCKS: usize = 500;
/// The bytes of white space that may stand around each item of a list of elements.
const GAP_BYTES: usize = 4;

/// How much must show that a passage was pasted.
#[derive(Clone, Copy, PartialEq)]
pub enum PasteSigns {
    /// A tag, a fence or an introduction.
    Marked,
    /// Or a long paragraph that only states things.
    Long,
    /// Or any sentences that only state things.
    Any,
}

pub struct SplitPrompt {
    pub own_words: String,
    pub passages: Vec<Evidence>,
}

/// A stretch of a prompt, and the passage in it.
struct FoundPassage {
    whole: Range<usize>,
    passage: Evidence,
}

pub fn split(prompt: &str, signs: PasteSigns) -> SplitPrompt {
    if let Some(prompt) = in_json(prompt) {
        return prompt;
    }
    let mut found = tagged(prompt);
    if found.is_empty() {
        found = Vec::from_iter(introduced(prompt));
    }
    if found.is_empty() {
        found = fenced(prompt);
    }
    if found.is_empty() && signs != PasteSigns::Marked {
        found = stated(prompt, signs);
    }
    if found.is_empty() {
        return SplitPrompt { own_words: prompt.into(), passages: Vec::new() };
    }
    let mut own = Vec::new();
    let mut start = 0;
    for FoundPassage { whole, .. } in &found {
        own.push(prompt[start..whole.start].trim());
        start = whole.end;
    }
    own.push(prompt[start..].trim());
    own.retain(|words| words.contains(char::is_alphanumeric));
    SplitPrompt {
        own_words: own.join("\n\n"),
        passages: found.into_iter().map(|found| found.passage).collect(),
    }
}

/// A prompt that is a JSON object has its passages in members, such as `context`.
fn in_json(prompt: &str) -> Option<SplitPrompt> {
    let Value::Object(members) = parse_structure(prompt)? else { return None };
    let is_source =
        |(name, value): &(String, Value)| sounds_like_sources(name) && documents::has_facts(value);
    let (sources, own): (Map<_, _>, Map<_, _>) = members.into_iter().partition(is_source);
    let each = sources.values().flat_map(one_or_many).take(MOST_BLOCKS);
    let passages: Vec<_> = each.map(documents::read).collect();
    let own_words = match Vec::from_iter(own.values()).as_slice() {
        [] => String::new(),
        [only] => as_text(only),
        _ => Value::from(own).to_string(),
    };
    (!passages.is_empty()).then_some(SplitPrompt { own_words, passages })
}

fn passage_at(whole: Range<usize>, passage: &str) -> FoundPassage {
    FoundPassage { whole, passage: Evidence::document(passage.trim()) }
}

/// Whether it says something, in sentences, figures or JSON.
fn is_passage(text: &str) -> bool {
    let text = text.trim();
    let has_figures = text.contains(char::is_numeric) && text.split_whitespace().nth(2).is_some();
    let states = sentences(text).iter().any(|sentence| !is_question(sentence.text(text)));
    (states && (text.split("</").any(is_sentence) || has_figures))
        || parse_structure(text).is_some()
}

fn is_long(text: &str) -> bool {
    text.split_whitespace().nth(LONG_PARAGRAPH_WORDS - 1).is_some()
}

/// `<context>…</context>`, under any name that does not mark the writer's own words.
fn tagged(prompt: &str) -> Vec<FoundPassage> {
    let mut all = Vec::new();
    for block in elements(prompt).into_iter().filter(|block| !mentions(block.name, OWN)) {
        let mut whole = block.whole.clone();
        for element in list_items(block) {
            if !is_passage(element.content) {
                continue;
            }
            let id = pattern!(r#"\b(?:id|index)=["']?([^"'\s>]+)"#).captures(element.attributes);
            let mut source = passage_at(whole.clone(), element.content);
            source.passage.id = id.map(|id| id[1].into());
            all.push(source);
            // The first passage of a list takes the whole block out of the prompt.
            whole.start = whole.end;
        }
    }
    all
}

/// The elements inside a block that holds only elements of one name; otherwise the block itself.
fn list_items(block: Element<'_>) -> Vec<Element<'_>> {
    let inner = elements(block.content);
    let covered: usize = inner.iter().map(|item| item.whole.len()).sum();
    let is_list = !inner.is_empty()
        && inner.iter().all(|item| item.name == inner[0].name)
        && covered + GAP_BYTES * (inner.len() + 1) >= block.content.len();
    if is_list { inner } else { vec![block] }
}

struct Element<'a> {
    whole: Range<usize>,
    name: &'a str,
    attributes: &'a str,
    content: &'a str,
}

/// The outermost elements.
fn elements(text: &str) -> Vec<Element<'_>> {
    let mut all: Vec<Element> = Vec::new();
    for tag in pattern!(r"<([A-Za-z][\w-]*)((?:\s[^<>]*)?)>").captures_iter(text).take(MOST_BLOCKS)
    {
        let opening = tag.get_match().range();
        if all.last().is_some_and(|last| opening.start < last.whole.end) {
            continue;
        }
        let [name, attributes] = tag.extract().1;
        let closing = format!("</{name}>");
        if let Some(length) = text[opening.end..].find(&closing) {
            let whole = opening.start..opening.end + length + closing.len();
            all.push(Element { whole, name, attributes, content: &text[opening.end..][..length] });
        }
    }
    all
}

/// All that follows a heading, a label or a phrase that brings in sources, up to the question.
fn introduced(prompt: &str) -> Option<FoundPassage> {
    let introduction = pattern!(format!(
        r"(?imx)
        <(?:[a-z]+_)?(?:{SOURCES})(?:\ [^>]*)?>
        | \#\ (?:[a-z]+\ )?(?:{SOURCES})\s*\n
        | \b(?:{SOURCES})(?:\ [0-9]+)?\**:\**
        | ^(?:summari[sz]e|tl;?dr|based\ on)(?:\ this|\ the\ following)?:
        | \b(?:here\ (?:is|are)|answer\ from)\ (?:the|our)\ (?:[a-z]+\ )?(?:{SOURCES}|faqs?|polic(?:y|ies)|manual)[.:]\s*\n
        | \b(?:following\ (?:[a-z]+\ ){{0,3}}(?:{SOURCES}|text|information)
            | (?:{SOURCES}|text|information)\ (?:[a-z]+\ ){{0,2}}below)\b.*?[\n:.]"
    ));
    let start = introduction.find(prompt)?.end();
    let rest = &prompt[start..];
    let length = labelled_question(rest).or_else(|| closing_question(rest)).unwrap_or(rest.len());
    let passage = &rest[..length];
    // `Context: I work nights.` only sets the scene.
    let is_scene =
        pattern!(r"^\W*(?:I|My|You (?:are|work))\b").is_match(passage) && !is_long(passage);
    (is_passage(passage) && !is_scene).then(|| passage_at(start..start + length, passage))
}

/// Where the last label such as `Question:` begins.
fn labelled_question(rest: &str) -> Option<usize> {
    let label = pattern!(
        r"(?im)(?:^|\s)\W{0,4}(?:user )?(?:question|query)\**:|^\W{0,4}(?:Q|instructions?|rules|task|answer)\**:|^\W*(?:chat|conversation) history\W*$"
    );
    let last = label.find_iter(rest).last()?.start();
    // In a list of questions and answers, each `Q:` is part of the passage.
    let answered = pattern!(r"(?m)^A: *\S").find_iter(rest).last().map_or(0, |answer| answer.end());
    if last < answered {
        return None;
    }
    // The last label may be `Answer:`, with the question just before it.
    if let Some(before) = label.find_iter(&rest[..last]).last()
        && rest[before.start()..last].trim().lines().count() == 1
    {
        return Some(before.start());
    }
    Some(last)
}

/// Where the last sentence begins, if it is a question.
fn closing_question(text: &str) -> Option<usize> {
    let last = sentences(text).pop()?;
    is_question(last.text(text)).then_some(last.bytes.start)
}

/// Prose or data between fences. Code is what a question is about, and no source.
fn fenced(prompt: &str) -> Vec<FoundPassage> {
    let fence = pattern!(r#"(?s)```(\w*)\n(.*?)```|"""()(.*?)"""|(?m:^)-{3,}\n()(.*?)\n-{3,}"#);
    let block = |block: regex::Captures| {
        let [language, content] = block.extract().1;
        let is_prose = !content.contains([';', '=', '{']) && is_passage(content);
        let is_data = matches!(language, "json" | "csv" | "text" | "txt" | "md" | "markdown");
        let lead = prompt[..block.get_match().start()].trim_end().rsplit('\n').next()?;
        let is_template = mentions(lead, "format schema template example");
        ((is_data || (language.is_empty() && is_prose)) && !is_template)
            .then(|| passage_at(block.get_match().range(), content))
    };
    fence.captures_iter(prompt).take(MOST_BLOCKS).filter_map(block).collect()
}

/// Runs of sentences that neither ask, nor command, nor speak of the two who are talking.
fn stated(prompt: &str, signs: PasteSigns) -> Vec<FoundPassage> {
    let personal = pattern!(
        r"(?ix)\b(?:i|me|my|you|your|please|assistant|users?|thanks?|hi|hello)\b
        | ^\W*(?:be|do|don't|never|always|answer|reply|respond|use|keep|write|summari[sz]e|explain
            |translate|tell|give|list|say|make|avoid|only|act|help|cite|check|read|rewrite|describe)\b"
    );
    let all = sentences(prompt);
    let states = |sentence: &veriqueue_text::Sentence| {
        let text = sentence.text(prompt);
        let is_code = text.contains(['`', '=', '{']);
        !is_question(text) && !is_code && !text.ends_with(':') && !personal.is_match(text)
    };
    // A letter, a request to write something or a quiz states things that are no sources.
    let is_own_matter =
        pattern!(r"(?im)^(?:hi|hello|dear|write an?)\b|^\(?A[.)] .*\n\(?B[.)] ").is_match(prompt);
    let mut passages = Vec::new();
    for run in all.chunk_by(|a, b| states(a) == states(b)).filter(|run| states(&run[0])) {
        let whole = run[0].bytes.start..run[run.len() - 1].bytes.end;
        let text = &prompt[whole.clone()];
        let opens_paragraph = whole.start == 0 || prompt[..whole.start].ends_with('\n');
        let ends_paragraph =
            prompt[whole.end..].lines().next().is_none_or(|line| line.trim().is_empty());
        let is_apart = opens_paragraph && ends_paragraph;
        // Without a request beside them, the sentences are all that their writer has to say.
        let is_all = run.len() == all.len();
        let is_clear = match signs {
            PasteSigns::Any if !is_own_matter => {
                (run.len() > 1 || is_apart) && (!is_all || is_long(text))
            }
            _ => is_apart && is_long(text),
        };
        // The pronouns of other languages are unknown, so only a passage set apart is taken there.
        let is_english = pattern!(r"(?i)\b(?:the|is|are|of|has|have)\b").is_match(text);
        if is_clear && is_passage(text) && (is_english || (is_apart && !is_all)) {
            passages.push(passage_at(whole, text));
        }
    }
    passages
}
