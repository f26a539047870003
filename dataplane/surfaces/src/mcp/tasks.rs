//! MCP's tasks extension. A task is a view of a request, so it is as durable as that, and has the same owner.

use std::{fmt, time::Duration};

use frontdesk_domain::{Caller, Request, RequestId, request::State};
use frontdesk_engine::EngineError;
use frontdesk_store::Record;
use jiff::Timestamp;
use rmcp::model::{CreateTaskResult, DetailedTask, InputResponses, Task, TaskPayload, TaskStatus};
use serde::{Deserialize, Serialize};

use super::{
    dialog::{Dialog, Modes, Response},
    handler::{ToolError, Tools},
    outcome::{self, Advice},
    task_entries,
    wait::Call,
};
use crate::{Services, time::Time};

const POLL_RUNNING_MS: u64 = 1000;
const POLL_PAUSED_MS: u64 = 5000;
/// How much longer than an ended request a task's notes are kept, since their request may go on.
const NOTES_OUTLAST: Duration = Duration::from_hours(400 * 24);

/// A task ends when it leaves a question to the conversation, and its request may then become a task again. The
/// version tells those apart.
struct TaskId<'a> {
    request: RequestId,
    version: u64,
    agent: Option<&'a str>,
}

impl<'a> TaskId<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.splitn(3, '~');
        Some(Self { request: parts.next()?.parse().ok()?, version: parts.next()?.parse().ok()?, agent: parts.next() })
    }
}

impl fmt::Display for TaskId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}~{}", self.request, self.version)?;
        self.agent.map_or(Ok(()), |agent| write!(f, "~{agent}"))
    }
}

/// What the request does not say of its task. Most tasks have none, and it holds nothing that a person entered.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    dialog: Dialog,
    /// The request that the task follows since an answer changed the subject.
    moved_to: Option<RequestId>,
    /// Whether it has completed with a request that still waits for the user.
    is_over: bool,
}

impl Record for Notes {
    const KIND: &'static str = "mcp_task";
}

/// Whether the request goes on without its sender.
pub(super) fn is_working(request: &Request) -> bool {
    !request.state.is_ended() && !request.takes_message()
}

pub(super) fn create(caller: &Caller, request: &Request) -> CreateTaskResult {
    let agent = caller.agent.as_ref().map(frontdesk_domain::AgentId::as_str);
    CreateTaskResult::new(describe(
        TaskId { request: request.id, version: request.version, agent }.to_string(),
        request.created,
        request,
    ))
}

fn describe(id: String, created: Timestamp, request: &Request) -> Task {
    let mut task = Task::new(id, TaskStatus::Working, Time(created).to_string(), Time(request.updated).to_string());
    task.poll_interval_ms = Some(if request.state.pause().is_some() { POLL_PAUSED_MS } else { POLL_RUNNING_MS });
    task.status_message = match &request.state {
        State::Paused(pause) if request.pending_approval().is_some() => Some(pause.prompt.clone()),
        State::Canceled => request.cancel_reply.clone(),
        _ => None,
    };
    task
}

/// A task that its owner has named.
pub(super) struct OwnTask<'a> {
    services: &'a Services,
    advice: &'a Advice,
    caller: Caller,
    id: String,
    /// When its first request was made.
    created: Timestamp,
    request: Request,
    notes: Notes,
    notes_version: Option<u64>,
}

