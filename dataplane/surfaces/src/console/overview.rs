//! The first page: what needs attention.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::Response;
use frontdesk_domain::{
    Request,
    request::{ApprovalState, Phase, Wait},
};
use frontdesk_store::{Paging, RequestFilter, Selection, documents::source_key};
use jiff::{SignedDuration, Timestamp};

use super::{frame::Section, keys, lists::query};
use crate::{
    inspect,
    pages::{Problem, Viewer, words},
};

pub(super) const EXPIRING_WITHIN: SignedDuration = SignedDuration::from_hours(14 * 24);
const FAILED_WITHIN: SignedDuration = SignedDuration::from_hours(24);
const WORKING_FOR: SignedDuration = SignedDuration::from_mins(15);
const WAITING_FOR: SignedDuration = SignedDuration::from_hours(3 * 24);
/// Of each state.
const RUNS_READ: usize = 500;
const KEYS_READ: usize = 10_000;
/// Of each kind.
const FINDINGS_SHOWN: usize = 10;

struct Finding {
    subject: String,
    /// Under the console.
    path: String,
    text: String,
    /// It completes `text`.
    at: Option<Timestamp>,
}

#[derive(Template)]
#[template(path = "console/overview.html")]
struct Overview<'a> {
    base: &'a str,
    groups: Vec<(&'static str, Vec<Finding>)>,
}

pub(super) async fn page(viewer: Viewer) -> Result<Response, Problem> {
    if !viewer.is_admin {
        return Ok(viewer.go_to("/approvals"));
    }
    let now = viewer.services.runtime.now();
    let mut groups = vec![
        ("Broken resources", broken(&viewer)),
        ("Failing in the last 24 hours", failing(&viewer, now).await?),
        ("Stuck runs", stuck(&viewer, now).await?),
        ("Sources that don’t sync", unsynced(&viewer).await?),
        ("Secrets about to expire", expiring(&viewer, now).await?),
    ];
    groups.retain(|(_, findings)| !findings.is_empty());
    Section::OVERVIEW.show(&viewer, &Overview { base: &viewer.base, groups })
}

fn broken(viewer: &Viewer) -> Vec<Finding> {
    let colleague = viewer.colleague();
    let finding = |subject: &str, text: &str| Finding {
        subject: subject.to_owned(),
        path: "/agents".to_owned(),
        text: text.to_owned(),
        at: None,
    };
    if colleague.has_broken_members && colleague.broken_members.is_empty() {
        return vec![finding("Agents and procedures", "One may be missing, because a manifest can't be read")];
    }
    colleague.broken_members.iter().map(|member| finding(&member.resource, &member.problem)).collect()
}

async fn in_phase(viewer: &Viewer, phase: Phase, selection: Selection) -> Result<Vec<Request>, Problem> {
    let filter = RequestFilter { selection, phases: vec![phase], ..RequestFilter::default() };
    Ok(viewer.services.engine.list_requests(viewer.owner(), &filter, &Paging::first(RUNS_READ)).await?.items)
}

async fn failing(viewer: &Viewer, now: Timestamp) -> Result<Vec<Finding>, Problem> {
    // A run that began earlier may have failed only now, so the index's time can't narrow this.
    let failed = in_phase(viewer, Phase::Failed, viewer.selection()).await?;
    let was_refused = |request: &Request| {
        request.approvals.last().is_some_and(|it| matches!(it.state, ApprovalState::Rejected | ApprovalState::Expired))
    };
    let mut by_handler = BTreeMap::<_, Vec<_>>::new();
    for request in failed.iter().filter(|it| it.updated > now - FAILED_WITHIN && !was_refused(it)) {
        by_handler.entry(words::handler(request)).or_default().push(request);
    }
    let finding = |(handler, runs): (&str, Vec<&Request>)| Finding {
        subject: handler.to_owned(),
        path: format!("/runs{}", query(&[("find", handler), ("status", "failed")])),
        text: format!("{} failed. The latest: {:.300}", runs.len(), inspect::reason(runs[0]).unwrap_or_default()),
        at: None,
    };
    Ok(by_handler.into_iter().map(finding).collect())
}

