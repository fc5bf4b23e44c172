//! Bytes that wait in a temporary file, which has no name and goes with the process.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use veriqueue_model::Job;

use crate::{Place, Row};

pub(crate) struct Spill {
    file: BufWriter<File>,
    length: u64,
}

/// Where some bytes are in the file.
#[derive(Clone, Copy)]
pub(crate) struct SpillRange {
    offset: u64,
    pub length: usize,
}

#[derive(Clone)]
pub(crate) enum SpilledRow {
    InFile {
        place: Place,
        job: SpillRange,
        raw: SpillRange,
    },
    /// A bad row stays in memory, since it would not read back the same.
    Held(Box<Row>),
}

impl Spill {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile()?), length: 0 })
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<SpillRange> {
        let range = SpillRange { offset: self.length, length: bytes.len() };
        self.file.write_all(bytes)?;
        self.length += bytes.len() as u64;
        Ok(range)
    }

    /// Nothing may be put after this.
    pub fn take(&mut self, range: SpillRange) -> io::Result<Vec<u8>> {
        self.file.seek(SeekFrom::Start(range.offset))?;
        let mut bytes = vec![0; range.length];
        self.file.get_mut().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn put_row(&mut self, row: Row) -> io::Result<SpilledRow> {
        let Ok(job) = &row.job else { return Ok(SpilledRow::Held(row.into())) };
        let job = self.put(&job.to_json())?;
        Ok(SpilledRow::InFile { place: row.place, job, raw: self.put(&row.raw)? })
    }

    pub fn take_row(&mut self, spilled: SpilledRow) -> io::Result<Row> {
        match spilled {
            SpilledRow::Held(row) => Ok(*row),
            SpilledRow::InFile { place, job, raw } => {
                let job = Job::stored(&self.take(job)?).map_err(io::Error::other)?;
                Ok(Row::at(place, self.take(raw)?, Ok(job)))
            }
        }
    }
}
