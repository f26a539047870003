//! `frontdesk serve`: puts the parts together, and takes them apart in order.

mod admin;
mod args;
mod import;
mod listener;
mod memory;
mod observe;
mod patience;
mod tls;

use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use anyhow::Context;
pub use args::ServeArgs;
use axum::Router;
use frontdesk_agents::{Dispatcher, aop::Account};
use frontdesk_domain::{AccessError, Person, Principal, Roster, catalog::Colleague, request::Approvers};
use frontdesk_engine::{Access, Engine, Parts};
use frontdesk_identity::Identity;
use frontdesk_runtime::{Runtime, http::ApiError, telemetry};
use frontdesk_sources::Syncer;
use frontdesk_store::{Location, Store, StoreError};
use frontdesk_surfaces::Services;
use listener::Listener;
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{SignalKind, signal},
    time::{Instant, sleep},
};

/// A Service goes on sending calls for a moment after its pod is told to stop.
const LINGER: Duration = Duration::from_secs(5);

pub fn run(args: ServeArgs) -> anyhow::Result<()> {
    // Before the async runtime: the exporter's client is a blocking one.
    let _telemetry = telemetry::init("frontdesk").map_err(anyhow::Error::from_boxed)?;
    // Each open stream is a file, and shells often allow only 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(1 << 17) {
        tracing::warn!(%error, "the limit on open files was not raised");
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_park(telemetry::flush_log).build()?;
    let result = runtime.block_on(serve(args));
    runtime.shutdown_background();
    result
}

async fn serve(args: ServeArgs) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let runtime = new_runtime(args.database.extra_ca_file.as_deref())?;
    let runtime = runtime.with_memory_limit(args.memory_limit.unwrap_or_else(|| memory::limit(args.cluster)));
    if let Ok(namespace) = std::env::var(frontdesk_crds::publish::NAMESPACE_VARIABLE) {
        frontdesk_engine::set_home_team(namespace);
    }
    let tls_files = args.tls_cert_file.as_deref().zip(args.tls_key_file.as_deref());
    let tls = tls_files.map(|(certificate, key)| tls::Tls::start(certificate, key)).transpose()?;
    let (public, admin_port) = (bind(args.listen, "--listen")?, bind(args.admin_listen, "--admin-listen")?);
    let (address, admin_address) = (public.local_addr()?, admin_port.local_addr()?);
    let admin = admin::Admin::serve(admin_port, runtime.clone());

    let (services, store, host_routes) = tokio::select! {
        started = start(&args, address, runtime.clone()) => started?,
        () = stop() => return Ok(()),
    };
    let engine = services.engine.clone();
    let syncer = Syncer::start(runtime.clone(), store.records());
    let listener = Listener::serve(public, tls, runtime.clone(), routes(&services));
    admin.ready(host_routes);
    println!("Listening on {}://{address} (admin on http://{admin_address})", args.scheme());

    stop().await;
    tracing::info!("stopping");
    drop(syncer);
    admin.stopping();
    engine.close();
    let drain = async {
        if args.cluster {
            sleep(LINGER).await;
        }
        listener.close();
        engine.drain(Duration::from_secs(if args.cluster { 15 } else { 5 })).await;
        // Callers that wait on work handed back get a moment to see another replica finish it.
        listener.wait(if store.is_shared() { Duration::from_secs(2) } else { Duration::ZERO }).await;
        runtime.draining().cancel();
        // A refresh token that is on its way from another system has no other copy.
        let renewals = tokio::time::timeout(Duration::from_secs(4), Account::finish_renewals());
        let _ = tokio::join!(listener.wait(Duration::from_secs(2)), renewals);
        let _ = tokio::time::timeout(Duration::from_secs(1), store.close()).await;
    };
    // A second signal skips the wait. Nothing is lost, as with any crash.
    tokio::select! {
        () = drain => {}
        () = stop() => {}
    }
    Ok(())
}

pub fn new_runtime(extra_ca_file: Option<&Path>) -> anyhow::Result<Runtime> {
    let Some(path) = extra_ca_file else { return Ok(Runtime::default()) };
    let pem = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    Runtime::with_extra_roots(&pem).with_context(|| format!("{} is not a PEM file", path.display()))
}

fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    listen().with_context(|| format!("can't listen on {address}; choose another address with {flag}"))
}

