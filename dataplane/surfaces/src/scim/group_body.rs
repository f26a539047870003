//! Parsing the body of a change to a group.
//!
//! Okta may send all of a group's members with each change. As JSON objects they would take ten times the memory of
//! their text, so each is cut down to its id as it is parsed.

use std::collections::BTreeMap;

use frontdesk_domain::Object;
use frontdesk_runtime::http::MAX_BODY_BYTES;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Error, edit::MAX_OPERATIONS, field};

/// Room for as many members as a directory has users, each with an address beside the id.
pub(super) const MAX_BYTES: usize = 24 << 20;
const MAX_MEMBER_BYTES: usize = 4 << 10;

pub(super) fn too_large() -> Error {
    let (all, rest) = (MAX_BYTES >> 20, MAX_BODY_BYTES >> 20);
    let detail = format!("a group's body may take {all} MiB, of which {rest} MiB may be other than its members");
    Error::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}

pub(super) fn parse(body: &[u8]) -> Result<Object, Error> {
    let fields = serde_json::from_slice(body).map_err(|error| Error::not_an_object(&error))?;
    Parser { room: MAX_BODY_BYTES }.object(fields, true)
}

struct Parser {
    /// The bytes that are left for all but members.
    room: usize,
}

impl Parser {
    fn object(&mut self, fields: BTreeMap<String, &RawValue>, is_outermost: bool) -> Result<Object, Error> {
        let mut object = Object::new();
        for (name, json) in fields {
            self.spend(name.len())?;
            let items = json.get().starts_with('[').then(|| read::<Vec<&RawValue>>(json)).transpose()?;
            let value = match (name.to_ascii_lowercase().as_str(), items) {
                ("members" | "value", Some(items)) => items.into_iter().map(|item| self.member(item)).collect(),
                ("operations", Some(items)) if is_outermost && items.len() <= MAX_OPERATIONS => {
                    items.into_iter().map(|item| self.object(read(item)?, false)).collect()
                }
                _ => self.other(json),
            };
            object.insert(name, value?);
        }
        Ok(object)
    }

    fn member(&mut self, json: &RawValue) -> Result<Value, Error> {
        if json.get().len() <= MAX_MEMBER_BYTES
            && let Ok(member) = read::<Object>(json)
            && let Some(id @ Value::String(_)) = field(&member, "value")
        {
            return Ok(id.clone());
        }
        self.other(json)
    }

    fn other(&mut self, json: &RawValue) -> Result<Value, Error> {
        self.spend(json.get().len())?;
        read(json)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, Error> {
    serde_json::from_str(json.get()).map_err(|error| Error::not_an_object(&error))
}
