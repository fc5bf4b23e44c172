//! One open file: its records, with a meaning given to their columns.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use crate::columns::{Column, Mapping};
use crate::error::unreadable;
use crate::formats::{self, Origin, Records};
use crate::record::Record;
use crate::{ColumnChoice, CorpusError, Format, Options, Row};

/// How many rows may pass before one shows that the file's columns can be used.
const MOST_ROWS_AHEAD: usize = 1000;

pub(crate) struct OpenFile {
    pub name: Arc<str>,
    pub format: Format,
    records: Box<dyn Records>,
    ahead: VecDeque<Record>,
    map: Vec<ColumnChoice>,
    /// That of the latest row, and most likely of the next.
    pub mapping: Mapping,
}

impl OpenFile {
    pub fn open(
        name: &str,
        origin: Origin,
        format: Format,
        options: &Options,
    ) -> Result<Self, CorpusError> {
        let failed = |error| CorpusError::new(name, error);
        let mut file = Self {
            name: name.into(),
            format,
            records: formats::open(origin, format, options).map_err(failed)?,
            ahead: VecDeque::new(),
            map: if format == Format::Text { Vec::new() } else { options.map.clone() },
            mapping: Mapping::new(Vec::new(), &[]),
        };
        match file.records.header() {
            Some(names) => file.vet_header(names),
            None => file.vet_first_rows(options.limits.job_bytes),
        }
        .map_err(failed)?;
        Ok(file)
    }

    pub fn title_lines(&self) -> u64 {
        self.records.title_lines()
    }

    fn vet_header(&mut self, names: Vec<String>) -> io::Result<()> {
        let columns = names.into_iter().map(|name| Column { name, is_null: false }).collect();
        self.mapping = Mapping::new(columns, &self.map);
        let unmet = self.map.iter().find(|choice| !choice.is_met_by(&self.mapping.columns));
        let fault = unmet.map(|choice| no_such_column(choice, &self.mapping));
        fault.or(self.mapping.fault.clone()).map_or(Ok(()), |fault| Err(unreadable(fault)))
    }

    /// Each JSON row has its own columns, so one that makes no job is only a bad row. When none of
    /// the first rows makes one, the user needs one message about `--map`, not a dead job a row.
    fn vet_first_rows(&mut self, most_bytes: usize) -> io::Result<()> {
        let mut unmet = self.map.clone();
        let (mut any_usable, mut fault, mut bytes) = (false, None, 0);
        while !(any_usable && unmet.is_empty())
            && self.ahead.len() < MOST_ROWS_AHEAD
            && bytes < most_bytes
        {
            let Some(record) = self.records.next()? else { break };
            bytes += record.raw.len();
            if record.fault.is_none() {
                self.remap(&record);
                unmet.retain(|choice| !choice.is_met_by(&self.mapping.columns));
                any_usable |= self.mapping.fault.is_none();
                if fault.is_none() && self.mapping.has_unused_columns() {
                    fault.clone_from(&self.mapping.fault);
                }
            }
            self.ahead.push_back(record);
        }
        match (unmet.first().filter(|_| !self.mapping.columns.is_empty()), fault) {
            (Some(choice), _) => Err(unreadable(no_such_column(choice, &self.mapping))),
            (None, Some(fault)) if !any_usable => Err(unreadable(fault)),
            _ => Ok(()),
        }
    }

    fn remap(&mut self, record: &Record) {
        let columns = record.columns.iter().map(|(name, content)| (name, content.is_null()));
        if !columns.clone().eq(self
            .mapping
            .columns
            .iter()
            .map(|known| (&known.name, known.is_null)))
        {
            let columns = columns.map(|(name, is_null)| Column { name: name.clone(), is_null });
            self.mapping = Mapping::new(columns.collect(), &self.map);
        }
    }

    pub fn next(&mut self, options: &Options) -> Result<Option<Row>, CorpusError> {
        let record = match self.ahead.pop_front() {
            Some(record) => Some(record),
            None => self.records.next().map_err(|error| CorpusError::new(&self.name, error))?,
        };
        Ok(record.map(|record| {
            self.remap(&record);
            Row::new(self.name.clone(), record, &self.mapping, &options.limits)
        }))
    }
}

fn no_such_column(choice: &ColumnChoice, mapping: &Mapping) -> String {
    let ColumnChoice { field, column } = choice;
    format!("there is no column `{column}` for --map {field}={column}. {}", mapping.found())
}
