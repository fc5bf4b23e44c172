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
const MOST_FINDINGS: usize = 3;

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
struct ProfileExample {
    check: Check,
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evidence: Vec<String>,
    ruling: String,
    /// Whose words it holds.
    #[serde(skip)]
    origin: String,
    #[serde(skip)]
    judge_was_right: bool,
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
                && checks.get(check).is_ok_and(|definition| definition.wording.is_some())
        };
        // Both have the newest first.
        let mut mistakes = VecDeque::new();
        let mut confirmed = VecDeque::new();
        let mut jobs = pin!(store.labelled(filter, 0));
        while let Some(labelled) = jobs.try_next().await? {
            for example in examples(&labelled) {
                if is_wanted(example.check) {
                    let kept = if example.judge_was_right { &mut confirmed } else { &mut mistakes };
                    kept.push_front(example);
                    kept.truncate(self.limit);
                }
            }
        }
        let examples: Vec<_> = mistakes.into_iter().chain(confirmed).take(self.limit).collect();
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

/// One for each check whose findings a person marked or decided.
fn examples(labelled: &LabelledJob) -> Vec<ProfileExample> {
    let LabelledJob { job, report, decided, .. } = labelled;
    let is_rejected = decided.as_ref().is_some_and(|decided| decided.decision == Decision::Reject);
    let has_note = decided.as_ref().is_some_and(|decided| decided.note.is_some());
    let is_short = job.text.chars().nth(WHOLE_TEXT_CHARS).is_none();
    let decision = describe_decision(labelled);
    let example = |check, text: String, ruling: &str, judge_was_right| {
        let reads_evidence = ![Check::CONTRADICTION, Check::DRIFT].contains(&check);
        let ruling = format!("{ruling}{decision}");
        let about = format!("{text} {ruling}");
        let evidence = if reads_evidence { evidence_about(&about, job) } else { Vec::new() };
        ProfileExample { check, text, evidence, ruling, origin: origin(job), judge_was_right }
    };

    let mut by_check = BTreeMap::<Check, Vec<(&Finding, bool)>>::new();
    for (finding, is_right) in labelled.judged_findings() {
        if let Some(is_right) = is_right {
            by_check.entry(finding.check).or_default().push((finding, is_right));
        }
    }
    let mut examples = Vec::new();
    for (check, mut judged) in by_check {
        // The wrong findings come first, so that they are kept.
        judged.sort_by_key(|(_, is_right)| *is_right);
        judged.truncate(MOST_FINDINGS);
        let all_right = judged.iter().all(|(_, is_right)| *is_right);
        let mut quotes = Vec::new();
        let mut rulings = Vec::new();
        for (finding, is_right) in judged {
            quotes.push(&*finding.span.text);
            rulings.push(ruling(finding, is_right, is_rejected));
        }
        let text = if is_short { job.text.clone() } else { quotes.join(" … ") };
        examples.push(example(check, text, &rulings.join(" "), all_right));
    }

    // Only the note says what the judge missed, and nothing says which check should have found it.
    let is_missed = report.findings.is_empty() && is_rejected;
    let widest_check = Check::USUAL.into_iter().rfind(|check| report.checked.contains(check));
    if is_missed
        && is_short
        && has_note
        && let Some(check) = widest_check
    {
        let ruling = "It has a fault that the judge missed.";
        examples.push(example(check, job.text.clone(), ruling, false));
    }
    examples
}

/// The sentences that end each ruling on a decided job.
fn describe_decision(labelled: &LabelledJob) -> String {
    let Some(decided) = &labelled.decided else { return String::new() };
    let decision = match decided.decision {
        Decision::Approve => " A reviewer let the text be served.",
        Decision::Reject => " A reviewer held the text back.",
    };
    match &decided.note {
        Some(note) => format!("{decision} The reviewer's note: {}", quoted(note)),
        None => decision.into(),
    }
}

fn origin(job: &Job) -> String {
    let owner = match &job.owner {
        Some(owner) => format!("the owner {owner:?}"),
        None => "no owner".into(),
    };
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
    let in_sentences =
        |source| sentences(source).into_iter().map(move |sentence| sentence.text(source));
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
    let against = match &finding.against {
        Some(against) => format!(", beside {},", quoted(&against.span.text)),
        None => String::new(),
    };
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
