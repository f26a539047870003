use axum::{
    Json,
    response::{IntoResponse, Redirect},
};
use frontdesk_tests::{Browser, Database, Manifests, Mcp, Mock, MockAgent, Script, Server, Value, json, text};
use futures::future::join_all;

use super::{
    ann, desk,
    stateless::{APPROVAL_STEP, Client, FORM_STEP, REPLY_STEP, accept, input, retrying, sending},
};

const ON: &str = "mcp: {elicitation: true}";

fn procedure(steps: &str) -> Manifests {
    Manifests::standard().aop_agent("work", &format!("steps: {steps}")).colleague(ON).api_key("ops", "scopes: [admin]")
}

async fn runs(server: &Server) -> usize {
    server.get("/v1/runs").bearer(&server.api_key("ops")).await.expect(200)["items"].as_array().unwrap().len()
}

fn answer(words: &str) -> Value {
    accept(json!({"answer": words}))
}

#[tokio::test]
async fn the_official_clients_answer_a_question_and_fill_in_a_form_across_replicas() {
    for script in [Script::python("mcp_elicitation.py"), Script::node("mcp_elicitation.mjs")] {
        let (Some(script), Some(database)) = (script, Database::create().await) else { return };
        let form = FORM_STEP.replace("${message}", "${steps.why.text}");
        let steps = format!("\n  - {{name: why, ask: {{prompt: 'What for?'}}}}{form}{REPLY_STEP}");
        let server = Server::with(procedure(&steps)).replicas(2, database).start().await;
        script.env("FRONTDESK_URL", &server.url).env("TOKEN", server.user_token("ann").await).run().await;
        assert_eq!(runs(&server).await, 1);
    }
}

#[tokio::test]
async fn a_form_is_shown_without_its_link_and_is_asked_again_with_what_was_wrong() {
    let server = Server::start(procedure(&format!("{FORM_STEP}{REPLY_STEP}"))).await;
    let client = Client::eliciting(ann(&server).await);
    let asked = client.send("a rest").await;
    assert_eq!(asked["resultType"], "input_required");
    let properties = json!({
        "kind": {"type": "string", "title": "Kind of leave", "enum": ["Vacation", "Sick"], "default": "Vacation"},
        "start": {"type": "string", "title": "First day", "format": "date"},
        "days": {"type": "number", "title": "Working days", "minimum": 0.5, "maximum": 80.0},
        "reason": {"type": "string", "title": "Reason", "default": "a rest"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["kind", "start", "days"]});
    let message = "Leave request\n\nA manager sees this.";
    assert_eq!(*input(&asked).1, json!({"mode": "form", "message": message, "requestedSchema": schema}));

    let again = client.retry("a rest", &asked, &accept(json!({"start": "2027-03-01", "days": 99}))).await;
    let (key, form) = input(&again);
    assert!(key != input(&asked).0 && text(&form["message"]).starts_with("Working days: Give 80 or less."), "{again}");
    assert_eq!(form["requestedSchema"]["properties"]["start"]["default"], "2027-03-01");

    let done = client.retry("a rest", &again, &accept(json!({"start": "2027-03-01", "days": 3}))).await;
    let booked = json!({"kind": "Vacation", "start": "2027-03-01", "days": 3, "reason": "a rest"});
    assert_eq!(done["structuredContent"]["data"], booked);
}

#[tokio::test]
async fn a_field_that_is_left_out_keeps_what_the_form_last_showed() {
    let server = Server::start(procedure(&format!("{FORM_STEP}{REPLY_STEP}"))).await;
    let client = Client::eliciting(ann(&server).await);
    for reason in ["A wedding", ""] {
        let entered = accept(json!({"start": "2027-03-01", "days": 99, "reason": reason}));
        let again = client.retry("a rest", &client.send("a rest").await, &entered).await;
        let done = client.retry("a rest", &again, &accept(json!({"days": 3}))).await;
        assert_eq!(done["structuredContent"]["data"]["reason"], reason, "{done}");
    }
}

#[tokio::test]
async fn a_retry_that_is_sent_many_times_answers_one_question_in_one_thread() {
    let Some(database) = Database::create().await else { return };
    let steps = "[{name: a, ask: {prompt: 'First?'}}, {name: b, ask: {prompt: 'Second?'}},
                  {name: done, reply: {text: '${steps.a.text} ${steps.b.text}'}}]";
    let server = Server::with(procedure(steps)).replicas(2, database).start().await;
    let client = Client::eliciting(ann(&server).await);
    let (first, red) = (client.send("go").await, answer("red"));
    let mut seconds = join_all((0..6).map(|_| client.retry("go", &first, &red))).await;
    seconds.push(client.retry("go", &first, &answer("green")).await);
    assert!(seconds.iter().all(|second| input(second).1["message"] == "Second?"), "{seconds:?}");

    for _ in 0..2 {
        assert_eq!(client.retry("go", &seconds[0], &answer("blue")).await["structuredContent"]["text"], "red blue");
    }
    assert_eq!(runs(&server).await, 1);
}

