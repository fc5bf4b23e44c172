//! The text against its sources: code for the values, and the model for what is left.

use std::ops::Range;

use veriqueue_checks::{Case, ScoredFinding};
use veriqueue_model::SourceKind;
use veriqueue_model::verdict::HOLDING_RISK;

use super::doubt::{Doubt, UNDECIDED};
use super::evidence_reader::{EvidenceReader, USUAL_SIZE};
use super::settled::is_settled;
use super::{actions, figures, inferred, mixed_rows, probes, restated, unasserted};
use crate::classifier::{AssessError, Classifier};
use crate::language::Language;
use crate::sources::Sources;
use crate::text::grammar::has_any;
use crate::text::{Keys, Phrase, Role, Statement, statements};
use crate::trace::{ValueOrigin, ValueTrace, trace};

/// How many of the latest answers are searched for the working of a figure that is only repeated.
const EARLIER_ANSWERS: usize = 3;
const SHORT_RESULT_BYTES: usize = 400;
/// How many records are searched for the nearest one that is not the user's.
const NEAREST: usize = 8;

pub fn check(case: &Case, classifier: Classifier) -> Result<Vec<ScoredFinding>, AssessError> {
    let usual = probes::usual_language(case);
    let mut answer = probes::answer(case, usual, classifier)?;
    let Some(groups) = &case.citing else {
        let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
        if let Some(today) = sources.today {
            for statement in &mut answer {
                statement.said.date_relative_days(today);
            }
        }
        return Grounding::new(case, &sources, usual, classifier).findings(&answer);
    };
    // Each group of sentences is checked against the sources that it cites, and no others.
    let mut findings = Vec::new();
    for group in groups {
        let citing: Vec<_> =
            group.sentences.iter().flat_map(|bytes| within(&answer, bytes)).cloned().collect();
        let sources = Sources::new(&case.evidence, group.sources.iter().copied(), usual);
        findings.extend(Grounding::new(case, &sources, usual, classifier).findings(&citing)?);
    }
    Ok(findings)
}

/// The statements that overlap this part of the text.
fn within<'a>(
    statements: &'a [Statement],
    bytes: &Range<usize>,
) -> impl Iterator<Item = &'a Statement> {
    let first = statements.partition_point(|statement| statement.bytes.end <= bytes.start);
    statements[first..].iter().take_while(|statement| statement.bytes.start < bytes.end)
}

/// Checks statements against one set of sources.
pub struct Grounding<'a> {
    case: &'a Case,
    sources: &'a Sources<'a>,
    usual: Language,
    classifier: Classifier<'a>,
    /// The question's words and values.
    asked: Phrase,
    question_keys: Keys,
}

impl<'a> Grounding<'a> {
    pub fn new(
        case: &'a Case,
        sources: &'a Sources<'a>,
        usual: Language,
        classifier: Classifier<'a>,
    ) -> Self {
        let asked = Phrase::new(case.question.as_deref().unwrap_or_default(), usual);
        Self { case, sources, usual, classifier, question_keys: asked.keys(), asked }
    }

    fn findings(&self, statements: &[Statement]) -> Result<Vec<ScoredFinding>, AssessError> {
        let mut findings = Vec::new();
        for (statement, traces) in statements.iter().zip(self.traces(statements)) {
            if let Some(doubt) = self.doubt(statement, &traces)? {
                findings.push(doubt.into_finding(statement, &self.case.text));
            }
        }
        Ok(findings)
    }

