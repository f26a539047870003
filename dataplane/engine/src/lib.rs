//! Runs requests under leases, apart from the connections that asked for them.
//!
//! Surfaces call the [`Engine`], which commits before it answers. The path of a request is:
//!
//! 1. `send` checks a message, decides which request it starts or answers, and spawns that request's work.
//! 2. `run` hands the request to the [`Worker`] as a [`Turn`], until the work pauses or ends.
//! 3. `turn::commit` stores what the work did. Every write of a request, from anywhere, goes through `write`.
//! 4. `claim` takes up stored requests that are due, and goes on at step 2.
//!
//! Callers follow a request through a [`Watch`], and [`Courier`]s deliver its webhooks.

mod agent_metrics;
mod approvals;
mod claim;
mod control;
mod error;
mod guardrails;
mod hub;
mod lanes;
mod leases;
mod limits;
mod metrics;
mod outbox;
mod queries;
mod retry;
mod run;
mod send;
#[cfg(test)]
mod tests;
mod turn;
mod upkeep;
mod wake;
mod watch;
mod write;

use std::{sync::Arc, time::Duration};

pub use agent_metrics::set_home_team;
pub use approvals::page_url as approval_url;
use async_trait::async_trait;
pub use error::{EngineError, Result};
use frontdesk_domain::{
    AccessError, Caller, Message, Person, Principal, Reply, Request, RequestId, Roster,
    catalog::Colleague,
    request::{Approvers, Journal},
};
use frontdesk_runtime::{Quota, Runtime};
use frontdesk_store::Store;
pub use frontdesk_store::Webhook;
pub use outbox::{Courier, DeliveryError, EMAIL_COURIER, SLACK_COURIER};
use parking_lot::Mutex;
pub use retry::Kept;
pub use send::{Intent, Interpretation, Run, Submission, To, Waiting};
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
pub use turn::{ApprovalRequest, Approved, Stop, Turn};
pub use watch::Watch;

/// Does the work of every request.
#[async_trait]
pub trait Worker: Send + Sync {
    /// Runs from the top after every pause and every lost pod, so it journals what it must not repeat.
    /// The future is dropped when the request is canceled or the lease is lost.
    ///
    /// The request may not be stored yet. Before its first effect outside the process, the work must call
    /// [`Turn::ensure_stored`] or [`Turn::record`].
    async fn work(&self, turn: &Turn) -> Result<Reply, Stop>;

    /// Undoes the finished steps of a request that will not complete. It is replayed as [`Self::work`] is, and is
    /// called only after [`Turn::expect_undo`].
    async fn roll_back(&self, _turn: &Turn) -> Result<(), Stop> {
        Ok(())
    }

    /// Picks the part of a failed request's work that its retry must not repeat.
    fn keep_for_retry(&self, _failed: &Request, _journal: &Journal) -> Result<Kept> {
        Ok(Kept::default())
    }

    /// Says what a person means by a message that comes while a request is paused. It is called before the message is
    /// accepted, so it must change nothing.
    async fn interpret(&self, caller: &Caller, message: &Message, waiting: Waiting<'_>) -> Interpretation;

    /// Called once, on the pod that ended a request from outside its work: a cancel, an expiry, a rejected approval
    /// or lost access. `request` is as it was last committed before that.
    async fn abandon(&self, colleague: &Arc<Colleague>, request: &Request);
}

/// Knows who is let in to a colleague.
#[async_trait]
pub trait Access: Send + Sync {
    /// Whether a principal that was let in earlier still would be, and as whom.
    async fn recheck(&self, colleague: &Arc<Colleague>, principal: &Principal) -> Result<Principal, AccessError>;

    /// Up to `most` of the people whom `approvers` includes, and who would be let in now.
    async fn roster(&self, _: &Arc<Colleague>, _approvers: &Approvers, _most: usize) -> Result<Roster, AccessError> {
        Ok(Roster::default())
    }