#[tokio::test]
async fn a_guardrail_refuses_a_forms_entry_as_it_does_on_the_page() {
    let server =
        Server::start(procedure(&format!("{FORM_STEP}{REPLY_STEP}")).colleague("guardrails: {pii: block}")).await;
    let client = Client::eliciting(ann(&server).await);
    let entered = accept(json!({"start": "2027-03-01", "days": 3, "reason": "card 4111 1111 1111 1111"}));
    let again = client.retry("go", &client.send("go").await, &entered).await;
    assert!(text(&input(&again).1["message"]).contains("personal data out of \"Reason\""), "{again}");
}

#[tokio::test]
async fn a_state_serves_only_its_own_caller_and_call() {
    let server = Server::start(procedure("[{name: a, ask: {prompt: 'First?'}}]")).await;
    let (client, bob) = (Client::eliciting(ann(&server).await), server.user_token("bob").await);
    let asked = client.send("go").await;
    let good = retrying("go", &asked, &answer("red"));
    let with_state = |state: Value| {
        let mut params = good.clone();
        frontdesk_tests::merge(&mut params, json!({"requestState": state}));
        params
    };
    for params in [
        with_state(text(&asked["requestState"])[1..].into()),
        with_state(Value::Null),
        retrying("something else", &asked, &answer("red")),
        retrying("go", &asked, &json!({"action": "shrug"})),
    ] {
        assert_eq!(client.error_code("tools/call", params).await, -32602);
    }
    assert_eq!(Client::eliciting(server.mcp(&bob)).error_code("tools/call", good.clone()).await, -32602);
    assert_eq!(client.result("tools/call", good).await["structuredContent"]["status"], "completed");
    assert_eq!(runs(&server).await, 1);
}

#[tokio::test]
async fn declining_leaves_the_request_waiting_in_its_thread() {
    let agent = MockAgent::start();
    let server = Server::start(desk(&agent, "30s").colleague(ON)).await;
    let client = Client::eliciting(ann(&server).await);
    for action in ["decline", "cancel"] {
        let left = client.retry("ask", &client.send("ask").await, &json!({"action": action})).await;
        let outcome = &left["structuredContent"];
        assert_eq!((text(&outcome["status"]), text(&outcome["text"])), ("input_required", "Which one?"));
        assert_eq!(client.mcp.reply(outcome, "blue").await["text"], "You said: blue");
    }
}

#[tokio::test]
async fn an_answer_that_sounds_like_a_report_is_the_answer_to_a_question_after_a_form() {
    let steps = "\n  - {name: state, ask: {prompt: 'How does the handover stand?'}}
  - {name: done, reply: {text: 'Noted: ${steps.state.text}'}}";
    let server = Server::start(procedure(&format!("{FORM_STEP}{steps}"))).await;
    let client = Client::eliciting(ann(&server).await);
    for words in ["Done", "Completed"] {
        let entered = accept(json!({"start": "2027-03-01", "days": 3}));
        let asked = client.retry("go", &client.send("go").await, &entered).await;
        let noted = client.retry("go", &asked, &answer(words)).await;
        assert_eq!(noted["structuredContent"]["text"], format!("Noted: {words}"));
    }
}

#[tokio::test]
async fn an_answer_may_leave_the_request_or_change_the_subject_and_its_copy_does_nothing_more() {
    for (words, status, count) in [("Never mind", "canceled", 1), ("What are my open requests?", "completed", 2)] {
        let server = Server::start(procedure("[{name: why, ask: {prompt: 'What for?'}}]")).await;
        let client = Client::eliciting(ann(&server).await);
        let asked = client.send("go").await;
        for _copy in 0..2 {
            let outcome = client.retry("go", &asked, &answer(words)).await;
            assert_eq!(outcome["structuredContent"]["status"], status, "{outcome}");
        }
        assert_eq!(runs(&server).await, count);
    }
}

