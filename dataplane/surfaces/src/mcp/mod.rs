//! MCP, for a person talking to a `colleague`, and for a tenant calling exposed `agents`.
//!
//! Both are sets of tools behind one rmcp `handler` and one `transport`. Work runs in the engine, so a call only
//! starts it, `wait`s for a while, and reports the `outcome`. A client that declares it may instead get a `dialog`
//! to put before its user, or one of the `tasks`; `reply` chooses.

mod agents;
mod colleague;
mod definition;
mod dialog;
mod elicit;
mod field_order;
mod handler;
mod outcome;
mod reply;
mod task_entries;
mod tasks;
mod transport;
mod wait;

use std::time::Duration;

use axum::{
    Router,
    extract::{Path, Request, State},
    response::Response,
    routing::any,
};
use frontdesk_domain::catalog::KeyScope;
use frontdesk_identity::Resource;
use http::request::Parts;

use crate::Services;

/// The longest silence on a connection, well below any proxy's idle timeout.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(crate) fn routes(services: &Services) -> Router {
    // Each spelling is served as it is: clients do not carry a token or a body through a redirect.
    let router = ["", "/"].into_iter().fold(Router::new(), |router, slash| {
        router
            .route(&format!("/mcp{slash}"), any(of_token))
            .route(&format!("/c/{{id}}/mcp{slash}"), any(of_path))
            .route(&format!("/v1/mcp{slash}"), any(of_key))
    });
    services.identity.cross_origin(router.with_state(services.clone()))
}

async fn of_token(State(services): State<Services>, request: Request) -> Response {
    converse(&services, Resource::Mcp, request).await
}

async fn of_path(State(services): State<Services>, Path(id): Path<String>, request: Request) -> Response {
    converse(&services, Resource::ColleagueMcp(&id), request).await
}

async fn converse(services: &Services, resource: Resource<'_>, request: Request) -> Response {
    transport::serve(services.runtime.memory(), request, |parts: Parts| async move {
        let admitted = services.identity.admit_user(&parts, resource).await?;
        Ok(colleague::Conversation { services: services.clone(), admitted })
    })
    .await
}

async fn of_key(State(services): State<Services>, request: Request) -> Response {
    let services = &services;
    transport::serve(services.runtime.memory(), request, |parts: Parts| async move {
        let holder = services.identity.admit_key(&parts, KeyScope::Invoke).await?;
        Ok(agents::Agents { services: services.clone(), holder })
    })
    .await
}
