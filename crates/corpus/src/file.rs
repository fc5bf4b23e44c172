//! One open file: its records, each read into rows.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use veriqueue_input::{JoinKey, Neighbours, Reader, Reading, UNSURE};
use veriqueue_model::{Job, Reason, Rejection};

use crate::error::unreadable;
use crate::formats::Records;
use crate::joiner::Joiner;
use crate::partitions::Partition;
use crate::passed_over::PassedOver;
use crate::record::Record;
use crate::vetting::Vetting;
use crate::{CorpusError, Row};

/// How many rows may be read ahead, to learn what the file is and what a row's neighbours have.
const MOST_ROWS_AHEAD: usize = 1000;

pub(crate) struct OpenFile {
    pub name: Arc<str>,
    /// Whether the whole file is one text, which has no columns to speak of.
    pub is_text: bool,
    pub is_pipe: bool,
    pub partition: Partition,
    records: Box<dyn Records>,
    reader: Reader,
    /// Whether its rows are the messages of conversations.
    holds_messages: bool,
    ahead: VecDeque<ReadRecord>,
    bytes_ahead: usize,
    neighbours: Neighbours,
}

/// A record, and what the reader made of it.
pub(crate) struct ReadRecord {
    pub record: Record,
    pub reading: Reading,
    /// The first job of `reading` that has not been given out.
    next: Option<Result<Job, Rejection>>,
}

impl OpenFile {
    pub fn new(name: Arc<str>, records: Box<dyn Records>, reader: Reader) -> Self {
        Self {
            partition: Partition::of((*name).as_ref()),
            name,
            is_text: false,
            records,
            reader,
            is_pipe: false,
            holds_messages: false,
            ahead: VecDeque::new(),
            bytes_ahead: 0,
            neighbours: Neighbours::default(),
        }
    }

    pub fn notes(&self) -> Vec<String> {
        self.records.notes()
    }

    /// One odd row is only a bad row. When the first rows all lack a text, or have sources that no
    /// check would read, the user needs one message about it, before anything is judged.
    pub fn vet(&mut self, needs_no_evidence: bool) -> Result<(), CorpusError> {
        let mut vetting = Vetting::new(&self.reader, needs_no_evidence);
        let has_header = self.records.has_header();
        while !vetting.is_settled(self.would_wait())
            && self.has_room_ahead()
            && self.read_ahead()?
        {
            let read = self.ahead.back().expect("one was just read");
            vetting.add(&read.record, &read.reading, has_header, &self.reader);
        }
        self.holds_messages = vetting.found_messages();
        match vetting.fault() {
            Some(fault) => Err(CorpusError::new(&self.name, unreadable(fault))),
            None => Ok(()),
        }
    }

    /// A pipe's next row may be long in coming.
    fn would_wait(&self) -> bool {
        self.is_pipe && !self.records.has_arrived()
    }

    fn has_room_ahead(&self) -> bool {
        self.ahead.len() < MOST_ROWS_AHEAD && self.bytes_ahead < self.reader.limits.job_bytes
    }

    /// Says whether there was another record.
    fn read_ahead(&mut self) -> Result<bool, CorpusError> {
        let failed = |error: io::Error| CorpusError::new(&self.name, error);
        let Some(record) = self.records.next().map_err(failed)? else { return Ok(false) };
        let mut reading = self.reader.row(&record.object, &record.raw);
        if record.fault.is_none() && reading.filter.keeps(&self.reader.conditions) {
            self.neighbours.add(reading.sourcing);
        }
        self.bytes_ahead += record.raw.len();
        self.ahead.push_back(ReadRecord { next: reading.jobs.next(), record, reading });
        Ok(true)
    }

    fn pop(&mut self) -> Option<ReadRecord> {
        let read = self.ahead.pop_front()?;
        self.bytes_ahead -= read.record.raw.len();
        Some(read)
    }

    /// Moves on to the next record that makes a row of its own, and says whether there is one.
    /// Spans and messages go to the joiner.
    fn advance(
        &mut self,
        joiner: &mut Joiner,
        passed_over: &mut PassedOver,
    ) -> Result<bool, CorpusError> {
        while !self.ahead.is_empty() || self.read_ahead()? {
            let ReadRecord { record, reading, next } = &mut self.ahead[0];
            if next.is_none() {
                self.pop();
                continue;
            }
            if record.fault.is_some() {
                return Ok(true);
            }
            passed_over.columns.add(&reading.filter);
            let is_joined = |key: &JoinKey| self.holds_messages || matches!(key, JoinKey::Trace(_));
            if let Some(fragment) = reading.fragment.take_if(|fragment| is_joined(&fragment.key)) {
                joiner.add(&self.name, &record.position, fragment, &reading.filter)?;
            } else if !reading.filter.keeps(&self.reader.conditions) {
                passed_over.filtered += 1;
            } else if reading.is_only_a_step || (self.holds_messages && !reading.has_text) {
                passed_over.answerless += 1;
            } else {
                return Ok(true);
            }
            self.pop();
        }
        Ok(false)
    }

    /// Reads on until it is known whether the next row lacks evidence that its neighbours have.
    fn read_neighbours(&mut self) -> Result<(), CorpusError> {
        let sourcing = self.ahead[0].reading.sourcing;
        while self.neighbours.are_undecided(sourcing)
            && (sourcing.names_evidence || !self.would_wait())
            && self.has_room_ahead()
            && self.read_ahead()?
        {}
        Ok(())
    }

    /// The next row, and the record that it comes from.
    pub fn next(
        &mut self,
        joiner: &mut Joiner,
        passed_over: &mut PassedOver,
    ) -> Result<Option<(Row, &ReadRecord)>, CorpusError> {
        if !self.advance(joiner, passed_over)? {
            return Ok(None);
        }
        self.read_neighbours()?;
        let read = &mut self.ahead[0];
        // Whatever could be read of a broken record, it is one bad row.
        let following = read.reading.jobs.next().filter(|_| read.record.fault.is_none());
        let mut job = std::mem::replace(&mut read.next, following).expect("a record gives a row");
        if let Ok(job) = &mut job {
            self.neighbours.hold_back(read.reading.sourcing, job);
        }
        let mut row = Row::new(self.name.clone(), &read.record, job, read.reading.has_id);
        let read = &self.ahead[0];
        if row.job.is_err() {
            row.restated = self.restate(&read.record);
            row.read_with = Some(self.reader.save(&self.neighbours, row.restated.is_some()));
        }
        Ok(Some((row, read)))
    }

    /// A bad record as a JSON message for a person to mend, if its columns can be told apart.
    fn restate(&self, record: &Record) -> Option<String> {
        let has_its_columns = record.fault.as_ref().is_none_or(|fault| {
            self.records.has_header()
                && fault.reason != Reason::TooLarge
                && str::from_utf8(&record.raw).is_ok()
        });
        // With `--every-turn`, the message would be read as its last answer, whichever one was bad.
        if !has_its_columns || self.reader.every_turn {
            return None;
        }
        let mut message = self.reader.restate(&record.object)?;
        if record.fault.is_some() {
            let [marker, advice] = UNSURE;
            message[marker] = advice.into();
        }
        Some(message.to_string())
    }
}
