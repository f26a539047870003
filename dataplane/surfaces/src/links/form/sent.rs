//! What one post of a form held, to tell a copy from a changed form, and to show it again.

use std::collections::BTreeMap;

use axum::extract::{
    FromRequest, Multipart, Request,
    multipart::{Field as Part, MultipartError},
};
use frontdesk_domain::{
    Digest, RequestId,
    crypto::Hasher,
    form::{Form, Upload},
};

use super::entries::{Entries, KEPT, file_name, text_of, upload_id};
use crate::{Services, pages::words::title};

const MAX_FIELDS: usize = 100;

#[derive(Default)]
pub struct Sent {
    /// By field. Empty ones are left out.
    entries: BTreeMap<String, Entry>,
    /// Each field's name and label, in the form's order. The page posts them, since a form is gone once it is sent.
    labels: Vec<(String, String)>,
}

enum Entry {
    Text(String),
    File { name: String, upload_id: String },
}

impl From<Upload> for Entry {
    fn from(Upload { name, upload_id, .. }: Upload) -> Self {
        Self::File { name, upload_id }
    }
}

impl Sent {
    pub fn new(form: &Form, entries: &Entries) -> Self {
        let texts = entries.values.iter().filter_map(|(field, value)| {
            Some((field.clone(), Entry::Text(value.as_str().filter(|text| !text.is_empty())?.to_owned())))
        });
        let files = entries.uploads.iter().map(|(field, upload)| (field.clone(), upload.clone().into()));
        let labels = form.fields.iter().map(|field| (field.name.clone(), field.label().to_owned()));
        Self { entries: texts.chain(files).collect(), labels: labels.collect() }
    }

    /// Reads a post that can't be taken, as far as it can be read. No file is stored, or held in memory.
    pub async fn read(services: &Services, token: &str, post: Request) -> Self {
        let mut sent = Self::default();
        let Ok(mut parts) = Multipart::from_request(post, &()).await else { return sent };
        while sent.entries.len().max(sent.labels.len()) < MAX_FIELDS
            && let Ok(Some(part)) = parts.next_field().await
            && sent.add(services, token, part).await.is_ok()
        {}
        sent
    }

    async fn add(&mut self, services: &Services, token: &str, mut part: Part<'_>) -> Result<(), MultipartError> {
        let full_name = part.name().unwrap_or_default().to_owned();
        let (role, field) = full_name.split_once('.').unwrap_or(("", &full_name));
        let entry = if let Some(name) = file_name(&part) {
            let mut content = Hasher::default();
            while let Some(chunk) = part.chunk().await? {
                content.update(&chunk);
            }
            Some(Entry::File { upload_id: upload_id(token, field, &name, content.finish()), name })
        } else {
            let text = text_of(&mut part).await?;
            match role {
                "kept" => {
                    let kept = services.runtime.snapshot().keys.open::<(RequestId, Upload)>(KEPT, &text);
                    kept.ok().map(|(_, upload)| upload.into())
                }
                "remove" => {
                    self.entries.remove(field);
                    None
                }
                "label" => {
                    self.labels.push((field.to_owned(), text));
                    None
                }
                _ => (!text.is_empty()).then_some(Entry::Text(text)),
            }
        };
        self.entries.extend(entry.map(|entry| (field.to_owned(), entry)));
        Ok(())
    }

    pub fn digest(&self) -> Digest {
        let parts = self.entries.iter().flat_map(|(field, entry)| match entry {
            Entry::Text(content) | Entry::File { upload_id: content, .. } => [field.as_str(), content],
        });
        Digest::of_parts(&parts.collect::<Vec<_>>())
    }

    /// Each entry as a label and a text.
    pub fn labelled(&self) -> Vec<(String, String)> {
        let place = |field: &String| self.labels.iter().position(|(name, _)| name == field);
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(field, _)| place(field));
        let labelled = entries.into_iter().map(|(field, Entry::Text(shown) | Entry::File { name: shown, .. })| {
            (place(field).map_or_else(|| title(field), |at| self.labels[at].1.clone()), shown.clone())
        });
        labelled.collect()
    }
}
