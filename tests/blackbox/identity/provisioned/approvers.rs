//! Approvers by audience, among more pushed people than a call looks through.

use frontdesk_tests::{Mock, Value, json};

use super::{Company, id};

const AUDIENCES: &str = r#"audiences:
  - {name: managers, rule: "'staff' in user.groups && 'managers' in user.groups"}
  - {name: staff_lawyers, rule: "'staff' in user.groups && user.attributes.title == 'Lawyer'"}
  - {name: lawyers, rule: "user.attributes.title == 'Lawyer'"}"#;
const STEPS: &str = "steps:
  - {name: a, when: message == 'managers', approval: {summary: Go, approvers: {audiences: [managers], except: [x]}}}
  - {name: b, when: message == 'staff', approval: {summary: Go, approvers: {audiences: [staff_lawyers], except: [x]}}}
  - {name: c, when: message == 'lawyers', approval: {summary: Go, approvers: {audiences: [lawyers], except: [x]}}}";

#[tokio::test]
async fn a_call_searches_only_a_few_people_and_a_notice_reaches_the_last_of_many() {
    let slack = Mock::json(json!({"ok": true, "user": {"id": "U1"}}));
    let notices =
        json!({"approvals": {"slack": {"tokenFrom": {"name": "slack", "key": "token"}, "apiUrl": slack.url}}});
    let company = Company::with(None, |manifests| {
        let manifests = manifests.remove("Agent/helper").aop_agent("work", STEPS).colleague(AUDIENCES);
        manifests.secret("slack", &[("token", "xoxb-desk")]).colleague(&notices.to_string())
    })
    .await;
    let mut people = Vec::new();
    for number in 0..250 {
        people.push(company.hire(&format!("p{number}")).await);
    }
    let members: Vec<Value> = people.iter().map(|person| json!({"value": id(person)})).collect();
    company.create("/Groups", json!({"displayName": "staff", "members": members})).await;
    let mcp = company.server.mcp(&company.token("p0").await);
    assert_eq!(mcp.send("managers").await["status"], "failed", "a group shows at once that it is empty");

    company.create("/Groups", json!({"displayName": "managers", "members": [members[249]]})).await;
    company.patch(&people[249], json!([{"op": "add", "path": "title", "value": "Lawyer"}])).await;
    for (turn, audience) in ["managers", "staff", "lawyers"].into_iter().enumerate() {
        assert_eq!(mcp.send(audience).await["status"], "input_required", "{audience}");
        // Each notice is a look-up and a post.
        assert_eq!(slack.call(2 * turn).await.form()["email"], "p249@acme.example");
        slack.call(2 * turn + 1).await;
    }

    company.patch(&people[249], json!([{"op": "remove", "path": "title"}])).await;
    for audience in ["staff", "lawyers"] {
        assert_eq!(mcp.send(audience).await["status"], "input_required", "too many to look through");
    }
}
