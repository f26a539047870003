//! Pushed users as the people whom a colleague's policy judges.

use std::collections::HashMap;

use frontdesk_domain::{Person, PersonStatus, catalog::MatchBy};
use frontdesk_store::StoreError;
use serde_json::Value;

use super::{Entry, Key, Kind, PushedDirectory, index::Found};
use crate::{
    denial::{Denial, Rejection},
    people::scim::{choose, reply::User},
};

/// Providers name a manager by any of these. The first that fits exactly one user counts.
const MANAGER_KEYS: [Key; 5] = [Key::Id, Key::ExternalId, Key::UserName, Key::EmployeeNumber, Key::Email];
/// How many users may share the name that someone signs in by, as one person's records from several hirings do.
const MAX_NAMESAKES: usize = 32;

impl PushedDirectory {
    /// The provider knows nothing of our ids when it signs someone in, so a user id may also be its `externalId`.
    pub(crate) async fn person(&self, by: MatchBy, identifier: &str) -> Result<Option<Person>, Rejection> {
        let keys: &[Key] = match by {
            MatchBy::UserId => match self.person_with_id(identifier).await? {
                Some(person) => return Ok(Some(person)),
                None => &[Key::ExternalId],
            },
            MatchBy::Email => &[Key::UserName, Key::Email],
            MatchBy::EmployeeId => &[Key::EmployeeNumber],
        };
        let mut leaver = None;
        for &key in keys {
            let ids = self.find(Kind::User, key, identifier, MAX_NAMESAKES + 1).await?;
            if ids.len() > MAX_NAMESAKES {
                return Err(Denial::AmbiguousMatch.into());
            }
            let mut people = self.as_people(&self.get_many(Kind::User, &ids).await?).await?;
            // A rehire has a leaver's address as their own. Someone who only receives the leaver's mail is not them.
            people.retain(|person| leaver.is_none() || person.email.trim().eq_ignore_ascii_case(identifier.trim()));
            match choose(people)? {
                Some(person) if person.status == PersonStatus::Active => return Ok(Some(person)),
                found => leaver = leaver.or(found),
            }
        }
        Ok(leaver)
    }

    pub(crate) async fn person_with_id(&self, id: &str) -> Result<Option<Person>, StoreError> {
        Ok(self.as_people(self.get(Kind::User, id).await?.as_slice()).await?.pop())
    }

    /// The groups of each of the `users`, as their ids and names.
    pub async fn groups_of(&self, users: &[Entry]) -> Result<Vec<Vec<(String, String)>>, StoreError> {
        let wanted: Vec<_> = users.iter().map(|user| (Kind::Group, Key::Member, user.id.as_str())).collect();
        let found = self.find_all(&wanted).await?;
        let groups = self.get_many(Kind::Group, found.all_ids()).await?;
        let names: HashMap<_, _> = groups.iter().map(|group| (&group.id, group.display_name())).collect();
        let groups_of = |user: &Entry| {
            let ids = found.ids(Kind::Group, Key::Member, &user.id).iter();
            let mut groups: Vec<_> = ids.filter_map(|id| Some((id.clone(), (*names.get(id)?).to_owned()))).collect();
            groups.sort();
            groups
        };
        Ok(users.iter().map(groups_of).collect())
    }

    /// A manager is looked for only now, since they may have been pushed after those who report to them.
    pub(super) async fn as_people(&self, users: &[Entry]) -> Result<Vec<Person>, StoreError> {
        let named = users.iter().filter_map(Entry::manager);
        let wanted: Vec<_> = named.flat_map(|manager| MANAGER_KEYS.map(|key| (Kind::User, key, manager))).collect();
        let managers = self.find_all(&wanted).await?;
        let person = |(user, groups): (&Entry, Vec<(String, String)>)| {
            let groups = groups.into_iter().map(|(_, name)| name).collect();
            Ok(Person { groups, manager: manager_of(user, &managers).unwrap_or_default(), ..own_fields(user)? })
        };
        users.iter().zip(self.groups_of(users).await?).map(person).collect()
    }
}

fn manager_of(user: &Entry, managers: &Found) -> Option<String> {
    let named = user.manager()?;
    MANAGER_KEYS.into_iter().find_map(|key| match managers.ids(Kind::User, key, named) {
        [id] => Some(id.clone()),
        _ => None,
    })
}

/// Read as a SCIM service's reply is, so that rules see the same person whichever way they came.
fn own_fields(user: &Entry) -> Result<Person, StoreError> {
    let mut resource = Value::Object(user.attributes.clone());
    (resource["id"], resource["active"]) = (user.id.as_str().into(), user.is_active.into());
    let read = User::read(&resource).and_then(|user| user.person());
    let mut person = read.map_err(|error| StoreError::Corrupt(error.to_string()))?;
    if person.name.is_empty() {
        let parts = ["givenName", "familyName"].into_iter().filter_map(|part| resource["name"][part].as_str());
        person.name = parts.collect::<Vec<_>>().join(" ");
    }
    Ok(person)
}
