//! Each test gives the reader a file, and looks at the rows that come out.

mod bad_rows;
mod columns;
mod draws;
mod formats;
mod logs;
mod properties;

use std::io::Cursor;

use serde_json::{Value, json};

use crate::{Corpus, Format, Options, Row};

fn as_format(format: Format) -> Options {
    Options { format: Some(format), ..Options::default() }
}

fn open(bytes: impl AsRef<[u8]>, options: Options) -> Result<Vec<Row>, String> {
    Corpus::from_reader("in", Cursor::new(bytes.as_ref().to_vec()), options, drop)
        .and_then(Iterator::collect)
        .map_err(|error| error.to_string())
}

/// A good row as its job, less the default batch; a bad one as its message.
fn outline(row: Row) -> Value {
    match row.job {
        Ok(job) => {
            let mut job = json!(job);
            job.as_object_mut()
                .unwrap()
                .retain(|name, value| name != "batch" || value != "default");
            job
        }
        Err(rejection) => {
            assert!(rejection.remains.is_some_and(|remains| !remains.id.is_empty()));
            json!(rejection.failure.message)
        }
    }
}

fn read(bytes: impl AsRef<[u8]>, options: Options) -> Value {
    open(bytes, options).map_or_else(Value::from, |rows| rows.into_iter().map(outline).collect())
}
