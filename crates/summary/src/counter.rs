//! Takes rows one at a time, in any order, or many at once as a part that was counted before.

use chrono::NaiveDate;
use veriqueue_model::JobKey;

use crate::columns::{EveryColumn, group_of};
use crate::spot_check::Drawing;
use crate::worst::Worst;
use crate::{DrawPlan, Group, Groups, Part, Period, Row, SpotCheck, Summary, Totals, column_key};

const MOST_GROUPS: usize = 10_000;
/// How many of its worst texts a part names.
const WORST_OF_A_PART: usize = 5;

/// Why the reports cannot be counted as was asked.
#[derive(Debug, thiserror::Error)]
pub enum Uncountable {
    #[error("no report has a value for {by:?}; they can be grouped by {columns:?}")]
    UnknownColumn { by: String, columns: Vec<String> },
    #[error("{by:?} has over {MOST_GROUPS} values; group by a column with fewer")]
    TooManyGroups { by: String },
    #[error(
        "the report of {id:?} has no `ended_at`, since an earlier release wrote it; leave out --since"
    )]
    NoTime { id: String },
}

/// Sums reports into a [`Summary`], or into a [`Part`] to store.
#[derive(Clone)]
pub struct Counter {
    by: Option<String>,
    period: Period,
    totals: Totals,
    groups: Groups,
    worst: Worst,
    every_column: Option<EveryColumn>,
    drawing: Option<Drawing>,
}

impl Counter {
    /// `by` is `day`, or a name that [`veriqueue_model::Job::column`] takes.
    pub fn new(by: Option<&str>, worst: usize) -> Self {
        Self {
            by: by.map(Into::into),
            period: Period::ALL_TIME,
            totals: Totals::default(),
            groups: Groups::default(),
            worst: Worst::new(worst),
            every_column: None,
            drawing: None,
        }
    }

    /// A counter whose result is taken with [`Self::into_part`].
    pub fn of_part() -> Self {
        Self::new(None, WORST_OF_A_PART).with_every_column(true)
    }

    /// Also draws texts for a spot check.
    pub fn drawing(self, plan: Option<DrawPlan>) -> Self {
        Self { drawing: plan.map(Drawing::new), ..self }
    }

    /// Leaves out the jobs that ended outside this period.
    pub fn within(self, period: Period) -> Self {
        Self { period, ..self }
    }

    /// Also counts the values of every column, which a comparison needs.
    pub fn with_every_column(self, is_wanted: bool) -> Self {
        Self { every_column: is_wanted.then(EveryColumn::default), ..self }
    }

    pub fn period(&self) -> Period {
        self.period
    }

    /// The keys of the columns that it needs of each part; `None` if it needs them all.
    pub fn needed_columns(&self) -> Option<Vec<String>> {
        if self.every_column.is_some() {
            return None;
        }
        Some(self.by.iter().map(|by| column_key(by)).collect())
    }

    pub fn add(&mut self, mut row: Row) -> Result<(), Uncountable> {
        let is_counted = match row.ended_at {
            Some(time) => self.period.holds(Period::at(time)),
            None if self.period == Period::ALL_TIME => true,
            None => return Err(Uncountable::NoTime { id: row.id }),
        };
        if let Some(drawing) = &mut self.drawing {
            drawing.offer(&row, is_counted);
        }
        if !is_counted {
            return Ok(());
        }
        let labels = row.take_labels();
        if let Some(every_column) = &mut self.every_column {
            every_column.add(&row, &labels, &self.totals);
        }
        self.totals.add(&row, &labels);
        let mut group = None;
        if let Some(by) = &self.by {
            let value = labels.column(by);
            group = group_of(&row, value.clone());
            self.groups.add(&row, value);
        }
        self.worst.offer(row, group);
        self.ensure_few_groups()
    }

