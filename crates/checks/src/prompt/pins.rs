//! Narrows a reply's schema to the indexes in one request, which a small model would get wrong.

use serde_json::{Value, json};
use veriqueue_model::Turn;

use super::Prompt;

/// The name of a reply's list, with that of the material's list which it answers item by item.
const ANSWERS: [(&str, &str); 2] = [("segments", "segments"), ("grades", "findings")];
/// Where drift's schema has the index of an earlier turn.
const TURN: &str = "/properties/drift_instances/items/properties/prior_turn_index";

impl Prompt {
    pub fn has_indexes(&self) -> bool {
        let answers = |(list, _): &(&str, _)| self.schema["properties"].get(list).is_some();
        ANSWERS.iter().any(answers) || self.schema.pointer(TURN).is_some()
    }

    /// Leaves `schema` no room for an index that `material` does not ask about.
    pub fn pin_indexes(schema: &mut Value, material: &str) {
        let material: Value = serde_json::from_str(material).unwrap_or_default();
        let items = |list: &str| material[list].as_array().into_iter().flatten();
        for (answers, asked) in ANSWERS {
            let Some(list) = schema["properties"].get_mut(answers) else { continue };
            let one_for = |item: &Value| {
                let mut answer = list["items"].clone();
                *answer.pointer_mut("/properties/index")? = one_of([item]);
                Some(answer)
            };
            if let Some(each) = items(asked).map(one_for).collect::<Option<Vec<_>>>() {
                let count = each.len();
                *list = json!({
                    "type": "array",
                    "prefixItems": each,
                    "minItems": count,
                    "maxItems": count,
                });
            }
        }
        let is_answer =
            |turn: &&Value| Turn::is_assistant_role(turn["role"].as_str().unwrap_or_default());
        let answers: Vec<_> = items("history").filter(is_answer).collect();
        if !answers.is_empty()
            && let Some(index) = schema.pointer_mut(TURN)
        {
            *index = one_of(answers);
        }
    }
}

/// The schema of an index of one of these items.
fn one_of<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    let indexes: Value = items.into_iter().map(|item| item["index"].clone()).collect();
    json!({"type": "integer", "enum": indexes})
}
