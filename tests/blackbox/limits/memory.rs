//! Large content draws on the memory budget, and is read only as far as it is used.

use frontdesk_tests::{A2a, Call, Manifests, MockAgent, Server, Value, json, until};

/// Nearly a megabyte of the small rows that an export holds.
fn rows() -> Value {
    (0..15_000).map(|id| json!({"id": id, "name": "Zoë Åberg", "site": "Malmö", "hours": 7.5})).collect()
}

fn send(client: &A2a, text: &str, configuration: &Value) -> Call {
    let mut message = A2a::message(text);
    message["parts"].as_array_mut().unwrap().push(json!({"data": {"rows": rows()}}));
    message["contextId"] = json!("payroll");
    client.request("SendMessage", json!({"message": message, "configuration": configuration}))
}

async fn start(agent: &MockAgent) -> (Server, A2a) {
    let server =
        Server::with(Manifests::standard().http_agent("helper", &agent.url)).arg("--memory-limit=128Mi").start().await;
    let ann = server.a2a(&server.user_token("ann").await);
    (server, ann)
}

#[tokio::test]
async fn large_messages_past_a_callers_share_get_429_and_none_that_was_taken_is_lost() {
    let agent = MockAgent::start();
    let (server, ann) = start(&agent).await;
    let mut taken = Vec::new();
    let refusal = loop {
        match send(&ann, "hold", &json!({"returnImmediately": true, "historyLength": 0})).await {
            answer if answer.status == 200 => taken.push(answer.json()["result"]["task"].take()),
            refusal => break refusal,
        }
        assert!(taken.len() < 20, "nothing was refused");
    };
    assert!(refusal.status == 429 && !refusal.header("retry-after").is_empty(), "{refusal:?}");
    assert_eq!(A2a::output(&server.a2a(&server.user_token("bob").await).send("hello").await), "You said: hello");
    assert_eq!(ann.cancel(&taken.pop().unwrap()).await["status"]["state"], "TASK_STATE_CANCELED");

    agent.release();
    for task in &taken {
        ann.reaches(task, "TASK_STATE_COMPLETED").await;
    }
    let metrics = async || server.replicas[0].admin("/metrics").await.text;
    until("the memory to be given back", async || metrics().await.contains("memory_reserved_bytes 0\n")).await;
}

#[tokio::test]
async fn a_message_does_not_read_the_other_open_requests_of_its_thread_whole() {
    let agent = MockAgent::start();
    let (_server, ann) = start(&agent).await;
    // The runs fit in the caller's share. A copy of each beside them would not fit in the pod's budget.
    let mut tasks = Vec::new();
    for _ in 0..10 {
        let mut answer = send(&ann, "hold", &json!({"returnImmediately": true, "historyLength": 0})).await.expect(200);
        tasks.push(answer["result"]["task"].take());
    }
    agent.call(9).await;
    agent.release();
    for task in &tasks {
        ann.reaches(task, "TASK_STATE_COMPLETED").await;
    }
    assert_eq!(agent.calls().len(), 10);
}

#[tokio::test]
async fn a_thread_of_large_turns_goes_on_and_is_listed_in_pages_of_bounded_size() {
    let agent = MockAgent::start();
    let (_server, ann) = start(&agent).await;
    for turn in 0..12 {
        let answer = send(&ann, "next", &json!({"historyLength": 0})).await.expect(200);
        assert_eq!(A2a::output(&answer["result"]["task"]), "You said: next");
        assert_eq!(agent.call(turn).await.json()["message"]["data"][0]["rows"], rows());
    }
    let summaries = ann.result("ListTasks", json!({"historyLength": 0})).await;
    assert_eq!(summaries["tasks"].as_array().unwrap().len(), 12);

    let (mut token, mut sizes) = (json!(""), Vec::new());
    while sizes.is_empty() || token != "" {
        let mut page = ann.result("ListTasks", json!({"pageToken": token})).await;
        sizes.push(page["tasks"].as_array().unwrap().len());
        token = page["nextPageToken"].take();
    }
    assert_eq!(sizes, [5, 5, 2]);
}

#[tokio::test]
async fn data_that_came_over_several_lines_does_not_break_a_streams_frames() {
    let agent = MockAgent::start();
    let (_server, ann) = start(&agent).await;
    let mut message = A2a::message("hello");
    message["parts"].as_array_mut().unwrap().push(json!({"data": {"rows": [1, 2]}}));
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "SendStreamingMessage", "params": {"message": message}});
    let stream = Call::post(&ann.url).bearer(&ann.token).body("application/json", format!("{call:#}")).await;
    assert!(stream.text.lines().next().unwrap().contains(r#"{"rows":[1,2]}"#), "{stream:?}");
}
