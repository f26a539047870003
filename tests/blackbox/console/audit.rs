//! The audit page, and its export.

use frontdesk_tests::{Database, Manifests, Server, json, text, until};

use super::{assert_shows, entries, signed_in};

fn manifests() -> Manifests {
    Manifests::standard().echo().expose("echo", "partner").api_key("root", "scopes: [admin]")
}

#[tokio::test]
async fn every_refusal_that_concerns_a_colleague_is_on_its_page_and_on_no_other() {
    let manifests = manifests()
        .standard_colleague("it")
        .patch("AOP/echo", "externalExecution: false")
        .api_key("old", "{colleagues: [hr], expiresAt: '2020-01-01T00:00:00Z'}")
        .api_key("partner", "{agents: [echo], rateLimit: {perMinute: 1}}");
    let server = Server::start(manifests).await;
    let (old, partner) = (server.api_key("old"), server.api_key("partner"));
    assert_eq!(server.post("/v1/mcp").bearer(&old).await.status, 401);
    assert_eq!(server.get("/v1/runs").bearer(&partner).await.status, 403);
    assert_eq!(server.get("/v1/a2a/echo/tasks").bearer("fd_unknown").await.status, 401);
    until("the limit", async || server.get("/v1/a2a/echo/tasks").bearer(&partner).await.status == 429).await;
    server.aop_api().await.execute(json!({"aop_id": "echo"})).await.expect(403);
    let key = json!({"tenant": "new", "colleagues": ["hr"]});
    let made = server.post("/v1/api-keys").bearer(&server.api_key("root")).json(key).await.expect(201);
    server.delete(&format!("/v1/api-keys/{}", text(&made["id"]))).bearer(&server.api_key("root")).await;

    let page = signed_in(&server, "meg").await.get(&server.at("/c/hr/console/audit")).await;
    let reasons = ["key_expired", "insufficient_scope", "key_invalid", "rate_limited", "aop_not_external"];
    assert_shows(&page, &reasons);
    assert_shows(&page, &[">api_key.created</td>", ">api_key.revoked</td>"]);
    assert_eq!(entries(&server, "colleague=it").await, [] as [frontdesk_tests::Value; 0]);
}

#[tokio::test]
async fn a_token_that_has_run_out_is_audited_under_its_owner() {
    let server = Server::start(manifests().colleague("oauthApp: {accessTokenTtl: 1s}")).await;
    let token = server.user_token("ann").await;
    until("the token to run out", async || server.post("/mcp").bearer(&token).await.status == 401).await;
    let entry = &entries(&server, "action=call&colleague=hr").await[0];
    assert_eq!((text(&entry["reason"]), text(&entry["caller"])), ("token_expired", "user:u-ann"));
}

#[tokio::test]
async fn entries_are_found_by_person_action_and_day() {
    let server = Server::start(manifests().user("ann", "name: Ann Ito")).await;
    server.mcp(&server.user_token("ann").await).send("hi").await;
    let meg = signed_in(&server, "meg").await;
    let rows = async |query: &[(&str, &str)]| {
        let page = meg.send(server.get("/c/hr/console/audit").query(query)).await;
        page.text.matches(">Ann Ito</a>").count()
    };
    for caller in ["ANN@acme.example", "Ann Ito", "ito", "u-ann", "user:u-ann", "E-ann"] {
        assert_eq!(rows(&[("caller", caller), ("action", "request.accepted")]).await, 1, "{caller}");
    }
    assert_eq!(rows(&[("caller", "bob")]).await, 0);
    for linked in ["audit?caller=user:u-ann", "runs?find=user:u-ann"] {
        assert_shows(&meg.get(&server.at(&format!("/c/hr/console/{linked}"))).await, &["value=\"Ann Ito\""]);
    }

    let accepted = entries(&server, "caller=ann@acme.example&action=request.accepted").await;
    let day = &text(&accepted[0]["at"])[..10];
    assert_eq!(rows(&[("from", day), ("to", day), ("action", "request.accepted")]).await, 1);
    assert_eq!(rows(&[("to", "2020-01-01")]).await + rows(&[("from", "2999-01-01")]).await, 0);
    assert!(entries(&server, "caller=nobody@acme.example").await.is_empty());
}

#[tokio::test]
async fn a_tenant_is_found_beside_a_name_that_holds_it_and_so_is_an_id_that_no_one_has_now() {
    let Some(database) = Database::create().await else { return };
    let mut sql = database.connect().await;
    let manifests = manifests().api_key("partner", "{}").user("bob", "name: Bob Partnerson");
    let server = Server::with(manifests).database(database).start().await;
    server.agent_a2a("echo", &server.api_key("partner")).send("hi").await;
    server.mcp(&server.user_token("ann").await).send("hi").await;
    sqlx::query("UPDATE audit SET caller = 'user:u-gone' WHERE caller = 'user:u-ann'").execute(&mut sql).await.unwrap();

    let meg = signed_in(&server, "meg").await;
    for caller in ["partner", "u-gone"] {
        let query = [("caller", caller), ("action", "request.accepted")];
        let page = meg.send(server.get("/c/hr/console/audit").query(&query)).await;
        assert_shows(&page, &[">request.accepted</a>", &format!("%3A{caller}\">")]);
    }
}

#[tokio::test]
async fn in_the_export_a_formula_stays_text() {
    let server = Server::start(manifests().user("ann", r#"name: '=SUM(1,2)"x'"#)).await;
    server.user_token("ann").await;
    let file = signed_in(&server, "meg").await.get(&server.at("/c/hr/console/audit.csv?action=login")).await;
    assert!(file.header("content-type").starts_with("text/csv"), "{file:?}");
    let lines: Vec<_> = file.text.lines().collect();
    assert!(lines.len() == 3 && lines[2].contains(r#""user:u-ann","'=SUM(1,2)""x""#), "{lines:?}");
    assert_eq!(entries(&server, "action=audit.exported").await[0]["caller"], "user:u-meg");
}
