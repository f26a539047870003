//! Putting names to ids, and ids to names, for pages and lists. It never calls a directory server.

use frontdesk_domain::{
    Person,
    catalog::{Colleague, Directory, MatchBy},
};
use frontdesk_store::{Paging, StoreError};

use super::{Provisioned, user_key};
use crate::Identity;

const PAGE: usize = 1000;
/// Of the people who have signed in, a search reads this many pages.
const PAGES_SEARCHED: usize = 50;
const MAX_FOUND: usize = 20;

impl Identity {
    /// The person as the catalog lists them, or else as they were when they last signed in, or else as they were pushed.
    pub async fn known_person(&self, colleague: &Colleague, id: &str) -> Result<Option<Person>, StoreError> {
        if let Some(person) = listed(colleague, MatchBy::UserId, id) {
            return Ok(Some(person));
        }
        let key = user_key(colleague, &Person { id: id.to_owned(), ..Person::default() });
        match (self.store.get::<Provisioned>(&key).await?, &colleague.directory) {
            (None, Directory::Provisioned { .. }) => self.pushed(colleague).person_with_id(id).await,
            (known, _) => Ok(known.map(|known| known.person)),
        }
    }

    /// The people whose id, email, employee id or name is `text`. If there are none, those whose name holds it.
    pub async fn find_people(&self, colleague: &Colleague, text: &str) -> Result<Vec<Person>, StoreError> {
        if let Some(person) = self.known_person(colleague, text).await?.or(listed(colleague, MatchBy::Email, text)) {
            return Ok(vec![person]);
        }
        let mut matches = Matches { text: text.to_lowercase(), whole: Vec::new(), partial: Vec::new() };
        if let Directory::Listed(people) = &colleague.directory {
            for listing in people.listings() {
                matches.consider(&listing.person);
                tokio::task::coop::consume_budget().await;
            }
        }
        let prefix = format!("{}/", colleague.instance);
        let mut paging = Paging { after: Some(prefix.clone()), limit: PAGE };
        for _ in 0..PAGES_SEARCHED {
            let page = self.store.list::<Provisioned>("", &paging).await?;
            for (_, known) in page.items.iter().filter(|(key, _)| key.starts_with(&prefix)) {
                matches.consider(&known.person);
            }
            paging.after = page.next.filter(|last| last.starts_with(&prefix));
            if paging.after.is_none() {
                break;
            }
        }
        Ok(if matches.whole.is_empty() { matches.partial } else { matches.whole })
    }
}

fn listed(colleague: &Colleague, by: MatchBy, value: &str) -> Option<Person> {
    let Directory::Listed(people) = &colleague.directory else { return None };
    people.find(by, value).map(|listing| listing.person.clone())
}

struct Matches {
    /// In lower case.
    text: String,
    whole: Vec<Person>,
    partial: Vec<Person>,
}

impl Matches {
    fn consider(&mut self, person: &Person) {
        let name = person.name.to_lowercase();
        let is_whole = name == self.text
            || [&person.email, &person.employee_id].iter().any(|field| field.eq_ignore_ascii_case(&self.text));
        let found = match (is_whole, name.contains(&self.text)) {
            (true, _) => &mut self.whole,
            (false, true) => &mut self.partial,
            (false, false) => return,
        };
        if found.len() < MAX_FOUND && found.iter().all(|other| other.id != person.id) {
            found.push(person.clone());
        }
    }
}
