//! What a person entered into a task's form that was refused, kept until the client polls for the form again.

use std::{collections::BTreeMap, time::Duration};

use frontdesk_domain::{
    Object, Request,
    catalog::{Colleague, Guardrails},
    form::{Field, FieldKind},
    request::Wait,
};
use frontdesk_engine::EngineError;
use frontdesk_store::Record;
use serde::{Deserialize, Serialize};

use super::dialog::Dialog;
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
    dialog: &mut Dialog,
) -> Result<(), EngineError> {
    let Some(Wait::Form { form, .. }) = request.state.pause().map(|pause| &pause.wait) else { return Ok(()) };
    // What a guardrail would block must never be stored, and free text has not passed one. A refused entry may be any text.
    if colleague.guardrails != Guardrails::default() {
        let refused = form.validate(&dialog.entered, &BTreeMap::new()).err().unwrap_or_default();
        let is_free_text = |field: &&Field| {
            let is_filled = dialog.entered.get(&field.name).is_some_and(|entry| entry != "");
            is_filled
                && (matches!(field.kind, FieldKind::Text | FieldKind::Textarea) || refused.contains_key(&field.name))
        };
        let withheld: Vec<_> = form.fields.iter().filter(is_free_text).collect();
        dialog.withhold(&withheld);
    }
    let sealed = Sealed(services.runtime.snapshot().keys.seal(PURPOSE, &dialog.entered));
    Ok(services.records.put(task, &sealed, Some(KEPT_FOR)).await?)
}

/// Empty once they are no longer kept.
pub(super) async fn find(services: &Services, task: &str) -> Result<Object, EngineError> {
    let stored = services.records.get(task).await?;
    Ok(stored
        .and_then(|Sealed(sealed)| services.runtime.snapshot().keys.open(PURPOSE, &sealed).ok())
        .unwrap_or_default())
}
