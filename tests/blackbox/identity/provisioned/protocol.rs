use frontdesk_tests::{Database, Script, json, text};
use futures::future::join_all;

use super::{Company, TOKEN, id, set_active};
use crate::identity::audited;

#[tokio::test]
async fn scim2_tester_finds_no_fault_on_either_database() {
    for database in [None].into_iter().chain(Database::create().await.map(Some)) {
        let Some(script) = Script::python("scim_check.py") else { return };
        let company = Company::with(database, |manifests| manifests).await;
        script.env("SCIM_URL", company.server.at("/c/hr/scim/v2")).env("TOKEN", TOKEN).run().await;
    }
}

#[tokio::test]
async fn pushes_to_two_replicas_at_once_lose_nothing_and_share_no_name() {
    let Some(database) = Database::create().await else { return };
    let company = Company::with(Some(database), |manifests| manifests).await;
    let same = json!({"userName": "ann@acme.example"});
    let mut statuses: Vec<_> =
        join_all((0..8).map(|_| company.send("POST", "/Users", &same))).await.iter().map(|it| it.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409, 409, 409]);

    let (ann, group) = (
        &company.find("/Users", "userName eq ann@acme.example").await[0],
        company.create("/Groups", json!({"displayName": "all"})).await,
    );
    let push = async |n: usize| {
        let user = company.hire(&format!("user{n}")).await;
        company.patch(&group, json!([{"op": "add", "path": "members", "value": [{"value": id(&user)}]}])).await;
        company.patch(ann, json!([{"op": "add", "path": "roles", "value": [{"value": n.to_string()}]}])).await;
    };
    join_all((0..20).map(push)).await;
    assert_eq!(company.members(&group).await.len(), 20);
    assert_eq!(company.get(ann).await["roles"].as_array().unwrap().len(), 20);
    assert_eq!(company.get("/Users?count=0").await["totalResults"], 21);
}

#[tokio::test]
async fn pages_keep_their_order_while_people_are_added_and_changed() {
    let company = Company::start().await;
    let mut hired = Vec::new();
    for name in ["eve", "ann", "dan"] {
        hired.push(company.hire(name).await);
    }
    let mut listed = Vec::new();
    for start in [1, 3] {
        let page = company.get(&format!("/Users?startIndex={start}&count=2")).await;
        listed.extend(page["Resources"].as_array().unwrap().iter().map(|user| format!("/Users/{}", text(&user["id"]))));
        company.patch(&hired[0], set_active(false)).await;
        hired.push(company.hire(&format!("abe{start}")).await);
    }
    assert_eq!(listed, hired[..4]);
}

#[tokio::test]
async fn a_bad_push_is_refused_whole_with_its_cause() {
    let company = Company::start().await;
    let (ann, _bob) = (company.hire("ann").await, company.hire("bob").await);
    let before = company.get(&ann).await;
    for (operation, status, scim_type) in [
        (json!({"op": "replace", "path": "active", "value": "maybe"}), 400, "invalidValue"),
        (json!({"op": "replace", "path": "title", "value": "x".repeat(17 << 10)}), 400, "invalidValue"),
        (
            json!({"op": "add", "path": "roles", "value": (0..33).map(|n| n.to_string()).collect::<Vec<_>>()}),
            400,
            "invalidValue",
        ),
        (json!({"op": "replace", "path": "userName", "value": "BOB@acme.example"}), 409, "uniqueness"),
        (json!({"op": "remove", "path": "userName"}), 400, "mutability"),
        (json!({"op": "remove", "path": "emails[kind eq \"work\"]"}), 400, "invalidPath"),
        (json!({"op": "remove"}), 400, "noTarget"),
        (json!({"op": "move", "path": "title"}), 400, "invalidSyntax"),
    ] {
        let refused =
            company.try_patch(&ann, json!([{"op": "add", "path": "nickName", "value": "A"}, operation])).await;
        assert_eq!(refused.expect(status)["scimType"], scim_type, "{operation:.200}");
    }
    assert_eq!(company.get(&ann).await, before);
    for filter in ["userName sw \"a\"", "active eq true"] {
        assert_eq!(
            company.call("GET", "/Users").query(&[("filter", filter)]).await.expect(400)["scimType"],
            "invalidFilter"
        );
    }
}

