//! Reconciles the API keys of a DataPlane. A key that can't be provisioned is left out, and the others still work.

use std::collections::{BTreeMap, HashMap, HashSet};

use frontdesk_crds::{
    compile::{self, KeyCredential, KeyTargets, Problem, Reason, Site, TargetAgent},
    kinds::{APIKey, Agent},
};
use frontdesk_domain::catalog::{ApiKey, Plane};
use jiff::Timestamp;
use serde_json::json;

use super::{Context, PlaneInfo, ReconcileResult, ResourceReport, secrets::StateSecret};
use crate::{
    cache::Entry,
    error::{Error, Result},
    key::{Key, Kind},
};

/// Returns the keys to publish, and adds their reports to `reconciled`.
pub async fn reconcile(
    ctx: &Context<'_>,
    plane_info: &PlaneInfo,
    reconciled: &mut ReconcileResult,
) -> Result<Vec<ApiKey>> {
    let (members, site) = (ctx.parsed_members::<APIKey>(Kind::APIKey), &plane_info.site);
    let id = |key: &Key| site.public_id(&key.namespace, &key.name);
    let mut problems = HashMap::<&Key, Problem>::new();
    let (mut valid, mut state_secrets, mut stored) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (resource, typed) in &members {
        let key = &resource.owner.key;
        let unknown =
            || Err(Problem::new(Reason::NotAllowed, "spec.dataPlaneRef", "the namespace's labels are unknown"));
        if let Some(refusal) =
            plane_info.admits(ctx, &key.namespace).unwrap_or_else(unknown).err().or_else(|| plane_info.broken())
        {
            problems.insert(key, refusal);
            continue;
        }
        let opened = async {
            let state_secret = StateSecret::open(ctx, &resource.owner).await?;
            stored.extend(state_secret.state::<KeyCredential>()?.map(|credential| (id(key), credential)));
            Ok(state_secret)
        };
        match opened.await {
            Ok(state_secret) => {
                valid.push(&**typed);
                state_secrets.push((key, state_secret));
            }
            Err(error) => {
                reconciled.retry |= key.namespace != site.namespace;
                problems.insert(key, problem_of_key(site, key, error)?);
            }
        }
    }

    let compiled = 'compile: loop {
        let compiled = ctx.compile(|world| compile::api_keys(site, &valid, &stored, world)).await?;
        for ((key, state_secret), compiled) in state_secrets.iter_mut().zip(&compiled) {
            let Some(credential) = &compiled.credential else { continue };
            let provisioned = async {
                let committed = state_secret.provision(compiled.delivery.as_slice(), credential, false).await?;
                if committed {
                    stored.insert(id(key), credential.clone());
                    state_secret.clean_up_deliveries(credential.delivered_to.as_deref().as_slice(), false).await?;
                }
                Ok(committed)
            };
            match provisioned.await {
                Ok(true) => {}
                Ok(false) => continue 'compile,
                Err(error) => {
                    problems.insert(key, problem_of_key(site, key, error)?);
                    reconciled.retry = true;
                }
            }
        }
        break compiled;
    };

    let mut keys = Vec::new();
    let targets = targets(ctx, site, &valid);
    for (((key, _), resource), mut compiled) in state_secrets.iter().zip(&valid).zip(compiled) {
        if problems.contains_key(key) {
            continue;
        }
        let team = (key.namespace != site.namespace).then_some(&*key.namespace);
        let warnings = compile::key_warnings(&resource.spec, team, &targets, Timestamp::now());
        compiled.report.warnings.extend(warnings);
        let fields = json!({"lastFour": compiled.credential.map(|credential| credential.last_four)});
        reconciled
            .reports
            .insert((*key).clone(), ResourceReport { report: compiled.report, fields, sources: Vec::new() });
        keys.extend(compiled.key);
    }
    for (key, problem) in problems {
        reconciled
            .reports
            .insert(key.clone(), ResourceReport { report: problem.into(), fields: json!({}), sources: Vec::new() });
    }
    Ok(keys)
}

/// Notes whose declared keys are missing from `plane`, so that their work waits and doesn't end as if they were revoked.
pub fn note_broken(ctx: &Context, plane_info: &PlaneInfo, plane: &mut Plane) {
    let published: HashSet<_> = plane.api_keys.iter().map(|key| key.id.clone()).collect();
    for (Key { namespace, name, .. }, _) in ctx.members(ctx.unit, Kind::APIKey) {
        if published.contains(&plane_info.site.public_id(&namespace, &name)) {
            continue;
        }
        if plane_info.is_broken || namespace == plane_info.site.namespace {
            plane.has_broken_keys = true;
        } else if !matches!(plane_info.admits(ctx, &namespace), Some(Err(_))) {
            plane.teams_with_broken_keys.insert(namespace);
        }
    }
}

/// What the DataPlane serves. Only what a key names is noted as read, so that no other change wakes the DataPlane.
fn targets(ctx: &Context, site: &Site, keys: &[&APIKey]) -> KeyTargets {
    let colleagues = keys.iter().flat_map(|key| &key.spec.colleagues).map(|id| (Kind::AIColleague, id));
    let agents = keys.iter().flat_map(|key| &key.spec.agents).map(|id| (Kind::Agent, id));
    for (kind, id) in colleagues.chain(agents) {
        let (namespace, name) = site.locate(id);
        let named = ctx.resource(&Key::new(kind, namespace, name));
        // An agent belongs to this DataPlane only through its colleague.
        if let Some(colleague) = named.as_ref().filter(|_| kind == Kind::Agent).and_then(|it| it.parent.as_ref()) {
            ctx.entry(colleague);
        }
    }

    let cache = &ctx.operator.state.lock().cache;
    let id = |key: &Key| site.public_id(&key.namespace, &key.name);
    let mut targets = KeyTargets::default();
    for colleague in cache.members(ctx.unit).filter(|key| key.kind == Kind::AIColleague) {
        targets.colleagues.push(id(colleague));
        for key in cache.members(colleague).filter(|key| key.kind == Kind::Agent) {
            let agent = cache.get(key).and_then(Entry::resource).and_then(|resource| resource.typed::<Agent>());
            let details = agent.map(|agent| (id(colleague), agent.spec.a2a.clone()));
            targets.agents.push(TargetAgent { id: id(key), details });
        }
    }
    targets
}

/// A passing fault stops the reconciliation, so that the key stays in force until the next try. In a team's namespace it
/// takes out only that key, or one team could hold up every revocation.
fn problem_of_key(site: &Site, key: &Key, error: Error) -> Result<Problem> {
    let own =
        || (key.namespace != site.namespace).then(|| Problem::new(Reason::WriteRefused, "spec", error.to_string()));
    error.problem().or_else(own).ok_or(error)
}
