//! Who is signed in to one colleague's pages: the console, approvals and connecting an account.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::{OriginalUri, Path, RawQuery, State},
    response::{IntoResponse, Response},
};
use frontdesk_domain::{
    Caller, Digest, Principal, Secret, User,
    audit::AuditEntry,
    catalog::{Availability, Colleague, OAuthApp, Plane},
};
use frontdesk_runtime::{Snapshot, page::Page};
use frontdesk_store::Record;
use http::{StatusCode, header, request::Parts, uri::PathAndQuery};
use serde::{Deserialize, Serialize};

use super::{
    cookies,
    flow::{Flow, Purpose, Visit},
    see_other,
    trouble::Trouble,
};
use crate::{
    Identity,
    denial::{Denial, Rejection},
    form::{encode, parse_form},
    gate,
    people::{self, Freshness, SignedIn},
};

const LIFETIME: Duration = Duration::from_hours(8);
const SIGNED_OUT_FOR: Duration = Duration::from_hours(30 * 24);
const MAX_RETURN_BYTES: usize = 8192;

/// Stored under the hash of the cookie's value.
#[derive(Serialize, Deserialize)]
struct Stored {
    app: String,
    user: SignedIn,
}

impl Record for Stored {
    const KIND: &'static str = "browser_session";
}

/// A person who is signed in, and whose access was checked just now.
pub struct Session {
    pub caller: Caller,
    user: Arc<User>,
    cookie: Secret,
    sign_out_url: String,
}

impl Session {
    pub fn user(&self) -> &User {
        &self.user
    }

    /// For a hidden field of every form that changes something.
    pub fn csrf_token(&self) -> String {
        csrf_token(&self.cookie)
    }

    pub fn is_csrf_token(&self, token: &str) -> bool {
        is_csrf_token(&self.cookie, token)
    }

    /// Takes a form with the field `csrf`.
    pub fn sign_out_url(&self) -> String {
        self.sign_out_url.clone()
    }
}

/// The way to sign in and come back, or a page that says why that would not help.
#[derive(Debug)]
pub struct NoSession(Next);

#[derive(Debug)]
enum Next {
    SignIn(String),
    Stop(Box<Response>),
}

impl NoSession {
    /// Where signing in would help, for a caller that can't follow a redirect.
    pub fn sign_in_url(&self) -> Option<&str> {
        if let Next::SignIn(url) = &self.0 { Some(url) } else { None }
    }
}

impl IntoResponse for NoSession {
    fn into_response(self) -> Response {
        match self.0 {
            Next::SignIn(url) => see_other(&url),
            Next::Stop(page) => *page,
        }
    }
}

impl Identity {
    /// Who is signed in to the colleague `id` in this browser.
    ///
    /// While the colleague is suspended, its admins keep a session for `GET` alone, to find out what happened.
    pub async fn session(&self, parts: &Parts, id: &str) -> Result<Session, NoSession> {
        let snapshot = self.runtime.snapshot();
        let uri = parts.extensions.get().map_or(&parts.uri, |OriginalUri(uri)| uri);
        let here = if parts.method.is_safe() {
            uri.path_and_query().map_or("/", PathAndQuery::as_str).to_owned()
        } else {
            format!("/c/{}/console", encode(id))
        };
        let stop = |trouble: Trouble, colleague| {
            NoSession(Next::Stop(Box::new(trouble.explain(&snapshot.plane, colleague, Some(&here)))))
        };
        let colleague = snapshot.colleague(id).ok_or_else(|| stop(Trouble::UnknownColleague, None))?;
        let found = self.find_session(&snapshot, colleague, parts).await;
        let session = found.map_err(|trouble| stop(trouble, Some(colleague)))?;
        let session = session.ok_or_else(|| NoSession(Next::SignIn(sign_in_url(&snapshot.plane, colleague, &here))))?;
        if colleague.is_on() || (parts.method.is_safe() && colleague.admins.include(session.user())) {
            return Ok(session);
        }
        let denial = Denial::ColleagueSuspended;
        self.audit.refusal(AuditEntry::new("session").by(&session.caller).denied(denial.code())).await;
        Err(stop(denial.into(), Some(colleague)))
    }