impl<'a> OwnTask<'a> {
    pub async fn find<T: Tools>(tools: &'a T, id: &str) -> Result<Self, ToolError> {
        let unknown = || ToolError::Invalid("you have no task with this id".to_owned());
        let or_unknown = |error| if let EngineError::NotFound = error { unknown() } else { error.into() };
        let (services, id) = (tools.services(), TaskId::parse(id).ok_or_else(unknown)?);
        let caller = tools.caller_at(id.agent).await?.ok_or_else(unknown)?;
        let mut request = services.engine.request(&caller, id.request).await.map_err(or_unknown)?;
        if id.version > request.version {
            return Err(unknown());
        }
        let (id, created) = (id.to_string(), request.created);
        let stored = services.records.get_versioned::<Notes>(&id).await.map_err(EngineError::from)?;
        let (mut notes, notes_version) = stored.map(|stored| (stored.value, Some(stored.version))).unwrap_or_default();
        if let Some(next) = notes.moved_to {
            request = services.engine.request(&caller, next).await.map_err(or_unknown)?;
        }
        if notes.dialog.is_repeating(&request) {
            notes.dialog.entered = task_entries::find(services, &id).await?;
        }
        Ok(Self { services, advice: T::ADVICE, caller, id, created, request, notes, notes_version })
    }

    pub async fn get(mut self, call: &Call) -> Result<DetailedTask, ToolError> {
        let payload = self.payload(call.modes(&self.caller)).await?;
        let mut task = describe(self.id, self.created, &self.request);
        // Retention counts from the request's end, so until then there is no limit.
        if self.request.state.is_ended() {
            let took = self.request.updated.duration_since(self.created).unsigned_abs();
            task.ttl_ms = took
                .saturating_add(self.services.runtime.snapshot().plane.retention.requests)
                .as_millis()
                .try_into()
                .ok();
        }
        Ok(DetailedTask::new(task, payload))
    }

    async fn payload(&mut self, modes: Modes) -> Result<TaskPayload, ToolError> {
        if !self.notes.is_over {
            if self.request.state == State::Canceled {
                return Ok(TaskPayload::Cancelled);
            }
            if is_working(&self.request) {
                return Ok(TaskPayload::Working);
            }
            if let Some(input_requests) = self.notes.dialog.ask(&self.request, modes) {
                return Ok(TaskPayload::InputRequired { input_requests });
            }
            if !self.request.state.is_ended() {
                self.notes.is_over = true;
                self.save().await?;
            }
        }
        // A request that failed is a result with `isError`. A failed task would be a fault of the protocol.
        let result = serde_json::to_value(outcome::result(&self.request, self.advice)).and_then(serde_json::from_value);
        Ok(TaskPayload::Completed { result: result.expect("a tool's result is a JSON object") })
    }

    pub async fn update(mut self, responses: &InputResponses) -> Result<(), ToolError> {
        if self.notes.is_over {
            return Ok(());
        }
        let before = self.notes.dialog.clone();
        match self.notes.dialog.respond(self.services, &self.caller, &self.request, responses).await? {
            Response::Declined => self.notes.is_over = true,
            Response::Taken(next) if next != self.request.id => self.notes.moved_to = Some(next),
            Response::Taken(_) | Response::NotTaken if self.notes.dialog == before => return Ok(()),
            Response::Taken(_) => {}
            Response::NotTaken => {
                let dialog = &mut self.notes.dialog;
                task_entries::keep(self.services, &self.id, &self.caller.colleague, &self.request, dialog).await?;
            }
        }
        self.save().await
    }

    pub async fn cancel(self) -> Result<(), ToolError> {
        if self.notes.is_over {
            return Ok(());
        }
        match self.services.engine.cancel(&self.caller, self.request.id).await {
            Ok(_) | Err(EngineError::Ended(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Of two calls at once the first counts, unless the second ends the task.
    async fn save(&self) -> Result<(), ToolError> {
        let (records, retention) = (&self.services.records, self.services.runtime.snapshot().plane.retention);
        let ttl = Some(retention.requests.saturating_add(NOTES_OUTLAST));
        let saved = match self.notes_version {
            _ if self.notes.is_over => records.put(&self.id, &self.notes, ttl).await,
            Some(version) => records.swap(&self.id, version, &self.notes, ttl).await.map(drop),
            None => records.insert(&self.id, &self.notes, ttl).await.map(drop),
        };
        Ok(saved.map_err(EngineError::from)?)
    }
}
