//! Putting a paused request before the user, and taking their response.
//!
//! A pod remembers nothing between the two. The [`Dialog`] travels sealed with the call, or is stored with the task.

use frontdesk_agents::forms;
use frontdesk_domain::{
    Caller, Digest, Message, Object, Request, RequestId,
    form::{Field, Form, MAX_TEXT_BYTES},
    request::{Pause, Surface, Wait},
    template::as_text,
};
use frontdesk_engine::{EngineError, Submission, To};
use rmcp::model::{ElicitResult, ElicitationAction, InputRequests, InputResponses};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{elicit, handler::ToolError};
use crate::Services;

/// How often one pause is put before the user again, before it is left to the conversation.
const MAX_REPEATS: u32 = 8;
/// Of a text that is too long, this much goes back to be shortened.
const MAX_ECHOED_BYTES: usize = 2 * MAX_TEXT_BYTES;
const SIGNED_IN: &str = "I have signed in.";

/// The kinds of elicitation that may be sent.
#[derive(Clone, Copy, Default)]
pub(super) struct Modes {
    pub form: bool,
    pub url: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Dialog {
    refused: Option<Refused>,
    /// The sign-in whose link the user has agreed to open. That does not say that they have finished there.
    opened: Option<Digest>,
    /// What was refused, to fill in again. It is left out here, so that it is never stored unsealed.
    #[serde(skip)]
    pub entered: Object,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Refused {
    pause: Digest,
    times: u32,
    problem: String,
}

pub(super) enum Response {
    /// The request was given it. A change of subject leads to another request.
    Taken(RequestId),
    /// The request stands as it did, and there may be more to ask.
    NotTaken,
    Declined,
}

fn pause_id(request: &Request, pause: &Pause) -> Digest {
    Digest::of_parts(&[&request.id.to_string(), &pause.key])
}

/// The same for each round of one sign-in.
fn sign_in_id(request: &Request, pause: &Pause) -> Digest {
    let step = pause.key.rsplit_once('#').map_or(pause.key.as_str(), |(step, _)| step);
    Digest::of_parts(&[&request.id.to_string(), step])
}

impl Dialog {
    /// What to put before the user, unless the request waits for nothing that they can give in these `modes`.
    pub fn ask(&self, request: &Request, modes: Modes) -> Option<InputRequests> {
        let pause = request.state.pause()?;
        let refused = self.refusal_at(request, pause);
        if refused.is_some_and(|refused| refused.times > MAX_REPEATS) {
            return None;
        }
        let problem = refused.map(|refused| refused.problem.as_str());
        let key = self.key(request, pause);
        let input = match &pause.wait {
            Wait::Answer if modes.form => elicit::question(paragraphs(problem.into_iter().chain([&*pause.prompt])))?,
            Wait::Form { form, url } if modes.form && elicit::can_show(form) => {
                // The link lets anyone send the form, so it stays out.
                let lead = pause.prompt.split("\n\n").filter(|paragraph| !paragraph.contains(url));
                let about = lead.chain([&*form.title]).chain(form.description.as_deref());
                let message = Some(paragraphs(problem.into_iter().chain(about))).filter(|message| !message.is_empty());
                let message = message.unwrap_or_else(|| "Please fill this in.".to_owned());
                elicit::form(message, &form.fields, &self.prefilled(request, form))?
            }
            Wait::Authorization { .. } if self.has_opened(request, pause) => {
                let message = "Finish signing in on the page that opened, and then confirm here.".to_owned();
                elicit::form(message, &[], &Object::new()).filter(|_| modes.form)?
            }
            Wait::Authorization { url } if modes.url => {
                // The agent's own words may hold a code to enter there.
                let is_about_the_link = |it: &&str| it.contains(url) || it.starts_with("Send any message");
                let said = pause.prompt.split("\n\n").filter(|paragraph| !is_about_the_link(paragraph));
                elicit::link(
                    paragraphs(["This request needs you to sign in at another system."].into_iter().chain(said)),
                    url,
                    &key,
                )
            }
            _ => return None,
        };
        Some([(key, input)].into())
    }

    /// Acts on the response to what [`Self::ask`] gives for this request now. Responses to anything else are ignored.
    pub async fn respond(
        &mut self,
        services: &Services,
        caller: &Caller,
        request: &Request,
        responses: &InputResponses,
    ) -> Result<Response, ToolError> {
        let Some(pause) = request.state.pause() else { return Ok(Response::NotTaken) };
        let key = self.key(request, pause);
        let Some(response) = responses.get(&key) else { return Ok(Response::NotTaken) };
        let response = ElicitResult::deserialize(response).map_err(|_| {
            ToolError::Invalid(format!("inputResponses.{key} needs an action of accept, decline or cancel"))
        })?;
        if response.action != ElicitationAction::Accept {
            return Ok(Response::Declined);
        }
        let content = match response.content {
            Some(Value::Object(content)) => content,
            _ => Object::new(),
        };
        let text = match &pause.wait {
            Wait::Form { form, .. } if elicit::can_show(form) => {
                return self.submit(services, request, pause, form, content).await;
            }
            Wait::Answer => match content.get(elicit::ANSWER).and_then(Value::as_str).map(str::trim) {
                None | Some("") => return Ok(self.refuse(request, pause, "Please write an answer.".to_owned())),
                Some(answer) => answer,
            },
            Wait::Authorization { .. } if self.has_opened(request, pause) => {
                self.opened = None;
                SIGNED_IN
            }
            Wait::Authorization { url } => {
                self.opened = Some(sign_in_id(request, pause));
                // Our own step looks for the account, and waits again without it. A backend takes the user's word.
                if !url.starts_with(&services.runtime.snapshot().plane.url("/links/")) {
                    return Ok(Response::NotTaken);
                }
                SIGNED_IN
            }
            _ => return Ok(Response::NotTaken),
        };
        let to = To::Pause { request: request.id, key: pause.key.clone() };
        let submission =
            Submission { idempotency_key: Some(key), ..Submission::new(Surface::Mcp, to, Message::text(text)) };
        match services.engine.send(caller, submission).await {
            Ok(watch) => Ok(Response::Taken(watch.request().id)),
            Err(EngineError::TooLarge(problem)) => Ok(self.refuse(request, pause, format!("Not sent: {problem}."))),
            Err(error) => Err(error.into()),
        }
    }

    /// Takes a form's values by the same checks as its page does.
    async fn submit(
        &mut self,
        services: &Services,
        request: &Request,
        pause: &Pause,
        form: &Form,
        content: Object,
    ) -> Result<Response, ToolError> {
        let mut entered = self.prefilled(request, form);
        self.entered.clear();
        entered.extend(content);
        let problem = match form.validate(&entered, &std::collections::BTreeMap::new()) {
            Ok(values) => match services.engine.submit_form(request.id, &pause.key, values).await {
                Ok(_) | Err(EngineError::NotWaiting) => return Ok(Response::Taken(request.id)),
                Err(EngineError::Invalid(problem)) => problem,
                Err(error) => return Err(error.into()),
            },
            Err(problems) => {
                let named = form
                    .fields
                    .iter()
                    .filter_map(|field| Some(format!("{}: {}", field.label(), problems.get(&field.name)?)));
                named.collect::<Vec<_>>().join("\n")
            }
        };
        for field in &form.fields {
            let text = as_text(entered.remove(&field.name).unwrap_or_default());
            self.entered.insert(field.name.clone(), text[..text.floor_char_boundary(MAX_ECHOED_BYTES)].into());
        }
        Ok(self.refuse(request, pause, problem))
    }

    /// What the form is shown with. A field that a response leaves out keeps that.
    fn prefilled(&self, request: &Request, form: &Form) -> Object {
        let mut values = forms::defaults(form);
        if self.is_repeating(request) {
            values.extend(self.entered.clone());
        }
        values
    }

    /// Empties these fields of a form that was refused, and tells the user so.
    pub fn withhold(&mut self, fields: &[&Field]) {
        let Some(refused) = self.refused.as_mut().filter(|_| !fields.is_empty()) else { return };
        self.entered.extend(fields.iter().map(|field| (field.name.clone(), "".into())));
        let labels: Vec<_> = fields.iter().map(|field| field.label()).collect();
        refused.problem =
            format!("{}\nThese were not kept, so enter them again: {}.", refused.problem, labels.join(", "));
    }

    fn refuse(&mut self, request: &Request, pause: &Pause, problem: String) -> Response {
        let times = self.refusal_at(request, pause).map_or(0, |refused| refused.times) + 1;
        self.refused = Some(Refused { pause: pause_id(request, pause), times, problem });
        Response::NotTaken
    }

    /// Whether a response to what the request waits for now has been refused.
    pub fn is_repeating(&self, request: &Request) -> bool {
        request.state.pause().is_some_and(|pause| self.refusal_at(request, pause).is_some())
    }

    fn refusal_at(&self, request: &Request, pause: &Pause) -> Option<&Refused> {
        self.refused.as_ref().filter(|refused| refused.pause == pause_id(request, pause))
    }

    fn has_opened(&self, request: &Request, pause: &Pause) -> bool {
        self.opened == Some(sign_in_id(request, pause))
    }

    /// No key ever names two different elicitations, so a late response can't answer a later question.
    fn key(&self, request: &Request, pause: &Pause) -> String {
        let times = self.refusal_at(request, pause).map_or(0, |refused| refused.times);
        let stage = if self.has_opened(request, pause) { "confirm" } else { "ask" };
        format!("{stage}-{:.16}-{times}", pause_id(request, pause).to_string())
    }
}

fn paragraphs<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}
