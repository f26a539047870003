//! A form that a signed-in person has sent from one of our pages.

use axum::{
    extract::{FromRequest, Request},
    response::Redirect,
};
use frontdesk_domain::Digest;
use frontdesk_runtime::{
    Owner,
    http::{ApiError, ClientAddr, read_body},
};
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::{
    Problem, Typed, Viewer,
    draft::{Fields, Origin},
    problem::colleague_in,
};
use crate::Services;

const MAX_FIELDS: usize = 32;
/// The fields of our forms that a person types into, with their labels.
const TYPED_FIELDS: [(&str, &str); 6] = [
    ("message", "Message"),
    ("comment", "Comment"),
    ("tenant", "Tenant"),
    ("name", "Label"),
    ("days", "Days valid"),
    ("rate", "Calls a minute"),
];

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
            typed.set(typed_in(&fields));
        }

        let session = services.identity.session(&parts, colleague_in(parts.uri.path()).unwrap_or_default()).await;
        let viewer = match (session, origin) {
            (Err(ended), Some(origin)) if ended.sign_in_url().is_some() => {
                return Err(keep(services, origin, fields).await);
            }
            (session, origin) => {
                let viewer = Viewer::new(services, session?, &parts);
                check(viewer, origin, fields).await?
            }
        };
        let form = serde_urlencoded::from_bytes(&body).map_err(|_| {
            Problem::new(StatusCode::BAD_REQUEST, "Nothing was done", "The form did not arrive whole. Open it again.")
        })?;
        // Each drawing of a form seals its origin afresh, so only a copy has the same body.
        let is_drawn = url::form_urlencoded::parse(&body).any(|(name, _)| name == "origin");
        Ok(Self { viewer, form, press: is_drawn.then(|| Digest::of(&body)) })
    }
}

fn typed_in(fields: &Fields) -> Vec<(String, String)> {
    let entries = TYPED_FIELDS.iter().filter_map(|&(name, label)| Some((label.to_owned(), fields.get(name)?.clone())));
    entries.filter(|(_, text)| !text.trim().is_empty()).collect()
}

/// Lets through a form that was drawn in this very session.
async fn check(viewer: Viewer, origin: Option<Origin>, fields: Fields) -> Result<Viewer, Problem> {
    let origin = origin.filter(|origin| origin.is_of(&viewer));
    if fields.get("csrf").is_some_and(|token| viewer.session.is_csrf_token(token)) {
        if let Some(origin) = origin {
            origin.discard_draft(&viewer.services).await?;
        }
        return Ok(viewer);
    }
    // They have signed in again since, in another tab.
    if let Some(origin) = origin {
        return Err(keep(&viewer.services, origin, fields).await);
    }
    viewer.audit_refusal("page", "form_not_ours").await;
    let text = "This form did not come from a page that you were shown while signed in as you are now. Open it again.";
    Err(Problem::new(StatusCode::FORBIDDEN, "Nothing was done", text))
}

async fn keep(services: &Services, origin: Origin, fields: Fields) -> Problem {
    match origin.keep(services, fields).await {
        Ok(Some(url)) => Problem::redirect(Redirect::to(&url)),
        Ok(None) => {
            let text = "Your session had ended, so this was not sent. Copy what you typed, and open the page again.";
            Problem::new(StatusCode::CONFLICT, "Nothing was done", text)
        }
        Err(error) => error.into(),
    }
}
