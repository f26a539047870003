//! What all of our own routes share: the caller's address, and the shapes of JSON errors and lists.

mod address;
mod body;
mod error;

pub use address::ClientAddr;
use axum::extract::{DefaultBodyLimit, Request};
pub use body::{BodyError, read_body, read_body_to_parse, read_body_up_to};
pub use error::{ApiError, ApiJson, ApiQuery, ErrorBody, ErrorDetail, retry_after};

/// The largest request body, unless a route sets its own limit.
pub const MAX_BODY_BYTES: usize = 1 << 20;

/// Holds the extractors that read this request's body to [`MAX_BODY_BYTES`].
pub fn limit_body(mut request: Request) -> Request {
    DefaultBodyLimit::max(MAX_BODY_BYTES).apply(&mut request);
    request
}

/// One page of a list.
#[derive(Debug, serde::Serialize, utoipa::ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// The cursor of the next page, or null at the end.
    pub next: Option<String>,
}
