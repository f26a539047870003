//! Reads a SCIM service's replies. Attribute names ignore case (RFC 7643, section 2.1), and a value whose shape is
//! not understood is an error, since passing over it could let a leaver in.

use std::{collections::BTreeMap, sync::Once};

use frontdesk_domain::{Person, PersonStatus, catalog::MatchBy};
use serde_json::Value;

use crate::fetch::FetchError;

const CORE: &str = "urn:ietf:params:scim:schemas:core:2.0:user";
const ENTERPRISE: &str = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:user";
/// As RFC 7643, section 4.3, spells them, and so as rules do.
const ENTERPRISE_NAMES: [&str; 5] = ["employeeNumber", "costCenter", "organization", "division", "department"];

type Result<T> = std::result::Result<T, FetchError>;

/// It names the attribute, and never quotes a value.
fn unreadable(name: &str, fault: &str) -> FetchError {
    FetchError::Failed(format!("`{name}` in its reply {fault}"))
}

/// The attributes of one object, under their names as sent.
#[derive(Default)]
struct Attributes<'a>(Vec<(&'a str, &'a Value)>);

impl<'a> Attributes<'a> {
    fn of(name: &str, value: &'a Value) -> Result<Self> {
        let object = value.as_object().ok_or_else(|| unreadable(name, "is not an object"))?;
        // Null is the same as absent (RFC 7643, section 2.5).
        Ok(Self(object.iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.as_str(), it)).collect()))
    }

    /// The attributes of one schema, whether they are nested under its URN or have that in front of their names.
    fn of_schema(&self, urn: &str) -> Result<Self> {
        let mut found = self.object(urn)?;
        found.0.extend(self.0.iter().filter_map(|(name, value)| {
            let (start, rest) = name.split_at_checked(urn.len())?;
            Some((rest.strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(urn))?, *value))
        }));
        Ok(found)
    }

    fn get(&self, name: &str) -> Result<Option<&'a Value>> {
        let mut values = self.0.iter().filter(|(sent, _)| sent.eq_ignore_ascii_case(name)).map(|(_, value)| *value);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            return Err(unreadable(name, "is there twice, with different values"));
        }
        Ok(first)
    }

    fn object(&self, name: &str) -> Result<Self> {
        self.get(name)?.map_or_else(|| Ok(Self::default()), |value| Self::of(name, value))
    }

    fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name)?.map(|value| as_text(value).ok_or_else(|| unreadable(name, "is not text"))).transpose()
    }

    /// Entra ID, and services modelled on it, write `"False"`.
    fn flag(&self, name: &str) -> Result<Option<bool>> {
        let read = |value| match as_text(value).unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(unreadable(name, "is neither true nor false")),
        };
        self.get(name)?.map(read).transpose()
    }

    /// A multi-valued attribute. A bare text in it is that item's `value`, and a lone object is a list of one.
    fn items(&self, name: &str) -> Result<Vec<Self>> {
        let item = |value: &'a Value| match value {
            Value::String(_) => Ok(Self(vec![("value", value)])),
            _ => Self::of(name, value),
        };
        match self.get(name)? {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => items.iter().map(item).collect(),
            Some(lone @ Value::Object(_)) => Ok(vec![item(lone)?]),
            Some(_) => Err(unreadable(name, "is not a list")),
        }
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// One page of a search.
pub struct Page<'a> {
    pub users: Vec<User<'a>>,
    pub has_more: bool,
}

impl<'a> Page<'a> {
    pub fn read(reply: &'a Value) -> Result<Self> {
        let reply = Attributes::of("ListResponse", reply)?;
        // Required, so that an error page in JSON is not read as "no such person".
        let total = reply.text("totalResults")?.and_then(|total| total.parse::<usize>().ok());
        let total = total.ok_or_else(|| unreadable("totalResults", "is missing, or is not a number"))?;
        let users: Vec<_> = reply.items("Resources")?.into_iter().map(User::new).collect::<Result<_>>()?;
        if users.is_empty() && total > 0 {
            return Err(unreadable("Resources", "is missing, though there are results"));
        }
        Ok(Self { has_more: total > users.len(), users })
    }
}