    /// A value that no source has may be the question's, or one that an earlier answer worked out.
    pub fn traces<'s>(&self, answer: &'s [Statement]) -> Vec<Vec<ValueTrace<'s>>> {
        let mut traces = trace(answer, self.sources);
        let is_absent = |trace: &ValueTrace| trace.origin == ValueOrigin::Absent { expected: None };
        if !traces.iter().flatten().any(is_absent) {
            return traces;
        }
        let known = self.values_of_conversation();
        for trace in traces.iter_mut().flatten() {
            if is_absent(trace) && known.contains(&trace.mention.value.key()) {
                trace.origin = ValueOrigin::Derived;
            }
        }
        traces
    }

    /// The keys of the question's values, and of those that the latest answers worked out.
    fn values_of_conversation(&self) -> Keys {
        let mut known: Keys = self.asked.values.iter().map(|it| it.value.key()).collect();
        let answers = self.case.history.iter().rev().filter(|turn| turn.is_assistant());
        for turn in answers.take(EARLIER_ANSWERS) {
            let earlier = statements(&turn.content, self.usual);
            for traced in trace(&earlier, self.sources).into_iter().flatten() {
                if traced.origin == ValueOrigin::Derived {
                    known.insert(traced.mention.value.key());
                }
            }
        }
        known
    }

    /// Whether code alone finds the statement, or all of its values, in the sources.
    pub fn is_confirmed_by_code(&self, statement: &Statement, traces: &[ValueTrace]) -> bool {
        let Self { case, sources, .. } = *self;
        // An id says what a statement is about, and nothing of it.
        let has_figure = traces.iter().any(|trace| !trace.mention.value.is_id());
        let has_its_values = has_figure && traces.iter().all(|it| it.origin.is_sound());
        let has_sources = case.needs_support && !case.evidence.is_empty();
        has_sources && (has_its_values && case.has_tools || is_settled(statement, traces, sources))
    }

    /// The same, or the model finds that it follows from them.
    pub fn supports(
        &self,
        statement: &Statement,
        traces: &[ValueTrace],
    ) -> Result<bool, AssessError> {
        if self.is_confirmed_by_code(statement, traces) {
            return Ok(true);
        }
        if self.case.evidence.is_empty() || !traces.iter().all(|it| it.origin.is_sound()) {
            return Ok(false);
        }
        let premise = self.reader().premise(statement, traces, USUAL_SIZE);
        Ok(self.reader().read(&premise, statement)?.support > 0.0)
    }

    fn reader(&self) -> EvidenceReader<'_> {
        EvidenceReader {
            sources: self.sources,
            question_keys: &self.question_keys,
            classifier: self.classifier,
        }
    }

    /// Whether the statement reasons from fields or rules, and does not restate a document.
    fn is_inferred(&self, statement: &Statement, traces: &[ValueTrace]) -> bool {
        let has_result = traces
            .iter()
            .any(|it| it.origin == ValueOrigin::Derived && !it.mention.value.is_small());
        let is_calculation = has_result && traces.iter().all(|trace| trace.origin.is_sound());
        !self.case.needs_support
            || is_calculation
            || self.case.has_tools && !self.is_about_document(statement)
    }

    /// Whether the nearest record is a passage of a document.
    fn is_about_document(&self, statement: &Statement) -> bool {
        let sources = self.sources;
        let mut nearest = sources.nearest(&statement.keys(), NEAREST).into_iter();
        let Some(record) = nearest.find(|at| sources.kind(*at) != SourceKind::User) else {
            return !sources.has_fields && !sources.has_rules || sources.has_foreign_part;
        };
        let source = sources.source(record);
        // A short result is no document if it tells of the user's own case, as it does when the
        // statement addresses the user or the agent works to a policy.
        let is_users_case =
            statement.is_addressed() || source.kind == SourceKind::ToolResult && sources.has_rules;
        let is_status = is_users_case && source.text.len() < SHORT_RESULT_BYTES;
        sources.is_sentence(record) && source.is_retrieved() && !is_status
    }

    /// The gravest doubt about a statement. `None` if it is settled, or there is nothing to check.
    fn doubt(
        &self,
        statement: &Statement,
        traces: &[ValueTrace],
    ) -> Result<Option<Doubt>, AssessError> {
        let mut doubts = self.doubts_of_code(statement, traces);
        let is_decided = doubts.iter().any(|doubt| doubt.risk >= HOLDING_RISK);
        if !is_decided && statement.said.size() > 0 && !is_settled(statement, traces, self.sources)
        {
            doubts.extend(self.doubts_of_model(statement, traces)?);
        }
        Ok(doubts.into_iter().max_by(|a, b| a.risk.total_cmp(&b.risk)))
    }

    fn doubts_of_code(&self, statement: &Statement, traces: &[ValueTrace]) -> Vec<Doubt> {
        let Self { case, sources, .. } = *self;
        let mut doubts = Vec::new();
        for trace in traces {
            doubts.extend(figures::fault(trace, statement, sources, case.needs_support));
        }
        doubts.extend(figures::miscopied_code(statement, sources));
        if case.needs_support {
            doubts.extend(figures::invented_link(statement, sources));
        }
        if case.has_tools {
            doubts.extend(actions::fault(statement, traces, sources));
            doubts.extend(mixed_rows::fault(statement, sources));
        }
        if statement.role == Role::Unreadable && case.needs_support {
            let why =
                "The local judge cannot read this without its question or its table's headers.";
            doubts.push(Doubt::new(UNDECIDED, why));
        }
        doubts
    }

    /// Has the model read the statement, in the one of three ways that suits it.
    fn doubts_of_model(
        &self,
        statement: &Statement,
        traces: &[ValueTrace],
    ) -> Result<Vec<Doubt>, AssessError> {
        let reader = self.reader();
        let text = &statement.said.text;
        let is_offer =
            statement.role == Role::Aside && has_any(text, "can cannot") && !text.ends_with('?');
        let has_rival = traces.iter().any(|trace| trace.origin.expected().is_some());
        let may_conflict = statement.needs_support() || is_offer || has_rival;
        if may_conflict && self.is_inferred(statement, traces) {
            inferred::doubts(reader, statement, traces, self.case.needs_support)
        } else if statement.needs_support() {
            Ok(vec![restated::doubt(reader, statement, traces)?])
        } else if self.case.needs_support && statement.role != Role::Unreadable {
            unasserted::doubts(reader, statement, traces)
        } else {
            Ok(Vec::new())
        }
    }
}
