//! Who gets in to a colleague, and from where.

use frontdesk_domain::{
    catalog::{AccessPolicy, AllowList, Audience, MatchBy},
    request::Approvers,
};
use ipnet::IpNet;
use kube::ResourceExt;

use super::{
    ColleagueInput, Reason, Report,
    cursor::{Cursor, inspect},
    plane::warn_of_proxy,
    suggest, values,
};
use crate::kinds::{AIColleagueSpec, AccessSpec, AudienceSpec, IPAllowList, MatchBySpec, PeopleSpec};

/// The ranges are absent if the list is invalid.
pub fn allow_list(resource: &IPAllowList) -> (Option<Vec<IpNet>>, Report) {
    let (cidrs, report) = inspect(|root| root.cidrs("spec.cidrs", &resource.spec.cidrs));
    ((!report.is_fatal()).then_some(cidrs), report)
}

pub(super) fn colleague_allow_list(spec_at: &Cursor, input: &ColleagueInput) -> AllowList {
    let Some(spec) = input.colleague.spec.ip_allow_list.as_ref().filter(|spec| spec.enabled) else {
        return AllowList::default();
    };
    let at = spec_at.field("ipAllowList").partial();
    at.field("refs")
        .require(!spec.refs.is_empty(), "name an IPAllowList, or set enabled: false; every address is denied");
    let lists = at.each("refs", &spec.refs).map(|(at, reference)| {
        let name = &reference.name;
        let (reason, state) = match input.allow_lists.iter().find(|list| list.name_any() == *name) {
            Some(list) => match allow_list(list).0 {
                Some(cidrs) => return Some(cidrs),
                None => (Reason::DependencyBroken, "invalid"),
            },
            None => (Reason::ReferenceNotFound, "missing or invalid"),
        };
        at.refuse(reason, format_args!("IPAllowList/{name} is {state}, so every address is denied"));
        None
    });
    let lists: Vec<_> = lists.collect();
    let only = if lists.is_empty() || lists.contains(&None) {
        Some(Vec::new())
    } else {
        Some(IpNet::aggregate(&lists.into_iter().flatten().flatten().collect())).filter(|union| !union.is_empty())
    };
    if only.is_none() {
        at.warn(
            "EmptyAllowList",
            "its lists hold no range, so every address is let in; add one, or set enabled: false",
        );
    }
    if only.is_some() && input.site.behind_untrusted_proxy {
        warn_of_proxy(&at);
    }
    AllowList { only, exempt_sign_in: spec.exempt_sign_in }
}

pub(super) fn policy(at: &Cursor, spec: &AccessSpec) -> AccessPolicy {
    let domains = at.each("emailDomains", &spec.email_domains).map(|(at, written)| {
        let domain = written.trim().trim_start_matches('@').to_ascii_lowercase();
        at.require(values::is_object_name(&domain), format_args!("`{written}` is not a domain such as acme.example"));
        domain
    });
    AccessPolicy {
        match_by: match spec.match_by {
            MatchBySpec::Email => MatchBy::Email,
            MatchBySpec::EmployeeId => MatchBy::EmployeeId,
            MatchBySpec::UserId => MatchBy::UserId,
        },
        restricted: spec.restricted,
        email_domains: domains.collect(),
        rule: spec.rule.as_ref().and_then(|rule| at.field("rule").expression(rule, &["user"])),
    }
}

pub(super) fn audiences(at: &Cursor, specs: &[AudienceSpec]) -> Vec<Audience> {
    at.unique("audiences", specs, "name", |audience| Some(&audience.name));
    let compile = |(at, spec): (Cursor, &AudienceSpec)| {
        Some(Audience { name: spec.name.clone(), rule: at.field("rule").expression(&spec.rule, &["user"])? })
    };
    at.each("audiences", specs).filter_map(compile).collect()
}

pub(super) fn known_audience(colleague: &AIColleagueSpec, name: &str) -> Result<(), String> {
    let mut known = colleague.audiences.iter().map(|audience| &audience.name);
    if known.clone().any(|known| known == name) {
        return Ok(());
    }
    Err(format!("the colleague has no audience `{name}`{}", suggest(name, &mut known)))
}

/// The field `audiences` under `at`, each of which the colleague must declare.
pub(super) fn named_audiences(at: &Cursor, colleague: &AIColleagueSpec, names: &[String]) -> Vec<String> {
    for (at, name) in at.each("audiences", names) {
        if let Err(message) = known_audience(colleague, name) {
            at.disagrees_with_colleague(message);
        }
    }
    names.to_vec()
}

pub(super) fn people(at: &Cursor, colleague: &AIColleagueSpec, spec: &PeopleSpec) -> Approvers {
    Approvers {
        audiences: named_audiences(at, colleague, &spec.audiences),
        users: spec.users.clone(),
        except: Vec::new(),
    }
}
