//! Warnings about what an API key names. Those resources may come later, so the key stays in force.

use frontdesk_domain::catalog::ApiKey;
use jiff::Timestamp;

use super::{UNKNOWN_ID, UNWORKABLE};
use crate::{
    compile::{
        Warning,
        cursor::{Cursor, inspect},
        suggest, values,
    },
    kinds::{APIKeySpec, ExposureSpec, KeyScopeSpec},
};

/// The colleagues and agents of one DataPlane, by public id.
#[derive(Default)]
pub struct KeyTargets {
    pub colleagues: Vec<String>,
    pub agents: Vec<TargetAgent>,
}

#[derive(Clone)]
pub struct TargetAgent {
    pub id: String,
    /// Its colleague's public id and its `a2a`, unless the agent can't be read.
    pub details: Option<(String, ExposureSpec)>,
}

impl KeyTargets {
    /// What a team's key can reach. A hint must not name another team's resources to it.
    fn within(&self, namespace: &str) -> Self {
        let is_own = |id: &str| id.split_once('_').is_some_and(|(_, own)| own == namespace);
        Self {
            colleagues: self.colleagues.iter().filter(|id| is_own(id)).cloned().collect(),
            agents: self.agents.iter().filter(|agent| is_own(&agent.id)).cloned().collect(),
        }
    }
}

/// `team` is the key's namespace, unless that is the DataPlane's own.
pub fn key_warnings(spec: &APIKeySpec, team: Option<&str>, targets: &KeyTargets, now: Timestamp) -> Vec<Warning> {
    let teams_own = team.map(|namespace| targets.within(namespace));
    let targets = teams_own.as_ref().unwrap_or(targets);
    let check = |root: &Cursor| {
        let at = root.field("spec");
        for (at, id) in at.each("colleagues", &spec.colleagues).filter(|(_, id)| !targets.colleagues.contains(id)) {
            let hint = suggest(id, &targets.colleagues);
            at.warn(UNKNOWN_ID, format_args!("no AIColleague has the public id `{id}`{hint}"));
        }
        for (at, id) in at.each("agents", &spec.agents) {
            if let Some(agent) = targets.agents.iter().find(|agent| agent.id == *id) {
                if let Some(obstacle) = obstacle(spec, agent) {
                    at.warn(UNWORKABLE, format_args!("this key can't call the agent `{id}`: {obstacle}"));
                }
            } else {
                let hint = suggest(id, targets.agents.iter().map(|agent| &agent.id));
                at.warn(UNKNOWN_ID, format_args!("no Agent has the public id `{id}`{hint}"));
            }
        }
        if spec.expires_at.as_ref().is_some_and(|time| values::time(time).is_ok_and(|time| time <= now)) {
            at.field("expiresAt").warn(UNWORKABLE, "the key has expired");
        }
    };
    inspect(check).1.warnings
}

fn obstacle(key: &APIKeySpec, agent: &TargetAgent) -> Option<String> {
    let (colleague, exposure) = agent.details.as_ref()?;
    let is_tenant = |listed: &String| {
        *listed == key.tenant || ApiKey::split_team_tenant(listed).is_some_and(|(_, name)| name == key.tenant)
    };
    Some(if !key.scopes.contains(&KeyScopeSpec::Invoke) {
        "its scopes lack `invoke`".to_owned()
    } else if !key.colleagues.is_empty() && !key.colleagues.contains(colleague) {
        format!("its colleagues lack `{colleague}`")
    } else if !exposure.expose {
        "the agent's a2a.expose is off".to_owned()
    } else if !exposure.allow_any_caller && !exposure.allowed_callers.iter().any(is_tenant) {
        format!("the agent's a2a.allowedCallers lack the tenant `{}`", key.tenant)
    } else {
        return None;
    })
}
