//! What a push does to a person's access.

use frontdesk_tests::{A2a, Database, Mcp, eventually, json, text, until};

use super::{Company, ENTERPRISE, id, set_active};
use crate::identity::{access, audited, gate, last_reason, refresh};

fn membership(op: &str, user: &str) -> frontdesk_tests::Value {
    json!([{"op": op, "path": "members", "value": [{"value": id(user)}]}])
}

#[tokio::test]
async fn a_deactivation_refuses_tokens_and_ends_streams_on_every_replica() {
    let Some(database) = Database::create().await else { return };
    let company = Company::with(Some(database), |manifests| manifests).await;
    let (server, ann) = (&company.server, company.hire("ann").await);
    company.hire("bob").await;
    let (tokens, bob) = (company.sign_in("ann").await.expect(200), company.token("bob").await);
    let (mut streams, mut others) = (Vec::new(), Vec::new());
    for replica in &server.replicas {
        let a2a = |token| A2a::new(&format!("{}/a2a/rpc", replica.url), token);
        streams.push(a2a(access(&tokens)).stream("hold").await);
        others.push(a2a(&bob).stream("hold").await);
    }
    let every_replica_gives = async |status| {
        for replica in &server.replicas {
            let mcp = Mcp::new(&format!("{}/mcp", replica.url), access(&tokens));
            until("the push to be in force", async || mcp.request("tools/list", json!({})).await.status == status)
                .await;
        }
    };

    company.patch(&ann, set_active(false)).await;
    every_replica_gives(401).await;
    for stream in streams {
        assert!(stream.rest().await.last().unwrap()["error"].is_object());
    }
    assert_eq!(server.app("hr").refresh(refresh(&tokens)).await.status, 400);
    company.agent.release();
    for stream in others {
        assert_eq!(
            stream.rest().await.last().unwrap()["result"]["statusUpdate"]["status"]["state"],
            "TASK_STATE_COMPLETED"
        );
    }

    company.patch(&ann, set_active(true)).await;
    every_replica_gives(200).await;
    company.call("DELETE", &ann).await;
    every_replica_gives(401).await;
}

#[tokio::test]
async fn a_change_of_groups_reaches_a_token_that_is_in_use() {
    let rule = "access: {rule: \"'staff' in user.groups\"}";
    let company = Company::with(None, |manifests| manifests.colleague(rule)).await;
    let (server, ann) = (&company.server, company.hire("ann").await);
    assert_eq!(company.sign_in("ann").await.status, 400);
    let staff = company.create("/Groups", json!({"displayName": "staff", "members": [{"value": id(&ann)}]})).await;
    let (token, leads) = (company.token("ann").await, company.create("/Groups", json!({"displayName": "leads"})).await);
    let audiences = async || {
        server.mcp(&token).send("hello").await;
        company.agent.calls().last().unwrap().json()["caller"]["audiences"].take()
    };

    company.patch(&leads, membership("add", &ann)).await;
    assert_eq!(audiences().await, json!([]));
    company.patch(&leads, json!([{"op": "replace", "path": "displayName", "value": "managers"}])).await;
    assert_eq!(audiences().await, json!(["managers"]));
    company.call("DELETE", &leads).await;
    assert_eq!(audiences().await, json!([]));

    let stream = server.a2a(&token).stream("hold").await;
    company.patch(&staff, membership("remove", &ann)).await;
    assert_eq!(gate(server, &token).await, 401);
    assert!(stream.rest().await.last().unwrap()["error"].is_object());
}

#[tokio::test]
async fn a_change_of_groups_refuses_tokens_and_ends_streams_on_every_replica() {
    let Some(database) = Database::create().await else { return };
    let rule = "access: {rule: \"'staff' in user.groups\"}";
    let company = Company::with(Some(database), |manifests| manifests.colleague(rule)).await;
    let ann = company.hire("ann").await;
    let staff = company.create("/Groups", json!({"displayName": "staff", "members": [{"value": id(&ann)}]})).await;
    let (token, mut streams) = (company.token("ann").await, Vec::new());
    for replica in &company.server.replicas {
        streams.push(A2a::new(&format!("{}/a2a/rpc", replica.url), &token).stream("hold").await);
    }
    company.patch(&staff, membership("remove", &ann)).await;
    for (replica, stream) in company.server.replicas.iter().zip(streams) {
        assert!(stream.rest().await.last().unwrap()["error"].is_object());
        let mcp = Mcp::new(&format!("{}/mcp", replica.url), &token);
        assert_eq!(mcp.request("tools/list", json!({})).await.status, 401);
    }
}

#[tokio::test]
async fn losing_an_audience_ends_a_stream_and_gaining_one_does_not() {
    let company = Company::start().await;
    let (ann, meg) = (company.hire("ann").await, company.hire("meg").await);
    let managers =
        company.create("/Groups", json!({"displayName": "managers", "members": [{"value": id(&meg)}]})).await;
    let promoted = company.server.a2a(&company.token("ann").await).stream("hold").await;
    let demoted = company.server.a2a(&company.token("meg").await).stream("hold").await;
    company.patch(&managers, membership("replace", &ann)).await;
    assert!(demoted.rest().await.last().unwrap()["error"].is_object());
    company.agent.release();
    assert!(promoted.rest().await.last().unwrap()["result"].is_object());
}

