//! The calls of Okta and Entra ID, in the shapes that their manuals give.

use frontdesk_tests::{Value, json};

use super::{Company, ENTERPRISE, id};

const USER: &str = "urn:ietf:params:scim:schemas:core:2.0:User";
const GROUP: &str = "urn:ietf:params:scim:schemas:core:2.0:Group";

fn okta_user() -> Value {
    json!({
        "schemas": [USER], "userName": "ann@acme.example", "name": {"givenName": "Ann", "familyName": "Ito"},
        "emails": [{"primary": true, "value": "ann@acme.example", "type": "work"}], "displayName": "Ann Ito",
        "locale": "en-US", "externalId": "00u1ann", "groups": [], "password": "placeholder9", "active": true,
    })
}

#[tokio::test]
async fn okta_creates_replaces_and_deactivates_a_user() {
    let company = Company::start().await;
    let lookup = "/Users?filter=userName%20eq%20%22Ann%40acme.example%22&startIndex=1&count=100";
    let nobody = json!({"schemas": ["urn:ietf:params:scim:api:messages:2.0:ListResponse"],
                        "totalResults": 0, "startIndex": 1, "itemsPerPage": 0, "Resources": []});
    assert_eq!(company.get(lookup).await, nobody);

    let ann = company.create("/Users", okta_user()).await;
    assert_eq!(company.send("POST", "/Users", &okta_user()).await.expect(409)["scimType"], "uniqueness");
    let mut stored = company.get(lookup).await["Resources"][0].take();
    assert!(stored["id"] == id(&ann) && stored.get("password").is_none(), "{stored}");
    assert_eq!(company.sign_in("ann").await.status, 200);

    // An app from the wizard reads the user, changes it, and puts all of it back.
    (stored["name"]["middleName"], stored["active"]) = (json!("Kei"), json!(false));
    (stored["emails"][0]["display"], stored["groups"]) = (json!("ann@acme.example"), json!([]));
    assert_eq!(company.send("PUT", &ann, &stored).await.expect(200)["name"], stored["name"]);
    assert_eq!(company.sign_in("ann").await.status, 400);

    // One from the catalogue patches without a path.
    for (active, status) in [(true, 200), (false, 400)] {
        let patched = company.try_patch(&ann, json!([{"op": "replace", "value": {"active": active}}])).await;
        assert_eq!((&patched.expect(200)["active"], company.sign_in("ann").await.status), (&json!(active), status));
    }
    let synced = company.try_patch(&ann, json!([{"op": "replace", "value": {"password": "placeholder8"}}])).await;
    assert_eq!(synced.expect(200).get("password"), None);
    assert_eq!(company.get(lookup).await["totalResults"], 1);
}

#[tokio::test]
async fn okta_pushes_renames_and_deletes_a_group() {
    let company = Company::start().await;
    let (ann, bob) = (company.hire("ann").await, company.hire("bob").await);
    let member = |user: &str| json!({"value": id(user), "display": "someone@acme.example"});
    let group = company.create("/Groups", json!({"schemas": [GROUP], "displayName": "Leads", "members": []})).await;

    company.patch(&group, json!([{"op": "add", "path": "members", "value": [member(&ann)]}])).await;
    company.patch(&group, json!([{"op": "replace", "value": {"id": id(&group), "displayName": "managers"}}])).await;
    assert_eq!(company.get(&ann).await["groups"], json!([{"value": id(&group), "display": "managers"}]));

    let swap = json!([{"op": "remove", "path": format!("members[value eq \"{}\"]", id(&ann))},
                      {"op": "add", "path": "members", "value": [member(&bob)]}]);
    company.patch(&group, swap).await;
    // It sends the name again with each change of members.
    company.patch(&group, json!([{"op": "replace", "value": {"id": id(&group), "displayName": "managers"}}])).await;
    assert_eq!(company.members(&group).await, [&*bob]);
    company.patch(&group, json!([{"op": "replace", "path": "members", "value": [member(&ann), member(&bob)]}])).await;
    assert_eq!(company.members(&group).await, [&*ann, &*bob]);
    let whole = json!({"schemas": [GROUP], "id": id(&group), "displayName": "managers", "members": [member(&ann)]});
    assert_eq!(company.send("PUT", &group, &whole).await.expect(200)["members"], json!([{"value": id(&ann)}]));

    assert_eq!(company.call("DELETE", &group).await.status, 204);
    assert_eq!(company.get(&ann).await.get("groups"), None);
}

