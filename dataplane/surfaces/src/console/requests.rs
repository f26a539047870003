//! The viewer's own requests, from any client.

use askama::Template;
use axum::{
    extract::{Path, Query},
    response::Response,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use frontdesk_domain::{
    Request,
    message::FileContent,
    request::{ApprovalState, State, Wait},
};
use frontdesk_engine::EngineError;
use frontdesk_runtime::http::ApiError;
use frontdesk_store::RequestFilter;
use http::StatusCode;
use serde::{Deserialize, de::IgnoredAny};

use super::{frame::Section, lists, run::ended_by};
use crate::{
    links,
    pages::{ApprovalFacts, Posted, Problem, Viewer, chat::Chat, words},
};

const UNKNOWN: &str = "You have no request at this address, or it is no longer kept.";

#[derive(Deserialize)]
pub(super) struct Filters {
    cursor: Option<String>,
}

#[derive(Template)]
#[template(path = "console/requests.html")]
struct Requests<'a> {
    base: &'a str,
    items: Vec<Request>,
    older: Option<String>,
}

pub(super) async fn list(viewer: Viewer, Query(Filters { cursor }): Query<Filters>) -> Result<Response, Problem> {
    let found = lists::requests(&viewer, &RequestFilter::owned_by(&viewer.session.caller), cursor, |_| true).await?;
    let older = lists::older(&[], found.next);
    Section::REQUESTS.show(&viewer, &Requests { base: &viewer.base, items: found.items, older })
}

#[derive(Template)]
#[template(path = "console/request.html")]
struct OwnRequest<'a> {
    viewer: &'a Viewer,
    request: &'a Request,
    url: String,
    problem: Option<String>,
    ended_by: Option<String>,
    retry: Option<Request>,
    approvals: Vec<ApprovalFacts>,
    chat: Chat,
}

/// To its sender, a request that was turned down has not failed.
fn state_of(request: &Request) -> &'static str {
    match (&request.state, request.approvals.last().map(|approval| approval.state)) {
        (State::Failed(_), Some(state @ (ApprovalState::Rejected | ApprovalState::Expired))) => state.into(),
        (state, _) => words::word(&state.phase()),
    }
}

/// The label and the URL of the page on which its caller can move it on.
fn next_step(request: &Request) -> Option<(&'static str, &str)> {
    match &request.state.pause()?.wait {
        Wait::Form { url, .. } => Some(("Open the form", url)),
        Wait::Authorization { url } => Some(("Connect your account", url)),
        _ => None,
    }
}

pub(super) async fn page(viewer: Viewer, Path((_, id)): Path<(String, String)>) -> Result<Response, Problem> {
    show(&viewer, &id, StatusCode::OK, None).await
}

pub(super) async fn cancel(
    Path((_, id)): Path<(String, String)>,
    Posted { viewer, .. }: Posted<IgnoredAny>,
) -> Result<Response, Problem> {
    let request = find(&viewer, &id).await?;
    let page = format!("/requests/{}", request.id);
    match viewer.services.engine.cancel_any(&viewer.session.caller, request).await {
        Ok(_) => Ok(viewer.go_to(&page)),
        Err(EngineError::Ended(request)) if request.state == State::Canceled => Ok(viewer.go_to(&page)),
        Err(error) => {
            let problem = format!("It was not canceled: {error}.");
            show(&viewer, &id, ApiError::from(error).status, Some(problem)).await
        }
    }
}

/// A file that came with an answer, for its caller or an admin.
pub(super) async fn file(
    viewer: Viewer,
    Path((_, id, index)): Path<(String, String, usize)>,
) -> Result<Response, Problem> {
    let request = viewer.any_request(&id).await?.filter(|it| viewer.is_admin || viewer.session.caller.owns(it));
    if let Some(Request { state: State::Completed(reply), .. }) = &request
        && let Some(file) = reply.files.get(index)
        && let FileContent::Bytes(encoded) = &file.content
        && let Ok(bytes) = BASE64_STANDARD.decode(encoded)
    {
        return Ok(links::download(&file.name, bytes));
    }
    Err(Problem::not_found("You have no file at this address, or it is no longer kept."))
}

async fn find(viewer: &Viewer, id: &str) -> Result<Request, Problem> {
    let request = viewer.any_request(id).await?.filter(|request| viewer.session.caller.owns(request));
    request.ok_or_else(|| Problem::not_found(UNKNOWN))
}

async fn show(viewer: &Viewer, id: &str, status: StatusCode, problem: Option<String>) -> Result<Response, Problem> {
    let request = &find(viewer, id).await?;
    let page = OwnRequest {
        viewer,
        request,
        url: viewer.url(&format!("/requests/{}", request.id)),
        problem,
        ended_by: ended_by(viewer, request).await?,
        retry: viewer.services.engine.retry_of(request).await?,
        approvals: ApprovalFacts::all(viewer, request).await?,
        chat: Chat::own(viewer, request),
    };
    Section::REQUESTS.show_as(status, viewer, &page)
}
