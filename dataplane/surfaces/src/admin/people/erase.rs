//! Erases one person, in an order that lets a repeat finish whatever a failure left.

use std::{collections::BTreeSet, time::Duration};

use frontdesk_domain::{RequestId, audit::AuditEntry, crypto::random_id};
use frontdesk_engine::EngineError;
use frontdesk_runtime::http::ApiError;
use frontdesk_store::{Record, personal::MENTION_LISTS};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Fault, export,
    pages::Pages,
    subject::{Provisioned, SIGN_INS, Subject},
};
use crate::pages::discard_drafts_of;

/// A pod trusts what it has read of a token for a second.
const TOKENS_LAST_FOR: Duration = Duration::from_millis(1100);
const MAX_WAITING_LISTED: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// Their directory id.
    id: String,
    /// What stands for them in other people's requests, and in the audit entry of this erasure.
    pseudonym: String,
    counts: Counts,
    /// Up to 100 open requests of other people, which still hold their decisions. Repeat the call once those have ended.
    waiting_for: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = ErasedCounts)]
struct Counts {
    /// Of their requests, those that were open.
    canceled: usize,
    requests: usize,
    files: usize,
    /// Sessions, authorization codes and families of tokens.
    sign_ins: usize,
    accounts: usize,
    audit_entries: usize,
    usage_rows: usize,
    user_records: usize,
    /// Other people's requests in which the pseudonym now stands.
    pseudonymized_requests: usize,
    pseudonymized_audit_entries: usize,
    /// Other people's requests that are left as they are, since they are open.
    waiting: usize,
}

/// Only its key is needed.
#[derive(Serialize, Deserialize)]
struct Connection {}

impl Record for Connection {
    const KIND: &'static str = "connection";
}

struct Erasure {
    subject: Subject,
    pseudonym: String,
    counts: Counts,
    waiting_for: BTreeSet<RequestId>,
}

pub async fn run(subject: Subject) -> Result<Erased, Fault> {
    let pseudonym = format!("erased:{}", random_id());
    let entry = |action| AuditEntry::new(action).by(&subject.admin()).with("person", pseudonym.as_str());
    let (begun, ended) = (entry("person.erase"), entry("person.erased"));
    let engine = subject.services.engine.clone();
    // What can't be recorded must not happen.
    engine.audit(begun).await?;
    let mut erasure = Erasure { subject, pseudonym, counts: Counts::default(), waiting_for: BTreeSet::new() };
    let outcome = erasure.erase().await;

    let Erasure { subject, pseudonym, counts, waiting_for } = erasure;
    let ended = ended.with("counts", serde_json::json!(counts));
    engine.audit(if outcome.is_ok() { ended } else { ended.failed("unfinished") }).await?;
    let waiting_for = waiting_for.iter().take(MAX_WAITING_LISTED).map(ToString::to_string).collect();
    outcome.map(|()| Erased { id: subject.id, pseudonym, counts, waiting_for })
}

impl Erasure {
    async fn erase(&mut self) -> Result<(), Fault> {
        self.end_sign_ins().await?;
        tokio::time::sleep(TOKENS_LAST_FOR).await;
        // A sign-in that was under way has had time to finish.
        self.end_sign_ins().await?;
        // Undoing a step may need their accounts and their record, so nothing more goes until all work has ended.
        self.cancel_requests().await?;
        self.delete_requests().await?;
        self.delete_accounts().await?;
        let Subject { services, colleague, stored, .. } = &self.subject;
        discard_drafts_of(services, &colleague.instance, stored.caller()).await?;
        self.pseudonymize_requests().await?;
        self.erase_own_audit().await?;
        self.erase_audit_about_them().await?;
        self.delete_failed_notices().await?;
        self.counts.usage_rows = self.subject.stored.delete_usage().await?;
        // Last, since a repeat finds them by the address in it.
        let key = [self.subject.user_key()];
        self.counts.user_records = self.subject.stored.delete_records(Provisioned::KIND, &key).await?;
        let Subject { services, colleague, id, .. } = &self.subject;
        self.counts.user_records += usize::from(services.identity.erase_pushed_person(colleague, id).await?);
        Ok(())
    }

    async fn end_sign_ins(&mut self) -> Result<(), Fault> {
        for kind in SIGN_INS {
            let mut pages = Pages::new();
            while let Some(paging) = pages.ahead() {
                let records = pages.turn(self.subject.sign_ins(kind, &paging).await?);
                let keys: Vec<_> = records.into_iter().map(|record| record.key).collect();
                self.counts.sign_ins += self.subject.stored.delete_records(kind, &keys).await?;
            }
        }
        Ok(())
    }

