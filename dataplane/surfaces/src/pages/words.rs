//! How the pages put things into words.

use frontdesk_domain::{
    AgentId, Person, Principal, Request,
    catalog::{Aop, Backend, Colleague},
    request::{Approvers, Surface, Wait},
};
use jiff::Timestamp;

use super::Names;
use crate::inspect;

pub const SYSTEM: &str = "AOP API";
/// Follows a tenant's name.
pub const TENANT: &str = " (API key)";
const OPENING_CHARS: usize = 80;
const APPROVERS_NAMED: usize = 10;

/// The name of a state or a kind.
pub fn word<T>(value: &T) -> &'static str
where
    for<'a> &'a T: Into<&'static str>,
{
    value.into()
}

pub fn name(person: &Person) -> &str {
    [&person.name, &person.email].into_iter().find(|name| !name.is_empty()).unwrap_or(&person.id)
}

pub fn tenant(tenant: &str) -> String {
    format!("{tenant}{TENANT}")
}

pub fn who(principal: &Principal) -> String {
    match principal {
        Principal::User(user) => name(&user.person).to_owned(),
        Principal::Tenant { tenant: name, .. } => tenant(name),
        Principal::System => SYSTEM.to_owned(),
    }
}

pub fn surface(request: &Request) -> &'static str {
    match request.surface {
        Surface::Mcp => "MCP",
        Surface::A2a => "A2A",
        Surface::Aop => "AOP API",
        Surface::Console => "Playground",
    }
}

pub fn label(request: &Request) -> String {
    // Ids begin with the time, so it is their ends that tell them apart.
    request.reference().unwrap_or_else(|| format!("…{}", &request.id.to_string()[28..]))
}

/// The start of its first message.
pub fn opening(request: &Request) -> String {
    let line = request.message.text.trim().lines().next().unwrap_or("A request");
    if line.chars().count() > OPENING_CHARS { format!("{line:.OPENING_CHARS$}…") } else { line.to_owned() }
}

pub fn handler(request: &Request) -> &str {
    inspect::aop(request).or(request.agent.as_ref().map(AgentId::as_str)).unwrap_or("the colleague")
}

/// The procedure that it runs, as that is today.
pub fn procedure<'a>(colleague: &'a Colleague, request: &Request) -> Option<&'a Aop> {
    let behind_agent = || match &colleague.agent(request.agent.as_ref()?.as_str())?.backend {
        Backend::Aop(name) => Some(name.as_str()),
        _ => None,
    };
    colleague.aop(inspect::aop(request).or_else(behind_agent)?).map(|aop| &**aop)
}

/// A resource's or a field's name as a heading: `expense-claim` is "Expense claim".
pub fn title(name: &str) -> String {
    let mut title = String::new();
    for character in name.chars() {
        match character {
            _ if title.is_empty() => title.extend(character.to_uppercase()),
            '-' | '_' => title.push(' '),
            '/' => title.push_str(": "),
            'A'..='Z' if title.ends_with(char::is_lowercase) => title.extend([' ', character.to_ascii_lowercase()]),
            _ => title.push(character),
        }
    }
    title
}

/// What an approval guards.
pub fn subject(subject: &str) -> String {
    match subject.split_once(' ') {
        Some(("agent", agent)) => format!("Handing the request to {}", title(agent)),
        Some(("tool", tool)) => format!("Using {}", title(tool)),
        Some((_, step)) => title(step),
        None => title(subject),
    }
}

/// The keys of those whom [`approvers`] names.
pub fn named_approvers(approvers: &Approvers) -> Vec<String> {
    approvers.users.iter().take(APPROVERS_NAMED).map(|id| Principal::key_of_user(id)).collect()
}

pub fn approvers(approvers: &Approvers, names: &Names) -> String {
    let mut people: Vec<_> = approvers.audiences.iter().map(|audience| title(audience)).collect();
    people.extend(named_approvers(approvers).iter().map(|key| names.of(key)));
    if approvers.users.len() > APPROVERS_NAMED {
        people.push(format!("{} more", approvers.users.len() - APPROVERS_NAMED));
    }
    if people.is_empty() { "An API key that may approve".to_owned() } else { people.join(", ") }
}

/// Completes "Waiting for".
pub fn awaited(wait: &Wait) -> &'static str {
    match wait {
        Wait::Answer => "an answer to its question",
        Wait::Form { .. } => "a form to be filled in",
        Wait::Authorization { .. } => "an account to be connected",
        Wait::Approval { .. } => "an approval",
        Wait::Callback => "another system to call back",
        Wait::Timer { .. } => "a set time",
    }
}

pub fn took(started: &Timestamp, ended: &Timestamp) -> String {
    let millis = ended.duration_since(*started).as_millis().try_into().unwrap_or(i64::MAX).max(0);
    let rounded = if millis < 1000 { millis } else { millis / 1000 * 1000 };
    if rounded == 0 { "under 1ms".to_owned() } else { format!("{:#}", jiff::SignedDuration::from_millis(rounded)) }
}

/// A file's size.
pub fn size(bytes: usize) -> String {
    match bytes {
        1 => "1 byte".to_owned(),
        0..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    }
}

/// An API's error message, as a sentence.
pub fn sentence(message: &str) -> String {
    let mut characters = message.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_from_manifests_read_as_words() {
        assert_eq!(["expense-claim", "handoverPlan", "IT"].map(title), ["Expense claim", "Handover plan", "IT"]);
        assert_eq!(["step grants/sign_off", "tool dms/file"].map(subject), ["Grants: sign off", "Using Dms: file"]);
    }
}
