//! The step from resources to catalogs, which the operator and `frontdesk serve -f` share.
//!
//! It does no I/O and reads no clock. A host calls [`plane`], then [`colleague`] for each colleague, and acts on each
//! result in one order: write the deliveries, commit the credentials, publish the catalog, report the status. A crash
//! between any two leaves no credential that works and that nobody was given.

mod access;
mod agent;
pub(crate) mod alone;
mod aop;
mod api_key;
mod application;
mod colleague;
mod credentials;
mod cursor;
mod directory;
mod hris;
pub mod keys;
mod knowledge;
mod login;
mod managers;
mod members;
mod model;
mod notices;
mod plane;
mod pod;
mod report;
mod tls;
mod values;
mod warnings;
mod world;

pub use access::allow_list;
pub use api_key::{CompiledKey, KeyCredential, api_keys};
pub use colleague::{ColleagueInput, CompiledColleague, broken, colleague};
pub use credentials::Credentials;
pub(crate) use cursor::{Cursor, inspect};
pub use login::issuer;
pub use members::CompiledAgent;
pub use plane::{CompiledPlane, Site, admits, plane, served_certificate};
pub use report::{Problem, Reason, Report, Warning};
pub use tls::CERTIFICATE_KEYS;
pub use values::{cidr, duration, is_loopback, public_url, suggest};
pub(crate) use values::{http_url, is_object_name, text};
pub(crate) use warnings::kubernetes;
pub use warnings::{KeyTargets, TargetAgent, key_warnings};
pub use world::{Delivery, INTERNAL_LABEL, READABLE_LABEL, Reference, Source, SourceKind, World};
