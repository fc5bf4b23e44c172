//! The job's JSON Schema. It is written out, because a job is read field by field.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Check, Job, MAX_KEY_BYTES, Priority, Stakes};

impl JsonSchema for Job {
    fn schema_name() -> Cow<'static, str> {
        "Job".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let string = json_schema!({ "type": "string" });
        let label = json_schema!({ "type": ["string", "number", "null"] });
        let key = json_schema!({
            "type": ["string", "number", "null"], "pattern": "\\S", "maxLength": MAX_KEY_BYTES,
        });
        let numbers =
            json_schema!({ "type": "array", "minItems": 1, "items": { "type": "number" } });
        let needs = |check: Check, field: &str| {
            json_schema!({
                "if": {
                    "required": ["checks"],
                    "properties": { "checks": { "type": "array", "contains": { "const": check } } },
                },
                "then": { "required": [field] },
            })
        };
        json_schema!({
            "description": "One generated text, with what it is to be checked against.",
            "type": "object",
            "required": ["text"],
            "properties": {
                "id": key,
                "batch": key,
                "text": { "type": "string", "pattern": "\\S" },
                "evidence": { "type": ["string", "array", "object", "null"], "not": numbers, "items": {
                    "description": "A string, a document, or any other JSON.",
                    "properties": {
                        "text": {}, "id": {}, "title": {}, "url": {}, "reliability": {}, "metadata": {},
                        "kind": { "description": "document, tool_result, instructions or user" },
                        "call": { "description": "The name and the arguments of a result's call." },
                        "failed": {}, "replaced": {}, "turn": {}, "tools": {},
                    },
                } },
                "history": { "type": ["array", "null"], "items": {
                    "description": "The turns that other tools write are read too.",
                    "type": "object",
                    "required": ["role", "content"],
                    "properties": { "role": string, "content": string },
                } },
                "question": generator.subschema_for::<Option<String>>(),
                "checks": {
                    "type": ["array", "null"], "minItems": 1, "items": generator.subschema_for::<Check>(),
                },
                "stakes": generator.subschema_for::<Option<Stakes>>(),
                "profile": generator.subschema_for::<Option<String>>(),
                "priority": generator.subschema_for::<Option<Priority>>(),
                "expires_at": { "type": ["string", "null"], "format": "date-time" },
                "owner": label,
                "content_type": label,
                "generation_id": label,
                "metadata": {},
                "unread_sources": generator.subschema_for::<Option<String>>(),
            },
            "allOf": [needs(Check::DRIFT, "history"), needs(Check::GROUNDING, "evidence")],
        })
    }
}
