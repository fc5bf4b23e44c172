//! What the lists of an answer and the columns of its sources add up to.

use std::collections::{BTreeMap, HashSet};

use super::figure::{Figure, Origin};
use super::operands::Operand;
use super::operations::{ADDING, as_term};
use super::surroundings::Surroundings;
use crate::sources::{Fact, Sources};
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
            if tried.insert((table, column_of(fact, around.sources))) {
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
        totals.extend(self.of_runs(&lasts, 2.0 * weight));
        totals.extend(self.of_runs(&firsts, weight));
        totals
    }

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
                for term in run.iter().skip(1).filter(|_| run.len() > 2) {
                    totals.push(variant(sum, whole - 2.0 * term, WITH_A_DISCOUNT));
                }
            }
        }
        totals
    }

    /// Also takes the rows that share a word, such as their status, and each row times its quantity.
    fn of_column(&self, fact: Fact, weight: f64) -> Vec<Operand> {
        let sources = self.around.sources;
        let column = column_of(fact, sources);
        let mut groups: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        let mut products: BTreeMap<_, Vec<f64>> = BTreeMap::new();
        for row in sources.siblings(fact.record).take(MOST_ROWS) {
            let amount_in =
                |cell: Fact| Some((column_of(cell, sources), sources.value(cell).amount()?));
            let cells = sources.facts_in(row).filter_map(amount_in);
            let (own, others): (Vec<_>, Vec<_>) = cells.partition(|(it, _)| *it == column);
            let Some(term) = own.iter().find_map(|(_, it)| as_term(it, self.result)) else {
                continue;
            };
            let words = sources.records[row].fields.iter().filter(|it| it.value.values.is_empty());
            let words = words.map(|field| field.value.text.as_str()).filter(|it| !it.is_empty());
            for group in words.chain([""]) {
                groups.entry(group).or_default().push(term);
            }
            for (other, amount) in others.iter().filter(|(_, it)| !it.dimension().is_money()) {
                products.entry(*other).or_default().push(term * amount.number);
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

/// A column is known by its header, or in a tuple by its position.
fn column_of<'a>(fact: Fact, sources: &'a Sources) -> (&'a str, Option<usize>) {
    let header = sources.field(fact).label.text.as_str();
    (header, header.is_empty().then_some(fact.field))
}

fn term_of(figure: &Figure, total: &Amount) -> Option<f64> {
    let amount = figure.mention.value.amount()?;
    let is_like = amount.dimension().has_unit() == total.dimension().has_unit();
    as_term(amount, total).filter(|_| is_like)
}

/// For a total that is absent, what the amounts beside it add up to.
pub fn sum_of_parts(around: &Surroundings) -> Option<Amount> {
    let figure = around.figure();
    let total = figure.mention.value.amount()?;
    if figure.origin != (Origin::Absent { due: None }) || !around.says_any("total altogether sum") {
        return None;
    }
    let parts: Vec<_> = around.sound().filter_map(|part| term_of(part, total)).collect();
    (parts.len() > 1).then(|| Amount { number: parts.iter().sum(), ..*total })
}
