//! Looking for the members of audiences among pushed people.
//!
//! An audience is a rule, which no index can answer. But most rules need one of a few groups, and then only the members
//! of those are read.

use std::collections::BTreeSet;

use frontdesk_domain::{Person, catalog::Colleague};
use frontdesk_store::{Paging, StoreError};

use super::{Entry, Key, Kind, PushedDirectory};

/// A search often ends with its first few people, so pages start small and double.
const FIRST_PAGE: usize = 8;
const LARGEST_PAGE: usize = 512;

/// The people among whom an audience's members are.
pub(crate) enum Candidates {
    Everyone,
    /// The groups' ids.
    MembersOf(BTreeSet<String>),
}

impl PushedDirectory {
    pub(crate) async fn candidates(
        &self,
        colleague: &Colleague,
        audiences: &[String],
    ) -> Result<Candidates, StoreError> {
        let mut wanted = Vec::new();
        for audience in colleague.audiences.iter().filter(|audience| audiences.contains(&audience.name)) {
            let Some(groups) = audience.rule.needs_one_in(&["user", "groups"]) else { return Ok(Candidates::Everyone) };
            wanted.extend(groups.into_iter().map(|name| (Kind::Group, Key::DisplayName, name)));
        }
        Ok(Candidates::MembersOf(self.find_all(&wanted).await?.all_ids().into_iter().cloned().collect()))
    }

    /// Someone who is in two of the groups counts twice.
    pub(crate) async fn are_more_than(&self, candidates: &Candidates, most: usize) -> Result<bool, StoreError> {
        let Candidates::MembersOf(groups) = candidates else {
            return Ok(self.read_head().await?.value.count(Kind::User) > most);
        };
        let mut count = 0;
        for group in groups {
            count += self.find(Kind::User, Key::Group, group, most + 1 - count).await?.len();
            if count > most {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Shows `visit` each candidate who is active, until it returns false.
    pub(crate) async fn visit(
        &self,
        candidates: &Candidates,
        mut visit: impl FnMut(&Person) -> bool,
    ) -> Result<(), StoreError> {
        let groups = match candidates {
            Candidates::Everyone => vec![None],
            Candidates::MembersOf(groups) => groups.iter().map(|group| Some(group.as_str())).collect(),
        };
        for group in groups {
            let mut next = Some(Paging::first(FIRST_PAGE));
            while let Some(paging) = next {
                let (mut users, after) = self.users_page(group, &paging).await?;
                users.retain(|user| user.is_active);
                if !self.as_people(&users).await?.iter().all(&mut visit) {
                    return Ok(());
                }
                next = after.map(|after| Paging { after: Some(after), limit: LARGEST_PAGE.min(2 * paging.limit) });
            }
        }
        Ok(())
    }

    /// A page of a group's members or of everyone, and the cursor of the next.
    async fn users_page(
        &self,
        group: Option<&str>,
        paging: &Paging,
    ) -> Result<(Vec<Entry>, Option<String>), StoreError> {
        let Some(group) = group else {
            let page = self.identity.store.list::<Entry>(&self.list(Kind::User), paging).await?;
            return Ok((page.items.into_iter().map(|(_, user)| user).collect(), page.next));
        };
        let ids = self.find_page(Kind::User, Key::Group, group, paging).await?;
        Ok((self.get_many(Kind::User, &ids.items).await?, ids.next))
    }
}
