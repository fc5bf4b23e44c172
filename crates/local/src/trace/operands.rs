//! The amounts that a figure may have been worked out from.

use super::calendar::Calendar;
use super::figure::Figure;
use super::surroundings::Surroundings;
use crate::sources::Fact;
use crate::values::{Amount, Dimension, Hedge, Unit};

/// No more than `Operand::parts` has bits.
const MOST_OPERANDS: usize = 32;
const FACTORS: [Factor; 4] = [
    Factor { words: "day daily", number: 30.0, weight: 0.2 },
    Factor { words: "year yearly annual annually month monthly", number: 12.0, weight: 0.2 },
    Factor { words: "week weekly", number: 7.0, weight: 0.2 },
    Factor { words: "each both twice double half", number: 2.0, weight: 0.8 },
];
/// The weight of the time between two dates or times that the answer gives.
const SPAN: f64 = 0.2;

// What a weight is multiplied by.
/// What a writer has worked out is usually used again.
const WORKED_OUT: f64 = 2.0;
const LENGTH_OF_LIST: f64 = 0.125;
/// The number in a name, such as "Plus 15".
const AMONG_WORDS: f64 = 0.5;
const UNANNOUNCED_CENTS: f64 = 0.05;

/// A number that any of these words implies.
struct Factor {
    words: &'static str,
    number: f64,
    weight: f64,
}

/// An amount to calculate with, and how likely the writer is to have had it in mind.
#[derive(Debug, Clone, Copy)]
pub struct Operand {
    pub amount: Amount,
    pub weight: f64,
    /// One bit for each given amount that went into it, so that none is used twice.
    pub parts: u32,
    /// The record that has it.
    pub record: Option<usize>,
    /// A source has it, and the answer does not.
    pub is_unused: bool,
}

impl Operand {
    pub fn new(amount: Amount, weight: f64) -> Self {
        Self { amount, weight, parts: 0, record: None, is_unused: false }
    }
}

/// Each amount at hand once, the heaviest first. Their weights add up to 1.
pub fn operands(around: &Surroundings, result: &Amount) -> Vec<Operand> {
    let mut all: Vec<_> = around.sound().filter_map(|figure| of_figure(around, figure)).collect();
    let given: Vec<_> =
        around.facts.iter().filter_map(|(fact, weight)| of_fact(around, *fact, *weight)).collect();
    all.extend(&given);
    if result.dimension().is_money() {
        all.extend(as_cents(around, &given));
    }
    all.extend(implied(around));
    all.extend(spans(around, result));
    all.sort_by(|a, b| b.weight.total_cmp(&a.weight));

    let mut operands: Vec<Operand> = Vec::new();
    for operand in all.into_iter().filter(|it| it.amount.number != 0.0) {
        let is_repeat = operands.iter().any(|it| it.amount.is_same_as(&operand.amount));
        if !is_repeat && operands.len() < MOST_OPERANDS {
            operands.push(Operand { parts: 1 << operands.len(), ..operand });
        }
    }
    let total: f64 = operands.iter().map(|operand| operand.weight).sum();
    for operand in &mut operands {
        operand.weight /= total;
    }
    operands
}

fn of_figure(around: &Surroundings, figure: &Figure) -> Option<Operand> {
    let amount = *figure.mention.value.amount()?;
    let record = figure.origin.place().map(|place| place.record);
    let weight = around.weight_of(figure) * if record.is_none() { WORKED_OUT } else { 1.0 };
    Some(Operand { record, ..Operand::new(amount, weight) })
}

fn of_fact(around: &Surroundings, fact: Fact, mut weight: f64) -> Option<Operand> {
    let sources = around.sources;
    let mut amount = *sources.value(fact).amount()?;
    let is_cell = !sources.is_sentence(fact.record);
    match amount.dimension() {
        Dimension::Ordinal => return None,
        Dimension::Duration if amount.hedge == Hedge::Implied => return None,
        // A bare number in a sentence may be a code, but in a table it is an amount of any unit.
        Dimension::Bare if is_cell => amount.unit = Unit::UNKNOWN,
        _ => {}
    }
    let field = sources.field(fact);
    if field.is_count {
        weight *= LENGTH_OF_LIST;
    }
    if !field.label.text.is_empty() && !field.value.words.is_empty() {
        weight *= AMONG_WORDS;
    }
    let is_unused = !around.sound().any(|it| it.mention.value.is_met_by(sources.value(fact)));
    Some(Operand { record: Some(fact.record), is_unused, ..Operand::new(amount, weight) })
}

/// Numbers are likely cents if the sources speak of cents, or the answer has read one as cents.
fn as_cents(around: &Surroundings, given: &[Operand]) -> Vec<Operand> {
    let is_read_as_cents = |figure: &Figure| {
        let own = figure.mention.value.amount()?;
        let cents = around.sources.value(figure.origin.place()?).amount()?.as_cents()?;
        Some(own.dimension().is_money() && own.is_same_as(&cents))
    };
    let are_announced = around.sources.speaks_of_cents()
        || around.sound().any(|figure| is_read_as_cents(figure) == Some(true));
    let fit = if are_announced { 1.0 } else { UNANNOUNCED_CENTS };
    let read = |operand: &Operand| {
        let cents = operand.amount.as_cents()?;
        let amount = Amount::exact(cents.in_base_unit(), Unit::plain(cents.dimension()));
        Some(Operand { amount, weight: fit * operand.weight, ..*operand })
    };
    given.iter().filter_map(read).collect()
}

fn implied(around: &Surroundings) -> impl Iterator<Item = Operand> {
    let factors = FACTORS.into_iter().filter(|factor| around.says_any(factor.words));
    factors.map(|Factor { number, weight, .. }| {
        let count = Amount::exact(number, Unit::plain(Dimension::Count));
        Operand::new(Amount { hedge: Hedge::Implied, ..count }, weight)
    })
}

fn spans(around: &Surroundings, result: &Amount) -> Vec<Operand> {
    let is_duration = result.dimension() == Dimension::Duration;
    let unit = if is_duration { result.unit } else { Unit::plain(Dimension::Duration) };
    let calendar = Calendar::beside(around);
    let spans = calendar.spans().take(2).map(|days| Amount::exact(days / unit.size, unit));
    spans.map(|span| Operand::new(span, SPAN)).collect()
}
