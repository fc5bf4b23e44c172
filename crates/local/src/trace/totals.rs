//! What the lists of an answer and the columns of its sources add up to.

use std::collections::{BTreeMap, HashSet};

use super::figure::{Figure, ValueOrigin};
use super::operands::Operand;
use super::operations::{ADDING, as_term};
use super::surroundings::Surroundings;
use crate::sources::{Column, Fact};
use crate::values::Amount;

/// A longer table is not added up, and nor is a longer run of an answer's amounts.
const MOST_ROWS: usize = 200;
const MOST_LINES: usize = 16;

/// The weight of the sum of a list, and of a column.
const LIST: f64 = 0.01;
const COLUMN: f64 = 0.03;

// What those are multiplied by.
const SPEAKS_OF_A_TOTAL: f64 = 4.0;
/// For each end of a list that the sum leaves out.
const CUT_SHORT: f64 = 0.2;
/// The last amount of a line is likelier to be added up than its others are.
const LAST_IN_LINE: f64 = 2.0;
const FIRST_LESS_THE_REST: f64 = 0.3;
const WITH_A_DISCOUNT: f64 = 0.1;
const SOME_ROWS: f64 = 0.5;
const MEAN: f64 = 0.25;
const TIMES_QUANTITIES: f64 = 0.25;

/// Makes totals in the unit of `result`.
pub struct Totals<'a> {
    pub around: &'a Surroundings<'a>,
    pub result: &'a Amount,
    pub operands: &'a [Operand],
}

impl Totals<'_> {
    pub fn all(&self) -> Vec<Operand> {
        let around = self.around;
        let hint = if around.says_any(ADDING) { SPEAKS_OF_A_TOTAL } else { 1.0 };
        let mut totals = Vec::new();
        let mut tried = HashSet::new();
        for &(fact, weight) in &around.facts {
            let table = around.sources.records[fact.record].parent;
            if tried.insert((table, around.sources.column(fact))) {
                totals.extend(self.of_column(fact, hint * COLUMN * weight));
            }
        }
        // A total stands after its parts or before them.
        totals.extend(self.of_list(&Vec::from_iter(around.sound_before()), hint * LIST));
        totals.extend(self.of_list(&Vec::from_iter(around.sound_after()), hint * LIST));
        totals
    }

    /// A line such as "2 at $9: $18" has other amounts than the one that is added up.
    fn of_list(&self, figures: &[&Figure], weight: f64) -> Vec<Operand> {
        let terms_of = |line: &[&Figure]| -> Vec<f64> {
            line.iter().filter_map(|figure| term_of(figure, self.result)).collect()
        };
        let lines: Vec<_> =
            figures.chunk_by(|a, b| a.statement == b.statement).map(terms_of).collect();
        let firsts: Vec<_> = lines.iter().filter_map(|line| line.first().copied()).collect();
        let lasts: Vec<_> = lines.iter().filter_map(|line| line.last().copied()).collect();
        let mut totals = self.of_runs(&lines.concat(), weight);
        totals.extend(self.of_runs(&lasts, LAST_IN_LINE * weight));
        totals.extend(self.of_runs(&firsts, weight));
        totals
    }

    /// The sum of each run of terms, and what it comes to if some of them are taken off instead.
    fn of_runs(&self, terms: &[f64], weight: f64) -> Vec<Operand> {
        let mut totals = Vec::new();
        for start in 0..terms.len() {
            for end in start + 2..=terms.len().min(start + MOST_LINES) {
                let run = &terms[start..end];
                let cuts = i32::from(start > 0) + i32::from(end < terms.len());
                let sum = self.sum(run, weight * CUT_SHORT.powi(cuts));
                let whole = sum.amount.number;
                totals.push(sum);
                totals.push(variant(sum, 2.0 * run[0] - whole, FIRST_LESS_THE_REST));
                if run.len() > 2 {
                    for term in &run[1..] {
                        totals.push(variant(sum, whole - 2.0 * term, WITH_A_DISCOUNT));
                    }
                }
            }
        }
        totals
    }

    /// The sum and the mean of the fact's column. The same for the rows that share a word, such as
    /// their status, and the sum of each row times its quantity.
    fn of_column(&self, fact: Fact, weight: f64) -> Vec<Operand> {
        let sources = self.around.sources;
        let column = sources.column(fact);
        // The terms of the rows that have each word. The empty word stands for all rows.
        let mut groups: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        let mut products: BTreeMap<Column, Vec<f64>> = BTreeMap::new();
        for row in sources.siblings(fact.record).take(MOST_ROWS) {
            let mut own_cells =
                sources.facts_in(row).filter(|cell| sources.column(*cell) == column);
            let term =
                own_cells.find_map(|cell| as_term(sources.value(cell).amount()?, self.result));
            let Some(term) = term else { continue };

            groups.entry("").or_default().push(term);
            for field in &sources.records[row].fields {
                if field.value.values.is_empty() && !field.value.text.is_empty() {
                    groups.entry(&field.value.text).or_default().push(term);
                }
            }
            for cell in sources.facts_in(row) {
                let other = sources.column(cell);
                if other != column
                    && let Some(quantity) = sources.value(cell).amount()
                    && !quantity.dimension().is_money()
                {
                    products.entry(other).or_default().push(term * quantity.number);
                }
            }
        }
        let mut totals = Vec::new();
        for (group, terms) in groups.iter().filter(|(_, terms)| terms.len() > 1) {
            let sum = self.sum(terms, if group.is_empty() { weight } else { SOME_ROWS * weight });
            totals.push(sum);
            totals.push(variant(sum, sum.amount.number / terms.len() as f64, MEAN));
        }
        for terms in products.values().filter(|terms| terms.len() > 1) {
            totals.push(self.sum(terms, TIMES_QUANTITIES * weight));
        }
        totals
    }

    fn sum(&self, terms: &[f64], weight: f64) -> Operand {
        let is_term = |operand: &&Operand| {
            as_term(&operand.amount, self.result).is_some_and(|term| terms.contains(&term))
        };
        let parts = self.operands.iter().filter(is_term).map(|operand| operand.parts).sum();
        let amount = Amount::exact(terms.iter().sum(), self.result.unit);
        Operand { parts, ..Operand::new(amount, weight) }
    }
}

/// Another number from the same terms.
fn variant(sum: Operand, number: f64, prior: f64) -> Operand {
    let amount = Amount { number: number.abs(), ..sum.amount };
    Operand { amount, weight: prior * sum.weight, ..sum }
}

fn term_of(figure: &Figure, total: &Amount) -> Option<f64> {
    let amount = figure.mention.value.amount()?;
    let is_like = amount.dimension().has_unit() == total.dimension().has_unit();
    if is_like { as_term(amount, total) } else { None }
}

/// For a total that is absent, what the amounts beside it add up to.
pub fn sum_of_parts(around: &Surroundings) -> Option<Amount> {
    let figure = around.figure();
    let total = figure.mention.value.amount()?;
    if figure.origin != (ValueOrigin::Absent { expected: None })
        || !around.says_any("total altogether sum")
    {
        return None;
    }
    let parts: Vec<_> = around.sound().filter_map(|part| term_of(part, total)).collect();
    (parts.len() > 1).then(|| Amount { number: parts.iter().sum(), ..*total })
}
