//! One suite for both databases. PostgreSQL takes part when `FRONTDESK_TEST_POSTGRES` names a server.

mod journal;
mod lists;

use std::{sync::Arc, time::Duration};

use frontdesk_domain::{
    Caller, ChainId, ColleagueId, InstanceId, Message, Principal, Reply, Request, RequestId, Secret, ThreadId,
    audit::{AuditEntry, Usage},
    catalog::{Colleague, Retention},
    crypto::random_id,
    request::{Answer, Entry, Event, EventKind, State, Surface, Target},
};
use frontdesk_runtime::machine_time;
use futures::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::*;

const LONG: Duration = Duration::from_mins(1);

async fn on_both(test: impl AsyncFn(Store, Location)) {
    let run = async |location: Location| {
        let store = Store::open(&location, &Runtime::default()).await.unwrap();
        store.bind_to("plane").await.unwrap();
        test(store.clone(), location).await;
        store.close().await;
    };
    let folder = tempfile::tempdir().unwrap();
    run(Location::Sqlite(folder.path().join("test.db"))).await;

    let Ok(server) = std::env::var("FRONTDESK_TEST_POSTGRES") else {
        assert!(std::env::var("CI").is_err(), "CI skips nothing, and FRONTDESK_TEST_POSTGRES is not set");
        return eprintln!("skipped on PostgreSQL: FRONTDESK_TEST_POSTGRES is not set");
    };
    let name = format!("store_{}", random_id());
    let mut admin = PgConnection::connect(&server).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    run(Location::Postgres(Secret::new(url))).await;
    sqlx::raw_sql(AssertSqlSafe(format!("DROP DATABASE {name} WITH (FORCE)"))).execute(&mut admin).await.unwrap();
}

fn caller(tenant: &str) -> Caller {
    let colleague = Arc::new(Colleague { instance: InstanceId::new("one"), ..Colleague::default() });
    let principal = Principal::Tenant { tenant: tenant.into(), key_id: String::new() };
    Caller { colleague, principal, agent: None, client: None, address: None }
}

fn request(tenant: &str) -> Request {
    let id = RequestId::first_of(ChainId::generate());
    Request {
        version: 1,
        ..Request::new(id, ThreadId::generate(), &caller(tenant), Surface::A2a, Message::text("a\0b"), machine_time())
    }
}

fn write(request: &Request, replaces: Option<u64>, due: Due) -> Change<'_> {
    Change { request: Some(RequestWrite { request, replaces, due, keeps_document: false }), ..Change::default() }
}

fn is_done(result: &Result<Committed>) -> bool {
    matches!(result, Ok(Committed::Done { .. }))
}

#[tokio::test]
async fn a_request_reads_back_whole_nul_and_all() {
    on_both(async |store, _| {
        let request = request("nul\0\u{1}0");
        store.commit(Change { usage: Some(Usage::default()), ..write(&request, None, Due::Never) }).await.unwrap();
        assert_eq!(store.request(request.id).await.unwrap().as_ref(), Some(&request));
        let usage = store.usage(&Selection::default(), Period::Day, &Paging::first(9)).await.unwrap();
        assert_eq!(usage.items[0].caller, request.principal.key());
    })
    .await;
}

