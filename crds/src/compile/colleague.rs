//! One colleague, with all that belongs to it.

use std::{collections::BTreeMap, time::Duration};

use frontdesk_domain::{
    ColleagueId, Secret,
    catalog::{
        Availability, ChatFormat, Colleague, FollowUp, Guardrails, OAuthApp, OutsideCheck, PiiPolicy, PublicClients,
        Stage,
    },
};
use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    CompiledAgent, Credentials, Delivery, Problem, Reason, Report, Site, World, access,
    agent::reply_with,
    application::{self, Holder, Wanted},
    cursor::{Cursor, Reader, inspect},
    directory::directory,
    login,
    members::members,
    model, notices, suggest, values,
    warnings::Checker,
};
use crate::kinds::{
    AIColleague, AIColleagueSpec, Agent, Aop, CheckSpec, ColleagueFollowUp, DeletionPolicy, GuardrailsSpec,
    IPAllowList, PiiSpec, Settings, StageSpec, TrustedIssuer, WebhookFormat,
};

const MAX_MCP_WAIT: Duration = Duration::from_mins(15);

/// Every resource here is of the colleague's own namespace.
#[derive(Clone, Copy)]
pub struct ColleagueInput<'a> {
    pub site: &'a Site,
    /// Why the DataPlane won't serve it, such as [`super::admits`] gives.
    pub refusal: Option<&'a Problem>,
    pub colleague: &'a AIColleague,
    /// Those whose `colleagueRef` names it.
    pub agents: &'a [&'a Agent],
    pub aops: &'a [&'a Aop],
    /// Those that it names, as far as they exist.
    pub issuer: Option<&'a TrustedIssuer>,
    pub allow_lists: &'a [&'a IPAllowList],
    /// What was last committed.
    pub credentials: Option<&'a Credentials>,
}

#[derive(Clone, Debug)]
pub struct CompiledColleague {
    pub catalog: Colleague,
    /// To be written before `credentials` is committed.
    pub deliveries: Vec<Delivery>,
    pub credentials: Credentials,
    pub report: Report,
    pub settings: Settings,
    /// In the input's order.
    pub agents: Vec<CompiledAgent>,
    pub aops: Vec<Report>,
    /// When the result would next differ, with nothing else changed.
    pub look_again: Option<Timestamp>,
}

/// The catalog of a colleague that can't be read or compiled. It denies everyone, and its stored work waits.
pub fn broken(site: &Site, namespace: &str, name: &str, credentials: &Credentials) -> Colleague {
    Colleague {
        id: ColleagueId::new(site.public_id(namespace, name)),
        instance: credentials.instance.clone(),
        trust: site.trust(namespace),
        display_name: name.to_owned(),
        // Its clients are told to wait. Told that they are unknown, they would throw their refresh tokens away.
        app: credentials.application.as_ref().map(|application| OAuthApp {
            id: application.id.clone(),
            client_id: application.client_id.clone(),
            redirect_uris: Vec::new(),
            require_pkce: true,
            access_token_ttl: Duration::ZERO,
            refresh_token_ttl: Duration::ZERO,
            secrets: Vec::new(),
            public_clients: PublicClients::default(),
        }),
        ..Colleague::default()
    }
}

