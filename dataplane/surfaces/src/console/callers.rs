//! Finding a caller by whatever a page calls them.

use askama::Template;
use frontdesk_domain::{Person, Principal};
use frontdesk_store::{AuditFilter, Paging, Selection};

use super::lists::query;
use crate::pages::{Problem, Viewer, words};

pub(super) enum Match {
    /// A `Principal::key`.
    One(String),
    Several(Vec<Person>),
    Nobody,
}

pub(super) async fn find(viewer: &Viewer, text: &str) -> Result<Match, Problem> {
    let system = Principal::System.key();
    if text.starts_with("user:") || text.starts_with("tenant:") {
        return Ok(Match::One(text.to_owned()));
    }
    if text == system || text.eq_ignore_ascii_case(words::SYSTEM) {
        return Ok(Match::One(system));
    }
    if let Some(tenant) = text.strip_suffix(words::TENANT) {
        return Ok(Match::One(format!("tenant:{tenant}")));
    }
    let people = viewer.services.identity.find_people(viewer.colleague(), text).await?;
    // A whole id or tenant comes before a part of a name. The id may be that of someone whom no directory has now.
    if !people.iter().any(|person| person.name.eq_ignore_ascii_case(text)) {
        for key in [Principal::key_of_user(text), format!("tenant:{text}")] {
            if has_called(viewer, &key).await? {
                return Ok(Match::One(key));
            }
        }
    }
    Ok(match &people[..] {
        [] => Match::Nobody,
        [person] => Match::One(Principal::key_of_user(&person.id)),
        _ => Match::Several(people),
    })
}

/// Links name a caller by key. A search's field shows the name in its place, which [`find`] takes too.
pub(super) async fn as_shown(viewer: &Viewer, text: &str) -> Result<String, Problem> {
    Ok(viewer.names(vec![text.to_owned()]).await?.of(text))
}

async fn has_called(viewer: &Viewer, key: &str) -> Result<bool, Problem> {
    let selection = Selection { caller: Some(key.to_owned()), ..viewer.selection() };
    let filter = AuditFilter { selection, ..AuditFilter::default() };
    Ok(!viewer.services.engine.list_audit(viewer.owner(), &filter, &Paging::first(1)).await?.items.is_empty())
}

/// Asks which of several people is meant.
#[derive(Template)]
#[template(path = "console/which.html")]
pub(super) struct Which {
    /// Each with the query that selects them.
    people: Vec<(Person, String)>,
}

impl Which {
    /// `field` is the filter that was ambiguous, and `filters` are all of them.
    pub fn new(people: Vec<Person>, field: &str, filters: &[(&str, &str)]) -> Self {
        let choice = |person: Person| {
            let key = Principal::key_of_user(&person.id);
            let filters = filters.iter().map(|&(name, value)| (name, if name == field { &*key } else { value }));
            let query = query(&filters.collect::<Vec<_>>());
            (person, query)
        };
        Self { people: people.into_iter().map(choice).collect() }
    }
}
