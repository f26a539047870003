//! Changing a pushed directory. A change is whole or not made, and holds only if no other came since its reads.

use std::{collections::BTreeSet, time::Duration};

use frontdesk_domain::{Object, audit::AuditEntry};
use frontdesk_runtime::Permit;
use frontdesk_store::{RecordChanges, Versioned};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{Entry, Key, Kind, MEMBER_BYTES, PushError, PushedDirectory, head::Head};

const MAX_USERS: usize = 200_000;
const MAX_GROUPS: usize = 10_000;
const MAX_ENTRY_BYTES: usize = 16 << 10;
/// How long a change waits for others to the same directory.
const PATIENCE: Duration = Duration::from_secs(20);
/// Of the members that one audit entry names.
const MAX_AUDITED: usize = 100;

/// An entry while it is edited.
#[derive(Default)]
pub struct Draft {
    pub attributes: Object,
    pub members: MemberChanges,
}

/// What becomes of a group's members, told without listing those who stay.
#[derive(Default)]
pub struct MemberChanges {
    removes_others: bool,
    added: BTreeSet<String>,
    removed: BTreeSet<String>,
}

impl MemberChanges {
    pub fn add(&mut self, id: String) {
        self.removed.remove(&id);
        self.added.insert(id);
    }

    pub fn remove(&mut self, id: String) {
        self.added.remove(&id);
        self.removed.insert(id);
    }

    pub fn clear(&mut self) {
        *self = Self { removes_others: true, ..Self::default() };
    }
}

/// One attempt at a change.
struct Write {
    head: Versioned<Head>,
    records: RecordChanges,
    audit: AuditEntry,
    now: Timestamp,
    memory: Vec<Permit>,
}

impl PushedDirectory {
    /// Edits the entry `id`, or a new one. `edit` is called again if another change came first.
    pub async fn save<E: From<PushError>>(
        &self,
        kind: Kind,
        id: Option<&str>,
        edit: impl Fn(&mut Draft) -> Result<(), E>,
    ) -> Result<Entry, E> {
        let deadline = Instant::now() + PATIENCE;
        let _turn = timeout_at(deadline, self.take_turn()).await.map_err(|_| PushError::Busy)?;
        while Instant::now() < deadline {
            let mut write = self.begin().await?;
            let before = match id {
                Some(id) => Some(self.existing(kind, id).await?),
                None => None,
            };
            let attributes = before.as_ref().map(|entry| entry.attributes.clone()).unwrap_or_default();
            let mut draft = Draft { attributes, ..Draft::default() };
            edit(&mut draft)?;
            let entry = self.plan_save(&mut write, kind, before.as_ref(), draft).await?;
            if self.commit(write).await? {
                return Ok(entry);
            }
        }
        Err(PushError::Busy.into())
    }

    pub async fn remove(&self, kind: Kind, id: &str) -> Result<(), PushError> {
        let deadline = Instant::now() + PATIENCE;
        let _turn = timeout_at(deadline, self.take_turn()).await.map_err(|_| PushError::Busy)?;
        while Instant::now() < deadline {
            let mut write = self.begin().await?;
            let entry = self.existing(kind, id).await?;
            self.plan_removal(&mut write, kind, &entry).await?;
            if self.commit(write).await? {
                return Ok(());
            }
        }
        Err(PushError::Busy)
    }

    async fn begin(&self) -> Result<Write, PushError> {
        let (head, now) = (self.read_head().await?, self.identity.runtime.now());
        Ok(Write { head, records: RecordChanges::default(), audit: self.audit.clone(), now, memory: Vec::new() })
    }

    async fn existing(&self, kind: Kind, id: &str) -> Result<Entry, PushError> {
        self.get(kind, id).await?.ok_or(PushError::NotFound(kind))
    }

    async fn commit(&self, Write { head, records, audit, .. }: Write) -> Result<bool, PushError> {
        if !self.identity.store.swap_with(&self.instance, head.version, &head.value, records, audit).await? {
            return Ok(false);
        }
        self.remember_head(head.value);
        Ok(true)
    }

    async fn plan_save(
        &self,
        write: &mut Write,
        kind: Kind,
        before: Option<&Entry>,
        draft: Draft,
    ) -> Result<Entry, PushError> {
        let Draft { attributes, members } = draft;
        if serde_json::to_vec(&attributes).map_or(0, |json| json.len()) > MAX_ENTRY_BYTES {
            return Err(PushError::OverLimit(format!("a {kind}'s attributes may take {} KiB", MAX_ENTRY_BYTES >> 10)));
        }
        let was_active = before.is_none_or(|before| before.is_active);
        let entry = Entry {
            id: before.map_or_else(|| uuid::Uuid::now_v7().to_string(), |before| before.id.clone()),
            is_active: attributes.get("active").and_then(Value::as_bool).unwrap_or(was_active),
            attributes,
            created: before.map_or(write.now, |before| before.created),
            modified: write.now,
            list: self.list(kind),
        };
        if before.is_none() {
            let (count, most) =
                (write.head.value.count_mut(kind), if kind == Kind::User { MAX_USERS } else { MAX_GROUPS });
            *count += 1;
            if *count > most {
                return Err(PushError::OverLimit(format!("a directory holds at most {most} {kind}s")));
            }
        }
        self.plan_names(write, kind, &entry.id, before, Some(&entry)).await?;
        if kind == Kind::Group {
            self.plan_members(write, &entry.id, members).await?;
            if before.is_some_and(|before| before.display_name() != entry.display_name()) {
                write.head.value.touch_everyone(write.now);
            }
        }
        write.records.put(&self.key(kind, &entry.id), &entry);

        let verb = match (before, was_active, entry.is_active) {
            (None, ..) => "created",
            (_, true, false) => "deactivated",
            (_, false, true) => "reactivated",
            _ => "updated",
        };
        write.describe(kind, verb, &entry);
        if let Some(before) = before {
            let names: BTreeSet<_> = before.attributes.keys().chain(entry.attributes.keys()).collect();
            let changed = names.into_iter().filter(|name| before.attributes.get(*name) != entry.attributes.get(*name));
            write.audit.detail.insert("changed".to_owned(), changed.cloned().collect());
        }
        Ok(entry)
    }

