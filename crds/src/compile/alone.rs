//! Compiles one resource with nothing around it, for what is wrong with it whatever else is applied.

use std::{collections::BTreeMap, sync::Arc};

use frontdesk_domain::ColleagueId;
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use super::{
    ColleagueInput, Problem, Reason, Reference, Report, Site, Source, World, cursor::Reader, members::members,
    warnings::Checker,
};
use crate::kinds::{AIColleague, APIKey, Agent, Aop, DataPlane};

struct EmptyWorld;

impl World for EmptyWorld {
    fn read(&self, _: &Reference) -> Option<Arc<Source>> {
        None
    }

    fn undeliverable(&self, _: &str, _: &str, _: &str) -> Option<String> {
        None
    }

    fn client_id_holder(&self, _: &str) -> Option<ColleagueId> {
        None
    }
}

/// Drops the problems that another resource could mend.
fn own_faults(mut report: Report) -> Report {
    report.problems.retain(Problem::is_own_fault);
    report
}

/// The DataPlane's own namespace has the most rights, so what is refused there is refused anywhere.
fn site_of(resource: &impl ResourceExt) -> Site {
    Site { namespace: resource.namespace().unwrap_or_default(), ..Site::default() }
}

fn input<'a>(site: &'a Site, colleague: &'a AIColleague) -> ColleagueInput<'a> {
    ColleagueInput {
        site,
        refusal: None,
        colleague,
        agents: &[],
        aops: &[],
        issuer: None,
        allow_lists: &[],
        credentials: None,
    }
}

pub fn plane(resource: &DataPlane) -> Report {
    own_faults(super::plane(resource, &EmptyWorld).report)
}

pub fn colleague(resource: &AIColleague, now: Timestamp) -> Report {
    let mut report = super::colleague(&input(&site_of(resource), resource), &EmptyWorld, now).report;
    // A field that disagrees with the colleague is here the colleague's own.
    report.problems.retain(|problem| problem.reason == Reason::Invalid);
    report
}

pub fn agent(resource: &Agent) -> Report {
    member(&site_of(resource), &[resource], &[])
}

pub fn aop(resource: &Aop) -> Report {
    member(&site_of(resource), &[], &[resource])
}

fn member(site: &Site, agents: &[&Agent], aops: &[&Aop]) -> Report {
    let least = serde_json::from_value(json!({"externalAccess": {"enabled": false}}));
    let mut unknown = AIColleague::new("", least.expect("a colleague needs no other field"));
    unknown.metadata.namespace = Some(site.namespace.clone());
    let input = ColleagueInput { agents, aops, ..input(site, &unknown) };
    let compiled = members(&input, Reader::new(&EmptyWorld, &site.namespace), &Checker::alone(&input));
    let mut reports = compiled.agent_results.into_iter().map(|agent| agent.report).chain(compiled.aop_reports);
    own_faults(reports.next().unwrap_or_default())
}

pub fn api_key(resource: &APIKey) -> Report {
    let mut site = site_of(resource);
    site.namespace = resource.spec.data_plane_ref.namespace.clone().unwrap_or(site.namespace);
    let compiled = super::api_keys(&site, &[resource], &BTreeMap::new(), &EmptyWorld).pop();
    own_faults(compiled.unwrap_or_default().report)
}
