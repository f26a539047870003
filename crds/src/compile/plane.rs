//! From a DataPlane to the settings of its fleet.

use std::{collections::BTreeMap, time::Duration};

use frontdesk_domain::{
    Secret,
    catalog::{EgressGrant, Plane, Retention, Trust},
};
use ipnet::IpNet;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::{
    Problem, Reason, Report, World,
    cursor::{Cursor, Reader, inspect},
    keys::DataKeys,
    pod, tls, values, warnings,
};
use crate::kinds::{DataPlane, DataPlaneSpec, EgressSpec, SecretKey, ServiceType, Workload};

const MAX_ID_CHARS: usize = 64;
const MIN_DATA_KEY_BYTES: usize = 16;

/// What a colleague's catalog depends on in its DataPlane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    pub namespace: String,
    pub public_url: String,
    /// Callers come through an ingress that is not trusted, so they all seem to have its address.
    pub behind_untrusted_proxy: bool,
    /// The private ranges that URLs of other namespaces may reach.
    pub egress_allow: Vec<IpNet>,
    /// The ranges that one namespace may reach besides.
    pub egress_granted: BTreeMap<String, Vec<IpNet>>,
}

impl Site {
    /// No name holds an underscore, so no namespace can take another's id.
    pub fn public_id(&self, namespace: &str, name: &str) -> String {
        if namespace == self.namespace { name.to_owned() } else { format!("{name}_{namespace}") }
    }

    /// The namespace and the name that would have this public id.
    pub fn locate<'a>(&'a self, id: &'a str) -> (&'a str, &'a str) {
        id.split_once('_').map_or((&self.namespace, id), |(name, namespace)| (namespace, name))
    }

    pub(super) fn checked_id(&self, root: &Cursor, namespace: &str, name: &str) -> String {
        let (at, id) = (root.field("metadata.name"), self.public_id(namespace, name));
        at.require(!name.contains('.'), "the name can't hold a dot; use `-`");
        at.require(
            id.len() <= MAX_ID_CHARS,
            format_args!("the public id `{id}` has more than {MAX_ID_CHARS} characters; shorten the name"),
        );
        id
    }

    pub(super) fn trust(&self, namespace: &str) -> Trust {
        if namespace == self.namespace { Trust::Platform } else { Trust::Namespace(namespace.to_owned()) }
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url)
    }
}

/// With a fatal report, the host serves no colleague and no key.
#[derive(Clone, Debug)]
pub struct CompiledPlane {
    /// Without its API keys, which [`super::api_keys`] gives.
    pub plane: Plane,
    pub site: Site,
    pub rotate_keys_every: Duration,
    pub data_keys: DataKeys,
    pub report: Report,
}

impl CompiledPlane {
    /// While the settings are unknown, no record is deleted and no key rotated.
    pub fn broken(site: Site, report: Report) -> Self {
        let retention = Retention { requests: values::MAX_DURATION, audit: values::MAX_DURATION };
        let plane = Plane { public_url: site.public_url.clone(), retention, ..Plane::default() };
        Self { plane, site, rotate_keys_every: values::MAX_DURATION, data_keys: DataKeys::default(), report }
    }
}

pub fn plane(resource: &DataPlane, world: &dyn World) -> CompiledPlane {
    let (spec, namespace) = (&resource.spec, resource.namespace().unwrap_or_default());
    let behind_untrusted_proxy = spec.workload.is_proxied() && spec.trusted_proxies.is_empty();
    let reader = Reader { needs_label: false, ..Reader::new(world, &namespace) };
    let ((plane, rotate_keys_every, data_keys), report) = inspect(|root| {
        let at = root.field("spec");
        check_workload(&at, &spec.workload);
        warnings::workload(root, &resource.name_any(), &spec.workload);
        if let Some(selector) = &spec.allowed_namespaces {
            at.field("allowedNamespaces").take(Selector::try_from(selector.clone()));
        }
        let origins = at.each("allowedOrigins", &spec.allowed_origins);
        let plane = Plane {
            public_url: at.field("publicUrl").take(values::public_url(&spec.public_url.0)).unwrap_or_default(),
            trusted_proxies: at.cidrs("trustedProxies", &spec.trusted_proxies),
            egress_allow: at.cidrs("egress.allowCidrs", &spec.egress.allow_cidrs),
            egress_grants: egress_grants(&at.field("egress"), &spec.egress, reader),
            logs_audit: spec.audit.log == Some(true),
            admin_cidrs: at.cidrs("adminCidrs", &spec.admin_cidrs),
            allowed_origins: origins.filter_map(|(at, origin)| at.take(values::origin(&origin.0))).collect(),
            retention: Retention {
                requests: at.field("retention.tasks").duration(&spec.retention.tasks),
                audit: at.field("retention.audit").duration(&spec.retention.audit),
            },
            ..Plane::default()
        };
        if behind_untrusted_proxy && !spec.admin_cidrs.is_empty() {
            warn_of_proxy(&at.field("adminCidrs"));
        }
        (
            plane,
            at.field("signingKeys.rotateEvery").duration(&spec.signing_keys.rotate_every),
            data_keys(&at, spec, reader),
        )
    });
    let (public_url, egress_allow) = (plane.public_url.clone(), plane.egress_allow.clone());
    let egress_granted = plane.egress_grants.iter().map(|(name, grant)| (name.clone(), grant.allow.clone())).collect();
    let site = Site { namespace, public_url, behind_untrusted_proxy, egress_allow, egress_granted };
    if report.is_fatal() {
        return CompiledPlane::broken(site, report);
    }
    CompiledPlane { plane, site, rotate_keys_every, data_keys, report }
}

