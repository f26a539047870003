//! Each action happens once, says what it did, and loses no typed text.

use frontdesk_tests::{Browser, Call, Database, Manifests, PASSWORD, Script, Server, json, text};

use super::{assert_shows, entries, guarded, signed_in};

const CLAIM: &str = "steps: [{name: signoff, approval: {summary: Pay, approvers: {users: [u-meg, u-bob]}}}]";

#[tokio::test]
async fn in_chromium_every_form_survives_a_double_tap_and_an_ended_session() {
    for part in ["approvals", "runsAndKeys", "conversations", "sessions"] {
        press_buttons(part).await;
    }
}

async fn press_buttons(part: &str) {
    let Some(script) = Script::chromium("forms.mjs") else { return };
    let leave = "
steps:
  - {name: why, ask: {prompt: 'What is it for?'}}
  - {name: details, form: {title: Leave, fields: [{name: days, type: number}]}}
  - {name: nap, wait: {for: 1h}}";
    let manifests = Manifests::standard()
        .aop("claim", CLAIM)
        .aop("doomed", "steps: [{name: stop, fail: {reason: It broke.}}]")
        .aop_agent("leave", leave)
        .api_key("root", "scopes: [admin, approve]");
    let server = Server::start(manifests).await;
    script.args(&[part, &server.url, PASSWORD, &server.aop_token().await, &server.api_key("root")]).run().await;
}

#[tokio::test]
async fn copies_of_one_press_that_reach_different_replicas_send_one_message() {
    let Some(database) = Database::create().await else { return };
    let steps = "steps: [{name: why, ask: {prompt: Why}}]";
    let manifests = Manifests::standard().aop_agent("leave", steps).api_key("root", "scopes: [admin]");
    let server = Server::with(manifests).replicas(2, database).start().await;
    let meg = signed_in(&server, "meg").await;
    let page = meg.get(&server.at("/c/hr/console/playground")).await;
    let chats = futures::future::join_all((0..6).map(|_| meg.submit(&page, &[("message", "I want leave")]))).await;
    assert!(chats.iter().all(|chat| chat.status == 200 && chat.url == chats[0].url), "{chats:?}");
    assert_eq!(entries(&server, "action=request.accepted").await.len(), 1);
}

#[tokio::test]
async fn whoever_loses_a_race_is_told_who_won_and_keeps_their_comment() {
    let server = Server::start(Manifests::standard().aop("claim", CLAIM).user("bob", "name: Bob Okafor")).await;
    let api = server.aop_api().await;
    api.reaches(&api.start(json!({"aop_id": "claim"})).await, "paused").await;
    let (meg, bob) = (signed_in(&server, "meg").await, signed_in(&server, "bob").await);
    let url = server.at("/c/hr/console/approvals");
    let (hers, his) = (meg.get(&url).await, bob.get(&url).await);
    assert_shows(&hers, &["Signoff", "None attached", "meg, Bob Okafor"]);

    bob.submit(&his, &[("decision", "reject")]).await;
    let late = meg.submit(&hers, &[("decision", "approve"), ("comment", "A long thought")]).await;
    assert_eq!(late.status, 409);
    assert_shows(&late, &["already been rejected by Bob Okafor", "A long thought"]);
    assert!(!late.text.contains("user:u-") && !late.text.contains("step signoff"));
}

#[tokio::test]
async fn what_was_typed_after_a_session_ended_is_shown_to_its_author_alone() {
    let server = Server::start(guarded().user("ann", "groups: [managers]")).await;
    let meg = signed_in(&server, "meg").await;
    let page = meg.get(&server.at("/c/hr/console/playground")).await;
    let stranger = Browser::default();
    let sign_in = stranger.submit(&page, &[("message", "A private thought")]).await;
    let hers = stranger.submit(&sign_in, &[("username", "ann@acme.example"), ("password", PASSWORD)]).await;
    assert!(hers.status == 200 && !hers.text.contains("A private thought"), "{hers:?}");
    assert_shows(&meg.get(&hers.url).await, &[">A private thought</textarea>", "not sent"]);

    // A form that was drawn before she signed in again, in another tab.
    let again = signed_in(&server, "meg").await.submit(&page, &[("message", "Another")]).await;
    assert_shows(&again, &[">Another</textarea>", "not sent"]);
}

#[tokio::test]
async fn each_tab_keeps_its_own_text_up_to_a_limit_and_until_its_author_is_erased() {
    let server = Server::start(guarded().api_key("root", "scopes: [admin]")).await;
    let (earlier, meg) = (signed_in(&server, "meg").await, signed_in(&server, "meg").await);
    let mut tabs = Vec::new();
    for tab in 0..21 {
        let page = earlier.get(&server.at("/c/hr/console/playground")).await;
        tabs.push(meg.submit(&page, &[("message", &format!("Thought {tab}."))]).await);
    }
    assert_shows(&tabs.pop().unwrap(), &["What you typed", "Thought 20."]);
    for (tab, page) in tabs.iter().enumerate() {
        assert_shows(&meg.get(&page.url).await, &[&format!(">Thought {tab}.</textarea>")]);
    }

    server.delete("/v1/colleagues/hr/people/u-meg").bearer(&server.api_key("root")).await.expect(200);
    let after = signed_in(&server, "meg").await.get(&tabs[0].url).await;
    assert!(after.status == 200 && !after.text.contains("Thought 0."), "{after:?}");
}

