//! The form page. Opening it spends nothing, since mail scanners and chat previews open links too.

mod entries;
mod page;
mod sent;

use std::time::Duration;

use axum::{
    Extension,
    extract::{Path, Query, Request as Post, State},
    response::{IntoResponse, Response},
};
use entries::Entries;
pub use entries::MAX_BODY_BYTES;
use frontdesk_agents::forms::{self, FormLink};
use frontdesk_domain::{Digest, Request, form::Problems, request};
use frontdesk_engine::EngineError;
use frontdesk_runtime::{
    http::ApiError,
    page::{Notice, Page},
};
use http::StatusCode;
use page::FormPage;
use sent::Sent;
use serde::Deserialize;

use super::{load_for_requester, open};
use crate::{
    Services,
    pages::{Problem, Typed, once},
};

const MAX_POSTS_AN_HOUR: u64 = 60;

#[derive(Deserialize)]
pub struct Drawing {
    /// Random for each drawing of the form. It is in the query, to be known even if the body can't be read.
    page: Option<String>,
}

pub async fn show(State(services): State<Services>, Path(token): Path<String>) -> Result<Response, Problem> {
    let link: FormLink = open(&services, &token)?;
    let (request, colleague) = load_for_requester(&services, link.0).await?;
    let (_, form) = link.pending(&request).ok_or_else(|| spent(&services, &request))?;
    let entries = Entries { values: forms::defaults(form), ..Entries::default() };
    Ok(FormPage::new(&colleague, form, &entries, &Problems::new(), None).respond(StatusCode::OK))
}

pub async fn submit(
    State(services): State<Services>,
    Path(token): Path<String>,
    Query(Drawing { page }): Query<Drawing>,
    Extension(typed): Extension<Typed>,
    post: Post,
) -> Result<Response, Problem> {
    let link: FormLink = open(&services, &token)?;
    let press = page.map(|page| Digest::of_parts(&[&token, &page]));
    // For a post that is not taken: it reads the entries, which the refusal's page then shows.
    let skim = async |post| {
        let sent = Sent::read(&services, &token, post).await;
        typed.set(sent.labelled());
        sent.digest()
    };
    let (request, colleague) = match load_for_requester(&services, link.0).await {
        Ok(loaded) => loaded,
        Err(closed) => {
            skim(post).await;
            return Err(closed.into());
        }
    };
    let Some((pause, form)) = link.pending(&request) else {
        let digest = skim(post).await;
        let first = match press {
            Some(press) => once::outcome(&services, press).await?,
            None => None,
        };
        return answer(&services, &request, first == Some(digest));
    };
    if let Err(refusal) = count_post(&services, &request).await {
        skim(post).await;
        return Err(refusal);
    }
    // A file must last as long as its run may, and then as long as the request is kept.
    let left =
        pause.expiry.as_ref().and_then(|expiry| expiry.at.duration_since(services.runtime.now()).try_into().ok());
    let keep_for = services.runtime.snapshot().plane.retention.requests.saturating_add(left.unwrap_or_default());
    let entries = Entries::read(&services, &token, request.uploads_id(), form, keep_for, post).await;

    let checked = form.validate(&entries.values, &entries.uploads);
    let mut problems = checked.as_ref().err().cloned().unwrap_or_default();
    problems.extend(entries.problems.clone());
    let (status, notice) = match (checked, entries.broken) {
        (_, Some(status @ StatusCode::PAYLOAD_TOO_LARGE)) => {
            (status, "The form was too large to send. Choose smaller files, and send it again.".to_owned())
        }
        (_, Some(status)) => (status, "The form did not arrive whole. Check it, and send it again.".to_owned()),
        (Ok(values), None) if problems.is_empty() => {
            let sent = Sent::new(form, &entries);
            typed.set(sent.labelled());
            let (engine, id, key, digest) = (services.engine.clone(), request.id, pause.key.clone(), sent.digest());
            let submit = async move { engine.submit_form(id, &key, values).await.map(|_| digest) };
            match once::run(&services, press, submit).await.flatten() {
                Ok(first) => return answer(&services, &request, first == digest),
                Err(EngineError::NotWaiting) => return Err(spent(&services, &request).into()),
                Err(error) => {
                    let ApiError { status, message, .. } = error.into();
                    (status, format!("The form was not taken: {}.", message.trim_end_matches('.')))
                }
            }
        }
        _ => (StatusCode::UNPROCESSABLE_ENTITY, "The form was not sent. Check the marked fields.".to_owned()),
    };
    Ok(FormPage::new(&colleague, form, &entries, &problems, Some(notice)).respond(status))
}

/// Posts are limited, since each may store files.
async fn count_post(services: &Services, request: &Request) -> Result<(), Problem> {
    if services.records.increment(&format!("form/{}", request.id), Duration::from_hours(1)).await? <= MAX_POSTS_AN_HOUR
    {
        return Ok(());
    }
    let text = "This form was sent too many times. Go back, and send it again in an hour.";
    Err(with_way_on(services, request, Page::notice(StatusCode::TOO_MANY_REQUESTS, "Too many tries", text)).into())
}

/// "Sent", but only if these very entries and files were taken. After a slow send is stopped too late, they may change.
fn answer(services: &Services, request: &Request, was_taken: bool) -> Result<Response, Problem> {
    if !was_taken {
        return Err(spent(services, request).into());
    }
    let text = "Your request goes on from here. You can close this page, and go back to your conversation.";
    Ok(with_way_on(services, request, Page::notice(StatusCode::OK, "Sent", text)).into_response())
}

fn spent(services: &Services, request: &Request) -> Page<Notice> {
    let text = match request.state {
        request::State::Canceled => "Its request was canceled. Nothing more was taken.",
        _ if request.has_stopped() && !matches!(request.state, request::State::Completed(_)) => {
            "Its request has run out of time, or ended in some other way. Nothing more was taken."
        }
        _ => "The form has been sent already, and what was sent first stands. Nothing more was taken.",
    };
    with_way_on(services, request, Page::notice(StatusCode::GONE, "This link is no longer open", text))
}

/// Only a person has a page of requests.
fn with_way_on(services: &Services, request: &Request, page: Page<Notice>) -> Page<Notice> {
    if request.principal.user().is_none() {
        return page;
    }
    let path = format!("/c/{}/console/requests/{}", request.colleague, request.id);
    page.link("See your request", services.runtime.snapshot().plane.url(&path))
}
