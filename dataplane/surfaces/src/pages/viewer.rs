//! Who is looking at a page.

use axum::{
    extract::FromRequestParts,
    response::{IntoResponse, Redirect, Response},
};
use frontdesk_domain::{Request, audit::AuditEntry, catalog::Colleague};
use frontdesk_identity::Session;
use frontdesk_runtime::Owner;
use frontdesk_store::Selection;
use http::{StatusCode, request::Parts};

use super::{Names, Problem, Typed, draft::Draft, problem::colleague_in};
use crate::Services;

/// Anyone who is signed in to the colleague in the path.
pub struct Viewer {
    pub services: Services,
    pub session: Session,
    /// The console's URL for this colleague.
    pub base: String,
    pub is_admin: bool,
    /// A form of this page that was not sent, because their session had ended.
    pub(super) draft: Option<Draft>,
    path: String,
}

impl FromRequestParts<Services> for Viewer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, services: &Services) -> Result<Self, Problem> {
        let session = services.identity.session(parts, colleague_in(parts.uri.path()).unwrap_or_default()).await?;
        let mut viewer = Self::new(services, session, parts);
        viewer.draft = Draft::find(&viewer, &parts.uri).await?;
        if let (Some(draft), Some(typed)) = (&viewer.draft, parts.extensions.get::<Typed>()) {
            typed.set_from(&draft.fields);
        }
        Ok(viewer)
    }
}

/// A [`Viewer`] who is one of the colleague's `admins`.
pub struct Admin(pub Viewer);

impl FromRequestParts<Services> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, services: &Services) -> Result<Self, Problem> {
        let viewer = Viewer::from_request_parts(parts, services).await?;
        viewer.require_admin().await?;
        Ok(Self(viewer))
    }
}

impl Viewer {
    pub(super) fn new(services: &Services, session: Session, parts: &Parts) -> Self {
        let colleague = &session.caller.colleague;
        Self {
            services: services.clone(),
            base: services.runtime.snapshot().plane.url(&format!("/c/{}/console", colleague.id)),
            is_admin: colleague.admins.include(session.user()),
            session,
            draft: None,
            path: parts.uri.path().to_owned(),
        }
    }

    pub fn colleague(&self) -> &Colleague {
        &self.session.caller.colleague
    }

    /// Their `Principal::key`.
    pub fn key(&self) -> String {
        self.session.caller.principal.key()
    }

    pub fn owner(&self) -> Owner {
        (&self.session.caller).into()
    }

    /// The stored rows of this colleague.
    pub fn selection(&self) -> Selection {
        let colleague = self.colleague();
        Selection {
            colleagues: vec![colleague.id.clone()],
            instances: vec![colleague.instance.clone()],
            ..Selection::default()
        }
    }

    /// Anyone's request to this colleague.
    pub async fn any_request(&self, id: &str) -> Result<Option<Request>, Problem> {
        let Ok(id) = id.parse() else { return Ok(None) };
        let found = self.services.engine.any_request(id).await?;
        Ok(found.filter(|request| request.instance == self.colleague().instance))
    }

    pub async fn names(&self, keys: Vec<String>) -> Result<Names, Problem> {
        Ok(Names::look_up(&self.services.identity, self.colleague(), keys).await?)
    }

    /// The URL of `path` under the console.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn go_to(&self, path: &str) -> Response {
        Redirect::to(&self.url(path)).into_response()
    }

    pub async fn require_admin(&self) -> Result<(), Problem> {
        if self.is_admin {
            return Ok(());
        }
        self.audit_refusal("page", "not_admin").await;
        let text = format!("This page is for the admins of {}, and you are not one.", self.colleague().display_name);
        Err(Problem::new(StatusCode::FORBIDDEN, "For admins only", text))
    }

    pub async fn audit_refusal(&self, action: &str, reason: &str) {
        let entry = AuditEntry::new(action).by(&self.session.caller).denied(reason);
        self.services.identity.audit_refusal(entry.with("path", format!("{:.200}", self.path))).await;
    }
}