    async fn find_session(
        &self,
        snapshot: &Snapshot,
        colleague: &Arc<Colleague>,
        parts: &Parts,
    ) -> Result<Option<Session>, Trouble> {
        let address = Some(gate::address(parts));
        let refused = |denial: Denial| AuditEntry {
            address,
            ..AuditEntry::new("session").at_colleague(colleague).denied(denial.code())
        };
        let app = match app_for_pages(colleague) {
            Ok(app) => app,
            Err(denial) => {
                self.audit.refusal(refused(denial)).await;
                return Err(denial.into());
            }
        };
        let Some(cookie) = read_cookie(snapshot, parts, colleague) else { return Ok(None) };
        let stored = self.store.get::<Stored>(&cookie.digest().to_string()).await?;
        let Some(Stored { user, .. }) = stored.filter(|stored| stored.app == app.id) else { return Ok(None) };
        let checked = self.look_again(colleague, &user.person, Freshness::Routine).await;
        let user = match checked.and_then(|now| Ok(user.check_proof(colleague).map(|()| now)?)) {
            Ok(now) => Arc::new(now),
            Err(Rejection::Denied(denial)) => {
                self.audit
                    .refusal(AuditEntry { caller: Some(people::audit_name(&user.person)), ..refused(denial) })
                    .await;
                // Without the session, the next visit can sign in afresh, or as someone else.
                self.store.delete::<Stored>(&cookie.digest().to_string()).await?;
                let stale = matches!(denial, Denial::SignInChanged | Denial::IdentityChanged);
                return if stale { Ok(None) } else { Err(denial.into()) };
            }
            Err(unavailable) => return Err(unavailable.into()),
        };
        let principal = Principal::User(user.clone());
        let caller = Caller { colleague: colleague.clone(), principal, agent: None, client: None, address };
        Ok(Some(Session {
            caller,
            user,
            cookie,
            sign_out_url: snapshot.plane.url(&format!("/c/{}/sign-out", colleague.id)),
        }))
    }
}

/// As the gate's toggle, but open while the colleague is suspended.
pub(super) fn app_for_pages(colleague: &Colleague) -> Result<&OAuthApp, Denial> {
    match (colleague.availability, &colleague.app) {
        (Availability::Suspended, Some(app)) => Ok(app),
        _ => gate::open_app(colleague),
    }
}

pub(super) fn sign_in_url(plane: &Plane, colleague: &Colleague, return_to: &str) -> String {
    plane.url(&format!("/c/{}/sign-in?return_to={}", colleague.id, encode(return_to)))
}

/// Has the next sign-in ask the provider for a choice of account. By itself, it would give the same one again.
pub(super) fn forget_account(plane: &Plane, colleague: &Colleague, response: Response) -> Response {
    cookies::set(plane, response, &signed_out_cookie(colleague), "1", SIGNED_OUT_FOR)
}

pub(super) fn signed_out_cookie(colleague: &Colleague) -> String {
    format!("signed-out-{}", colleague.id)
}

fn cookie_name(colleague: &Colleague) -> String {
    format!("session-{}", colleague.id)
}

fn read_cookie(snapshot: &Snapshot, parts: &Parts, colleague: &Colleague) -> Option<Secret> {
    cookies::read(&snapshot.plane, &parts.headers, &cookie_name(colleague)).map(Secret::new)
}

fn csrf_token(cookie: &Secret) -> String {
    Digest::of_parts(&["csrf", cookie.expose()]).to_string()
}

fn is_csrf_token(cookie: &Secret, token: &str) -> bool {
    Digest::of(csrf_token(cookie)).matches(token)
}

pub(super) async fn begin(
    visit: &Visit<'_>,
    colleague: &Colleague,
    app: String,
    user: SignedIn,
    path: &str,
) -> Result<Response, Trouble> {
    let (cookie, life) = (Secret::generate(""), LIFETIME.min(people::session_limit(colleague)));
    visit.identity.store.put(&cookie.digest().to_string(), &Stored { app, user }, Some(life)).await?;
    let plane = &visit.snapshot.plane;
    let response = cookies::set(plane, see_other(&plane.url(path)), &cookie_name(colleague), cookie.expose(), life);
    if visit.has_signed_out(colleague) {
        return Ok(cookies::set(plane, response, &signed_out_cookie(colleague), "", Duration::ZERO));
    }
    Ok(response)
}

