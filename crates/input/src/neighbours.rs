//! A row that lacks the evidence that the rows around it have. Its retrieval was lost or found
//! nothing, so it must not pass for having no sources to be checked against.

use serde::{Deserialize, Serialize};
use veriqueue_model::{Evidence, Job};

use crate::row::{OwnSources, ParsedRow};

/// What a row has of evidence, for comparing it with the rows around it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sourcing {
    /// False for a chat, which may rightly use no source, and where evidence was left out on purpose.
    is_comparable: bool,
    has_evidence: bool,
    /// A later turn of a conversation may need no source where a first question does.
    has_history: bool,
    /// The row has a member for evidence, which is null.
    pub names_evidence: bool,
}

impl Sourcing {
    pub(crate) fn of(row: &ParsedRow, has_evidence: bool) -> Self {
        let is_left_out = row.own_sources == OwnSources::AreAll && !has_evidence;
        Self {
            is_comparable: row.log.is_none() && !is_left_out,
            has_evidence,
            has_history: row.has_history,
            names_evidence: row.names_evidence,
        }
    }
}

/// What has been seen of the rows of one file or request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Neighbours {
    any_has_evidence: bool,
    any_with_history_has_evidence: bool,
}

impl Neighbours {
    pub fn add(&mut self, row: Sourcing) {
        let has_evidence = row.is_comparable && row.has_evidence;
        self.any_has_evidence |= has_evidence;
        self.any_with_history_has_evidence |= has_evidence && row.has_history;
    }

    /// Whether more rows could still show that this one lacks evidence.
    pub fn are_undecided(&self, row: Sourcing) -> bool {
        row.is_comparable && !row.has_evidence && !self.expect_evidence_of(row)
    }

    fn expect_evidence_of(&self, row: Sourcing) -> bool {
        if row.has_history && !row.names_evidence {
            self.any_with_history_has_evidence
        } else {
            self.any_has_evidence
        }
    }

    /// Gives such a job blank evidence, as an empty cell does, so that its verdict is at best `review`.
    pub fn hold_back(&self, row: Sourcing, job: &mut Job) {
        if !row.is_comparable
            || row.has_evidence
            || job.checks.is_some()
            || !self.expect_evidence_of(row)
        {
            return;
        }
        match &mut job.evidence {
            Some(prompts) => prompts.push(Evidence::default()),
            None => job.evidence = Some(Vec::new()),
        }
    }
}
