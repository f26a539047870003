//! Reads a posted form, and stores its files as they come.

use std::{collections::BTreeMap, time::Duration};

use axum::{
    Form as UrlEncoded,
    extract::{
        FromRequest, Multipart, Request,
        multipart::{Field as Part, MultipartError},
    },
};
use frontdesk_agents::forms::file_key;
use frontdesk_domain::{
    Digest, Object, RequestId,
    form::{FieldKind, Form, MAX_TEXT_BYTES, MAX_TOTAL_UPLOAD_BYTES, MAX_UPLOAD_BYTES, Problems, Upload},
};
use http::{StatusCode, header};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{Services, pages::words::size};

/// Well above what a form may hold, so that the entries after a file that is too large still arrive.
pub const MAX_BODY_BYTES: usize = 64 << 20;
/// Of a text that is too long, this much goes back to the page to be shortened.
const MAX_ECHOED_BYTES: usize = 4 * MAX_TEXT_BYTES;
const MAX_NAME_BYTES: usize = 255;
pub const KEPT: &str = "kept upload";

/// The bytes of files on their way to the store. They count as they arrive, so that an idle post holds none.
static MEMORY: Semaphore = Semaphore::const_new(256 << 20);

#[derive(Default)]
pub struct Entries {
    pub values: Object,
    pub uploads: BTreeMap<String, Upload>,
    /// Each upload, sealed. A browser can't fill a file field in again, so a refused page carries these instead.
    pub kept: BTreeMap<String, String>,
    pub problems: Problems,
    /// Why the post could not be read to its end.
    pub broken: Option<StatusCode>,
}

struct Reader<'a> {
    services: &'a Services,
    /// The form's link.
    token: &'a str,
    request: RequestId,
    form: &'a Form,
    keep_for: Duration,
    entries: Entries,
}

impl Entries {
    pub async fn read(
        services: &Services,
        token: &str,
        request: RequestId,
        form: &Form,
        keep_for: Duration,
        post: Request,
    ) -> Self {
        let mut reader = Reader { services, token, request, form, keep_for, entries: Self::default() };
        let broken = reader.all(post).await.err();
        let mut entries = Self { broken, ..reader.entries };
        let keys = &services.runtime.snapshot().keys;
        entries.kept =
            entries.uploads.iter().map(|(name, upload)| (name.clone(), keys.seal(KEPT, &(request, upload)))).collect();
        entries
    }
}

