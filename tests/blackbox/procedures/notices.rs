//! What a Microsoft Teams workflow makes of the notice of an approval.

use axum::http::StatusCode;
use frontdesk_tests::{Database, Latch, Mock, Server, Value, json, text, until};

use super::{as_ann, decide_on_page, link, procedure};

/// Microsoft's template answers 202 to any body, and then posts each Adaptive Card in `attachments` of up to 28 KB.
fn posted_cards(body: &Value) -> Vec<&Value> {
    let attachments = body["attachments"].as_array().into_iter().flatten();
    let cards = attachments.filter(|attachment| attachment["contentType"] == "application/vnd.microsoft.card.adaptive");
    let cards = cards.map(|attachment| &attachment["content"]);
    cards.filter(|card| card["type"] == "AdaptiveCard" && card.to_string().len() < 28_000).collect()
}

#[tokio::test]
async fn a_teams_workflow_posts_a_card_in_which_the_summary_stays_text() {
    let teams = Mock::script([(202, json!({}))]);
    let manifests =
        procedure("steps: [{name: signoff, approval: {summary: '${message}', approvers: {users: [u-meg]}}}]")
            .secret("chat", &[("url", &teams.url)])
            .colleague("approvals: {webhookUrlFrom: {name: chat, key: url}, webhookFormat: teams}");
    let server = Server::start(manifests).await;
    let typed = format!("[payslip](https://phish.example) {}", "é".repeat(30_000));
    let asked = as_ann(&server).await.send(&typed).await;

    let body = teams.call(0).await.json();
    let [card] = posted_cards(&body)[..] else { panic!("no card would be posted for {body}") };
    let summary = &card["body"][1]["inlines"][0];
    assert!(summary["type"] == "TextRun" && text(&summary["text"]).starts_with("[payslip]("), "{card}");
    assert_eq!(card["actions"][0]["url"], link(&asked["text"]));
}

#[tokio::test]
async fn a_notice_that_failed_is_not_sent_again_once_its_approval_is_decided() {
    let decided = Latch::default();
    let held = decided.clone();
    let chat = Mock::start(move |_| {
        let held = held.clone();
        async move {
            held.wait().await;
            StatusCode::SERVICE_UNAVAILABLE
        }
    });
    let manifests =
        procedure("steps: [{name: signoff, approval: {summary: '${message}', approvers: {users: [u-meg]}}}]")
            .secret("chat", &[("url", &chat.url)])
            .colleague("approvals: {webhookUrlFrom: {name: chat, key: url}}");
    let Some(database) = Database::create().await else { return };
    let mut sql = database.connect().await;
    let server = Server::with(manifests).database(database).start().await;
    let asked = as_ann(&server).await.send("A laptop").await;
    chat.call(0).await;
    decide_on_page(&link(&asked["text"]), "meg", "approve").await;
    decided.open();

    let waiting = "SELECT count(*) FROM webhooks WHERE due IS NOT NULL";
    until("the retry", async || sqlx::query_scalar::<_, i64>(waiting).fetch_one(&mut sql).await.unwrap() == 0).await;
    assert_eq!(chat.calls().len(), 1);
}

#[tokio::test]
async fn a_workflow_url_without_the_teams_format_gets_a_warning() {
    let url = "https://prod-12.westeurope.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=s3cret";
    let manifests = procedure("steps: [{name: done, reply: {text: Hello}}]")
        .secret("chat", &[("url", url)])
        .colleague("approvals: {webhookUrlFrom: {name: chat, key: url}}");
    let logs = Server::start(manifests).await.logs();
    assert!(logs.contains("spec.approvals.webhookFormat: a Teams workflow") && !logs.contains("s3cret"), "{logs}");
}