#[tokio::test]
async fn a_long_interview_is_handed_to_the_conversation_before_a_client_gives_up() {
    let agent = MockAgent::start();
    let server = Server::start(desk(&agent, "30s").colleague(ON)).await;
    let client = Client::eliciting(ann(&server).await);
    let mut asked = client.send("ask").await;
    for _ in 0..8 {
        asked = client.retry("ask", &asked, &answer("ask")).await;
    }
    assert_eq!(asked["structuredContent"]["status"], "input_required", "{asked}");
}

#[tokio::test]
async fn nothing_is_elicited_unless_the_colleague_and_the_client_both_say_so() {
    let agent = MockAgent::start();
    let server = Server::start(desk(&agent, "30s")).await;
    let mcp = ann(&server).await;
    let assert_plain = |result: Value| assert_eq!(result["structuredContent"]["text"], "Which one?", "{result}");
    assert_plain(Client::eliciting(mcp.clone()).send("ask").await);

    server.edit(|manifests| manifests.colleague(ON)).await;
    let declaring = |capabilities| Client { mcp: mcp.clone(), capabilities };
    assert_plain(declaring(json!({})).send("ask").await);
    assert_plain(declaring(json!({"elicitation": {"url": {}}})).send("ask").await);
    let mut older = sending("ask");
    older["_meta"] = json!({"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
    assert_plain(mcp.result("tools/call", older).await);
    assert_eq!(input(&declaring(json!({"elicitation": {}})).send("ask").await).1["message"], "Which one?");
}

#[tokio::test]
async fn files_exempt_fields_and_approvals_keep_their_links() {
    let form = |field| format!("[{{name: details, form: {{title: Details, fields: [{{name: note}}, {field}]}}}}]");
    for steps in [form("{name: scan, type: file}"), form("{name: iban, allowPii: true}"), APPROVAL_STEP.to_owned()] {
        let server = Server::start(procedure(&steps)).await;
        let outcome = Client::eliciting(ann(&server).await).send("go").await["structuredContent"].take();
        assert!(outcome["status"] == "input_required" && text(&outcome["text"]).contains("/links/"), "{outcome}");
    }
}

#[tokio::test]
async fn a_backend_hears_of_a_sign_in_only_once_the_user_confirms_it() {
    let agent = MockAgent::start();
    let server =
        Server::start(desk(&agent, "30s").colleague(ON).expose("helper", "partner").api_key("partner", "{}")).await;
    let client = Client::eliciting(Mcp::new(&server.at("/v1/mcp"), &server.api_key("partner")));
    let message = json!({"status": "auth_required", "text": "Enter the code WDJB-MJHT.", "authorizationUrl": "https://erp.acme.example/login"}).to_string();
    let call = async |mut params: Value| {
        params["name"] = "helper".into();
        client.result("tools/call", params).await
    };
    let asked = call(sending(&message)).await;
    assert_eq!(
        (text(&input(&asked).1["mode"]), text(&input(&asked).1["url"])),
        ("url", "https://erp.acme.example/login")
    );
    assert!(text(&input(&asked).1["message"]).ends_with("Enter the code WDJB-MJHT."), "{asked}");

    let confirm = call(retrying(&message, &asked, &json!({"action": "accept"}))).await;
    assert_eq!((text(&input(&confirm).1["mode"]), agent.calls().len()), ("form", 1));
    let done = call(retrying(&message, &confirm, &accept(json!({})))).await;
    assert_eq!(done["structuredContent"]["text"], "You said: I have signed in.");
}

#[tokio::test]
async fn an_authorize_step_goes_on_once_the_account_is_connected_and_not_for_consent_alone() {
    let erp = Mock::answering(|call| match call.query.get("redirect_uri") {
        Some(back) => Redirect::to(&format!("{back}?code=c&state={}", call.query["state"])).into_response(),
        None => Json(json!({"access_token": "t", "token_type": "Bearer"})).into_response(),
    });
    let steps = "[{name: signin, authorize: {authorizationUrl: URL/authorize, tokenUrl: URL/token, clientId: fd}},
                  {name: done, reply: {text: Connected.}}]";
    let server = Server::start(procedure(&steps.replace("URL", &erp.url))).await;
    let (client, consent) = (Client::eliciting(ann(&server).await), json!({"action": "accept"}));
    let confirm = client.retry("go", &client.send("go").await, &consent).await;
    assert_eq!(input(&confirm).1["mode"], "form");

    let asked = client.retry("go", &confirm, &consent).await;
    let page = Browser::default().knowing(&erp.url).sign_in(text(&input(&asked).1["url"]), "ann").await;
    assert_eq!(page.status, 200);
    assert_eq!(client.retry("go", &asked, &consent).await["structuredContent"]["text"], "Connected.");
}
