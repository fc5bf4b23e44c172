//! Most calls differ only in their material, so the rest of a body is serialised once.

use std::sync::RwLock;

use crate::{Params, Query};

const MAX_TEMPLATES: usize = 64;

/// Stands for the material while a template is made. No prompt or schema holds a NUL.
const HOLE: &str = "\0material\0";

/// The newest come first.
#[derive(Default)]
pub(super) struct Templates(RwLock<Vec<Template>>);

/// A body in two halves around the material, with what it was made for.
struct Template {
    task: String,
    prompt_version: String,
    params: Params,
    output_cap: usize,
    head: String,
    tail: String,
}

impl Templates {
    /// Gives what `write` would for this query, and calls it only if no template fits.
    pub fn body(&self, query: Query, params: Params, write: impl Fn(&Query) -> String) -> String {
        let templates = self.0.read().expect("no panic holds this lock");
        if let Some(template) = templates.iter().find(|template| template.fits(&query, params)) {
            return template.filled(query.material);
        }
        drop(templates);

        let with_hole = write(&Query { material: HOLE, ..query });
        let hole = serde_json::Value::from(HOLE).to_string();
        let (head, tail) = with_hole.split_once(&hole).expect("every format sends the material");
        let template = Template {
            task: query.prompt.task.clone(),
            prompt_version: query.prompt.version.clone(),
            params,
            output_cap: query.output_cap,
            head: head.into(),
            tail: tail.into(),
        };
        let body = template.filled(query.material);
        let mut templates = self.0.write().expect("no panic holds this lock");
        templates.truncate(MAX_TEMPLATES);
        templates.insert(0, template);
        body
    }
}

impl Template {
    fn fits(&self, query: &Query, params: Params) -> bool {
        self.task == query.prompt.task
            && self.prompt_version == query.prompt.version
            && self.params == params
            && self.output_cap == query.output_cap
    }

    fn filled(&self, material: &str) -> String {
        let escaped = serde_json::to_string(material).expect("a string is JSON");
        [&*self.head, &escaped, &self.tail].concat()
    }
}
