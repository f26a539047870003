//! Leaving a request that waits, and changing the subject.

use frontdesk_tests::{A2a, Mock, json, text};

use super::{Desk, assert_says};

#[tokio::test]
async fn a_question_is_left_by_saying_so_and_an_answer_with_such_a_word_is_an_answer() {
    let desk = Desk::start().await;
    let ann = &desk.ann;
    for words in ["never mind", "Actually, forget it.", "cancel my leave request", "I've changed my mind"] {
        let asked = ann.send("book time off").await;
        let left = ann.reply(&asked, words).await;
        assert_says(&left, "canceled", &["I have canceled \"book time off\"."]);
        assert_eq!(left["request_id"], asked["request_id"]);
    }
    for answer in ["My flight was cancelled", "to cancel my gym contract", "a new password course", "Friday?", "no"] {
        let booked = ann.reply(&ann.send("book time off").await, answer).await;
        assert_eq!(booked["text"], format!("Booked leave for: {answer}"));
    }
}

#[tokio::test]
async fn a_form_and_an_approval_are_left_by_saying_so() {
    let desk = Desk::start().await;
    let form = desk.ann.send("claim an expense").await;
    assert_says(&desk.ann.reply(&form, "never mind").await, "canceled", &[]);
    let link = text(&form["text"]).split_whitespace().last().unwrap();
    assert_ne!(frontdesk_tests::Call::post(link).form(&[("amount", "12")]).await.status, 200);

    let claim = desk.claim().await;
    assert_says(&desk.ann.reply(&claim, "please cancel it").await, "canceled", &[]);
    assert!(desk.approvals().await.is_empty());
}

#[tokio::test]
async fn a_request_that_is_not_under_discussion_is_canceled_only_after_a_yes() {
    let desk = Desk::start().await;
    let (ann, claim) = (&desk.ann, desk.claim().await);
    ann.reply(&claim, "What is the guest wifi network?").await;
    let asked = ann.reply(&claim, "never mind").await;
    assert_says(&asked, "input_required", &["claim an expense", "Shall I cancel it?"]);
    assert_says(&ann.reply(&asked, "no").await, "completed", &["left it"]);

    let bob = desk.server.mcp(&desk.server.user_token("bob").await);
    assert!(!text(&bob.send("cancel my expense claim").await["text"]).contains("Shall I cancel"));
    let asked = ann.send("cancel my expense claim").await;
    assert_eq!(desk.approvals().await.len(), 1);
    assert_says(&ann.reply(&asked, "yes").await, "completed", &["I have canceled"]);
    assert_eq!(desk.status(&claim).await, "canceled");
}

#[tokio::test]
async fn a_change_of_subject_is_served_and_the_question_still_takes_its_answer_after_a_crash() {
    let desk = Desk::start().await;
    let (ann, waits) = (&desk.ann, "is still waiting for your answer: What is the leave for?");
    let asked = ann.send("book time off").await;
    for (aside, reply) in [
        ("why do you need to know that?", "started nothing"),
        ("wait, can you reset my password first?", "Your password is reset."),
        ("What is the guest wifi network?", "Visitors"),
        ("thanks", "You're welcome."),
    ] {
        assert_says(&ann.reply(&asked, aside).await, "completed", &[reply, waits]);
    }
    desk.server.crash_and_restart().await;
    let booked = ann.reply(&asked, "a wedding").await;
    assert_eq!((&booked["text"], &booked["request_id"]), (&json!("Booked leave for: a wedding"), &asked["request_id"]));
    assert_eq!((ann.details(&asked).await, desk.resets.calls().len()), (booked, 1));
}

#[tokio::test]
async fn large_requests_take_their_answer_and_tell_their_result_after_a_change_of_subject() {
    let desk = Desk::start().await;
    let a2a = desk.server.a2a(&desk.ann.token);
    let in_thread = async |words, attached: &str| {
        let mut message = A2a::message(words);
        message["parts"].as_array_mut().unwrap().push(json!({"data": {"attached": attached}}));
        message["contextId"] = json!("long");
        a2a.result("SendMessage", json!({"message": message})).await["task"].take()
    };
    let export = "row, ".repeat(10_000);
    let form = in_thread("claim an expense", &export).await;
    desk.send_form(&form["status"]["message"]["parts"][0]["text"]).await;
    let asked = in_thread("book time off", &export).await;
    let aside = a2a.reply(&asked, "reset my password").await;
    assert!(A2a::output(&aside).contains("What is the leave for?"), "{aside}");

    desk.decide_any(json!({"decision": "approve"})).await;
    a2a.reaches(&form, "TASK_STATE_COMPLETED").await;
    let booked = a2a.reply(&aside, "a wedding").await;
    let said = A2a::output(&booked);
    assert!(said.starts_with("Booked leave for: a wedding") && said.contains("is done: Paid 12."), "{said}");
    assert_eq!(booked["history"][0]["parts"][1]["data"]["attached"], export);
}

