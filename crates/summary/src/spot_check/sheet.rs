//! Matches the rows of a sheet that has come back with the texts that were drawn.

use std::collections::{HashMap, HashSet};

use super::{Draw, Drawn};

/// One row of a sheet.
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

impl Label {
    /// What [`Draw::name`] was.
    pub fn draw(&self) -> &str {
        self.ticket.rsplit_once('-').map_or("", |(draw, _)| draw)
    }
}

impl Draw {
    /// The drawn text of each label. A sheet must have them all, once each.
    pub fn texts_of(&self, labels: &[Label]) -> Result<Vec<&Drawn>, String> {
        if labels.first().is_some_and(|first| first.draw() != self.name) {
            return Err("it was drawn from other reports, or from these before they changed".into());
        }
        let by_ticket: HashMap<_, _> = self.texts.iter().map(|it| (&*it.ticket, it)).collect();
        let ids = by_ticket.iter().map(|(ticket, text)| (*ticket, &*text.id)).collect();
        match_labels(&ids, labels)?;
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

/// Sees that each label is of another drawn text. `ids` has those texts' ids, by their tickets.
pub fn match_labels(ids: &HashMap<&str, &str>, labels: &[Label]) -> Result<(), String> {
    let drawn_ids: HashSet<_> = ids.values().copied().collect();
    let mut seen = HashSet::new();
    for Label { place, ticket, id, .. } in labels {
        let Some(drawn_id) = ids.get(ticket.as_str()) else {
            return Err(format!(
                "{place} is not of the same draw as the first row, or its job is gone"
            ));
        };
        if !seen.insert(ticket) {
            return Err(format!("{place} repeats an earlier row"));
        }
        // A spreadsheet may rewrite an id as a date or a number, but not as another drawn id.
        if id != drawn_id && drawn_ids.contains(id.as_str()) {
            return Err(format!("{place} has another row's id; were only some columns sorted?"));
        }
    }
    if labels.iter().all(|label| label.is_faulty.is_none()) {
        return Err("no row has an answer; write yes or no in the column `faulty`".into());
    }
    Ok(())
}
