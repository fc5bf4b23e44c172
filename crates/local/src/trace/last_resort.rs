//! Tries calculations on all the sources' numbers, whatever their units, when nothing nearer fits.
//!
//! So many numbers give a lot by chance. A result counts only if it stands almost alone among them.

use super::arithmetic::is_result;
use crate::values::{Amount, Dimension};

/// How many amounts on either side of the result are tried to see what comes out by chance.
const NEIGHBOURS: i32 = 10;
const MOST_BY_CHANCE: usize = 1;
/// With more numbers than this in a list, almost every result would be chance.
const MOST_NUMBERS: usize = 40;
/// A number up to this may count things, such as guests or nights.
const MOST_COUNTED: f64 = 12.0;

/// Each list has a number only once.
pub struct Numbers {
    /// The answer's own that are known to be right, the nearest first.
    pub own: Vec<f64>,
    /// Those of each record that the statement is about.
    pub rows: Vec<Vec<f64>>,
    /// Those of all the sources, or none if there are too many.
    pub all: Vec<f64>,
}

impl Numbers {
    /// By one step within one record, as a stock divided by its daily sales.
    pub fn give_within_a_row(&self, result: &Amount) -> bool {
        self.rows.iter().any(|row| stands_alone(result, &step(row, row)))
    }

    pub fn give(&self, result: &Amount) -> bool {
        let Self { own, all, .. } = self;
        let closest = &own[..own.len().min(4)];
        let is_count = |number: &&f64| number.fract() == 0.0 && **number <= MOST_COUNTED;
        let counts = Vec::from_iter(own.iter().chain(all).filter(is_count).copied());
        let groups: [&dyn Fn() -> Vec<f64>; 5] = [
            &|| step(own, own),
            &|| step(closest, all),
            &|| step(all, all),
            &|| products(all, &products(&counts, &counts)),
            &|| step(&step(closest, closest), closest),
        ];
        self.give_within_a_row(result) || groups.iter().any(|group| stands_alone(result, &group()))
    }
}

/// The numbers that an amount may stand for in a calculation.
pub fn numbers_of(amount: &Amount) -> Vec<f64> {
    let base = amount.in_base_unit().abs();
    match amount.dimension() {
        Dimension::Share => vec![base, 1.0 - base, 1.0 + base],
        Dimension::Money(_) => vec![base],
        _ => vec![amount.number.abs()],
    }
}

/// Leaves out repeats, and the numbers that change nothing.
pub fn distinct(numbers: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut found = Vec::new();
    for number in numbers.filter(|number| *number != 0.0 && *number != 1.0) {
        if found.len() > MOST_NUMBERS {
            break;
        }
        if !found.contains(&number) {
            found.push(number);
        }
    }
    found
}

fn products(these: &[f64], those: &[f64]) -> Vec<f64> {
    these.iter().flat_map(|a| those.iter().map(move |b| a * b)).collect()
}

fn step(these: &[f64], those: &[f64]) -> Vec<f64> {
    let pairs = these.iter().flat_map(|a| those.iter().map(move |b| (*a, *b)));
    pairs.filter(|(a, b)| a != b).flat_map(|(a, b)| [a + b, a - b, a * b, a / b, b / a]).collect()
}

/// Whether the numbers have the result, and hardly any amount that is as round and lies near it.
fn stands_alone(result: &Amount, numbers: &[f64]) -> bool {
    let is_given = |amount: &Amount| numbers.iter().any(|number| is_result(amount, *number));
    if !is_given(result) {
        return false;
    }
    let (least, greatest) = result.reach();
    let gap = roundness(result).max(greatest - least);
    let places = (1..=2 * NEIGHBOURS).flat_map(|at| [at, -at]);
    let neighbours = places.map(|at| result.number.abs() + f64::from(at) * gap);
    let neighbours = neighbours.filter(|number| *number > 0.0).take(2 * NEIGHBOURS as usize);
    neighbours.filter(|number| is_given(&Amount { number: *number, ..*result })).count()
        <= MOST_BY_CHANCE
}

/// The place of its last digit that is not a zero: 10 for 17,150, and 1 for 42.00.
pub fn roundness(amount: &Amount) -> f64 {
    let divides = |place: &f64| {
        let times = amount.number / place;
        (times - times.round()).abs() < 1e-6
    };
    let places = std::iter::successors(Some(amount.step), |place| Some(place * 10.0));
    places.take(12).take_while(divides).last().unwrap_or(amount.step)
}
