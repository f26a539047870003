//! The page on which a signed-in approver decides, and to which every decision leads.
//!
//! It holds one approval alone, so that a second tap can't land on another's button.

use askama::Template;
use axum::{
    extract::Path,
    response::{IntoResponse, Redirect, Response},
};
use frontdesk_domain::{
    AccessError, ApprovalId, Request,
    request::{ApprovalState, Decision, State},
};
use frontdesk_engine::{Engine, EngineError};
use frontdesk_runtime::{http::ApiError, page::Page};
use http::StatusCode;
use serde::Deserialize;

use super::{Closed, SCRIPT, STYLE, file};
use crate::{
    admin::Choice,
    pages::{ApprovalFacts, Posted, Problem, Viewer, words},
};

/// An approval, and someone who may see it: an approver, or the requester.
struct Visit<'a> {
    viewer: &'a Viewer,
    request: Request,
    facts: ApprovalFacts,
}

#[derive(Template)]
#[template(path = "links/approval.html")]
struct ApprovalPage<'a> {
    visit: &'a Visit<'a>,
    viewer: &'a Viewer,
    problem: Option<String>,
    comment: &'a str,
    requester_has_left: bool,
}

#[derive(Template)]
#[template(path = "links/no-approval.html")]
struct NoApproval<'a> {
    viewer: &'a Viewer,
}

#[derive(Deserialize)]
pub struct Place {
    approval: String,
    #[serde(default)]
    upload: String,
}

#[derive(Deserialize)]
pub struct Sent {
    decision: Choice,
    #[serde(default)]
    comment: String,
}

pub async fn show(viewer: Viewer, Path(place): Path<Place>) -> Result<Response, Problem> {
    let Some(visit) = Visit::of(&viewer, &place).await? else {
        let refusal = refuse(&viewer, "page").await;
        return if viewer.has_draft() { Err(not_recorded()) } else { Ok(refusal) };
    };
    Ok(visit.page(StatusCode::OK, None, viewer.draft("comment")).await)
}

pub async fn decide(Path(place): Path<Place>, Posted { viewer, form, .. }: Posted<Sent>) -> Result<Response, Problem> {
    let Some(visit) = Visit::of(&viewer, &place).await? else {
        let refusal = refuse(&viewer, "approval.refused").await;
        return if form.comment.trim().is_empty() { Ok(refusal) } else { Err(not_recorded()) };
    };
    let (approve, comment) = (form.decision == Choice::Approve, form.comment.trim().replace("\r\n", "\n"));
    let (engine, id) = (&viewer.services.engine, visit.facts.approval.id);
    let decided = Redirect::to(&visit.facts.url).into_response();
    let Err(error) = engine.decide(&viewer.session.caller, id, approve, Some(comment.clone())).await else {
        return Ok(decided);
    };
    let visit = Visit::of(&viewer, &place).await?.unwrap_or(visit);
    let is_same = |own: &Decision| own.approve == approve && own.comment.as_deref().unwrap_or_default() == comment;
    if visit.own_decision().is_some_and(is_same) {
        return Ok(decided);
    }
    let problem = format!("Your decision was not recorded. {}", visit.why_not(&error));
    Ok(visit.page(ApiError::from(error).status, Some(problem), &comment).await)
}

pub async fn download(viewer: Viewer, Path(place): Path<Place>) -> Result<Response, Problem> {
    let Some(visit) = Visit::of(&viewer, &place).await? else { return Ok(refuse(&viewer, "page").await) };
    let found = visit.facts.files.iter().flatten().find(|file| file.upload.upload_id == place.upload);
    let upload = &found.ok_or(Closed::Spent("The approval is over, and its files are no longer shown."))?.upload;
    Ok(file::serve(&viewer.services, visit.request.uploads_id(), upload).await?)
}

/// The approval does not exist, or is not this person's to see. The page does not say which.
async fn refuse(viewer: &Viewer, action: &str) -> Response {
    viewer.audit_refusal(action, "not_an_approver").await;
    Page::new("No approval here", NoApproval { viewer }).status(StatusCode::FORBIDDEN).style(STYLE).into_response()
}

fn not_recorded() -> Problem {
    let text = "This approval is not yours to decide. It may have been passed to other approvers.";
    Problem::new(StatusCode::FORBIDDEN, "Your decision was not recorded", text)
}

impl<'a> Visit<'a> {
    async fn of(viewer: &'a Viewer, place: &Place) -> Result<Option<Self>, Problem> {
        let Ok(ApprovalId { request, index }) = place.approval.parse() else { return Ok(None) };
        let Some(request) = viewer.any_request(&request.to_string()).await? else { return Ok(None) };
        let reader = viewer.key();
        let Some(approval) = request.approvals.get(index).filter(|approval| {
            approval.approvers.include(viewer.session.user())
                || approval.is_approved_by(&reader)
                || reader == request.principal.key()
        }) else {
            return Ok(None);
        };
        let facts = ApprovalFacts::new(viewer, &request, approval).await?.with_files(viewer, &request).await?;
        Ok(Some(Self { viewer, request, facts }))
    }

    async fn page(&self, status: StatusCode, problem: Option<String>, comment: &str) -> Response {
        let requester_has_left = self.requester_has_left().await;
        let body = ApprovalPage { visit: self, viewer: self.viewer, problem, comment, requester_has_left };
        Page::new(self.heading(), body).status(status).style(STYLE).script(SCRIPT).into_response()
    }

    /// Whether the request can't go on, whatever is decided.
    async fn requester_has_left(&self) -> bool {
        let matters = matches!(self.facts.state, ApprovalState::Pending | ApprovalState::Approved)
            && !matches!(self.request.state, State::Completed(_));
        let access = self.viewer.services.identity.recheck(self.viewer.colleague(), &self.request.principal);
        matters && matches!(access.await, Err(AccessError::Denied(_)))
    }

    fn is_requester(&self) -> bool {
        self.viewer.key() == self.request.principal.key()
    }

    fn may_decide(&self) -> bool {
        self.facts.is_pending()
            && self.viewer.colleague().is_on()
            && Engine::may_decide(&self.viewer.session.caller, &self.request, &self.facts.approval).is_ok()
    }

    fn own_decision(&self) -> Option<&Decision> {
        let (approval, reader) = (&self.facts.approval, self.viewer.key());
        approval.earlier.iter().chain(&approval.decision).find(|decision| decision.by == reader)
    }

    fn why_not(&self, error: &EngineError) -> String {
        match (&self.facts.approval.decision, self.facts.state) {
            (Some(first), state) => {
                format!("It had already been {} by {}.", words::word(&state), self.facts.decider(&first.by))
            }
            (None, ApprovalState::Expired) => "The time for it had run out.".to_owned(),
            (None, ApprovalState::Voided) => "The request had been withdrawn.".to_owned(),
            (None, _) => words::sentence(&error.to_string()),
        }
    }

    fn heading(&self) -> &'static str {
        match self.facts.state {
            ApprovalState::Pending => "Waiting for approval",
            ApprovalState::Expired => "Expired",
            ApprovalState::Approved => "Approved",
            ApprovalState::Rejected => "Rejected",
            ApprovalState::Voided => "Withdrawn",
        }
    }
}
