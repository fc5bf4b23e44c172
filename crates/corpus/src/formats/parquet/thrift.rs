//! Reads the numbers in a Thrift structure, which is how Parquet writes its footer and page headers.
//!
//! The Parquet library does not show these sizes until it has allocated by them.

use std::io::{self, Read};

use crate::error::unreadable;

const DEEPEST: usize = 16;

/// Reads one structure. `visit` gets each number, with the ids of the fields that lead to it.
/// After each structure in a list, it gets the list's own path.
pub(super) fn read_numbers(
    input: &mut impl Read,
    visit: &mut impl FnMut(&[i64], i64),
) -> io::Result<()> {
    ThriftReader { input, visit, path: Vec::new() }.structure(0)
}

/// An unsigned number of seven bits to a byte, with the lowest bits first.
pub(super) fn varint(input: &mut impl Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(damaged())
}

pub(super) fn byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map_err(|_| damaged())?;
    Ok(byte[0])
}

pub(super) fn damaged() -> io::Error {
    unreadable("the Parquet file is damaged")
}

struct ThriftReader<'a, R, V> {
    input: &'a mut R,
    visit: &'a mut V,
    path: Vec<i64>,
}

// The types of Thrift's compact protocol.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

/// In place of a list's length, this says that the length follows.
const LONG_LIST: u8 = 15;

impl<R: Read, V: FnMut(&[i64], i64)> ThriftReader<'_, R, V> {
    fn structure(&mut self, depth: usize) -> io::Result<()> {
        let mut field: i64 = 0;
        loop {
            let head = byte(self.input)?;
            let kind = head & 0xf;
            if kind == 0 {
                return Ok(());
            }
            field = match head >> 4 {
                0 => self.integer()?,
                step => field.saturating_add(step.into()),
            };
            // A field that is true or false has no bytes beyond its head.
            if !matches!(kind, TRUE | FALSE) {
                self.path.push(field);
                self.value(kind, depth + 1)?;
                self.path.pop();
            }
        }
    }

    fn value(&mut self, kind: u8, depth: usize) -> io::Result<()> {
        match kind {
            _ if depth > DEEPEST => Err(damaged()),
            TRUE | FALSE | BYTE => byte(self.input).map(drop),
            I16..=I64 => {
                let number = self.integer()?;
                (self.visit)(&self.path, number);
                Ok(())
            }
            DOUBLE => self.skip(8),
            BINARY => varint(self.input).and_then(|length| self.skip(length)),
            LIST | SET => self.list(depth),
            STRUCT => self.structure(depth),
            _ => Err(damaged()),
        }
    }

    fn list(&mut self, depth: usize) -> io::Result<()> {
        let head = byte(self.input)?;
        let item_kind = head & 0xf;
        let length = match head >> 4 {
            LONG_LIST => varint(self.input)?,
            short => short.into(),
        };
        for _ in 0..length {
            self.value(item_kind, depth + 1)?;
            if item_kind == STRUCT {
                (self.visit)(&self.path, 0);
            }
        }
        Ok(())
    }

    fn integer(&mut self) -> io::Result<i64> {
        let zigzag = varint(self.input)?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        let skipped = io::copy(&mut self.input.take(length), &mut io::sink())?;
        if skipped == length { Ok(()) } else { Err(damaged()) }
    }
}
