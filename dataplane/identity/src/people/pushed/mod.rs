//! The users and groups that an identity provider has pushed, as `directory.provisioned` keeps them.
//!
//! Each is a record, and the `index` finds it by any of its names. So no call reads more in a large directory than in a
//! small one. A `write` changes both together with the directory's `head`, which tells every pod whom to judge again.

mod audience;
mod head;
mod index;
mod members;
mod people;
mod personal;
mod write;

use frontdesk_domain::{Object, audit::AuditEntry, catalog::Colleague};
use frontdesk_runtime::{Exhausted, Owner, Permit};
use frontdesk_store::{Record, StoreError};
pub(crate) use head::{Pushes, Stamp};
pub use index::Key;
use jiff::Timestamp;
pub use members::MemberChanges;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use write::Draft;

use crate::Identity;

pub const ENTERPRISE: &str = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User";

/// What one member of a group takes while it is listed or changed.
const MEMBER_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    User,
    Group,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Ours. It sorts by time, so that a new entry does not shift the pages before it.
    pub id: String,
    /// Under their names in RFC 7643, with the enterprise extension's under [`ENTERPRISE`]. A group's members are not here.
    pub attributes: Object,
    pub created: Timestamp,
    pub modified: Timestamp,
    /// What `active` last said, so that leaving it out lets no leaver back in.
    is_active: bool,
    list: String,
}

impl Record for Entry {
    const KIND: &'static str = "scim_entry";

    fn group(&self) -> String {
        self.list.clone()
    }
}

impl Entry {
    /// A group's, which rules know it by.
    pub fn display_name(&self) -> &str {
        self.attributes.get("displayName").and_then(Value::as_str).unwrap_or_default()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    #[error("there is no {0} with this id")]
    NotFound(Kind),
    #[error("another {0} has this {1}")]
    Taken(Kind, &'static str),
    #[error("{0}")]
    OverLimit(String),
    #[error("too much is under way; try again shortly")]
    Busy,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Exhausted> for PushError {
    fn from(_: Exhausted) -> Self {
        Self::Busy
    }
}

/// One colleague's pushed people. Outside this crate, [`Identity::admit_provider`] is the way to get it.
pub struct PushedDirectory {
    identity: Identity,
    instance: String,
    /// What each change's audit entry starts from.
    audit: AuditEntry,
}

impl Identity {
    pub(crate) fn pushed(&self, colleague: &Colleague) -> PushedDirectory {
        let audit = AuditEntry::new("").at_colleague(colleague);
        PushedDirectory { identity: self.clone(), instance: colleague.instance.to_string(), audit }
    }
}

impl PushedDirectory {
    /// Audits changes as the provider's, made from `address`.
    pub(crate) fn for_provider(mut self, address: std::net::IpAddr) -> Self {
        (self.audit.client, self.audit.address) = (Some("scim".to_owned()), Some(address));
        self
    }

    /// A push that is refused may have held a deactivation. `call` is its method and path.
    pub async fn audit_refusal(&self, call: &str, reason: &str) {
        let entry = AuditEntry { action: "scim.call".to_owned(), ..self.audit.clone() };
        self.identity.audit.refusal(entry.with("call", call).denied(reason)).await;
    }

    /// Whose share of the pod's memory a push draws on.
    pub fn owner(&self) -> Owner {
        Owner::of(("scim", &self.instance))
    }

    pub async fn get(&self, kind: Kind, id: &str) -> Result<Option<Entry>, StoreError> {
        // Anything else could be too long for a key.
        if uuid::Uuid::try_parse(id).is_err() {
            return Ok(None);
        }
        self.identity.store.get(&self.key(kind, id)).await
    }

    /// Those that exist, oldest first.
    pub async fn get_many(&self, kind: Kind, ids: impl IntoIterator<Item = &String>) -> Result<Vec<Entry>, StoreError> {
        let keys: Vec<_> = ids.into_iter().map(|id| self.key(kind, id)).collect();
        let mut entries: Vec<Entry> = self.identity.store.get_many(&keys).await?;
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(entries)
    }

    /// Oldest first, with how many there are in all.
    pub async fn page(&self, kind: Kind, skip: usize, limit: usize) -> Result<(Vec<Entry>, usize), StoreError> {
        let total = self.read_head().await?.value.count(kind);
        Ok((self.identity.store.slice(&self.list(kind), skip, limit).await?, total))
    }

    /// The ids of a group's members, with the memory that they and their copies take.
    pub async fn members(&self, group: &str) -> Result<(Vec<String>, Permit), PushError> {
        let count = self.count(Kind::User, Key::Group, group).await?;
        let permit = self.identity.runtime.memory().take(self.owner(), count.saturating_mul(MEMBER_BYTES))?;
        Ok((self.all_ids(Kind::User, Key::Group, group).await?, permit))
    }

    fn list(&self, kind: Kind) -> String {
        format!("{}/{kind}", self.instance)
    }

    fn key(&self, kind: Kind, id: &str) -> String {
        format!("{}/{kind}/{id}", self.instance)
    }
}