#[tokio::test]
async fn okta_replaces_the_members_of_a_group_that_is_larger_than_any_other_body() {
    let company = Company::start().await;
    let (ann, bob) = (company.hire("ann").await, company.hire("bob").await);
    let group = company.create("/Groups", json!({"displayName": "staff", "members": [{"value": id(&bob)}]})).await;
    let with_many_others = |user: &str| -> Value {
        let others = (0..15_000).map(|number| format!("00000000-0000-7000-8000-{number:012}"));
        others.chain([id(user).to_owned()]).map(|id| json!({"value": id, "display": "someone@acme.example"})).collect()
    };
    let whole = json!({"schemas": [GROUP], "displayName": "staff", "members": with_many_others(&ann)});
    assert!(whole.to_string().len() > 1 << 20);
    assert_eq!(company.send("PUT", &group, &whole).await.expect(200)["members"], json!([{"value": id(&ann)}]));
    company.patch(&group, json!([{"op": "replace", "path": "members", "value": with_many_others(&bob)}])).await;
    assert_eq!(company.members(&group).await, [&*bob]);

    let padded = json!({"displayName": "staff", "notes": with_many_others(&ann)});
    assert_eq!(company.send("PUT", &group, &padded).await.status, 413);
}

#[tokio::test]
async fn entra_id_changes_a_user_alike_in_both_its_dialects() {
    let company = Company::start().await;
    let (email, number, manager) =
        ("emails[type eq \"work\"].value", format!("{ENTERPRISE}:employeeNumber"), format!("{ENTERPRISE}:manager"));
    let by_default = json!([
        {"op": "Add", "path": email, "value": "ann@acme.example"},
        {"op": "Replace", "path": "name.familyName", "value": "Sato"},
        {"op": "Add", "path": "addresses[type eq \"work\"].country", "value": "JP"},
        {"op": "Replace", "path": number, "value": "E7"},
        {"op": "Add", "path": manager, "value": "m-1"},
        {"op": "Add", "path": "urn:ietf:params:scim:schemas:extension:Custom:2.0:User:tag", "value": "x"},
        {"op": "Replace", "path": "active", "value": "False"},
    ]);
    let with_the_flag = json!([
        {"op": "add", "path": email, "value": "ann@acme.example"},
        {"op": "replace", "path": "addresses[type eq \"work\"].country", "value": "JP"},
        {"op": "replace", "value": {"name.familyName": "Sato", &number: "E7", &manager: "m-1"}},
        {"op": "replace", "path": "active", "value": false},
    ]);
    for operations in [by_default, with_the_flag] {
        let new = json!({
            "schemas": [USER, ENTERPRISE], "externalId": "aito", "userName": "aito@acme.example", "active": true,
            "meta": {"resourceType": "User"}, "name": {"familyName": "Ito", "givenName": "Ann"}, "roles": [], "title": null,
        });
        let ann = company.create("/Users", new).await;
        company.patch(&format!("{ann}?aadOptscim062020"), operations).await;
        let mut stored = company.get(&ann).await;
        stored.as_object_mut().unwrap().remove("meta");
        let expected = json!({
            "schemas": [USER, ENTERPRISE], "id": id(&ann), "externalId": "aito", "userName": "aito@acme.example",
            "active": false, "name": {"familyName": "Sato", "givenName": "Ann"},
            "emails": [{"type": "work", "value": "ann@acme.example"}], "addresses": [{"type": "work", "country": "JP"}],
            ENTERPRISE: {"employeeNumber": "E7", "manager": {"value": "m-1"}},
        });
        assert_eq!(stored, expected);
        let has_manager = format!("id eq \"{}\" and manager eq \"m-1\"", id(&ann));
        for filter in ["externalId eq \"aito\"", &format!("{email} eq \"ann@acme.example\""), &has_manager] {
            assert_eq!(company.find("/Users", filter).await, [&*ann], "{filter}");
        }

        company.patch(&ann, json!([{"op": "Replace", "path": manager, "value": ""}])).await;
        assert_eq!(company.get(&ann).await[ENTERPRISE], json!({"employeeNumber": "E7"}));
        assert_eq!(company.call("DELETE", &ann).await.status, 204);
        assert_eq!(company.call("GET", &ann).await.expect(404)["status"], "404");
    }
}

#[tokio::test]
async fn entra_id_removes_only_the_members_that_it_lists() {
    let company = Company::start().await;
    let (ann, bob) = (company.hire("ann").await, company.hire("bob").await);
    let new =
        json!({"schemas": [GROUP], "externalId": "g-1", "displayName": "managers", "meta": {"resourceType": "Group"}});
    let group = company.create("/Groups", new).await;
    let change = |op, user: &str| json!({"op": op, "path": "members", "value": [{"$ref": null, "value": id(user)}]});
    let added =
        company.try_patch(&group, json!([change("Add", &ann), change("Add", &bob), change("Add", &group)])).await;
    assert_eq!(added.status, 204);

    company.patch(&group, json!([change("Remove", &ann)])).await;
    assert_eq!(company.members(&group).await, [&*bob]);
    for (user, found) in [(&ann, 0), (&bob, 1)] {
        let filter = format!("id eq \"{}\" and members[value eq \"{}\"]", id(&group), id(user));
        assert_eq!(company.find("/Groups", &filter).await.len(), found);
    }
    let list = company.get("/Groups?excludedAttributes=members&filter=displayName+eq+%22managers%22").await;
    assert_eq!((&list["Resources"][0]["externalId"], list["Resources"][0].get("members")), (&json!("g-1"), None));
}
