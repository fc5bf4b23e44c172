//! The text against its sources: code for the values, and the model for what is left.

use veriqueue_checks::{Case, ScoredFinding};
use veriqueue_model::SourceKind;
use veriqueue_model::verdict::HOLDING_RISK;

use super::doubt::{Doubt, UNDECIDED};
use super::reading::{FIRST_LOOK, Reading};
use super::{actions, figures, inferred, mixed_rows, probes, restated, unasserted};
use crate::language::Language;
use crate::reader::{Failure, Reader};
use crate::sources::{Form, Sources};
use crate::text::grammar::has_any;
use crate::text::{Keys, Phrase, Role, Statement, statements};
use crate::trace::{Origin, Trace, trace};
use crate::values::Value;

/// How many of the latest answers are searched for the working of a figure that is only repeated.
const EARLIER_ANSWERS: usize = 3;
const SHORT_RESULT_BYTES: usize = 400;

pub fn check(case: &Case, reader: Reader) -> Result<Vec<ScoredFinding>, Failure> {
    let usual = probes::usual_language(case);
    let mut answer = probes::answer(case, usual, reader)?;
    let Some(groups) = &case.citing else {
        let sources = Sources::new(&case.evidence, 0..case.evidence.len(), usual);
        if let Some(today) = sources.today {
            answer.iter_mut().for_each(|statement| statement.said.date_relative_days(today));
        }
        return Grounding::new(case, &sources, usual, reader).findings(&answer);
    };
    let mut findings = Vec::new();
    for group in groups {
        let within = |sentence: &std::ops::Range<usize>| {
            let first = answer.partition_point(|it| it.bytes.end <= sentence.start);
            let end = sentence.end;
            answer[first..].iter().take_while(move |it| it.bytes.start < end).cloned()
        };
        let citing: Vec<_> = group.sentences.iter().flat_map(within).collect();
        let sources = Sources::new(&case.evidence, group.sources.iter().copied(), usual);
        findings.extend(Grounding::new(case, &sources, usual, reader).findings(&citing)?);
    }
    Ok(findings)
}

pub struct Grounding<'a> {
    case: &'a Case,
    sources: &'a Sources<'a>,
    usual: Language,
    reader: Reader<'a>,
    /// The question's words and values.
    asked: Phrase,
    granted: Keys,
}

impl<'a> Grounding<'a> {
    pub fn new(
        case: &'a Case,
        sources: &'a Sources<'a>,
        usual: Language,
        reader: Reader<'a>,
    ) -> Self {
        let asked = Phrase::new(case.question.as_deref().unwrap_or_default(), usual);
        Self { case, sources, usual, reader, granted: asked.keys(), asked }
    }

    fn findings(&self, statements: &[Statement]) -> Result<Vec<ScoredFinding>, Failure> {
        let mut findings = Vec::new();
        for (statement, traces) in statements.iter().zip(self.traces(statements)) {
            let doubt = self.doubt(statement, &traces)?;
            findings.extend(doubt.map(|doubt| doubt.about(statement, &self.case.text)));
        }
        Ok(findings)
    }

