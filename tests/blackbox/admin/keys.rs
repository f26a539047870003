use std::time::Duration;

use frontdesk_tests::{Call, Database, Mcp, MockAgent, Server, Value, json, text, until};

use super::{all, column, company};

fn mint(server: &Server, by: &str, body: Value) -> Call {
    server.post("/v1/api-keys").bearer(&server.api_key(by)).json(body)
}

fn revoke(server: &Server, by: &str, key: &Value) -> Call {
    server.delete(&format!("/v1/api-keys/{}", text(&key["id"]))).bearer(&server.api_key(by))
}

fn invoke(url: &str, key: &Value) -> Call {
    let call = json!({"name": "echo", "arguments": {"message": "hi"}});
    Mcp::new(&format!("{url}/v1/mcp"), text(&key["api_key"])).request("tools/call", call)
}

#[tokio::test]
async fn a_key_is_shown_once_stored_hashed_and_works_until_it_is_revoked() {
    let server = Server::start(company()).await;
    let key = mint(&server, "root", json!({"tenant": "partner", "name": "Their gateway"})).await.expect(201);
    let value = text(&key["api_key"]);
    assert!(value.starts_with("fd_") && value.ends_with(text(&key["last_four"])));
    assert_eq!((&key["scopes"], text(&key["created_by"])), (&json!(["invoke"]), "root"));

    server.crash_and_restart().await;
    assert_eq!(invoke(&server.url, &key).await.expect(200)["result"]["structuredContent"]["text"], "hi");
    let listed = all(&server, "root", "/v1/api-keys?").await;
    assert_eq!(column(&listed, "tenant"), ["hr-only", "partner", "root"]);
    assert_eq!(revoke(&server, "root", &listed[0]).await.expect(409)["error"]["code"], "key_declared");

    assert_eq!(revoke(&server, "root", &key).await.status, 204);
    assert_eq!(invoke(&server.url, &key).await.status, 401);
    assert_eq!(revoke(&server, "root", &key).await.status, 404);
    let audit = all(&server, "root", "/v1/audit?caller=tenant:root&colleague=hr&").await;
    assert_eq!(column(&audit, "action"), ["api_key.revoked", "api_key.created"]);

    let files =
        std::fs::read_dir(server.state_dir()).unwrap().filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    let stored = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
    assert!(stored.contains(text(&key["id"])), "the database was among the files");
    assert!(![stored, server.logs(), json!([listed, audit]).to_string()].iter().any(|place| place.contains(value)));
}

#[tokio::test]
async fn a_revocation_reaches_another_replica_and_its_open_stream_within_a_second() {
    let Some(database) = Database::create().await else { return };
    let agent = MockAgent::start();
    let manifests = company().http_agent("slow", &agent.url).expose("slow", "partner").colleague("mcp: {wait: 15m}");
    let server = Server::with(manifests).replicas(2, database).start().await;
    let (here, there) = (&server.replicas[0].url, &server.replicas[1].url);
    let key = mint(&server, "root", json!({"tenant": "partner"})).await.expect(201);

    let hold = json!({"name": "slow", "arguments": {"message": "hold"}, "_meta": {"progressToken": 1}});
    let stream = Mcp::new(&format!("{there}/v1/mcp"), text(&key["api_key"])).request("tools/call", hold).events().await;
    agent.call(0).await;
    assert_eq!(invoke(there, &key).await.status, 200);
    let revocation = Call::new("DELETE", &format!("{here}/v1/api-keys/{}", text(&key["id"])));
    assert_eq!(revocation.bearer(&server.api_key("root")).await.status, 204);

    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(invoke(there, &key).await.status, 401);
    assert!(stream.rest().await.last().unwrap()["error"].is_object());
}

#[tokio::test]
async fn scopes_expiry_and_rate_limits_bind() {
    let server = Server::start(company().api_key("caller", "{}").api_key("decider", "scopes: [approve]")).await;
    for (key, admin, approve) in [("caller", 403, 403), ("decider", 403, 200), ("root", 200, 200)] {
        let status = async |path| server.get(path).bearer(&server.api_key(key)).await.status;
        for path in ["/v1/api-keys", "/v1/runs", "/v1/audit", "/v1/usage"] {
            assert_eq!(status(path).await, admin, "{key} at {path}");
        }
        assert_eq!(status("/v1/approvals").await, approve, "{key}");
    }
    let bare = server.get("/v1/runs").await;
    assert_eq!((bare.status, bare.header("www-authenticate")), (401, "Bearer"));
    assert_eq!(server.get("/v1/runs").bearer(&server.user_token("meg").await).await.status, 401);

    let limited = mint(&server, "root", json!({"tenant": "a", "rateLimit": {"perMinute": 1}})).await.expect(201);
    assert_eq!(invoke(&server.url, &limited).await.status, 200);
    let refused = invoke(&server.url, &limited).await;
    assert!(refused.status == 429 && refused.header("retry-after").parse::<u32>().unwrap() > 1, "{refused:?}");

    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3);
    let brief = mint(&server, "root", json!({"tenant": "a", "expires_at": soon})).await.expect(201);
    until("the key to expire", async || invoke(&server.url, &brief).await.json()["error"]["code"] == "key_expired")
        .await;
}

