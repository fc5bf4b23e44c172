use std::io::{self, Read};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const TEXT: &str = "[a-cé🙂\"',;\t\r\n\\\\{}\\[\\] ]{0,12}x[\"', \n]{0,3}";

/// Gives a byte at a time, so that every row crosses the ends of buffers.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn texts_of(file: Vec<u8>, format: Format) -> Vec<String> {
    let corpus = Corpus::from_reader("in", Trickle(Cursor::new(file)), as_format(format), drop);
    corpus.unwrap().map(|row| row.unwrap().job.unwrap().text).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_texts_come_back_unchanged(texts in prop::collection::vec(TEXT, 1..5)) {
        for separator in *b",;\t" {
            let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            table.write_record(["text", "owner"]).unwrap();
            for text in &texts {
                table.write_record([text, text]).unwrap();
            }
            prop_assert_eq!(&texts_of(table.into_inner().unwrap(), Format::Csv), &texts);
        }
        let rows: Vec<_> = texts.iter().map(|text| json!({"text": text, "metadata": [{}]})).collect();
        let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
        for file in [lines, json!(rows).to_string(), format!("{:#}", json!(rows))] {
            prop_assert_eq!(&texts_of(file.into(), Format::Json), &texts);
        }
    }

    #[test]
    fn noise_after_a_good_row_ends_and_leaves_that_row_whole(noise in "[a\"',:\r\n\\\\{}\\[\\] ]{0,40}") {
        for (format, start) in [(Format::Csv, "text,evidence\nA,b\n"), (Format::Json, r#"[{"text":"A"},"#)] {
            let rows = read(format!("{start}{noise}"), as_format(format));
            prop_assert_eq!(&rows[0]["text"], "A");
        }
    }
}
