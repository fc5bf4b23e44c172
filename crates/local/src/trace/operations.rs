//! What two amounts can come to, and how likely a writer is to work out each of those.

use super::operands::Operand;
use crate::text::grammar::has_any;
use crate::values::{Amount, Dimension, Hedge, Unit};

pub const ADDING: &str = "total subtotal totals totalling totaling sum altogether combined \
    together overall plus comes including";
const SUBTRACTING: &str = "minus less more difference remaining remains left leaving leave leaves \
    save saves saving savings after short spare up down over under increase decrease net still \
    other extra cheaper higher lower";
const MULTIPLYING: &str = "each per times at x both for";

/// The weight of taking a share of an amount, of taking it off, and of adding it on.
const SHARE_OF: f64 = 2.0;
const SHARE_OFF: f64 = 1.0;
const SHARE_ON: f64 = 0.6;
/// What is left of a weight where only one of two terms has a unit.
const UNIT_GUESSED: f64 = 0.5;
/// The same for multiplying two amounts of one kind, such as hours by hours.
const ALIKE_FACTORS: f64 = 0.05;
/// A low whole number is this much likelier to be a factor than another number is.
const LOW_FACTOR: f64 = 2.0;

/// The weight of each operation in one statement.
#[derive(Clone, Copy)]
pub struct Operations {
    add: f64,
    subtract: f64,
    multiply: f64,
    divide: f64,
}

impl Operations {
    /// A statement's words hint at how its result was worked out.
    pub fn hinted_by(text: &str, result: &Amount) -> Self {
        Self {
            add: if has_any(text, ADDING) { 1.0 } else { 0.5 },
            subtract: if has_any(text, SUBTRACTING) { 1.5 } else { 0.5 },
            multiply: if has_any(text, MULTIPLYING) { 0.375 } else { 0.25 },
            divide: if result.dimension() == Dimension::Share { 1.125 } else { 0.225 },
        }
    }

    /// Adds what the two come to, in each way that makes sense for their units.
    pub fn combine(&self, a: &Operand, b: &Operand, weight: f64, outcomes: &mut Vec<Operand>) {
        if a.parts & b.parts != 0 {
            return;
        }
        let mut push = |number: f64, unit: Unit, prior: f64| {
            if number.is_normal() {
                let amount = Amount::exact(number.abs(), unit);
                let outcome = Operand::new(amount, prior * weight * a.weight * b.weight);
                outcomes.push(Operand { parts: a.parts | b.parts, ..outcome });
            }
        };
        let mut amounts = [a.amount, b.amount];
        amounts.sort_by_key(|amount| std::cmp::Reverse(rank(amount)));
        let [main, other] = amounts;
        self.as_terms(&main, &other, &mut push);
        if !other.dimension().is_money() && main.dimension() != Dimension::Share {
            self.as_factors(&main, &other, &mut push);
        }
    }

    /// Their sum, their difference and their ratios.
    fn as_terms(&self, main: &Amount, other: &Amount, push: &mut impl FnMut(f64, Unit, f64)) {
        if main.hedge == Hedge::Implied {
            return;
        }
        let Some(term) = as_term(other, main) else { return };
        let is_alike = main.dimension().has_unit() == other.dimension().has_unit();
        let fit = if is_alike { 1.0 } else { UNIT_GUESSED };
        push(main.number.abs() + term, main.unit, fit * self.add);
        push(main.number.abs() - term, main.unit, fit * self.subtract);
        if main.dimension().has_unit() && term != 1.0 {
            push(main.number / term, Unit::UNKNOWN, fit * self.divide);
            push(term / main.number, Unit::UNKNOWN, fit * self.divide);
        }
    }

    /// Their product and their quotients, and `main` with `other` as a share of it.
    fn as_factors(&self, main: &Amount, other: &Amount, push: &mut impl FnMut(f64, Unit, f64)) {
        if let Some(share) = as_share(other) {
            push(main.number * share, main.unit, SHARE_OF);
            push(main.number * (1.0 - share), main.unit, SHARE_OFF);
            push(main.number * (1.0 + share), main.unit, SHARE_ON);
        }
        let factor = other.number;
        if other.dimension() == Dimension::Share || factor == 1.0 {
            return;
        }
        let fit = if main.dimension().converts_to(other.dimension()) {
            ALIKE_FACTORS
        } else if factor.fract() == 0.0 && factor <= 12.0 {
            LOW_FACTOR
        } else {
            1.0
        };
        push(main.number * factor, main.unit, fit * self.multiply);
        push(main.number / factor, main.unit, fit * self.divide);
        if !main.dimension().is_money() {
            push(factor / main.number, Unit::UNKNOWN, fit * self.divide / 2.0);
        }
    }
}

/// An outcome has the unit of the higher rank: money times days is money.
fn rank(amount: &Amount) -> u8 {
    match amount.dimension() {
        _ if amount.hedge == Hedge::Implied => 0,
        Dimension::Share => 1,
        Dimension::Count | Dimension::Bare | Dimension::Ordinal => 2,
        Dimension::Unknown => 3,
        Dimension::Money(_) => 5,
        _ => 4,
    }
}

/// A field may hold 7.5% as 0.075.
fn as_share(amount: &Amount) -> Option<f64> {
    let share = amount.in_base_unit();
    match amount.dimension() {
        Dimension::Share => Some(share),
        Dimension::Unknown if share > 0.0 && share < 1.0 => Some(share),
        _ => None,
    }
}

/// The amount in the unit of `sum`, if it can be added to such amounts.
pub fn as_term(amount: &Amount, sum: &Amount) -> Option<f64> {
    let is_money = sum.dimension().is_money();
    let is_money_among_others =
        amount.dimension().is_money() && !is_money && sum.dimension() != Dimension::Bare;
    let is_code = is_money && amount.dimension() == Dimension::Bare;
    let is_factor = amount.hedge == Hedge::Implied;
    let term = sum.convert(amount)?.abs();
    (term != 0.0 && !is_money_among_others && !is_code && !is_factor).then_some(term)
}
