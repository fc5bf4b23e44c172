//! Whether an amount is a sum, a difference, a product or a share of amounts that are known.
//!
//! Given enough figures, any amount is the result of some calculation. So each calculation gets a
//! weight, for how likely a writer is to make it. An amount is worked out, and no accident, if the
//! calculations that give it weigh more than those that give the amounts around it.
//!
//! The weights here and in `operands`, `operations` and `totals` were fitted so that the figures
//! of right answers in the labelled pairs get the highest odds.

use super::operands::{Operand, operands};
use super::operations::{Operations, as_term};
use super::surroundings::Surroundings;
use super::tally::Tally;
use super::totals::Totals;
use crate::values::{Amount, Dimension, Hedge};

/// How many of the heaviest first steps go on to a second, and with how many of the operands.
const FIRST_STEPS: usize = 150;
const SECOND_OPERANDS: usize = 12;
/// How many of them are also combined with each other, as the lines of a bill are.
const PAIRED_STEPS: usize = 40;

/// What a step's weight is multiplied by, if its operands are of one record or if it is a later
/// step.
const IN_ONE_RECORD: f64 = 2.0;
const SECOND_STEP: f64 = 0.25;
const PAIRED_STEP: f64 = 0.3;
/// The weight of all the calculations that are not tried here.
const UNTRIED: f64 = 0.00007;

/// The amounts around a result reach from this many times less to as many times more, and at
/// least so many gaps to either side.
const AROUND: f64 = 1.5;
const LEAST_GAPS: f64 = 4.0;

/// A number in the result's unit, with the weight of what gives it.
struct WeightedNumber {
    number: f64,
    weight: f64,
}

/// How many times likelier `result` is to come from a calculation than an amount around it is.
pub fn odds(around: &Surroundings, result: &Amount) -> f64 {
    let operands = operands(around, result);
    let calculated = calculate(around, result, &operands);
    let mut outcomes: Vec<_> = calculated.iter().filter_map(|it| in_unit_of(result, it)).collect();
    // The writer may as well have meant to copy an amount that the answer lacks.
    for operand in &operands {
        if operand.is_unused
            && !is_result(result, operand.amount.number)
            && let Some(number) = as_term(&operand.amount, result)
        {
            outcomes.push(WeightedNumber { number, weight: operand.weight });
        }
    }

    let (least, greatest) = result.reach();
    let gap = roundness(result).max(greatest - least);
    let odds = odds_with_gap(result, gap, &outcomes);
    // A slip in adding up seldom touches the cents, so the result must also stand out among the
    // amounts that have the same cents.
    if gap < 1.0 && result.number > LEAST_GAPS {
        odds.min(2.0 * odds_with_gap(result, 1.0, &outcomes))
    } else {
        odds
    }
}

/// All that the operands come to in one step, and the likelier part of what they come to in more.
fn calculate(around: &Surroundings, result: &Amount, operands: &[Operand]) -> Vec<Operand> {
    let operations = Operations::hinted_by(&around.statement().said.text, result);
    let mut first_steps = Totals { around, result, operands }.all();
    for (at, a) in operands.iter().enumerate() {
        for b in &operands[at + 1..] {
            let is_one_record = a.record.is_some() && a.record == b.record;
            let weight = if is_one_record { IN_ONE_RECORD } else { 1.0 };
            operations.combine(a, b, weight, &mut first_steps);
        }
    }
    first_steps.sort_by(|a, b| b.weight.total_cmp(&a.weight));

    let mut later_steps = Vec::new();
    for (at, a) in first_steps.iter().take(FIRST_STEPS).enumerate() {
        for b in operands.iter().take(SECOND_OPERANDS) {
            operations.combine(a, b, SECOND_STEP, &mut later_steps);
        }
        for b in first_steps.iter().take(PAIRED_STEPS).skip(at + 1) {
            operations.combine(a, b, PAIRED_STEP, &mut later_steps);
        }
    }
    later_steps.extend(first_steps);
    later_steps
}

/// What is calculated weighs less if its unit is not the result's.
fn in_unit_of(result: &Amount, calculated: &Operand) -> Option<WeightedNumber> {
    let Operand { amount, weight, .. } = *calculated;
    let own = amount.dimension();
    let wanted = result.dimension();
    if own.converts_to(wanted) {
        return Some(WeightedNumber { number: result.convert(&amount)?, weight });
    }
    let fit = match (own.has_unit(), wanted.has_unit()) {
        (false, false) => 1.0,
        (false, true) if own == Dimension::Unknown => 0.7,
        (false, true) => 0.2,
        (true, false) if own.is_money() => 0.1,
        (true, false) => 0.5,
        (true, true) if own.is_money() => 0.02,
        (true, true) => 0.1,
    };
    let number = if wanted == Dimension::Share { 100.0 * amount.number } else { amount.number };
    Some(WeightedNumber { number, weight: fit * weight })
}

/// The odds of `result` among the amounts around it, which lie `gap` apart.
fn odds_with_gap(result: &Amount, gap: f64, outcomes: &[WeightedNumber]) -> f64 {
    let number = result.number.abs();
    let from = (number / AROUND).min(number - LEAST_GAPS * gap).max(0.0);
    let to = (number * AROUND).max(number + LEAST_GAPS * gap);

    let mut tally = Tally::new(UNTRIED);
    for outcome in outcomes.iter().filter(|outcome| (from..=to).contains(&outcome.number)) {
        let distance = ((outcome.number - number) / gap).round();
        let neighbour = Amount { number: number + distance * gap, ..*result };
        if is_result(&neighbour, outcome.number) {
            tally.add(distance, outcome.weight);
        }
    }
    tally.odds_among((to - from) / gap)
}

/// The greatest of 0.01, 0.05, 0.1, 0.5, 1, 5 and so on that goes evenly into the amount, at least
/// five times.
fn roundness(amount: &Amount) -> f64 {
    let fits = |place: &f64| {
        let times = amount.number.abs() / place;
        (times - times.round()).abs() < 1e-6 && times >= 5.0
    };
    let tens = std::iter::successors(Some(amount.step), |place| Some(place * 10.0));
    let places = tens.take(12).flat_map(|place| [place, 5.0 * place]);
    places.take_while(fits).last().unwrap_or(amount.step)
}

/// A whole amount that is not hedged is taken to be exact, unless it is a percentage.
fn is_result(result: &Amount, number: f64) -> bool {
    let is_whole = result.hedge == Hedge::Exact && result.step == 1.0;
    if is_whole && result.dimension() != Dimension::Share {
        // Some ratio of any few amounts is nearly zero, and is not nothing.
        let leeway = if result.number == 0.0 { 1e-9 } else { 0.006 };
        (result.number.abs() - number.abs()).abs() < leeway
    } else {
        result.states(number)
    }
}
