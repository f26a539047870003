//! Reading a caller's request body within the pod's memory budget.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;

use super::{ApiError, MAX_BODY_BYTES};
use crate::{Exhausted, Owner, Permit, Quota};

/// The body itself, its decoded form, and the copies that accepting it makes.
const COPIES: usize = 6;
/// A call that reads or cancels a task is smaller than this.
const SMALL_BYTES: u64 = 2048;

#[derive(Debug)]
pub enum BodyError {
    TooLarge,
    CutShort,
    NoRoom(Exhausted),
}

/// Reads up to [`MAX_BODY_BYTES`]. Hold the permit for as long as the body, or what was decoded from it.
pub async fn read_body(memory: &Quota, owner: Owner, body: Body) -> Result<(Bytes, Permit), BodyError> {
    read_body_up_to(MAX_BODY_BYTES, memory, owner, body).await
}

/// As [`read_body`], for a route that has a limit of its own.
pub async fn read_body_up_to(
    limit: usize,
    memory: &Quota,
    owner: Owner,
    mut body: Body,
) -> Result<(Bytes, Permit), BodyError> {
    // Small bodies have a share of their own, so that a caller whose work fills theirs can still cancel it.
    let is_small = body.size_hint().upper().is_some_and(|length| length <= SMALL_BYTES);
    let owner = if is_small { Owner::of(("small bodies", owner)) } else { owner };
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX).min(limit);
    let mut kept = memory.take(owner, declared * COPIES).map(|permit| (Vec::with_capacity(declared), permit));
    let mut length = 0;
    // A refused body is still read to its end, or the client would see a broken connection in place of the refusal.
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| BodyError::CutShort)?.into_data() else { continue };
        let undeclared = (length + data.len()).saturating_sub(length.max(declared));
        length += data.len();
        if length > limit {
            return Err(BodyError::TooLarge);
        }
        kept = kept.and_then(|(mut bytes, mut permit)| {
            permit.grow(undeclared * COPIES)?;
            bytes.extend_from_slice(&data);
            Ok((bytes, permit))
        });
    }
    kept.map(|(bytes, permit)| (bytes.into(), permit)).map_err(BodyError::NoRoom)
}

/// As [`read_body`], with room to parse all of the body as JSON.
pub async fn read_body_to_parse(memory: &Quota, owner: Owner, body: Body) -> Result<(Bytes, Permit), BodyError> {
    let (bytes, mut permit) = read_body(memory, owner, body).await?;
    permit.grow(frontdesk_domain::json::parsed_size(&bytes))?;
    Ok((bytes, permit))
}

impl From<Exhausted> for BodyError {
    fn from(exhausted: Exhausted) -> Self {
        Self::NoRoom(exhausted)
    }
}

impl From<BodyError> for ApiError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooLarge => Self::too_large("the body is larger than 1 MiB"),
            BodyError::CutShort => Self::bad_request("the body was cut short, or arrived too slowly"),
            BodyError::NoRoom(Exhausted::Owner) => {
                Self::too_many("this caller has too much under way; wait for some of it to end", Duration::from_secs(1))
            }
            BodyError::NoRoom(Exhausted::Pod) => Self::unavailable("the service is overloaded; try again shortly"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_small_body_is_read_while_its_owners_share_is_full() {
        let (memory, owner) = (Quota::memory(128 << 20), Owner::of("ann"));
        let _runs = [memory.take(owner, 1 << 30).unwrap(), memory.take(owner, 1 << 30).unwrap()];
        let read = async |length| read_body_to_parse(&memory, owner, Body::from(" ".repeat(length))).await;
        assert!(read(2048).await.is_ok());
        assert!(matches!(read(2049).await, Err(BodyError::NoRoom(Exhausted::Owner))));
    }
}
