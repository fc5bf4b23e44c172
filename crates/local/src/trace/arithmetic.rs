//! Whether an amount is a sum, a difference, a product or a share of amounts that are known.
//!
//! Given enough figures, any amount is the result of some calculation. So calculations are tried in
//! groups, the simplest first, and count only while they would not give many other amounts too.

use crate::values::{Amount, Dimension, Hedge};

/// How many amounts on either side of the result are tried to see what comes out by chance.
const NEIGHBOURS: i32 = 10;
/// Calculations that give more of those than this show nothing.
const MOST_BY_CHANCE: usize = 4;
/// How many of the nearest operands a calculation in two steps may use.
const FEW: usize = 6;

pub struct Operands {
    /// The answer's own amounts, in its order.
    pub own: Vec<Amount>,
    /// The same, the nearest first.
    pub nearest: Vec<Amount>,
    /// Those of the records that the statement is about.
    pub related: Vec<Amount>,
    /// The numbers that the statement's words imply, such as 12 for "a year".
    pub factors: Vec<Amount>,
}

impl Operands {
    /// By one step from the answer's own amounts, or by adding up neighbours among them.
    pub fn give_plainly(&self, result: &Amount) -> bool {
        let mut results = runs(&self.own, result);
        results.extend(each_with_each(&self.own, &self.own, result));
        results.extend(each_with_each(&self.own, &self.factors, result));
        results.into_iter().any(|number| is_result(result, number))
    }

    /// As a number of things at a price that a record gives.
    pub fn give_product(&self, result: &Amount) -> bool {
        let prices = self.related.iter().filter_map(|price| as_term(price, result));
        let counts = || {
            self.own
                .iter()
                .filter(|it| it.dimension() != result.dimension() && it.hedge == Hedge::Exact)
        };
        prices.take(FEW).any(|price| counts().any(|count| is_result(result, price * count.number)))
    }

    /// By one step that uses the sources' amounts, or by two steps.
    pub fn give_at_length(&self, result: &Amount) -> bool {
        let own = &self.nearest[..self.nearest.len().min(FEW)];
        let closest = &own[..own.len().min(FEW / 2)];
        let related = &self.related[..self.related.len().min(FEW)];
        let step = |these: &[Amount], those: &[Amount]| each_with_each(these, those, result);
        let then = |numbers: Vec<f64>, those: &[Amount]| {
            let halfway =
                numbers.into_iter().map(|number| Amount { number, hedge: Hedge::Exact, ..*result });
            step(&halfway.collect::<Vec<_>>(), those)
        };
        let within = |own: &[Amount]| [step(own, own), step(own, &self.factors)].concat();
        let groups: [&dyn Fn() -> Vec<f64>; 9] = [
            &|| [step(own, related), step(related, &self.factors)].concat(),
            &|| then(within(closest), closest),
            &|| step(related, related),
            &|| step(&self.own, &self.related),
            &|| step(&self.related, &self.related),
            &|| then([step(closest, closest), step(closest, related)].concat(), &self.factors),
            &|| then(within(own), own),
            &|| then(within(closest), related),
            &|| then(step(closest, related), closest),
        ];
        let mut numbers = Vec::new();
        for (rank, group) in groups.into_iter().enumerate() {
            numbers.extend(group());
            if numbers.iter().any(|number| is_result(result, *number)) {
                // Low numbers lie so close together that most have a neighbour by chance.
                let is_low =
                    result.step == 1.0 && result.number <= 12.0 && !result.dimension().is_money();
                return is_low && rank < 3 || is_no_chance(result, &numbers);
            }
        }
        false
    }
}

