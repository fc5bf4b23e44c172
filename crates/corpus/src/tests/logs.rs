//! Files whose rows are not simply one job each, and rows that are judged by their neighbours.

use veriqueue_model::Limits;

use super::*;

fn lines(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().map(|row| format!("{row}\n")).collect()
}

fn saved(name: &str, bytes: &str, options: Options) -> Result<Vec<Row>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let corpus = Corpus::open(&folder.path().join(name), options, drop);
    corpus.and_then(Iterator::collect).map_err(|error| error.to_string())
}

/// Each job's id and text, and what its documents and results say.
fn outlines(rows: Result<Vec<Row>, String>) -> Value {
    let outline = |row: Row| {
        let job = row.job.unwrap();
        let sources =
            job.evidence().iter().filter(|source| source.is_retrieved()).map(|source| &source.text);
        json!([job.id, job.text, Vec::from_iter(sources)])
    };
    rows.unwrap().into_iter().map(outline).collect()
}

fn observation(trace: &str, kind: &str, output: &str) -> Value {
    json!({"id": kind, "traceId": trace, "type": kind, "name": kind, "output": output})
}

fn keeping(conditions: &[&str]) -> Options {
    Options {
        conditions: conditions.iter().map(|condition| condition.parse().unwrap()).collect(),
        ..Options::default()
    }
}

#[test]
fn spans_are_joined_by_their_trace_even_across_the_files_of_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let first = [
        observation("a", "GENERATION", "Nine."),
        observation("idle", "SPAN", ""),
        observation("b", "RETRIEVER", "Four."),
    ];
    let second = [
        observation("b", "GENERATION", "Five."),
        observation("a", "RETRIEVER", "Three."),
        first[0].clone(),
    ];
    std::fs::write(folder.path().join("1.jsonl"), lines(first)).unwrap();
    std::fs::write(folder.path().join("2.jsonl"), lines(second)).unwrap();
    let (notes, heard) = std::sync::mpsc::channel();

    let corpus = Corpus::open(folder.path(), Options::default(), move |note| {
        notes.send(note.message).unwrap()
    });

    let rows = corpus.and_then(Iterator::collect).map_err(|error| error.to_string());
    assert_eq!(outlines(rows), json!([["a", "Nine.", ["Three."]], ["b", "Five.", ["Four."]]]));
    let heard = Vec::from_iter(heard).join("\n");
    assert!(
        heard.contains("6 spans into 3 traces") && heard.contains("1 with no answer"),
        "{heard}"
    );
}

#[test]
fn messages_are_joined_by_their_conversation_in_the_order_of_their_times() {
    let table = "Chat ID,Role,Body,Timestamp\n\
        a,assistant,Nine.,2026-01-01 10:02:00\nb,user,When?,2026-01-01 10:00:00\n\
        a,tool,Three.,2026-01-01 10:01:00\nb,assistant,Five.,2026-01-01 10:03:00\n\
        a,user,How long?,2026-01-01 10:00:00\n";
    let expected = json!([["a", "Nine.", ["Three."]], ["b", "Five.", []]]);
    assert_eq!(outlines(open(table.replace("Body", "Content"), as_format(Format::Csv))), expected);
    let mapped = Options { map: vec!["text=body".parse().unwrap()], ..as_format(Format::Csv) };
    assert_eq!(outlines(open(table, mapped)), expected);
}

#[test]
fn a_table_of_messages_may_have_its_own_names_and_list_the_newest_first() {
    let table = "ticket,sender_type,text,tool_name,tool_input,latency_ms,time\n\
        7,bot,Nine.,,,5,1/9/2026 10:00\n7,tool,Three.,eta,{},5,1/9/2026 10:00\n\
        7,customer,How long?,,,5,1/9/2026 10:00\n7,bot,Hello.,,,5,1/9/2026 9:59\n";
    assert_eq!(outlines(open(table, as_format(Format::Csv))), json!([["7", "Nine.", ["Three."]]]));
}

#[test]
fn an_inner_row_has_the_sources_of_the_objects_around_it() {
    let part = |id, passage| json!({"context": passage, "qas": [{"id": id, "answer": "A."}]});
    let file =
        json!({"id": "all", "parts": [part("a", "It takes 3 days."), part("b", "It is 4 miles.")]});
    let advice = open(file.to_string(), Options::default()).unwrap_err();
    assert!(advice.contains("add --rows parts"), "{advice}");
    let inner = Options { rows: Some("parts.*.qas".into()), ..Options::default() };
    assert_eq!(
        outlines(open(file.to_string(), inner)),
        json!([["a", "A.", ["It takes 3 days."]], ["b", "A.", ["It is 4 miles."]]])
    );
}

