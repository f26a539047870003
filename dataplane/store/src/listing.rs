//! Lists of requests.

use frontdesk_domain::{
    AgentId, Caller, Request, RequestId, ThreadId,
    request::{Phase, Surface},
};

use crate::{
    Found, Page, Paging, Result, Selection, Store,
    db::Sql,
    load::{NEXT_COLUMN, SUMMARY_COLUMN, found_columns},
    scan::Scan,
};

/// A page of whole requests ends after the one that takes it past this.
const MAX_PAGE_BYTES: usize = 4 << 20;

/// How much of each request a list needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// At least its [`Request::summary`].
    Summary,
    Whole,
}

/// The default selects everything, newest first.
#[derive(Clone, Debug, Default)]
pub struct RequestFilter {
    /// Its times apply to the column of `order`.
    pub selection: Selection,
    pub order: RequestOrder,
    /// `Some(None)` selects requests that were addressed to the colleague or an AOP.
    pub mount: Option<Option<AgentId>>,
    pub thread: Option<ThreadId>,
    pub surface: Option<Surface>,
    /// Any of these; empty is all.
    pub phases: Vec<Phase>,
    /// Whether it is paused for a person, as opposed to not paused, or paused for a timer or a callback.
    pub needs_person: Option<bool>,
    pub approvals: Option<ApprovalFilter>,
    /// An AOP API run's number.
    pub number: Option<u64>,
    /// Leaves out a request that another has followed.
    pub last_of_chain: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestOrder {
    #[default]
    Created,
    Updated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApprovalFilter {
    Pending,
    Any,
}

impl RequestFilter {
    /// The requests that `caller` owns.
    pub fn owned_by(caller: &Caller) -> Self {
        let instances = vec![caller.colleague.instance.clone()];
        let selection = Selection { instances, caller: Some(caller.principal.key()), ..Selection::default() };
        Self { selection, mount: Some(caller.agent.clone()), ..Self::default() }
    }

    fn time(&self) -> &'static str {
        match self.order {
            RequestOrder::Created => "created",
            RequestOrder::Updated => "updated",
        }
    }

    /// The index that narrows this filter most, and the condition that selects the part of it to read.
    fn scan(&self) -> Scan {
        let Selection { caller, colleagues, .. } = &self.selection;
        let caller = caller.as_deref();
        let colleague = if let [only] = &colleagues[..] { Some(only.as_str()) } else { None };
        let rare_phase =
            if let [only] = self.phases[..] { Some(only).filter(|&it| it != Phase::Completed) } else { None };
        let is_pending = self.approvals.map(|approvals| approvals == ApprovalFilter::Pending);
        let by = |index, condition| Scan::new("requests", self.time(), index, condition);
        match (self.order, is_pending) {
            _ if self.number.is_some() => by("requests_by_number", "number = ").equal_to(self.number),
            _ if self.thread.is_some() => by("requests_by_thread", "thread = ").equal_to(self.thread),
            (RequestOrder::Updated, Some(true)) if colleague.is_some() => {
                by("pending_approvals_by_update", "approvals = 1 AND colleague = ").equal_to(colleague)
            }
            (RequestOrder::Updated, Some(false)) if colleague.is_some() => {
                by("approvals_by_update", "approvals IS NOT NULL AND colleague = ").equal_to(colleague)
            }
            (RequestOrder::Updated, None) if caller.is_some() && self.surface == Some(Surface::A2a) => {
                by("tasks_by_update", "surface = 'a2a' AND caller = ").equal_to(caller)
            }
            (_, Some(true)) => by("pending_approvals", "approvals = 1"),
            (_, Some(false)) => by("requests_with_approvals", "approvals IS NOT NULL"),
            _ if caller.is_some() => by("requests_by_caller", "caller = ").equal_to(caller),
            _ if rare_phase.is_some() => {
                by("requests_by_phase", "phase <> 'completed' AND phase = ").equal_to(rare_phase.map(<&str>::from))
            }
            _ if colleague.is_some() => by("requests_by_colleague", "colleague = ").equal_to(colleague),
            _ => by("requests_by_time", "true"),
        }
    }

    fn narrow(&self, sql: &mut Sql) {
        self.selection.narrow(sql);
        sql.push_some(" AND mount = ", self.mount.as_ref().map(|agent| agent.as_ref().map_or("", AgentId::as_str)))
            .push_some(" AND thread = ", self.thread)
            .push_some(" AND surface = ", self.surface.map(<&str>::from))
            .push_list(" AND phase IN ", self.phases.iter().map(<&str>::from))
            .push_some(" AND needs_person = ", self.needs_person)
            .push_some(" AND number = ", self.number)
            .push(match self.approvals {
                Some(ApprovalFilter::Pending) => " AND approvals = 1",
                Some(ApprovalFilter::Any) => " AND approvals IS NOT NULL",
                None => "",
            });
        if self.last_of_chain {
            sql.push(
                " AND NOT EXISTS (SELECT 1 FROM requests n WHERE n.chain = requests.chain AND n.idx > requests.idx)",
            );
        }
    }
}

impl Store {
    /// A page may be short, or even empty, and still have a next one: see [`Scan`].
    pub async fn requests(&self, filter: &RequestFilter, detail: Detail, paging: &Paging) -> Result<Page<Request>> {
        let (scan, time, cursor) = (filter.scan(), filter.time(), paging.cursor::<RequestId>()?);
        let mut sql = Sql::new(concat!("SELECT ", found_columns!(), ", "));
        sql.push(time).push(", ").push(SUMMARY_COLUMN);
        let window_end = self.open_window(&mut sql, &scan, &filter.selection, cursor.map(|(time, _)| time)).await?;
        filter.narrow(&mut sql);
        if let Some((before, Some(id))) = cursor {
            sql.push(" AND (").push(time).push(", chain, idx) < (").push_value(before);
            sql.push(", ").push_value(id.chain).push(", ").push_value(id.index).push(")");
        }
        sql.push(" ORDER BY ").push(time).push(" DESC, chain DESC, idx DESC LIMIT ").push_value(paging.limit + 1);
        let found = Found::all(self.db.list(sql).await?)?;

        let limit = if detail == Detail::Whole { paging.limit.min(how_many_fit(&found)) } else { paging.limit };
        // The cursor takes its time from the column that it is compared with. The document's own may be later.
        let cursor_of =
            |found: &Found| format!("{}_{}", found.row().int::<i64>(NEXT_COLUMN).unwrap_or_default(), found.id);
        let Page { items: found, next } = Paging::first(limit).cut(found, cursor_of).continued_at(window_end);
        let mut items = Vec::with_capacity(found.len());
        for found in found {
            items.extend(if detail == Detail::Whole {
                self.load_document(found).await?
            } else {
                self.summary(found).await?
            });
        }
        Ok(Page { items, next })
    }

    async fn summary(&self, found: Found) -> Result<Option<Request>> {
        if let Some(summary) = found.summary(NEXT_COLUMN + 1)? {
            return Ok(Some(summary));
        }
        let is_small = found.bytes <= crate::load::SMALL_BYTES;
        Ok(self.load_document(found).await?.map(|request| if is_small { request } else { request.summary() }))
    }

    /// Counts among the newest [`crate::scan::WINDOW`] rows of the filter's index.
    pub async fn count_requests(&self, filter: &RequestFilter) -> Result<u64> {
        let mut sql = Sql::new("SELECT count(*)");
        self.open_window(&mut sql, &filter.scan(), &filter.selection, None).await?;
        filter.narrow(&mut sql);
        self.db.list(sql).await?[0].int(0)
    }
}

fn how_many_fit(found: &[Found]) -> usize {
    let mut bytes = 0;
    let ends_page = |found: &Found| {
        bytes += found.bytes;
        bytes > MAX_PAGE_BYTES
    };
    found.iter().position(ends_page).map_or(usize::MAX, |last| last + 1)
}
