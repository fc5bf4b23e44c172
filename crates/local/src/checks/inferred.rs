//! An agent's answer reasons from fields and rules, and so seldom follows from any one of them.
//!
//! Each of its clauses is read against the records that it is about. It is at fault if one of them
//! says otherwise, or if it brings in something of which no source speaks.

use super::actions::tells_of_own_call;
use super::doubt::{Doubt, SLIGHT};
use super::figures::explained;
use super::invented;
use super::opposed::Readings;
use super::reading::{CONFLICT, Reading};
use super::relevance::{Relevance, failed_call};
use crate::reader::Failure;
use crate::text::Statement;
use crate::trace::{Origin, Trace};

/// `needs_support` is false where only a conflict is a fault.
pub fn doubts(
    reading: Reading,
    statement: &Statement,
    traces: &[Trace],
    needs_support: bool,
) -> Result<Vec<Doubt>, Failure> {
    let sources = reading.sources;
    let mut doubts = Vec::new();
    for (bytes, clause) in statement.main_clauses() {
        let traces = traces.iter().filter(|trace| bytes.contains(&trace.mention.bytes.start));
        let traces: Vec<_> = traces.cloned().collect();
        let unsound = traces.iter().find(|trace| !trace.origin.is_sound());
        let relevance = Relevance::new(reading, &clause, statement);
        let readings = Readings::new(reading, &clause, &traces, &relevance)?;

        let is_matter_of_calls = tells_of_own_call(&clause)
            && unsound.is_none()
            && failed_call(sources, &clause).is_none();
        if !is_matter_of_calls && let Some((record, risk)) = readings.gravest_conflict()? {
            doubts.push(match unsound.filter(|trace| trace.origin.due().is_some()) {
                Some(trace) => explained(risk, trace, statement, sources),
                None => Doubt::new(risk, CONFLICT).against(sources.quote_record(record)),
            });
        }
        let support = readings.best_support();
        if needs_support && statement.needs_support() && support <= 0.0 {
            let absent = unsound.filter(|trace| matches!(trace.origin, Origin::Absent { .. }));
            doubts.extend(absent.map(|trace| explained(SLIGHT, trace, statement, sources)));
            doubts.extend(invented::name(reading, &clause));
            doubts.extend(invented::matter(reading, &clause, &traces, support));
        }
    }
    Ok(doubts)
}
