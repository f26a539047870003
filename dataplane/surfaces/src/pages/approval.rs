//! An approval, as every page shows it.

use askama::Template;
use frontdesk_agents::forms::as_upload;
use frontdesk_domain::{
    Principal, Request,
    catalog::Action,
    form::Upload,
    request::{Answer, Approval, ApprovalState, Decision, Journal},
};

use super::{Names, Problem, Viewer, words};

#[derive(Template)]
#[template(path = "pages/approval.html")]
pub struct ApprovalFacts {
    pub approval: Approval,
    /// The work that it is a part of.
    pub title: String,
    /// Its own page.
    pub url: String,
    /// Only [`Self::with_files`] reads them.
    pub files: Option<Vec<Attachment>>,
    /// An approval that is past its time is expired, even before the engine has seen to it.
    pub state: ApprovalState,
    /// Of the runs that this request is a retry of. Without them, one approver could undo another's no unawares.
    rejections: Vec<Decision>,
    requester: String,
    names: Names,
    reader: String,
}

pub struct Attachment {
    /// The label of the form's field.
    field: String,
    pub upload: Upload,
}

impl ApprovalFacts {
    pub async fn new(viewer: &Viewer, request: &Request, approval: &Approval) -> Result<Self, Problem> {
        let mut rejections = Vec::new();
        for id in &request.retry_of {
            let approvals = viewer.any_request(&id.to_string()).await?.into_iter().flat_map(|run| run.approvals);
            rejections.extend(approvals.filter_map(|earlier| earlier.decision).filter(|decision| !decision.approve));
        }
        let decisions = rejections.iter().chain(&approval.earlier).chain(&approval.decision);
        let deciders = decisions.map(|decision| decision.by.clone());
        let keys = deciders.chain(words::named_approvers(&approval.approvers)).collect();
        let (runtime, colleague) = (&viewer.services.runtime, viewer.colleague());
        let is_overdue = approval.state == ApprovalState::Pending && approval.expires <= runtime.now();
        Ok(Self {
            approval: approval.clone(),
            title: words::title(words::handler(request)),
            url: runtime.snapshot().plane.url(&format!("/links/approvals/{}/{}", colleague.id, approval.id)),
            files: None,
            state: if is_overdue { ApprovalState::Expired } else { approval.state },
            rejections,
            requester: requester(request),
            names: viewer.names(keys).await?,
            reader: viewer.key(),
        })
    }

    pub async fn all(viewer: &Viewer, request: &Request) -> Result<Vec<Self>, Problem> {
        let mut all = Vec::new();
        for approval in &request.approvals {
            all.push(Self::new(viewer, request, approval).await?);
        }
        Ok(all)
    }

    /// Adds the request's files, which an approver sees for as long as the decision is open.
    pub async fn with_files(mut self, viewer: &Viewer, request: &Request) -> Result<Self, Problem> {
        if !self.is_pending() {
            return Ok(self);
        }
        let whole = if request.is_summary { viewer.any_request(&request.id.to_string()).await? } else { None };
        let uploads = viewer.services.engine.read_journal(whole.as_ref().unwrap_or(request), uploads_by_field).await?;
        let attach = |(name, upload): (String, _)| Attachment { field: label(viewer, request, &name), upload };
        self.files = Some(uploads.into_iter().map(attach).collect());
        Ok(self)
    }

    pub fn is_pending(&self) -> bool {
        self.state == ApprovalState::Pending
    }

    pub fn badge(&self) -> &'static str {
        if self.state == ApprovalState::Voided { "withdrawn" } else { self.state.into() }
    }

    /// Who a principal's key stands for, to this reader.
    pub fn decider(&self, key: &str) -> String {
        if key == self.reader { "you".to_owned() } else { self.names.of(key) }
    }
}

fn requester(request: &Request) -> String {
    let who = words::who(&request.principal);
    match (&request.principal, request.reference()) {
        (Principal::User(user), _) if !user.person.email.is_empty() && user.person.email != who => {
            format!("{who} ({})", user.person.email)
        }
        (_, Some(reference)) => format!("{who}, run {reference}"),
        _ => who,
    }
}

fn uploads_by_field(journal: &Journal) -> Vec<(String, Upload)> {
    let forms = journal.all().filter_map(|answer| if let Answer::Form(values) = answer { Some(values) } else { None });
    forms.flatten().filter_map(|(field, value)| Some((field, as_upload(&value)?))).collect()
}

/// The journal has only a field's name, so its label comes from the procedure as it is today.
fn label(viewer: &Viewer, request: &Request, name: &str) -> String {
    let steps = words::procedure(viewer.colleague(), request).into_iter().flat_map(|aop| &aop.steps);
    let forms = steps.filter_map(|step| if let Action::Form(form) = &step.action { Some(form) } else { None });
    let field = forms.flat_map(|form| &form.fields).find(|(field, _)| field.name == name);
    field.and_then(|(field, _)| field.label.clone()).unwrap_or_else(|| words::title(name))
}