#[test]
fn leaving_a_field_out_does_not_make_a_header_of_a_blank_row() {
    let table = "June's answers,,\n,,\nid,text,notes\na,Nine.,\n";
    let options = Options { map: vec!["evidence=".parse().unwrap()], ..as_format(Format::Csv) };
    assert_eq!(outlines(open(table, options)), json!([["a", "Nine.", []]]));
}

#[test]
fn texts_that_are_only_labelled_by_their_writer_stay_rows_of_their_own() {
    let labelled = |name: &str| {
        lines(["human", "ai"].map(|writer| json!({"id": writer, name: writer, "text": "A."})))
    };
    let separate = json!([["human", "A.", []], ["ai", "A.", []]]);
    assert_eq!(outlines(open(labelled("author"), Options::default())), separate);
    let as_jobs = Options { log_format: "job".parse().unwrap(), ..Options::default() };
    assert_eq!(outlines(open(labelled("role"), as_jobs)), separate);
}

#[test]
fn a_format_that_is_named_must_be_the_files() {
    let file = "input,output,reference\nHow long?,It takes 9 days.,It takes 3 days.\n";
    let from = |name: &str| Options { log_format: name.parse().unwrap(), ..as_format(Format::Csv) };
    assert_eq!(read(file, from("phoenix"))[0]["evidence"], json!([{"text": "It takes 3 days."}]));
    assert_eq!(read(file, from("ragas"))[0]["reference"], "It takes 3 days.");
    assert!(open(file, from("langfuse")).unwrap_err().contains("no row is in the format langfuse"));
    assert!(
        open(file, as_format(Format::Csv)).unwrap_err().contains("add --map evidence=reference")
    );
}

#[test]
fn rows_come_from_an_inner_list_that_a_format_or_the_advised_option_names() {
    let rows = json!([{"id": "a", "answer": "A."}, {"id": "b", "answer": "B."}]);
    let expected = json!([["a", "A.", []], ["b", "B.", []]]);
    // The object may be larger than a job, as long as each of its rows is not.
    let small =
        Options { limits: Limits { job_bytes: 40, ..Limits::default() }, ..Options::default() };
    assert_eq!(outlines(open(json!({"eval": {}, "samples": rows}).to_string(), small)), expected);

    let unknown = json!({"run": {"cases": rows}}).to_string();
    assert!(open(&unknown, Options::default()).unwrap_err().contains("add --rows run.cases"));
    let inner = |path: &str| Options { rows: Some(path.into()), ..Options::default() };
    assert_eq!(outlines(open(&unknown, inner("run.cases"))), expected);
    assert!(open(&unknown, inner("run.tests")).unwrap_err().contains("no list `run.tests`"));
}

#[test]
fn where_keeps_rows_by_their_columns_and_a_trace_whole() {
    let row = |id, env, n| json!({"id": id, "text": "A.", "env": env, "meta": {"n": n}});
    let rows = lines([row("a", "prod", 1), row("b", "test", 1), row("c", "demo", 2)]);
    let ids = |conditions| {
        Vec::from_iter(
            open(&rows, keeping(conditions)).unwrap().into_iter().map(|row| row.job.unwrap().id),
        )
    };
    assert_eq!(ids(&["env=prod", "env=demo"]), ["a", "c"]);
    assert_eq!(ids(&["env=prod", "env=demo", "meta.n=2"]), ["c"]);
    assert!(open(&rows, keeping(&["area=x"])).unwrap_err().contains("no row has a column `area`"));

    let spans = lines([
        observation("a", "RETRIEVER", "Three."),
        observation("a", "GENERATION", "Nine."),
        observation("b", "AGENT", "It is five."),
    ]);
    assert_eq!(
        outlines(open(spans, keeping(&["name=generation"]))),
        json!([["a", "Nine.", ["Three."]]])
    );
}

#[test]
fn a_row_without_the_evidence_that_its_neighbours_have_gets_blank_evidence() {
    let chat =
        json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]);
    let mut rows = vec![
        json!({"text": "Absent."}),
        json!({"text": "Null.", "contexts": null}),
        json!({"text": "Chosen.", "checks": ["contradiction"]}),
        json!({"messages": chat}),
    ];
    let held = |rows: Vec<Row>| {
        Vec::from_iter(rows.into_iter().map(|row| row.job.unwrap().found_nothing()))
    };
    assert_eq!(held(open(lines(rows.clone()), Options::default()).unwrap()), [false; 4]);
    rows.push(json!({"text": "Has some.", "contexts": ["It has."]}));
    let expected = [true, true, false, false, false];
    assert_eq!(held(open(lines(rows.clone()), Options::default()).unwrap()), expected);

    // They are neighbours wherever in a long file they stand.
    let far = (0..1500).map(|id| json!({"id": id, "messages": chat})).chain(rows);
    assert_eq!(
        held(saved("rows.jsonl", &lines(far), Options::default()).unwrap())[1500..],
        expected
    );
}
