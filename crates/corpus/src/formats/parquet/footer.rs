//! Looks at a file's footer before the library does, which recurses as deep as the schema goes.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::thrift::{damaged, read_numbers};
use crate::error::unreadable;

/// A list takes two levels of a schema, so this is ample for a job, and small for the stack.
const DEEPEST: usize = 100;
const MOST_BYTES: u32 = 64 << 20;
const MOST_COLUMNS: usize = 10_000;

// The ids of the Thrift fields that lead to an element of the schema, and to its count of children.
const SCHEMA_ELEMENT: &[i64] = &[2];
const CHILDREN: &[i64] = &[2, 5];

pub(super) fn check(mut file: &File) -> io::Result<()> {
    let mut length = [0; 4];
    let mut magic = [0; 4];
    file.seek(SeekFrom::End(-8)).map_err(|_| damaged())?;
    file.read_exact(&mut length)?;
    file.read_exact(&mut magic)?;
    if &magic != b"PAR1" {
        return Err(unreadable("this is no Parquet file, or it is cut short or encrypted"));
    }
    let length = u32::from_le_bytes(length);
    if length > MOST_BYTES {
        return Err(unreadable("the footer is over 64 MiB; save the file with larger row groups"));
    }
    file.seek(SeekFrom::End(-8 - i64::from(length))).map_err(|_| damaged())?;

    let mut schema = SchemaSize::default();
    let mut children = 0;
    read_numbers(&mut BufReader::new(file), &mut |path, number| match path {
        CHILDREN => children = number as i32,
        SCHEMA_ELEMENT => schema.add(std::mem::take(&mut children)),
        _ => {}
    })?;
    if schema.depth > DEEPEST {
        return Err(unreadable(format!("the schema nests more than {DEEPEST} levels deep")));
    }
    if schema.columns > MOST_COLUMNS {
        return Err(unreadable(format!("the schema has more than {MOST_COLUMNS} columns")));
    }
    Ok(())
}

/// Measures a schema, whose elements come depth first.
#[derive(Default)]
struct SchemaSize {
    /// For each group that is open, how many of its children are still to come.
    open: Vec<i32>,
    depth: usize,
    columns: usize,
}

impl SchemaSize {
    fn add(&mut self, children: i32) {
        while self.open.pop_if(|left| *left == 0).is_some() {}
        if let Some(left) = self.open.last_mut() {
            *left -= 1;
        }
        if children > 0 {
            self.open.push(children);
        } else {
            self.columns += 1;
        }
        self.depth = self.depth.max(self.open.len());
    }
}
