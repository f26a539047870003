//! The API keys that reach the colleague.

use std::time::Duration;

use askama::Template;
use axum::{extract::Query, response::Response};
use frontdesk_domain::{
    Secret,
    catalog::{ApiKey, KeyScope, RateLimit},
};
use frontdesk_identity::{KeyAdmin, KeyError, ListedKey, NewKey};
use frontdesk_store::{Paging, Record};
use http::StatusCode;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{
    frame::Section,
    lists::{self, PAGE_SIZE, typed},
};
use crate::pages::{Admin, Names, Posted, Problem, Viewer, once, words};

const MAX_DAYS: i64 = 3650;
const NEW_VALUE: &str = "new key";
const VALUE_KEPT_FOR: Duration = Duration::from_mins(5);

/// A new key's value, sealed. It is kept for a short while, so that each copy of the press can show it.
#[derive(Serialize, Deserialize)]
struct NewValue(String);

impl Record for NewValue {
    const KIND: &'static str = "new_api_key";
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filters {
    cursor: Option<String>,
}

/// The form's entries, as they were typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wanted {
    tenant: String,
    name: String,
    days: String,
    rate: String,
}

#[derive(Template)]
#[template(path = "console/keys.html")]
struct Keys<'a> {
    viewer: &'a Viewer,
    url: String,
    admin: KeyAdmin,
    items: Vec<ListedKey>,
    names: Names,
    older: Option<String>,
    wanted: &'a Wanted,
    problem: Option<String>,
}

impl Keys<'_> {
    fn scopes(key: &ApiKey) -> String {
        key.scopes.iter().map(words::word).collect::<Vec<_>>().join(", ")
    }

    fn has_expired(&self, key: &ApiKey) -> bool {
        key.expires.is_some_and(|at| at <= self.viewer.services.runtime.now())
    }
}

/// What was done. It is a page of its own, so that a second tap finds no other key's button.
#[derive(Template)]
#[template(path = "console/key.html")]
struct Done<'a> {
    base: &'a str,
    tenant: &'a str,
    change: Change,
}

enum Change {
    /// With the value, unless that is no longer kept.
    Made(Option<Secret>),
    Revoked,
}

pub(super) async fn page(Admin(viewer): Admin, Query(Filters { cursor }): Query<Filters>) -> Result<Response, Problem> {
    let draft = |field| viewer.draft(field).to_owned();
    let wanted = Wanted { tenant: draft("tenant"), name: draft("name"), days: draft("days"), rate: draft("rate") };
    show(&viewer, cursor, &wanted, None).await
}

pub(super) async fn create(Posted { viewer, form, press }: Posted<Wanted>) -> Result<Response, Problem> {
    viewer.require_admin().await?;
    let (admin, new, services) = (key_admin(&viewer), form.read(&viewer), viewer.services.clone());
    let create = async move {
        let (ListedKey { key, .. }, value) = admin.create_key(new?).await?;
        let sealed = NewValue(services.runtime.snapshot().keys.seal(NEW_VALUE, &value));
        services.records.put(&key.id, &sealed, Some(VALUE_KEPT_FOR)).await?;
        Ok(key.id)
    };
    let id = match once::run(&viewer.services, press, create).await? {
        Ok(id) => id,
        Err(error) => return show(&viewer, None, &form, Some(refusal("No key was made", error)?)).await,
    };
    let kept = viewer.services.records.get(&id).await?;
    let value = kept.and_then(|NewValue(sealed)| viewer.services.runtime.snapshot().keys.open(NEW_VALUE, &sealed).ok());
    Section::KEYS.show(&viewer, &Done { base: &viewer.base, tenant: form.tenant.trim(), change: Change::Made(value) })
}

#[derive(Deserialize)]
pub(super) struct Chosen {
    key: String,
}

pub(super) async fn revoke(Posted { viewer, form, press }: Posted<Chosen>) -> Result<Response, Problem> {
    viewer.require_admin().await?;
    let admin = key_admin(&viewer);
    let revoke = async move { admin.revoke_key(&form.key).await.map(|key| key.tenant.clone()) };
    match once::run(&viewer.services, press, revoke).await? {
        Ok(tenant) => {
            Section::KEYS.show(&viewer, &Done { base: &viewer.base, tenant: &tenant, change: Change::Revoked })
        }
        Err(error) => show(&viewer, None, &Wanted::default(), Some(refusal("Nothing was revoked", error)?)).await,
    }
}

impl Wanted {
    /// Only `invoke`: being an admin does not make one an approver, as a key of another scope would.
    fn read(&self, viewer: &Viewer) -> Result<NewKey, KeyError> {
        let days = |text: String| {
            let days = text.parse().ok().filter(|days| (1..=MAX_DAYS).contains(days));
            days.ok_or_else(|| KeyError::Invalid(format!("its days must be a whole number from 1 to {MAX_DAYS}")))
        };
        let rate = |text: String| {
            text.parse().map_err(|_| KeyError::Invalid("its calls a minute must be a whole number above 0".to_owned()))
        };
        let (days, rate) = (typed(&self.days).map(days).transpose()?, typed(&self.rate).map(rate).transpose()?);
        Ok(NewKey {
            name: typed(&self.name),
            tenant: self.tenant.trim().to_owned(),
            scopes: vec![KeyScope::Invoke],
            colleagues: None,
            agents: None,
            expires: days.map(|days| viewer.services.runtime.now() + SignedDuration::from_hours(days * 24)),
            rate_limit: rate.map(|per_minute| RateLimit { per_minute }),
        })
    }
}

fn key_admin(viewer: &Viewer) -> KeyAdmin {
    viewer.services.identity.key_admin(&viewer.session.caller)
}

/// The status and the sentence for a refusal that the page of keys can show.
fn refusal(outcome: &str, error: KeyError) -> Result<(StatusCode, String), Problem> {
    match error {
        KeyError::Store(error) => Err(error.into()),
        KeyError::NotFound => {
            Ok((StatusCode::NOT_FOUND, format!("{outcome}: the key is gone already, or is not yours to revoke.")))
        }
        error => Ok((StatusCode::UNPROCESSABLE_ENTITY, format!("{outcome}: {error}."))),
    }
}

pub(super) async fn reaching(viewer: &Viewer, paging: &Paging) -> Result<frontdesk_store::Page<ListedKey>, Problem> {
    Ok(key_admin(viewer).keys_reaching(viewer.colleague(), paging).await?)
}

async fn show(
    viewer: &Viewer,
    cursor: Option<String>,
    wanted: &Wanted,
    refused: Option<(StatusCode, String)>,
) -> Result<Response, Problem> {
    let found = reaching(viewer, &Paging { after: cursor, limit: PAGE_SIZE }).await?;
    let makers = found.items.iter().filter_map(|key| Some(key.created.as_ref()?.1.clone())).collect();
    let (status, problem) = refused.unzip();
    let page = Keys {
        viewer,
        url: viewer.url("/keys"),
        names: viewer.names(makers).await?,
        admin: key_admin(viewer),
        items: found.items,
        older: lists::older(&[], found.next),
        wanted,
        problem,
    };
    Section::KEYS.show_as(status.unwrap_or(StatusCode::OK), viewer, &page)
}
