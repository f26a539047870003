//! Who the approvers of an approval are.

use std::sync::Arc;

use frontdesk_domain::{
    AccessError, Person, Roster,
    catalog::{Colleague, Directory, MatchBy},
    request::Approvers,
};
use frontdesk_store::Paging;

use super::{Freshness, Provisioned, judge, policy, user_key};
use crate::{Identity, denial::Rejection};

const PAGE: usize = 1000;

impl Identity {
    /// All the people whom `approvers` includes, if it is certain that they are not `enough`.
    ///
    /// A call waits for this, so an audience is not listed where that would prove nothing, or take long.
    pub async fn approvers_if_few(
        &self,
        colleague: &Arc<Colleague>,
        approvers: &Approvers,
        enough: usize,
    ) -> Result<Option<Vec<Person>>, AccessError> {
        if !approvers.audiences.is_empty() && !self.can_list(colleague, &approvers.audiences).await? {
            return Ok(None);
        }
        let Roster { people, is_complete } = self.roster(colleague, approvers, enough).await?;
        Ok((is_complete && people.len() < enough).then_some(people))
    }

    async fn can_list(&self, colleague: &Colleague, audiences: &[String]) -> Result<bool, Rejection> {
        Ok(match colleague.directory {
            // A guest may be in any audience.
            _ if !colleague.access.restricted => false,
            Directory::Listed(_) => true,
            Directory::Provisioned { .. } => self.pushed(colleague).candidates(colleague, audiences).await?.are_few(),
            _ => false,
        })
    }

    /// Up to `most` of the people whom `approvers` includes, and who would be let in now.
    ///
    /// Only a directory that we hold can list an audience. With any other, its members are looked for among those who
    /// have signed in.
    pub async fn roster(
        &self,
        colleague: &Arc<Colleague>,
        approvers: &Approvers,
        most: usize,
    ) -> Result<Roster, AccessError> {
        let mut roster = Roster { people: Vec::new(), is_complete: true };
        for id in &approvers.users {
            if roster.people.len() >= most {
                return Ok(roster);
            }
            match self.person_with_id(colleague, id).await? {
                Some(person) => add(&mut roster, colleague, approvers, &person),
                // Such a person is unknown until they first sign in.
                None if super::is_from_login(colleague)
                    || (policy::is_guest_id(id) && !colleague.access.restricted) =>
                {
                    roster.is_complete &= approvers.except.contains(&frontdesk_domain::Principal::key_of_user(id));
                }
                None => {}
            }
        }
        if approvers.audiences.is_empty() {
            return Ok(roster);
        }
        if let Directory::Listed(people) = &colleague.directory {
            roster.is_complete &= colleague.access.restricted;
            for listing in people.listings() {
                if roster.people.len() >= most {
                    break;
                }
                add(&mut roster, colleague, approvers, &listing.person);
                tokio::task::coop::consume_budget().await;
            }
        } else if let Directory::Provisioned { .. } = colleague.directory {
            roster.is_complete &= colleague.access.restricted;
            let visit = |person: &Person| {
                add(&mut roster, colleague, approvers, person);
                roster.people.len() < most
            };
            let pushed = self.pushed(colleague);
            let candidates = pushed.candidates(colleague, &approvers.audiences).await.map_err(Rejection::from)?;
            pushed.visit(&candidates, visit).await.map_err(Rejection::from)?;
            roster.people.truncate(most);
        } else {
            roster.is_complete = false;
            self.add_known_users(&mut roster, colleague, approvers, most).await?;
        }
        Ok(roster)
    }

    async fn person_with_id(&self, colleague: &Colleague, id: &str) -> Result<Option<Person>, Rejection> {
        let found = match &colleague.directory {
            Directory::Listed(people) if !policy::is_guest_id(id) => {
                people.find(MatchBy::UserId, id).map(|listing| listing.person.clone())
            }
            Directory::Scim { .. } if !policy::is_guest_id(id) => {
                match self.scim.find(colleague, MatchBy::UserId, id, Freshness::Routine).await {
                    Err(Rejection::Denied(_)) => None,
                    found => found?,
                }
            }
            Directory::Provisioned { .. } if !policy::is_guest_id(id) => {
                self.pushed(colleague).person_with_id(id).await?
            }
            _ => {
                let key = user_key(colleague, &Person { id: id.to_owned(), ..Person::default() });
                self.store.get::<Provisioned>(&key).await?.map(|known| known.person)
            }
        };
        Ok(found)
    }

    async fn add_known_users(
        &self,
        roster: &mut Roster,
        colleague: &Colleague,
        approvers: &Approvers,
        most: usize,
    ) -> Result<(), Rejection> {
        let prefix = format!("{}/", colleague.instance);
        let mut paging = Paging { after: Some(prefix.clone()), limit: PAGE };
        while paging.after.is_some() {
            let page = self.store.list::<Provisioned>("", &paging).await?;
            for (key, Provisioned { person }) in page.items {
                if !key.starts_with(&prefix) || roster.people.len() >= most {
                    return Ok(());
                }
                // The record is as old as their last sign-in, so a leaver must be looked up again.
                if judge(colleague, &person).is_ok_and(|user| approvers.include(&user)) {
                    match self.look_again(colleague, &person, Freshness::Routine).await {
                        Ok(user) => add(roster, colleague, approvers, &user.person),
                        Err(Rejection::Denied(_)) => {}
                        Err(away) => return Err(away),
                    }
                }
            }
            paging.after = page.next;
        }
        Ok(())
    }
}

fn add(roster: &mut Roster, colleague: &Colleague, approvers: &Approvers, person: &Person) {
    if judge(colleague, person).is_ok_and(|user| approvers.include(&user))
        && roster.people.iter().all(|listed| listed.id != person.id)
    {
        roster.people.push(person.clone());
    }
}
