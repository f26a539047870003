//! The list of the colleague's runs.

use askama::Template;
use axum::{extract::Query, response::Response};
use frontdesk_domain::{Request, request::Phase};
use frontdesk_store::RequestFilter;
use serde::Deserialize;

use super::{
    callers::{self, Match, Which},
    frame::Section,
    lists,
};
use crate::{
    inspect,
    pages::{Admin, Problem, Viewer, words},
};

/// Of a request's id, as a list shows it.
const SHORT_ID_CHARS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filters {
    find: String,
    status: String,
    cursor: Option<String>,
}

#[derive(Template)]
#[template(path = "console/runs.html")]
struct Runs<'a> {
    base: &'a str,
    query: &'a Filters,
    /// For the search's field.
    find: String,
    which: Option<Which>,
    requests: Vec<Request>,
    older: Option<String>,
}

impl Runs<'_> {
    const STATUSES: [&'static str; 7] = ["queued", "running", "paused", "completed", "failed", "rejected", "canceled"];
}

pub(super) async fn list(Admin(viewer): Admin, Query(query): Query<Filters>) -> Result<Response, Problem> {
    let filters = [("find", &*query.find), ("status", &*query.status)];
    let find = callers::as_shown(&viewer, &query.find).await?;
    let mut page = Runs { base: &viewer.base, query: &query, find, which: None, requests: Vec::new(), older: None };
    let mut filter = RequestFilter { selection: viewer.selection(), ..RequestFilter::default() };
    filter.phases.extend(query.status.parse::<Phase>());
    let mut sought = None;
    if let Some(text) = lists::typed(&query.find) {
        if let Some(run) = by_id(&viewer, &text).await? {
            return Ok(viewer.go_to(&format!("/runs/{}", run.id)));
        }
        filter.thread = text.parse().ok();
        let is_handler = viewer.colleague().agent(&text).is_some() || viewer.colleague().aop(&text).is_some();
        let caller = if is_handler { Match::Nobody } else { callers::find(&viewer, &text).await? };
        match caller {
            Match::One(key) => (filter.selection.caller, filter.thread) = (Some(key), None),
            Match::Nobody => sought = filter.thread.is_none().then_some(text),
            Match::Several(people) => {
                page.which = Some(Which::new(people, "find", &filters));
                return Section::RUNS.show(&viewer, &page);
            }
        }
    }
    let wanted = |request: &Request| sought.as_ref().is_none_or(|text| answers_to(&viewer, request, text));
    let found = lists::requests(&viewer, &filter, query.cursor.clone(), wanted).await?;
    (page.requests, page.older) = (found.items, lists::older(&filters, found.next));
    Section::RUNS.show(&viewer, &page)
}

/// The run with this request id, reference, or `run_id` of the AOP API.
async fn by_id(viewer: &Viewer, text: &str) -> Result<Option<Request>, Problem> {
    let Some(number) = inspect::run_number(text).or_else(|| inspect::run_number(&format!("EXE{text}"))) else {
        return viewer.any_request(text).await;
    };
    let filter = RequestFilter { selection: viewer.selection(), number: Some(number), ..RequestFilter::default() };
    Ok(lists::requests(viewer, &filter, None, |_| true).await?.items.pop())
}

/// Whether `text` is its agent, its procedure, its tenant or its short id.
fn answers_to(viewer: &Viewer, request: &Request, text: &str) -> bool {
    let (handler, short_id) = (words::handler(request), text.trim_start_matches(['…', '.']));
    let procedure = words::procedure(viewer.colleague(), request);
    [handler, &words::title(handler)].iter().any(|name| name.eq_ignore_ascii_case(text))
        || procedure.is_some_and(|aop| aop.name == text || aop.identifier.as_deref() == Some(text))
        || request.principal.key().strip_prefix("tenant:") == Some(text)
        || (short_id.len() >= SHORT_ID_CHARS && request.id.to_string().ends_with(short_id))
}
