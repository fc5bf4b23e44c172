//! The figures as the terminal and the pages both put them.

use veriqueue_core::Rate;

use crate::{Audit, Change, Share, Summary, TrueRate};

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn range(rate: &Rate) -> String {
    format!("{:.1} to {}", 100.0 * rate.low, percent(rate.high))
}

/// A group's value, or what stands for a missing one.
pub fn group_name(value: &str) -> &str {
    if value.is_empty() { "(none)" } else { value }
}

impl Summary {
    /// The true rate and how it is known, or else how to learn it.
    pub fn true_rate_sentences(&self) -> Vec<String> {
        let check = &self.spot_check;
        let Some(faulty) = check.faulty else {
            return vec![
                "The true rate of faults is unknown, since a judge makes mistakes. To learn it, run `veriqueue spot-check`.".into(),
            ];
        };
        let figure = |TrueRate { estimate, labels }| {
            format!(
                "{} (95% interval: {}; {labels} labels)",
                percent(estimate.rate),
                range(&estimate)
            )
        };
        let person = |(name, count): (&String, _)| match name.as_str() {
            "" => format!("{count} with no name"),
            name => format!("{count} by {name}"),
        };
        let people = Vec::from_iter(check.labelled_by.iter().map(person)).join(", ");
        let judges = Vec::from_iter(self.setup.judges.iter().cloned()).join(" and ");
        let mut sentences = vec![format!("Faulty texts: {}.", figure(faulty))];
        let served = check.faulty_served.map(figure);
        sentences.extend(served.map(|served| format!("Faulty among the served texts: {served}.")));
        sentences.push(format!("The judge was {judges}. Labels: {people}."));
        sentences.push(
            "Texts were drawn at random, held-back ones three times as often, and shown without their verdicts. \
             The interval joins the Clopper-Pearson intervals of the served and the held-back texts."
                .into(),
        );
        if check.unanswered > 0 {
            sentences.push(format!(
                "Drawn texts with no label are taken to be like the others: {}.",
                check.unanswered
            ));
        }
        sentences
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

    pub fn meaning(&self) -> &'static str {
        match self.difference {
            None => "not comparable",
            Some(_) if !self.significant => "within noise",
            Some(_) if !self.caveats.is_empty() => "cause unclear",
            Some(it) if it.rate > 0.0 => "worse",
            Some(_) => "better",
        }
    }
}

impl Audit {
    /// `who` looked again: people, or the second judge.
    pub fn sentences(&self, who: &str) -> Vec<String> {
        let wrong = |Share { wrong, of }, texts, fault| {
            let rate = Rate::of(wrong, of)?;
            let (share, range) = (percent(rate.rate), range(&rate));
            Some(format!(
                "Of the {texts} texts seen by {who}, {wrong} of {of} {fault}: {share} ({range})."
            ))
        };
        let (rate, range) = (percent(self.corrected.rate), range(&self.corrected));
        let unseen = Vec::from_iter(self.unseen.iter().map(|verdict| verdict.as_str())).join(", ");
        let sentences = [
            wrong(self.false_alarms, "held-back", "could have been served"),
            wrong(self.misses, "served", "should have been held back"),
            Some(format!("Corrected by {who}, {rate} ({range}) should be held back.")),
            (!unseen.is_empty()).then(|| {
                format!("No fair sample was seen of these verdicts, so the range allows for any to be wrong: {unseen}.")
            }),
        ];
        sentences.into_iter().flatten().collect()
    }
}