/// A path that stays below the public URL once it is put after it.
fn is_our_path(path: &str) -> bool {
    let climbs = |segment: &str| matches!(segment.to_ascii_lowercase().replace("%2e", ".").as_str(), "." | "..");
    let route = path.split(['?', '#']).next().unwrap_or_default();
    path.len() <= MAX_RETURN_BYTES
        && path.bytes().all(|byte| byte.is_ascii_graphic())
        && route.starts_with('/')
        && !route.starts_with("//")
        && !route.contains('\\')
        && !route.split('/').any(climbs)
}

/// `GET /c/{id}/sign-in`.
pub(super) async fn sign_in(
    State(identity): State<Identity>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
    parts: Parts,
) -> Response {
    #[derive(Deserialize)]
    struct Params {
        return_to: String,
    }
    let visit = Visit::new(&identity, &parts);
    let asked = parse_form(query.unwrap_or_default().as_bytes()).ok().map(|Params { return_to }| return_to);
    let path = asked.filter(|path| is_our_path(path)).unwrap_or_else(|| format!("/c/{id}/console"));
    let begun = async {
        let colleague = visit.snapshot.colleague(&id).ok_or(Trouble::UnknownColleague)?;
        visit.aim_at(&colleague.id, Some(&path));
        let app = visit.enter(colleague, None).await?;
        let response = visit.ask_who(colleague, Flow::new(&visit, colleague, app, Purpose::Browse(path))).await?;
        Ok(visit.remember_browser(response))
    };
    visit.or_explain(begun.await)
}

/// `POST /c/{id}/sign-out`. It ends on a page of its own, since the provider would sign the person straight back in.
pub(super) async fn sign_out(
    State(identity): State<Identity>,
    Path(id): Path<String>,
    parts: Parts,
    body: Bytes,
) -> Response {
    let visit = Visit::new(&identity, &parts);
    visit.or_explain(end(&visit, &id, &parts, &body).await)
}

async fn end(visit: &Visit<'_>, id: &str, parts: &Parts, body: &[u8]) -> Result<Response, Trouble> {
    #[derive(Deserialize)]
    struct Form {
        csrf: String,
    }
    let (identity, plane) = (visit.identity, &visit.snapshot.plane);
    let colleague = visit.snapshot.colleague(id).ok_or(Trouble::UnknownColleague)?;
    visit.aim_at(&colleague.id, Some(&format!("/c/{id}/console")));
    let page = Page::notice(StatusCode::OK, "Signed out", format!("You are signed out of {}.", colleague.display_name));
    let mut response = page.link("Sign in again", plane.url(&format!("/c/{id}/console"))).into_response();
    if let Some(cookie) = read_cookie(&visit.snapshot, parts, colleague) {
        // A tab from an earlier session has a stale token. The browser's word that it is our page is as good.
        let is_ours = parse_form(body).is_ok_and(|Form { csrf }| is_csrf_token(&cookie, &csrf))
            || parts.headers.get(header::ORIGIN).is_some_and(|origin| *origin == *plane.origin());
        if !is_ours {
            identity.audit.refusal(visit.entry("logout", colleague).denied("form_not_ours")).await;
            return Err(Trouble::Forged);
        }
        if let Some(stored) = identity.store.take::<Stored>(&cookie.digest().to_string()).await? {
            let caller = Some(people::audit_name(&stored.user.person));
            identity.audit.success(AuditEntry { caller, ..visit.entry("logout", colleague) }).await?;
        }
        response = cookies::set(plane, response, &cookie_name(colleague), "", Duration::ZERO);
    }
    Ok(forget_account(plane, colleague, response))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_back_stays_below_the_public_url() {
        assert!(is_our_path("/c/hr/console?next=https://x.example/../y"));
        for path in
            ["", "@other.example", ".other.example", "//other.example", "/\\other.example", "/a/%2E./b", "/a\r\nb"]
        {
            assert!(!is_our_path(path), "{path}");
        }
    }
}
