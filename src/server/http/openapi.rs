//! The OpenAPI 3.1 document, from the table of routes and the types of their handlers.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::PREFIXES;
use super::reply::Problem;
use super::route::Route;

pub(super) fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|own| own.definitions_path = "/components/schemas".into());
    // What is sent always has its optional fields, so requests and replies are described apart.
    let mut requests = settings.clone().with(|own| own.inline_subschemas = true).into_generator();
    let (mut replies, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    for route in routes {
        let (path, method) = (format!("{}{}", PREFIXES[0], route.path), route.method.as_str().to_lowercase());
        paths[path][method] = operation(route, &mut requests, &mut replies);
    }
    let header = |name| json!({"type": "apiKey", "in": "header", "name": name});
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Lineal",
            "version": env!("CARGO_PKG_VERSION"),
            "description": format!("Every path also answers with {} in place of {}.", PREFIXES[1], PREFIXES[0]),
        },
        "paths": paths,
        "security": [{"key": []}, {"session": []}, {"bearer": []}],
        "components": {
            "schemas": replies.take_definitions(true),
            "securitySchemes": {
                "key": header("X-API-Key"),
                "session": header("X-Metabase-Session"),
                "bearer": {"type": "http", "scheme": "bearer"},
            },
        },
    })
}

fn operation(route: &Route, requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Value {
    let words = route.path.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.collect();
    let mut operation = json!({
        "operationId": format!("{}_{}", route.method.as_str().to_lowercase(), words.join("_")),
        "summary": route.summary,
        "tags": [route.path.split('/').nth(1)],
        "x-least-role": route.role.map(|role| role.to_string()),
        "parameters": parameters(route, (route.query)(requests).to_value()),
        "responses": responses(route, replies),
    });
    let body = (route.body)(requests).to_value();
    if body.get("properties").is_some() {
        operation["requestBody"] =
            json!({"required": body.get("required").is_some(), "content": {"application/json": {"schema": body}}});
    }
    if route.role.is_none() {
        operation["security"] = json!([]);
    }
    operation
}

fn parameters(route: &Route, query: Value) -> Vec<Value> {
    let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).map(|name| {
        let schema =
            if name == "run_id" { json!({"type": "integer"}) } else { json!({"type": "string", "minLength": 1}) };
        json!({"name": name, "in": "path", "required": true, "schema": schema})
    });
    let in_query = query["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        // A query cannot say null.
        let mut schema = schema.clone();
        for choices in ["type", "enum"] {
            if let Some(Value::Array(choices)) = schema.get_mut(choices) {
                choices.retain(|choice| !choice.is_null() && choice != "null");
            }
        }
        let is_required = query["required"].as_array().is_some_and(|all| all.iter().any(|own| own == name));
        json!({"name": name, "in": "query", "required": is_required, "schema": schema})
    });
    in_path.chain(in_query).collect()
}

fn responses(route: &Route, replies: &mut SchemaGenerator) -> Map<String, Value> {
    let (reply, mut content) = ((route.reply)(replies).to_value(), Map::new());
    if reply["type"] != "null" {
        content.insert("application/json".to_owned(), json!({"schema": reply}));
    }
    content.extend(route.media_type.map(|media_type| (media_type.to_owned(), json!({}))));
    let success = |status: &u16| {
        let description = axum::http::StatusCode::from_u16(*status).ok().and_then(|status| status.canonical_reason());
        (status.to_string(), json!({"description": description, "content": content}))
    };
    let problem = json!({"application/json": {"schema": replies.subschema_for::<Problem>()}});
    let failure = ("4XX".to_owned(), json!({"description": "The request has failed", "content": problem}));
    route.statuses.iter().map(success).chain([failure]).collect()
}
