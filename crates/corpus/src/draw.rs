//! A random sample of a corpus, or all of it in a random order, drawn in one pass.
//!
//! Each row's lot is a hash of the seed and its key, and the lowest lots are drawn. So a larger
//! sample holds a smaller one, however the file is ordered.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use veriqueue_model::sha256_hex;

use crate::spill::{Spill, SpilledRow};
use crate::{CorpusError, Row, Rows};

/// Each stratum keeps this many lots besides those among the lowest of all, of which twice the
/// sample is kept. The odds that its share needs more than that are one in a hundred million.
const KEPT_PER_STRATUM: usize = 48;
/// An error about `--stratify` collects the rows' column names until it has this many.
const MOST_COLUMNS_LISTED: usize = 50;

/// How to draw rows from a corpus.
#[derive(Debug, Clone, Default)]
pub struct Draw {
    /// `None` for every row.
    pub sample: Option<NonZeroUsize>,
    /// The column whose values are each sampled in proportion, and at least once.
    pub stratify: Option<String>,
    pub seed: u64,
    /// Whether the rows come in a random order, and not in the file's.
    pub shuffle: bool,
}

/// The rows that were drawn, and what they were drawn from.
pub struct Drawn {
    pub rows: Rows,
    pub count: usize,
    pub out_of: u64,
    pub strata: usize,
}

/// A row's place in the random order. The second part sets apart the rows that share a key.
type Lot = (u64, u64);

/// A row that may be drawn.
#[derive(Clone)]
struct Kept {
    /// Its position in the corpus.
    number: u64,
    stratum: usize,
    row: SpilledRow,
}

/// The rows with the lowest lots so far, up to `most` of them.
struct Lowest {
    most: usize,
    lots: BTreeMap<Lot, Kept>,
}

impl Lowest {
    fn new(most: usize) -> Self {
        Self { most, lots: BTreeMap::new() }
    }

    fn wants(&self, lot: Lot) -> bool {
        let has_room = self.lots.len() < self.most;
        (has_room || self.lots.last_key_value().is_some_and(|(last, _)| lot < *last))
            && !self.lots.contains_key(&lot)
    }

    fn offer(&mut self, lot: Lot, kept: &Kept) {
        if self.wants(lot) {
            self.lots.insert(lot, kept.clone());
            if self.lots.len() > self.most {
                self.lots.pop_last();
            }
        }
    }
}

/// The rows that have one value in the column of `--stratify`.
struct Stratum {
    rows: u64,
    lowest: Lowest,
}

/// What one pass over a corpus keeps.
struct Candidates {
    spill: Spill,
    by_lot: BTreeMap<Lot, Kept>,
    /// How many rows each stratum has in the corpus.
    sizes: Vec<u64>,
}

fn no_room(error: std::io::Error) -> CorpusError {
    CorpusError::new("the temporary file for the drawn rows", error)
}

impl Draw {
    /// Reads the whole corpus, which messages call `name`.
    pub fn from(
        &self,
        name: &str,
        corpus: impl Iterator<Item = Result<Row, CorpusError>>,
    ) -> Result<Drawn, CorpusError> {
        let Candidates { mut spill, by_lot, sizes } = self.candidates(name, corpus)?;
        let mut drawn = in_proportion(by_lot.into_values(), &sizes);
        drawn.truncate(self.size());
        if !self.shuffle {
            drawn.sort_by_key(|kept| kept.number);
        }
        let count = drawn.len();
        let weights = weights(&drawn, &sizes);
        let rows = drawn.into_iter().map(move |kept| {
            let row = spill.take_row(kept.row).map_err(no_room)?;
            Ok(Row { sample_weight: weights.get(kept.stratum).copied(), ..row })
        });
        Ok(Drawn { rows: Box::new(rows), count, out_of: sizes.iter().sum(), strata: sizes.len() })
    }

    fn size(&self) -> usize {
        self.sample.map_or(usize::MAX, usize::from)
    }