#[tokio::test]
async fn a_rehire_gets_a_leavers_address_and_someone_who_only_receives_their_mail_does_not() {
    let company = Company::start().await;
    company.create("/Users", json!({"userName": "zed@acme.example", "active": false})).await;
    let emails = json!([{"type": "other", "value": "zed@acme.example"}, {"type": "work", "value": "meg@acme.example"}]);
    company.create("/Users", json!({"userName": "meg", "emails": emails})).await;
    assert_eq!(company.sign_in("zed").await.status, 400);

    let zed = company.create("/Users", json!({"userName": "zed2", "emails": [{"value": "zed@acme.example"}]})).await;
    company.server.mcp(&company.token("zed").await).send("hello").await;
    assert_eq!(company.agent.call(0).await.json()["caller"]["id"], id(&zed));
}

#[tokio::test]
async fn rules_see_the_primary_address_or_else_that_of_work() {
    let rule = "access: {rule: \"user.attributes.country == 'DE'\"}";
    let company = Company::with(None, |manifests| manifests.colleague(rule)).await;
    for (name, second, status) in
        [("ann", json!({"primary": true}), 200), ("bob", json!({"type": "work"}), 200), ("eve", json!({}), 400)]
    {
        let mut addresses = json!([{"type": "home", "country": "FR"}, second]);
        addresses[1]["country"] = "DE".into();
        company.create("/Users", json!({"userName": format!("{name}@acme.example"), "addresses": addresses})).await;
        assert_eq!(company.sign_in(name).await.status, status, "{name}");
    }
}

#[tokio::test]
async fn a_leavers_paused_work_does_not_go_on_and_an_audience_with_no_one_is_noticed() {
    let steps = "steps: [{name: ok, approval: {summary: Fine?, approvers: {audiences: [managers], except: [nobody]}}}]";
    let company = Company::with(None, |manifests| manifests.remove("Agent/helper").aop_agent("work", steps)).await;
    let (server, ann, meg) = (&company.server, company.hire("ann").await, company.hire("meg").await);
    let mcp = server.mcp(&company.token("ann").await);
    assert_eq!(mcp.send("go").await["status"], "failed");

    company.create("/Groups", json!({"displayName": "managers", "members": [{"value": id(&meg)}]})).await;
    let waiting = mcp.send("go").await;
    assert_eq!(waiting["status"], "input_required");
    company.patch(&ann, set_active(false)).await;
    let decide = server.post(&format!("/v1/approvals/{}_0/decision", text(&waiting["request_id"])));
    decide.bearer(&server.api_key("auditor")).json(json!({"decision": "approve"})).await.expect(200);
    let failed = eventually("the run to fail", async || audited(server, "request.failed").await.get(1).map(drop));
    failed.await;
    assert_eq!(last_reason(server, "request.failed").await, "user_terminated");
}

#[tokio::test]
async fn a_manager_is_found_by_any_of_their_names_even_if_they_are_pushed_later() {
    let steps =
        "steps: [{name: done, reply: {text: '${caller.name}, ${caller.attributes.department}: ${caller.manager}'}}]";
    let company = Company::with(None, |manifests| manifests.remove("Agent/helper").aop_agent("work", steps)).await;
    let new = json!({"userName": "ann@acme.example", "name": {"givenName": "Ann", "familyName": "Ito"},
                     ENTERPRISE: {"department": "Sales", "manager": {"value": "00u-meg", "displayName": "Meg"}}});
    let ann = company.create("/Users", new).await;
    let mcp = company.server.mcp(&company.token("ann").await);
    assert_eq!(text(&mcp.send("who").await["text"]).trim(), "Ann Ito, Sales:");

    let meg = json!({"userName": "meg@acme.example", "externalId": "00u-meg", ENTERPRISE: {"employeeNumber": "E9"}});
    let meg = company.create("/Users", meg).await;
    for next in [id(&meg), "MEG@acme.example", "E9", ""] {
        assert_eq!(mcp.send("who").await["text"], format!("Ann Ito, Sales: {}", id(&meg)));
        company.patch(&ann, json!([{"op": "replace", "path": "manager", "value": [{"value": next}]}])).await;
    }
    assert_eq!(text(&mcp.send("who").await["text"]).trim(), "Ann Ito, Sales:");
}

#[tokio::test]
async fn a_leaver_stays_one_until_a_push_says_active_and_is_no_guest() {
    let company = Company::with(None, |manifests| manifests.colleague("access: {restricted: false}")).await;
    let guest = company.token("eve").await;
    assert_eq!(gate(&company.server, &guest).await, 200);
    let eve = company.create("/Users", json!({"userName": "Eve@acme.example", "active": false})).await;
    assert_eq!(gate(&company.server, &guest).await, 401);

    company.send("PUT", &eve, &json!({"userName": "eve@acme.example"})).await.expect(200);
    company.patch(&eve, json!([{"op": "remove", "path": "active"}])).await;
    assert_eq!(company.sign_in("eve").await.status, 400);
    assert_eq!(last_reason(&company.server, "login").await, "user_terminated");
}

#[tokio::test]
async fn a_suspended_colleague_still_hears_of_leavers() {
    let company = Company::start().await;
    let (ann, token) = (company.hire("ann").await, company.token("ann").await);
    company.server.edit(|manifests| manifests.colleague("externalAccess: {suspended: true}")).await;
    company.patch(&ann, set_active(false)).await;
    company.server.edit(|manifests| manifests.colleague("externalAccess: {suspended: false}")).await;
    assert_eq!(gate(&company.server, &token).await, 401);
    assert_eq!(last_reason(&company.server, "call").await, "user_terminated");
}
