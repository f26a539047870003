//! Placing a person's message while a request of their thread waits. It may answer that request, leave it, or be about
//! something else, and the [`crate::Worker`] says which.

use frontdesk_domain::{
    ChainId, Request, RequestId,
    audit::AuditEntry,
    request::{Cost, State},
};

use super::{Incoming, To, place::Place};
use crate::{Engine, EngineError, Result, limits, metrics};

/// The paused request that a message may be meant for.
#[derive(Clone, Copy)]
pub struct Waiting<'a> {
    pub request: &'a Request,
    /// Whether the message names it, or nothing else has been said in the thread since it began.
    pub is_last_spoken: bool,
    /// The thread's other open requests. Each is at least a [`Request::summary`].
    pub others: &'a [&'a Request],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The message is meant for the waiting request.
    Answer,
    /// It is about something else. The request goes on waiting.
    ChangeOfSubject,
    /// The person no longer wants the request, and is given this reply.
    Leave(String),
    /// The person wants something else in its place.
    Replace,
}

pub struct Interpretation {
    pub intent: Intent,
    /// The tokens of the model that judged, if one did.
    pub cost: Cost,
}

impl From<Intent> for Interpretation {
    fn from(intent: Intent) -> Self {
        Self { intent, cost: Cost::default() }
    }
}

/// Which of a thread's open requests a message may be meant for.
#[derive(Clone, Copy)]
pub(super) enum Addressed {
    /// Whichever spoke last.
    Thread,
    /// A named thread in which no request, or more than one, waits for a message. Tasks that a program runs side by side
    /// take no message by that name.
    NamedThread,
    /// This paused request.
    Waiting(RequestId),
    /// The message follows a task that has ended. It is meant for another only if that task interrupted the other.
    EndedTask,
}

impl Engine {
    /// `last` is the latest request of the thread. `otherwise` places the message if no request waits for it.
    pub(super) async fn place_in_conversation(
        &self,
        incoming: &Incoming<'_>,
        last: Request,
        addressed: Addressed,
        otherwise: impl FnOnce(Request) -> Result<Place>,
    ) -> Result<Place> {
        let Incoming { caller, submission, screening, .. } = incoming;
        let is_alone = last.followed.is_empty() && last.state.is_ended() && !matches!(addressed, Addressed::Waiting(_));
        if !last.is_conversation() || screening.blocks() || is_alone {
            return otherwise(last);
        }
        let mut thread = self.with_followed(caller, last.clone()).await?;
        if let Addressed::Waiting(id) = addressed
            && thread.iter().all(|request| request.id != id)
        {
            thread.push(self.request(caller, id).await?);
        }
        let Some(at) = choose_waiting(&thread, &last, addressed) else { return otherwise(last) };
        let mut waiting = thread.remove(at);
        if waiting.is_summary {
            let whole = self.request(caller, waiting.id).await?;
            if whole.version != waiting.version {
                return Ok(Place::Conflict);
            }
            waiting = whole;
        }
        // A message to one pause replies to its prompt, so the person has seen whatever led to it.
        waiting.has_news &= !matches!(submission.to, To::Pause { .. });
        let others: Vec<_> = thread.iter().filter(|other| !other.state.is_ended()).collect();
        let is_last_spoken = waiting.id == last.id || matches!(addressed, Addressed::Waiting(_));
        let context = Waiting { request: &waiting, is_last_spoken, others: &others };
        let Interpretation { intent, cost } = self.worker.interpret(caller, &submission.message, context).await;
        let cost = metrics::count_tokens(cost);

        let is_replaced = intent == Intent::Replace;
        let mut place = match intent {
            Intent::Answer if waiting.takes_message() => {
                let others = thread.iter().rev().filter(|other| other.is_worth_following());
                waiting.followed = others.map(|other| other.id).take(limits::FOLLOWED).collect();
                Place::Resume(waiting)
            }
            Intent::Answer => otherwise(last)?,
            Intent::Leave(reply) => return self.leave(incoming, waiting, reply, cost).await,
            Intent::ChangeOfSubject | Intent::Replace => {
                let beside = self.place_beside(incoming, last, addressed);
                if is_replaced {
                    let reply = "I have dropped this request for your next one.".to_owned();
                    if let Place::Conflict = self.leave(incoming, waiting, reply, Cost::default()).await? {
                        return Ok(Place::Conflict);
                    }
                }
                beside
            }
        };
        if let Place::New(request) | Place::Resume(request) = &mut place {
            request.cost += cost;
        }
        Ok(place)
    }

    fn place_beside(&self, incoming: &Incoming<'_>, last: Request, addressed: Addressed) -> Place {
        if let Addressed::EndedTask = addressed {
            return Place::New(self.next_in_chain(incoming, last));
        }
        let (id, thread, thread_alias) =
            (RequestId::first_of(ChainId::generate()), last.thread, last.thread_alias.clone());
        let mut request = Request { thread_alias, ..self.new_request(incoming, id, thread, Some(last)) };
        if let Addressed::Waiting(waiting) = addressed
            && !request.followed.contains(&waiting)
        {
            request.followed.push(waiting);
        }
        Place::New(request)
    }

    /// Cancels `waiting`, unless it has moved on since the message was interpreted.
    async fn leave(&self, incoming: &Incoming<'_>, waiting: Request, reply: String, cost: Cost) -> Result<Place> {
        let (id, state, message) = (waiting.id, waiting.state.clone(), incoming.submission.message.clone());
        let asked = AuditEntry { request: Some(id), ..AuditEntry::new("request.cancel").by(incoming.caller) };
        let left = self.detached(|engine| async move {
            let leave = engine.amend(waiting, |request, effects| {
                if request.state != state {
                    return Err(EngineError::NotWaiting);
                }
                effects.audit.push(asked.clone());
                request.cost += cost;
                request.leave(&message, reply.clone(), engine.runtime.now()).map_err(|_| EngineError::NotWaiting)
            });
            leave.await
        });
        match left.await {
            Ok(_) => Ok(Place::Taken(id)),
            Err(EngineError::NotWaiting) => Ok(Place::Conflict),
            Err(error) => Err(error),
        }
    }
}

/// The position of the request that the message may be meant for. `thread` has the latest change first.
fn choose_waiting(thread: &[Request], last: &Request, addressed: Addressed) -> Option<usize> {
    let paused = thread.iter().enumerate().filter(|(_, request)| matches!(request.state, State::Paused(_)));
    // A question that the person has seen comes before one that arose while they were away.
    let (at, best) = paused.clone().min_by_key(|(_, request)| (!request.takes_message(), request.has_news))?;
    match addressed {
        Addressed::Waiting(id) => paused.clone().find(|(_, request)| request.id == id).map(|(at, _)| at),
        Addressed::EndedTask => has_interrupted(last, best).then_some(at),
        Addressed::NamedThread if best.takes_message() => {
            let others = paused.filter(|(other, request)| *other != at && request.takes_message());
            let rivals: Vec<_> = others.map(|(_, rival)| rival).collect();
            (!rivals.is_empty() && rivals.iter().all(|rival| has_interrupted(best, rival))).then_some(at)
        }
        Addressed::Thread | Addressed::NamedThread => Some(at),
    }
}

/// Whether `request` was begun while `waiting` already waited, as a change of subject is.
fn has_interrupted(request: &Request, waiting: &Request) -> bool {
    request.followed.contains(&waiting.id) && waiting.updated <= request.created
}
