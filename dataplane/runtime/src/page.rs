//! The shell around every HTML page: one stylesheet, and the headers that keep a page safe.

use std::sync::LazyLock;

use askama::Template;
use axum::{
    Extension,
    response::{Html, IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use frontdesk_domain::Digest;
use http::{StatusCode, header};

const STYLE: &str = include_str!("../templates/page.css");
static STYLE_SOURCE: LazyLock<String> = LazyLock::new(|| hash_source(STYLE));

/// A page. Its body is an askama template, so that what users wrote is escaped.
///
/// The policy allows no `style` attribute, inline handler or outside resource.
#[derive(Clone)]
pub struct Page<T> {
    title: String,
    body: T,
    status: StatusCode,
    layout: &'static str,
    style: &'static str,
    script: &'static str,
}

impl<T: Template> Page<T> {
    /// A narrow card in the middle of the window.
    pub fn new(title: impl Into<String>, body: T) -> Self {
        Self { title: title.into(), body, status: StatusCode::OK, layout: "card", style: "", script: "" }
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// A column wide enough for reading.
    pub fn wide(self) -> Self {
        Self { layout: "card wide", ..self }
    }

    /// No frame at all: the body brings its own `header` and `main`.
    pub fn bare(self) -> Self {
        Self { layout: "", ..self }
    }

    /// More CSS, after the shared stylesheet.
    pub fn style(self, style: &'static str) -> Self {
        Self { style, ..self }
    }

    /// A module script, which may call this origin.
    pub fn script(self, script: &'static str) -> Self {
        Self { script, ..self }
    }
}

/// What has happened, and what the reader can do about it.
#[derive(Clone, Default, Template)]
#[template(path = "notice.html")]
pub struct Notice {
    heading: String,
    text: String,
    help: Option<String>,
    typed: Vec<(String, String)>,
    links: Vec<(&'static str, String)>,
}

impl Page<Notice> {
    pub fn notice(status: StatusCode, heading: &str, text: impl Into<String>) -> Self {
        Self::new(heading, Notice { heading: heading.to_owned(), text: text.into(), ..Notice::default() })
            .status(status)
    }

    /// A page in place of `response`, if that is the framework's own refusal of a path, a query, a body or a method.
    pub fn in_place_of(response: &Response) -> Option<Self> {
        let is_plain =
            response.headers().get(header::CONTENT_TYPE).is_none_or(|it| it.as_bytes().starts_with(b"text/plain"));
        let status = Some(response.status()).filter(|status| status.is_client_error() && is_plain)?;
        let (heading, text) = match status {
            StatusCode::PAYLOAD_TOO_LARGE => ("That was too long", "Nothing was sent. Go back, and shorten it."),
            StatusCode::METHOD_NOT_ALLOWED => ("Nothing was done", "This address can't be used in this way."),
            _ => ("This address can't be read", "Check that all of it was copied, with no change."),
        };
        Some(Self::notice(status, heading, text))
    }

    /// Whom to ask.
    pub fn help(mut self, help: &str) -> Self {
        self.body.help = Some(help.to_owned());
        self
    }

    /// Entries that could not be taken, each with its label, for the reader to copy.
    pub fn typed(mut self, entries: Vec<(String, String)>) -> Self {
        self.body.typed = entries;
        self
    }

    /// A way on. The first stands out.
    pub fn link(mut self, label: &'static str, url: String) -> Self {
        self.body.links.push((label, url));
        self
    }

    pub fn has_link(&self) -> bool {
        !self.body.links.is_empty()
    }

    /// A response that carries this page as an extension, so that a layer above can add to it and draw it again.
    pub fn into_amendable_response(self) -> Response {
        (Extension(self.clone()), self).into_response()
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Shell<'a> {
    title: &'a str,
    layout: &'a str,
    shared_style: &'a str,
    style: &'a str,
    script: &'a str,
    body: &'a str,
}

impl<T: Template> IntoResponse for Page<T> {
    fn into_response(self) -> Response {
        let Self { title, body, status, layout, style, script } = self;
        let shell =
            |body: String| Shell { title: &title, layout, shared_style: STYLE, style, script, body: &body }.render();
        let html = match body.render().and_then(shell) {
            Ok(html) => html,
            Err(error) => {
                tracing::error!(%error, title, "a page failed to render");
                return StatusCode::INTERNAL_SERVER_ERROR.into_response();
            }
        };
        // No form-action: Chromium applies it to the redirects after a sign-in, and so blocks the client's callback.
        let policy = format!(
            "default-src 'none'; style-src {} {}; script-src {}; connect-src 'self'; img-src data:; \
             base-uri 'none'; frame-ancestors 'none'",
            *STYLE_SOURCE,
            hash_source(style),
            if script.is_empty() { "'none'".to_owned() } else { hash_source(script) },
        );
        let headers = [
            (header::CONTENT_SECURITY_POLICY, policy.as_str()),
            (header::X_FRAME_OPTIONS, "DENY"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // Links carry tokens. Unlike no-referrer, this keeps the Origin of our own forms.
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        (status, headers, Html(html)).into_response()
    }
}

fn hash_source(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Digest::of(text).as_bytes()))
}