async fn stuck(viewer: &Viewer, now: Timestamp) -> Result<Vec<Finding>, Problem> {
    let mut findings = Vec::new();
    let (recently, long_ago) = (now - WORKING_FOR, now - WAITING_FOR);
    // The paused are read in two parts, so that many recent ones hide no old one.
    for (phase, since, until) in [
        (Phase::Queued, None, recently),
        (Phase::Running, None, recently),
        (Phase::Paused, Some(long_ago), recently),
        (Phase::Paused, None, long_ago),
    ] {
        let requests = in_phase(viewer, phase, Selection { since, until: Some(until), ..viewer.selection() }).await?;
        findings.extend(requests.iter().filter_map(|it| as_stuck(it, now)));
    }
    findings.sort_by_key(|finding| finding.at);
    Ok(findings)
}

/// A timer that has yet to end is on course, and a person who walks away from a question holds no one else up.
fn as_stuck(request: &Request, now: Timestamp) -> Option<Finding> {
    let waiting = |wait| format!("waiting for {}", words::awaited(wait));
    let (state, stuck_from) = match request.state.pause().map(|pause| &pause.wait) {
        Some(wait) if wait.takes_message() => return None,
        Some(wait @ Wait::Timer { until }) => (waiting(wait), until.saturating_add(WORKING_FOR).ok()?),
        Some(wait) => (waiting(wait), request.updated + WAITING_FOR),
        None => (words::word(&request.state.phase()).to_owned(), request.updated + WORKING_FOR),
    };
    (stuck_from < now).then(|| Finding {
        subject: words::label(request),
        path: format!("/runs/{}", request.id),
        text: format!("{} has been {state} since", words::title(words::handler(request))),
        at: Some(request.updated),
    })
}

async fn unsynced(viewer: &Viewer) -> Result<Vec<Finding>, Problem> {
    let (colleague, states) = (viewer.colleague(), viewer.services.records.source_states().await?);
    let sources = colleague.agents.iter().flat_map(|agent| agent.sources.iter().map(move |source| (agent, source)));
    let findings = sources.filter_map(|(agent, source)| {
        let error = states.get(&source_key(colleague, &agent.id, source))?.error.as_ref()?;
        let text = format!("{}: {error}", source.label());
        Some(Finding { subject: agent.name.clone(), path: "/agents".to_owned(), text, at: None })
    });
    Ok(findings.collect())
}

async fn expiring(viewer: &Viewer, now: Timestamp) -> Result<Vec<Finding>, Problem> {
    let keys = keys::reaching(viewer, &Paging::first(KEYS_READ)).await?.items;
    let keys = keys.iter().filter_map(|it| Some((format!("API key of {}", it.key.tenant), "/keys", it.key.expires?)));
    let secrets = viewer.colleague().app.iter().flat_map(|app| &app.secrets);
    let secrets = secrets.map(|secret| (format!("Client secret {}", secret.name), "/connect", secret.expires));
    let near = secrets.chain(keys).filter(|(.., at)| at.duration_since(now).abs() < EXPIRING_WITHIN);
    let finding = |(subject, path, at): (String, &str, Timestamp)| {
        let text = if at <= now { "Expired on" } else { "Expires on" }.to_owned();
        Finding { subject, path: path.to_owned(), text, at: Some(at) }
    };
    Ok(near.map(finding).collect())
}

#[cfg(test)]
mod tests {
    use frontdesk_domain::{
        Caller, ChainId, Message, Principal, RequestId, ThreadId,
        request::{Pause, State, Surface},
    };

    use super::*;

    #[test]
    fn a_run_that_is_on_course_or_waits_for_its_own_caller_is_not_stuck() {
        let now = Timestamp::UNIX_EPOCH;
        let (colleague, principal) = (std::sync::Arc::default(), Principal::System);
        let caller = Caller { colleague, principal, agent: None, client: None, address: None };
        let id = RequestId::first_of(ChainId::generate());
        let queued = Request::new(id, ThreadId::generate(), &caller, Surface::Aop, Message::default(), now);
        let is_stuck = |wait, hours| {
            let state = State::Paused(Box::new(Pause::new("key", wait, "")));
            as_stuck(&Request { state, ..queued.clone() }, now + SignedDuration::from_hours(hours)).is_some()
        };
        assert!(as_stuck(&queued, now).is_none() && as_stuck(&queued, now + 2 * WORKING_FOR).is_some());
        let timer = || Wait::Timer { until: now + SignedDuration::from_hours(1) };
        assert!(is_stuck(timer(), 2) && is_stuck(Wait::Callback, 73));
        assert!(!is_stuck(timer(), 1) && !is_stuck(Wait::Callback, 71) && !is_stuck(Wait::Answer, 1000));
    }
}
