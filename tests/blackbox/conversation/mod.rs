//! What a colleague understands by itself: leaving, changes of subject, news, confirmations and invalid answers.

mod asking;
mod confirming;
mod leaving;
mod news;
mod with_a_model;

use frontdesk_tests::{Manifests, Mcp, Mock, Server, Value, eventually, json, text};

const LEAVE: &str = "steps:
  - {name: reason, ask: {prompt: 'What is the leave for?'}}
  - {name: done, reply: {text: 'Booked leave for: ${steps.reason.text}'}}";
const CLAIM: &str = "steps:
  - {name: details, form: {title: Claim, fields: [{name: amount, type: number, required: true}]}}
  - {name: signoff, approval: {summary: 'Pay ${steps.details.amount}?', approvers: {audiences: [managers]}}}
  - {name: done, reply: {text: 'Paid ${steps.details.amount}.'}}";

/// A help desk, with Ann signed in over MCP.
struct Desk {
    server: Server,
    ann: Mcp,
    /// Called for each password that is reset.
    resets: Mock,
}

impl Desk {
    async fn start() -> Self {
        Self::with(|manifests| manifests).await
    }

    async fn with(change: impl FnOnce(Manifests) -> Manifests) -> Self {
        let resets = Mock::json(json!({}));
        let reset = format!(
            "steps: [{{name: reset, http: {{url: '{}', body: {{}}}}}}, {{name: done, reply: {{text: Your password is reset.}}}}]",
            resets.url
        );
        let skill = |description: &str, examples: &[&str]| {
            json!({"description": description, "skills": [{"id": "main", "name": description, "examples": examples}]})
                .to_string()
        };
        let wifi = "---\ntitle: Guest Wi-Fi\n---\nThe guest wifi network is named Visitors. Reception has the code.";
        let manifests = Manifests::standard()
            .aop_agent("leave", LEAVE)
            .patch("Agent/leave", &skill("Books leave.", &["book time off", "I want to request leave"]))
            .aop_agent("password", &reset)
            .patch("Agent/password", &skill("Resets a password.", &["reset my password", "I need a password reset"]))
            .aop_agent("expenses", CLAIM)
            .patch("Agent/expenses", &skill("Pays an expense claim.", &["claim an expense", "submit my expense claim"]))
            .config_map("articles", &[("wifi.md", wifi)])
            .agent(
                "office",
                "{description: Answers questions on the office., backend: {knowledge: {configMaps: [articles]}}}",
            )
            .api_key("ops", "scopes: [approve, admin]");
        let server = Server::with(change(manifests)).short_leases().start().await;
        let ann = server.mcp(&server.user_token("ann").await);
        Self { server, ann, resets }
    }

    /// Sends a claim's form, so that the claim waits for its approval.
    async fn claim(&self) -> Value {
        let form = self.ann.send("claim an expense").await;
        self.send_form(&form["text"]).await;
        form
    }

    async fn send_form(&self, told: &Value) {
        let link = text(told).split_whitespace().find(|word| word.contains("/links/")).unwrap();
        assert_eq!(frontdesk_tests::Call::post(link).form(&[("amount", "12")]).await.status, 200);
        eventually("an approval", async || self.approvals().await.pop()).await;
    }

    async fn approvals(&self) -> Vec<Value> {
        let page = self.server.get("/v1/approvals").bearer(&self.server.api_key("ops")).await.expect(200);
        page["items"].as_array().unwrap().clone()
    }

    /// Decides the one approval that waits.
    async fn decide_any(&self, decision: Value) {
        let url = format!("/v1/approvals/{}/decision", text(&self.approvals().await[0]["id"]));
        self.server.post(&url).bearer(&self.server.api_key("ops")).json(decision).await.expect(200);
    }

    /// As [`Self::decide_any`], and returns once `claim` has ended.
    async fn decide(&self, claim: &Value, decision: Value) {
        self.decide_any(decision).await;
        eventually("the end", async || ["completed", "failed"].contains(&&*self.status(claim).await).then_some(()))
            .await;
    }

    /// Of the request of an earlier outcome.
    async fn status(&self, earlier: &Value) -> String {
        let ids = json!({"thread_id": earlier["thread_id"], "request_id": earlier["request_id"]});
        text(&self.ann.outcome("request_details", ids).await["status"]).to_owned()
    }
}

#[track_caller]
fn assert_says(outcome: &Value, status: &str, phrases: &[&str]) {
    let has_all = phrases.iter().all(|phrase| text(&outcome["text"]).contains(phrase));
    assert!(outcome["status"] == status && has_all, "expected {status} with {phrases:?} in {outcome}");
}
