//! What a person entered into a task's form that was refused, kept until the client polls for the form again.

use std::time::Duration;

use frontdesk_domain::{
    Object, Request,
    catalog::{Colleague, Guardrails},
    form::{Field, FieldKind},
    request::Wait,
};
use frontdesk_engine::EngineError;
use frontdesk_store::Record;
use serde::{Deserialize, Serialize};

use crate::Services;

const PURPOSE: &str = "task entries";
const KEPT_FOR: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize)]
struct Sealed(String);

impl Record for Sealed {
    const KIND: &'static str = "mcp_task_entries";
}

pub(super) async fn keep(
    services: &Services,
    task: &str,
    colleague: &Colleague,
    request: &Request,
    entered: &Object,
) -> Result<(), EngineError> {
    let Some(Wait::Form { form, .. }) = request.state.pause().map(|pause| &pause.wait) else { return Ok(()) };
    // What a guardrail would block must never be stored, and these texts have not passed one.
    let is_guarded = colleague.guardrails != Guardrails::default();
    let may_store = |field: &&Field| !(is_guarded && matches!(field.kind, FieldKind::Text | FieldKind::Textarea));
    let entries = form.fields.iter().filter(may_store).filter_map(|field| entered.get_key_value(&field.name));
    let entries: Object = entries.map(|(name, value)| (name.clone(), value.clone())).collect();
    let sealed = Sealed(services.runtime.snapshot().keys.seal(PURPOSE, &entries));
    Ok(services.records.put(task, &sealed, Some(KEPT_FOR)).await?)
}

/// Empty once they are no longer kept.
pub(super) async fn find(services: &Services, task: &str) -> Result<Object, EngineError> {
    let stored = services.records.get(task).await?;
    Ok(stored
        .and_then(|Sealed(sealed)| services.runtime.snapshot().keys.open(PURPOSE, &sealed).ok())
        .unwrap_or_default())
}
