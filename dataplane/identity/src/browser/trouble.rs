//! What a person is told when signing in can't go on.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use frontdesk_domain::catalog::{Colleague, Plane};
use frontdesk_runtime::{
    http::retry_after,
    page::{Notice, Page},
};
use frontdesk_store::StoreError;
use http::{StatusCode, header};

use super::session;
use crate::denial::{Denial, Rejection};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("no colleague has this address")]
    UnknownColleague,
    #[error("this sign-in has run out, or is already finished. Go back to where you began, and start again")]
    Expired,
    #[error("this did not come from a page that this browser was shown. Allow cookies for this site, and start again")]
    Forged,
    #[error("there are too many sign-ins at the moment. Try again shortly")]
    TooMany(Duration),
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

impl From<Denial> for Trouble {
    fn from(denial: Denial) -> Self {
        Self::Rejected(denial.into())
    }
}

impl From<StoreError> for Trouble {
    fn from(error: StoreError) -> Self {
        Self::Rejected(error.into())
    }
}

impl Trouble {
    /// Its page, with the colleague's help and a way on. `return_to` is the page that the person was after.
    pub(super) fn explain(&self, plane: &Plane, colleague: Option<&Colleague>, return_to: Option<&str>) -> Response {
        let Some(colleague) = colleague else {
            return self.respond(self.page().link("Go to the console", plane.url("/console")));
        };
        let mut page = self.page();
        if matches!(self, Self::Rejected(_) | Self::Forged) {
            page = page.help(colleague.login_help.as_deref().unwrap_or(DEFAULT_HELP));
        }
        let Some(path) = return_to else { return self.respond(page) };
        let sign_in = session::sign_in_url(plane, colleague, path);
        let respond = |page: Page<Notice>| self.respond(page.link("Choose a colleague", plane.url("/console")));
        match self {
            // Another account would not help.
            Self::Rejected(Rejection::Denied(
                Denial::ColleagueOff | Denial::ColleagueSuspended | Denial::ColleagueBroken,
            )) => respond(page.link("Try again", plane.url(path))),
            Self::Rejected(Rejection::Denied(_)) => {
                session::forget_account(plane, colleague, respond(page.link("Sign in with another account", sign_in)))
            }
            _ => respond(page.link("Sign in again", sign_in)),
        }
    }

    fn page(&self) -> Page<Notice> {
        let (status, heading) = match self {
            Self::UnknownColleague => (StatusCode::NOT_FOUND, "Not found"),
            Self::Expired => (StatusCode::BAD_REQUEST, "Start again"),
            Self::Forged => (StatusCode::FORBIDDEN, "Start again"),
            Self::TooMany(_) => (StatusCode::TOO_MANY_REQUESTS, "Please wait"),
            Self::Rejected(Rejection::Denied(denial)) => {
                return Page::notice(StatusCode::FORBIDDEN, "No access", to_the_person(*denial));
            }
            Self::Rejected(Rejection::Unavailable(_)) => (StatusCode::SERVICE_UNAVAILABLE, "Sign-in is unavailable"),
        };
        Page::notice(status, heading, sentence(self))
    }

    fn respond(&self, page: Page<Notice>) -> Response {
        let wait =
            if let Self::TooMany(wait) = self { Some([(header::RETRY_AFTER, retry_after(*wait))]) } else { None };
        (wait, page.into_amendable_response()).into_response()
    }
}

const DEFAULT_HELP: &str = "If you think that this is a mistake, ask whoever runs this service.";

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        self.respond(self.page())
    }
}

/// A denial's own text is written for a client's developer, and speaks of "the person".
fn to_the_person(denial: Denial) -> String {
    let text = match denial {
        Denial::ColleagueOff => "This colleague is switched off.",
        Denial::ColleagueSuspended => "This colleague is suspended for now. Your requests are kept, and will go on.",
        Denial::ColleagueBroken => "This colleague is out of order until its configuration is repaired.",
        Denial::AddressNotAllowed => "You can't sign in from this network. Try from your company's network.",
        Denial::NotInDirectory => "You signed in, but your account is not in this colleague's directory.",
        Denial::AmbiguousMatch => "The directory has several people who match your account.",
        Denial::UserTerminated | Denial::UserDeleted => "The directory says that your account is no longer active.",
        Denial::IdentityChanged | Denial::SignInChanged => "Your account has changed since you signed in.",
        Denial::IdentifierMissing => "Your sign-in did not say who you are in a way that this colleague can look up.",
        Denial::EmailDomainNotAllowed => "Your email address is at a domain that this colleague does not serve.",
        Denial::EmailUnverified => "Your email address has not been verified. Verify it, and sign in again.",
        Denial::GroupsOverage => "You are in too many groups for your sign-in to list, so your access is unknown.",
        Denial::GroupsUnreadable | Denial::GroupsMissing => {
            "Your sign-in did not list your groups in a way that can be read, so your access is unknown."
        }
        Denial::RuleDenied => "Your account is not among those that may use this colleague.",
        Denial::RuleFailed => "Your access could not be worked out from your account's details.",
        Denial::ProviderRefused | Denial::IdTokenInvalid => "Your company's sign-in did not confirm who you are.",
        other => return sentence(&other),
    };
    text.to_owned()
}

/// An error's text as a sentence of its own.
pub(crate) fn sentence(error: &impl std::fmt::Display) -> String {
    let mut text = format!("{error}.");
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