#[tokio::test]
async fn of_racing_writes_one_lands_with_its_events_and_audit_and_the_rest_leave_nothing() {
    on_both(async |store, _| {
        let first = request("a");
        let inserts = join_all((0..5).map(|_| store.commit(write(&first, None, Due::Never)))).await;
        assert_eq!(inserts.iter().filter(|result| is_done(result)).count(), 1);

        let next = Request { version: 2, ..first.clone() };
        let events = [Event { version: 2, at: machine_time(), kind: EventKind::Running }];
        let change =
            || Change { events: &events, audit: vec![AuditEntry::new("x")], ..write(&next, Some(1), Due::Never) };
        let updates = join_all((0..5).map(|_| store.commit(change()))).await;
        assert_eq!(updates.iter().filter(|result| matches!(result, Ok(Committed::Conflict))).count(), 4);
        assert_eq!(store.events(first.id, 0, 9).await.unwrap(), events);
        assert_eq!(store.audit_entries(&AuditFilter::default(), &Paging::first(9)).await.unwrap().items.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn in_a_group_of_any_size_a_conflict_costs_only_its_own_audit_and_usage() {
    on_both(async |store, _| {
        let mut landed = 0;
        for (size, conflicts) in [1, 3, 17, 129, 300].into_iter().flat_map(|size| [(size, false), (size, true)]) {
            let requests: Vec<_> = (0..size).map(|_| request("a")).collect();
            join_all(requests.iter().step_by(2).map(|request| store.commit(write(request, None, Due::Never)))).await;
            let next: Vec<_> = requests.into_iter().map(|request| Request { version: 2, ..request }).collect();
            let loses = |at: usize| conflicts && at.is_multiple_of(3);
            let commits = next.iter().enumerate().map(|(at, request)| {
                // An insert of what exists and an update of what doesn't are both in conflict.
                let replaces = (at.is_multiple_of(2) != loses(at)).then_some(1);
                let (usage, audit) = (Some(Usage { requests: 1, ..Usage::default() }), vec![AuditEntry::new("x")]);
                store.commit(Change { usage, audit, ..write(request, replaces, Due::Never) })
            });
            for (at, result) in join_all(commits).await.into_iter().enumerate() {
                assert_eq!(result.unwrap() == Committed::Conflict, loses(at), "{at} of {size}");
                landed += usize::from(!loses(at));
            }
        }
        let audit = store.audit_entries(&AuditFilter::default(), &Paging::first(1000)).await.unwrap();
        let usage = store.usage(&Selection::default(), Period::Day, &Paging::first(9)).await.unwrap();
        assert_eq!(audit.items.len(), landed);
        assert_eq!(usage.items.iter().map(|row| row.usage.requests).sum::<u64>(), landed as u64);
    })
    .await;
}

#[tokio::test]
async fn an_audit_entry_reads_back_whole() {
    on_both(async |store, _| {
        let caller = Caller { client: Some("app".into()), address: Some([10, 0, 0, 1].into()), ..caller("nul\0") };
        let full = AuditEntry {
            colleague: Some(ColleagueId::new("hr")),
            request: Some(request("a").id),
            ..AuditEntry::new("call").by(&caller).denied("why").with("more", 1)
        };
        let bare = AuditEntry::new("login");
        store.commit(Change { audit: vec![full.clone(), bare.clone()], ..Change::default() }).await.unwrap();
        let read = store.audit_entries(&AuditFilter::default(), &Paging::first(9)).await.unwrap().items;
        let at = read[0].1.at;
        assert!(at > Timestamp::UNIX_EPOCH);
        assert_eq!(
            read.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>(),
            [AuditEntry { at, ..bare }, AuditEntry { at, ..full }]
        );
    })
    .await;
}

#[tokio::test]
async fn a_connection_to_a_read_only_server_is_given_up() {
    on_both(async |_, location| {
        let Location::Postgres(url) = &location else { return };
        let mut admin = PgConnection::connect(url.expose()).await.unwrap();
        let name = url.expose().rsplit('/').next().unwrap();
        let mut set_read_only = async |setting| {
            let alter = format!("ALTER DATABASE {name} SET default_transaction_read_only = {setting}");
            sqlx::raw_sql(AssertSqlSafe(alter)).execute(&mut admin).await.unwrap();
        };
        // The connection for commits opens with the first one, and keeps the setting that it finds.
        let (store, request) = (Store::open(&location, &Runtime::default()).await.unwrap(), request("a"));
        set_read_only("on").await;
        assert!(matches!(store.commit(write(&request, None, Due::Never)).await, Err(StoreError::Unavailable(_))));
        set_read_only("off").await;
        assert!(is_done(&store.commit(write(&request, None, Due::Never)).await));
        store.close().await;
    })
    .await;
}

#[tokio::test]
async fn postgres_finds_the_records_to_delete_by_their_keys() {
    on_both(async |_, location| {
        let Location::Postgres(url) = &location else { return };
        let mut admin = PgConnection::connect(url.expose()).await.unwrap();
        let fill = "INSERT INTO records SELECT 'kind', n, '', 1, NULL, '' FROM generate_series(1, 5000) n; ANALYZE";
        sqlx::raw_sql(fill).execute(&mut admin).await.unwrap();
        let explain = sqlx::query_scalar(AssertSqlSafe(format!("EXPLAIN {}", record_sets::POSTGRES_DELETE)));
        let explain = explain.bind(vec![b"kind".to_vec()]).bind(vec![b"7".to_vec()]);
        let plan: Vec<String> = explain.fetch_all(&mut admin).await.unwrap();
        assert!(plan.iter().any(|line| line.contains("Index Cond") && line.contains("key =")), "{plan:#?}");
    })
    .await;
}

#[tokio::test]
async fn every_lookup_in_a_backlog_hears_of_a_failure() {
    on_both(async |store, _| {
        store.close().await;
        let lookups = join_all((0..1000).map(|_| store.last_in_chain(ChainId::generate()))).await;
        assert!(lookups.iter().all(|found| matches!(found, Err(StoreError::Unavailable(_)))));
    })
    .await;
}

#[tokio::test]
async fn one_bad_row_fails_no_other_in_its_group() {
    on_both(async |store, _| {
        let requests: Vec<_> = (0..40).map(|_| request("a")).collect();
        let event = Event { version: 1, at: machine_time(), kind: EventKind::Running };
        let twice = [event.clone(), event];
        let commits = requests.iter().enumerate().map(|(at, request)| {
            store.commit(Change { events: if at == 17 { &twice } else { &[] }, ..write(request, None, Due::Never) })
        });
        let failed: Vec<_> =
            join_all(commits).await.iter().enumerate().filter(|(_, r)| !is_done(r)).map(|(at, _)| at).collect();
        assert_eq!(failed, [17]);
        assert_eq!(store.count_requests(&RequestFilter::default()).await.unwrap(), 39);
    })
    .await;
}

#[tokio::test]
async fn what_could_not_be_read_back_is_not_written() {
    on_both(async |store, _| {
        let deep = (0..125).fold(serde_json::json!("\\\"[["), |inner, _| serde_json::json!([inner]));
        let request = Request { unsaved: vec![Entry::new("deep", &Answer::Callback(deep.into()))], ..request("a") };
        assert!(matches!(store.commit(write(&request, None, Due::Never)).await, Err(StoreError::TooLarge)));
    })
    .await;
}

#[tokio::test]
async fn a_claim_has_one_winner_and_fences_the_worker_before() {
    on_both(async |store, _| {
        let running = Request { state: State::Running, epoch: 1, ..request("a") };
        store.commit(write(&running, None, Due::In(LONG))).await.unwrap();
        assert!(store.claim(9, LONG).await.unwrap().is_empty());
        assert_eq!(store.renew(&[(running.id, 1)], Duration::ZERO).await.unwrap(), [running.id]);

        let claims = join_all((0..4).map(|_| store.claim(9, LONG))).await;
        let epochs: Vec<_> = claims.into_iter().flat_map(Result::unwrap).map(|claimed| claimed.epoch).collect();
        assert_eq!(epochs, [2]);
        assert!(store.renew(&[(running.id, 1)], LONG).await.unwrap().is_empty());
        let stale = Request { version: 2, state: State::Completed(Reply::default()), ..running };
        assert_eq!(store.commit(write(&stale, Some(1), Due::Never)).await.unwrap(), Committed::Conflict);
    })
    .await;
}

#[tokio::test]
async fn runs_are_numbered_from_one_without_gaps_for_each_instance() {
    on_both(async |store, _| {
        let run =
            |instance| Request { target: Target::Aop("x".into()), instance: InstanceId::new(instance), ..request("a") };
        let runs: Vec<_> = ["one", "one", "two", "one"].map(run).into();
        join_all(runs.iter().chain(&runs).map(|run| store.commit(write(run, None, Due::Never)))).await;
        let stored = join_all(runs.iter().map(|run| store.request(run.id))).await;
        let numbers: Vec<_> = stored.into_iter().map(|run| run.unwrap().unwrap().number.unwrap()).collect();
        assert_eq!(numbers, [1, 2, 1, 3]);
    })
    .await;
}

#[tokio::test]
async fn pages_hold_each_of_a_callers_requests_once_even_at_one_instant() {
    on_both(async |store, _| {
        let created = machine_time();
        let requests = ["a", "b", "a", "a", "a", "a"].map(|tenant| Request { created, ..request(tenant) });
        join_all(requests.iter().map(|request| store.commit(write(request, None, Due::Never)))).await;
        let (filter, mut paging, mut seen) = (RequestFilter::owned_by(&caller("a")), Paging::first(2), Vec::new());
        loop {
            let page = store.requests(&filter, Detail::Summary, &paging).await.unwrap();
            seen.extend(page.items.iter().map(|request| request.id));
            let Some(next) = page.next else { break };
            paging.after = Some(next);
        }
        assert_eq!(seen, [5, 4, 3, 2, 0].map(|at| requests[at].id));
        paging.after = Some("nonsense".into());
        assert!(matches!(store.requests(&filter, Detail::Summary, &paging).await, Err(StoreError::BadCursor)));
    })
    .await;
}

#[tokio::test]
async fn a_webhook_woken_during_a_delivery_is_due_again() {
    on_both(async |store, _| {
        let request = request("a");
        let webhook = Webhook { courier: "c".into(), id: "1".into(), config: "x".into() };
        let webhooks = vec![(webhook, Cursor { index: 0, version: 0 })];
        store.commit(Change { webhooks, wake_webhooks: true, ..write(&request, None, Due::Never) }).await.unwrap();
        let mut first = store.claim_webhooks(9, LONG).await.unwrap().remove(0);
        store.commit(Change { wake_webhooks: true, ..write(&request, Some(1), Due::Never) }).await.unwrap();
        assert!(store.claim_webhooks(9, LONG).await.unwrap().is_empty());

        assert!(store.save_delivery(&mut first, Next::Idle).await.unwrap());
        let mut second = store.claim_webhooks(9, LONG).await.unwrap().remove(0);
        assert!(!store.save_delivery(&mut first, Next::Idle).await.unwrap());
        assert!(store.save_delivery(&mut second, Next::Idle).await.unwrap());
        assert!(store.claim_webhooks(9, LONG).await.unwrap().is_empty());
    })
    .await;
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Code(u32);

impl Record for Code {
    const KIND: &'static str = "code";

    fn group(&self) -> String {
        (self.0 % 2).to_string()
    }
}

#[tokio::test]
async fn a_record_has_one_taker_and_is_gone_once_expired() {
    on_both(async |store, _| {
        assert!(store.insert("a", &Code(1), Some(LONG)).await.unwrap());
        assert!(!store.insert("a", &Code(2), None).await.unwrap());
        let swaps = join_all((0..4).map(|_| store.swap("a", 1, &Code(3), None))).await;
        assert_eq!(swaps.into_iter().filter(|won| *won.as_ref().unwrap()).count(), 1);
        assert_eq!(store.list::<Code>("1", &Paging::first(9)).await.unwrap().items, [("a".to_owned(), Code(3))]);
        let takes = join_all((0..4).map(|_| store.take::<Code>("a"))).await;
        assert_eq!(takes.into_iter().filter_map(Result::unwrap).collect::<Vec<_>>(), [Code(3)]);

        store.put("b", &Code(2), Some(Duration::ZERO)).await.unwrap();
        assert_eq!((store.get::<Code>("b").await.unwrap(), store.count::<Code>("0").await.unwrap()), (None, 0));
        assert!(store.insert("b", &Code(4), None).await.unwrap());
        for (window, count) in [(Duration::ZERO, 1), (LONG, 1), (LONG, 2)] {
            assert_eq!(store.increment("tries", window).await.unwrap(), count);
        }
    })
    .await;
}

#[tokio::test]
async fn retention_deletes_what_ended_long_ago_in_batches_and_nothing_unfinished() {
    on_both(async |store, _| {
        let ended: Vec<_> = (0..600).map(|_| Request { state: State::Canceled, ..request("a") }).collect();
        let unfinished = request("a");
        let change = |request| Change { audit: vec![AuditEntry::new("x")], ..write(request, None, Due::Never) };
        join_all(ended.iter().chain([&unfinished]).map(|request| store.commit(change(request)))).await;
        let left = async || store.count_requests(&RequestFilter::default()).await.unwrap();
        let audited =
            async || store.audit_entries(&AuditFilter::default(), &Paging::first(999)).await.unwrap().items.len();
        let in_days = |days: u64| machine_time() + Duration::from_hours(24 * days);

        assert!(!store.sweep(Retention::default(), in_days(29)).await.unwrap());
        assert!(store.sweep(Retention::default(), in_days(31)).await.unwrap());
        assert_eq!(left().await, 101);
        assert!(!store.sweep(Retention::default(), in_days(31)).await.unwrap());
        assert_eq!((left().await, audited().await), (1, 601));
        while store.sweep(Retention::default(), in_days(401)).await.unwrap() {}
        assert_eq!((left().await, audited().await), (1, 0));
    })
    .await;
}

#[tokio::test]
async fn a_database_refuses_another_data_plane() {
    on_both(async |store, location| {
        store.close().await;
        let refusal = Store::open(&location, &Runtime::default()).await.unwrap().bind_to("other").await.unwrap_err();
        assert!(refusal.to_string().contains("belongs to another DataPlane"), "{refusal}");
    })
    .await;
}

#[tokio::test]
async fn an_interruption_moves_a_running_request_and_never_an_ended_one() {
    on_both(async |store, _| {
        for (state, version) in [(State::Running, 2), (State::Canceled, 1)] {
            let request = Request { state, ..request("a") };
            store.commit(write(&request, None, Due::Never)).await.unwrap();
            assert_eq!(store.interrupt_worker(request.id).await.unwrap().is_some(), version == 2);
            assert_eq!(store.request(request.id).await.unwrap(), Some(Request { version, ..request }));
        }
    })
    .await;
}

#[tokio::test]
async fn lookups_that_share_a_query_each_get_their_own_chain() {
    on_both(async |store, _| {
        let (long, short) = (request("a"), Request { message: Message::text("x".repeat(1 << 16)), ..request("b") });
        let later = [1, 2].map(|index| Request { id: RequestId { index, ..long.id }, ..long.clone() });
        join_all([&long, &short, &later[0], &later[1]].map(|it| store.commit(write(it, None, Due::Never)))).await;
        let cases = [(long.id.chain, Some(later[1].id)), (ChainId::generate(), None), (short.id.chain, Some(short.id))];
        let asked = || cases.iter().cycle().take(99);
        let found = join_all(asked().map(|&(chain, _)| store.last_in_chain(chain))).await;
        for (&(_, expected), found) in asked().zip(found) {
            assert_eq!(found.unwrap().map(|last| last.id), expected);
        }
        let before = store.earlier_in_chain(later[1].id, 9).await.unwrap();
        assert_eq!(before.iter().map(|request| request.id).collect::<Vec<_>>(), [later[0].id, long.id]);
    })
    .await;
}
