//! What the compile step found in one resource, and the status that says so.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time};

use crate::kinds::Status;

/// A condition's message has a size limit, and a person reads only the first few.
const PROBLEMS_SHOWN: usize = 10;
const PROBLEM_CHARS: usize = 600;

/// The reason of a false `Ready` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Invalid,
    SecretNotFound,
    /// Anything else that is missing: a resource, a ConfigMap or a key.
    ReferenceNotFound,
    /// A Secret lacks its label, or a DataPlane doesn't admit the namespace.
    NotAllowed,
    DeliveryFailed,
    /// Another resource has the name or the value.
    Conflict,
    SecretRevoked,
    /// The fault lies in another resource, and is reported there.
    DependencyBroken,
    /// The API server refused an object that the resource needs.
    WriteRefused,
    /// A knowledge source has never been synced, and the latest attempt failed.
    SyncFailed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: Reason,
    /// Such as `spec.oauthApp.redirectUris[1]`.
    pub field: String,
    pub message: String,
    /// Whether it takes the whole resource out, and not just the part that the field declares.
    pub fatal: bool,
    /// An `Invalid` field that a change to another resource could make valid.
    pub involves_another: bool,
}

impl Problem {
    pub fn new(reason: Reason, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason, field: field.into(), message: message.into(), fatal: true, involves_another: false }
    }

    /// Whether only a change to its own resource can mend it.
    pub fn is_own_fault(&self) -> bool {
        self.reason == Reason::Invalid && !self.involves_another
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// Something that works as declared, but likely not as meant. It is a true condition while it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub condition: &'static str,
    pub field: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
    /// The version of each Secret and ConfigMap that was read, by `Kind/name`.
    pub versions: BTreeMap<String, String>,
}

impl From<Problem> for Report {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Report {
    pub fn is_fatal(&self) -> bool {
        self.problems.iter().any(|problem| problem.fatal)
    }

    /// `waiting` says why a valid resource is not yet in force. The same report gives the same status again.
    pub fn status(
        &self,
        meta: &ObjectMeta,
        previous: Option<&Status>,
        waiting: Option<&str>,
        now: Timestamp,
    ) -> Status {
        let condition = |kind: &str, holds: bool, reason: String, message: String| {
            let status = if holds { "True" } else { "False" };
            let unchanged = previous.and_then(|it| it.condition(kind)).filter(|it| it.status == status);
            // The API server keeps whole seconds.
            let changed = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
            Condition {
                type_: kind.into(),
                status: status.into(),
                reason,
                message,
                observed_generation: meta.generation,
                last_transition_time: unchanged.map_or(changed, |it| it.last_transition_time.clone()),
            }
        };
        let mut conditions = vec![match (self.problems.first(), waiting) {
            (Some(first), _) => condition("Ready", false, format!("{:?}", first.reason), summary(&self.problems)),
            (None, Some(why)) => condition("Ready", false, "Progressing".into(), why.into()),
            (None, None) => condition("Ready", true, "InForce".into(), "in force on every serving pod".into()),
        }];
        let mut warnings = BTreeMap::<_, Vec<_>>::new();
        for Warning { condition, field, message } in &self.warnings {
            warnings.entry(*condition).or_default().push(format!("{field}: {message}"));
        }
        conditions
            .extend(warnings.into_iter().map(|(kind, lines)| condition(kind, true, kind.into(), summary(&lines))));
        Status { observed_generation: meta.generation, conditions, versions: self.versions.clone() }
    }
}

fn summary(all: &[impl fmt::Display]) -> String {
    let shown = all.iter().take(PROBLEMS_SHOWN);
    let mut lines: Vec<String> = shown.map(|it| it.to_string().chars().take(PROBLEM_CHARS).collect()).collect();
    if all.len() > PROBLEMS_SHOWN {
        lines.push(format!("and {} more", all.len() - PROBLEMS_SHOWN));
    }
    lines.join("; ")
}