    /// Keeps the rows with the lowest lots, both of the whole corpus and of each stratum.
    fn candidates(
        &self,
        name: &str,
        corpus: impl Iterator<Item = Result<Row, CorpusError>>,
    ) -> Result<Candidates, CorpusError> {
        let size = self.size();
        let spare = if self.stratify.is_some() { 2 } else { 1 };
        let mut spill = Spill::new().map_err(no_room)?;
        let mut of_all = Lowest::new(size.saturating_mul(spare));
        let mut strata = Vec::new();
        let mut stratum_by_value = BTreeMap::new();
        let mut columns = BTreeSet::new();
        for (number, row) in (0..).zip(corpus) {
            let row = row?;
            let job = row.job_or_remains();
            let value = self.stratify.as_ref().and_then(|column| job.column(column));
            if value.is_none() && self.stratify.is_some() && columns.len() < MOST_COLUMNS_LISTED {
                columns.extend(job.columns());
            }
            let at = *stratum_by_value.entry(value.unwrap_or_default()).or_insert(strata.len());
            if at == strata.len() {
                strata.push(Stratum { rows: 0, lowest: Lowest::new(KEPT_PER_STRATUM.min(size)) });
            }
            if strata.len() > size {
                let cause = format!(
                    "--stratify finds more than {size} values, so some would be left out; raise --sample, or name another column"
                );
                return Err(CorpusError::new(name, cause));
            }
            let lot = self.lot(&row, number);
            let stratum = &mut strata[at];
            stratum.rows += 1;
            if of_all.wants(lot) || stratum.lowest.wants(lot) {
                let kept = Kept { number, stratum: at, row: spill.put_row(row).map_err(no_room)? };
                of_all.offer(lot, &kept);
                stratum.lowest.offer(lot, &kept);
            }
        }
        if let Some(column) = &self.stratify
            && stratum_by_value.keys().eq([""])
        {
            let columns = Vec::from_iter(columns).join(", ");
            let cause = format!(
                "no row has a value under `{column}` to stratify by; the rows have: {}",
                columns.escape_debug()
            );
            return Err(CorpusError::new(name, cause));
        }

        let mut by_lot = of_all.lots;
        let mut sizes = Vec::new();
        for mut stratum in strata {
            by_lot.append(&mut stratum.lowest.lots);
            sizes.push(stratum.rows);
        }
        Ok(Candidates { spill, by_lot, sizes })
    }

    /// A sample takes a repeated row once. A shuffle keeps every row, and those of one key in order.
    fn lot(&self, row: &Row, number: u64) -> Lot {
        let job = row.job_or_remains();
        let number_in =
            |hash: String| u64::from_str_radix(&hash[..16], 16).expect("it is hexadecimal");
        let of_key = number_in(sha256_hex(format!("{}\0{}\0{}", self.seed, job.batch, job.id)));
        let of_row = if self.sample.is_some() { number_in(job.content_sha256()) } else { number };
        (of_key, of_row)
    }
}

/// Each stratum's share of the corpus, over its share of the sample. Without these, a small
/// stratum's one row would count for far too much. There are none if every row was drawn.
fn weights(drawn: &[Kept], sizes: &[u64]) -> Vec<f64> {
    let rows: u64 = sizes.iter().sum();
    if drawn.len() as u64 == rows {
        return Vec::new();
    }
    let mut taken = vec![0_u64; sizes.len()];
    for kept in drawn {
        taken[kept.stratum] += 1;
    }
    let weight = |(size, taken): (&u64, u64)| {
        (size * drawn.len() as u64) as f64 / (rows * taken.max(1)) as f64
    };
    sizes.iter().zip(taken).map(weight).collect()
}

/// Orders rows, given by lot, so that any beginning has the strata in proportion. This is
/// Webster's method of apportionment, with one row of each stratum first.
fn in_proportion(by_lot: impl Iterator<Item = Kept>, sizes: &[u64]) -> Vec<Kept> {
    let mut taken = vec![0_u64; sizes.len()];
    let mut rows = Vec::new();
    for kept in by_lot {
        let rank = taken[kept.stratum];
        taken[kept.stratum] += 1;
        let due = if rank == 0 { 0.0 } else { (rank as f64 + 0.5) / sizes[kept.stratum] as f64 };
        rows.push((due, kept));
    }
    rows.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    rows.into_iter().map(|(_, kept)| kept).collect()
}