    /// All the people whom `approvers` includes, if it is quickly certain that they are not `enough`.
    async fn approvers_if_few(
        &self,
        _: &Arc<Colleague>,
        _approvers: &Approvers,
        _enough: usize,
    ) -> Result<Option<Vec<Person>>, AccessError> {
        Ok(None)
    }

    /// Whether some key could decide the colleague's approvals.
    async fn has_approve_key(&self, _: &Colleague) -> Result<bool, AccessError> {
        Ok(true)
    }
}

pub struct Parts {
    pub runtime: Runtime,
    pub store: Store,
    pub worker: Arc<dyn Worker>,
    pub access: Arc<dyn Access>,
    pub couriers: Vec<Arc<dyn Courier>>,
    /// How long a lost pod's work waits before another pod takes it.
    pub lease: Duration,
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

#[doc(hidden)]
pub struct Shared {
    runtime: Runtime,
    store: Store,
    worker: Arc<dyn Worker>,
    access: Arc<dyn Access>,
    couriers: Vec<Arc<dyn Courier>>,
    lease: Duration,
    hub: hub::Hub,
    leases: leases::Leases,
    watches: Quota,
    deliveries: Quota,
    reads: lanes::Lanes,
    lookups: lanes::Lanes,
    lists: lanes::Lanes,
    writes: lanes::Lanes,
    /// The requests that have just ended, and whose answers may have been streamed.
    just_ended: Mutex<Vec<RequestId>>,
    requests_due: Notify,
    webhooks_due: Notify,
    /// Everything that holds a lease on a request.
    working: TaskTracker,
    /// Cancelled when the pod is to claim no more work.
    closing: CancellationToken,
    /// Cancelled when the work that is still running must give its leases back.
    hand_back: CancellationToken,
}

impl std::ops::Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Engine {
    /// Starts claiming work, renewing leases, delivering webhooks and applying retention.
    pub fn start(Parts { runtime, store, worker, access, mut couriers, lease }: Parts) -> Self {
        couriers.push(Arc::new(outbox::ChatNotice(runtime.clone())));
        let engine = Self(Arc::new(Shared {
            runtime,
            store,
            worker,
            access,
            couriers,
            lease,
            hub: hub::Hub::default(),
            leases: leases::Leases::default(),
            watches: Quota::new(limits::WATCHES, limits::WATCHES_FOR_CALLER),
            deliveries: Quota::new(limits::DELIVERIES, limits::DELIVERIES_FOR_CALLER),
            reads: lanes::Lanes::new(limits::READS_AT_ONCE, limits::READS_WAITING),
            lookups: lanes::Lanes::new(limits::LOOKUPS_AT_ONCE, limits::READS_WAITING),
            lists: lanes::Lanes::new(limits::LISTS_AT_ONCE, limits::READS_WAITING),
            writes: lanes::Lanes::new(limits::WRITES_AT_ONCE, limits::WRITES_WAITING),
            just_ended: Mutex::default(),
            requests_due: Notify::new(),
            webhooks_due: Notify::new(),
            working: TaskTracker::new(),
            closing: CancellationToken::new(),
            hand_back: CancellationToken::new(),
        }));
        engine.working.spawn(engine.clone().claim_requests());
        tokio::spawn(engine.clone().deliver_webhooks());
        tokio::spawn(engine.clone().renew_leases());
        tokio::spawn(engine.clone().follow_hints());
        tokio::spawn(engine.clone().poll_watched());
        tokio::spawn(engine.clone().delete_fragments());
        tokio::spawn(engine.clone().apply_retention());
        tokio::spawn(engine.clone().wake_on_changes());
        engine
    }

    /// Stops claiming. Requests that callers still send are run.
    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Gives running work `grace` to finish, then hands the rest back for another pod to take at once.
    pub async fn drain(&self, grace: Duration) {
        self.close();
        self.working.close();
        let _ = tokio::time::timeout(grace, self.working.wait()).await;
        self.hand_back.cancel();
        // If the database is away too, the leases run out by themselves.
        let _ = tokio::time::timeout(Duration::from_secs(3), self.working.wait()).await;
    }
}
