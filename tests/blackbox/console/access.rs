//! Who may reach each page, and what those who may not are told.

use frontdesk_tests::{Browser, Call, Manifests, MockAgent, Server, json, text};

use super::{assert_shows, entries, guarded, signed_in};

const HELP: &str = "Write to the service desk.";

#[tokio::test]
async fn only_an_admin_of_this_colleague_acts_on_runs_and_keys() {
    let server = Server::start(guarded().standard_colleague("it").api_key("root", "scopes: [admin]")).await;
    let ann = server.mcp(&server.user_token("ann").await);
    let asked = ann.send("go").await;
    let bob = signed_in(&server, "bob").await;
    let csrf = Browser::form(&bob.get(&server.at("/c/hr/console")).await, &["csrf"]).1["csrf"].clone();
    let run = format!("runs/{}", text(&asked["request_id"]));
    for page in ["connect", "keys", "audit.csv"] {
        let url = server.at(&format!("/c/hr/console/{page}"));
        assert_eq!((bob.get(&url).await.status, Call::get(&url).await.status), (403, 303), "{page}");
    }
    let form = [("csrf", &*csrf), ("action", "cancel"), ("tenant", "mine"), ("key", "root")];
    for page in [&run, "keys", "keys/revoke"] {
        let post = || server.post(&format!("/c/hr/console/{page}")).form(&form);
        assert_eq!((bob.send(post()).await.status, post().await.status), (403, 303), "{page}");
    }
    let refusals = entries(&server, "action=page&caller=bob@acme.example").await;
    assert!(refusals.len() == 6 && refusals.iter().all(|entry| entry["reason"] == "not_admin"), "{refusals:?}");

    let elsewhere = Browser::default();
    let home = elsewhere.sign_in(&server.at("/c/it/console"), "meg").await;
    let form = [("csrf", &*Browser::form(&home, &["csrf"]).1["csrf"]), ("action", "cancel")];
    assert_eq!(elsewhere.send(server.post(&format!("/c/it/console/{run}")).form(&form)).await.status, 404);
    assert_eq!(ann.details(&asked).await["status"], "input_required");
}

#[tokio::test]
async fn a_request_and_its_file_are_their_owners_and_answers_are_rendered() {
    let agent = MockAgent::start();
    let server = Server::start(Manifests::standard().http_agent("helper", &agent.url)).await;
    let file = json!({"name": "a.html", "mediaType": "text/html", "bytes": "aGk="});
    let answer = json!({"text": "**One**\nTwo", "files": [file]}).to_string();
    let sent = server.mcp(&server.user_token("ann").await).send(&answer).await;
    let own = server.at(&format!("/c/hr/console/requests/{}", text(&sent["request_id"])));
    let (ann, bob, meg) =
        (signed_in(&server, "ann").await, signed_in(&server, "bob").await, signed_in(&server, "meg").await);

    let download = format!("{own}/files/0");
    for page in [ann.get(&own).await, meg.get(&own.replace("/requests/", "/runs/")).await] {
        assert_shows(&page, &["<strong>One</strong><br />", &download]);
    }
    let file = ann.get(&download).await;
    assert!(file.text == "hi" && file.header("content-disposition").starts_with("attachment"), "{file:?}");
    assert_eq!([bob.get(&own).await, meg.get(&own).await, bob.get(&download).await].map(|it| it.status), [404; 3]);
    let list = bob.get(&server.at("/c/hr/console/requests")).await;
    assert_shows(&list, &["You have asked for nothing yet"]);
    let form = [("csrf", &*Browser::form(&list, &["csrf"]).1["csrf"])];
    assert_eq!(bob.send(Call::post(&own).form(&form)).await.status, 404);
}

