//! Changing a pushed directory. A commit is whole or not made, and holds only if no other came since its reads.

use std::collections::BTreeSet;

use frontdesk_domain::{Object, audit::AuditEntry};
use frontdesk_store::{RecordChanges, Versioned};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    Entry, Key, Kind, MemberChanges, PushError, PushedDirectory,
    head::{Head, Turn},
};

const MAX_USERS: usize = 200_000;
const MAX_GROUPS: usize = 10_000;
const MAX_ENTRY_BYTES: usize = 16 << 10;

/// An entry while it is edited.
#[derive(Default)]
pub struct Draft {
    pub attributes: Object,
    pub members: MemberChanges,
}

/// One attempt at a commit.
pub(super) struct Write {
    pub head: Versioned<Head>,
    pub records: RecordChanges,
    pub audit: AuditEntry,
    pub now: Timestamp,
}

impl PushedDirectory {
    /// Edits the entry `id`, or a new one. `edit` is called again if another change came first.
    pub async fn save<E: From<PushError>>(
        &self,
        kind: Kind,
        id: Option<&str>,
        edit: impl Fn(&mut Draft) -> Result<(), E>,
    ) -> Result<Entry, E> {
        let turn = self.take_turn().await?;
        let (entry, later) = loop {
            let mut write = self.begin(&turn).await?;
            let before = match id {
                Some(id) => Some(self.existing(kind, id).await?),
                None => None,
            };
            let attributes = before.as_ref().map(|entry| entry.attributes.clone()).unwrap_or_default();
            let mut draft = Draft { attributes, ..Draft::default() };
            edit(&mut draft)?;
            let entry = self.plan_save(&mut write, kind, before.as_ref(), draft.attributes).await?;
            let mut members = MemberChanges::default();
            if kind == Kind::Group {
                members = self.spell_out(&entry.id, draft.members).await?;
                self.plan_members(&mut write, &entry.id, &members.take_part()).await?;
            }
            if self.commit(write).await? {
                break (entry, members);
            }
        };
        drop(turn);
        self.commit_in_parts(&entry.id, later).await?;
        Ok(entry)
    }

    pub async fn remove(&self, kind: Kind, id: &str) -> Result<(), PushError> {
        if kind == Kind::Group {
            let mut members = self.spell_out(id, MemberChanges::removing_everyone()).await?;
            // One part is left to go with the group, so that a small group takes one commit.
            members.take_part();
            self.commit_in_parts(id, members).await?;
        }
        let turn = self.take_turn().await?;
        loop {
            let mut write = self.begin(&turn).await?;
            let entry = self.existing(kind, id).await?;
            self.plan_removal(&mut write, kind, &entry).await?;
            if self.commit(write).await? {
                return Ok(());
            }
        }
    }

    /// Each part waits for a turn of its own, so that a deactivation need not wait for them all.
    async fn commit_in_parts(&self, group: &str, mut members: MemberChanges) -> Result<(), PushError> {
        while !members.is_empty() {
            let (part, turn) = (members.take_part(), self.take_turn().await?);
            loop {
                let mut write = self.begin(&turn).await?;
                write.describe(Kind::Group, "updated", &self.existing(Kind::Group, group).await?);
                let changes_any = self.plan_members(&mut write, group, &part).await?;
                if !changes_any || self.commit(write).await? {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn begin(&self, turn: &Turn) -> Result<Write, PushError> {
        if Instant::now() >= turn.deadline {
            return Err(PushError::Busy);
        }
        let (head, now) = (self.read_head().await?, self.identity.runtime.now());
        Ok(Write { head, records: RecordChanges::default(), audit: self.audit.clone(), now })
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
        attributes: Object,
    ) -> Result<Entry, PushError> {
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
        if kind == Kind::Group && before.is_some_and(|before| before.display_name() != entry.display_name()) {
            write.head.value.touch_everyone(write.now);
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
            let everyone = self.spell_out(&entry.id, MemberChanges::removing_everyone()).await?;
            self.plan_members(write, &entry.id, &everyone).await?;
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
