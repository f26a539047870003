//! One small record for each directory, through which every pod learns of a push.
//!
//! People fall into buckets by their names, and a push stamps the buckets of those whom it touches. What a pod has
//! worked out about a person holds while their bucket's stamp does, so a long import does not unsettle everyone.

use std::{collections::HashMap, sync::Arc, time::Duration};

use frontdesk_domain::{
    Digest, Person,
    catalog::{Colleague, Directory},
};
use frontdesk_store::{Record, StoreError, Versioned};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    time::{Instant, timeout_at},
};

use super::{Kind, PushError, PushedDirectory};
use crate::{Identity, denial::Rejection, memo::Memo, people::policy};

/// How long another pod may go on without knowing of a push.
const TRUSTED_FOR: Duration = Duration::from_millis(250);
/// How long a change waits for others to the same directory.
const PATIENCE: Duration = Duration::from_secs(20);
const BUCKETS: usize = 128;
const CACHED: usize = 10_000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Head {
    users: usize,
    groups: usize,
    stamps: Vec<i64>,
}

impl Record for Head {
    const KIND: &'static str = "scim_head";
}

fn bucket(name: &str) -> usize {
    usize::from(Digest::of(name.trim().to_ascii_lowercase()).as_bytes()[0]) % BUCKETS
}

impl Head {
    pub fn count(&self, kind: Kind) -> usize {
        if kind == Kind::User { self.users } else { self.groups }
    }

    pub fn count_mut(&mut self, kind: Kind) -> &mut usize {
        if kind == Kind::User { &mut self.users } else { &mut self.groups }
    }

    pub fn touch(&mut self, name: &str, now: Timestamp) {
        self.touch_bucket(bucket(name), now);
    }

    pub fn touch_everyone(&mut self, now: Timestamp) {
        (0..BUCKETS).for_each(|bucket| self.touch_bucket(bucket, now));
    }

    /// A time, and not a count, so that no stamp comes again after the database is restored.
    fn touch_bucket(&mut self, bucket: usize, now: Timestamp) {
        self.stamps.resize(BUCKETS, 0);
        self.stamps[bucket] = now.as_millisecond().max(self.stamps[bucket] + 1);
    }

    fn stamp(&self, bucket: usize) -> Stamp {
        Stamp { bucket, at: self.stamps.get(bucket).copied().unwrap_or_default() }
    }
}

/// The last push that may have touched a person.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    bucket: usize,
    at: i64,
}

pub(crate) struct Pushes {
    heads: Memo<String, Result<Arc<Head>, Rejection>>,
    turns: parking_lot::Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl Default for Pushes {
    fn default() -> Self {
        Self { heads: Memo::new(CACHED), turns: parking_lot::Mutex::default() }
    }
}

impl Identity {
    /// `None` unless the colleague's people are pushed. Take it before reading the person, so that it is never the newer.
    pub(crate) async fn stamp(&self, colleague: &Colleague, person: &Person) -> Result<Option<Stamp>, Rejection> {
        let Directory::Provisioned { .. } = colleague.directory else { return Ok(None) };
        Ok(Some(self.recent_head(colleague).await?.stamp(bucket(policy::handle(colleague, person).1))))
    }

    /// The same person's stamp as it is now.
    pub(crate) async fn stamp_again(&self, colleague: &Colleague, earlier: Stamp) -> Result<Stamp, Rejection> {
        Ok(self.recent_head(colleague).await?.stamp(earlier.bucket))
    }

    async fn recent_head(&self, colleague: &Colleague) -> Result<Arc<Head>, Rejection> {
        let instance = colleague.instance.to_string();
        let read = || async { Ok(Arc::new(self.store.get::<Head>(&instance).await?.unwrap_or_default())) };
        self.pushes.heads.get(&instance, |_| TRUSTED_FOR, read).await
    }
}

/// This pod's turn to write, in which it tries again until the deadline if another pod writes first.
pub(super) struct Turn {
    _guard: OwnedMutexGuard<()>,
    pub deadline: Instant,
}

impl PushedDirectory {
    pub(super) async fn read_head(&self) -> Result<Versioned<Head>, StoreError> {
        let stored = self.identity.store.get_versioned(&self.instance).await?;
        Ok(stored.unwrap_or_else(|| Versioned { value: Head::default(), version: 0 }))
    }

    /// A pod's writes take turns, since all but one of those that read the same head would have to start again.
    pub(super) async fn take_turn(&self) -> Result<Turn, PushError> {
        let deadline = Instant::now() + PATIENCE;
        let turn = self.identity.pushes.turns.lock().entry(self.instance.clone()).or_default().clone();
        let guard = timeout_at(deadline, turn.lock_owned()).await.map_err(|_| PushError::Busy)?;
        Ok(Turn { _guard: guard, deadline })
    }

    /// Puts a push of this pod's own in force here at once.
    pub(super) fn remember_head(&self, head: Head) {
        self.identity.pushes.heads.set(self.instance.clone(), Ok(Arc::new(head)));
    }
}