#[tokio::test]
async fn every_refusal_is_a_page_with_a_way_on() {
    let manifests = guarded().colleague(&format!("login: {{help: {HELP}}}")).user("ann", "status: terminated");
    let server = Server::start(manifests).await;
    let (meg, bob) = (signed_in(&server, "meg").await, signed_in(&server, "bob").await);
    let csrf = Browser::form(&meg.get(&server.at("/c/hr/console")).await, &["csrf"]).1["csrf"].clone();
    for call in [
        server.get("/c/hr/console/playground?thread=x"),
        server.get("/c/hr/console/approvals?closed=maybe"),
        server.get("/c/hr/console/runs?cursor=x"),
        server.get("/c/hr/console/audit?from=yesterday"),
        server.get("/c/hr/console/audit?from=2027-02-01&to=2027-01-01"),
        server.get("/c/hr/console/runs/%ff"),
        server.get("/c/hr/console/nowhere"),
        server.get("/c/hr/console/playground/cancel"),
        server.get("/c/nobody/console"),
        server.get("/c/hr/sign-out"),
        server.get("/links/x/form"),
        server.get("/sources/x"),
        server.post("/c/hr/console/approvals/x").form(&[("csrf", &csrf), ("decision", "maybe")]),
    ] {
        let page = meg.send(call).await;
        assert!((400..500).contains(&page.status) && !page.text.contains("deserialize"), "{page:?}");
        assert_shows(&page, &["<h1>", "<a class=\"button\""]);
    }
    assert_shows(&bob.get(&server.at("/c/hr/console/runs")).await, &["you are not one", HELP, "Go to the console"]);
    assert_shows(&bob.send(server.post("/c/hr/sign-out").form(&[("csrf", "stale")])).await, &["Start again", HELP]);
    let leaver = Browser::default().sign_in(&server.at("/c/hr/console"), "ann").await;
    assert_shows(&leaver, &["your account is no longer active", HELP, "Sign in with another account"]);
}

#[tokio::test]
async fn the_admins_of_a_suspended_colleague_can_read_and_no_one_can_act() {
    let server = Server::start(guarded()).await;
    let (bob, earlier) = (signed_in(&server, "bob").await, signed_in(&server, "meg").await);
    let keys = earlier.get(&server.at("/c/hr/console/keys")).await;
    server.edit(|manifests| manifests.colleague("externalAccess: {suspended: true}")).await;

    let (url, meg) = (server.at("/c/hr/console/audit"), signed_in(&server, "meg").await);
    assert_shows(&meg.get(&url).await, &["This colleague is suspended", "user.provisioned"]);
    let refused = earlier.submit(&keys, &[("tenant", "partner")]).await;
    assert!(refused.status == 403 && refused.text.contains("Try again") && !refused.text.contains("another account"));
    let inbox = server.at("/c/hr/console/approvals");
    assert_eq!((bob.get(&inbox).await.status, Browser::default().sign_in(&inbox, "bob").await.status), (403, 403));
}

#[tokio::test]
async fn a_page_that_is_refused_because_its_colleague_is_off_is_audited() {
    let server = Server::start(guarded().api_key("root", "scopes: [admin]")).await;
    let meg = signed_in(&server, "meg").await;
    server.edit(|manifests| manifests.colleague("externalAccess: {enabled: false}")).await;
    assert_eq!(meg.get(&server.at("/c/hr/console")).await.status, 403);
    assert_eq!(entries(&server, "action=session").await[0]["reason"], "colleague_off");
}

#[tokio::test]
async fn the_page_of_a_restricted_article_says_who_can_read_it() {
    let article = "---\naudiences: [managers]\n---\n# Raises\n\nThe budget for raises is 4 percent.\n";
    let manifests = Manifests::standard()
        .config_map("articles", &[("raises.md", article)])
        .colleague(&format!("login: {{help: {HELP}}}"))
        .agent("policies", "backend: {knowledge: {configMaps: [articles]}}");
    let server = Server::start(manifests).await;
    let answer = server.mcp(&server.user_token("meg").await).send("What is the budget for raises?").await;
    let link = text(&answer["sources"][0]["url"]);
    assert_shows(&Call::get(link).await, &["only for managers", "without signing in"]);
    server.edit(|manifests| manifests.user("meg", "groups: []")).await;
    assert_shows(&Call::get(link).await, &["No access", HELP]);
}
