//! What a call that sends a message is answered with: its outcome, something to put before the user, or a task.

use std::time::Duration;

use frontdesk_domain::{Caller, Digest, Object, Request, RequestId, ThreadId};
use frontdesk_identity::Admitted;
use jiff::Timestamp;
use rmcp::model::{CallToolResponse, InputRequiredResult};
use serde::{Deserialize, Serialize};

use super::{
    dialog::{Dialog, Response},
    handler::{ToolError, ToolResult},
    outcome::{self, Advice},
    tasks,
    wait::{Call, call_key, send_and_wait, watch_and_wait},
};
use crate::Services;

const PURPOSE: &str = "mcp request state";
const STATE_LASTS: Duration = Duration::from_hours(24);
/// The official clients fail a call after ten rounds, and would lose the thread's id with it.
const MAX_ROUNDS: u32 = 8;

/// The `requestState` that a client sends back with the first call's arguments.
#[derive(Serialize, Deserialize)]
struct State {
    /// The caller and the arguments.
    call: Digest,
    request: RequestId,
    dialog: Dialog,
    /// The dialog's own, which it leaves out.
    #[serde(default)]
    entered: Object,
    rounds: u32,
    expires: Timestamp,
}

pub(super) async fn converse(
    services: &Services,
    admitted: &Admitted,
    thread: Option<ThreadId>,
    text: String,
    advice: &Advice,
    call: &mut Call,
) -> ToolResult {
    let (caller, now) = (&admitted.caller, || services.runtime.now());
    let modes = call.modes(caller);
    // Hashed only where it is needed, since most calls have no dialog.
    let key = (modes.form || modes.url || call.is_retry()).then(|| call_key(caller, thread, &text));
    let (request, dialog, rounds) = if call.is_retry() {
        let State { request, mut dialog, entered, rounds, expires, .. } = open(services, call, key)?;
        dialog.entered = entered;
        let request = services.engine.request(caller, request).await?;
        let response = if now() < expires {
            dialog.respond(services, caller, &request, &call.responses).await?
        } else {
            Response::Declined
        };
        let id = match response {
            Response::Declined => return Ok(plain(caller, &request, advice, call)),
            Response::Taken(id) => id,
            Response::NotTaken => request.id,
        };
        (watch_and_wait(services, admitted, id, call).await?, dialog, rounds)
    } else {
        (send_and_wait(services, admitted, thread, text, call).await?, Dialog::default(), 0)
    };

    let Some((inputs, key)) = dialog.ask(&request, modes).zip(key).filter(|_| rounds < MAX_ROUNDS) else {
        return Ok(plain(caller, &request, advice, call));
    };
    let (entered, expires) = (dialog.entered.clone(), now() + STATE_LASTS);
    let state = State { call: key, request: request.id, dialog, entered, rounds: rounds + 1, expires };
    Ok(InputRequiredResult::new(Some(inputs), Some(services.runtime.snapshot().keys.seal(PURPOSE, &state))).into())
}

/// A retry without a good state is refused. Taken for a first call, it would start a second thread.
fn open(services: &Services, call: &Call, key: Option<Digest>) -> Result<State, ToolError> {
    let state =
        call.state.as_ref().and_then(|sealed| services.runtime.snapshot().keys.open::<State>(PURPOSE, sealed).ok());
    state.filter(|state| Some(state.call) == key).ok_or_else(|| {
        ToolError::Invalid("requestState is missing or altered, or is another caller's or call's".to_owned())
    })
}

/// The answer when there is nothing to put before the user.
fn plain(caller: &Caller, request: &Request, advice: &Advice, call: &Call) -> CallToolResponse {
    if call.takes_tasks() && tasks::is_working(request) {
        CallToolResponse::Task(tasks::create(caller, request))
    } else {
        outcome::result(request, advice).into()
    }
}
