//! Changing who is in a group.

use std::{collections::BTreeSet, iter::from_fn};

use frontdesk_runtime::Permit;

use super::{Key, Kind, MEMBER_BYTES, PushError, PushedDirectory, write::Write};

/// Every request's commit waits behind a push's, so a larger change of members is made in parts.
const MAX_IN_COMMIT: usize = 1000;
/// Of the members that one audit entry names.
const MAX_AUDITED: usize = 100;

/// What becomes of a group's members, told without listing those who stay.
#[derive(Default)]
pub struct MemberChanges {
    removes_others: bool,
    added: BTreeSet<String>,
    removed: BTreeSet<String>,
    _memory: Option<Permit>,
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
        *self = Self::removing_everyone();
    }

    pub(super) fn removing_everyone() -> Self {
        Self { removes_others: true, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// As many as one commit may hold. Removals go first, since they take access away.
    pub(super) fn take_part(&mut self) -> Self {
        let removed: BTreeSet<_> = from_fn(|| self.removed.pop_first()).take(MAX_IN_COMMIT).collect();
        let added = from_fn(|| self.added.pop_first()).take(MAX_IN_COMMIT - removed.len()).collect();
        Self { added, removed, ..Self::default() }
    }
}

impl PushedDirectory {
    /// The same changes, with "all others" as a list of those who are members now.
    pub(super) async fn spell_out(&self, group: &str, changes: MemberChanges) -> Result<MemberChanges, PushError> {
        let MemberChanges { removes_others, mut added, mut removed, .. } = changes;
        let mut memory = if removes_others {
            let (members, memory) = self.members(group).await?;
            removed = members.into_iter().filter(|member| !added.remove(member)).collect();
            memory
        } else {
            self.identity.runtime.memory().take(self.owner(), removed.len() * MEMBER_BYTES)?
        };
        memory.grow(added.len() * MEMBER_BYTES)?;
        Ok(MemberChanges { removes_others: false, added, removed, _memory: Some(memory) })
    }

    /// Takes changes that are spelled out, and says whether they add or remove anyone.
    pub(super) async fn plan_members(
        &self,
        write: &mut Write,
        group: &str,
        changes: &MemberChanges,
    ) -> Result<bool, PushError> {
        // A provider repeats itself, and only what changes is to be audited.
        let named = changes.added.union(&changes.removed).filter(|id| uuid::Uuid::try_parse(id).is_ok());
        let members = self.members_among(group, named).await?;
        let removed: BTreeSet<_> = changes.removed.intersection(&members).collect();
        // Anything but a known user is passed over. Refusing the push would lose the removals that came with it.
        let wanted: Vec<_> = changes.added.difference(&members).map(|id| (Kind::User, Key::Id, id.as_str())).collect();
        let known = self.find_all(&wanted).await?;
        let added = known.all_ids();
        for link in removed.iter().flat_map(|user| self.membership(group, user)) {
            link.delete(&mut write.records);
        }
        for link in added.iter().flat_map(|user| self.membership(group, user)) {
            link.put(&mut write.records);
        }
        let changes_any = !added.is_empty() || !removed.is_empty();
        for (name, users) in [("added", added), ("removed", removed)] {
            for user in &users {
                write.head.value.touch(user, write.now);
            }
            if !users.is_empty() {
                write.audit.detail.insert(format!("{name}_count"), users.len().into());
                write.audit.detail.insert(name.to_owned(), users.into_iter().take(MAX_AUDITED).cloned().collect());
            }
        }
        Ok(changes_any)
    }
}