    /// Says whether the part was enough. If not, nothing was counted, and its rows must be added.
    pub fn add_part(&mut self, part: &Part) -> Result<bool, Uncountable> {
        let ended = part.totals.period.unwrap_or(Period::ALL_TIME);
        if self.drawing.is_some() {
            return Ok(false);
        }
        if !self.period.overlaps(ended) {
            return Ok(true);
        }
        let lacks_worst =
            self.worst.most > WORST_OF_A_PART && part.totals.worst.len() == WORST_OF_A_PART;
        if lacks_worst || !self.period.holds(ended) {
            return Ok(false);
        }
        if let Some(by) = &self.by {
            let Some(groups) = part.groups(by) else { return Ok(false) };
            self.groups.merge(&groups);
        }
        if let Some(every_column) = &mut self.every_column {
            every_column.merge(part, &self.totals);
        }
        self.totals.merge(&part.totals);
        for rank in &part.totals.worst {
            self.worst.keep(rank.clone(), None);
        }
        self.ensure_few_groups()?;
        Ok(true)
    }

    /// The worst texts that parts have only named. Give each one's row to [`Self::add_example`].
    pub fn unread_examples(&self) -> Vec<JobKey> {
        self.worst.unread()
    }

    pub fn add_example(&mut self, mut row: Row) {
        let labels = row.take_labels();
        let group = self.by.as_ref().and_then(|by| group_of(&row, labels.column(by)));
        self.worst.offer(row, group);
    }

    fn ensure_few_groups(&self) -> Result<(), Uncountable> {
        match &self.by {
            Some(by) if self.groups.counts.len() > MOST_GROUPS => {
                Err(Uncountable::TooManyGroups { by: by.clone() })
            }
            _ => Ok(()),
        }
    }

    pub fn into_part(self) -> Part {
        Part {
            totals: Totals { worst: self.worst.into_ranks(), ..self.totals },
            columns: self.every_column.unwrap_or_default().into_groups(),
        }
    }

    pub fn finish(self, name: &str) -> Result<Summary, Uncountable> {
        let whole = self.totals.whole().into_group(None);
        let columns = Vec::from_iter(self.totals.columns);
        if let Some(by) = &self.by
            && whole.jobs > 0
            && !self.groups.has_values
        {
            return Err(Uncountable::UnknownColumn { by: by.clone(), columns });
        }
        let is_by_date = are_dates(&self.groups);
        let mut groups = self.groups.into_figures();
        if !is_by_date {
            sort_worst_first(&mut groups);
        }
        Ok(Summary {
            name: name.into(),
            by: self.by,
            compared_with: None,
            judges: self.totals.setup.judges.iter().cloned().collect(),
            period: self.totals.period,
            sampled: self.totals.sampled,
            unreported_cost_usd: 0.0,
            unfinished: 0,
            notes: self.totals.notes,
            erased: self.totals.erased.jobs(),
            spot_check: SpotCheck::default(),
            whole,
            groups,
            worst: self.worst.into_examples(),
            columns,
            is_by_date,
            spot_check_arguments: String::new(),
            setup: self.totals.setup,
            mixes: self.every_column.unwrap_or_default().into_mixes(),
            draw: self.drawing.map(Drawing::finish),
        })
    }
}

/// By the low end of each rate's interval. By the rate itself, a group of one flagged row would lead.
fn sort_worst_first(groups: &mut [Group]) {
    let lowest_rate = |group: &Group| group.held_back.map_or(-1.0, |rate| rate.low);
    groups.sort_by(|a, b| lowest_rate(b).total_cmp(&lowest_rate(a)));
}

fn are_dates(groups: &Groups) -> bool {
    let mut values = groups.counts.keys().filter(|value| !value.is_empty()).peekable();
    values.peek().is_some() && values.all(|value| is_date(value))
}

/// Only dates that are written in full sort as they should.
fn is_date(value: &str) -> bool {
    value.len() == "2030-01-31".len() && value.parse::<NaiveDate>().is_ok()
}