#[tokio::test]
async fn of_two_waiting_requests_the_later_is_left_first_and_the_other_is_named() {
    let desk = Desk::start().await;
    let ann = &desk.ann;
    let leave = ann.send("book time off").await;
    assert_says(
        &ann.reply(&leave, "claim an expense").await,
        "input_required",
        &["\"book time off\" is still waiting", "/links/"],
    );
    assert_says(&ann.reply(&leave, "never mind").await, "canceled", &["claim an expense", "What is the leave for?"]);
    assert_eq!(ann.cancel(&leave).await["request_id"], leave["request_id"]);
}

#[tokio::test]
async fn a_request_can_be_dropped_for_another_in_one_message() {
    let desk = Desk::start().await;
    let asked = desk.ann.send("book time off").await;
    assert_eq!(desk.ann.reply(&asked, "never mind, reset my password").await["text"], "Your password is reset.");
    assert_eq!(desk.status(&asked).await, "canceled");
}

#[tokio::test]
async fn over_a2a_a_change_of_subject_is_a_task_of_its_own_in_the_same_context() {
    let desk = Desk::start().await;
    let a2a = desk.server.a2a(&desk.ann.token);
    let in_context = async |task: &frontdesk_tests::Value, words| {
        let mut message = A2a::message(words);
        message["contextId"] = task["contextId"].clone();
        a2a.result("SendMessage", json!({"message": message})).await["task"].take()
    };
    let asked = a2a.send("book time off").await;
    let aside = a2a.reply(&asked, "reset my password").await;
    assert!(aside["id"] != asked["id"] && aside["contextId"] == asked["contextId"], "{aside}");
    assert!(A2a::output(&aside).contains("What is the leave for?"), "{aside}");
    assert_eq!(A2a::output(&a2a.reply(&aside, "a wedding").await), "Booked leave for: a wedding");

    let form = in_context(&asked, "claim an expense").await;
    let second = in_context(&asked, "book time off").await;
    let left = in_context(&asked, "never mind").await;
    assert_eq!((&left["id"], &left["status"]["state"]), (&second["id"], &json!("TASK_STATE_CANCELED")));
    assert!(text(&left["status"]["message"]["parts"][0]["text"]).contains("its form"), "{left}");

    let mut message = A2a::message("stop");
    message["taskId"] = form["id"].clone();
    let events = a2a.request("SendStreamingMessage", json!({"message": message})).events().await.rest().await;
    assert_eq!(events.last().unwrap()["result"]["statusUpdate"]["status"]["state"], "TASK_STATE_CANCELED");
}

#[tokio::test]
async fn a_caller_on_an_agents_own_routes_is_taken_at_its_word() {
    let desk = Desk::with(|manifests| {
        manifests
            .expose("leave", "partner")
            .patch("Agent/leave", "{confirm: always, a2a: {followUp: spec}}")
            .api_key("partner", "{}")
    })
    .await;
    let partner = desk.server.agent_a2a("leave", &desk.server.api_key("partner"));
    let asked = partner.send("hi").await;
    assert_eq!(A2a::output(&partner.reply(&asked, "never mind").await), "Booked leave for: never mind");
}

#[tokio::test]
async fn a_servers_question_that_offers_to_cancel_gets_that_answer_and_never_sees_the_notes() {
    let gym = Mock::answering(|call| {
        axum::Json(match text(&call.json()["message"]["text"]) {
            "cancel" => json!({"text": "Membership ended."}),
            _ => json!({"status": "input_required", "text": "Renew or cancel?"}),
        })
    });
    let desk = Desk::with(|manifests| manifests.http_agent("gym", &gym.url)).await;
    let form = desk.ann.send("claim an expense").await;
    desk.ann.reply(&form, "thanks").await;
    desk.ann.reply(&form, "gym").await;
    assert_says(&desk.ann.reply(&form, "cancel").await, "completed", &["Membership ended.", "its form"]);
    assert!(!gym.call(1).await.json().to_string().contains("Your other requests"));
}

#[tokio::test]
async fn a_refusal_in_plain_words_is_never_the_answer() {
    let desk = Desk::start().await;
    for words in ["cancel request", "cancel leave", "I don't want to book time off", "I don't need leave anymore"] {
        let asked = desk.ann.send("book time off").await;
        assert_says(&desk.ann.reply(&asked, words).await, "canceled", &["I have canceled"]);
    }
}

#[tokio::test]
async fn stalling_and_remarks_on_another_subject_leave_the_question_waiting() {
    let desk = Desk::start().await;
    let asked = desk.ann.send("book time off").await;
    let mut last = asked.clone();
    let stalling = ["hold on", "what?", "?", "no thanks", "I want to talk to a human"];
    for words in stalling.into_iter().chain(["what is the guest wifi network?", "ok cool", "and for staff"]) {
        last = desk.ann.reply(&last, words).await;
        assert_eq!(desk.status(&asked).await, "input_required", "{words}");
    }
    let offered = desk.ann.reply(&last, "can I cancel my leave?").await;
    assert_says(&offered, "input_required", &["Shall I cancel it?"]);
    let kept = desk.ann.reply(&offered, "ok thanks").await;
    let booked = desk.ann.reply(&kept, "a wedding").await;
    assert_says(&booked, "completed", &["Booked leave for: a wedding"]);
    assert_says(&desk.ann.reply(&booked, "cancel my leave request").await, "completed", &["has ended", "a wedding"]);
}
