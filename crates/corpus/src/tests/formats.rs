use std::fs::{self, File};
use std::io::Write;
use std::sync::{Arc, mpsc};

use flate2::Compression;
use flate2::write::GzEncoder;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::*;

const CSV: &str =
    "id,text,evidence\n1,\"Zoë paid, \"\"twice\"\".\",\"[\"\"a\"\", \"\"b's\"\"]\"\n2,Bo paid.,c\n";
const FIRST: &str = r#"{"id": 1, "text": "Zoë paid, \"twice\".", "evidence": ["a", "b's"]}"#;
const SECOND: &str = r#"{"id": "2", "text": "Bo paid.", "evidence": "c"}"#;

fn clean() -> Value {
    json!([
        {"id": "1", "text": "Zoë paid, \"twice\".", "evidence": [{"text": "a"}, {"text": "b's"}]},
        {"id": "2", "text": "Bo paid.", "evidence": [{"text": "c"}]},
    ])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Reads `text` as each system and editor would have saved it.
#[track_caller]
fn is_clean_however_saved(text: &str, format: Format) {
    let marked = format!("\u{feff}{text}");
    let saved = [
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        gzip(marked.as_bytes()),
    ];
    for (form, bytes) in saved.iter().enumerate() {
        assert_eq!(read(bytes, as_format(format)), clean(), "form {form} of {text}");
    }
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let rows = |separator: &str| {
        let first = ["1", r#""Zoë paid, ""twice"".""#, r#""['a', ""b's""]""#];
        [["id", "text", "evidence"], first, ["2", "Bo paid.", "c"]].map(|row| row.join(separator))
    };
    let [header, first, second] = rows(",");
    let tables = [
        CSV.into(),
        rows(";").join("\n"),
        rows("\t").join("\n"),
        rows(", ").join("\n"),
        rows(",").join(",\n"),
        format!("sep=;\n{}", rows(";").join("\n")),
        format!("Response\n\nExported by,Ann\n{CSV}"),
        format!("\n{header}\n\n{first}\n,,\n  \n{second}\n,,\n"),
        format!(",{header}\n0,{first}\n1,{second}\n"),
        format!("Unnamed: 0,{header}\n0,{first}\n1,{second}\n"),
        format!("ID ,Text,EVIDENCE\n{first}\n2.0,Bo paid.,c\n"),
    ];
    for table in tables {
        is_clean_however_saved(&table, Format::Csv);
    }
}

#[test]
fn json_reads_the_same_in_any_layout_under_either_extension() {
    let pretty = |json| format!("{:#}", serde_json::from_str::<Value>(json).unwrap());
    let array = format!("[{FIRST},{SECOND}]");
    let layouts = [
        format!("{FIRST}\n{SECOND}\n"),
        format!("\n{FIRST}\n  \n\u{feff}{SECOND}\n\n"),
        format!("{}\n{}\n", pretty(FIRST), pretty(SECOND)),
        format!("[\n{FIRST},\n{SECOND},\n]\n"),
        pretty(&array),
        array,
    ];
    for layout in layouts {
        is_clean_however_saved(&layout, Format::Json);
        is_clean_however_saved(&layout, Format::JsonLines);
    }
}

#[test]
fn another_encoding_is_refused_by_line_until_it_is_named() {
    let (saved, ..) = encoding_rs::WINDOWS_1252.encode(CSV);
    let rows = read(&saved, as_format(Format::Csv));
    let message = rows[0].as_str().unwrap();
    assert!(message.starts_with("in, line 2: not UTF-8") && message.contains("--encoding"));
    assert_eq!(rows[1], clean()[1]);

    let encoding = Some("latin1".parse().unwrap());
    assert_eq!(read(&saved, Options { encoding, ..as_format(Format::Csv) }), clean());
}

#[test]
fn a_cut_gzip_file_is_an_error_and_not_a_short_corpus() {
    let whole = gzip(format!("{FIRST}\n{SECOND}\n").as_bytes());
    assert!(open(&whole[..whole.len() - 12], Options::default()).is_err());
}

#[test]
fn parquet_gives_the_same_jobs() {
    let schema = "message m { required int64 id; required binary response;
        required group contexts (LIST) { repeated group list { required binary element (UTF8); } } }";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.parquet");
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer =
        SerializedFileWriter::new(File::create(&path).unwrap(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut ids = group.next_column().unwrap().unwrap();
    ids.typed::<Int64Type>().write_batch(&[1, 2], None, None).unwrap();
    ids.close().unwrap();
    let texts = (&["Zoë paid, \"twice\".", "Bo paid."][..], None, None);
    let contexts = (&["a", "b's", "c"][..], Some(&[1, 1, 1][..]), Some(&[0, 1, 0][..]));
    for (values, defined, repeated) in [texts, contexts] {
        let values: Vec<ByteArray> = values.iter().map(|&value| value.into()).collect();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values, defined, repeated).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();

    let rows = Corpus::open(&path, Options::default(), drop).unwrap();
    assert_eq!(rows.map(|row| outline(row.unwrap())).collect::<Value>(), clean());
}

#[test]
fn a_folder_is_read_in_order_and_one_unreadable_file_holds_up_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    fs::create_dir(root.join("notes")).unwrap();
    let files = [
        (".hidden.txt", b"Hidden.".to_vec()),
        ("a.csv", b"title,body\nx,y\n".to_vec()),
        ("b.CSV.gz", gzip(CSV.as_bytes())),
        ("notes/c.md", b"# Notes\n".to_vec()),
        ("reports.jsonl", b"{}".to_vec()),
        ("script.py", b"pass".to_vec()),
    ];
    for (name, bytes) in files {
        fs::write(root.join(name), bytes).unwrap();
    }
    let (notes, heard) = mpsc::channel();
    let options = Options { exclude: Some(root.join("reports.jsonl")), ..Options::default() };
    let corpus = Corpus::open(root, options, move |note| notes.send(note.message).unwrap());
    let rows: Vec<_> = corpus.unwrap().map(|row| outline(row.unwrap())).collect();

    assert!(rows[0].as_str().unwrap().contains("a.csv: no column holds the `text`"));
    assert_eq!(json!(rows[1..3]), clean());
    assert_eq!(rows[3..], [json!({"id": "notes/c.md", "text": "# Notes\n"})]);
    assert_eq!(
        heard.iter().collect::<Vec<_>>(),
        ["reading id, text, evidence", "passed over files of other kinds: 1 .py"]
    );
}
