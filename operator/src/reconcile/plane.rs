//! Reconciles a DataPlane: its keys, its catalog and its workload.

use std::sync::Arc;

use frontdesk_crds::{
    compile::{self, CompiledPlane, Problem, Reason, Site},
    kinds::{DataPlane, DataPlaneSpec, WorkloadStatus},
    publish::{self, Codec},
};
use frontdesk_domain::Secret;
use serde_json::json;

use super::{Context, ReconcileResult, ResourceReport, api_keys, catalog, keys, public_url, start_up};
use crate::{
    cache::Body,
    error::Result,
    key::{Key, Kind},
    managed::Owner,
    workload,
};

/// What reconciling a colleague needs to know of its DataPlane.
pub struct PlaneInfo {
    pub owner: Owner,
    pub resource: Arc<DataPlane>,
    pub site: Site,
    pub is_broken: bool,
    pub codec: Codec,
    catalog_key: Secret,
}

impl PlaneInfo {
    /// Whether resources of `namespace` may attach. `None` until its labels have arrived, since a selector such as
    /// `NotIn` would admit it without them.
    pub fn admits(&self, ctx: &Context, namespace: &str) -> Option<std::result::Result<(), Problem>> {
        let labels = match ctx.entry(&Key::new(Kind::Namespace, "", namespace)).map(|entry| entry.body) {
            Some(Body::Namespace(labels)) => labels,
            _ => (namespace == self.site.namespace).then(Default::default)?,
        };
        Some(compile::admits(&self.resource, namespace, &labels))
    }

    /// The problem that a broken DataPlane gives each resource that names it.
    pub fn broken(&self) -> Option<Problem> {
        let message = format!("{} is broken", self.owner.key);
        self.is_broken.then(|| Problem::new(Reason::DependencyBroken, "spec.dataPlaneRef", message))
    }
}

impl PartialEq for PlaneInfo {
    fn eq(&self, other: &Self) -> bool {
        (&self.owner, &self.site, self.is_broken) == (&other.owner, &other.site, other.is_broken)
            && self.catalog_key == other.catalog_key
            && self.resource.spec.allowed_namespaces == other.resource.spec.allowed_namespaces
    }
}

