//! The colleague's audit record.

use askama::Template;
use axum::{extract::Query, response::Response};
use frontdesk_domain::{
    Person,
    audit::{AuditEntry, Outcome},
    template::as_text,
};
use frontdesk_store::{AuditFilter, Page, Paging, Selection};
use http::StatusCode;
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;

use super::{
    callers::{self, Match, Which},
    frame::Section,
    lists::{self, PAGE_SIZE, PAGES_SCANNED, typed},
};
use crate::pages::{
    Admin, Names, Problem, Viewer,
    words::{self, word},
};

const OUTCOMES: [Outcome; 3] = [Outcome::Success, Outcome::Denied, Outcome::Failure];
/// Those that the filter offers.
const ACTIONS: &str = "account.connected account.disconnected agent.called api_key.created api_key.revoked \
    approval.approved approval.escalated approval.refused approval.rejected approval.requested audit.exported call \
    callback.received form.submitted guardrail.hit login logout page person.erase person.erased person.exported \
    request.accepted request.cancel request.canceled \
    request.completed request.failed request.rejected request.resumed request.retry scim.call \
    scim.group.created scim.group.deleted scim.group.updated scim.user.created scim.user.deactivated \
    scim.user.deleted scim.user.reactivated scim.user.updated \
    session source.opened token \
    token.revoked undo.failed user.provisioned webhook.deleted webhook.dropped webhook.set";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filters {
    action: String,
    caller: String,
    outcome: String,
    /// Days in UTC. Both are included.
    from: String,
    to: String,
    cursor: Option<String>,
}

impl Filters {
    pub fn pairs(&self) -> [(&str, &str); 5] {
        let Self { action, caller, outcome, from, to, .. } = self;
        [("action", action), ("caller", caller), ("outcome", outcome), ("from", from), ("to", to)]
    }
}

pub(super) struct Search {
    filter: AuditFilter,
    /// An email that is nobody's. Only a refused sign-in can name it, and only in its detail.
    stranger: Option<String>,
}

impl Search {
    /// The inner error holds the people whom the caller's name may mean.
    pub async fn new(viewer: &Viewer, query: &Filters) -> Result<Result<Self, Vec<Person>>, Problem> {
        let (since, until) = (start_of(&query.from, 0)?, start_of(&query.to, 1)?);
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            let text = "The first day is after the last. Go back, and swap them.";
            return Err(Problem::new(StatusCode::BAD_REQUEST, "No day lies between these", text));
        }
        let mut filter = AuditFilter {
            selection: Selection { since, until, ..viewer.selection() },
            action: typed(&query.action),
            outcome: OUTCOMES.into_iter().find(|outcome| word(outcome) == query.outcome),
        };
        let mut stranger = None;
        if let Some(text) = typed(&query.caller) {
            match callers::find(viewer, &text).await? {
                Match::One(key) => filter.selection.caller = Some(key),
                Match::Several(people) => return Ok(Err(people)),
                Match::Nobody if text.contains('@') => {
                    filter.action.get_or_insert_with(|| "login".to_owned());
                    stranger = Some(text);
                }
                Match::Nobody => filter.selection.caller = Some(format!("tenant:{text}")),
            }
        }
        Ok(Ok(Self { filter, stranger }))
    }

    /// Reads pages of `limit` entries until it has `most`.
    pub async fn read(&self, viewer: &Viewer, mut paging: Paging, most: usize) -> Result<Page<AuditEntry>, Problem> {
        let mut items = Vec::new();
        for _ in 0..PAGES_SCANNED {
            let found = viewer.services.engine.list_audit(viewer.owner(), &self.filter, &paging).await?;
            items.extend(found.items.into_iter().map(|(_, entry)| entry).filter(|entry| self.passes(entry)));
            paging.after = found.next;
            if paging.after.is_none() || items.len() >= most {
                break;
            }
        }
        Ok(Page { items, next: paging.after })
    }

    fn passes(&self, entry: &AuditEntry) -> bool {
        let named = entry.detail.get("identifier").and_then(Value::as_str).unwrap_or_default();
        self.stranger.as_ref().is_none_or(|email| email.eq_ignore_ascii_case(named))
    }
}

/// The start of the day that is `later` days after the one typed.
fn start_of(day: &str, later: i64) -> Result<Option<Timestamp>, Problem> {
    let read = |day: String| TimeZone::UTC.to_timestamp(day.parse::<Date>()?.checked_add(later.days())?.into());
    typed(day).map(read).transpose().map_err(|_| {
        Problem::new(StatusCode::BAD_REQUEST, "That is not a date", "Go back, and write it like 2027-03-31.")
    })
}

pub(super) async fn names_in(viewer: &Viewer, entries: &[AuditEntry]) -> Result<Names, Problem> {
    viewer.names(entries.iter().filter_map(|entry| entry.caller.clone()).collect()).await
}

#[derive(Template)]
#[template(path = "console/audit.html")]
struct Audit<'a> {
    base: &'a str,
    query: &'a Filters,
    /// For the search's field.
    caller: String,
    which: Option<Which>,
    entries: Vec<AuditEntry>,
    names: Names,
    older: Option<String>,
}

impl Audit<'_> {
    fn outcomes() -> [&'static str; 3] {
        OUTCOMES.map(Into::into)
    }

    /// A link may name one that is not listed.
    fn actions(&self) -> Vec<&str> {
        let mut actions: Vec<_> = ACTIONS.split(' ').collect();
        actions.extend(Some(&*self.query.action).filter(|asked| !asked.is_empty() && !actions.contains(asked)));
        actions
    }

    fn export(&self) -> String {
        format!("{}/audit.csv{}", self.base, lists::query(&self.query.pairs()))
    }

    fn details(entry: &AuditEntry) -> String {
        let address = entry.address.iter().map(|address| format!("from {address}"));
        let client = entry.client.iter().map(|client| format!("client {client}"));
        let rest = entry.detail.iter().map(|(key, value)| match value {
            Value::String(subject) if key == "subject" => format!("for {}", words::subject(subject)),
            Value::Array(items) => {
                format!("{key} {}", items.iter().cloned().map(as_text).collect::<Vec<_>>().join(", "))
            }
            _ => format!("{key} {}", as_text(value.clone())),
        });
        rest.chain(address).chain(client).collect::<Vec<_>>().join(" · ")
    }
}

pub(super) async fn page(Admin(viewer): Admin, Query(query): Query<Filters>) -> Result<Response, Problem> {
    let paging = Paging { after: query.cursor.clone(), limit: PAGE_SIZE };
    let (found, which) = match Search::new(&viewer, &query).await? {
        Ok(search) => {
            (search.read(&viewer, paging, if search.stranger.is_some() { PAGE_SIZE } else { 0 }).await?, None)
        }
        Err(people) => (Page { items: Vec::new(), next: None }, Some(Which::new(people, "caller", &query.pairs()))),
    };
    let (names, older) = (names_in(&viewer, &found.items).await?, lists::older(&query.pairs(), found.next));
    let caller = callers::as_shown(&viewer, &query.caller).await?;
    Section::AUDIT
        .show(&viewer, &Audit { base: &viewer.base, query: &query, caller, which, entries: found.items, names, older })
}
