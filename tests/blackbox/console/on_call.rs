//! The overview, runs, usage and keys.

use frontdesk_tests::{Database, Manifests, Server, json, text};

use super::{assert_shows, entries, signed_in};

const CLAIM: &str = "
identifier: claim_v1
steps:
  - {name: signoff, when: context.amount > 500, approval: {summary: Pay, approvers: {audiences: [managers]}}}
  - {name: payout, reply: {text: Paid}}";

#[tokio::test]
async fn the_overview_names_what_is_broken_failing_or_about_to_expire() {
    let server = Server::start(Manifests::standard().echo().aop("claim", CLAIM)).await;
    let (meg, url) = (signed_in(&server, "meg").await, server.at("/c/hr/console"));
    assert_shows(&meg.get(&url).await, &["Nothing needs attention"]);

    let api = server.aop_api().await;
    api.reaches(&api.start(json!({"aop_id": "claim"})).await, "failed").await;
    meg.submit(&meg.get(&format!("{url}/keys")).await, &[("tenant", "partner"), ("days", "3")]).await;
    let source = "backend: {knowledge: {sources: [{path: /no/such/folder}]}}";
    server.edit(|manifests| manifests.remove("AOP/echo").agent("policies", source)).await;
    frontdesk_tests::until("the sync to fail", async || meg.get(&url).await.text.contains("Sources that")).await;
    assert_shows(&meg.get(&url).await, &["Agent/echo", "no valid AOP/echo", "1 failed", "API key of partner"]);
    assert_shows(&meg.get(&format!("{url}/agents")).await, &["Agent/echo", "badge broken"]);

    let short_lived = "oauthApp: {secrets: [{name: spare, deliverTo: spare, validFor: 7d}]}";
    server.edit(|manifests| manifests.colleague(short_lived)).await;
    assert_shows(&meg.get(&url).await, &["Client secret spare", "Expires on"]);
}

#[tokio::test]
async fn a_runs_page_shows_what_it_waits_for_what_has_not_run_and_who_ended_it() {
    let server = Server::start(Manifests::standard().aop("claim", CLAIM)).await;
    let (api, meg) = (server.aop_api().await, signed_in(&server, "meg").await);
    let page = async |run: &frontdesk_tests::Value| {
        meg.get(&server.at(&format!("/c/hr/console/runs/{}", text(&run["aop_item_id"])))).await
    };
    let failed = api.start(json!({"aop_id": "claim"})).await;
    api.reaches(&failed, "failed").await;
    let shown = page(&failed).await;
    assert_shows(&shown, &["Stopped", "<dt>Error", "payout", "Not run<", "Retry the run"]);
    assert!(!shown.text.contains("No step has begun"));

    let waiting = api.start(json!({"aop_id": "claim", "context": {"amount": 900}})).await;
    api.reaches(&waiting, "paused").await;
    assert_shows(&page(&waiting).await, &["Waiting for an approval", "Not run yet", "Go to the approvals"]);
    api.abort(&waiting).await.expect(200);
    let shown = page(&waiting).await;
    assert_shows(&shown, &["Canceled by AOP API", "withdrawn"]);
    assert!(!shown.text.contains("Go to the approvals") && !shown.text.contains("Cancel the run"));
}

#[tokio::test]
async fn runs_are_found_by_whatever_the_pages_call_them_and_usage_adds_up() {
    let manifests = Manifests::standard().echo().aop("claim", CLAIM);
    let server = Server::start(manifests.user("ann", "name: Ann Ito").user("bob", "name: Bob Ito")).await;
    let api = server.aop_api().await;
    let run = api.start(json!({"aop_id": "claim", "context": {"amount": 900}})).await;
    let sent = server.mcp(&server.user_token("ann").await).send("hi").await;
    let (hers, claim) = (text(&sent["request_id"]), text(&run["aop_item_id"]));
    let meg = signed_in(&server, "meg").await;
    let find = async |find| meg.follow(server.get("/c/hr/console/runs").query(&[("find", find)])).await;

    let short = format!("…{}", &hers[28..]);
    let for_hers =
        ["Ann Ito", "ann", "u-ann", "echo", &short, hers, text(&sent["thread_id"])].map(|it| (it, hers, claim));
    let for_claim = ["claim", "claim_v1", "AOP API", text(&run["run_id"])].map(|it| (it, claim, hers));
    for (typed, wanted, other) in for_hers.into_iter().chain(for_claim) {
        let page = find(typed).await.text;
        assert!(page.contains(wanted) && !page.contains(other), "{typed}");
    }
    assert_shows(&find("ito").await, &["Which person?", "Ann Ito", "Bob Ito"]);

    let usage = meg.get(&server.at("/c/hr/console/usage")).await;
    assert_shows(
        &usage,
        &["Requests</dt><dd>2", "Completed</dt><dd>1", "open</dt><dd>1", "Total</td><td>2", "Ann Ito"],
    );
}