pub fn colleague(input: &ColleagueInput, world: &dyn World, now: Timestamp) -> CompiledColleague {
    let (spec, name) = (&input.colleague.spec, input.colleague.name_any());
    let namespace = input.colleague.namespace().unwrap_or_default();
    let reader = Reader::new(world, &namespace);
    let mut credentials = input.credentials.cloned().unwrap_or_else(Credentials::generate);
    credentials.retain = spec.deletion_policy == DeletionPolicy::Retain;
    application::revoke(&mut credentials, spec);

    let mut denied = broken(input.site, &namespace, &name, &credentials);
    let mut settings = urls(input.site, &denied.id);
    let ((declared, provisioned), mut report) = inspect(|root| {
        if let Some(Problem { reason, field, message, .. }) = input.refusal {
            root.field(field).refuse(*reason, message);
        }
        input.site.checked_id(root, &namespace, &name);
        let at = root.field("spec");
        let wanted = Wanted::parse(at.field("oauthApp"), &spec.oauth_app, reader);
        let declared = declared(&at, input, reader, denied.clone());
        let holder = Holder { id: &denied.id, owner: format!("AIColleague/{name}"), reader, settings: &settings, now };
        let provisions = spec.external_access.enabled && !root.is_broken();
        (declared, provisions.then(|| wanted.provision(&mut credentials, &holder)).flatten())
    });

    let checker = Checker::new(input, (!report.is_fatal()).then_some(&declared.directory));
    report.warnings.extend(checker.colleague(&declared));
    let mut members = members(input, reader, &checker);
    let mut catalog = if report.is_fatal() {
        let reports = members.agent_results.iter_mut().map(|agent| &mut agent.report).chain(&mut members.aop_reports);
        for report in reports {
            let message = format!("AIColleague/{name} is broken");
            report.problems.push(Problem::new(Reason::DependencyBroken, "spec.colleagueRef", message));
        }
        denied.app.take_if(|app| world.client_id_holder(&app.client_id).is_some_and(|holder| holder != denied.id));
        denied
    } else {
        let has_broken_members = members.agents.len() < input.agents.len() || members.aops.len() < input.aops.len();
        Colleague {
            agents: members.agents,
            aops: members.aops,
            has_broken_members,
            broken_members: members.broken,
            secrets: members.secrets.into_iter().chain(declared.secrets).collect(),
            ..declared
        }
    };
    let (availability, access) = match (spec.external_access.enabled, report.is_fatal(), spec.external_access.suspended)
    {
        (false, _, _) => (Availability::Off, "Disabled"),
        (true, true, _) => (Availability::Broken, "Denied"),
        (true, false, true) => (Availability::Suspended, "Suspended"),
        (true, false, false) => (Availability::On, "Enabled"),
    };
    catalog.availability = availability;
    settings.access = access.into();
    settings.client_id = credentials.client_id().map(str::to_owned);
    let (mut deliveries, mut look_again) = (Vec::new(), None);
    if let Some(provisioned) = provisioned {
        settings.redirect_uris.clone_from(&provisioned.app.redirect_uris);
        settings.secrets = provisioned.secrets;
        catalog.app = Some(provisioned.app);
        (deliveries, look_again) = (provisioned.deliveries, provisioned.look_again);
    }
    let (agents, aops) = (members.agent_results, members.aop_reports);
    CompiledColleague { catalog, deliveries, credentials, report, settings, agents, aops, look_again }
}

fn urls(site: &Site, id: &ColleagueId) -> Settings {
    Settings {
        id: id.to_string(),
        mcp_url: site.url("/mcp/"),
        public_client_mcp_url: site.url(&format!("/c/{id}/mcp")),
        agent_card_url: site.url("/.well-known/agent-card.json"),
        aop_url: site.url("/v1/external/aop/execute"),
        console_url: site.url(&format!("/c/{id}/console")),
        issuer: site.public_url.clone(),
        authorization_url: site.url("/api/oauth/authorize"),
        token_url: site.url("/api/oauth/token"),
        login_callback_url: site.url("/api/oauth/callback"),
        ..Settings::default()
    }
}

/// Without its fallback, the colleague still serves what its other agents fit.
fn fallback(at: &Cursor, input: &ColleagueInput) -> Option<String> {
    let name = input.colleague.spec.routing.fallback.as_ref()?;
    let names: Vec<_> = input.agents.iter().map(|agent| agent.name_any()).collect();
    if !names.contains(name) {
        at.refuse(Reason::ReferenceNotFound, format!("the colleague has no Agent/{name}{}", suggest(name, &names)));
    }
    Some(name.clone())
}

