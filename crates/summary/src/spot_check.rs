//! A spot check finds the share of texts that are truly faulty, from a draw that people label blind.

mod draw;
mod interval;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) use draw::Drawing;
pub use draw::{Draw, Drawn, Plan};
use schemars::JsonSchema;
use serde::Serialize;
use veriqueue_core::Rate;

use crate::Summary;
use interval::Stratum;

/// One row of a sheet that has come back.
pub struct Label {
    /// Where it is, for errors.
    pub place: String,
    /// What [`Drawn::ticket`] was.
    pub ticket: String,
    pub id: String,
    /// `None` if it was not answered.
    pub is_faulty: Option<bool>,
    pub labelled_by: String,
}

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
    /// Of all the done jobs; null without a spot check.
    pub faulty: Option<TrueRate>,
    /// Of the jobs whose verdict is `pass` or `warn`.
    pub faulty_served: Option<TrueRate>,
    /// How many labels each person gave. Those with no name are under `""`.
    pub labelled_by: BTreeMap<String, u64>,
    /// Drawn texts that have no label.
    pub unanswered: u64,
}

impl Summary {
    /// Takes the labels of [`Self::draw`], or says why they are not of it.
    pub fn add_labels(&mut self, labels: &[Label]) -> Result<(), String> {
        let draw = self.draw.as_ref().ok_or("no texts were drawn")?;
        let [mut served, mut held_back] = draw.jobs.map(Stratum::of);
        let mut check = SpotCheck::default();
        for (label, text) in labels.iter().zip(matched(draw, labels)?) {
            let Some(is_faulty) = label.is_faulty else {
                check.unanswered += 1;
                continue;
            };
            let stratum = if text.is_held_back { &mut held_back } else { &mut served };
            stratum.labels += 1;
            stratum.faulty += u64::from(is_faulty);
            *check.labelled_by.entry(label.labelled_by.clone()).or_default() += 1;
        }
        let labels = served.labels + held_back.labels;
        if labels == 0 {
            return Err("no row has an answer; write yes or no in the column `faulty`".into());
        }
        let true_rate = |estimate, labels| TrueRate { estimate, labels };
        check.faulty = Some(true_rate(interval::joined([served, held_back]), labels));
        check.faulty_served = served.rate().map(|rate| true_rate(rate, served.labels));
        self.spot_check = check;
        Ok(())
    }
}

/// The drawn text of each label. A sheet must have them all, once each.
fn matched<'a>(draw: &'a Draw, labels: &[Label]) -> Result<Vec<&'a Drawn>, String> {
    let by_ticket: HashMap<_, _> = draw.texts.iter().map(|text| (&text.ticket, text)).collect();
    let ids: HashSet<_> = draw.texts.iter().map(|text| &text.id).collect();
    let mut seen = HashSet::new();
    let mut texts = Vec::new();
    for Label { place, ticket, id, .. } in labels {
        let Some(text) = by_ticket.get(ticket) else {
            return Err(match texts.is_empty() && !draw.is_from_same_reports(ticket) {
                true => "it was drawn from other reports, or from these before they changed".into(),
                false => format!("{place} is not of the same draw as the first row"),
            });
        };
        if !seen.insert(ticket) {
            return Err(format!("{place} repeats an earlier row"));
        }
        // A spreadsheet may rewrite an id as a date or a number, but not as another drawn id.
        if *id != text.id && ids.contains(id) {
            return Err(format!("{place} has another row's id; were only some columns sorted?"));
        }
        texts.push(*text);
    }
    match draw.texts.len() - texts.len() {
        0 => Ok(texts),
        missing => Err(format!(
            "it lacks {missing} of the {} drawn rows; keep every row, answered or not",
            draw.texts.len()
        )),
    }
}