    async fn plan_removal(&self, write: &mut Write, kind: Kind, entry: &Entry) -> Result<(), PushError> {
        self.plan_names(write, kind, &entry.id, Some(entry), None).await?;
        if kind == Kind::Group {
            let everyone = MemberChanges { removes_others: true, ..MemberChanges::default() };
            self.plan_members(write, &entry.id, everyone).await?;
        } else {
            for group in self.all_ids(Kind::Group, Key::Member, &entry.id).await? {
                for link in self.membership(&group, &entry.id) {
                    link.delete(&mut write.records);
                }
            }
        }
        write.records.delete::<Entry>(&self.key(kind, &entry.id));
        let count = write.head.value.count_mut(kind);
        *count = count.saturating_sub(1);
        write.describe(kind, "deleted", entry);
        Ok(())
    }

    /// Brings the index up to date, and stamps everyone whom the change may concern.
    async fn plan_names(
        &self,
        write: &mut Write,
        kind: Kind,
        id: &str,
        before: Option<&Entry>,
        after: Option<&Entry>,
    ) -> Result<(), PushError> {
        let (old, new) = (before.map(Entry::names).unwrap_or_default(), after.map(Entry::names).unwrap_or_default());
        // Rules know a group by its name, so two with one name would pass for each other.
        let (unique, attribute) =
            if kind == Kind::User { (Key::UserName, "userName") } else { (Key::DisplayName, "displayName") };
        for (key, value) in new.difference(&old) {
            if *key == unique && !self.find(kind, unique, value, 1).await?.is_empty() {
                return Err(PushError::Taken(kind, attribute));
            }
            self.link(kind, *key, value, id).put(&mut write.records);
        }
        for (key, value) in old.difference(&new) {
            self.link(kind, *key, value, id).delete(&mut write.records);
        }
        if kind == Kind::User {
            let is_own = |(key, _): &&(Key, String)| !matches!(key, Key::Manager | Key::DisplayName);
            // Their reports may gain or lose a manager, and a guest who signed in by one of these names is now known.
            let changed = old.symmetric_difference(&new).filter(is_own);
            let reports: Vec<_> = changed.map(|(_, name)| (Kind::User, Key::Manager, name.as_str())).collect();
            let reports = self.find_all(&reports).await?;
            for name in old.union(&new).filter(is_own).map(|(_, name)| name).chain(reports.all_ids()) {
                write.head.value.touch(name, write.now);
            }
        }
        Ok(())
    }

    async fn plan_members(&self, write: &mut Write, group: &str, changes: MemberChanges) -> Result<(), PushError> {
        let MemberChanges { removes_others, mut added, mut removed } = changes;
        if removes_others {
            let (members, memory) = self.members(group).await?;
            removed = members.into_iter().filter(|member| !added.remove(member)).collect();
            write.memory.push(memory);
        } else {
            // A provider repeats itself, and only what changes is to be audited.
            removed.retain(|id| uuid::Uuid::try_parse(id).is_ok());
            added.retain(|id| uuid::Uuid::try_parse(id).is_ok());
            let members = self.members_among(group, added.union(&removed)).await?;
            removed.retain(|id| members.contains(id));
            added.retain(|id| !members.contains(id));
        }
        // A new member is two rows, and a look-up.
        write.memory.push(self.identity.runtime.memory().take(self.owner(), added.len() * 3 * MEMBER_BYTES)?);
        // Anything but a known user is passed over. Refusing the push would lose the removals that came with it.
        let wanted: Vec<_> = added.iter().map(|id| (Kind::User, Key::Id, id.as_str())).collect();
        let known = self.find_all(&wanted).await?;
        let added = known.all_ids();
        for link in removed.iter().flat_map(|user| self.membership(group, user)) {
            link.delete(&mut write.records);
        }
        for link in added.iter().flat_map(|user| self.membership(group, user)) {
            link.put(&mut write.records);
        }
        for (name, users) in [("added", added), ("removed", removed.iter().collect())] {
            for user in &users {
                write.head.value.touch(user, write.now);
            }
            if !users.is_empty() {
                write.audit.detail.insert(format!("{name}_count"), users.len().into());
                write.audit.detail.insert(name.to_owned(), users.into_iter().take(MAX_AUDITED).cloned().collect());
            }
        }
        Ok(())
    }
}

impl Write {
    fn describe(&mut self, kind: Kind, verb: &str, entry: &Entry) {
        self.audit.action = format!("scim.{kind}.{verb}");
        self.audit.detail.insert(kind.to_string(), entry.id.as_str().into());
        if kind == Kind::Group {
            self.audit.detail.insert("name".to_owned(), entry.display_name().into());
        }
    }
}
