//! Grouped commits: the changes that queued during one commit share the next one, and so one wait for the disk.
//!
//! [`sqlite`] writes a group row by row in a transaction. [`postgres`] writes it with one statement, in one round trip.

pub(crate) mod audit_log;
mod change;
mod postgres;
mod rows;
mod sqlite;

use std::{collections::HashSet, sync::Arc};

pub use change::{Change, Committed, Due, RequestWrite};
use frontdesk_domain::{ExitOnPanic, audit::AuditEntry};
use rows::Rows;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Result, Store, StoreError,
    db::{Db, QUEUE},
    hints::Hints,
};

const MAX_GROUP: usize = 512;
const MAX_GROUP_BYTES: usize = 4 << 20;

struct Job {
    rows: Arc<Rows>,
    /// The entries that go to the log too, once they are committed.
    to_log: Vec<AuditEntry>,
    done: oneshot::Sender<Result<Committed>>,
}

#[derive(Clone)]
pub(crate) struct CommitQueue(mpsc::Sender<Job>);

impl Store {
    /// Makes all of `change` durable, or none of it. It goes ahead even if this future is dropped.
    pub async fn commit(&self, change: Change<'_>) -> Result<Committed> {
        let to_log = if self.runtime.logs_audit() { change.audit.clone() } else { Vec::new() };
        let rows = Arc::new(Rows::new(change, self.runtime.now())?);
        let (done, result) = oneshot::channel();
        self.commits.0.try_send(Job { rows, to_log, done }).map_err(|_| StoreError::Overloaded)?;
        result.await.map_err(|_| StoreError::Unavailable("the process is stopping".to_owned()))?
    }
}

impl CommitQueue {
    pub(crate) fn start(db: Arc<Db>, hints: Hints) -> Self {
        let (sender, queue) = mpsc::channel(QUEUE);
        tokio::spawn(Committer { db, hints, writer: rand::random::<u32>().into() }.run(queue));
        Self(sender)
    }
}

struct Committer {
    db: Arc<Db>,
    hints: Hints,
    /// Tells this process's usage rows from other replicas'.
    writer: i64,
}

impl Committer {
    async fn run(self, mut queue: mpsc::Receiver<Job>) {
        let _guard = ExitOnPanic("commits");
        let mut waiting = Vec::new();
        loop {
            if waiting.is_empty() && queue.recv_many(&mut waiting, MAX_GROUP).await == 0 {
                return;
            }
            let room = MAX_GROUP - waiting.len();
            waiting.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(room));
            let group;
            (group, waiting) = next_group(waiting);
            // The changes that queued meanwhile fail too, or each group would wait out a timeout of its own.
            if let Err(error) = self.commit(group).await {
                for job in waiting.drain(..).chain(std::iter::from_fn(|| queue.try_recv().ok()).take(QUEUE)) {
                    let _ = job.done.send(Err(error.clone()));
                }
            }
        }
    }

    /// Answers every job. The error says that the database is away.
    async fn commit(&self, mut group: Vec<Job>) -> Result<()> {
        match self.write(group.iter().map(|job| job.rows.clone()).collect()).await {
            Ok(results) => {
                // Only a request that was stored before can have a watcher on another replica.
                let requests = group.iter().filter_map(|job| job.rows.request.as_ref());
                self.hints.announce(requests.filter(|row| row.replaces.is_some()).map(|row| row.chain));
                for (job, result) in group.into_iter().zip(results) {
                    if matches!(result, Committed::Done { .. }) {
                        job.to_log.iter().for_each(audit_log::write);
                    }
                    let _ = job.done.send(Ok(result));
                }
                Ok(())
            }
            // One bad row must not fail the others, so each half is tried alone.
            Err(StoreError::Refused(_)) if group.len() > 1 => {
                let second_half = group.split_off(group.len() / 2);
                let first = Box::pin(self.commit(group)).await;
                Box::pin(self.commit(second_half)).await.and(first)
            }
            Err(error) => {
                tracing::warn!(%error, changes = group.len(), "a commit failed");
                for job in group {
                    let _ = job.done.send(Err(error.clone()));
                }
                if matches!(error, StoreError::Unavailable(_)) { Err(error) } else { Ok(()) }
            }
        }
    }

    async fn write(&self, group: Vec<Arc<Rows>>) -> Result<Vec<Committed>> {
        let writer = self.writer;
        match &*self.db {
            Db::Sqlite(db) => db.transaction(move |connection| sqlite::write(connection, writer, &group)).await,
            Db::Postgres(db) => postgres::write(db, writer, &group).await,
        }
    }
}

/// Splits off the jobs that can share a commit. A second write to one chain waits, so that it sees the first.
fn next_group(jobs: Vec<Job>) -> (Vec<Job>, Vec<Job>) {
    let (mut chains, mut bytes) = (HashSet::new(), 0);
    jobs.into_iter().partition(|job| {
        let Some(request) = &job.rows.request else { return true };
        // A small change does not wait behind a run of large ones.
        let fits = bytes < MAX_GROUP_BYTES || request.bytes() < MAX_GROUP_BYTES / MAX_GROUP;
        bytes += request.bytes();
        chains.insert(request.chain) && fits
    })
}