/// Whether few of the result's neighbours are among the numbers too.
fn is_no_chance(result: &Amount, numbers: &[f64]) -> bool {
    let is_given = |amount: &Amount| numbers.iter().any(|number| is_result(amount, *number));
    let (least, greatest) = result.reach();
    let gap = if is_exact(result) { 1.0 } else { (greatest - least).max(result.step.min(1.0)) };
    let gap = if result.dimension().is_money() { gap.max(1.0) } else { gap };
    let neighbours = (-NEIGHBOURS..=NEIGHBOURS).filter(|at| *at != 0);
    let neighbours = neighbours
        .map(|at| Amount { number: result.number.abs() + f64::from(at) * gap, ..*result });
    neighbours.filter(|it| it.number > 0.0 && is_given(it)).count() <= MOST_BY_CHANCE
}

/// The sums of neighbours, and what each leaves of the first of them.
pub fn runs(amounts: &[Amount], result: &Amount) -> Vec<f64> {
    let terms: Vec<_> = amounts.iter().filter_map(|amount| as_term(amount, result)).collect();
    let mut results = Vec::new();
    for (start, first) in terms.iter().enumerate() {
        let mut rest = 0.0;
        for term in &terms[start + 1..] {
            rest += term;
            results.extend([first + rest, first - rest]);
        }
    }
    results
}

/// What two amounts come to, in the ways that make sense for their units and the result's.
fn each_with_each(these: &[Amount], those: &[Amount], result: &Amount) -> Vec<f64> {
    let mut results = Vec::new();
    for (a, b) in these.iter().flat_map(|a| those.iter().map(move |b| (a, b))) {
        if std::ptr::eq(a, b) {
            continue;
        }
        let is_stated = a.hedge != Hedge::Implied && b.hedge != Hedge::Implied;
        if let Some((a, b)) = as_term(a, result).zip(as_term(b, result)).filter(|_| is_stated) {
            results.extend([a + b, a - b]);
        }
        for (term, factor) in [(a, b), (b, a)] {
            // At two points a dollar, 64 points take $32.
            let is_rate = matches!(term.dimension(), Dimension::Count | Dimension::Bare)
                && factor.dimension() == Dimension::Count;
            let Some(term) = as_term(term, result).or(is_rate.then_some(term.number)) else {
                continue;
            };
            match (factor.dimension(), factor.in_base_unit()) {
                (Dimension::Money(_), _) => {}
                (Dimension::Share, share) => {
                    results.extend([share, 1.0 - share, 1.0 + share].map(|it| it * term))
                }
                (Dimension::Unknown, share) if share > 0.0 && share < 1.0 => {
                    results.extend([share, 1.0 - share, 1.0 + share].map(|it| it * term))
                }
                _ if factor.number != 1.0 => {
                    results.extend([term * factor.number, term / factor.number])
                }
                _ => {}
            }
        }
        let Some(b) = a.convert(b).filter(|_| is_stated) else { continue };
        match (result.dimension(), a.number) {
            (Dimension::Share, a) => {
                results.extend([a / b, b / a, (a - b) / a, (a - b) / b].map(|share| 100.0 * share))
            }
            // A sum of money lasts for so many days, or buys so many things.
            (Dimension::Count | Dimension::Duration, number) if a.dimension().is_money() => {
                results.extend([number / b, b / number])
            }
            _ => {}
        }
    }
    results
}

/// The amount in the result's unit, if it can be added to such amounts.
pub fn as_term(amount: &Amount, result: &Amount) -> Option<f64> {
    let is_money = result.dimension().is_money();
    let is_other =
        amount.dimension().is_money() && !is_money && result.dimension() != Dimension::Bare;
    let is_code = is_money && amount.dimension() == Dimension::Bare;
    let is_factor = amount.hedge == Hedge::Implied;
    result.convert(amount).filter(|term| *term != 0.0 && !is_other && !is_code && !is_factor)
}

/// A whole amount that is not hedged is taken to be exact, unless it is a percentage.
fn is_exact(result: &Amount) -> bool {
    result.hedge == Hedge::Exact && result.step == 1.0 && result.dimension() != Dimension::Share
}

pub fn is_result(result: &Amount, number: f64) -> bool {
    if is_exact(result) {
        (result.number.abs() - number.abs()).abs() < 0.006
    } else {
        result.states(number)
    }
}