    async fn cancel_requests(&mut self) -> Result<(), Fault> {
        let (engine, admin, mut pages) = (&self.subject.services.engine, self.subject.admin(), Pages::new());
        while let Some(paging) = pages.ahead() {
            for listed in pages.turn(self.subject.stored.requests(&paging).await?) {
                let open = if listed.is_open { engine.any_request(listed.id).await? } else { None };
                let Some(request) = open else { continue };
                match engine.cancel_any(&admin, request).await {
                    Ok(_) => self.counts.canceled += 1,
                    Err(EngineError::Ended(_) | EngineError::NotFound) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    async fn delete_requests(&mut self) -> Result<(), Fault> {
        let mut pages = Pages::new();
        while let Some(paging) = pages.ahead() {
            let requests = pages.turn(self.subject.stored.requests(&paging).await?);
            if let Some(open) = requests.iter().find(|request| request.is_open) {
                let message = format!("the run {} is still undoing its steps; repeat this once it has ended", open.id);
                return Err(Fault(ApiError::new(StatusCode::CONFLICT, "busy", message)));
            }
            let ids: Vec<_> = requests.iter().map(|request| request.id).collect();
            self.counts.files += self.subject.stored.delete_requests(&ids).await?;
            self.counts.requests += ids.len();
        }
        Ok(())
    }

    async fn delete_accounts(&mut self) -> Result<(), Fault> {
        let Subject { services, stored, .. } = &self.subject;
        // The list also finds what release 0.1.0 stored, which is in no person's group.
        let keys: Vec<_> = self.subject.accounts().await?.iter().map(|listed| listed.account.id()).collect();
        self.counts.accounts = stored.delete_records(Connection::KIND, &keys).await?;
        Ok(services.records.delete_group::<Connection>(&self.subject.user_key()).await?)
    }

    /// An open request is left alone. Under a new name, the person could give a second of its required approvals.
    async fn pseudonymize_requests(&mut self) -> Result<(), Fault> {
        let Subject { services, stored, .. } = &self.subject;
        for list in MENTION_LISTS {
            let mut pages = Pages::new();
            while let Some(paging) = pages.ahead() {
                for listed in pages.turn(stored.mentions(list, &paging).await?) {
                    let Some(request) = services.engine.any_request(listed.id).await? else { continue };
                    if !request.state.is_ended() {
                        self.waiting_for.insert(listed.id);
                        self.counts.waiting = self.waiting_for.len();
                    } else if stored.pseudonymize(request, &self.pseudonym).await? {
                        self.counts.pseudonymized_requests += 1;
                    }
                }
            }
        }
        Ok(())
    }

    /// What they did to other people's requests is part of those people's record, so it stays without their name.
    async fn erase_own_audit(&mut self) -> Result<(), Fault> {
        let (subject, mut pages) = (&self.subject, Pages::new());
        while let Some(paging) = pages.ahead() {
            let mut own = Vec::new();
            for (id, mut entry) in pages.turn(subject.audit(Some(subject.stored.caller()), None, &paging).await?) {
                if entry.request.is_some_and(|request| self.waiting_for.contains(&request)) {
                    continue;
                }
                if is_about_another(subject, &entry).await? {
                    (entry.caller, entry.client, entry.address) = (Some(self.pseudonym.clone()), None, None);
                    subject.stored.rewrite_audit(id, entry).await?;
                    self.counts.pseudonymized_audit_entries += 1;
                } else {
                    own.push((id, entry));
                }
            }
            self.counts.audit_entries += subject.stored.delete_audit(&own).await?;
        }
        Ok(())
    }

    async fn erase_audit_about_them(&mut self) -> Result<(), Fault> {
        let (subject, mut pages) = (&self.subject, Pages::new());
        while let Some(paging) = pages.ahead() {
            let refusals = pages.turn(subject.refusals(&paging).await?);
            self.counts.audit_entries += subject.stored.delete_audit(&refusals).await?;
        }
        for (action, field) in [(export::ACTION, "person"), ("webhook.dropped", "cause")] {
            let mut pages = Pages::new();
            while let Some(paging) = pages.ahead() {
                for (id, entry) in pages.turn(subject.audit(None, Some(action), &paging).await?) {
                    let text = entry.detail.get(field).and_then(|text| text.as_str());
                    let Some(text) = text.and_then(|text| self.without_them(text)) else { continue };
                    subject.stored.rewrite_audit(id, entry.with(field, text)).await?;
                    self.counts.pseudonymized_audit_entries += 1;
                }
            }
        }
        Ok(())
    }

    /// A failed notice lists `<id>: <cause>` for each recipient, and a mail server's cause may quote the address.
    fn without_them(&self, text: &str) -> Option<String> {
        let recipient = format!("{}: ", self.subject.id);
        let is_theirs = |part: &str| part == self.subject.stored.caller() || part.starts_with(&recipient);
        let parts = text.split("; ").map(|part| if is_theirs(part) { &self.pseudonym } else { part });
        Some(parts.collect::<Vec<_>>().join("; ")).filter(|changed| changed != text)
    }

    /// These are kept under a hash, so only one that quotes their address says anything of them.
    async fn delete_failed_notices(&self) -> Result<(), Fault> {
        let Subject { record, stored, .. } = &self.subject;
        let Some(person) = record.as_ref().filter(|person| !person.email.is_empty()) else { return Ok(()) };
        let mut pages = Pages::new();
        while let Some(paging) = pages.ahead() {
            let notices = pages.turn(stored.records_holding("notice", &person.email, &paging).await?);
            let keys: Vec<_> = notices.into_iter().map(|notice| notice.key).collect();
            stored.delete_records("notice", &keys).await?;
        }
        Ok(())
    }
}

/// Nobody decides on a request of their own. Otherwise, since theirs are gone by now, a request that exists is another's.
async fn is_about_another(subject: &Subject, entry: &AuditEntry) -> Result<bool, Fault> {
    Ok(match (entry.action.as_str(), entry.request) {
        ("approval.approved" | "approval.rejected", _) => true,
        // These two are most entries, and are always in the requester's name.
        ("request.accepted" | "request.completed", _) | (_, None) => false,
        (_, Some(request)) => subject.services.engine.any_request(request).await?.is_some(),
    })
}
