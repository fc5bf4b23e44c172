use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// One sheet under the header `id`, `text`, `evidence`. Its one style has the format `code`.
fn xlsx(rows: &str, code: &str, shared_text: &str) -> Vec<u8> {
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |to: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="r1" Type="{kind}/{to}" Target="{target}"/></Relationships>"#
        )
    };
    let book = format!(
        r#"<workbook xmlns:r="{kind}"><sheets><sheet name="Answers" sheetId="1" r:id="r1"/></sheets></workbook>"#
    );
    let id = code.parse().ok().filter(|id| *id > 0).unwrap_or(164);
    let styles = format!(
        r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode='{code}'/></numFmts>
           <cellXfs><xf numFmtId="0"/><xf numFmtId="{id}"/></cellXfs></styleSheet>"#
    );
    let header = ["id", "text", "evidence"].map(|it| format!(r#"<c t="str"><v>{it}</v></c>"#));
    let header = header.concat();
    let sheet = format!("<worksheet><sheetData><row>{header}</row>{rows}</sheetData></worksheet>");
    zipped(&[
        ("_rels/.rels", &link("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", &link("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", &book),
        ("xl/styles.xml", &styles),
        ("xl/sharedStrings.xml", &format!("<sst><si><t>{shared_text}</t></si></sst>")),
        ("xl/worksheets/sheet1.xml", &sheet),
    ])
}

fn ods(rows: &str) -> Vec<u8> {
    let cell = |text| format!("<table:table-cell><text:p>{text}</text:p></table:table-cell>");
    let header = ["id", "text", "evidence"].map(cell).concat();
    let content = format!(
        r#"<table:table table:name="Answers"><table:table-row>{header}</table:table-row>{rows}</table:table>"#
    );
    zipped(&[("content.xml", &content)])
}

fn first_row(bytes: Vec<u8>) -> serde_json::Value {
    let record = Workbook::open(bytes, &Options::default()).unwrap().next().unwrap().unwrap();
    serde_json::from_slice(&record.raw).unwrap()
}

fn refusal(bytes: Vec<u8>) -> String {
    Workbook::open(bytes, &Options::default()).err().unwrap().to_string()
}

const SHARED: &str = r#"<c t="s"><v>0</v></c>"#;

#[test]
fn a_number_is_read_as_it_is_shown_but_an_id_keeps_its_digits() {
    // A format that is a number is one of Excel's built-in formats.
    let cases = [
        ("0.15", "9", "15%", "0.15"),
        ("0.1234", "0.0%", "12.3%", "0.1234"),
        ("1234.5", r##""$"#,##0.00"##, "$1,234.50", "1234.5"),
        ("1234.5", r"#,##0.00\ [$€-407]", "1,234.50 €", "1234.5"),
        ("-5", "39", "(5.00)", "-5"),
        ("1234567", "3", "1,234,567", "1234567"),
        ("42", "00000", "00042", "00042"),
        ("123456789012345", "General", "123456789012345", "123456789012345"),
        ("123456789012345", "11", "1.23E+14", "123456789012345"),
        ("0.30000000000000004", "General", "0.3", "0.3"),
        ("7", ";;;", "7", "7"),
        ("46031", "14", "2026-01-09", "2026-01-09 00:00:00"),
        ("46031", "d mmmm yyyy", "9 January 2026", "2026-01-09 00:00:00"),
        ("46031.75", "18", "6:00 PM", "2026-01-09 18:00:00"),
    ];
    for (number, code, shown, id) in cases {
        let cell = format!(r#"<c s="1"><v>{number}</v></c>"#);
        let row = first_row(xlsx(&format!("<row>{cell}{SHARED}{cell}</row>"), code, "It is so."));
        assert_eq!(row["evidence"], shown, "{code}");
        assert_eq!(row["id"], id, "{code}");
    }
}

#[test]
fn an_open_document_cell_is_read_as_it_is_shown_without_its_comment() {
    let row = first_row(ods(r#"<table:table-row>
        <table:table-cell office:value="1234"><text:p>1,234</text:p></table:table-cell>
        <table:table-cell><office:annotation><text:p>Check!</text:p></office:annotation>
            <text:p>Tea<text:s/>&amp; cake.</text:p><text:p>Both.</text:p></table:table-cell>
        <table:table-cell office:value="0.15"><text:p>15%</text:p></table:table-cell>
        <table:table-cell table:number-columns-repeated="16381"/></table:table-row>"#));

    let expected =
        serde_json::json!({"id": "1234", "text": "Tea & cake.\nBoth.", "evidence": "15%"});
    assert_eq!(row, expected);
}

#[test]
fn rows_that_share_a_source_hold_one_copy_of_it() {
    let rows = format!("<row><c><v>1</v></c>{SHARED}{SHARED}</row>").repeat(100_000);
    let source = "Word.".repeat(6000);

    let grids = read_grids(&xlsx(&rows, "General", &source), Limits::default()).unwrap();

    let last = &grids[0].rows[&100_000][&2].shown;
    assert!(**last == *source);
    assert_eq!(Arc::strong_count(last), 200_000);
}

#[test]
fn a_workbook_that_would_fill_the_memory_is_refused_with_the_place() {
    let bomb = refusal(xlsx("", "General", &"a".repeat(65 << 20)));
    assert!(bomb.contains("sharedStrings.xml\", the workbook unpacks to more than 64"), "{bomb}");

    let wide = format!("<row>{}</row>", SHARED.repeat(16_000));
    let wide = refusal(xlsx(&wide, "General", &"a".repeat(1 << 20)));
    assert!(wide.starts_with("sheet Answers, row 2: the row holds more than 64 MiB"), "{wide}");

    let repeated = refusal(ods(r#"<table:table-row table:number-rows-repeated="4000000000">
        <table:table-cell table:number-columns-repeated="4000000000"><text:p>a</text:p>
        </table:table-cell></table:table-row>"#));
    assert!(repeated.starts_with("sheet Answers, row 2: a cell lies beyond"), "{repeated}");
}
