//! Derives the OpenAPI document from the types that each handler takes and returns.
//!
//! The generic functions here are compiled once for each route, so they hand on to plain ones.

use axum::extract::State;
use axum::handler::Handler;
use axum::http::header;
use axum::middleware::map_request_with_state;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};
use veriqueue_store::Token;

use crate::App;
use crate::access::{self, ANY_ROLE, Roles, require_bearer};
use crate::problem::{PROBLEM_JSON, Problem, Result};

pub const JSON: &str = "application/json";

/// The description of one route, as it is put together.
pub struct Operation<'a> {
    generator: &'a mut SchemaGenerator,
    value: Value,
}

impl Operation<'_> {
    /// Makes each field of `T` a parameter in the `path` or `query`.
    pub fn parameters<T: JsonSchema>(&mut self, place: &str) {
        let object = T::json_schema(self.generator);
        self.parameters_of(&object.to_value(), place);
    }

    fn parameters_of(&mut self, object: &Value, place: &str) {
        let required = object["required"].as_array().cloned().unwrap_or_default();
        for (name, schema) in object["properties"].as_object().into_iter().flatten() {
            self.parameter(name, place, required.contains(&json!(name)), schema.clone());
        }
    }

    pub fn parameter(&mut self, name: &str, place: &str, required: bool, schema: Value) {
        let parameters = self.value["parameters"].as_array_mut().expect("it starts as a list");
        parameters
            .push(json!({ "name": name, "in": place, "required": required, "schema": schema }));
    }

    pub fn body<T: JsonSchema>(&mut self, media_type: &str, required: bool) {
        let schema = self.generator.subschema_for::<T>();
        self.set_body(content(media_type, schema), required);
    }

    fn set_body(&mut self, content: Value, required: bool) {
        self.value["requestBody"] = json!({ "required": required, "content": content });
    }

    pub fn response<T: JsonSchema>(&mut self, status: &str, media_type: &str, description: &str) {
        let schema = self.generator.subschema_for::<T>();
        self.set_response(status, content(media_type, schema), description);
    }

    fn set_response(&mut self, status: &str, content: Value, description: &str) {
        self.value["responses"][status] = json!({ "description": description, "content": content });
    }
}

fn content(media_type: &str, schema: Schema) -> Value {
    json!({ media_type: { "schema": schema } })
}

/// What a handler may take or return.
pub trait Documented {
    fn document(_: &mut Operation) {}
}

impl Documented for State<App> {}

impl Documented for Extension<App> {}

impl Documented for Extension<Token> {}

impl Documented for &'static str {
    fn document(operation: &mut Operation) {
        operation.response::<String>("200", "text/plain", "OK");
    }
}

impl<T: JsonSchema> Documented for Json<T> {
    fn document(operation: &mut Operation) {
        operation.response::<T>("200", JSON, "OK");
    }
}

impl<T: Documented> Documented for Result<T> {
    fn document(operation: &mut Operation) {
        T::document(operation);
        operation.response::<Problem>("default", PROBLEM_JSON, "Why the request failed");
    }
}

/// `Arguments` is the tuple by which axum tells handlers apart.
pub trait DocumentedHandler<Arguments>: Handler<Arguments, App> {
    fn document(operation: &mut Operation);
}

macro_rules! documented_handler {
    ($($argument:ident),*) => {
        impl<F, Answer, Marker, $($argument: Documented),*> DocumentedHandler<(Marker, $($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> Answer + Handler<(Marker, $($argument,)*), App>,
            Answer: Future<Output: Documented>,
        {
            fn document(operation: &mut Operation) {
                $($argument::document(operation);)*
                Answer::Output::document(operation);
            }
        }
    };
}

documented_handler!();
documented_handler!(A);
documented_handler!(A, B);
documented_handler!(A, B, C);
documented_handler!(A, B, C, D);
documented_handler!(A, B, C, D, E);

/// What the document needs of a handler's type.
struct HandlerInfo {
    /// Its last two parts, the module and the function, make the operation's id.
    type_name: &'static str,
    document: fn(&mut Operation),
}

impl HandlerInfo {
    fn of<H: DocumentedHandler<T>, T>() -> Self {
        Self { type_name: std::any::type_name::<H>(), document: H::document }
    }
}

/// Builds the router and its document together.
pub struct ApiBuilder {
    app: App,
    router: Router<App>,
    generator: SchemaGenerator,
    paths: Value,
}

impl ApiBuilder {
    pub fn new(app: &App) -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self {
            app: app.clone(),
            router: Router::new(),
            generator: settings.into(),
            paths: json!({}),
        }
    }

    pub fn get<H, T: 'static>(self, path: &str, roles: Roles, handler: H, summary: &str) -> Self
    where
        H: DocumentedHandler<T>,
    {
        self.document("get", path, roles, summary, HandlerInfo::of::<H, T>()).route(
            path,
            roles,
            get(handler),
        )
    }

    pub fn post<H, T: 'static>(self, path: &str, roles: Roles, handler: H, summary: &str) -> Self
    where
        H: DocumentedHandler<T>,
    {
        self.document("post", path, roles, summary, HandlerInfo::of::<H, T>()).route(
            path,
            roles,
            post(handler),
        )
    }

    fn document(
        mut self,
        method: &str,
        path: &str,
        roles: Roles,
        summary: &str,
        handler: HandlerInfo,
    ) -> Self {
        let mut names = handler.type_name.rsplit("::");
        let function = names.next().unwrap_or_default();
        let module = names.next().unwrap_or_default();
        let id = format!("{module}_{function}");
        let mut value = json!({ "operationId": id, "summary": summary, "parameters": [] });
        if roles.is_empty() {
            value["security"] = json!([]);
        } else {
            value["description"] = format!("Needs the role {}.", access::describe(roles)).into();
        }
        let mut operation = Operation { generator: &mut self.generator, value };
        (handler.document)(&mut operation);
        self.paths[path][method] = operation.value;
        self
    }

    fn route(mut self, path: &str, roles: Roles, mut route: MethodRouter<App>) -> Self {
        if !roles.is_empty() {
            route = route
                .route_layer(map_request_with_state((self.app.clone(), roles), require_bearer));
        }
        self.router = self.router.route(path, route);
        self
    }

    pub fn into_router(mut self) -> Router<App> {
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "veriqueue", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
                "schemas": self.generator.take_definitions(true),
            },
        });
        let answer = ([(header::CONTENT_TYPE, JSON)], document.to_string());
        self.route("/openapi.json", ANY_ROLE, get(answer)).router
    }
}