pub struct User<'a> {
    id: String,
    core: Attributes<'a>,
    enterprise: Attributes<'a>,
}

impl<'a> User<'a> {
    pub fn read(reply: &'a Value) -> Result<Self> {
        Self::new(Attributes::of("User", reply)?)
    }

    fn new(mut core: Attributes<'a>) -> Result<Self> {
        let (qualified, enterprise) = (core.of_schema(CORE)?, core.of_schema(ENTERPRISE)?);
        core.0.extend(qualified.0);
        let id = core.text("id")?.filter(|id| !id.is_empty()).ok_or_else(|| unreadable("id", "is missing"))?;
        Ok(Self { id, core, enterprise })
    }

    /// `identifier` is already normalised.
    pub fn has(&self, by: MatchBy, identifier: &str) -> Result<bool> {
        let values: Vec<_> = match by {
            MatchBy::UserId => vec![self.id.clone()],
            MatchBy::EmployeeId => self.enterprise.text("employeeNumber")?.into_iter().collect(),
            MatchBy::Email => self.emails()?,
        };
        Ok(values.iter().any(|value| by.normalize(value) == identifier))
    }

    pub fn person(&self) -> Result<Person> {
        let name = match self.core.text("displayName")? {
            Some(name) => Some(name),
            None => self.core.object("name")?.text("formatted")?,
        };
        Ok(Person {
            id: self.id.clone(),
            email: self.emails()?.into_iter().next().unwrap_or_default(),
            employee_id: self.enterprise.text("employeeNumber")?.unwrap_or_default(),
            name: name.unwrap_or_default(),
            status: self.status()?,
            groups: self.groups()?,
            attributes: self.attributes()?,
            manager: self.manager(),
        })
    }

    /// The RFC has an object, and Entra ID sends the bare id. Any other shape is no manager, which lets no one in.
    fn manager(&self) -> String {
        let bare = self.enterprise.text("manager").ok().flatten();
        let in_object = || self.enterprise.items("manager").ok()?.first()?.text("value").ok()?;
        bare.or_else(in_object).unwrap_or_default()
    }

    /// The user name is last.
    fn emails(&self) -> Result<Vec<String>> {
        Ok(self.by_preference("emails", "value")?.into_iter().chain(self.core.text("userName")?).collect())
    }

    /// One part of each item of a list: the primary item's first, and then those of the type `work`.
    fn by_preference(&self, list: &'static str, part: &'static str) -> Result<Vec<String>> {
        let mut ranked = Vec::new();
        for item in self.core.items(list)? {
            let is_primary = item.flag("primary")? == Some(true);
            let is_work = item.text("type").ok().flatten().is_some_and(|kind| kind.eq_ignore_ascii_case("work"));
            ranked.extend(item.text(part)?.map(|text| ((!is_primary, !is_work), text)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, text)| text).collect())
    }

    fn status(&self) -> Result<PersonStatus> {
        static WARNED: Once = Once::new();
        let active = self.core.flag("active")?;
        // The attribute is optional, and some services delete their leavers instead.
        if active.is_none() {
            WARNED.call_once(|| tracing::warn!("a SCIM record has no `active`; every such person counts as active"));
        }
        Ok(if active == Some(false) { PersonStatus::Terminated } else { PersonStatus::Active })
    }

    fn groups(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for group in self.core.items("groups")? {
            let found = match group.text("display")?.filter(|name| !name.is_empty()) {
                Some(display) => vec![display],
                None => group.text("value")?.into_iter().chain(group.text("displayName")?).collect(),
            };
            if found.is_empty() {
                return Err(unreadable("groups", "has an item with neither `display` nor `value`"));
            }
            names.extend(found);
        }
        Ok(names)
    }

    fn attributes(&self) -> Result<BTreeMap<String, String>> {
        let country = self.by_preference("addresses", "country")?.into_iter().next();
        let mut known =
            vec![("title", self.core.text("title")?), ("userType", self.core.text("userType")?), ("country", country)];
        for name in ENTERPRISE_NAMES {
            known.push((name, self.enterprise.text(name)?));
        }
        let as_sent = self.enterprise.0.iter().map(|(name, value)| (*name, as_text(value)));
        Ok(known.into_iter().chain(as_sent).filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }
}
