//! SCIM 2.0 (RFC 7643 and 7644), through which an identity provider pushes a colleague's people.
//!
//! The `schema` says which attributes are kept. Every write is an `edit` of them along some `path`, and every read is a
//! `query` whose results are shown through a `view`. Storing them is `identity`'s work.

mod discovery;
mod edit;
mod error;
mod group_body;
mod path;
mod query;
mod schema;
mod view;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Path, Request, State},
    response::{IntoResponse, Response},
    routing::any,
};
use error::Error;
use frontdesk_domain::Object;
use frontdesk_identity::pushed::{Kind, PushError, PushedDirectory};
use frontdesk_runtime::{
    Permit,
    http::{ApiError, BodyError, read_body_to_parse, read_body_up_to},
};
use http::{StatusCode, header, request::Parts};
use query::Query;
use serde::Serialize;
use serde_json::Value;
use view::View;

use crate::Services;

pub(crate) fn routes(services: &Services) -> Router {
    Router::new().route("/c/{id}/scim/v2/{*path}", any(serve)).with_state(services.clone())
}

async fn serve(
    State(services): State<Services>,
    Path((id, path)): Path<(String, String)>,
    request: Request,
) -> Response {
    let (parts, body) = request.into_parts();
    let directory = match services.identity.admit_provider(&parts, &id).await {
        Ok(directory) => directory,
        Err(refusal) => return (refusal.headers(), Error::new(refusal.status(), refusal.to_string())).into_response(),
    };
    let base = services.runtime.snapshot().plane.url(&format!("/c/{id}/scim/v2"));
    let exchange = Exchange { services, directory, base };
    // In a task of its own, so that a change is seen through even if the provider hangs up.
    let answered = tokio::spawn(async move {
        let answer = exchange.answer(&parts, &path, body).await;
        let is_push = !parts.method.is_safe() && !path.ends_with(".search");
        if let Some(reason) = answer.as_ref().err().and_then(Error::lasting_reason).filter(|_| is_push) {
            exchange.directory.audit_refusal(&format!("{} /{path:.100}", parts.method), reason).await;
        }
        answer
    })
    .await;
    answered.unwrap_or_else(|_| Err(PushError::Busy.into())).into_response()
}

/// One call of a provider that was let in.
struct Exchange {
    services: Services,
    directory: PushedDirectory,
    /// The URL above `/Users`.
    base: String,
}

impl Exchange {
    async fn answer(&self, parts: &Parts, path: &str, body: Body) -> Result<Response, Error> {
        let (method, path) = (parts.method.as_str(), path.trim_matches('/'));
        let (endpoint, id) = path.split_once('/').map_or((path, None), |(endpoint, id)| (endpoint, Some(id)));
        let (body, _memory) = self.read(body, endpoint == "Groups" && id != Some(".search")).await?;
        let kind = match (endpoint, method, id) {
            ("Users", ..) => Kind::User,
            ("Groups", ..) => Kind::Group,
            (".search", "POST", None) => {
                return self.list(&[Kind::User, Kind::Group], &Query::of_body(&object(&body)?)?).await;
            }
            _ => return discovery::answer(&self.base, method, endpoint, id),
        };
        let query = Query::of_url(parts.uri.query().unwrap_or_default())?;
        let view = View::new(kind, &query);
        let changes = || if kind == Kind::Group { group_body::parse(&body) } else { object(&body) };
        let entry = match (method, id) {
            ("GET", None) => return self.list(&[kind], &query).await,
            ("POST", Some(".search")) => return self.list(&[kind], &Query::of_body(&object(&body)?)?).await,
            ("GET", Some(id)) => self.directory.get(kind, id).await?.ok_or(PushError::NotFound(kind))?,
            ("POST", None) | ("PUT", Some(_)) => {
                let resource = changes()?;
                self.directory.save(kind, id, |draft| edit::replace(kind, draft, &resource)).await?
            }
            ("PATCH", Some(_)) => {
                let operations = changes()?;
                let entry = self.directory.save(kind, id, |draft| edit::patch(kind, draft, &operations)).await?;
                // Otherwise each change to a large group would send all its members back.
                if kind == Kind::Group && query.attributes.is_empty() {
                    return Ok(StatusCode::NO_CONTENT.into_response());
                }
                entry
            }
            ("DELETE", Some(id)) => {
                self.directory.remove(kind, id).await?;
                return Ok(StatusCode::NO_CONTENT.into_response());
            }
            _ => return Err(Error::wrong_method(method)),
        };
        let location = [(header::LOCATION, self.location(kind, &entry.id))];
        let status = if id.is_none() { StatusCode::CREATED } else { StatusCode::OK };
        Ok((location, respond(status, &self.show(&view, vec![entry]).await?[0])).into_response())
    }

    async fn read(&self, body: Body, may_list_members: bool) -> Result<(Bytes, Permit), Error> {
        let (memory, owner) = (self.services.runtime.memory(), self.directory.owner());
        if !may_list_members {
            return Ok(read_body_to_parse(memory, owner, body).await.map_err(ApiError::from)?);
        }
        read_body_up_to(group_body::MAX_BYTES, memory, owner, body).await.map_err(|error| match error {
            BodyError::TooLarge => group_body::too_large(),
            error => ApiError::from(error).into(),
        })
    }

    fn location(&self, kind: Kind, id: &str) -> String {
        format!("{}/{}s/{id}", self.base, schema::of(kind).name)
    }
}

fn object(body: &[u8]) -> Result<Object, Error> {
    serde_json::from_slice(body).map_err(|error| Error::not_an_object(&error))
}

/// SCIM's names match in any letter case.
fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    object.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn respond(status: StatusCode, body: &impl Serialize) -> Response {
    let body = serde_json::to_vec(body).expect("a reply is plain JSON");
    (status, [(header::CONTENT_TYPE, "application/scim+json"), (header::CACHE_CONTROL, "no-store")], body)
        .into_response()
}

fn respond_with_list(resources: &[impl Serialize], total: usize, start_index: usize) -> Response {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a, T> {
        schemas: [&'static str; 1],
        total_results: usize,
        start_index: usize,
        items_per_page: usize,
        #[serde(rename = "Resources")]
        resources: &'a [T],
    }
    let schemas = ["urn:ietf:params:scim:api:messages:2.0:ListResponse"];
    respond(
        StatusCode::OK,
        &List { schemas, total_results: total, start_index, items_per_page: resources.len(), resources },
    )
}
