//! Loopback servers that stand in for what Frontdesk calls, and record those calls.

use std::{collections::HashMap, convert::Infallible, future::ready, sync::Arc};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::{DefaultBodyLimit, Request},
    http::{HeaderMap, StatusCode},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response, Sse, sse::Event},
};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::{Latch, eventually, text};

pub(crate) fn listen(router: Router) -> (String, AbortOnDropHandle<()>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serving = axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router);
    (url, AbortOnDropHandle::new(tokio::spawn(async { serving.await.unwrap() })))
}

/// A call that a [`Mock`] got.
#[derive(Clone, Debug)]
pub struct Received {
    /// How many came before it.
    pub index: usize,
    pub method: String,
    /// As sent, not decoded.
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("expected JSON, got {self:?}"))
    }

    pub fn form(&self) -> HashMap<String, String> {
        pairs(&self.body)
    }

    /// A header's value, which is empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

fn pairs(encoded: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// It stops listening when it is dropped.
pub struct Mock {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    calls: Arc<Mutex<Vec<Received>>>,
    _server: AbortOnDropHandle<()>,
}

impl Mock {
    /// Serves an axum router, whose handlers may take `Extension<Received>`.
    pub fn router(router: Router) -> Self {
        let calls = Arc::<Mutex<Vec<Received>>>::default();
        let log = calls.clone();
        let recorder = from_fn(move |request, next| record(log.clone(), request, next));
        let (url, server) = listen(router.layer(DefaultBodyLimit::disable()).layer(recorder));
        Self { url, calls, _server: server }
    }

    /// Answers every path with `handler`, which may wait, as on a [`Latch`].
    pub fn start<F>(handler: impl Fn(Received) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let handler = Arc::new(handler);
        Self::router(Router::new().fallback(move |axum::Extension(call)| handler(call)))
    }

    /// Answers every path at once.
    pub fn answering<R: IntoResponse>(handler: impl Fn(Received) -> R + Send + Sync + 'static) -> Self {
        Self::start(move |call| ready(handler(call).into_response()))
    }

    /// Always answers 200 with this body.
    pub fn json(body: Value) -> Self {
        Self::script([(200, body)])
    }

    /// Gives these statuses and bodies in turn, and then the last one again and again.
    pub fn script(answers: impl Into<Vec<(u16, Value)>>) -> Self {
        let answers = answers.into();
        Self::answering(move |call| {
            let (status, body) = answers[call.index.min(answers.len() - 1)].clone();
            (StatusCode::from_u16(status).unwrap(), Json(body))
        })
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// The calls so far, in the order that they arrived.
    pub fn calls(&self) -> Vec<Received> {
        self.calls.lock().clone()
    }

    /// Waits for a call; the first is 0.
    pub async fn call(&self, index: usize) -> Received {
        eventually(&format!("call {index} to the mock"), async || self.calls.lock().get(index).cloned()).await
    }
}

async fn record(calls: Arc<Mutex<Vec<Received>>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    {
        let mut calls = calls.lock();
        let call = Received {
            index: calls.len(),
            method: parts.method.to_string(),
            path: parts.uri.path().to_owned(),
            query: pairs(parts.uri.query().unwrap_or_default().as_bytes()),
            headers: parts.headers.clone(),
            body: body.clone(),
        };
        parts.extensions.insert(call.clone());
        calls.push(call);
    }
    next.run(Request::from_parts(parts, Body::from(body))).await
}

/// A response of server-sent events, each a name and its data. An empty name is left out.
pub fn sse(events: impl Stream<Item = (&'static str, Value)> + Send + 'static) -> Response {
    let event = |(name, data): (&str, Value)| {
        let event = if name.is_empty() { Event::default() } else { Event::default().event(name) };
        Ok::<_, Infallible>(event.data(data.to_string()))
    };
    Sse::new(events.map(event)).into_response()
}

/// An `http` backend that does what the message says.
///
/// | Message | Answer |
/// |---|---|
/// | `ask` | `input_required`, with "Which one?" |
/// | `fail`, `reject` | `failed` with "It broke.", `rejected` with "Not for me." |
/// | `hold` | Nothing until [`release`](Self::release), then "Released." |
/// | `stream` | The progress "Looking" and the delta "Half"; after `release`, the delta " done" and "Half done". |
/// | `stream long` | The same, with 100 lines before "Half". |
/// | A JSON object | That object. |
/// | Anything else | "You said: …" |
pub struct MockAgent {
    mock: Mock,
    latch: Latch,
}

impl MockAgent {
    pub fn start() -> Self {
        let latch = Latch::default();
        let held = latch.clone();
        Self { mock: Mock::start(move |call| obey(call, held.clone())), latch }
    }

    pub fn release(&self) {
        self.latch.open();
    }
}

impl std::ops::Deref for MockAgent {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}

async fn obey(call: Received, latch: Latch) -> Response {
    let reply = match text(&call.json()["message"]["text"]) {
        "ask" => json!({"status": "input_required", "text": "Which one?"}),
        "fail" => json!({"status": "failed", "text": "It broke."}),
        "reject" => json!({"status": "rejected", "text": "Not for me."}),
        "hold" => {
            latch.wait().await;
            json!({"text": "Released."})
        }
        said @ ("stream" | "stream long") => {
            let event = |name, text: &str| (name, json!({"text": text}));
            let half = "A line.\n".repeat(if said == "stream" { 0 } else { 100 }) + "Half";
            let first = [event("progress", "Looking"), event("delta", &half)];
            let rest = async move {
                latch.wait().await;
                futures::stream::iter([event("delta", " done"), event("result", "Half done")])
            };
            return sse(futures::stream::iter(first).chain(futures::stream::once(rest).flatten()));
        }
        said => serde_json::from_str(said).map_or_else(|_| json!({"text": format!("You said: {said}")}), Value::Object),
    };
    Json(reply).into_response()
}
