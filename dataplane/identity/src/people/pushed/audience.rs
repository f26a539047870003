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
/// As many people as a call can wait for a search of.
const FEW: usize = 200;

/// The people among whom the members of some audiences are.
pub(crate) struct Candidates {
    /// The ids of the groups that they are in. `None` is everyone.
    groups: Option<BTreeSet<String>>,
    /// Exact up to [`FEW`], but that someone who is in two of the groups counts twice.
    count: usize,
}

impl Candidates {
    pub fn are_few(&self) -> bool {
        self.count <= FEW
    }
}

impl PushedDirectory {
    pub(crate) async fn candidates(
        &self,
        colleague: &Colleague,
        audiences: &[String],
    ) -> Result<Candidates, StoreError> {
        let (mut groups, mut count) = (BTreeSet::new(), 0);
        for audience in colleague.audiences.iter().filter(|audience| audiences.contains(&audience.name)) {
            let mut choices = Vec::new();
            for names in audience.rule.needed_in(&["user", "groups"]) {
                choices.push(self.count_members(&names).await?);
            }
            let Some((members, ids)) = choices.into_iter().min() else {
                return Ok(Candidates { groups: None, count: self.read_head().await?.value.count(Kind::User) });
            };
            groups.extend(ids);
            count += members;
        }
        Ok(Candidates { groups: Some(groups), count })
    }

    /// How many members the groups with these names have, as far as that matters, and the groups' ids.
    async fn count_members(&self, names: &[&str]) -> Result<(usize, Vec<String>), StoreError> {
        let wanted: Vec<_> = names.iter().map(|&name| (Kind::Group, Key::DisplayName, name)).collect();
        let groups: Vec<_> = self.find_all(&wanted).await?.all_ids().into_iter().cloned().collect();
        let mut count = 0;
        for group in &groups {
            if count <= FEW {
                count += self.find(Kind::User, Key::Group, group, FEW + 1).await?.len();
            }
        }
        Ok((count, groups))
    }

    /// Shows `visit` each candidate who is active, until it returns false.
    pub(crate) async fn visit(
        &self,
        candidates: &Candidates,
        mut visit: impl FnMut(&Person) -> bool,
    ) -> Result<(), StoreError> {
        let groups = match &candidates.groups {
            None => vec![None],
            Some(groups) => groups.iter().map(|group| Some(group.as_str())).collect(),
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