#[tokio::test]
async fn a_refusal_shows_what_was_typed_whichever_check_made_it() {
    let form = "steps: [{name: details, form: {title: Leave, fields: [{name: note}]}}]";
    let server = Server::start(Manifests::standard().aop_agent("leave", form).aop("claim", CLAIM)).await;
    let api = server.aop_api().await;
    api.reaches(&api.start(json!({"aop_id": "claim"})).await, "paused").await;
    let asked = server.mcp(&server.user_token("meg").await).send("I want leave").await;
    let link = text(&asked["text"]).split_whitespace().find(|word| word.contains("/links/")).unwrap();
    let meg = signed_in(&server, "meg").await;
    let page = async |path: &str| meg.get(&server.at(&format!("/c/hr/console/{path}"))).await;
    let (inbox, playground, keys) = (page("approvals").await, page("playground").await, page("keys").await);

    server.edit(|manifests| manifests.user("meg", "groups: []")).await;
    for (page, field) in [(&playground, "message"), (&keys, "tenant")] {
        assert_shows(&meg.submit(page, &[(field, "A long thought")]).await, &["For admins only", "A long thought"]);
    }
    let forged = meg.send(Call::post(&playground.url).form(&[("message", "Call this number")])).await;
    assert!(forged.status == 403 && !forged.text.contains("Call this number"), "{forged:?}");

    let refusals: [fn(Manifests) -> Manifests; 2] = [
        |all| all.colleague("externalAccess: {suspended: true}"),
        |all| all.colleague("externalAccess: {suspended: false}").user("meg", "status: terminated"),
    ];
    for refuse in refusals {
        server.edit(refuse).await;
        let decision = meg.submit(&inbox, &[("decision", "reject"), ("comment", "Far too much")]).await;
        assert_shows(&decision, &["No access", "Far too much"]);
        let entries = reqwest::multipart::Form::new().text("note", "Two weeks in May");
        assert_shows(&Call::post(link).multipart(entries).await, &["What you typed", "Two weeks in May"]);
    }
}

#[tokio::test]
async fn whoever_has_just_stopped_being_an_approver_keeps_their_comment() {
    let claim = CLAIM.replace("users: [u-meg, u-bob]", "audiences: [managers]");
    let server = Server::start(Manifests::standard().aop("claim", &claim)).await;
    let (api, meg) = (server.aop_api().await, signed_in(&server, "meg").await);
    api.reaches(&api.start(json!({"aop_id": "claim"})).await, "paused").await;
    let inbox = meg.get(&server.at("/c/hr/console/approvals")).await;
    server.edit(|manifests| manifests.user("meg", "groups: []")).await;
    let late = meg.submit(&inbox, &[("decision", "approve"), ("comment", "A long thought")]).await;
    assert_shows(&late, &["not yours to decide", "A long thought"]);
}

#[tokio::test]
async fn text_that_waited_for_a_sign_in_is_shown_even_if_its_page_then_refuses() {
    let claim = CLAIM.replace("users: [u-meg, u-bob]", "audiences: [managers]");
    let server = Server::start(Manifests::standard().aop("claim", &claim)).await;
    let (api, meg) = (server.aop_api().await, signed_in(&server, "meg").await);
    api.reaches(&api.start(json!({"aop_id": "claim"})).await, "paused").await;
    let page = async |path: &str| meg.get(&server.at(&format!("/c/hr/console/{path}"))).await;
    let forms = [(page("approvals").await, "comment"), (page("playground").await, "message")];
    server.edit(|manifests| manifests.user("meg", "groups: []")).await;
    for (page, field) in forms {
        let browser = Browser::default();
        let sign_in = browser.submit(&page, &[(field, "A long thought")]).await;
        let refused = browser.submit(&sign_in, &[("username", "meg@acme.example"), ("password", PASSWORD)]).await;
        assert_eq!(refused.status, 403);
        assert_shows(&refused, &["What you typed", "A long thought"]);
    }
}

#[tokio::test]
async fn a_tab_from_an_earlier_session_can_sign_out_and_another_site_cannot() {
    let server = Server::start(guarded().api_key("root", "scopes: [admin]")).await;
    let (url, meg) = (server.at("/c/hr/console"), signed_in(&server, "meg").await);
    let earlier_tab = signed_in(&server, "meg").await.get(&url).await;
    let forged = server.post("/c/hr/sign-out").header("origin", "https://other.example").form(&[("csrf", "x")]);
    assert_eq!(meg.send(forged).await.status, 403);
    assert_eq!(entries(&server, "action=logout").await[0]["reason"], "form_not_ours");
    assert_shows(&meg.submit(&earlier_tab, &[]).await, &["You are signed out"]);
    assert_eq!(meg.send(Call::get(&url)).await.status, 303);
}

