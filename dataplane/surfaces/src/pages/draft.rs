//! What someone typed into a form that arrived after their session had ended.
//!
//! Such a post proves nothing, so it is never acted on. But its page sealed whom it was drawn for into the form, and
//! the entries are kept for that person alone, who finds them on the page once they have signed in.

use std::{collections::BTreeMap, time::Duration};

use frontdesk_domain::{Digest, InstanceId};
use frontdesk_store::{Record, StoreError};
use http::Uri;
use serde::{Deserialize, Serialize};

use super::Viewer;
use crate::Services;

const KEPT_FOR: Duration = Duration::from_hours(1);
/// For one person.
const MAX_DRAFTS: u64 = 20;
const ORIGIN: &str = "form origin";
const DRAFT: &str = "form draft";
/// In the query of a page that should show a draft. Its value is the draft's id.
const UNSENT: &str = "unsent";

pub(super) type Fields = BTreeMap<String, String>;

/// For whom a form was drawn, and where to take them back to.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    instance: InstanceId,
    /// A `Principal::key`.
    person: String,
    /// A URL of ours.
    pub page: String,
    /// The id of the draft that the form was filled in from.
    draft: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Draft {
    id: String,
    page: String,
    pub fields: Fields,
}

#[derive(Serialize, Deserialize)]
struct StoredDraft {
    author: String,
    sealed: String,
}

impl Record for StoredDraft {
    const KIND: &'static str = "form_draft";

    fn group(&self) -> String {
        self.author.clone()
    }
}

fn author(instance: &InstanceId, person: &str) -> String {
    Digest::of_parts(&[instance.as_str(), person]).to_string()
}

fn key(instance: &InstanceId, person: &str, id: &str) -> String {
    Digest::of_parts(&[instance.as_str(), person, id]).to_string()
}

/// `person` is a `Principal::key`.
pub async fn discard_drafts_of(services: &Services, instance: &InstanceId, person: &str) -> Result<(), StoreError> {
    services.records.delete_group::<StoredDraft>(&author(instance, person)).await
}

impl Origin {
    pub fn of(services: &Services, fields: &Fields) -> Option<Self> {
        services.runtime.snapshot().keys.open(ORIGIN, fields.get("origin")?).ok()
    }

    pub fn is_of(&self, viewer: &Viewer) -> bool {
        self.instance == viewer.colleague().instance && self.person == viewer.key()
    }

    /// Returns the URL at which the entries are shown again, or `None` if the person has too many drafts.
    pub async fn keep(self, services: &Services, fields: Fields) -> Result<Option<String>, StoreError> {
        let author = author(&self.instance, &self.person);
        if services.records.count::<StoredDraft>(&author).await? >= MAX_DRAFTS {
            return Ok(None);
        }
        // Each drawing of a form seals its origin afresh, so a second tab's entries don't replace the first's.
        let id = format!("{:.16}", Digest::of(&fields["origin"]).to_string());
        let url = format!("{}{}{UNSENT}={id}", self.page, if self.page.contains('?') { '&' } else { '?' });
        let key = key(&self.instance, &self.person, &id);
        let sealed = services.runtime.snapshot().keys.seal(DRAFT, &Draft { id, page: self.page, fields });
        services.records.put(&key, &StoredDraft { author, sealed }, Some(KEPT_FOR)).await?;
        Ok(Some(url))
    }

    /// The form has now arrived with a session.
    pub async fn discard_draft(&self, services: &Services) -> Result<(), StoreError> {
        if let Some(id) = &self.draft {
            services.records.delete::<StoredDraft>(&key(&self.instance, &self.person, id)).await?;
        }
        Ok(())
    }
}

impl Draft {
    pub async fn find(viewer: &Viewer, uri: &Uri) -> Result<Option<Self>, StoreError> {
        let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let Some((_, id)) = query.find(|(name, _)| name == UNSENT) else { return Ok(None) };
        let stored = viewer.services.records.get(&key(&viewer.colleague().instance, &viewer.key(), &id)).await?;
        let snapshot = viewer.services.runtime.snapshot();
        let draft = stored.and_then(|StoredDraft { sealed, .. }| snapshot.keys.open::<Self>(DRAFT, &sealed).ok());
        Ok(draft.filter(|draft| draft.page.split('?').next() == Some(&snapshot.plane.url(uri.path()))))
    }
}

impl Viewer {
    /// The hidden fields of a form that is read as a [`super::Posted`], as HTML. `page` is the URL to come back to.
    pub fn form_fields(&self, page: &str) -> String {
        let origin = Origin {
            instance: self.colleague().instance.clone(),
            person: self.key(),
            page: page.to_owned(),
            draft: self.draft.as_ref().map(|draft| draft.id.clone()),
        };
        // Neither value holds a character that HTML would need escaped.
        let (csrf, origin) = (self.session.csrf_token(), self.services.runtime.snapshot().keys.seal(ORIGIN, &origin));
        format!(
            r#"<input type="hidden" name="csrf" value="{csrf}"><input type="hidden" name="origin" value="{origin}">"#
        )
    }

    pub fn has_draft(&self) -> bool {
        self.draft.is_some()
    }

    /// What they had typed into this field, or nothing.
    pub fn draft(&self, field: &str) -> &str {
        self.draft.as_ref().and_then(|draft| draft.fields.get(field)).map_or("", String::as_str)
    }
}
