//! SCIM's error response (RFC 7644, section 3.12).

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use frontdesk_engine::EngineError;
use frontdesk_identity::pushed::PushError;
use frontdesk_runtime::http::{ApiError, retry_after};
use frontdesk_store::StoreError;
use http::{StatusCode, header::RETRY_AFTER};
use serde_json::json;

#[derive(Debug)]
pub(super) struct Error {
    status: StatusCode,
    scim_type: Option<&'static str>,
    detail: String,
    retry_after: Option<Duration>,
}

impl Error {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, scim_type: None, detail: detail.into(), retry_after: None }
    }

    pub fn bad(scim_type: &'static str, detail: impl Into<String>) -> Self {
        Self { scim_type: Some(scim_type), ..Self::new(StatusCode::BAD_REQUEST, detail) }
    }

    pub fn not_an_object(error: &serde_json::Error) -> Self {
        if error.is_data() {
            Self::bad("invalidSyntax", "the body, or one of its operations, is not a JSON object")
        } else {
            Self::bad("invalidSyntax", format!("the body is not JSON: {error}"))
        }
    }

    /// Its reason in the audit record, if sending the same again would be no use.
    pub fn lasting_reason(&self) -> Option<&'static str> {
        match self.status {
            StatusCode::BAD_REQUEST => Some("invalid"),
            StatusCode::NOT_FOUND => Some("not_found"),
            StatusCode::CONFLICT => Some("name_taken"),
            StatusCode::PAYLOAD_TOO_LARGE => Some("too_large"),
            _ => None,
        }
    }

    pub fn wrong_method(method: &str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self { retry_after: error.retry_after, ..Self::new(error.status, error.message) }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        ApiError::from(EngineError::from(error)).into()
    }
}

impl From<PushError> for Error {
    fn from(error: PushError) -> Self {
        let detail = error.to_string();
        match error {
            PushError::NotFound(_) => Self::new(StatusCode::NOT_FOUND, detail),
            PushError::Taken(..) => Self { status: StatusCode::CONFLICT, ..Self::bad("uniqueness", detail) },
            PushError::OverLimit(_) => Self::bad("invalidValue", detail),
            PushError::Busy => ApiError::too_many(detail, Duration::from_secs(1)).into(),
            PushError::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let schemas = ["urn:ietf:params:scim:api:messages:2.0:Error"];
        let mut body = json!({"schemas": schemas, "status": self.status.as_str(), "detail": self.detail});
        if let Some(scim_type) = self.scim_type {
            body["scimType"] = scim_type.into();
        }
        let wait = self.retry_after.map(|wait| [(RETRY_AFTER, retry_after(wait))]);
        (wait, super::respond(self.status, &body)).into_response()
    }
}
