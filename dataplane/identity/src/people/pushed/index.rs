//! Finding entries by their names, and by who is in which group.

use std::collections::{BTreeSet, HashMap};

use frontdesk_domain::Digest;
use frontdesk_store::{Page, Paging, Record, RecordChanges, StoreError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ENTERPRISE, Entry, Kind, PushedDirectory};

/// What an entry can be found by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Key {
    Id,
    ExternalId,
    UserName,
    Email,
    EmployeeNumber,
    DisplayName,
    /// A user, by what they name their manager by.
    Manager,
    /// A user, by the id of a group that they are in.
    Group,
    /// A group, by the id of one of its members.
    Member,
}

/// One entry under one heading.
#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    heading: String,
    id: String,
}

impl Record for Link {
    const KIND: &'static str = "scim_index";

    fn group(&self) -> String {
        self.heading.clone()
    }
}

impl Link {
    pub fn put(&self, changes: &mut RecordChanges) {
        changes.put(&self.key(), self);
    }

    pub fn delete(&self, changes: &mut RecordChanges) {
        changes.delete::<Self>(&self.key());
    }

    fn key(&self) -> String {
        format!("{}/{}", self.heading, self.id)
    }
}

/// Only ASCII case is folded, as for every directory.
fn normalize(key: Key, value: &str) -> String {
    match key {
        Key::UserName | Key::Email | Key::DisplayName | Key::Manager => value.trim().to_ascii_lowercase(),
        _ => value.trim().to_owned(),
    }
}

impl Entry {
    pub(super) fn manager(&self) -> Option<&str> {
        self.attributes.get(ENTERPRISE)?["manager"]["value"].as_str()
    }

    /// All that its own attributes let it be found by.
    pub(super) fn names(&self) -> BTreeSet<(Key, String)> {
        let text = |name| self.attributes.get(name).and_then(Value::as_str);
        let names = [
            (Key::Id, Some(self.id.as_str())),
            (Key::ExternalId, text("externalId")),
            (Key::UserName, text("userName")),
            (Key::DisplayName, text("displayName")),
            (Key::EmployeeNumber, self.attributes.get(ENTERPRISE).and_then(|it| it["employeeNumber"].as_str())),
            (Key::Manager, self.manager()),
        ];
        let emails = self.attributes.get("emails").and_then(Value::as_array).into_iter().flatten();
        let all = names.into_iter().chain(emails.map(|email| (Key::Email, email["value"].as_str())));
        all.filter_map(|(key, value)| Some((key, normalize(key, value?)))).collect()
    }
}

/// The ids under some headings.
pub(super) struct Found<'a> {
    directory: &'a PushedDirectory,
    ids: HashMap<String, Vec<String>>,
}

impl Found<'_> {
    pub fn ids(&self, kind: Kind, key: Key, value: &str) -> &[String] {
        self.ids.get(&self.directory.heading(kind, key, value)).map_or(&[], Vec::as_slice)
    }

    pub fn all_ids(&self) -> BTreeSet<&String> {
        self.ids.values().flatten().collect()
    }
}

impl PushedDirectory {
    /// The ids of up to `limit` entries, oldest first.
    pub async fn find(&self, kind: Kind, key: Key, value: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        Ok(self.find_page(kind, key, value, &Paging::first(limit)).await?.items)
    }

    pub(super) async fn find_page(
        &self,
        kind: Kind,
        key: Key,
        value: &str,
        paging: &Paging,
    ) -> Result<Page<String>, StoreError> {
        let Page { items, next } = self.identity.store.list::<Link>(&self.heading(kind, key, value), paging).await?;
        Ok(Page { items: items.into_iter().map(|(_, link)| link.id).collect(), next })
    }

    pub async fn is_member(&self, group: &str, user: &str) -> Result<bool, StoreError> {
        Ok(self.identity.store.get::<Link>(&self.link(Kind::Group, Key::Member, user, group).key()).await?.is_some())
    }

    /// Those of the `users` who are in the group.
    pub(super) async fn members_among(
        &self,
        group: &str,
        users: impl Iterator<Item = &String>,
    ) -> Result<BTreeSet<String>, StoreError> {
        let keys: Vec<_> = users.map(|user| self.link(Kind::User, Key::Group, group, user).key()).collect();
        Ok(self.identity.store.get_many::<Link>(&keys).await?.into_iter().map(|link| link.id).collect())
    }

    /// Several look-ups in one read.
    pub(super) async fn find_all(&self, wanted: &[(Kind, Key, &str)]) -> Result<Found<'_>, StoreError> {
        let headings: BTreeSet<_> = wanted.iter().map(|&(kind, key, value)| self.heading(kind, key, value)).collect();
        let mut ids = HashMap::<_, Vec<_>>::new();
        for link in self.identity.store.in_groups::<Link>(&Vec::from_iter(headings)).await? {
            ids.entry(link.heading).or_default().push(link.id);
        }
        Ok(Found { directory: self, ids })
    }

    pub(super) async fn count(&self, kind: Kind, key: Key, value: &str) -> Result<usize, StoreError> {
        Ok(self.identity.store.count::<Link>(&self.heading(kind, key, value)).await?.try_into().unwrap_or(usize::MAX))
    }

    pub(super) async fn all_ids(&self, kind: Kind, key: Key, value: &str) -> Result<Vec<String>, StoreError> {
        let keys = self.identity.store.keys::<Link>(&self.heading(kind, key, value)).await?;
        let mut ids: Vec<_> = keys.into_iter().filter_map(|key| Some(key.rsplit_once('/')?.1.to_owned())).collect();
        ids.sort();
        Ok(ids)
    }

    pub(super) fn link(&self, kind: Kind, key: Key, value: &str, id: &str) -> Link {
        Link { heading: self.heading(kind, key, value), id: id.to_owned() }
    }

    /// A membership can be found from either side.
    pub(super) fn membership(&self, group: &str, user: &str) -> [Link; 2] {
        [self.link(Kind::Group, Key::Member, user, group), self.link(Kind::User, Key::Group, group, user)]
    }

    fn heading(&self, kind: Kind, key: Key, value: &str) -> String {
        let digest = Digest::of_parts(&[&kind.to_string(), key.into(), &normalize(key, value)]);
        format!("{}/{:.32}", self.instance, digest.to_string())
    }
}
