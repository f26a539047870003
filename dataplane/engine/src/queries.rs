//! What surfaces may read. Each read waits its turn in its caller's lane, so no surface has to remember to.

use std::cmp::Reverse;

use frontdesk_domain::{Caller, ChainId, Request, RequestId, ThreadId, audit::AuditEntry, request::Journal};
use frontdesk_runtime::Owner;
use frontdesk_store::{AuditFilter, Detail, Page, Paging, Period, RequestFilter, Selection, UsageRow};

use crate::{Engine, EngineError, Result, lanes::LanePermit, limits};

fn owned(caller: &Caller, found: Option<Request>) -> Result<Request> {
    found.filter(|request| caller.owns(request)).ok_or(EngineError::NotFound)
}

/// A caller's own requests.
impl Engine {
    pub(crate) async fn reading(&self, caller: &Caller) -> Result<LanePermit<'_>> {
        Ok(self.reads.enter(caller.into(), 1).await?)
    }

    pub async fn request(&self, caller: &Caller, id: RequestId) -> Result<Request> {
        let _permit = self.reading(caller).await?;
        owned(caller, self.store.request(id).await?)
    }

    pub async fn latest_in_chain(&self, caller: &Caller, chain: ChainId) -> Result<Request> {
        let permit = self.lookups.enter(caller.into(), 1).await?;
        let found = self.store.last_in_chain(chain).await?.ok_or(EngineError::NotFound)?;
        drop(permit);
        // Loading it may take a second read.
        let _permit = self.reading(caller).await?;
        owned(caller, self.store.load(found).await?)
    }

    pub async fn latest_in_thread(&self, caller: &Caller, thread: ThreadId) -> Result<Request> {
        let _permit = self.reading(caller).await?;
        owned(caller, self.store.last_in_thread(thread).await?)
    }

    /// The latest request of a thread and those that it keeps track of, with the latest change first. Never empty.
    ///
    /// The first is whole, and each of the others is at least a [`Request::summary`].
    pub async fn current_in_thread(&self, caller: &Caller, thread: ThreadId) -> Result<Vec<Request>> {
        let mut current = self.with_followed(caller, self.latest_in_thread(caller, thread).await?).await?;
        if current[0].is_summary {
            current[0] = self.request(caller, current[0].id).await?;
        }
        Ok(current)
    }

    /// Those that `last` follows may be summaries, or each message in a thread would read all of its open requests whole.
    pub(crate) async fn with_followed(&self, caller: &Caller, last: Request) -> Result<Vec<Request>> {
        let mut requests = self.requests_by_id(caller, &last.followed, Detail::Summary).await?;
        requests.push(last);
        requests.sort_by_key(|request| Reverse((request.updated, request.created)));
        Ok(requests)
    }

    /// Leaves out those that retention has deleted.
    pub(crate) async fn requests_by_id(
        &self,
        caller: &Caller,
        ids: &[RequestId],
        detail: Detail,
    ) -> Result<Vec<Request>> {
        let mut requests = Vec::new();
        for &id in ids {
            let _permit = self.reading(caller).await?;
            let request = match detail {
                Detail::Whole => self.store.request(id).await?,
                Detail::Summary => self.store.request_summary(id).await?,
            };
            requests.extend(request.filter(|request| caller.owns(request)));
        }
        Ok(requests)
    }

    /// The last `limit` requests of a chain, oldest first, or fewer if they are large. Never empty.
    pub async fn chain(&self, caller: &Caller, chain: ChainId, limit: usize) -> Result<Vec<Request>> {
        let last = self.latest_in_chain(caller, chain).await?;
        if last.id.index == 0 || limit <= 1 {
            return Ok(vec![last]);
        }
        let _permit = self.reading(caller).await?;
        let earlier = self.store.earlier_in_chain(last.id, limit - 1).await?;
        let earlier = self.store.load_up_to(earlier, limits::HISTORY_BYTES).await?;
        Ok(earlier.into_iter().rev().chain([last]).collect())
    }

    /// The last `limit` requests of a thread, newest first, or fewer if they are large. Never empty.
    pub async fn thread(&self, caller: &Caller, thread: ThreadId, limit: usize) -> Result<Vec<Request>> {
        let last = self.latest_in_thread(caller, thread).await?;
        let _permit = self.reading(caller).await?;
        let earlier = self.store.earlier_in_thread(thread, last.created, limit.saturating_sub(1)).await?;
        Ok([last].into_iter().chain(self.store.load_up_to(earlier, limits::HISTORY_BYTES).await?).collect())
    }

    /// A page of the requests that `filter` selects, and how many it selects. The filter must name the caller.
    pub async fn list_own(
        &self,
        caller: &Caller,
        filter: &RequestFilter,
        detail: Detail,
        paging: &Paging,
    ) -> Result<(Page<Request>, u64)> {
        let _permit = self.lists.enter(caller.into(), 1).await?;
        Ok((self.store.requests(filter, detail, paging).await?, self.store.count_requests(filter).await?))
    }
}

/// Anyone's requests, and the records of all. The surface has checked that `reader` may see what it asks for.
impl Engine {
    /// For an admin, or for a link that names the request.
    pub async fn any_request(&self, id: RequestId) -> Result<Option<Request>> {
        let _permit = self.reads.enter(Owner::of(id.chain), 1).await?;
        Ok(self.store.request(id).await?)
    }

    /// What `read` finds in the journal of a request. That is empty once the request has ended.
    pub async fn read_journal<T>(&self, request: &Request, read: impl FnOnce(&Journal) -> T) -> Result<T> {
        if request.state.is_ended() { Ok(read(&Journal::default())) } else { self.with_journal(request, read).await }
    }

    pub(crate) async fn with_journal<T>(&self, request: &Request, read: impl FnOnce(&Journal) -> T) -> Result<T> {
        let _permit = self.reads.enter(Owner::of(request.id.chain), 1).await?;
        let _memory = self.runtime.memory().take(Owner::of(request.id.chain), request.parsed_size())?;
        Ok(read(&self.store.journal(request).await?))
    }

    /// Each is at least a [`Request::summary`].
    pub async fn list_requests(&self, reader: Owner, filter: &RequestFilter, paging: &Paging) -> Result<Page<Request>> {
        let _permit = self.lists.enter(reader, 1).await?;
        Ok(self.store.requests(filter, Detail::Summary, paging).await?)
    }

    pub async fn count_requests(&self, reader: Owner, filter: &RequestFilter) -> Result<u64> {
        let _permit = self.lists.enter(reader, 1).await?;
        Ok(self.store.count_requests(filter).await?)
    }

    pub async fn list_audit(
        &self,
        reader: Owner,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<(u64, AuditEntry)>> {
        let _permit = self.lists.enter(reader, 1).await?;
        Ok(self.store.audit_entries(filter, paging).await?)
    }

    pub async fn list_usage(
        &self,
        reader: Owner,
        selection: &Selection,
        period: Period,
        paging: &Paging,
    ) -> Result<Page<UsageRow>> {
        let _permit = self.lists.enter(reader, 1).await?;
        Ok(self.store.usage(selection, period, paging).await?)
    }

    /// Commits one entry that goes with no change of a request.
    pub async fn audit(&self, entry: AuditEntry) -> Result<()> {
        let _permit = self.writes.enter(Owner::of((&entry.instance, &entry.caller)), 1).await?;
        Ok(self.store.audit(entry).await?)
    }
}
