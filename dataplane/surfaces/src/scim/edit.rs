//! POST, PUT and PATCH (RFC 7644, section 3.5), in the dialects of Okta and Entra ID too.

use frontdesk_domain::Object;
use frontdesk_identity::pushed::{Draft, Kind, MemberChanges};
use serde_json::{Value, json};

use super::{
    Error, field,
    path::Path,
    schema::{self, Attribute, ENTERPRISE, Role, Shape},
};

pub(super) const MAX_OPERATIONS: usize = 10_000;
const MAX_ITEMS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Add,
    Replace,
    Remove,
}

/// Makes the draft what `resource` says.
pub(super) fn replace(kind: Kind, draft: &mut Draft, resource: &Object) -> Result<(), Error> {
    // A leaver stays one until a push says otherwise.
    draft.attributes.retain(|name, active| name == "active" && *active == false);
    draft.members.clear();
    apply_each(kind, draft, Op::Replace, resource)?;
    finish(kind, draft, "invalidValue")
}

pub(super) fn patch(kind: Kind, draft: &mut Draft, body: &Object) -> Result<(), Error> {
    let bad = |detail: &str| Error::bad("invalidSyntax", detail);
    let operations =
        field(body, "Operations").and_then(Value::as_array).filter(|all| (1..=MAX_OPERATIONS).contains(&all.len()));
    for operation in operations.ok_or_else(|| bad(&format!("Operations must list 1 to {MAX_OPERATIONS} operations")))? {
        let get = |name| field(operation.as_object()?, name);
        let op = match get("op").and_then(Value::as_str).map(str::to_ascii_lowercase).as_deref() {
            Some("add") => Op::Add,
            Some("replace") => Op::Replace,
            Some("remove") => Op::Remove,
            _ => return Err(bad("op must be add, replace or remove")),
        };
        match (get("path").filter(|path| !path.is_null() && *path != ""), get("value")) {
            (None, _) if op == Op::Remove => return Err(Error::bad("noTarget", "remove needs a path")),
            (None, Some(Value::Object(values))) => apply_each(kind, draft, op, values)?,
            (None, _) => return Err(bad("without a path, value must be an object")),
            (Some(_), None) if op != Op::Remove => return Err(bad("add and replace need a value")),
            (Some(Value::String(path)), value) => apply_at(kind, draft, op, path, value.unwrap_or(&Value::Null))?,
            (Some(_), _) => return Err(Error::bad("invalidPath", "path must be text")),
        }
    }
    finish(kind, draft, "mutability")
}

/// Entra ID's keys here are whole paths, such as `name.givenName`. A company's own attribute may have any name.
fn apply_each(kind: Kind, draft: &mut Draft, op: Op, values: &Object) -> Result<(), Error> {
    let is_kept = |key: &str| key.split('[').next().and_then(|name| Path::named(kind, name.trim())).is_some();
    values.iter().filter(|(key, _)| is_kept(key)).try_for_each(|(path, value)| apply_at(kind, draft, op, path, value))
}

/// An attribute that is not kept is passed over. Refusing it would lose a deactivation that came with it.
fn apply_at(kind: Kind, draft: &mut Draft, op: Op, path: &str, value: &Value) -> Result<(), Error> {
    match Path::parse(kind, path).map_err(|problem| Error::bad("invalidPath", problem))? {
        Some(path) if path.attribute.name == "members" => edit_members(&mut draft.members, op, &path, value),
        Some(path) if path.attribute.role != Role::ReadOnly => apply(&mut draft.attributes, op, &path, value),
        _ => Ok(()),
    }
}

fn apply(attributes: &mut Object, op: Op, path: &Path, value: &Value) -> Result<(), Error> {
    let attribute = path.attribute;
    // The parts of an object that are not named stay as they are. A manager's parts mean nothing apart.
    if let (Shape::Object(_), None, Value::Object(parts)) = (attribute.shape, path.part, value)
        && op != Op::Remove
        && attribute.name != "manager"
    {
        for (name, value) in parts {
            let inner = if attribute.name == ENTERPRISE.urn {
                Path::named(Kind::User, name).filter(|path| path.is_extension)
            } else {
                path.with_part(name)
            };
            inner.map_or(Ok(()), |inner| apply(attributes, op, &inner, value))?;
        }
        return Ok(());
    }
    let slot = if path.is_extension {
        &mut attributes.entry(ENTERPRISE.urn).or_insert(Value::Null)[attribute.name]
    } else {
        attributes.entry(attribute.name).or_insert(Value::Null)
    };
    if let Shape::List(_) = attribute.shape {
        let items = if let Value::Array(items) = slot.take() { items } else { Vec::new() };
        *slot = edit_list(items, op, path, value)?.into();
        return Ok(());
    }
    let value = if op == Op::Remove { Value::Null } else { read(path.part.unwrap_or(attribute), value)? };
    match path.part {
        Some(part) => slot[part.name] = value,
        None => *slot = value,
    }
    Ok(())
}