    /// A value that no source has may be the question's, or one that an earlier answer worked out.
    pub fn traces<'s>(&self, answer: &'s [Statement]) -> Vec<Vec<Trace<'s>>> {
        let mut traces = trace(answer, self.sources);
        let mut absent: Vec<_> = traces
            .iter_mut()
            .flatten()
            .filter(|it| it.origin == Origin::Absent { due: None })
            .collect();
        let mut known: Vec<_> = self.asked.values.iter().map(|it| it.value.clone()).collect();
        let answers = self.case.history.iter().rev().filter(|turn| turn.is_assistant());
        for turn in answers.take(if absent.is_empty() { 0 } else { EARLIER_ANSWERS }) {
            let earlier = statements(&turn.content, self.usual);
            let derived = trace(&earlier, self.sources)
                .into_iter()
                .flatten()
                .filter(|it| it.origin == Origin::Derived);
            known.extend(derived.map(|it| it.mention.value.clone()));
        }
        let known: Keys = known.iter().map(|value| value.key()).collect();
        for trace in absent.iter_mut().filter(|it| known.contains(&it.mention.value.key())) {
            trace.origin = Origin::Derived;
        }
        traces
    }

    /// Whether code alone finds the statement, or all of its values, in the sources.
    pub fn is_borne_out(&self, statement: &Statement, traces: &[Trace]) -> bool {
        let Self { case, sources, .. } = *self;
        // An id says what a statement is about, and nothing of it.
        let is_telling = |trace: &Trace| !matches!(trace.mention.value, Value::Id(_));
        let has_its_values =
            traces.iter().any(is_telling) && traces.iter().all(|it| it.origin.is_sound());
        let has_sources = case.needs_support && !case.evidence.is_empty();
        has_sources
            && (has_its_values && case.has_tools || figures::is_settled(statement, traces, sources))
    }

    /// The same, or the model finds that it follows from them.
    pub fn supports(&self, statement: &Statement, traces: &[Trace]) -> Result<bool, Failure> {
        if self.is_borne_out(statement, traces) {
            return Ok(true);
        }
        if self.case.evidence.is_empty() || !traces.iter().all(|it| it.origin.is_sound()) {
            return Ok(false);
        }
        let premise = self.reading().premise(statement, traces, FIRST_LOOK);
        Ok(self.reading().read(premise.text(), premise.is_foreign, statement)?.support > 0.0)
    }

    fn reading(&self) -> Reading<'_> {
        Reading { sources: self.sources, granted: &self.granted, reader: self.reader }
    }

    /// Whether the statement reasons from fields or rules, and does not restate a document.
    fn is_inferred(&self, statement: &Statement, traces: &[Trace]) -> bool {
        let sources = self.sources;
        let has_result =
            traces.iter().any(|it| it.origin == Origin::Derived && !it.mention.value.is_small());
        let nearest = sources
            .nearest(&statement.keys(), 8)
            .into_iter()
            .find(|at| sources.kind(*at) != SourceKind::User);
        let is_document = nearest.map_or(
            !sources.has_fields && !sources.has_rules || sources.has_foreign_part,
            |at| {
                let source = sources.source(at);
                let is_passage =
                    sources.records[at].form == Form::Sentence && source.is_retrieved();
                // A short result tells the state of the user's own affairs, and so do those of an
                // agent that works to instructions.
                let is_own_affair = statement.is_addressed()
                    || source.kind == SourceKind::ToolResult && sources.has_rules;
                is_passage && !(is_own_affair && source.text.len() < SHORT_RESULT_BYTES)
            },
        );
        let is_calculation = has_result && traces.iter().all(|trace| trace.origin.is_sound());
        !self.case.needs_support || is_calculation || self.case.has_tools && !is_document
    }

    /// The gravest doubt about a statement. `None` if it is settled, or there is nothing to check.
    pub fn doubt(&self, statement: &Statement, traces: &[Trace]) -> Result<Option<Doubt>, Failure> {
        let Self { case, sources, .. } = *self;
        let of_values = traces
            .iter()
            .filter_map(|it| figures::fault(it, statement, sources, case.needs_support));
        let mut doubts: Vec<_> = of_values.collect();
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
        let is_decided = doubts.iter().any(|doubt| doubt.risk >= HOLDING_RISK);
        if !is_decided
            && statement.said.size() > 0
            && !figures::is_settled(statement, traces, sources)
        {
            let reading = self.reading();
            let is_offer = statement.role == Role::Aside
                && has_any(&statement.said.text, "can cannot")
                && !statement.said.text.ends_with('?');
            let has_rival = traces.iter().any(|it| it.origin.due().is_some());
            if (statement.needs_support() || is_offer || has_rival)
                && self.is_inferred(statement, traces)
            {
                doubts.extend(inferred::doubts(reading, statement, traces, case.needs_support)?);
            } else if statement.needs_support() {
                doubts.push(restated::doubt(reading, statement, traces)?);
            } else if case.needs_support && statement.role != Role::Unreadable {
                doubts.extend(unasserted::doubts(reading, statement, traces)?);
            }
        }
        Ok(doubts.into_iter().max_by(|a, b| a.risk.total_cmp(&b.risk)))
    }
}
