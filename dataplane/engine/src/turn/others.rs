//! The other requests of the person whom a turn works for.

use frontdesk_domain::{Caller, Request, RequestId, request::Phase};
use frontdesk_store::{Detail, Paging, RequestFilter};

use super::{Stop, Turn};
use crate::EngineError;

/// The person's latest requests that are looked at, and as many again of their paused ones.
const RECENT: usize = 50;

impl Turn {
    fn caller(&self) -> Caller {
        let (colleague, principal) = (self.colleague.clone(), self.principal().clone());
        Caller { colleague, principal, agent: None, client: None, address: None }
    }

    /// Those of `ids` that are the person's own.
    pub async fn own_requests(&self, ids: &[RequestId]) -> Result<Vec<Request>, Stop> {
        self.engine.requests_by_id(&self.caller(), ids, Detail::Whole).await.map_err(|_| Stop::Interrupted)
    }

    /// The requests of [`Request::followed`]. Each is at least a [`Request::summary`], and whole if it has ended with news.
    pub async fn followed_requests(&self) -> Result<Vec<Request>, Stop> {
        let (engine, caller) = (&self.engine, self.caller());
        let summaries = engine.requests_by_id(&caller, &self.request.followed, Detail::Summary).await;
        let mut requests = summaries.map_err(|_| Stop::Interrupted)?;
        for request in requests.iter_mut().filter(|other| other.is_summary && other.has_news && other.state.is_ended())
        {
            *request = engine.request(&caller, request.id).await.map_err(|_| Stop::Interrupted)?;
        }
        Ok(requests)
    }

    /// The person's other recent or paused requests, in any thread, with the latest change first. Each is at least a
    /// [`Request::summary`].
    pub async fn recent_requests(&self) -> Result<Vec<Request>, Stop> {
        let caller = self.caller();
        let mut requests: Vec<Request> = Vec::new();
        for phases in [vec![], vec![Phase::Paused]] {
            let filter = RequestFilter { phases, ..RequestFilter::owned_by(&caller) };
            let page = self.engine.list_requests((&caller).into(), &filter, &Paging::first(RECENT)).await;
            for request in page.map_err(|_| Stop::Interrupted)?.items {
                if request.id != self.request.id && requests.iter().all(|known| known.id != request.id) {
                    requests.push(request);
                }
            }
        }
        requests.sort_by_key(|request| std::cmp::Reverse(request.updated));
        Ok(requests)
    }

    /// Cancels another request of the person's. One that has already ended stays as it is.
    pub async fn cancel_own(&self, id: RequestId) -> Result<(), Stop> {
        match self.engine.cancel(&self.caller(), id).await {
            Ok(_) | Err(EngineError::Ended(_) | EngineError::NotFound) => Ok(()),
            Err(_) => Err(Stop::Interrupted),
        }
    }

    /// Replaces [`Request::followed`], from the commit that pauses or ends this request.
    pub fn follow(&self, ids: Vec<RequestId>) {
        self.draft.lock().request.followed = ids;
    }
}
