//! The figures as the terminal and the pages both put them.

use veriqueue_model::Rate;

use crate::group::PEOPLE;
use crate::{Audit, Change, Share, Summary, TrueRate};

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Such as `2.5 to 7.1%`.
pub fn range(rate: &Rate) -> String {
    format!("{:.1} to {}", 100.0 * rate.low, percent(rate.high))
}

/// A group's value, or what stands for a missing one.
pub fn group_name(value: &str) -> &str {
    if value.is_empty() { "(none)" } else { value }
}

pub fn dollars(usd: f64) -> String {
    let decimals = if usd > 0.0 && usd < 1.0 { 4 } else { 2 };
    format!("${usd:.decimals$}")
}

/// A name as one argument of a command that somebody will paste.
pub fn shell_word(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { name.into() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

/// Such as `4.0% (95% interval: 2.5 to 7.1%; 300 labels)`.
fn figure(estimate: &Rate, count: u64, what: &str) -> String {
    format!("{} (95% interval: {}; {count} {what})", percent(estimate.rate), range(estimate))
}

impl Summary {
    /// The true rate and how it is known, or else how to learn it.
    pub fn true_rate_sentences(&self) -> Vec<String> {
        let check = &self.spot_check;
        let Some(faulty) = check.faulty else { return self.unknown_rate_sentences() };
        let labelled = |rate: TrueRate| figure(&rate.estimate, rate.labels, "labels");
        let mut sentences = vec![format!("Faulty texts: {}.", labelled(faulty))];
        if let Some(served) = check.faulty_served {
            sentences.push(format!("Faulty among the served texts: {}.", labelled(served)));
        }
        sentences.push(format!(
            "The draw was from {} texts, judged by {}{}.",
            check.drawn_from,
            self.judges.join(" and "),
            check.drawn_period.map(|period| format!(" {period}")).unwrap_or_default(),
        ));
        let later = self.whole.verdicts.total().saturating_sub(check.drawn_from);
        if later > 0 {
            sentences
                .push(format!("These rates say nothing of the {later} that came after the draw."));
        }
        let person = |(name, count): (&String, _)| match name.as_str() {
            "" => format!("{count} with no name"),
            name => format!("{count} by {name}"),
        };
        let people = Vec::from_iter(check.labelled_by.iter().map(person)).join(", ");
        sentences.push(match check.unanswered {
            0 => format!("Labels: {people}."),
            rest => format!(
                "Labels: {people}. The {rest} with no label are taken to be like the others."
            ),
        });
        sentences.extend(check.method.map(String::from));
        sentences
    }

    fn unknown_rate_sentences(&self) -> Vec<String> {
        let check = &self.spot_check;
        let unknown = "The true rate of faults is unknown";
        let command = format!("`veriqueue spot-check {}`", self.spot_check_arguments);
        let mut sentences = vec![match (&check.batches_not_drawn[..], check.unanswered) {
            ([], 0) => {
                format!("{unknown}, since a judge makes mistakes. To learn it, run {command}.")
            }
            ([], drawn) => format!("{unknown} until people label some of the {drawn} drawn texts."),
            ([first, others @ ..], _) => {
                let more = if others.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", others.len())
                };
                format!(
                    "{unknown}, since no labelled draw covers {first}{more}. Leave those out, or run {command}."
                )
            }
        }];
        if !self.judges.is_empty() {
            let period = self.period.map(|period| format!(" {period}")).unwrap_or_default();
            sentences
                .push(format!("The texts were judged by {}{period}.", self.judges.join(" and ")));
        }
        sentences
    }

    /// The rate that a second judge's opinions give, which is no true rate.
    pub fn model_rate_sentence(&self) -> Option<String> {
        let audit = self.whole.second_judge.as_ref()?;
        let opinions = audit.false_alarms.of + audit.misses.of;
        let judges = Vec::from_iter(self.setup.second_judges.iter().cloned()).join(" and ");
        Some(format!(
            "Faulty by the second judge, {judges}: {}. That is a model's figure, and no true rate.",
            figure(&audit.corrected, opinions, "opinions")
        ))
    }

    /// What a reader should know of the figures for the whole.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.sampled > 0 {
            remarks.push(format!(
                "{} of the jobs are a sample of a larger corpus. The rates are for that corpus, with each job weighted by the rows that it stands for.",
                self.sampled
            ));
        }
        if self.unreported_cost_usd > 0.0 {
            remarks.push(format!(
                "{} of the cost is in no report or group. It paid for runs that were cancelled, replaced or pruned, or have not ended.",
                dollars(self.unreported_cost_usd)
            ));
        }
        remarks
    }

    /// What differs between this run and the other, beside the texts.
    pub fn caveats(&self) -> &[String] {
        self.whole.change.as_ref().map_or(&[], |change| &change.caveats)
    }
}

impl Change {
    /// Such as `-4.0 points (-7.1 to -0.9) from 12.0%`.
    pub fn amount(&self) -> String {
        match (self.difference, self.other_held_back) {
            (Some(Rate { rate, low, high }), Some(other)) => {
                let [rate, low, high] = [rate, low, high].map(|share| 100.0 * share);
                format!("{rate:+.1} points ({low:+.1} to {high:+.1}) from {}", percent(other.rate))
            }
            (None, Some(other)) => format!("was {}, and has no done job now", percent(other.rate)),
            _ => "had no done job".into(),
        }
    }

    /// The change in a word or two.
    pub fn meaning(&self) -> &'static str {
        match self.difference {
            None => "not comparable",
            Some(_) if !self.significant => "within noise",
            Some(_) if !self.caveats.is_empty() => "cause unclear",
            Some(difference) if difference.rate > 0.0 => "worse",
            Some(_) => "better",
        }
    }
}

impl Audit {
    /// How often the judge was wrong. `who` looked again: people, or the second judge.
    pub fn sentences(&self, who: &str) -> Vec<String> {
        let describe = |Share { wrong, of }, texts, fault| {
            let rate = Rate::of(wrong, of)?;
            let share = percent(rate.rate);
            let range = range(&rate);
            Some(format!(
                "Of the {texts} texts seen by {who}, {wrong} of {of} {fault}: {share} ({range})."
            ))
        };
        let mut sentences = Vec::new();
        sentences.extend(describe(self.false_alarms, "held-back", "could have been served"));
        sentences.extend(describe(self.misses, "served", "should have been held back"));
        // The second judge's rate is given once, under the true rate.
        if who == PEOPLE {
            let rate = percent(self.corrected.rate);
            let range = range(&self.corrected);
            sentences.push(format!("Corrected by people, {rate} ({range}) should be held back."));
        }
        if !self.unseen.is_empty() {
            let unseen =
                Vec::from_iter(self.unseen.iter().map(|verdict| verdict.as_str())).join(", ");
            sentences.push(format!(
            "No fair sample was seen of these verdicts, so the range allows for any to be wrong: {unseen}."
        ));
        }
        sentences
    }
}
