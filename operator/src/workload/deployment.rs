//! The Deployment. No setting that travels in a catalog appears here, so changing one restarts no pod.

use frontdesk_crds::{
    compile::{CERTIFICATE_KEYS, SourceKind},
    kinds::{CONTAINER, Native, PodOptions, Workload},
    publish::{NAMESPACE_VARIABLE, PLANE_LABEL, PLANE_VARIABLE},
};
use serde_json::{Value, json};

use super::{Input, account_name, claim_name, selector};
use crate::managed::{MANAGED_BY, MANAGER};

const PORT: u16 = 8080;
pub const ADMIN_PORT: u16 = 9090;
const STATE_DIR: &str = "/var/lib/frontdesk";
const CA_DIR: &str = "/etc/frontdesk/ca";
const TLS_DIR: &str = "/etc/frontdesk/tls";
const USER: u32 = 65532;
/// A pod keeps accepting for 5 s and drains for up to 20 s, and then hands its leases back.
const GRACE_SECONDS: u32 = 35;

pub fn render(input: &Input) -> Value {
    let (name, workload) = (input.plane.name.as_str(), &input.spec.workload);
    let pod = workload.pod.clone().unwrap_or_default();
    let replicas = match &workload.autoscaling {
        Some(range) => input.scaled_to.unwrap_or_default().min(range.max_replicas).max(range.min_replicas),
        None => workload.replicas.unwrap_or(1),
    };
    let strategy = if workload.mounts_claim() {
        // SQLite has one writer.
        json!({"type": "Recreate"})
    } else {
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}})
    };
    let mut labels = workload.common_labels.clone();
    labels.extend(pod.labels.clone());
    let fixed = [("app.kubernetes.io/name", "frontdesk"), (PLANE_LABEL, name), (MANAGED_BY, MANAGER)];
    labels.extend(fixed.map(|(label, value)| (label.to_owned(), value.to_owned())));
    let mut annotations = pod.annotations.clone();
    annotations.insert("frontdesk.dev/start-up-values".into(), input.start_up.to_string());
    let user = (!pod.platform_assigns_user).then_some(USER);
    let containers = [container(input, &pod)].into_iter().chain(written(&pod.sidecars));
    json!({"spec": {
        "replicas": replicas,
        "revisionHistoryLimit": 3,
        "strategy": strategy,
        "selector": {"matchLabels": selector(name)},
        "template": {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {
                "serviceAccountName": pod.service_account_name.clone().unwrap_or_else(|| account_name(name)),
                // A brought account may turn the token off, and pods need it to read their catalogs.
                "automountServiceAccountToken": pod.service_account_name.as_ref().map(|_| true),
                "enableServiceLinks": false,
                "terminationGracePeriodSeconds": GRACE_SECONDS,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": user,
                    "runAsGroup": user,
                    "fsGroup": user,
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "nodeSelector": pod.node_selector,
                "tolerations": pod.tolerations,
                "priorityClassName": pod.priority_class_name,
                "imagePullSecrets": pod.image_pull_secrets,
                "affinity": pod.affinity,
                "topologySpreadConstraints": spread(name, &pod),
                "initContainers": Some(&pod.init_containers).filter(|containers| !containers.is_empty()),
                "containers": containers.collect::<Value>(),
                "volumes": volumes(name, workload).chain(written(&pod.volumes)).collect::<Value>(),
            },
        },
    }})
}

fn written(objects: &[Native]) -> impl Iterator<Item = Value> {
    objects.iter().map(|Native(object)| object.clone())
}