fn edit_list(mut items: Vec<Value>, op: Op, path: &Path, value: &Value) -> Result<Vec<Value>, Error> {
    let before = items.clone();
    let is_whole = path.tests.is_empty() && path.part.is_none();
    match (op, path.part) {
        (Op::Remove, None) if is_whole && !value.is_null() => {
            let named = read_items(path.attribute, value)?;
            items.retain(|item| named.iter().all(|named| named["value"] != item["value"]));
        }
        (Op::Remove, None) => items.retain(|item| !path.selects(item)),
        (Op::Replace, _) if is_whole => items = read_items(path.attribute, value)?,
        (Op::Add, _) if is_whole => {
            items.extend(read_items(path.attribute, value)?.into_iter().filter(|item| !before.contains(item)));
        }
        (_, part) => {
            let change = match part {
                Some(part) if op == Op::Remove => json!({part.name: null}),
                Some(part) => json!({part.name: read(part, value)?}),
                None => read_object(path.attribute, value)?,
            };
            // Entra ID sets `emails[type eq "work"].value` whether or not there is such an item yet.
            if op != Op::Remove && !value.is_null() && !items.iter().any(|item| path.selects(item)) {
                let tested: Object =
                    path.tests.iter().map(|(part, wanted)| (part.name.to_owned(), json!(wanted))).collect();
                items.push(read_object(path.attribute, &tested.into())?);
            }
            for item in items.iter_mut().filter(|item| path.selects(item)) {
                for (name, value) in change.as_object().into_iter().flatten() {
                    item[name] = value.clone();
                }
            }
        }
    }
    if items.len() > MAX_ITEMS {
        return Err(Error::bad("invalidValue", format!("{} holds at most {MAX_ITEMS} items", path.attribute.name)));
    }
    // A list has one primary item, so a new one takes that from the old.
    if let Some(new) = items.iter().position(|item| item["primary"] == true && !before.contains(item)) {
        for (_, item) in items.iter_mut().enumerate().filter(|(at, item)| *at != new && item["primary"] == true) {
            item["primary"] = false.into();
        }
    }
    Ok(items)
}

fn edit_members(members: &mut MemberChanges, op: Op, path: &Path, value: &Value) -> Result<(), Error> {
    let id = |item| {
        let id = read_object(path.attribute, item)?["value"].as_str().map(str::to_owned);
        id.ok_or_else(|| Error::bad("invalidValue", "each of the members needs a value"))
    };
    let ids: Vec<_> = items(value).map(id).collect::<Result<_, _>>()?;
    match (path.tested_value(), op) {
        _ if path.part.is_some() || path.tests.len() > usize::from(path.tested_value().is_some()) => {
            return Err(Error::bad("invalidPath", r#"the path must be members, or members[value eq "…"]"#));
        }
        (Some(id), Op::Remove | Op::Replace) => members.remove(id.to_owned()),
        // Entra ID lists those to remove. By the RFC's letter, that would remove everyone.
        (None, Op::Remove) if !value.is_null() => ids.iter().for_each(|id| members.remove(id.clone())),
        (None, Op::Remove | Op::Replace) => members.clear(),
        (_, Op::Add) => {}
    }
    if op != Op::Remove {
        for id in ids {
            members.add(id);
        }
    }
    Ok(())
}

/// A value in the attribute's own shape. Null and empty text are no value.
fn read(attribute: &Attribute, value: &Value) -> Result<Value, Error> {
    let wrong = |shape| Error::bad("invalidValue", format!("{} must be {shape}", attribute.name));
    match (attribute.shape, value) {
        (_, Value::Null) => Ok(Value::Null),
        (Shape::Flag, Value::Bool(_)) => Ok(value.clone()),
        (Shape::Flag, _) => {
            // Entra ID writes "False".
            let flag = value.as_str().and_then(|text| text.to_ascii_lowercase().parse::<bool>().ok());
            flag.map(Value::Bool).ok_or_else(|| wrong("true or false"))
        }
        (_, Value::String(text)) if text.trim().is_empty() => Ok(Value::Null),
        // Entra ID has also sent a manager as a list of one.
        (Shape::Object(_), Value::Array(items)) if items.len() <= 1 => {
            read_object(attribute, items.first().unwrap_or(&Value::Null))
        }
        (Shape::Object(_) | Shape::List(_), _) => read_object(attribute, value),
        (_, Value::String(_)) => Ok(value.clone()),
        (_, Value::Number(number)) => Ok(number.to_string().into()),
        _ => Err(wrong("text")),
    }
}

/// Bare text stands for the object's `value`, which is how Entra ID names a manager.
fn read_object(attribute: &Attribute, value: &Value) -> Result<Value, Error> {
    let mut object = Object::new();
    match (value, schema::find(attribute.parts(), "value")) {
        (Value::Null, _) => {}
        (Value::String(_), Some(part)) => object.extend([(part.name.to_owned(), read(part, value)?)]),
        (Value::Object(sent), _) => {
            for part in attribute.parts() {
                if let Some(value) = field(sent, part.name) {
                    object.insert(part.name.to_owned(), read(part, value)?);
                }
            }
        }
        _ => return Err(Error::bad("invalidValue", format!("{} must hold an object", attribute.name))),
    }
    Ok(object.into())
}

fn read_items(attribute: &Attribute, value: &Value) -> Result<Vec<Value>, Error> {
    items(value).map(|item| read_object(attribute, item)).collect()
}

/// A single value stands for a list of one.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}

/// `scim_type` is that of the error for a missing name.
fn finish(kind: Kind, draft: &mut Draft, scim_type: &'static str) -> Result<(), Error> {
    draft.attributes.retain(|_, value| prune(value));
    let is_missing = |it: &&Attribute| it.role == Role::Name && !draft.attributes.contains_key(it.name);
    match schema::of(kind).attributes.iter().find(is_missing) {
        Some(missing) => Err(Error::bad(scim_type, format!("a {kind} needs a {}", missing.name))),
        None => Ok(()),
    }
}

/// Drops what is null or empty, and says whether anything is left.
pub(super) fn prune(value: &mut Value) -> bool {
    match value {
        Value::Object(parts) => {
            parts.retain(|_, part| prune(part));
            !parts.is_empty()
        }
        Value::Array(items) => {
            items.retain_mut(prune);
            !items.is_empty()
        }
        _ => !value.is_null(),
    }
}
