//! Asking a person before an agent is started on what may be a misunderstanding.

use frontdesk_domain::{
    Message,
    catalog::{Agent, Confirm},
    request::{Expects, RoutingReason},
};
use frontdesk_engine::Stop;

use super::{phrases, wording};
use crate::{
    Call,
    matching::{Doubt, doubt},
};

pub(crate) const NOT_STARTED: &str = "All right, I have started nothing.";

/// Why the person must be asked before `agent` gets `text`, if they must. `is_weak` says how well its skills match.
pub(crate) async fn reason(
    call: &Call<'_>,
    agent: &Agent,
    text: &str,
    is_weak: bool,
) -> Result<Option<RoutingReason>, Stop> {
    Ok(match agent.confirms() {
        _ if !call.request().is_conversation() => None,
        Confirm::Never => None,
        Confirm::Always => Some(RoutingReason::AlwaysConfirms),
        Confirm::WhenUnsure if is_example(agent, text) => None,
        Confirm::WhenUnsure => match doubt(agent, text) {
            Some(Doubt::Negation) => Some(RoutingReason::Negation),
            Some(Doubt::Question) => Some(RoutingReason::Question),
            Some(Doubt::Remark) => Some(RoutingReason::Remark),
            None if is_weak => Some(RoutingReason::WeakMatch),
            None => is_asked_already(call, agent).await?.then_some(RoutingReason::AlreadyAsked),
        },
    })
}

pub(crate) fn is_example(agent: &Agent, text: &str) -> bool {
    agent.skills.iter().flat_map(|skill| &skill.examples).any(|example| phrases::is_same(example, text))
}

/// Words about a request that waits, or has only just ended, are more often a remark on it than a wish for another.
async fn is_asked_already(call: &Call<'_>, agent: &Agent) -> Result<bool, Stop> {
    let others = call.turn.followed_requests().await?;
    let mut same_agent = others.iter().filter(|other| other.agent.as_ref() == Some(&agent.id));
    Ok(same_agent.any(|other| other.has_news || other.state.pause().is_some()))
}

/// Pauses until the person has answered. A yes gives their answer.
pub(crate) fn ask(call: &Call<'_>, name: &str, agent: &Agent, reason: RoutingReason) -> Result<Option<Message>, Stop> {
    let opening = match reason {
        RoutingReason::Negation => {
            "It sounds as if you may not want this, so I have started nothing. Shall I start it?"
        }
        RoutingReason::Question => "I can't answer that, but I can start this for you. Shall I?",
        RoutingReason::AlreadyAsked => "You have already asked for this. Shall I start another?",
        RoutingReason::Remark => "I am not sure that this is a request, so I have started nothing. Shall I start this?",
        RoutingReason::WeakMatch => "I am not sure that I understood. Shall I start this?",
        _ => "Shall I start this?",
    };
    let question = format!("{opening}\n\n{}\n\nAnswer yes or no.", wording::titled(&agent.name, &agent.description));
    let answer = call.ask_for(name, Expects::YesOrNo, &question)?;
    Ok(is_go_ahead(agent, reason, &answer.text).then_some(answer))
}

/// "Yes, cancel it" and "that's right" may agree that the agent is not wanted.
fn is_go_ahead(agent: &Agent, reason: RoutingReason, text: &str) -> bool {
    let was_doubted = matches!(reason, RoutingReason::Negation | RoutingReason::Remark);
    let is_negated = !phrases::is_bare_yes(text) && doubt(agent, text) == Some(Doubt::Negation);
    phrases::says_yes(text) && !is_negated && !(was_doubted && phrases::only_agrees(text))
}