fn spread(plane: &str, pod: &PodOptions) -> Vec<Value> {
    let mut constraints: Vec<_> = written(&pod.topology_spread_constraints).collect();
    if constraints.is_empty() {
        let preferred =
            |topology| json!({"maxSkew": 1, "topologyKey": topology, "whenUnsatisfiable": "ScheduleAnyway"});
        constraints.extend(["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map(preferred));
    }
    for constraint in constraints.iter_mut().filter(|constraint| constraint["labelSelector"].is_null()) {
        constraint["labelSelector"] = json!({"matchLabels": selector(plane)});
    }
    constraints
}

fn container(input: &Input, pod: &PodOptions) -> Value {
    let workload = &input.spec.workload;
    let probe = |path: &str, period: u32, failures: u32| {
        json!({
            "httpGet": {"path": path, "port": "admin"},
            "periodSeconds": period,
            "timeoutSeconds": 5,
            "failureThreshold": failures,
        })
    };
    let usual = || json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}});
    let mut mounts =
        vec![json!({"name": "state", "mountPath": STATE_DIR}), json!({"name": "tmp", "mountPath": "/tmp"})];
    mounts
        .extend(workload.extra_ca_from.as_ref().map(|_| json!({"name": "ca", "mountPath": CA_DIR, "readOnly": true})));
    mounts.extend(workload.tls.as_ref().map(|_| json!({"name": "tls", "mountPath": TLS_DIR, "readOnly": true})));
    mounts.extend(written(&pod.volume_mounts));
    json!({
        "name": CONTAINER,
        "image": workload.image.as_deref().unwrap_or(input.image),
        "imagePullPolicy": workload.image_pull_policy.map_or_else(|| json!(input.pull_policy), |policy| json!(policy)),
        "command": ["frontdesk"],
        "args": [
            "serve",
            "--cluster",
            format!("--listen=0.0.0.0:{PORT}"),
            format!("--admin-listen=0.0.0.0:{ADMIN_PORT}"),
            format!("--state-dir={STATE_DIR}"),
        ],
        "env": environment(input, pod),
        "ports": [
            {"name": "http", "containerPort": PORT, "protocol": "TCP"},
            {"name": "admin", "containerPort": ADMIN_PORT, "protocol": "TCP"},
        ],
        "readinessProbe": probe("/readyz", 2, 3),
        "livenessProbe": probe("/healthz", 10, 3),
        "resources": workload.resources.as_ref().map_or_else(usual, |resources| json!(resources)),
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    })
}

fn environment(input: &Input, pod: &PodOptions) -> Vec<Value> {
    let workload = &input.spec.workload;
    let telemetry = workload.telemetry.clone().unwrap_or_default();
    let ca_file = workload.extra_ca_from.as_ref().map(|_| format!("{CA_DIR}/ca.pem"));
    let [certificate_file, key_file] =
        CERTIFICATE_KEYS.map(|key| workload.tls.as_ref().map(|_| format!("{TLS_DIR}/{key}")));
    let import = workload.imports_sqlite().then(|| format!("{STATE_DIR}/frontdesk.db"));
    let value = |name: &str, value: Option<&str>| Some(json!({"name": name, "value": value?}));
    let ours = [
        value(PLANE_VARIABLE, Some(&input.plane.name)),
        value(NAMESPACE_VARIABLE, Some(&input.plane.namespace)),
        workload
            .postgres()
            .map(|it| json!({"name": "FRONTDESK_DATABASE_URL", "valueFrom": {"secretKeyRef": it.url_from}})),
        value("FRONTDESK_IMPORT_SQLITE", import.as_deref()),
        value("FRONTDESK_LOG_FORMAT", Some("json")),
        value("FRONTDESK_LOG", telemetry.log_level.as_deref()),
        value("FRONTDESK_EXTRA_CA_FILE", ca_file.as_deref()),
        value("FRONTDESK_TLS_CERT_FILE", certificate_file.as_deref()),
        value("FRONTDESK_TLS_KEY_FILE", key_file.as_deref()),
        value("OTEL_EXPORTER_OTLP_ENDPOINT", telemetry.otlp_endpoint.as_ref().map(|url| url.0.as_str())),
    ];
    let mut variables: Vec<_> = ours.into_iter().flatten().collect();
    for entry in &pod.env {
        if variables.iter().all(|variable| variable["name"] != entry.name) {
            let from =
                entry.value_from.as_ref().map(|it| json!({"secretKeyRef": it.secret(), "fieldRef": it.field_ref}));
            variables.push(json!({"name": entry.name, "value": entry.value, "valueFrom": from}));
        }
    }
    variables
}

fn volumes(plane: &str, workload: &Workload) -> impl Iterator<Item = Value> {
    let state = if workload.mounts_claim() {
        json!({"name": "state", "persistentVolumeClaim": {"claimName": claim_name(plane)}})
    } else {
        json!({"name": "state", "emptyDir": {}})
    };
    let ca = workload.extra_ca_from.as_ref().map(|from| {
        let items = json!([{"key": from.key, "path": "ca.pem"}]);
        match from.source_kind() {
            SourceKind::ConfigMap => json!({"name": "ca", "configMap": {"name": from.name, "items": items}}),
            SourceKind::Secret => json!({"name": "ca", "secret": {"secretName": from.name, "items": items}}),
        }
    });
    let tls = workload.tls.as_ref().map(|tls| json!({"name": "tls", "secret": {"secretName": tls.secret_name}}));
    [state, json!({"name": "tmp", "emptyDir": {}})].into_iter().chain(ca).chain(tls)
}
