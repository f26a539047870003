//! Audit entries as lines of the log, for a SIEM to collect.

use frontdesk_domain::{ColleagueId, audit::AuditEntry};

/// For an entry that is committed. Texts go in as fields, which every log format escapes.
pub(crate) fn write(entry: &AuditEntry) {
    tracing::info!(
        target: "frontdesk::audit",
        action = entry.action.as_str(),
        outcome = <&str>::from(entry.outcome),
        reason = entry.reason.as_deref(),
        colleague = entry.colleague.as_ref().map(ColleagueId::as_str),
        caller = entry.caller.as_deref(),
        client = entry.client.as_deref(),
        address = entry.address.map(tracing::field::display),
        request = entry.request.map(tracing::field::display),
        detail = (!entry.detail.is_empty()).then(|| serde_json::json!(entry.detail).to_string()),
        "audit"
    );
}
