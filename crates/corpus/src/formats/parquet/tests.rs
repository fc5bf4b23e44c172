use std::io::Write;
use std::sync::Arc;

use parquet::basic::Encoding;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::*;

/// A file with one column, whose rows are lists of these lengths, all of the same value.
fn lists<T: DataType>(kind: &str, value: T::T, lengths: &[usize], version: WriterVersion) -> File {
    let schema = parse_message_type(&format!("message m {{ repeated {kind} items; }}")).unwrap();
    let properties = WriterProperties::builder().set_writer_version(version).build();
    let file = tempfile::tempfile().unwrap();
    let mut writer = SerializedFileWriter::new(&file, Arc::new(schema), properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    for &length in lengths {
        let values = vec![value.clone(); length];
        let defined = vec![1; length];
        let mut repeated = defined.clone();
        repeated[0] = 0;
        column.typed::<T>().write_batch(&values, Some(&defined), Some(&repeated)).unwrap();
    }
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    file
}

fn file_of(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn count_rows(file: File) -> Result<usize, String> {
    let mut parquet = Parquet::open(file, Limits::default()).map_err(|error| error.to_string())?;
    let mut rows = 0;
    while parquet.next().map_err(|error| error.to_string())?.is_some() {
        rows += 1;
    }
    Ok(rows)
}

#[track_caller]
fn assert_refused(file: File, beginning: &str) {
    let error = count_rows(file).unwrap_err();
    assert!(error.starts_with(beginning), "{error}");
}

#[test]
fn a_list_of_millions_is_refused_at_its_row_and_short_lists_are_read() {
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        let zeros = |lengths: &[usize]| lists::<Int32Type>("int32", 0, lengths, version);
        assert_eq!(count_rows(zeros(&[1, 2, 3, 500, 1, 1, 9].repeat(20))), Ok(140));
        assert_refused(zeros(&[2, 1, 2_000_000, 1]), "row 3, column \"items\": the row unpacks");
    }
}

#[test]
fn a_long_string_that_a_dictionary_repeats_is_refused() {
    let text = ByteArray::from(vec![b'a'; 100_000]);
    let file = lists::<ByteArrayType>("binary", text, &[1, 700], WriterVersion::PARQUET_1_0);
    assert_refused(file, "row 2, column \"items\": the row unpacks to more than 64 MiB");
}

#[test]
fn strings_in_delta_encoding_are_read_unless_their_page_claims_a_trillion() {
    use std::os::unix::fs::FileExt;
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for encoding in [Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY] {
            let schema = parse_message_type("message m { optional binary text; }").unwrap();
            let properties = WriterProperties::builder()
                .set_writer_version(version)
                .set_dictionary_enabled(false)
                .set_encoding(encoding)
                .build();
            let mut bytes = Vec::new();
            let mut writer =
                SerializedFileWriter::new(&mut bytes, Arc::new(schema), properties.into()).unwrap();
            let mut group = writer.next_row_group().unwrap();
            let mut column = group.next_column().unwrap().unwrap();
            let texts =
                Vec::from_iter((0..300).map(|at| ByteArray::from(vec![b'a'; 1 + at * 7 % 23])));
            column.typed::<ByteArrayType>().write_batch(&texts, Some(&[1; 300]), None).unwrap();
            column.close().unwrap();
            group.close().unwrap();
            writer.close().unwrap();
            assert_eq!(count_rows(file_of(&bytes)), Ok(300));

            // Blocks of 128 lengths in 4 miniblocks, and then the count, which is 300.
            let header = bytes.windows(5).rposition(|it| it == [0x80, 1, 4, 0xac, 2]).unwrap();
            let file = file_of(&bytes);
            file.write_all_at(&[0x80, 0x80, 0x80, 0x80, 0x80, 0x20], header as u64 + 3).unwrap();
            assert_refused(file, "the Parquet file is damaged");
        }
    }
}

#[test]
fn a_huge_page_is_refused_by_its_header() {
    use std::os::unix::fs::FileExt;
    let file = lists::<Int32Type>("int32", 0, &[1], WriterVersion::PARQUET_1_0);
    // The first page's header follows `PAR1`: its type, its size of 300 MiB, and its packed size.
    let header = [0x15, 0, 0x15, 0x80, 0x80, 0x80, 0xac, 0x02, 0x15, 2, 0];
    file.write_all_at(&header, 4).unwrap();
    assert_refused(file, "from row 1, column \"items\": the pages unpack to more than 256 MiB");
}

#[test]
fn a_deep_schema_is_refused() {
    // A list of 16,384 schema elements, each a required group named `a` with one child.
    let mut footer = vec![0x29, 0xfc, 0x80, 0x80, 0x01];
    footer.extend([0x35, 0, 0x18, 1, b'a', 0x15, 2, 0].repeat(16_384));
    footer.push(0);
    let length = (footer.len() as u32).to_le_bytes();
    let file = file_of(&[b"PAR1", &footer[..], &length, b"PAR1"].concat());
    assert_refused(file, "the schema nests more than 100 levels deep");
}