#[tokio::test]
async fn admin_cidrs_bind_admin_and_approve_keys_alone() {
    let server = Server::start(company().api_key("caller", "{}").data_plane("adminCidrs: [203.0.113.0/24]")).await;
    let root = |path| server.get(path).bearer(&server.api_key("root"));
    for path in ["/v1/runs", "/v1/approvals"] {
        assert_eq!(root(path).header("x-forwarded-for", "203.0.113.9").await.status, 403);
    }
    assert_eq!(invoke(&server.url, &json!({"api_key": server.api_key("caller")})).await.status, 200);

    server.edit(|manifests| manifests.patch("DataPlane/main", "adminCidrs: [127.0.0.0/8]")).await;
    let denied = root("/v1/audit?outcome=denied").await.expect(200);
    assert_eq!(denied["items"][0]["reason"], "address_not_allowed");
}

#[tokio::test]
async fn a_limited_key_sees_and_mints_nothing_beyond_its_limits() {
    let server = Server::start(company().api_key("one-agent", "{scopes: [admin], agents: [echo]}")).await;
    let theirs = mint(&server, "root", json!({"tenant": "other", "colleagues": ["hr", "it"]})).await.expect(201);

    let child = mint(&server, "hr-only", json!({"tenant": "child"})).await.expect(201);
    assert_eq!(child["colleagues"], json!(["hr"]));
    let tools = Mcp::new(&server.at("/v1/mcp"), text(&child["api_key"])).result("tools/list", json!({})).await;
    assert_eq!(column(tools["tools"].as_array().unwrap(), "name"), ["echo"]);

    assert_eq!(mint(&server, "hr-only", json!({"tenant": "x", "colleagues": ["it"]})).await.status, 403);
    assert_eq!(mint(&server, "hr-only", json!({"tenant": "x", "agents": ["it-echo"]})).await.status, 400);
    assert_eq!(mint(&server, "one-agent", json!({"tenant": "x", "agents": ["it-echo"]})).await.status, 403);
    let refusals = all(&server, "root", "/v1/audit?outcome=denied&caller=tenant:hr-only&").await;
    assert_eq!(column(&refusals, "reason"), ["beyond_limits"]);
    assert_eq!(column(&all(&server, "hr-only", "/v1/api-keys?").await, "tenant"), ["hr-only", "child"]);
    assert_eq!(revoke(&server, "hr-only", &theirs).await.status, 404);
    assert_eq!(revoke(&server, "hr-only", &child).await.status, 204);
}

#[tokio::test]
async fn a_bad_request_for_a_key_names_its_field() {
    let server = Server::start(company()).await;
    for (body, named) in [
        (json!({}), "tenant"),
        (json!({"tenant": "a\nb"}), "tenant"),
        (json!({"tenant": "a", "scopes": []}), "scopes"),
        (json!({"tenant": "a", "scopes": ["root"]}), "scopes"),
        (json!({"tenant": "a", "colleagues": []}), "colleagues"),
        (json!({"tenant": "a", "colleagues": ["typo"]}), "typo"),
        (json!({"tenant": "a", "colleague": "hr"}), "colleague"),
        (json!({"tenant": "a", "expires_at": "2001-01-01T00:00:00Z"}), "expires_at"),
        (json!({"tenant": "a", "rate_limit": {"per_minute": 0}}), "per_minute"),
    ] {
        let error = mint(&server, "root", body).await.expect(400);
        assert!(text(&error["error"]["message"]).contains(named), "{error}");
    }
}

#[tokio::test]
async fn paused_work_does_not_go_on_once_its_key_is_revoked() {
    let agent = MockAgent::start();
    let manifests = company().http_agent("guarded", &agent.url).expose("guarded", "partner");
    let server = Server::start(manifests.patch("Agent/guarded", "approval: {approvers: {users: [u-meg]}}")).await;
    let key = mint(&server, "root", json!({"tenant": "partner"})).await.expect(201);
    let paused =
        Mcp::new(&server.at("/v1/mcp"), text(&key["api_key"])).outcome("guarded", json!({"message": "go"})).await;
    assert_eq!(paused["status"], "input_required");

    revoke(&server, "root", &key).await;
    let approval = all(&server, "root", "/v1/approvals?").await.remove(0);
    let decision = server.post(&format!("/v1/approvals/{}/decision", text(&approval["id"])));
    decision.bearer(&server.api_key("root")).json(json!({"decision": "approve"})).await.expect(200);
    until("the run to fail", async || all(&server, "root", "/v1/runs?status=failed&").await.len() == 1).await;
    assert!(agent.calls().is_empty());
}
