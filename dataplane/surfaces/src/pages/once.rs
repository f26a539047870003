//! One effect for one press of a button, however often the browser sends it and whichever replicas it reaches.
//!
//! On a second click a browser drops its first call and shows the answer to the second. So the first goes on without
//! its caller, and the second is given the first one's outcome.

use std::time::Duration;

use frontdesk_domain::Digest;
use frontdesk_engine::EngineError;
use frontdesk_store::Record;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Services;

const PURPOSE: &str = "form outcome";
/// A pod that is lost in the middle holds a press up for this long.
const CLAIMED_FOR: Duration = Duration::from_mins(1);
/// A reload sends the press again, even in a tab that was left open overnight.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);
const POLL: Duration = Duration::from_millis(100);
const MAX_POLLS: usize = 150;

/// Sealed, and absent while the action runs.
#[derive(Serialize, Deserialize)]
struct Outcome(Option<String>);

impl Record for Outcome {
    const KIND: &'static str = "form_outcome";
}

/// Runs `action`, unless a copy of `press` has. A failure is not kept, so the press can be tried again.
pub async fn run<T, E>(
    services: &Services,
    press: Option<Digest>,
    action: impl Future<Output = Result<T, E>> + Send + 'static,
) -> Result<Result<T, E>, EngineError>
where
    T: Serialize + DeserializeOwned + Send + 'static,
    E: Send + 'static,
{
    let Some(press) = press else { return Ok(action.await) };
    let services = services.clone();
    let task = tokio::spawn(async move {
        let key = press.to_string();
        while !services.records.insert(&key, &Outcome(None), Some(CLAIMED_FOR)).await? {
            if let Some(first) = outcome(&services, press).await? {
                return Ok(Ok(first));
            }
        }
        let done = action.await;
        let sealed = done.as_ref().ok().map(|value| services.runtime.snapshot().keys.seal(PURPOSE, value));
        let noted = match sealed {
            Some(sealed) => services.records.put(&key, &Outcome(Some(sealed)), Some(KEPT_FOR)).await,
            None => services.records.delete::<Outcome>(&key).await.map(drop),
        };
        if let Err(error) = noted {
            tracing::warn!(%error, "a form's outcome could not be noted");
        }
        Ok(done)
    });
    task.await.map_err(|_| EngineError::Unavailable)?
}

/// What came of `press`, once it is known. `None` if it has had no effect.
pub async fn outcome<T: DeserializeOwned>(services: &Services, press: Digest) -> Result<Option<T>, EngineError> {
    for _ in 0..MAX_POLLS {
        match services.records.get(&press.to_string()).await? {
            None => return Ok(None),
            Some(Outcome(None)) => tokio::time::sleep(POLL).await,
            Some(Outcome(Some(sealed))) => {
                let opened = services.runtime.snapshot().keys.open(PURPOSE, &sealed);
                return opened.map(Some).map_err(|_| EngineError::Unavailable);
            }
        }
    }
    Err(EngineError::Unavailable)
}