#[tokio::test]
async fn usage_counts_what_is_open_even_beside_an_older_request_that_has_just_ended() {
    let Some(database) = Database::create().await else { return };
    let mut sql = database.connect().await;
    let server = Server::with(Manifests::standard().aop("claim", CLAIM)).database(database).start().await;
    let (api, claim) = (server.aop_api().await, json!({"aop_id": "claim", "context": {"amount": 900}}));
    let old = api.start(claim.clone()).await;
    api.reaches(&old, "paused").await;
    // As if it had begun before the page's first day.
    sqlx::query("DELETE FROM usage").execute(&mut sql).await.unwrap();
    api.abort(&old).await.expect(200);
    api.reaches(&api.start(claim).await, "paused").await;

    let usage = signed_in(&server, "meg").await.get(&server.at("/c/hr/console/usage")).await;
    assert_shows(&usage, &["Requests</dt><dd>1", "Canceled</dt><dd>1", "open</dt><dd>1", "1 began before"]);
}

#[tokio::test]
async fn a_key_from_the_console_invokes_at_its_colleague_alone_until_it_is_revoked() {
    let manifests = Manifests::standard().echo().expose("echo", "partner").standard_colleague("it");
    let server = Server::start(manifests.api_key("root", "scopes: [admin]")).await;
    let root = server.api_key("root");
    let mint = async |body| server.post("/v1/api-keys").bearer(&root).json(body).await.expect(201);
    let (wide, _) =
        (mint(json!({"tenant": "wide"})).await, mint(json!({"tenant": "theirs", "colleagues": ["it"]})).await);
    let (meg, url) = (signed_in(&server, "meg").await, server.at("/c/hr/console/keys"));
    let page = meg.get(&url).await;
    assert!(page.text.contains("<h2>wide") && !page.text.contains("theirs"), "{page:?}");
    let refused = meg.submit(&page, &[("tenant", "partner"), ("days", "soon")]).await;
    assert_shows(&refused, &["No key was made", "value=\"soon\""]);

    let made = meg.submit(&page, &[("tenant", "partner")]).await;
    let key = made.text.split("<code>").nth(1).unwrap().split('<').next().unwrap();
    assert_eq!(server.agent_a2a("echo", key).send("hi").await["status"]["state"], "TASK_STATE_COMPLETED");
    let keys = server.get("/v1/api-keys").bearer(&root).await.expect(200);
    let listed = keys["items"].as_array().unwrap().iter().find(|it| it["tenant"] == "partner").unwrap();
    assert_eq!((&listed["colleagues"], &listed["scopes"]), (&json!(["hr"]), &json!(["invoke"])));

    let page = meg.get(&url).await;
    assert!(page.text.contains("By meg") && !page.text.contains(key));
    assert_eq!(meg.submit(&page, &[("key", text(&wide["id"]))]).await.status, 404);
    assert_shows(&meg.submit(&page, &[("key", text(&listed["id"]))]).await, &["Key revoked"]);
    assert_eq!(server.post("/v1/mcp").bearer(key).await.status, 401);
    let refusal = &entries(&server, "action=call&colleague=hr").await[0];
    assert_eq!((text(&refusal["reason"]), text(&refusal["caller"])), ("key_revoked", "tenant:partner"));
}