/// Returns the parts, and the host's own routes for the admin port.
async fn start(args: &ServeArgs, address: SocketAddr, runtime: Runtime) -> anyhow::Result<(Services, Store, Router)> {
    let database = args.database.location()?;
    if !args.cluster || matches!(database, Location::Sqlite(_)) {
        args.database.create_state_dir()?;
    }
    let (host_routes, store) = if args.cluster {
        let reporter = crate::cluster::start(runtime.clone()).await?;
        let store = open_store(args, &database, &runtime, runtime.snapshot().keys.plane_id()).await?;
        (reporter.start(runtime.clone(), store.records()), store)
    } else {
        let public_url = args.public_url.clone().unwrap_or_else(|| {
            if address.ip().is_unspecified() {
                format!("{}://localhost:{}", args.scheme(), address.port())
            } else {
                format!("{}://{address}", args.scheme())
            }
        });
        let host =
            crate::standalone::open(args.files.clone(), args.database.state_dir.clone(), public_url, runtime.clone())
                .await?;
        // The database may refuse this process, so it is opened before any credential changes.
        let store = open_store(args, &database, &runtime, host.plane_id()).await?;
        crate::standalone::start(host).await?;
        (Router::new(), store)
    };
    tokio::spawn(store.clone().keep_time());
    let dispatcher = Arc::new(Dispatcher::new(runtime.clone(), store.records()));
    Ok((start_services(runtime, &store, dispatcher, args.lease), store, host_routes))
}

/// The runtime must have its first snapshot.
pub fn start_services(runtime: Runtime, store: &Store, dispatcher: Arc<Dispatcher>, lease: Duration) -> Services {
    let identity = Identity::new(runtime.clone(), store.clone());
    let access: Arc<dyn Access> = Arc::new(IdentityAccess(identity.clone()));
    let mut couriers = frontdesk_agents::notices::couriers(&runtime, &store.records(), &access).to_vec();
    couriers.push(Arc::new(frontdesk_surfaces::PushCourier::new(runtime.clone())));
    let engine = Engine::start(Parts {
        runtime: runtime.clone(),
        store: store.clone(),
        worker: dispatcher,
        access,
        couriers,
        lease,
    });
    Services { runtime, records: store.records(), engine, identity }
}

/// A pod waits for its database for as long as it takes; a person at a terminal is told soon.
async fn open_store(args: &ServeArgs, database: &Location, runtime: &Runtime, plane_id: &str) -> anyhow::Result<Store> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        let open = async {
            if let Some(file) = &args.import_sqlite {
                import::run(file, database, plane_id).await?;
            }
            let store = Store::open(database, runtime).await?;
            store.bind_to(plane_id).await.map(|()| store)
        };
        match open.await {
            Err(error @ (StoreError::Unavailable(_) | StoreError::Refused(_)))
                if args.cluster || Instant::now() < deadline =>
            {
                tracing::warn!(%error, "waiting for the database");
                sleep(Duration::from_secs(1)).await;
            }
            opened => return Ok(opened?),
        }
    }
}

fn routes(services: &Services) -> Router {
    let not_found = async || ApiError::not_found("there is no such route");
    let routes = services.identity.routes().merge(frontdesk_surfaces::router(services)).fallback(not_found);
    routes.layer(tower::layer::layer_fn(observe::Observed))
}

struct IdentityAccess(Identity);

#[async_trait::async_trait]
impl Access for IdentityAccess {
    async fn recheck(&self, colleague: &Arc<Colleague>, principal: &Principal) -> Result<Principal, AccessError> {
        self.0.recheck(colleague, principal).await
    }

    async fn roster(
        &self,
        colleague: &Arc<Colleague>,
        approvers: &Approvers,
        most: usize,
    ) -> Result<Roster, AccessError> {
        self.0.roster(colleague, approvers, most).await
    }

    async fn approvers_if_few(
        &self,
        colleague: &Arc<Colleague>,
        approvers: &Approvers,
        enough: usize,
    ) -> Result<Option<Vec<Person>>, AccessError> {
        self.0.approvers_if_few(colleague, approvers, enough).await
    }

    async fn has_approve_key(&self, colleague: &Colleague) -> Result<bool, AccessError> {
        self.0.has_approve_key(colleague).await
    }
}
