//! Reads the sources that a row has in columns of their own.

use veriqueue_model::{Check, SourceKind};

use super::{OwnSources, ParsedRow};
use crate::adapter::Holds;
use crate::columns::{Column, Columns};
use crate::json::parse_embedded;
use crate::topic::Topic;
use crate::transcript::Part;
use crate::{carried, documents, unread};

/// In the order in which their sources are numbered.
const BY_SHAPE: [Holds; 4] = [Holds::Documents, Holds::Citations, Holds::Calls, Holds::Results];

impl ParsedRow {
    pub(super) fn read_evidence(&mut self, columns: &mut Columns) {
        if columns.leaves_out("evidence") {
            self.own_sources = OwnSources::AreAll;
            return;
        }
        for at in columns.named("evidence") {
            self.read_named_sources(&columns[at]);
            columns.assign(at, "evidence");
        }
        let own = self.documents.as_deref().unwrap_or_default();
        if own.iter().any(|source| source.turn.is_some() || source.kind != SourceKind::Document) {
            self.own_sources = OwnSources::AreAll;
        } else if own.iter().any(|source| !source.is_blank()) {
            self.own_sources = OwnSources::ReplaceResults;
        } else if !columns.is_mapped("evidence") {
            self.read_likely_sources(columns);
        }
        // An empty cell may be a retrieval that found nothing, unless the row wants no grounding.
        let checks = self.draft.job.checks.as_ref();
        let are_blank =
            |column: &Column| column.field != Some("evidence") || column.is_blank_cell();
        if checks.is_some_and(|checks| !checks.contains(&Check::GROUNDING))
            && columns.all.iter().all(are_blank)
        {
            self.documents = None;
        }
    }

    fn read_named_sources(&mut self, column: &Column) {
        if let Some(fault) = &column.fault {
            return self.draft.note_fault("evidence", column.name, fault);
        }
        if column.value.is_null() && !column.is_blank_cell() {
            self.names_evidence = true;
            return;
        }
        // Only a JSON job's own `evidence` is sure not to be a list that went through a CSV file.
        let is_own = column.name == "evidence" && !column.is_cell();
        let embedded = if is_own { None } else { documents::list_in(&column.value) };
        let list = embedded.as_ref().unwrap_or(&column.value);
        if self.format.holds(column.name).contains(&Holds::Calls)
            && let Some(calls) = carried::parts_under(Holds::Calls, list, self.format)
            && has_source(&calls)
        {
            return self.add(calls);
        }
        match carried::listed_sources(list, self.format) {
            Ok(parts) => self.add(parts),
            Err(fault) => self.draft.note_fault("evidence", column.name, &fault),
        }
    }

    fn read_likely_sources(&mut self, columns: &mut Columns) {
        let retrieved = columns.likely(Holds::Retrieved);
        for &at in &retrieved {
            self.read_named_sources(&columns[at]);
            columns.assign(at, "evidence");
        }
        // DeepEval's `context` is the ideal source, and not the one that the model saw.
        let context = retrieved.is_empty().then_some(Holds::Context);
        for holds in BY_SHAPE.into_iter().chain(context) {
            for at in columns.likely(holds) {
                if let Some(parts) = self.sources_in(&columns[at], holds) {
                    self.add(parts);
                    columns.assign(at, "evidence");
                }
            }
        }
        self.read_extras(columns);
        let is_for_sources =
            |holds: &Holds| matches!(holds, Holds::Retrieved | Holds::Documents | Holds::Context);
        for column in
            columns.all.iter_mut().filter(|column| column.holds.iter().any(is_for_sources))
        {
            self.names_evidence |= column.value.is_null();
            if column.is_blank_cell() && self.documents.is_none() {
                self.documents = Some(Vec::new());
                column.field = Some("evidence");
            }
        }
    }

    /// The sources in a column. A value of no known shape counts if it shares the answer's topic.
    fn sources_in(&self, column: &Column, holds: Holds) -> Option<Vec<Part>> {
        if let Some(parts) = carried::parts_under(holds, &column.value, self.format) {
            return has_source(&parts).then_some(parts);
        }
        if !matches!(holds, Holds::Documents | Holds::Context) {
            return None;
        }
        let value = parse_embedded(&column.value);
        let found_nothing = value.as_array().is_some_and(Vec::is_empty);
        if !found_nothing {
            unread::search([("context", &*value)], &Topic::of(self), self.format)?;
        }
        let list = documents::list_in(&column.value);
        carried::listed_sources(list.as_ref().unwrap_or(&column.value), self.format).ok()
    }

    /// A template's variables are what the model saw. Metadata is only labels, unless a list in it
    /// is plainly one of sources. Both stay among the row's other columns.
    fn read_extras(&mut self, columns: &Columns) {
        let mut found = Vec::new();
        for at in
            [Holds::Variables, Holds::Request].into_iter().flat_map(|holds| columns.likely(holds))
        {
            found.extend(carried::parts_of(&parse_embedded(&columns[at].value), self.format));
        }
        if let Some(metadata) = &self.draft.job.metadata {
            for holds in [Holds::Retrieved].into_iter().chain(BY_SHAPE) {
                let wanted = [holds];
                for (_, list) in self.format.members(metadata, &wanted) {
                    if documents::has_passage(list) {
                        found.extend(
                            carried::parts_under(holds, list, self.format).unwrap_or_default(),
                        );
                    }
                }
            }
        }
        if has_source(&found) {
            self.add(found);
        }
    }

    /// Documents keep their places in the row's own list. Calls and results join the transcript.
    fn add(&mut self, parts: Vec<Part>) {
        let mut documents = Vec::new();
        for part in parts {
            match part {
                Part::Document(document) => documents.push(*document),
                step => self.transcript.attached.push(step),
            }
        }
        let own = self.documents.get_or_insert_default();
        // Two columns may be copies of each other.
        if *own != documents {
            own.append(&mut documents);
        }
    }
}

fn has_source(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part, Part::Document(_) | Part::Result(_)))
}
