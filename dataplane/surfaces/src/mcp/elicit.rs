//! Questions, forms and sign-ins as MCP's `elicitation/create`.

use frontdesk_domain::{
    Object,
    form::{Field, FieldKind, Form},
    template::as_text,
};
use rmcp::model::{ElicitRequest, ElicitRequestParams, ElicitationSchema, InputRequest};
use serde_json::{Value, json};

/// The one field of a question.
pub(super) const ANSWER: &str = "answer";

pub(super) fn question(message: String) -> Option<InputRequest> {
    let field =
        Field { name: ANSWER.to_owned(), label: Some("Your answer".to_owned()), required: true, ..Field::default() };
    form(message, &[field], &Object::new())
}

/// An elicitation carries no files, and what is exempt from the `pii` guardrail should not pass through an assistant.
pub(super) fn can_show(form: &Form) -> bool {
    form.fields.iter().all(|field| field.kind != FieldKind::File && !field.allow_pii)
}

/// `entered` is what the fields start with.
pub(super) fn form(message: String, fields: &[Field], entered: &Object) -> Option<InputRequest> {
    let properties: Object = fields.iter().map(|field| (field.name.clone(), property(field, entered))).collect();
    let required: Vec<_> = fields.iter().filter(|field| field.required).map(|field| &field.name).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let mut requested_schema: ElicitationSchema = serde_json::from_value(schema).ok()?;
    requested_schema.property_order = Some(fields.iter().map(|field| field.name.clone()).collect());
    Some(request(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }))
}

pub(super) fn link(message: String, url: &str, id: &str) -> InputRequest {
    let (url, elicitation_id) = (url.to_owned(), id.to_owned());
    request(ElicitRequestParams::UrlElicitationParams { meta: None, message, url, elicitation_id })
}

fn request(params: ElicitRequestParams) -> InputRequest {
    InputRequest::Elicitation(ElicitRequest::new(params))
}

fn property(field: &Field, entered: &Object) -> Value {
    let mut property = match field.kind {
        FieldKind::Number => json!({"type": "number", "minimum": field.min, "maximum": field.max}),
        FieldKind::Boolean => json!({"type": "boolean"}),
        FieldKind::Date => json!({"type": "string", "format": "date"}),
        FieldKind::Email => json!({"type": "string", "format": "email"}),
        FieldKind::Select => json!({"type": "string", "enum": field.options}),
        FieldKind::Text | FieldKind::Textarea | FieldKind::File => json!({"type": "string"}),
    };
    property["title"] = field.label().into();
    // A default may come from a template, and so be text whatever the field's type.
    let default = entered.get(&field.name).cloned().map(as_text);
    property["default"] = match (field.kind, default.filter(|text| !text.is_empty())) {
        (FieldKind::Number, Some(text)) => text.trim().parse::<f64>().ok().into(),
        (FieldKind::Boolean, Some(text)) => (text == "true").into(),
        (FieldKind::Select, Some(text)) if !field.options.contains(&text) => Value::Null,
        (_, text) => text.into(),
    };
    property
}