/// What the spec alone says, on top of `base`.
fn declared(at: &Cursor, input: &ColleagueInput, reader: Reader, base: Colleague) -> Colleague {
    let spec = &input.colleague.spec;
    let access = access::policy(&at.field("access"), &spec.access);
    let mcp_wait = at.field("mcp.wait").take(values::duration(&spec.mcp.wait.0)).unwrap_or_default();
    at.field("mcp.wait").require(mcp_wait <= MAX_MCP_WAIT, "the most is 15m");
    // Approvals still wait in the inbox when no one can be told of them.
    let approval_webhook = spec.approvals.webhook_url_from.as_ref().and_then(|from| {
        let at = at.field("approvals.webhookUrlFrom").partial();
        reader.secret(&at, from).filter(|url| at.take(values::http_url(url.expose())).is_some())
    });
    let approval_webhook_format = chat_format(&at.field("approvals.webhookFormat"), spec, approval_webhook.as_ref());
    let (email, slack, mut secrets) = (spec.approvals.email.as_ref(), spec.approvals.slack.as_ref(), BTreeMap::new());
    Colleague {
        approval_email: email
            .and_then(|it| notices::email(&at.field("approvals.email").partial(), it, reader, &mut secrets)),
        approval_slack: slack.and_then(|it| notices::slack(&at.field("approvals.slack").partial(), it, reader)),
        secrets,
        display_name: spec.display_name.clone().unwrap_or_else(|| input.colleague.name_any()),
        description: spec.description.clone().unwrap_or_default(),
        issuer: login::colleague_issuer(at, input),
        allow_list: access::colleague_allow_list(at, input),
        login_help: spec.login.help.clone(),
        login: login::login(at, spec.login.oidc.as_ref(), reader),
        directory: directory(&at.field("directory"), spec, access.match_by, reader).unwrap_or_default(),
        access,
        audiences: access::audiences(at, &spec.audiences),
        admins: access::people(&at.field("admins").partial(), spec, &spec.admins),
        model: spec.model.as_ref().and_then(|spec| model::endpoint(&at.field("model"), spec, reader)),
        embeddings: spec.embeddings.as_ref().and_then(|spec| model::embeddings(&at.field("embeddings"), spec, reader)),
        reranker: spec.reranker.as_ref().and_then(|spec| model::reranker(&at.field("reranker"), spec, reader)),
        fallback: fallback(&at.field("routing.fallback").partial(), input),
        guardrails: guardrails(&at.field("guardrails"), &spec.guardrails),
        rate_limit: values::rate_limit(spec.rate_limit.as_ref()),
        mcp_wait,
        mcp_elicitation: spec.mcp.elicitation,
        follow_up: match spec.a2a.follow_up {
            ColleagueFollowUp::Reopen => FollowUp::Reopen,
            ColleagueFollowUp::Spec => FollowUp::Spec,
        },
        reply_with: reply_with(spec.a2a.reply_with),
        approval_webhook,
        approval_webhook_format,
        ..base
    }
}

fn chat_format(at: &Cursor, spec: &AIColleagueSpec, webhook: Option<&Secret>) -> ChatFormat {
    const WORKFLOW_HOSTS: [&str; 2] = [".logic.azure.com", ".api.powerplatform.com"];
    let url = webhook.and_then(|url| values::http_url(url.expose()).ok());
    let host = url.as_ref().and_then(|url| url.host_str()).unwrap_or_default();
    match spec.approvals.webhook_format {
        Some(_) if spec.approvals.webhook_url_from.is_none() => {
            at.warn("UnusedSetting", "it has no effect without approvals.webhookUrlFrom");
        }
        None if WORKFLOW_HOSTS.iter().any(|suffix| host.ends_with(suffix)) => {
            let message = "a Teams workflow accepts the default body and posts nothing; set `teams`, or `text` for a flow of your own";
            at.warn("WebhookFormat", message);
        }
        _ => {}
    }
    if spec.approvals.webhook_format == Some(WebhookFormat::Teams) { ChatFormat::Teams } else { ChatFormat::Text }
}

fn guardrails(at: &Cursor, spec: &GuardrailsSpec) -> Guardrails {
    let patterns = at.each("denyPatterns", &spec.deny_patterns).filter_map(|(at, source)| {
        // The library draws its error over several lines, of which the last names the cause.
        let cause = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        at.take(source.parse().map_err(|error| format!("not a regular expression: {}", cause(error))))
    });
    let stage = |stage: &StageSpec| match stage {
        StageSpec::Input => Stage::Input,
        StageSpec::Output => Stage::Output,
    };
    let check = |(at, spec): (Cursor, &CheckSpec)| {
        Some(OutsideCheck { url: at.field("url").url(&spec.url)?, stages: spec.stages.iter().map(stage).collect() })
    };
    Guardrails {
        pii: match spec.pii {
            PiiSpec::Allow => PiiPolicy::Allow,
            PiiSpec::Redact => PiiPolicy::Redact,
            PiiSpec::Block => PiiPolicy::Block,
        },
        deny_patterns: patterns.collect(),
        checks: at.each("checks", &spec.checks).filter_map(check).collect(),
    }
}