#[tokio::test]
async fn pushes_and_bad_tokens_are_audited_without_what_they_held() {
    let company = Company::start().await;
    let ann = company.hire("ann").await;
    let group = company.create("/Groups", json!({"displayName": "managers", "members": [{"value": id(&ann)}]})).await;
    company.patch(&ann, set_active(false)).await;
    assert_eq!(company.server.get("/c/hr/scim/v2/Users").bearer(&TOKEN[1..]).await.expect(401)["status"], "401");

    let detail = async |action| audited(&company.server, action).await[0]["detail"].take();
    assert_eq!(detail("scim.user.created").await, json!({"user": id(&ann)}));
    assert_eq!(detail("scim.user.deactivated").await, json!({"user": id(&ann), "changed": ["active"]}));
    let created = json!({"group": id(&group), "name": "managers", "added": [id(&ann)], "added_count": 1});
    assert_eq!(detail("scim.group.created").await, created);
    assert_eq!(audited(&company.server, "scim.call").await[0]["reason"], "bad_token");
    assert!(!company.server.logs().contains(&TOKEN[1..]));
}

#[tokio::test]
async fn a_groups_audit_entry_names_only_the_members_who_came_or_went() {
    let company = Company::start().await;
    let (ann, bob, eve) = (company.hire("ann").await, company.hire("bob").await, company.hire("eve").await);
    let group = company.create("/Groups", json!({"displayName": "managers", "members": [{"value": id(&ann)}]})).await;
    let change = |op, user: &str| json!({"op": op, "path": "members", "value": [{"value": id(user)}]});
    company.patch(&group, json!([change("add", &ann), change("add", &bob), change("remove", &eve)])).await;
    let changes =
        json!({"group": id(&group), "name": "managers", "changed": [], "added": [id(&bob)], "added_count": 1});
    assert_eq!(audited(&company.server, "scim.group.updated").await[0]["detail"], changes);
}

#[tokio::test]
async fn a_refused_push_is_audited_and_a_companys_own_attribute_refuses_none() {
    let company = Company::start().await;
    let ann = company.hire("ann").await;
    let deactivation = |name: &str| json!([{"op": "replace", "value": {"active": false, name: ["a", "b"]}}]);
    assert_eq!(company.try_patch(&ann, deactivation("title")).await.status, 400);
    let refusal = &audited(&company.server, "scim.call").await[0];
    assert_eq!((text(&refusal["reason"]), text(&refusal["detail"]["call"])), ("invalid", &*format!("PATCH {ann}")));

    let patched = company.try_patch(&ann, deactivation("urn:acme:1.0:User:cost centre (old)")).await;
    assert_eq!(patched.expect(200)["active"], false);
}

#[tokio::test]
async fn a_push_that_cannot_be_audited_is_not_made() {
    let Some(database) = Database::create().await else { return };
    let mut sql = database.connect().await;
    let company = Company::with(Some(database), |manifests| manifests).await;
    let ann = company.hire("ann").await;
    assert_eq!(audited(&company.server, "scim.user.created").await[0]["client"], "scim");

    sqlx::query("ALTER TABLE audit ADD CHECK (action <> 'scim.user.updated')").execute(&mut sql).await.unwrap();
    let promoted = company.try_patch(&ann, json!([{"op": "add", "path": "title", "value": "Lead"}])).await;
    assert!(promoted.status >= 500, "{promoted:?}");
    assert_eq!(company.get(&ann).await.get("title"), None);
}

#[tokio::test]
async fn a_short_token_breaks_the_colleague_and_its_provider_is_told_to_come_back() {
    let company = Company::start().await;
    company.server.edit(|manifests| manifests.secret("scim", &[("token", "short")])).await;
    assert_eq!(company.server.get("/c/hr/scim/v2/Users").bearer("short").await.status, 503);
    assert!(company.server.logs().contains("at least 32 characters"));
}
