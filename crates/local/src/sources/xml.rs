//! Reads a result in XML as the object that it would be in JSON.

use roxmltree::{Document, Node};

use super::record::VALUE_BYTES;
use crate::lexicon::among;
use crate::text::{Literal, Shape};

/// A page is prose, and the Markdown parser reads it.
const HTML: &str = "html body div p span section article table ul ol";
/// The parser recurses, so a text with more elements is read as prose too.
const MOST_ELEMENTS: usize = 2000;
const MOST_DEPTH: usize = 16;

/// `None` unless the whole text is one element that holds short values.
pub fn parse(text: &str) -> Option<Literal> {
    if !text.starts_with('<') || text.matches('<').count() > 2 * MOST_ELEMENTS {
        return None;
    }
    let document = Document::parse(text).ok()?;
    let root = document.root_element();
    let is_data = |node: Node| {
        let has_words = node.is_text() && !node.text().unwrap_or_default().trim().is_empty();
        let is_alone = !node.has_siblings() && node.range().len() <= VALUE_BYTES;
        (!has_words || is_alone) && node.ancestors().count() <= MOST_DEPTH
    };
    let is_page = among(HTML, root.tag_name().name());
    let has_fields = root.first_element_child().is_some() || root.attributes().len() > 0;
    (!is_page && has_fields && root.descendants().all(is_data)).then(|| element(root))
}

fn element(node: Node) -> Literal {
    // Every value is a `Shape::Number`, because a `Shape::Text` is taken to be a quoted string.
    let value = |text: &str, bytes| Literal { bytes, shape: Shape::Number(text.trim().into()) };
    let mut members: Vec<(String, Literal)> = Vec::new();
    for attribute in node.attributes() {
        members.push((attribute.name().into(), value(attribute.value(), attribute.range())));
    }
    let children: Vec<_> = node.children().filter(Node::is_element).collect();
    for alike in children.chunk_by(|a, b| a.tag_name() == b.tag_name()) {
        let member = match alike {
            [only] => element(*only),
            _ => Literal {
                bytes: alike[0].range().start..alike[alike.len() - 1].range().end,
                shape: Shape::List(alike.iter().copied().map(element).collect()),
            },
        };
        members.push((alike[0].tag_name().name().into(), member));
    }
    if children.is_empty() {
        let own = value(node.text().unwrap_or_default(), node.range());
        if members.is_empty() {
            return own;
        }
        members.push((String::new(), own));
    }
    Literal { bytes: node.range(), shape: Shape::Object(members) }
}
