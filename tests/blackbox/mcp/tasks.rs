use frontdesk_tests::{Database, Manifests, Mcp, MockAgent, Script, Server, Value, eventually, json, text};

use super::{
    ann, desk,
    stateless::{APPROVAL_STEP, Client, FORM_STEP, REPLY_STEP, accept, input},
};

fn procedure(steps: &str) -> Manifests {
    Manifests::standard().aop_agent("work", &format!("steps: {steps}")).api_key("ops", "scopes: [approve]")
}

async fn decide(server: &Server, decision: &str) {
    let key = server.api_key("ops");
    let pending = server.get("/v1/approvals").bearer(&key).await.expect(200);
    let call = server.post(&format!("/v1/approvals/{}/decision", text(&pending["items"][0]["id"])));
    call.bearer(&key).json(json!({"decision": decision})).await.expect(200);
}

fn named(task: &Value) -> Value {
    json!({"taskId": task["taskId"]})
}

/// Polls until the task is no longer `working`.
async fn settled(client: &Client, task: &Value) -> Value {
    let get = async || Some(client.result("tasks/get", named(task)).await).filter(|task| task["status"] != "working");
    eventually("the task to settle", get).await
}

async fn update(client: &Client, asked: &Value, response: Value) -> Value {
    client
        .result("tasks/update", json!({"taskId": asked["taskId"], "inputResponses": {input(asked).0: response}}))
        .await;
    settled(client, asked).await
}

#[tokio::test]
async fn the_official_extension_follows_an_approval_through_a_kill() {
    let (Some(script), Some(database)) = (Script::node("mcp_tasks.mjs"), Database::create().await) else { return };
    let manifests = procedure(&format!("{APPROVAL_STEP}{FORM_STEP}{REPLY_STEP}")).colleague("mcp: {elicitation: true}");
    let server = Server::with(manifests).replicas(2, database).short_leases().start().await;
    let mut client = script.env("FRONTDESK_URL", &server.url).env("TOKEN", server.user_token("ann").await).spawn();
    assert_eq!(client.line().await, "working");
    server.kill();
    assert_eq!(client.line().await, "unreachable");
    server.start_again().await;
    decide(&server, "approve").await;
    client.finish().await;
}

#[tokio::test]
async fn work_that_outlasts_the_wait_is_a_task_only_for_a_client_that_declares_them() {
    let agent = MockAgent::start();
    let server = Server::start(desk(&agent, "1s")).await;
    let plain = Client::declaring_nothing(ann(&server).await);
    let client = Client::declaring_nothing(plain.mcp.clone()).with_tasks();
    let discovered = plain.result("server/discover", json!({})).await;
    assert_eq!(discovered["capabilities"]["extensions"], json!({"io.modelcontextprotocol/tasks": {}}));
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    assert_eq!(plain.mcp.result("initialize", hello).await["capabilities"], json!({"tools": {}}));
    assert_eq!(plain.send("hold").await["structuredContent"]["status"], "running");

    let task = client.send("hold").await;
    assert_eq!(
        (text(&task["resultType"]), text(&task["status"]), task.get("ttlMs")),
        ("task", "working", Some(&Value::Null))
    );
    assert_eq!(plain.error_code("tasks/get", named(&task)).await, -32021);
    for unknown in ["nothing", &format!("{}99", text(&task["taskId"])), &format!("{}~helper", text(&task["taskId"]))] {
        assert_eq!(client.error_code("tasks/get", json!({"taskId": unknown})).await, -32602, "{unknown}");
    }
    let bob = Client::declaring_nothing(server.mcp(&server.user_token("bob").await)).with_tasks();
    assert_eq!(bob.error_code("tasks/get", named(&task)).await, -32602);

    agent.release();
    let done = settled(&client, &task).await;
    assert_eq!((text(&done["status"]), text(&done["result"]["structuredContent"]["text"])), ("completed", "Released."));
    assert!(done["ttlMs"].as_u64() > Some(30 * 86_400_000), "{done}");
}

#[tokio::test]
async fn a_rejection_completes_a_task_with_an_error_and_a_cancel_voids_its_approval() {
    let server = Server::start(procedure(APPROVAL_STEP).expose("work", "partner").api_key("partner", "{}")).await;
    let client = Client::declaring_nothing(Mcp::new(&server.at("/v1/mcp"), &server.api_key("partner"))).with_tasks();
    let start = async || client.result("tools/call", json!({"name": "work", "arguments": {"message": "go"}})).await;
    let task = start().await;
    assert!(text(&task["statusMessage"]).contains("Some leave"), "{task}");
    decide(&server, "reject").await;
    let rejected = settled(&client, &task).await;
    assert_eq!((text(&rejected["status"]), &rejected["result"]["isError"]), ("completed", &json!(true)));

    let task = start().await;
    for _ in 0..2 {
        client.result("tasks/cancel", named(&task)).await;
        assert_eq!(settled(&client, &task).await["status"], "cancelled");
    }
    assert_eq!(server.get("/v1/approvals").bearer(&server.api_key("ops")).await.expect(200)["items"], json!([]));
}