pub async fn reconcile(ctx: &Context<'_>) -> Result<ReconcileResult> {
    let Some(resource) = ctx.resource(ctx.unit) else {
        share_with_colleagues(ctx, None);
        return Ok(ReconcileResult::default());
    };
    // A DataPlane that doesn't parse is compiled with an empty spec, which comes out as broken.
    let plane = resource.typed().unwrap_or_else(|| {
        let mut empty = DataPlane::new(&ctx.unit.name, DataPlaneSpec::default());
        empty.metadata.namespace = Some(ctx.unit.namespace.clone());
        Arc::new(empty)
    });
    let compiled = ctx.compile(|world| compile::plane(&plane, world)).await?;
    let mut reconciled = ReconcileResult { plane: Some(ctx.unit.clone()), ..ReconcileResult::default() };
    let Some((ring, next_rotation)) = keys::reconcile(ctx, &resource, &compiled).await? else {
        share_with_colleagues(ctx, None);
        reconciled.waiting = Some(format!("{} is broken", ctx.unit));
        reconciled.reports.insert(
            ctx.unit.clone(),
            ResourceReport { report: compiled.report, fields: json!({}), sources: Vec::new() },
        );
        return Ok(reconciled);
    };

    let CompiledPlane { plane: mut settings, site, mut report, .. } = compiled;
    let plane_info = Arc::new(PlaneInfo {
        owner: resource.owner.clone(),
        resource: plane.clone(),
        site,
        is_broken: report.is_fatal(),
        codec: Codec::new(&ctx.unit.name, &ring.catalog_key),
        catalog_key: ring.catalog_key.clone(),
    });
    share_with_colleagues(ctx, Some(&plane_info));

    settings.api_keys = api_keys::reconcile(ctx, &plane_info, &mut reconciled).await?;
    api_keys::note_broken(ctx, &plane_info, &mut settings);
    let name = publish::plane_head(&ctx.unit.name);
    let sealed = plane_info.codec.seal_plane(&name, &settings);
    reconciled.expected_versions = vec![
        catalog::publish(ctx, &plane_info, name, sealed, None).await?,
        keys::expected_version(&ctx.unit.name, &ring),
    ];

    // A spec that is broken, or whose values are missing, leaves the pods as they are.
    // The salt is the first data key, so that a rotation replaces no pod.
    let salt = ring.earlier_data_keys.first().unwrap_or(&ring.data_key);
    let (start_up, read) =
        ctx.compile(|world| start_up::values(world, &plane_info.site, &plane.spec.workload, salt)).await?;
    let conflict = public_url::conflict(ctx, &resource);
    let holds_url = conflict.is_none();
    report.problems.extend(conflict.into_iter().chain(read.problems));
    report.problems.extend(ctx.compile(|world| compile::served_certificate(&plane, world)).await?.problems);
    report.versions.extend(read.versions);
    report.problems.extend(missing_claim(ctx, &plane.spec));
    if let (false, Ok(public_url)) = (report.is_fatal(), plane_info.site.public_url.parse()) {
        let input = workload::Input {
            plane: ctx.unit,
            spec: &plane.spec,
            public_url: holds_url.then_some(&public_url),
            image: &ctx.operator.settings.image,
            pull_policy: &ctx.operator.settings.image_pull_policy,
            start_up,
            scaled_to: rollout(ctx).wanted,
        };
        let refusals = workload::apply(ctx, &resource.owner, workload::render(&input)).await?;
        reconciled.retry |= !refusals.is_empty();
        report.problems.extend(refusals);
    }

    let rollout = rollout(ctx);
    let last_image = || resource.status["image"].as_str().map(str::to_owned);
    let status = WorkloadStatus {
        replicas: rollout.total,
        ready_replicas: rollout.ready,
        data_key: Some(ring.data_key_id()),
        signing_key: Some(ring.active),
        image: rollout.image.filter(|_| rollout.remaining.is_none()).or_else(last_image),
        public_url: holds_url.then(|| plane_info.site.public_url.clone()),
        selector: Some(workload::selector_text(&ctx.unit.name)),
    };
    reconciled.reports.insert(ctx.unit.clone(), ResourceReport { report, fields: json!(status), sources: Vec::new() });
    Ok(ReconcileResult { look_again: Some(next_rotation), retry: reconciled.retry || ctx.wants_retry(), ..reconciled })
}

/// An import stops the old pod first, so without the claim nothing would serve.
fn missing_claim(ctx: &Context, spec: &DataPlaneSpec) -> Option<Problem> {
    let claim = ctx.unit.sibling(Kind::PersistentVolumeClaim, &workload::claim_name(&ctx.unit.name));
    let is_missing = spec.workload.imports_sqlite() && ctx.entry(&claim).is_none();
    let message = format!("{claim} was not found, so there is nothing to import; take this field out");
    is_missing.then(|| Problem::new(Reason::ReferenceNotFound, "spec.storage.postgres.importSqlite", message))
}

fn rollout(ctx: &Context) -> workload::Rollout {
    workload::Rollout::of(ctx.entry(&ctx.unit.sibling(Kind::Deployment, &ctx.unit.name)).as_ref())
}

/// Stores the DataPlane's [`PlaneInfo`], and queues its colleagues unless that is unchanged.
fn share_with_colleagues(ctx: &Context, plane_info: Option<&Arc<PlaneInfo>>) {
    let state = &mut *ctx.operator.state.lock();
    let before = match plane_info {
        Some(plane_info) => state.planes.insert(ctx.unit.clone(), plane_info.clone()),
        None => state.planes.remove(ctx.unit),
    };
    if plane_info.is_none() || before.as_ref() != plane_info {
        let colleagues = state.cache.members(ctx.unit).filter(|member| member.kind == Kind::AIColleague);
        colleagues.for_each(|colleague| ctx.operator.units.add(colleague.clone()));
    }
}