#[tokio::test]
async fn reloading_the_page_of_a_new_key_an_hour_later_or_signed_out_makes_no_second_key() {
    let Some(database) = Database::create().await else { return };
    let mut sql = database.connect().await;
    let server = Server::with(guarded().api_key("root", "scopes: [admin]")).database(database).start().await;
    let meg = signed_in(&server, "meg").await;
    let page = meg.get(&server.at("/c/hr/console/keys")).await;
    assert_shows(&meg.submit(&page, &[("tenant", "partner")]).await, &["<code>fd_"]);

    sqlx::query("UPDATE records SET expires = expires - 3600000").execute(&mut sql).await.unwrap();
    let again = meg.submit(&page, &[("tenant", "partner")]).await;
    assert!(again.text.contains("has already made a key") && !again.text.contains("<code>fd_"), "{again:?}");
    assert_shows(&Browser::default().submit(&page, &[("tenant", "partner")]).await, &["Done already"]);
    assert_eq!(entries(&server, "action=api_key.created").await.len(), 1);
}

#[tokio::test]
async fn approving_for_someone_who_has_left_says_that_the_request_cannot_go_on() {
    let server = Server::start(guarded()).await;
    server.mcp(&server.user_token("ann").await).send("go").await;
    server.edit(|manifests| manifests.user("ann", "status: terminated")).await;
    let bob = signed_in(&server, "bob").await;
    let inbox = bob.get(&server.at("/c/hr/console/approvals")).await;
    assert_shows(&bob.submit(&inbox, &[("decision", "approve")]).await, &["ann no longer has access", "go on"]);
}

#[tokio::test]
async fn an_employee_follows_a_request_from_its_form_to_the_reason_for_its_rejection() {
    let steps = "
steps:
  - {name: details, form: {title: Leave, fields: [{name: note}, {name: plan, type: file, label: Handover plan}]}}
  - {name: signoff, approval: {summary: Leave, approvers: {audiences: [managers]}}}";
    let server = Server::start(Manifests::standard().aop_agent("leave", steps)).await;
    let mcp = server.mcp(&server.user_token("ann").await);
    let asked = mcp.send("I want leave").await;
    let (ann, meg) = (signed_in(&server, "ann").await, signed_in(&server, "meg").await);
    let list = ann.get(&server.at("/c/hr/console/requests")).await;
    let link = list.text.split("\">Open the form").next().unwrap().rsplit('"').next().unwrap();
    let (action, hidden) = Browser::form(&ann.get(link).await, &["note"]);
    let send = |note: &'static str, plan: &'static str| {
        let file = reqwest::multipart::Part::text(plan).file_name("plan.txt");
        let entries = reqwest::multipart::Form::new().text("note", note).part("plan", file);
        Call::post(&action)
            .multipart(hidden.clone().into_iter().fold(entries, |all, (name, value)| all.text(name, value)))
    };
    let own = server.at(&format!("/c/hr/console/requests/{}", text(&asked["request_id"])));
    for _click in 0..2 {
        assert_shows(&send("Alps", "Bob covers.").await, &["<h1>Sent", &own]);
    }
    for (note, plan) in [("Pyrenees", "Bob covers."), ("Alps", "Meg covers.")] {
        let changed = send(note, plan).await;
        assert_eq!(changed.status, 410);
        assert_shows(&changed, &["what was sent first stands", note, "<dt>Handover plan", "plan.txt"]);
    }

    let inbox = frontdesk_tests::eventually("the approval", async || {
        Some(meg.get(&server.at("/c/hr/console/approvals")).await).filter(|inbox| inbox.text.contains("plan.txt"))
    });
    let inbox = inbox.await;
    assert_shows(&inbox, &["Handover plan: <a"]);
    meg.submit(&inbox, &[("decision", "reject"), ("comment", "Not in July")]).await;
    mcp.reaches(&asked, "failed").await;
    assert_shows(&ann.get(&own).await, &["Rejected by meg", "Not in July"]);
    assert_shows(&ann.get(&list.url).await, &["badge rejected"]);

    meg.submit(&meg.get(&own.replace("/requests/", "/runs/")).await, &[("action", "retry")]).await;
    let card = frontdesk_tests::eventually("the new approval", async || {
        Some(meg.get(&inbox.url).await).filter(|inbox| inbox.text.contains("plan.txt"))
    });
    assert_shows(&card.await, &["This was rejected by you", "Not in July"]);
    assert_shows(&ann.get(&own).await, &["started it again"]);
}
