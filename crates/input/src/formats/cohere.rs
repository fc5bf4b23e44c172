//! Cohere's Chat, whose citations are pieces of the answer with their sources inside.

use serde_json::Value;

use crate::adapter::Adapter;
use crate::adapter::Holds::*;
use crate::documents;
use crate::json::{first_of, items};
use crate::transcript::Part;

pub static ADAPTER: Adapter = Adapter {
    name: "cohere",
    members: &[("preamble", Instructions), ("documents", Documents), ("citations", Citations)],
    source,
    ..Adapter::EMPTY
};

fn source(citation: &Value) -> Option<Vec<Part>> {
    let cited = first_of(citation, &["sources", "document_ids"]);
    let cited = cited.filter(|_| citation["start"].is_number())?;
    let whole = items(cited).iter().filter(|source| source.is_object());
    Some(whole.map(documents::read).map(Part::document).collect())
}
