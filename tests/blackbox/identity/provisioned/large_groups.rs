//! Changes of more members than one commit holds.

use frontdesk_tests::{Database, Value, json};

use super::{Company, id};
use crate::identity::audited;

/// How many members each commit added and removed, oldest first.
async fn commits(company: &Company, action: &str) -> Vec<[u64; 2]> {
    let counts =
        |entry: &Value| ["added_count", "removed_count"].map(|name| entry["detail"][name].as_u64().unwrap_or(0));
    audited(&company.server, action).await.iter().rev().map(counts).collect()
}

#[tokio::test]
async fn a_large_change_is_committed_in_parts_with_the_removals_first() {
    let company = Company::with(Database::create().await, |manifests| manifests).await;
    let mut people = Vec::new();
    for number in 0..1300 {
        people.push(company.hire(&format!("p{number}")).await);
    }
    let staff = |people: &[String]| {
        let members: Vec<_> = people.iter().map(|person| json!({"value": id(person)})).collect();
        json!({"displayName": "staff", "members": members})
    };

    let group = company.create("/Groups", staff(&people[..1100])).await;
    assert_eq!(company.members(&group).await, people[..1100]);
    for members in [&people[1100..], &people] {
        company.send("PUT", &group, &staff(members)).await.expect(200);
        assert_eq!(company.members(&group).await, members);
    }
    assert_eq!(company.call("DELETE", &group).await.status, 204);
    for person in [&people[0], &people[1299]] {
        assert_eq!(company.get(person).await.get("groups"), None);
    }

    assert_eq!(commits(&company, "scim.group.created").await, [[1000, 0]]);
    let updates = [[100, 0], [0, 1000], [200, 100], [1000, 0], [100, 0], [0, 300]];
    assert_eq!(commits(&company, "scim.group.updated").await, updates);
    assert_eq!(commits(&company, "scim.group.deleted").await, [[0, 1000]]);
}
