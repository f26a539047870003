//! A call that was let in, and the watch that ends it when it no longer would be.

use std::{sync::Arc, time::Duration};

use frontdesk_domain::{
    AgentId, Caller, User,
    catalog::{ApiKey, Colleague},
};
use frontdesk_runtime::Snapshot;
use futures::future::OptionFuture;

use super::{Verdict, check_address, open_app};
use crate::{
    Identity,
    denial::Rejection,
    family::Family,
    people::{Freshness, pushed::Stamp},
};

/// How often an open stream looks for what no catalog announces: a revocation.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// How often it looks for a push. With the time that a pod takes to learn of one, that is within a second.
const LOOK_FOR_PUSHES_EVERY: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct Admitted {
    pub caller: Caller,
    identity: Identity,
    credential: Credential,
}

#[derive(Clone)]
pub(crate) enum Credential {
    Token(Arc<Verdict>),
    Key(Arc<ApiKey>, AgentId),
}

impl Admitted {
    pub(crate) fn new(identity: &Identity, caller: Caller, credential: Credential) -> Self {
        Self { caller, identity: identity.clone(), credential }
    }

    /// Completes once the caller has lost access, or an audience, for which an answer on its way may be meant.
    /// A token's expiry does not end a call that it began.
    pub fn revoked(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut admitted = self.clone();
        async move {
            let runtime = admitted.identity.runtime.clone();
            let mut changes = runtime.changes();
            let (look_every, stamp) = match &admitted.credential {
                Credential::Token(verdict) => (LOOK_EVERY, verdict.stamp),
                Credential::Key(..) => (crate::api_keys::FRESH_FOR, None),
            };
            // Boxed, so that the streams of other directories do not carry it.
            let shut_out = stamp.map(|stamp| Box::pin(admitted.clone().shut_out_by_a_push(stamp)));
            tokio::select! {
                Some(()) = OptionFuture::from(shut_out) => {}
                () = async {
                    while admitted.stands(&runtime.snapshot()).await {
                        let _ = tokio::time::timeout(look_every, changes.changed()).await;
                    }
                } => {}
            }
        }
    }

    /// It reads the person only when a push may have touched them.
    async fn shut_out_by_a_push(self, mut seen: Stamp) {
        let (identity, first) = (&self.identity, &self.caller.colleague);
        loop {
            tokio::time::sleep(LOOK_FOR_PUSHES_EVERY).await;
            let colleague = identity.runtime.snapshot().instance(&first.id, &first.instance).cloned();
            let (Some(colleague), Some(user)) = (colleague, self.caller.principal.user()) else { continue };
            let Some(stamp) = identity.stamp_again(&colleague, seen).await.ok().filter(|stamp| *stamp != seen) else {
                continue;
            };
            match Box::pin(identity.look_again(&colleague, &user.person, Freshness::Routine)).await {
                Ok(now) if self.keeps_audiences(&colleague, &now) => seen = stamp,
                Ok(_) | Err(Rejection::Denied(_)) => return,
                Err(Rejection::Unavailable(_)) => {}
            }
        }
    }

    /// Whether they are still in each audience that they were let in with, and that the colleague still has.
    fn keeps_audiences(&self, colleague: &Colleague, now: &User) -> bool {
        let had = |name| self.caller.principal.user().is_some_and(|before| before.audiences.contains(name));
        colleague.audiences.iter().all(|audience| !had(&audience.name) || now.audiences.contains(&audience.name))
    }

    /// A database that is away ends no stream: the catalog still does.
    async fn stands(&mut self, snapshot: &Snapshot) -> bool {
        let before = &self.caller.colleague;
        let Some(colleague) = snapshot.instance(&before.id, &before.instance) else { return false };
        let changed = !Arc::ptr_eq(before, colleague);
        if changed {
            let same_app = open_app(colleague).ok().map(|app| &app.id) == before.app.as_ref().map(|app| &app.id);
            if !same_app || self.caller.address.is_some_and(|address| check_address(colleague, address).is_err()) {
                return false;
            }
            self.caller.colleague = colleague.clone();
        }
        match &self.credential {
            Credential::Key(key, agent) => self.identity.key_stands(snapshot, key, colleague, agent.as_str()).await,
            Credential::Token(verdict) if changed => {
                let judged = async {
                    let family = self.identity.store.get::<Family>(&verdict.family).await.ok()??;
                    let (now, _) = self.identity.judge_family(snapshot, &family).await.ok()?;
                    Some(now.is_ok_and(|now| now.user().is_none_or(|now| self.keeps_audiences(colleague, now))))
                };
                Box::pin(judged).await.unwrap_or_else(|| {
                    self.caller.principal.user().is_none_or(|user| {
                        crate::people::judge(colleague, &user.person)
                            .is_ok_and(|now| self.keeps_audiences(colleague, &now))
                    })
                })
            }
            Credential::Token(verdict) => {
                // A family also vanishes when it simply runs out, along with its last token.
                verdict.family_ends <= self.identity.runtime.now().as_second()
                    || self.identity.families.stands(&verdict.family).await.unwrap_or(true)
            }
        }
    }
}
