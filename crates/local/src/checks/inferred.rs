//! An agent's answer reasons from fields and rules, and so seldom follows from any one of them.
//!
//! Each of its clauses is read against the records that it is about. It is at fault if one of them
//! says otherwise, or if it brings in something of which no source speaks.

use super::actions::tells_of_own_call;
use super::doubt::{Doubt, SLIGHT};
use super::evidence_reader::EvidenceReader;
use super::figures::{conflict_with, explained};
use super::invented;
use super::opposed::RecordScores;
use super::relevance::{Relevance, failed_call};
use crate::classifier::AssessError;
use crate::text::Statement;
use crate::trace::{ValueOrigin, ValueTrace};

/// `needs_support` is false where only a conflict is a fault.
pub fn doubts(
    reader: EvidenceReader,
    statement: &Statement,
    traces: &[ValueTrace],
    needs_support: bool,
) -> Result<Vec<Doubt>, AssessError> {
    let sources = reader.sources;
    let mut doubts = Vec::new();
    for (bytes, clause) in statement.main_clauses() {
        let is_in_clause = |trace: &&ValueTrace| bytes.contains(&trace.mention.bytes.start);
        let own_traces: Vec<_> = traces.iter().filter(is_in_clause).cloned().collect();
        let unsound = own_traces.iter().find(|trace| !trace.origin.is_sound());
        let relevance = Relevance::new(reader, &clause, statement);
        let scores = RecordScores::new(reader, &clause, &own_traces, &relevance)?;

        // `actions` checks such a clause against the calls, and records from before them are
        // outdated.
        let is_about_call = tells_of_own_call(&clause)
            && unsound.is_none()
            && failed_call(sources, &clause).is_none();
        if !is_about_call && let Some((record, risk)) = scores.gravest_conflict()? {
            doubts.push(conflict_with(record, risk, unsound, statement, sources));
        }
        let support = scores.best_support();
        if needs_support && statement.needs_support() && support <= 0.0 {
            if let Some(trace) = unsound
                && matches!(trace.origin, ValueOrigin::Absent { .. })
            {
                doubts.push(explained(SLIGHT, trace, statement, sources));
            }
            doubts.extend(invented::name(reader, &clause));
            doubts.extend(invented::claim(reader, &clause, &own_traces, support));
        }
    }
    Ok(doubts)
}
