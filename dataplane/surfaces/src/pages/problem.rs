//! Why a page can't be shown, as a page with a way on.

use axum::{
    Router,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use frontdesk_engine::EngineError;
use frontdesk_identity::NoSession;
use frontdesk_runtime::{
    http::ApiError,
    page::{Notice, Page},
};
use frontdesk_store::StoreError;
use http::{StatusCode, header};

use super::{Typed, words::sentence};
use crate::Services;

pub struct Problem(Box<Response>);

impl Problem {
    pub fn new(status: StatusCode, heading: &str, text: impl Into<String>) -> Self {
        Page::notice(status, heading, text).into()
    }

    pub fn not_found(text: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found", text)
    }

    pub(super) fn redirect(response: impl IntoResponse) -> Self {
        Self(Box::new(response.into_response()))
    }
}

impl From<Page<Notice>> for Problem {
    fn from(page: Page<Notice>) -> Self {
        Self(Box::new(page.into_amendable_response()))
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        let (heading, text) = match error.status {
            StatusCode::NOT_FOUND => ("Not found", sentence(&error.message)),
            StatusCode::TOO_MANY_REQUESTS => {
                ("Please wait", "You have too much under way at once. Go back, and try again shortly.".to_owned())
            }
            status if status.is_server_error() => {
                ("Not available now", "The service is busy or away. Go back, and try again shortly.".to_owned())
            }
            _ => ("That did not work", sentence(&error.message)),
        };
        Self::new(error.status, heading, text)
    }
}

impl From<EngineError> for Problem {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::NotFound => Self::not_found("There is nothing of yours here, or it is no longer kept."),
            EngineError::BadCursor => Self::new(
                StatusCode::BAD_REQUEST,
                "This address can't be read",
                "Open the list again from its first page.",
            ),
            error => ApiError::from(error).into(),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        EngineError::from(error).into()
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        tracing::error!(%error, "a page failed to render");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong", "This page could not be drawn.")
    }
}

impl From<NoSession> for Problem {
    fn from(refusal: NoSession) -> Self {
        Self::redirect(refusal)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        *self.0
    }
}

/// Gives every [`Problem`] of `router` a link to go on by and what was [`Typed`], and puts the framework's own refusals
/// into plain words.
pub fn with_a_way_on(router: Router, services: &Services) -> Router {
    router.route_layer(from_fn_with_state(services.clone(), add_way_on))
}

async fn add_way_on(State(services): State<Services>, mut request: Request, next: Next) -> Response {
    let (uri, typed) = (request.uri().clone(), Typed::default());
    request.extensions_mut().insert(typed.clone());
    let mut response = next.run(request).await;
    let Some(mut page) = response.extensions_mut().remove().or_else(|| Page::in_place_of(&response)) else {
        return response;
    };
    let snapshot = services.runtime.snapshot();
    let colleague = colleague_in(uri.path()).and_then(|id| snapshot.colleague(id));
    if let Some(help) = colleague.and_then(|it| it.login_help.as_deref()).filter(|_| response.status() == 403) {
        page = page.help(help);
    }
    if !page.has_link() {
        let home = colleague.map_or_else(|| "/console".to_owned(), |colleague| format!("/c/{}/console", colleague.id));
        page = page.link("Go to the console", snapshot.plane.url(&home));
    }
    let mut amended = page.typed(typed.entries()).into_response();
    for name in [header::ALLOW, header::RETRY_AFTER, header::SET_COOKIE] {
        amended
            .headers_mut()
            .extend(response.headers().get_all(&name).iter().map(|value| (name.clone(), value.clone())));
    }
    amended
}

/// The id of the colleague that a page's path names.
pub(super) fn colleague_in(path: &str) -> Option<&str> {
    path.strip_prefix("/c/").or_else(|| path.strip_prefix("/links/approvals/"))?.split('/').next()
}
