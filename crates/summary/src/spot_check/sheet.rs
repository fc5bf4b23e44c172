//! Matches the rows of a sheet that has come back with the texts that were drawn.

use std::collections::{HashMap, HashSet};

use super::{Draw, Drawn};

/// One row of a sheet.
pub struct SheetRow {
    /// Where it is, for errors.
    pub place: String,
    /// What [`Drawn::ticket`] was.
    pub ticket: String,
    pub batch: String,
    pub id: String,
    /// The hash of the text as the sheet now has it.
    pub text_sha256: String,
    /// Whether it takes an earlier label back.
    pub is_withdrawn: bool,
    /// `None` if it was not answered.
    pub is_faulty: Option<bool>,
    pub labelled_by: String,
}

/// What a row must show of the text that its ticket names.
pub struct Identity<'a> {
    pub batch: &'a str,
    pub id: &'a str,
    pub text_sha256: &'a str,
}

const NO_ANSWER: &str = "no row has an answer; write yes or no in the column `faulty`";

impl SheetRow {
    /// What [`Draw::name`] was.
    pub fn draw(&self) -> &str {
        self.ticket.rsplit_once('-').map_or("", |(draw, _)| draw)
    }
}

impl Draw {
    /// The drawn text of each label. A sheet must have them all, once each.
    pub fn texts_of(&self, labels: &[SheetRow]) -> Result<Vec<&Drawn>, String> {
        if labels.first().is_some_and(|first| first.draw() != self.name) {
            return Err("it was drawn from other reports, or from these before they changed".into());
        }
        let by_ticket: HashMap<_, _> =
            self.texts.iter().map(|text| (&*text.ticket, text)).collect();
        let mut identities = HashMap::new();
        for Drawn { ticket, batch, id, text_sha256, .. } in &self.texts {
            identities.insert(ticket.as_str(), Identity { batch, id, text_sha256 });
        }
        match_labels(&identities, labels)?;
        if labels.iter().all(|label| label.is_faulty.is_none()) {
            return Err(NO_ANSWER.into());
        }
        if labels.len() < self.texts.len() {
            return Err(format!(
                "it lacks {} of the {} drawn rows; keep every row, answered or not",
                self.texts.len() - labels.len(),
                self.texts.len()
            ));
        }
        Ok(labels.iter().map(|label| by_ticket[&*label.ticket]).collect())
    }
}

/// Checks that each label is of a different drawn text, and is still in that text's row.
pub fn match_labels(
    by_ticket: &HashMap<&str, Identity>,
    labels: &[SheetRow],
) -> Result<(), String> {
    let batches: HashSet<_> = by_ticket.values().map(|drawn| drawn.batch).collect();
    let ids: HashSet<_> = by_ticket.values().map(|drawn| drawn.id).collect();
    let texts: HashSet<_> = by_ticket.values().map(|drawn| drawn.text_sha256).collect();
    let mut seen = HashSet::new();
    for SheetRow { place, ticket, batch, id, text_sha256, .. } in labels {
        let Some(drawn) = by_ticket.get(ticket.as_str()) else {
            return Err(format!(
                "{place} is not of the same draw as the first row, or its job is gone"
            ));
        };
        if !seen.insert(ticket) {
            return Err(format!("{place} repeats an earlier row"));
        }
        // A spreadsheet may rewrite an id, and saving may alter a text, so neither need be exact.
        let has_own_text = text_sha256 == drawn.text_sha256;
        let may_be_own_id = id == drawn.id || may_be_rewritten(drawn.id, id);
        let is_other_id = id != drawn.id && ids.contains(id.as_str());
        let misfit = if is_other_id && !(has_own_text && may_be_own_id) {
            "another row's id"
        } else if !has_own_text && texts.contains(text_sha256.as_str()) {
            "another row's text"
        } else if batch != drawn.batch && batches.contains(batch.as_str()) {
            "another row's batch"
        } else if !has_own_text && !may_be_own_id {
            "neither the id nor the text that was drawn"
        } else {
            continue;
        };
        return Err(format!(
            "{place} does not fit its `draw`: it has {misfit}; were only some columns sorted or moved?"
        ));
    }
    if labels.iter().all(|label| label.is_faulty.is_none() && !label.is_withdrawn) {
        return Err(NO_ANSWER.into());
    }
    Ok(())
}

/// Whether a spreadsheet may have saved the id as `saved`, having taken it for a number or a date.
fn may_be_rewritten(id: &str, saved: &str) -> bool {
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    match (number(id), number(saved)) {
        // Scientific notation keeps as few as three digits.
        (Some(id), Some(rounded)) if saved.contains(['e', 'E']) => {
            (id - rounded).abs() <= id.abs() / 100.0
        }
        // A spreadsheet keeps fifteen digits.
        (Some(id), Some(saved)) => (id - saved).abs() <= id.abs() * 1e-14,
        _ => may_be_date(id) && may_be_date(saved),
    }
}

/// Such as `3-4`, `MAR1` or `04/03/2031`.
fn may_be_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let text = text.to_lowercase();
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    text.contains(|c: char| c.is_ascii_digit())
        && words.all(|word| MONTHS.iter().any(|month| word.starts_with(month)))
}
