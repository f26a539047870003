//! Asking for an approval.

use std::time::Duration;

use frontdesk_domain::{
    AccessError, ApprovalId, Principal,
    request::{Answer, Approval, ApprovalState, Approvers, Escalation, Failure, FailureKind, Pause, Reminders, Wait},
};
use jiff::Timestamp;
use serde::Serialize;

use super::{Stop, Turn};
use crate::{approvals, limits};

#[derive(Default)]
pub struct ApprovalRequest {
    /// What it guards: `agent contract-risk`, `tool dms/file` or `step signoff`.
    pub subject: String,
    pub summary: String,
    pub approvers: Approvers,
    /// Whether the approvers were worked out for this request. If so, an `approve` key does not make up for their lack.
    pub is_computed: bool,
    pub expires_after: Duration,
    /// How many different people must approve. Absent is one.
    pub required: Option<usize>,
    pub remind_every: Option<Duration>,
    /// After how long it goes to whom.
    pub escalation: Option<(Duration, Approvers)>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approved {
    /// The `Principal::key` of whoever approved last.
    pub by: String,
    pub comment: Option<String>,
    /// The keys of all who approved, in order.
    pub approved_by: Vec<String>,
}

impl Turn {
    /// The approval under `key` if it was given, and otherwise a pause for it. It fails if nobody could give it.
    pub async fn approval(&self, key: &str, ask: ApprovalRequest) -> Result<Approved, Stop> {
        if let Some(Answer::Approved { by, comment, mut earlier }) = self.answer(key)? {
            earlier.push(by.clone());
            return Ok(Approved { by, comment, approved_by: earlier });
        }
        let approval = Box::pin(self.new_approval(ask)).await?;
        let url = approvals::page_url(&self.engine.runtime.snapshot().plane, &self.colleague.id, approval.id);
        let prompt = format!(
            "This is waiting for an approval: {}\n\nA message can't give it. An approver decides at {url}",
            approval.summary
        );
        let mut pause = Pause::new(key, Wait::Approval { id: approval.id }, prompt);
        pause.expire_by(approval.expires, "The approval expired before anyone decided it.");
        self.draft.lock().approval = Some(approval);
        Err(Stop::Pause(Box::new(pause)))
    }

    async fn new_approval(&self, ask: ApprovalRequest) -> Result<Approval, Stop> {
        let now = self.now();
        let after = |duration| now.saturating_add(duration).unwrap_or(Timestamp::MAX);
        let required = ask.required.unwrap_or(1);
        let mut escalation = None;
        if let Some((wait, mut approvers)) = ask.escalation {
            // Whoever may not decide at first may not decide later either.
            approvers.except.extend(ask.approvers.except.iter().cloned());
            let few = self.deciders_if_few(&approvers, required).await?;
            escalation = Some(Escalation { at: after(wait), approvers, few });
        }
        let (mut approvers, mut escalated) = (ask.approvers, None);
        let is_for_keys = !ask.is_computed && approvers.audiences.is_empty() && approvers.users.is_empty();
        if !is_for_keys && let Some(first) = self.deciders_if_few(&approvers, required).await? {
            if let Some(enough) = escalation.take_if(|escalation| escalation.few.is_none()) {
                (approvers, escalated) = (enough.approvers, Some(now));
            } else {
                let later = escalation.iter().filter_map(|escalation| escalation.few.as_ref()).flatten();
                let deciders = first.len() + later.filter(|key| !first.contains(key)).count();
                if deciders < required && (ask.is_computed || !self.has_approve_key().await?) {
                    return Err(too_few(&ask.subject, deciders, required));
                }
            }
        }
        Ok(Approval {
            id: ApprovalId { request: self.request.id, index: self.draft.lock().request.approvals.len() },
            subject: ask.subject,
            summary: ask.summary,
            approvers,
            state: ApprovalState::Pending,
            requested: now,
            expires: after(ask.expires_after),
            decision: None,
            required: ask.required,
            earlier: Vec::new(),
            reminders: ask.remind_every.map(|every| Reminders { every, next: after(every), left: limits::REMINDERS }),
            escalation,
            escalated,
            tells_requester: self.principal().user().is_some()
                && (self.colleague.approval_email.is_some() || self.colleague.approval_slack.is_some()),
        })
    }

    /// The keys of those who could decide, if they are not `enough`. Where the directory can't say, there may be enough.
    async fn deciders_if_few(&self, approvers: &Approvers, enough: usize) -> Result<Option<Vec<String>>, Stop> {
        let mut approvers = approvers.clone();
        approvers.except.push(self.principal().key());
        let few =
            self.engine.access.approvers_if_few(&self.colleague, &approvers, enough).await.map_err(directory_away)?;
        Ok(few.map(|people| people.iter().map(|person| Principal::key_of_user(&person.id)).collect()))
    }

    async fn has_approve_key(&self) -> Result<bool, Stop> {
        self.engine.access.has_approve_key(&self.colleague).await.map_err(directory_away)
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn directory_away(error: AccessError) -> Stop {
    tracing::warn!(%error, "an approval waits until its approvers can be looked up");
    Stop::Interrupted
}

fn too_few(subject: &str, deciders: usize, required: usize) -> Stop {
    let message = if deciders == 0 {
        format!(
            "Nobody could decide the approval of {subject}: each approver is missing from the directory, has no access, \
             is excluded, or is the requester."
        )
    } else {
        format!("The approval of {subject} needs {required} different people, and only {deciders} could decide it.")
    };
    Stop::StepFailed(Failure { kind: FailureKind::NoApprover, message })
}
