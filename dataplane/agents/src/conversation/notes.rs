//! Notes on a person's other requests: what happened while they were away, and what still waits for them.

use std::time::Duration;

use frontdesk_domain::{Reply, Request, RequestId};
use frontdesk_engine::Stop;
use frontdesk_store::Record;
use serde::{Deserialize, Serialize};

use super::wording;
use crate::Call;

const HEADING: &str = "Your other requests:\n";
const RULE: &str = "\n\n---\n\n";
/// As long as a request is kept by default. After that, its news may be told once more.
const REMEMBERED: Duration = Duration::from_hours(30 * 24);
const MAX_FROM_OTHER_THREADS: usize = 5;

/// That the person was told how a request stands, and at which message: its request, and its place in that request.
///
/// It is kept apart from the request that it is about, because an ended request never changes.
#[derive(PartialEq, Serialize, Deserialize)]
struct Told(RequestId, usize);

impl Record for Told {
    const KIND: &'static str = "told";
}

/// Records that this reply tells how `request` stands. Returns false if an earlier reply did.
pub(super) async fn tell(call: &Call<'_>, request: &Request) -> Result<bool, Stop> {
    let key = format!("{}/{}", request.id, request.updated.as_microsecond());
    let here = Told(call.request().id, call.request().exchange.len());
    // After a lost pod, this very reply is made again.
    if let Some(told) = call.records.get::<Told>(&key).await? {
        return Ok(told == here);
    }
    call.turn.ensure_stored().await?;
    call.records.put(&key, &here, Some(REMEMBERED)).await?;
    Ok(true)
}

/// Adds the notes on the thread's other requests to what the person is about to read.
pub(crate) async fn add(call: &Call<'_>, mut outcome: Result<Reply, Stop>) -> Result<Reply, Stop> {
    let request = call.request();
    let (text, is_question) = match &mut outcome {
        // Work that an approval or a timer set going answers no message, so nobody may be reading.
        _ if request.has_news => return outcome,
        Ok(Reply { text, .. }) | Err(Stop::Fail(text) | Stop::Reject(text)) => (text, false),
        Err(Stop::Pause(pause)) if pause.wait.needs_person() => (&mut pause.prompt, true),
        Err(_) => return outcome,
    };
    let others = call.turn.followed_requests().await?;
    let mut lines = Vec::new();
    for other in
        others.iter().filter(|other| other.is_worth_following() && !text.contains(&wording::standing(other, true)))
    {
        if other.takes_message() && is_question {
            // Two questions at once would leave the answer in doubt.
            lines.push(format!("{} is still waiting. We will come back to it.", wording::title(other)));
        } else if other.takes_message() || tell(call, other).await? {
            lines.push(wording::standing(other, true));
        }
    }
    call.turn.follow(others.iter().filter(|other| !other.state.is_ended()).map(|other| other.id).collect());
    *text = if is_question { before(text, &lines) } else { after(text, &lines) };
    outcome
}

/// Adds what is open or new in the person's other threads.
pub(crate) async fn add_other_threads(call: &Call<'_>, text: &str) -> Result<String, Stop> {
    let recent = call.turn.recent_requests().await?;
    let elsewhere = recent.iter().filter(|other| other.thread != call.request().thread && other.is_worth_following());
    let ids: Vec<_> = elsewhere.map(|other| other.id).take(MAX_FROM_OTHER_THREADS).collect();
    let mut lines = Vec::new();
    for other in call.turn.own_requests(&ids).await? {
        if tell(call, &other).await? {
            lines.push(wording::standing(&other, false));
        }
    }
    Ok(after(text, &lines))
}

pub(super) fn list(lines: &[String]) -> String {
    lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

pub(super) fn after(text: &str, lines: &[String]) -> String {
    match lines {
        [] => text.to_owned(),
        _ if strip(text).len() < text.len() => format!("{text}\n{}", list(lines)),
        _ => format!("{text}{RULE}{HEADING}{}", list(lines)),
    }
}

/// A question stays last, with its link.
fn before(question: &str, lines: &[String]) -> String {
    if lines.is_empty() { question.to_owned() } else { format!("{HEADING}{}{RULE}{question}", list(lines)) }
}

/// A reply or a question without its notes.
pub(crate) fn strip(text: &str) -> &str {
    let question = text.strip_prefix(HEADING).and_then(|rest| rest.split_once(RULE)).map(|(_, question)| question);
    let reply = || text.rsplit_once(RULE).filter(|(_, notes)| notes.starts_with(HEADING)).map(|(reply, _)| reply);
    question.or_else(reply).unwrap_or(text)
}
