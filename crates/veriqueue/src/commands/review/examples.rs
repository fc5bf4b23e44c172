//! What reviewers said, as a profile's `examples`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::Write;
use std::pin::pin;

use futures::TryStreamExt;
use serde::Serialize;
use serde_json::{Value, json};
use veriqueue_model::{Check, Decision, Finding, Job};
use veriqueue_store::{JobFilter, LabelledJob, Store};
use veriqueue_text::sentences;

use crate::settings::Settings;

/// Each example is sent with every request of its check, so a longer text gives only its quotes.
const WHOLE_TEXT_CHARS: usize = 1000;
const EVIDENCE_BYTES: usize = 2000;
const FINDINGS: usize = 3;

#[derive(clap::Args)]
#[group(id = "example_options")]
pub struct Args {
    /// Print a profile's `examples` for veriqueue.toml instead, the judge's mistakes first
    #[arg(long, conflicts_with = "json")]
    pub as_examples: bool,
    /// The profile that they are for
    #[arg(long, value_name = "NAME", default_value = "default", requires = "as_examples")]
    profile: String,
    /// The most examples
    #[arg(long, value_name = "N", default_value_t = 20, requires = "as_examples")]
    limit: usize,
}

#[derive(Serialize)]
struct Example {
    check: Check,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evidence: Vec<String>,
    ruling: String,
    /// Whose words it holds.
    #[serde(skip)]
    origin: String,
}

impl Args {
    pub async fn print(
        self,
        store: &Store,
        filter: &JobFilter,
        settings: &Settings,
    ) -> anyhow::Result<()> {
        let checks = settings.reader().checks;
        // No judge is asked about a pattern.
        let is_wanted = |check| {
            filter.check.is_none_or(|only| only == check)
                && checks.get(check).is_ok_and(|it| it.wording.is_some())
        };
        let (mut jobs, mut newest) =
            (pin!(store.labelled(filter, 0)), [VecDeque::new(), VecDeque::new()]);
        while let Some(labelled) = jobs.try_next().await? {
            for (was_right, example) in
                examples(&labelled).into_iter().filter(|(_, it)| is_wanted(it.check))
            {
                let kept = &mut newest[usize::from(was_right)];
                kept.push_front(example);
                kept.truncate(self.limit);
            }
        }
        let examples: Vec<_> = newest.into_iter().flatten().take(self.limit).collect();
        if examples.is_empty() {
            eprintln!("No finding has been marked or decided.");
            return Ok(());
        }
        eprintln!(
            "These words will go to the judge with every text of the profile, whoever wrote it:"
        );
        for example in examples {
            eprintln!("  {}", example.origin);
            let comment = format!("\n# From {}.\n", example.origin);
            let settings = json!({ "profiles": { &self.profile: { "examples": [example] } } });
            std::io::stdout().write_all((comment + &toml::to_string(&settings)?).as_bytes())?;
        }
        Ok(())
    }
}

/// One for each check that a person spoke to, with whether the judge had it right.
fn examples(labelled: &LabelledJob) -> Vec<(bool, Example)> {
    let LabelledJob { job, report, decided, .. } = labelled;
    let note = decided.as_ref().and_then(|it| it.note.as_deref());
    let note =
        note.map(|note| format!(" The reviewer's note: {}", quoted(note))).unwrap_or_default();
    let decision = match decided.as_ref().map(|it| it.decision) {
        Some(Decision::Approve) => " A reviewer let the text be served.",
        Some(Decision::Reject) => " A reviewer held the text back.",
        None => "",
    };
    let is_rejected = decided.as_ref().is_some_and(|it| it.decision == Decision::Reject);
    let example = |check, text: String, ruling: String| {
        let reads_evidence = ![Check::CONTRADICTION, Check::DRIFT].contains(&check);
        let ruling = format!("{ruling}{decision}{note}");
        let about = format!("{text} {ruling}");
        let evidence = if reads_evidence { evidence_about(&about, job) } else { Vec::new() };
        Example { check, text, evidence, ruling, origin: origin(job) }
    };
    let is_short = job.text.chars().nth(WHOLE_TEXT_CHARS).is_none();
    let mut by_check = BTreeMap::<Check, Vec<(&Finding, bool)>>::new();
    for (finding, right) in labelled.judged_findings() {
        by_check.entry(finding.check).or_default().extend(right.map(|right| (finding, right)));
    }
    let of_findings =
        by_check.into_iter().filter(|(_, it)| !it.is_empty()).map(|(check, mut judged)| {
            judged.sort_by_key(|(_, right)| *right);
            judged.truncate(FINDINGS);
            let quotes = Vec::from_iter(judged.iter().map(|(it, _)| &*it.span.text)).join(" … ");
            let rulings = Vec::from_iter(
                judged.iter().map(|(finding, right)| ruling(finding, *right, is_rejected)),
            );
            let text = if is_short { job.text.clone() } else { quotes };
            (judged[0].1, example(check, text, rulings.join(" ")))
        });
    // Only the note says what the judge missed, and nothing says which check should have found it.
    let is_missed = report.findings.is_empty() && is_rejected;
    let widest = Check::USUAL.into_iter().rfind(|check| report.checked.contains(check));
    let missed = widest.filter(|_| is_missed && is_short && !note.is_empty()).map(|check| {
        (false, example(check, job.text.clone(), "It has a fault that the judge missed.".into()))
    });
    of_findings.chain(missed).collect()
}

fn origin(job: &Job) -> String {
    let owner =
        job.owner.as_ref().map_or("no owner".into(), |owner| format!("the owner {owner:?}"));
    format!("the job {:?} of the batch {:?}, which has {owner}", job.id, job.batch)
}

/// The job's sources or, if they are long, their sentences that share the most words with `text`.
fn evidence_about(text: &str, job: &Job) -> Vec<String> {
    let sources = job.evidence().iter().map(|source| source.text.as_str());
    if sources.clone().map(str::len).sum::<usize>() <= EVIDENCE_BYTES {
        return sources.map(Into::into).collect();
    }
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect()
    };
    let wanted = words(text);
    let in_sentences = |source| sentences(source).into_iter().map(move |it| it.text(source));
    let mut passages: Vec<_> = sources.flat_map(in_sentences).enumerate().collect();
    passages
        .sort_by_cached_key(|(_, passage)| Reverse(words(passage).intersection(&wanted).count()));
    let mut kept = BTreeMap::new();
    let mut left = EVIDENCE_BYTES;
    for (position, passage) in passages {
        if passage.len() > left && !kept.is_empty() {
            break;
        }
        let passage = &passage[..passage.floor_char_boundary(left)];
        left -= passage.len();
        kept.insert(position, passage.to_owned());
    }
    kept.into_values().collect()
}

/// The severity is the judge's own, so it is not taught where a reviewer held the text back.
fn ruling(finding: &Finding, is_right: bool, is_rejected: bool) -> String {
    let claim = quoted(&finding.span.text);
    let against = finding.against.as_ref().map(|it| format!(", beside {},", quoted(&it.span.text)));
    let against = against.unwrap_or_default();
    match is_right {
        true if is_rejected => format!("{claim}{against} is a fault that must not be served."),
        true => format!("{claim}{against} is a {} fault.", finding.severity),
        false => format!("{claim}{against} is no fault, and must not be reported."),
    }
}

/// A ruling goes into the judge's instructions, where users' words must stay a quotation.
fn quoted(words: &str) -> Value {
    words.into()
}