fn data_keys(at: &Cursor, spec: &DataPlaneSpec, reader: Reader) -> DataKeys {
    let read = |at: Cursor, from: &SecretKey| {
        let key: Secret = reader.secret(&at, from)?;
        let long_enough = key.expose().len() >= MIN_DATA_KEY_BYTES;
        at.require(long_enough, "the key is too short; make one with `openssl rand -base64 32`");
        Some(key)
    };
    DataKeys {
        current: spec.data_key_from.as_ref().and_then(|from| read(at.field("dataKeyFrom"), from)),
        earlier: at
            .each("earlierDataKeysFrom", &spec.earlier_data_keys_from)
            .filter_map(|(at, from)| read(at, from))
            .collect(),
    }
}

/// A fault in one namespace's grant takes out only that part, and leaves the other teams served.
fn egress_grants(at: &Cursor, spec: &EgressSpec, reader: Reader) -> BTreeMap<String, EgressGrant> {
    let at = at.partial();
    at.unique("namespaces", &spec.namespaces, "name", |grant| Some(&grant.name));
    let grants = at.each("namespaces", &spec.namespaces).map(|(at, grant)| {
        at.field("name").require(
            grant.name != reader.namespace,
            "the DataPlane's own namespace is not guarded, and trusts extraCaFrom; grant nothing to it here",
        );
        let roots = grant.ca_from.as_ref().and_then(|from| tls::roots(&at.field("caFrom"), from, reader));
        (grant.name.clone(), EgressGrant { allow: at.cidrs("allowCidrs", &grant.allow_cidrs), roots })
    });
    grants.collect()
}

fn check_workload(at: &Cursor, workload: &Workload) {
    let has_both = workload.storage.as_ref().is_some_and(|it| it.postgres.is_some() && it.sqlite.is_some());
    at.field("storage").require(!has_both, "set only one of postgres and sqlite");
    let has_one_pod = workload.replicas <= Some(1) && workload.autoscaling.is_none();
    at.field("replicas").require(
        workload.postgres().is_some() || has_one_pod,
        "more than one replica, and autoscaling, need storage.postgres",
    );
    at.field("storage.postgres.importSqlite").require(
        !workload.imports_sqlite() || has_one_pod,
        "the import runs in one pod; add replicas or autoscaling once it is done and this field is gone",
    );
    if let Some(service) = workload.service.as_ref().filter(|it| !it.load_balancer_source_ranges.is_empty()) {
        let at = at.field("service");
        at.cidrs("loadBalancerSourceRanges", &service.load_balancer_source_ranges);
        at.field("loadBalancerSourceRanges")
            .require(service.type_ == ServiceType::LoadBalancer, "this needs type: LoadBalancer");
    }
    if let Some(options) = &workload.pod {
        pod::check(&at.field("pod"), options);
    }
    at.field("httpRoute")
        .require(workload.ingress.is_none() || workload.http_route.is_none(), "set only one of ingress and httpRoute");
}

/// What is wrong with the certificate that pods mount. It changes no catalog, so a host without pods does not ask.
pub fn served_certificate(resource: &DataPlane, world: &dyn World) -> Report {
    let (workload, namespace) = (&resource.spec.workload, resource.namespace().unwrap_or_default());
    let reader = Reader { needs_label: false, ..Reader::new(world, &namespace) };
    let check = |root: &Cursor| {
        workload.tls.as_ref().and_then(|it| tls::identity(&root.field("spec.tls.secretName"), &it.secret_name, reader))
    };
    // Pods read a renewal from their volume, and don't report which version they have.
    Report { versions: BTreeMap::new(), ..inspect(check).1 }
}

pub(super) fn warn_of_proxy(at: &Cursor) {
    at.warn(
        "UntrustedProxy",
        "the DataPlane is behind an ingress and has no trustedProxies, so every caller seems to have the ingress's \
         address; add its range to trustedProxies",
    );
}

/// Whether colleagues of a namespace with these labels may attach.
pub fn admits(plane: &DataPlane, namespace: &str, labels: &BTreeMap<String, String>) -> Result<(), Problem> {
    let selector = plane.spec.allowed_namespaces.clone().and_then(|selector| Selector::try_from(selector).ok());
    if plane.namespace().as_deref() == Some(namespace) || selector.is_some_and(|selector| selector.matches(labels)) {
        return Ok(());
    }
    let message = format!(
        "DataPlane/{} does not admit namespace {namespace}; its allowedNamespaces must select that Namespace's labels",
        plane.name_any()
    );
    Err(Problem::new(Reason::NotAllowed, "spec.dataPlaneRef", message))
}