#[tokio::test]
async fn a_task_asks_again_under_a_new_key_and_ignores_a_spent_one() {
    let manifests = procedure(&format!("{APPROVAL_STEP}{FORM_STEP}{REPLY_STEP}")).colleague("mcp: {elicitation: true}");
    let server = Server::start(manifests).await;
    let client = Client::eliciting(ann(&server).await).with_tasks();
    let task = client.send("go").await;
    decide(&server, "approve").await;
    let asked = settled(&client, &task).await;
    let again = update(&client, &asked, accept(json!({"days": 3}))).await;
    assert!(text(&input(&again).1["message"]).starts_with("First day: Fill this in."), "{again}");

    let good = accept(json!({"start": "2027-03-01", "days": 3}));
    assert_eq!(update(&client, &asked, good.clone()).await, again);
    assert_eq!(update(&client, &again, good).await["result"]["structuredContent"]["text"], "Booked.");
}

#[tokio::test]
async fn a_refused_form_comes_back_filled_in_but_for_texts_that_a_guardrail_has_not_passed() {
    let Some(database) = Database::create().await else { return };
    let manifests = procedure(&format!("{APPROVAL_STEP}{FORM_STEP}")).colleague("mcp: {elicitation: true}");
    let server = Server::with(manifests).replicas(2, database).start().await;
    let client = Client::eliciting(ann(&server).await).with_tasks();
    for (pii, days, reason) in [("allow", json!(99.0), json!("A wedding")), ("block", Value::Null, Value::Null)] {
        server.edit(|manifests| manifests.colleague(&format!("guardrails: {{pii: {pii}}}"))).await;
        let task = client.send("go").await;
        decide(&server, "approve").await;
        let entered = accept(json!({"start": "2027-03-01", "days": 99, "reason": "A wedding"}));
        let again = update(&client, &settled(&client, &task).await, entered).await;
        let form = input(&again).1;
        let shown =
            ["start", "days", "reason"].map(|name| form["requestedSchema"]["properties"][name]["default"].clone());
        assert_eq!(shown, [json!("2027-03-01"), days, reason]);
        assert_eq!(
            text(&form["message"]).contains("enter them again: Working days, Reason."),
            pii == "block",
            "{form}"
        );
    }
}

#[tokio::test]
async fn a_task_follows_a_change_of_subject_and_keeps_its_time_of_creation() {
    let steps = format!("{APPROVAL_STEP}\n  - {{name: why, ask: {{prompt: 'What for?'}}}}");
    let server = Server::start(procedure(&steps).colleague("mcp: {elicitation: true}")).await;
    let client = Client::eliciting(ann(&server).await).with_tasks();
    let task = client.send("go").await;
    decide(&server, "approve").await;
    let aside = accept(json!({"answer": "What are my open requests?"}));
    let moved = update(&client, &settled(&client, &task).await, aside).await;
    assert_eq!((text(&moved["status"]), &moved["createdAt"]), ("completed", &task["createdAt"]));
    assert!(!text(&task["taskId"]).starts_with(text(&moved["result"]["structuredContent"]["request_id"])), "{moved}");
}

#[tokio::test]
async fn a_task_that_leaves_its_question_to_the_conversation_stays_completed() {
    let second = APPROVAL_STEP.replace("signoff", "second");
    let steps = format!("{APPROVAL_STEP}\n  - {{name: why, ask: {{prompt: 'What for?'}}}}{second}");
    let server = Server::start(procedure(&steps).colleague("mcp: {elicitation: true}")).await;
    let mcp = ann(&server).await;
    for client in [Client::declaring_nothing(mcp.clone()).with_tasks(), Client::eliciting(mcp).with_tasks()] {
        let task = client.send("go").await;
        decide(&server, "approve").await;
        let mut left = settled(&client, &task).await;
        if client.capabilities["elicitation"].is_object() {
            left = update(&client, &left, json!({"action": "decline"})).await;
        }
        let outcome = &left["result"]["structuredContent"];
        assert_eq!((text(&left["status"]), text(&outcome["text"])), ("completed", "What for?"));

        let arguments = json!({"message": "a rest", "thread_id": outcome["thread_id"]});
        let next = client.result("tools/call", json!({"name": "send_message", "arguments": arguments})).await;
        client.result("tasks/cancel", named(&task)).await;
        assert_eq!(client.result("tasks/get", named(&task)).await["status"], "completed");
        assert_eq!(client.result("tasks/get", named(&next)).await["status"], "working");
        client.result("tasks/cancel", named(&next)).await;
    }
}
