//! A bad row that a person has mended. It is read as the rest of its file was.

use serde::{Deserialize, Serialize};
use veriqueue_model::{Job, Rejection};

use crate::choice::ColumnChoice;
use crate::json::escape_non_ascii;
use crate::neighbours::Neighbours;
use crate::object::Object;
use crate::reader::Reader;

/// What is kept with a bad row: the options of its file, and what the other rows had.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SavedOptions {
    map: Vec<String>,
    from: Option<String>,
    every_turn: bool,
    neighbours: Neighbours,
}

/// The job that a mended row makes.
pub struct Mended {
    pub job: Job,
    /// Whether the row gives its id. If not, one was made from its content.
    pub has_id: bool,
}

impl Reader {
    /// The options with which to read a bad row once it is mended, as JSON. A row that
    /// `is_restated` has its columns renamed already.
    pub fn save(&self, neighbours: &Neighbours, is_restated: bool) -> String {
        let map = self.map.iter().filter(|choice| !is_restated || choice.column.is_empty());
        let saved = SavedOptions {
            map: map.map(ToString::to_string).collect(),
            from: self.format.name().filter(|_| !is_restated).map(Into::into),
            every_turn: self.every_turn,
            neighbours: neighbours.clone(),
        };
        serde_json::to_string(&saved).expect("it has only string keys")
    }

    /// Reads a mended row by what [`Self::save`] gave. Without that, it is read as a message.
    pub fn mended(&self, bytes: &[u8], saved: Option<&str>) -> Result<Mended, Rejection> {
        let unknown =
            |_| Rejection::invalid("its file's options are not known; submit the file again");
        let saved: SavedOptions = serde_json::from_str(saved.unwrap_or("{}"))
            .map_err(|error| unknown(error.to_string()))?;
        let object = self.only_row(Object::parse(bytes, &self.limits)?)?;
        let mut map = Vec::new();
        for choice in &saved.map {
            map.push(choice.parse::<ColumnChoice>().map_err(unknown)?);
        }
        // The person may have put a mapped column under its field's own name.
        map.retain(|choice| choice.is_met_by(&object, &self.limits));
        let format = match saved.from {
            Some(name) => name.parse().map_err(unknown)?,
            None => self.format,
        };
        let reader = Reader { map, format, every_turn: saved.every_turn, ..self.clone() };

        let mut reading = reader.row(&object, bytes);
        let mut job = reading.jobs.next().expect("a row has a job")?;
        if reading.jobs.next().is_some() {
            return Err(Rejection::invalid(
                "it makes several jobs; mend the file and submit that again",
            ));
        }
        saved.neighbours.hold_back(reading.sourcing, &mut job);
        Ok(Mended { job, has_id: reading.has_id })
    }
}

/// Whether `text` is a whole value in a row that cannot be parsed, but for its quoting and spacing.
pub fn holds_text(row: &[u8], text: &str) -> bool {
    // In a file of the wrong encoding, only the ASCII characters can be compared.
    let is_garbled = str::from_utf8(row).is_err();
    let counts =
        |c: char| !"\"'\\".contains(c) && !c.is_whitespace() && (c.is_ascii() || !is_garbled);
    let mut bare = String::new();
    // The places in `bare` at which a value may begin or end.
    let mut edges = vec![0];
    for c in String::from_utf8_lossy(row).chars() {
        let is_edge = "\"',;|\t\n{}".contains(c);
        if is_edge {
            edges.push(bare.len());
        }
        if counts(c) {
            bare.push(c);
        }
        if is_edge {
            edges.push(bare.len());
        }
    }
    edges.push(bare.len());

    let is_edge = |at: usize| edges.binary_search(&at).is_ok();
    spellings(text).into_iter().any(|mut spelt| {
        spelt.retain(counts);
        !spelt.is_empty()
            && bare
                .match_indices(&spelt)
                .any(|(at, found)| is_edge(at) && is_edge(at + found.len()))
    })
}

/// A text as it is, as JSON, and as the JSON of a writer that keeps to ASCII.
fn spellings(text: &str) -> [String; 3] {
    let json = serde_json::Value::from(text).to_string();
    let ascii = escape_non_ascii(&json);
    [text.into(), json, ascii]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_broken_row_holds_its_own_text_and_no_other() {
        let row = br#"{"text": "Zo\u00eb said "no".\nIt costs 1.5 euros.", "id": "a",}"#;
        for (text, is_held) in [
            ("Zoë said \"no\".\nIt costs 1.5 euros.", true),
            ("Zoë said \"no\".\nIt costs 15 euros.", false),
            ("It costs 1.5 euros.", false),
            ("", false),
        ] {
            assert_eq!(super::holds_text(row, text), is_held, "{text}");
        }
        assert!(super::holds_text(b"7,Caf\xe9 is open.,x", "Café is open."));
    }
}