impl Reader<'_> {
    async fn all(&mut self, post: Request) -> Result<(), StatusCode> {
        let content_type = post.headers().get(header::CONTENT_TYPE);
        if !content_type.is_some_and(|value| value.as_bytes().starts_with(b"multipart/")) {
            let post = post.map(|body| axum::body::Body::new(http_body_util::Limited::new(body, 1 << 20)));
            let pairs = UrlEncoded::<Vec<(String, String)>>::from_request(post, &()).await;
            for (name, value) in pairs.map_err(|error| error.status())?.0 {
                self.text(&name, &value);
            }
            return Ok(());
        }
        let parts = Multipart::from_request(post, &()).await.map_err(|error| error.status())?;
        self.parts(parts).await.map_err(|error| error.status())
    }

    async fn parts(&mut self, mut parts: Multipart) -> Result<(), MultipartError> {
        let mut files: Vec<_> = self.form.fields.iter().filter(|field| field.kind == FieldKind::File).collect();
        while let Some(mut part) = parts.next_field().await? {
            let name = part.name().unwrap_or_default().to_owned();
            if let Some(at) = files.iter().position(|field| field.name == name) {
                files.remove(at);
                self.file(name, part).await?;
            } else {
                self.text(&name, &text_of(&mut part).await?);
            }
        }
        Ok(())
    }

    /// The page sends `kept.<field>`, then `remove.<field>`, then any new file, so that the later one wins.
    fn text(&mut self, name: &str, value: &str) {
        let (role, name) = name.split_once('.').unwrap_or(("", name));
        if self.form.fields.iter().all(|field| field.name != name) {
            return;
        }
        match role {
            "kept" => {
                let kept = self.services.runtime.snapshot().keys.open::<(RequestId, Upload)>(KEPT, value);
                let kept =
                    kept.ok().filter(|(request, upload)| *request == self.request && upload.size <= self.room(name));
                self.entries.uploads.extend(kept.map(|(_, upload)| (name.to_owned(), upload)));
            }
            "remove" => drop(self.entries.uploads.remove(name)),
            "label" => {}
            _ => drop(self.entries.values.insert(name.to_owned(), value.into())),
        }
    }

    async fn file(&mut self, field: String, mut part: Part<'_>) -> Result<(), MultipartError> {
        let Some(name) = file_name(&part) else { return Ok(()) };
        let media_type =
            part.content_type().and_then(|full| full.split(';').next()).filter(|it| it.len() <= MAX_NAME_BYTES);
        let media_type = media_type.unwrap_or("application/octet-stream").trim().to_owned();
        let Some((bytes, _memory)) = hold(&mut part).await? else {
            self.entries.problems.insert(field, format!("There was no room for {name} just now. Choose it again."));
            return Ok(());
        };
        let problem = if bytes.len() > MAX_UPLOAD_BYTES {
            format!("{name} is larger than {}.", size(MAX_UPLOAD_BYTES))
        } else if bytes.len() > self.room(&field) {
            format!("With {name}, this form's files are larger than {} together.", size(MAX_TOTAL_UPLOAD_BYTES))
        } else {
            let upload_id = upload_id(self.token, &field, &name, Digest::of(&bytes));
            let upload = Upload { upload_id, name, media_type, size: bytes.len() };
            match self.services.records.put_file(&file_key(self.request, &upload), bytes, self.keep_for).await {
                Ok(()) => {
                    self.entries.uploads.insert(field, upload);
                    return Ok(());
                }
                Err(error) => {
                    tracing::warn!(%error, "an upload could not be stored");
                    format!("{} could not be stored just now. Choose it again.", upload.name)
                }
            }
        };
        self.entries.problems.insert(field, problem);
        Ok(())
    }

    /// How large the file of `field` may be, beside the others.
    fn room(&self, field: &str) -> usize {
        let others = self.entries.uploads.iter().filter(|(name, _)| *name != field);
        MAX_TOTAL_UPLOAD_BYTES.saturating_sub(others.map(|(_, upload)| upload.size).sum())
    }
}

/// The same for each copy of a post, and not to be guessed without the link.
pub fn upload_id(token: &str, field: &str, name: &str, content: Digest) -> String {
    format!("{:.32}", Digest::of_parts(&[token, field, name, &content.to_string()]).to_string())
}

pub async fn text_of(part: &mut Part<'_>) -> Result<String, MultipartError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = part.chunk().await? {
        bytes.extend_from_slice(&chunk[..chunk.len().min(MAX_ECHOED_BYTES - bytes.len())]);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads a file, and stops once it is too large. `None` if other uploads have taken the memory.
async fn hold(part: &mut Part<'_>) -> Result<Option<(Vec<u8>, SemaphorePermit<'static>)>, MultipartError> {
    let (mut bytes, mut held) = (Vec::new(), MEMORY.try_acquire_many(0).expect("it is never closed"));
    while bytes.len() <= MAX_UPLOAD_BYTES
        && let Some(chunk) = part.chunk().await?
    {
        let Ok(more) = MEMORY.try_acquire_many(chunk.len().try_into().unwrap_or(u32::MAX)) else { return Ok(None) };
        held.merge(more);
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some((bytes, held)))
}

/// Without folders or control characters, since other systems will be handed it. A file field that was left alone
/// still sends a part, with no name.
pub fn file_name(part: &Part<'_>) -> Option<String> {
    let name = part.file_name()?.rsplit(['/', '\\']).next()?.replace(char::is_control, "");
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_NAME_BYTES))..];
    (!name.is_empty()).then(|| name.to_owned())
}
