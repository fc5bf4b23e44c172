//! A spot check finds the share of texts that are truly faulty, from a draw that people label blind.

mod draw;
mod interval;
mod sheet;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub(crate) use draw::Drawing;
pub use draw::{Draw, DrawPlan, Drawn};
use interval::DrawnStratum;
use schemars::JsonSchema;
use serde::Serialize;
pub use sheet::{Identity, SheetRow, match_labels};
use veriqueue_model::Rate;

use crate::strata::{Strata, Weighted};
use crate::{Period, Summary};

const METHOD: &str = "Texts were drawn at random, held-back ones three times as often, and shown without their verdicts. \
    The interval joins the Clopper-Pearson intervals of the served and the held-back texts.";

/// A share of texts that are faulty, with its 95% interval.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct TrueRate {
    #[serde(flatten)]
    pub estimate: Rate,
    /// How many labels it rests on.
    pub labels: u64,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct SpotCheck {
    /// Of the done jobs that were drawn from; null without a spot check.
    pub faulty: Option<TrueRate>,
    /// Of those whose verdict is `pass` or `warn`.
    pub faulty_served: Option<TrueRate>,
    /// How many labels each person gave. Those with no name are under `""`.
    pub labelled_by: BTreeMap<String, u64>,
    /// Drawn texts that have no label.
    pub unanswered: u64,
    /// How many done jobs were drawn from. The rates say nothing of any that ended later.
    pub drawn_from: u64,
    /// When those jobs ended.
    pub drawn_period: Option<Period>,
    pub method: Option<&'static str>,
    /// The batches that keep the rates unknown, where only the others have a labelled draw.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub batches_not_drawn: Vec<String>,
}

/// A drawn text, and what was said of it.
pub struct DrawnAnswer {
    pub is_held_back: bool,
    pub sample_weight: Option<f64>,
    pub is_faulty: Option<bool>,
    pub labelled_by: String,
}

/// Jobs among which every served text was equally likely to be drawn, and so was every held-back one.
pub struct Population {
    pub jobs: Summary,
    pub answers: Vec<DrawnAnswer>,
}

impl SpotCheck {
    /// The rates of all the populations together.
    pub fn of(populations: &[Population]) -> Self {
        let mut check = Self::default();
        let mut served = Vec::new();
        let mut held_back = Vec::new();
        for population in populations {
            let strata = check.add_population(population);
            served.push(DrawnStratum { stratum: strata.served, is_held_back: false });
            held_back.push(DrawnStratum { stratum: strata.held_back, is_held_back: true });
        }
        let is_sample = populations.iter().any(|population| population.jobs.sampled > 0);
        let true_rate = |strata: &[DrawnStratum]| {
            let labels = strata.iter().map(|drawn| drawn.stratum.seen.count).sum();
            (labels > 0).then(|| TrueRate { estimate: interval::joined(strata, is_sample), labels })
        };
        check.faulty_served = true_rate(&served);
        check.faulty = true_rate(&[served, held_back].concat());
        check.method = check.faulty.map(|_| METHOD);
        check
    }

    /// Adds a population to the counts, and returns its jobs with their labels.
    fn add_population(&mut self, Population { jobs, answers }: &Population) -> Strata {
        self.drawn_from += jobs.whole.verdicts.total();
        self.drawn_period = Period::spanning([self.drawn_period, jobs.period]);
        let mut strata = jobs.whole.done;
        for answer in answers {
            let Some(is_faulty) = answer.is_faulty else {
                self.unanswered += 1;
                continue;
            };
            let weight = Weighted::of_one(answer.sample_weight.unwrap_or(1.0));
            strata.of_mut(answer.is_held_back).label(weight, is_faulty);
            *self.labelled_by.entry(answer.labelled_by.clone()).or_default() += 1;
        }
        strata
    }
}

impl Summary {
    /// Takes the labels of [`Self::draw`], or says why they are not of it.
    pub fn add_labels(&mut self, labels: &[SheetRow]) -> Result<(), String> {
        let draw = self.draw.as_ref().ok_or("no texts were drawn")?;
        let mut answers = Vec::new();
        for (label, text) in labels.iter().zip(draw.texts_of(labels)?) {
            if text.is_counted {
                answers.push(DrawnAnswer {
                    is_held_back: text.is_held_back,
                    sample_weight: text.sample_weight,
                    is_faulty: label.is_faulty,
                    labelled_by: label.labelled_by.clone(),
                });
            }
        }
        self.spot_check = SpotCheck::of(&[Population { jobs: self.clone(), answers }]);
        Ok(())
    }
}
