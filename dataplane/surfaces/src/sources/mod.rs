//! The page behind a source link: the article, opened at the quoted passage.

pub(crate) mod markdown;

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::get,
};
use frontdesk_agents::knowledge::{self, SourceLink};
use frontdesk_domain::{
    AccessError, Caller, Principal,
    audit::AuditEntry,
    catalog::{Article, Colleague},
    request::Target,
};
use frontdesk_runtime::{http::ClientAddr, page::Page};
use http::StatusCode;

use crate::{
    Services,
    pages::{Problem, with_a_way_on},
};

pub(crate) fn routes(services: &Services) -> Router {
    with_a_way_on(Router::new().route("/sources/{token}", get(open)).with_state(services.clone()), services)
}

enum Unopened {
    Link,
    Gone,
    /// With the audit record's reason code, and the colleague's `login.help`.
    Denied(&'static str, Option<String>),
    Unavailable,
}

impl IntoResponse for Unopened {
    fn into_response(self) -> Response {
        let (status, heading, text) = match self {
            Self::Link => (
                StatusCode::NOT_FOUND,
                "This link no longer works",
                "It has expired, or was not copied whole. Ask your question again for a new one.",
            ),
            Self::Gone => (StatusCode::NOT_FOUND, "This article is gone", "It was removed after the answer was given."),
            Self::Denied(_, help) => {
                let text = "The person whom this link was made for may no longer read it.";
                let page = Page::notice(StatusCode::FORBIDDEN, "No access", text);
                return Problem::from(help.as_deref().into_iter().fold(page, Page::help)).into_response();
            }
            Self::Unavailable => {
                (StatusCode::SERVICE_UNAVAILABLE, "Try again shortly", "Your access can't be checked right now.")
            }
        };
        Problem::new(status, heading, text).into_response()
    }
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<p class="origin">{{ colleague }}
{%- if let Some(url) = original %} · <a href="{{ url }}">Open the original</a>{% endif %}</p>
{% if !audiences.is_empty() %}<p class="warning">This article is only for {{ audiences.join(", ") }}. Anyone who has this link can read it without signing in, until the link expires, so don’t pass it on.</p>{% endif %}
{% if changed %}<p role="status"><strong>The passage that was quoted has changed since.</strong></p>{% endif %}
<article class="rendered">{% if let Some(title) = title %}<h1>{{ title }}</h1>{% endif %}{{ html|safe }}</article>"#
)]
struct ArticlePage<'a> {
    colleague: &'a str,
    original: Option<&'a url::Url>,
    audiences: &'a [String],
    changed: bool,
    /// Absent if the body opens with its own.
    title: Option<&'a str>,
    html: String,
}

/// An article, and the narrowest audiences that it is kept to: its own, its source's or its agent's.
struct Found {
    article: Article,
    audiences: Vec<String>,
}

async fn open(
    State(services): State<Services>,
    ClientAddr(address): ClientAddr,
    Path(token): Path<String>,
) -> Result<Response, Unopened> {
    let snapshot = services.runtime.snapshot();
    let link = SourceLink::open(&snapshot.keys, &token, services.runtime.now()).ok_or(Unopened::Link)?;
    let request =
        services.engine.any_request(link.request).await.map_err(|_| Unopened::Unavailable)?.ok_or(Unopened::Link)?;
    let colleague = snapshot.instance(&request.colleague, &request.instance).ok_or(Unopened::Link)?;
    let reader = Caller {
        colleague: colleague.clone(),
        principal: request.principal,
        agent: None,
        client: None,
        address: Some(address),
    };

    let found = find(&services, &reader, &request.target, &link).await;
    let entry = AuditEntry { request: Some(request.id), ..AuditEntry::new("source.opened").by(&reader) };
    let entry = match &found {
        Ok(found) => entry.with("article", found.article.id.as_str()),
        Err(Unopened::Denied(reason, _)) => entry.denied(reason),
        Err(_) => return found.map(|found| page(colleague, &found, &link)),
    };
    services.engine.audit(entry).await.map_err(|_| Unopened::Unavailable)?;
    Ok(page(colleague, &found?, &link))
}

/// The article, if the reader could be quoted from it today.
async fn find(services: &Services, reader: &Caller, asked: &Target, link: &SourceLink) -> Result<Found, Unopened> {
    let denied = |reason| Unopened::Denied(reason, reader.colleague.login_help.clone());
    if !reader.colleague.is_on() {
        return Err(denied("colleague_off"));
    }
    let principal =
        services.identity.recheck(&reader.colleague, &reader.principal).await.map_err(|error| match error {
            AccessError::Denied(reason) => denied(reason),
            AccessError::Unavailable(_) => Unopened::Unavailable,
        })?;
    if let (Principal::Tenant { tenant, .. }, Target::Agent(id)) = (&principal, asked) {
        let exposure = reader.colleague.agent(id.as_str()).and_then(|agent| agent.exposure.as_ref());
        if !exposure.is_some_and(|exposure| exposure.admits(tenant)) {
            return Err(denied("caller_not_allowed"));
        }
    }
    let agent = reader.colleague.agent(link.agent.as_str()).ok_or(Unopened::Gone)?;
    let found = link.article(&services.records, &reader.colleague, agent).await.map_err(|_| Unopened::Unavailable)?;
    let (article, source_audiences) = found.ok_or(Unopened::Gone)?;
    let open = principal.may_see(&agent.audiences)
        && knowledge::is_open_to(&principal, source_audiences)
        && knowledge::may_read(&principal, &article);
    let audiences = [&article.audiences[..], source_audiences, &agent.audiences].into_iter().find(|it| !it.is_empty());
    let audiences = audiences.unwrap_or_default().to_vec();
    if open { Ok(Found { article, audiences }) } else { Err(denied("not_in_audience")) }
}

fn page(colleague: &Colleague, Found { article, audiences }: &Found, link: &SourceLink) -> Response {
    let passages = knowledge::passages(&article.body);
    let quoted = passages.iter().find(|passage| passage.fingerprint(&article.body) == link.passage);
    let html = markdown::render_pages(&article.body, &article.pages, quoted.map(|passage| &passage.range));
    let body = ArticlePage {
        colleague: &colleague.display_name,
        original: article.url.as_ref().filter(|url| matches!(url.scheme(), "http" | "https")),
        audiences,
        changed: quoted.is_none(),
        title: (!html.starts_with("<h1>")).then_some(&article.title),
        html,
    };
    Page::new(&article.title, body).wide().style(include_str!("article.css")).into_response()
}
