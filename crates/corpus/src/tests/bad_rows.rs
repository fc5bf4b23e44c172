use std::io::{self, Read};

use veriqueue_model::{Limits, Reason};

use super::*;

/// Each expected row is a good one's text, or the start of a bad one's message.
#[track_caller]
fn gives(format: Format, file: impl AsRef<[u8]>, expected: &[&str]) {
    let rows = read(file, as_format(format));
    let rows: Vec<_> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.as_str().or(row["text"].as_str()).unwrap())
        .collect();
    let agree = rows.iter().zip(expected).all(|(row, expected)| row.starts_with(expected));
    assert!(agree && rows.len() == expected.len(), "{rows:#?}");
}

#[test]
fn a_bad_line_is_named_and_the_rest_run() {
    gives(
        Format::JsonLines,
        b"{\"text\": \"cut\n{\"text\": \"A\"}\r\n\r\n[1]\n{\"id\": 7}\n{\"text\": 5}\n\xff\n{\"text\": \"B\"}",
        &[
            "in, line 1: not JSON",
            "A",
            "in, line 4: not a JSON object",
            "in, line 5: no column holds the `text`",
            "in, line 6: `text` must be a string",
            "in, line 7: not UTF-8",
            "B",
        ],
    );
}

#[test]
fn what_is_often_taken_for_a_corpus_is_told_for_what_it_is() {
    gives(
        Format::Json,
        "```json\n// Saved today\n[{\"text\": \"A\"}]\n",
        &["in, line 1: a Markdown code fence", "in, line 2: a comment", "A"],
    );
    gives(
        Format::Json,
        r#"{"text":{"0":"A","1":"B"}}"#,
        &["in, line 1: this object holds columns"],
    );
}

#[test]
fn a_bad_item_of_an_array_is_named_and_the_rest_run() {
    gives(
        Format::Json,
        "[\n{\"text\": \"lost quote},\n{\"text\": \"A]},\"},\n5,\n{\"text\":\nNaN},\n{\"text\": \"B\"}]",
        &[
            "in, line 2, item 1: not JSON",
            "A]},",
            "in, line 4, item 3: not a JSON object",
            "in, line 5, item 4: not JSON: expected value on line 6",
            "B",
        ],
    );
}

#[test]
fn an_array_that_was_cut_short_says_so_once() {
    gives(Format::Json, r#"[{"text": "A"},"#, &["A", "in, line 1: the array is never closed"]);
    gives(Format::Json, r#"[{"text": "A"}, {"te"#, &["A", "in, line 1, item 2: not JSON: EOF"]);
}

#[test]
fn a_row_with_the_wrong_cells_is_named_by_its_first_line() {
    gives(
        Format::Csv,
        "id,text\r\n1,\"A\r\nover two lines\"\r\n2\r\n3,Yes, and no\r\n4,\r\n5,B\r\n",
        &[
            "A\r\nover two lines",
            "in, line 4: the row has 1 of the header's 2 cells",
            "in, line 5: the row has 3 cells and the header 2",
            "in, line 6: `text` is missing or blank",
            "B",
        ],
    );
}

#[test]
fn a_stray_quote_swallows_no_other_row() {
    let stray = "in, line 2: a quote opens a cell";
    gives(
        Format::Csv,
        "id,text\n1,\"open\n2,A\n3,\"B, C\"\n4,\n",
        &[stray, "A", "B, C", "in, line 5"],
    );
    gives(Format::Csv, "text,id\n\"open,1\nA,2\n\"B\",3\n", &[stray, "A", "B"]);
    gives(Format::Csv, "id,text\n1,\"open\n2,A", &[stray, "A"]);
    gives(Format::Tsv, "id\ttext\n1\t\"Stop,\" she said.\n", &["\"Stop,\" she said."]);
}

#[test]
fn a_row_past_the_limit_keeps_its_id_and_only_its_start() {
    for (format, before, after) in [
        (Format::JsonLines, "{\"id\": 7, \"text\": \"", "\"}\n{\"text\": \"A\"}"),
        (Format::Json, "[{\"id\": 7, \"text\": \"", "\"}, {\"text\": \"A\"}]"),
        (Format::Csv, "id,text\n7,\"", "\"\n8,A"),
    ] {
        let file = before.as_bytes().chain(io::repeat(b'x').take(1 << 20)).chain(after.as_bytes());
        let options = Options {
            limits: Limits { job_bytes: 200, nesting: 8, ..Limits::default() },
            ..as_format(format)
        };
        let rows: Vec<_> =
            Corpus::from_reader("in", file, options, drop).unwrap().flatten().collect();

        assert_eq!(rows[0].job.as_ref().unwrap_err().failure.reason, Reason::TooLarge);
        assert_eq!((&*rows[0].job_or_remains().id, rows[0].raw.len()), ("7", 200));
        assert_eq!(rows[1].job.as_ref().unwrap().text, "A");
    }
}

#[test]
fn an_unreadable_row_keeps_what_came_and_its_key_wherever_it_moves() {
    let first = open("oops\nother\n", Options::default()).unwrap();
    let moved = open("\n\noops\r\n", Options::default()).unwrap();
    assert_eq!(first[0].raw, b"oops");
    assert_eq!(first[0].job_or_remains().key(), moved[0].job_or_remains().key());
    assert_ne!(first[0].job_or_remains().key(), first[1].job_or_remains().key());
}
