//! A form that a signed-in person has sent from one of our pages.

use axum::{
    extract::{FromRequest, Request},
    response::Redirect,
};
use frontdesk_domain::Digest;
use frontdesk_runtime::{
    Owner,
    http::{ApiError, ClientAddr, read_body},
    page::Page,
};
use http::StatusCode;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{
    Problem, Typed, Viewer,
    draft::{Fields, Origin},
    once,
    problem::colleague_in,
};
use crate::Services;

const MAX_FIELDS: usize = 32;

pub struct Posted<T> {
    pub viewer: Viewer,
    pub form: T,
    /// The same for each copy of one press of a button. For [`super::once`].
    pub press: Option<Digest>,
}

impl<T: DeserializeOwned> FromRequest<Services> for Posted<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, services: &Services) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let sender = Owner::of(ClientAddr::of(&parts).map(|ClientAddr(address)| address));
        let (body, _memory) = read_body(services.runtime.memory(), sender, body).await.map_err(ApiError::from)?;
        let fields: Fields = url::form_urlencoded::parse(&body).into_owned().take(MAX_FIELDS).collect();
        let origin = Origin::of(services, &fields);
        // Without an origin, another site could have its own words shown on our page.
        if let (Some(_), Some(typed)) = (&origin, parts.extensions.get::<Typed>()) {
            typed.set_from(&fields);
        }

        // Each drawing of a form seals its origin afresh, so only a copy has the same body.
        let press = fields.contains_key("origin").then(|| Digest::of(&body));

        let session = services.identity.session(&parts, colleague_in(parts.uri.path()).unwrap_or_default()).await;
        let viewer = match (session, origin) {
            (Err(ended), Some(origin)) if ended.sign_in_url().is_some() => {
                return Err(keep(services, origin, fields, press).await);
            }
            (session, origin) => {
                let viewer = Viewer::new(services, session?, &parts);
                check(viewer, origin, fields, press).await?
            }
        };
        let form = serde_urlencoded::from_bytes(&body).map_err(|_| {
            Problem::new(StatusCode::BAD_REQUEST, "Nothing was done", "The form did not arrive whole. Open it again.")
        })?;
        Ok(Self { viewer, form, press })
    }
}

/// Lets through a form that was drawn in this very session.
async fn check(
    viewer: Viewer,
    origin: Option<Origin>,
    fields: Fields,
    press: Option<Digest>,
) -> Result<Viewer, Problem> {
    let origin = origin.filter(|origin| origin.is_of(&viewer));
    if fields.get("csrf").is_some_and(|token| viewer.session.is_csrf_token(token)) {
        if let Some(origin) = origin {
            origin.discard_draft(&viewer.services).await?;
        }
        return Ok(viewer);
    }
    // They have signed in again since, in another tab.
    if let Some(origin) = origin {
        return Err(keep(&viewer.services, origin, fields, press).await);
    }
    viewer.audit_refusal("page", "form_not_ours").await;
    let text = "This form did not come from a page that you were shown while signed in as you are now. Open it again.";
    Err(Problem::new(StatusCode::FORBIDDEN, "Nothing was done", text))
}

async fn keep(services: &Services, origin: Origin, fields: Fields, press: Option<Digest>) -> Problem {
    // A reload, after the session in which it was done.
    if let Some(press) = press
        && let Ok(Some(IgnoredAny)) = once::outcome(services, press).await
    {
        let text = "This was sent earlier, and has been done. It was not done a second time.";
        return Page::notice(StatusCode::CONFLICT, "Done already", text).link("Back to the page", origin.page).into();
    }
    match origin.keep(services, fields).await {
        Ok(Some(url)) => Problem::redirect(Redirect::to(&url)),
        Ok(None) => {
            let text = "Your session had ended, so this was not sent. Copy what you typed, and open the page again.";
            Problem::new(StatusCode::CONFLICT, "Nothing was done", text)
        }
        Err(error) => error.into(),
    }
}
