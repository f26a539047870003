//! One caller asks for too much, and another is served all the same.

use std::time::Duration;

use frontdesk_tests::{A2a, Latch, Manifests, Mock, MockAgent, Server, json, until};
use futures::{StreamExt, future::select_all, stream};

use super::{a2a_call, raw, status};
use crate::faults::{Postgres, Quality};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_caller_holds_over_ten_thousand_streams_and_then_gets_429_alone() {
    const LIMIT: usize = 12_288;
    if rlimit::increase_nofile_limit(1 << 15).unwrap() < 15_000 {
        return frontdesk_tests::skip("15,000 open files are needed: raise the hard limit");
    }
    let agent = MockAgent::start();
    let server = Server::start(Manifests::standard().http_agent("helper", &agent.url)).await;
    let (ann, bob) = (server.user_token("ann").await, server.user_token("bob").await);
    let task = server.a2a(&ann).start("hold").await;
    let subscribe = a2a_call(&ann, "SubscribeToTask", &json!({"id": task["id"]}));
    let open = async |_| {
        let mut socket = raw(&server, &subscribe).await;
        (status(&mut socket).await, socket)
    };
    let mut streams: Vec<_> = stream::iter(0..LIMIT).map(open).buffer_unordered(32).collect().await;
    assert!(streams.iter().all(|(status, _)| *status == Some(200)));

    assert_eq!(open(0).await.0, Some(429));
    assert_eq!(A2a::output(&server.a2a(&bob).send("hello").await), "You said: hello");
    streams.pop();
    until("a closed stream to make room", async || open(0).await.0 == Some(200)).await;
    assert_eq!(server.a2a(&ann).cancel(&task).await["status"]["state"], "TASK_STATE_CANCELED");
}

#[tokio::test]
async fn large_requests_use_up_a_callers_room_sooner_even_when_they_fall_due_together() {
    let latch = Latch::default();
    let held = latch.clone();
    let backend = Mock::start(move |_| {
        let held = held.clone();
        async move { held.wait().await }
    });
    let call = json!({"name": "call", "http": {"url": backend.url, "timeout": "5m"}});
    let listen = json!({"name": "sign", "approval": {"summary": "Go?", "approvers": {"audiences": ["managers"]}}});
    let manifests = Manifests::standard().echo().api_key("desk", "scopes: [approve]");
    let manifests = manifests.aop("now", &json!({"steps": [call]}).to_string());
    let server = Server::start(manifests.aop("later", &json!({"steps": [listen, call]}).to_string())).await;
    let aop = server.aop_api().await;
    // Half a million values weigh about a thousand plain requests.
    let heavy = |name| json!({"aop_id": name, "context": {"zeros": vec![0; 500_000]}});
    let waiting = aop.start(heavy("later")).await;
    aop.reaches(&waiting, "paused").await;

    let mut running = 0;
    let refusal = loop {
        match aop.execute(heavy("now")).await {
            accepted if accepted.status == 202 => running += 1,
            refusal => break refusal,
        }
        assert!(running < 20, "nothing was refused");
    };
    assert!(refusal.status == 429 && !refusal.header("retry-after").is_empty(), "{refusal:?}");
    assert_eq!(server.mcp(&server.user_token("bob").await).send("hello").await["text"], "hello");

    let decision = format!("/v1/approvals/{}_0/decision", frontdesk_tests::text(&waiting["request_id"]));
    server.post(&decision).bearer(&server.api_key("desk")).json(json!({"decision": "approve"})).await.expect(200);
    backend.call(running - 1).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(aop.status(&waiting).await.expect(200)["status"], "queued");
    latch.open();
    aop.reaches(&waiting, "completed").await;
}

#[tokio::test]
async fn a_callers_backlog_at_the_database_is_not_in_front_of_another_caller() {
    rlimit::increase_nofile_limit(1 << 15).unwrap();
    let Some(postgres) = Postgres::create().await else { return };
    let server = Server::with(Manifests::standard().echo()).replicas_at(1, &postgres.url()).start().await;
    let (ann, bob) = (server.user_token("ann").await, server.a2a(&server.user_token("bob").await));
    let (hers, his) = (server.a2a(&ann).send("hers").await, bob.send("his").await);

    // Opens the connection for reads by id, which over a slow link could take longer than a call waits for one.
    bob.get(&his).await;
    // Those reads share a query, so it takes more of them, and a slower link, to make a backlog.
    for (method, calls, delay) in [("GetTask", 3000, 250), ("ListTasks", 1200, 100)] {
        postgres.link.set(Quality::Slow(Duration::from_millis(delay)));
        let (read, mut flood) = (a2a_call(&ann, method, &json!({"id": hers["id"]})), Vec::new());
        for _ in 0..calls {
            flood.push(raw(&server, &read).await);
        }
        // A busy server may take up her connections in any order.
        let first = select_all(flood.iter_mut().map(|socket| Box::pin(status(socket)))).await.0;
        assert_eq!(first, Some(200));
        let mut unanswered = || {
            flood.retain(|socket| socket.try_read(&mut [0]).is_err());
            flood.len()
        };
        let before = unanswered();
        let read = bob.result(method, json!({"id": his["id"]})).await;
        let waiting = unanswered();
        assert_eq!(read.pointer("/tasks/0").unwrap_or(&read)["id"], his["id"]);
        assert!(method != "GetTask" || A2a::output(&read) == "his");
        assert!(before - waiting < calls / 4, "his {method} waited for {} of hers", before - waiting);
        assert!(waiting > calls / 4, "his {method} was answered when only {waiting} of hers were left");
        if method == "ListTasks" {
            // What can't be served in time is shed.
            assert!(stream::iter(&mut flood).any(async |socket| status(socket).await == Some(503)).await);
        }
    }
}

#[tokio::test]
async fn receivers_that_hang_hold_up_only_their_own_callers_webhooks() {
    const LIMIT: usize = 256;
    rlimit::increase_nofile_limit(1 << 15).unwrap();
    let (hanging, prompt) = (Mock::start(|_| std::future::pending::<()>()), Mock::json(json!({})));
    let server = Server::start(Manifests::standard().echo().data_plane("egress: {allowCidrs: [127.0.0.1/32]}")).await;
    let (ann, bob) = (server.a2a(&server.user_token("ann").await), server.a2a(&server.user_token("bob").await));
    let send = async |client: &A2a, receiver: &Mock| {
        let configuration = json!({"taskPushNotificationConfig": {"url": receiver.url}});
        client.result("SendMessage", json!({"message": A2a::message("hello"), "configuration": configuration})).await;
    };
    stream::iter(0..LIMIT + 50).for_each_concurrent(16, |_| send(&ann, &hanging)).await;
    hanging.call(LIMIT - 1).await;
    send(&bob, &prompt).await;
    prompt.call(1).await;
    // Unless an attempt has timed out by now, and given its place to the next.
    let metrics = server.replicas[0].admin("/metrics").await.text;
    assert!(hanging.calls().len() == LIMIT || metrics.contains("retried"), "{} were under way", hanging.calls().len());
}
