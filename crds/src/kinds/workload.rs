//! The DataPlane's fields that shape its pods, and how traffic reaches them.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CaRef, Cidr, HttpUrl, PodOptions, SecretKey, ServerTlsSpec};

// Flattened into the DataPlane's spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "(has(self.storage) && has(self.storage.postgres)) || (!has(self.autoscaling) && (!has(self.replicas) || self.replicas <= 1))",
        "message": "more than one replica, and autoscaling, need storage.postgres",
    },
    {
        "rule": "(has(self.storage) && has(self.storage.postgres)) == (has(oldSelf.storage) && has(oldSelf.storage.postgres)) || (has(self.storage) && has(self.storage.postgres) && has(self.storage.postgres.importSqlite) && self.storage.postgres.importSqlite) || (has(oldSelf.storage) && has(oldSelf.storage.postgres) && has(oldSelf.storage.postgres.importSqlite) && oldSelf.storage.postgres.importSqlite)",
        "message": "the kind of storage is immutable, since no data would move; to move from SQLite, set storage.postgres.importSqlite",
    },
    {
        "rule": "!has(self.storage) || !has(self.storage.postgres) || !has(self.storage.postgres.importSqlite) || !self.storage.postgres.importSqlite || (!has(self.autoscaling) && (!has(self.replicas) || self.replicas <= 1))",
        "message": "the import runs in one pod; add replicas or autoscaling once importSqlite is gone",
    },
    {"rule": "!has(self.ingress) || !has(self.httpRoute)", "message": "set only one of ingress and httpRoute"},
]))]
pub struct Workload {
    /// How many pods run. The default is 1, and more need PostgreSQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    // The scale subresource can't be read unless the field has a value.
    #[schemars(range(min = 0), extend("default" = 1))]
    pub replicas: Option<i32>,
    /// Where requests, tokens and the audit record are kept. The default is SQLite on a 1Gi claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
    /// The pods' image. By default it is the operator's own, so that upgrading the operator upgrades the pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub image: Option<String>,
    /// When the kubelet pulls the image. By default, as it does the operator's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_pull_policy: Option<PullPolicy>,
    /// The container's CPU and memory. The default requests 100m and 128Mi, with a limit of 1Gi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// Scales the pods by their CPU use, in place of `replicas`. Needs PostgreSQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub autoscaling: Option<Autoscaling>,
    /// The Service, which has the DataPlane's name and listens on port 80, or on 443 with `tls`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceOptions>,
    /// Logs and traces. Metrics are always served on the pods' admin port, 9090.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub telemetry: Option<Telemetry>,
    /// Makes the pods serve TLS themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<ServerTlsSpec>,
    /// Labels for the pods, and for every object that runs or exposes them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub common_labels: BTreeMap<String, String>,
    /// Certificates that every outbound call and PostgreSQL connection trusts besides the system's. A change replaces
    /// the pods, one at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_ca_from: Option<CaRef>,
    /// Labels, annotations, environment, volumes, sidecars and scheduling of the pods.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<PodOptions>,
    /// Creates an Ingress for the host and path of `publicUrl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ingress: Option<IngressOptions>,
    /// Creates a Gateway API HTTPRoute for the host and path of `publicUrl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http_route: Option<HttpRouteOptions>,
}

impl Workload {
    /// Whether callers arrive through a proxy that this DataPlane sets up.
    pub fn is_proxied(&self) -> bool {
        self.ingress.is_some() || self.http_route.is_some()
    }

    pub fn postgres(&self) -> Option<&Postgres> {
        self.storage.as_ref()?.postgres.as_ref()
    }

    /// Whether the pod mounts SQLite's claim, which only one pod may have at a time.
    pub fn mounts_claim(&self) -> bool {
        self.postgres().is_none() || self.imports_sqlite()
    }

    pub fn imports_sqlite(&self) -> bool {
        self.postgres().is_some_and(|postgres| postgres.import_sqlite == Some(true))
    }
}

// Flattened into the DataPlane's status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    /// How many pods exist.
    pub replicas: i32,
    /// How many of them serve.
    pub ready_replicas: i32,
    /// The id of the key that signs tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_key: Option<String>,
    /// The id of the key that encrypts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_key: Option<String>,
    /// The image of the last rollout that finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The public URL that it holds. No other DataPlane can take it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_url: Option<String>,
    /// The label selector of its pods, for the scale subresource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.postgres) || !has(self.sqlite)", "message": "set only one of postgres and sqlite"}
]))]
pub struct Storage {
    /// A PostgreSQL database that no other DataPlane uses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub postgres: Option<Postgres>,
    /// SQLite on a volume claim, which is kept when the DataPlane is deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sqlite: Option<Sqlite>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Postgres {
    /// The connection URL. A change of its value replaces the pods, one at a time.
    pub url_from: SecretKey,
    /// Copies what this DataPlane kept in SQLite into the empty database, before the pod serves. Take it out afterwards,
    /// since it allows only one pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import_sqlite: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Sqlite {
    /// The claim's size. The default is 1Gi. It can grow if the storage class allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = "^[0-9]+([.][0-9]+)?([KMGTP]i|[kMGTP])?$"))]
    pub size: Option<String>,
    /// The claim's storage class. By default, the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    /// What the scheduler reserves, such as `cpu: 500m`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: BTreeMap<String, IntOrString>,
    /// What the container may not exceed, such as `memory: 1Gi`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, IntOrString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.minReplicas <= self.maxReplicas", "message": "minReplicas must not exceed maxReplicas"}
]))]
pub struct Autoscaling {
    /// The fewest pods.
    #[serde(default = "Autoscaling::default_min")]
    #[schemars(range(min = 1))]
    pub min_replicas: i32,
    /// The most pods.
    #[schemars(range(min = 1))]
    pub max_replicas: i32,
    /// The mean CPU use to aim for, as a percentage of the request.
    #[serde(default = "Autoscaling::default_target")]
    #[schemars(range(min = 1))]
    pub target_cpu_percent: i32,
}

impl Autoscaling {
    fn default_min() -> i32 {
        2
    }

    fn default_target() -> i32 {
        70
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceOptions {
    /// How the Service is exposed. NodePort and LoadBalancer route to local pods only, which keeps the caller's
    /// address for allow-lists.
    #[serde(default, rename = "type")]
    pub type_: ServiceType,
    /// The addresses that a LoadBalancer lets in. Absent is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 256))]
    pub load_balancer_source_ranges: Vec<Cidr>,
    /// Annotations of the Service, such as a cloud load balancer's settings.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Telemetry {
    /// An OTLP/HTTP collector for traces, such as http://otel.monitoring.svc:4318. By default none are sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub otlp_endpoint: Option<HttpUrl>,
    /// Which logs to write, such as `debug` or `info,frontdesk_engine=debug`. The default is `info`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_level: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressOptions {
    /// The IngressClass. By default, the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    /// The Secret with the certificate for the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls_secret_name: Option<String>,
    /// Annotations of the Ingress. They override the defaults, which set ingress-nginx up for long streams.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpRouteOptions {
    /// The Gateways to attach to.
    #[schemars(length(min = 1, max = 32), extend("x-kubernetes-list-type" = "atomic"))]
    pub parent_refs: Vec<GatewayRef>,
    /// Annotations of the HTTPRoute.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GatewayRef {
    /// The Gateway's name.
    pub name: String,
    /// Its namespace. By default, the DataPlane's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// One of its listeners. By default, all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section_name: Option<String>,
}
