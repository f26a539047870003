//! A colleague's agents and AOPs, which may call one another. A broken one takes out those that lead to it.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use frontdesk_domain::{
    Secret,
    catalog::{Agent, Aop, BrokenMember},
};
use kube::ResourceExt;

use super::{
    ColleagueInput, Problem, Reason, Report, agent, aop,
    cursor::{Reader, inspect},
    suggest,
    warnings::Checker,
};
use crate::kinds;

/// Of agents and AOPs that call one another.
const MAX_DEPTH: usize = 16;
const MAX_PROBLEM_CHARS: usize = 500;

#[derive(Clone, Debug)]
pub struct CompiledAgent {
    pub report: Report,
    /// For its status.
    pub a2a_url: Option<String>,
    /// For each of its sources, the name that pods report it by, and its label.
    pub sources: Vec<(String, String)>,
}

pub(super) struct Members {
    pub agents: Vec<Arc<Agent>>,
    pub aops: Vec<Arc<Aop>>,
    pub broken: Vec<BrokenMember>,
    pub secrets: BTreeMap<String, Secret>,
    /// In the input's order.
    pub agent_results: Vec<CompiledAgent>,
    pub aop_reports: Vec<Report>,
}

struct Node {
    kind: &'static str,
    name: String,
    /// Each field that names another member, with its kind and its name.
    calls: Vec<(String, &'static str, String)>,
    report: Report,
}

impl Node {
    fn as_broken(&self) -> Option<BrokenMember> {
        let problem = self.report.problems.iter().find(|problem| problem.fatal)?;
        let problem = format!("{:.MAX_PROBLEM_CHARS$}", problem.to_string());
        Some(BrokenMember { resource: format!("{}/{}", self.kind, self.name), problem })
    }
}

pub(super) fn members<'a>(input: &ColleagueInput<'a>, reader: Reader, checker: &Checker<'a>) -> Members {
    let colleague = &input.colleague.spec;
    let (mut nodes, mut agents, mut aops, mut secrets) = (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
    for resource in input.agents {
        let (agent, mut report) = inspect(|root| agent::agent(root, resource, input.site, colleague, reader));
        report.warnings.extend(agent.iter().flat_map(|agent| checker.agent(resource, agent)));
        let calls =
            resource.spec.backend.aop.iter().map(|aop| ("spec.backend.aop.name".into(), "AOP", aop.name.clone()));
        nodes.push(Node { kind: "Agent", name: resource.name_any(), calls: calls.collect(), report });
        agents.push(agent);
    }
    for resource in input.aops {
        let (aop, mut report) = inspect(|root| aop::aop(root, resource, colleague, reader, &mut secrets));
        if aop.steps.len() == resource.spec.steps.len() && !report.problems.iter().any(Problem::is_own_fault) {
            report.warnings.extend(checker.aop(resource, &aop));
        }
        report.problems.extend(identifier_conflict(resource, input.aops));
        report.problems.extend(concurrent_pauses(resource, input.aops));
        let calls = resource.spec.steps.iter().enumerate().filter_map(|(index, step)| {
            let agent =
                step.agent.as_ref().map(|it| (format!("spec.steps[{index}].agent.name"), "Agent", it.name.clone()));
            agent.or_else(|| Some((format!("spec.steps[{index}].call.aop"), "AOP", step.call.as_ref()?.aop.clone())))
        });
        nodes.push(Node { kind: "AOP", name: resource.name_any(), calls: calls.collect(), report });
        aops.push(aop);
    }
    link(&mut nodes);
    let mut broken: Vec<_> = nodes.iter().filter_map(Node::as_broken).collect();
    broken.sort();

    let mut reports: Vec<_> = nodes.into_iter().map(|node| node.report).collect();
    let aop_reports = reports.split_off(agents.len());
    let agents: Vec<_> =
        agents.into_iter().zip(&reports).map(|(it, report)| it.filter(|_| !report.is_fatal())).collect();
    let agent_results = agents.iter().zip(reports).map(|(agent, report)| {
        let exposed = agent.as_ref().filter(|agent| agent.exposure.is_some());
        let a2a_url = exposed.map(|agent| input.site.url(&format!("/v1/a2a/{}", agent.id)));
        let sources = agent.iter().flat_map(|agent| {
            agent.sources.iter().map(|source| (crate::publish::source_name(&agent.id, source), source.label()))
        });
        CompiledAgent { report, a2a_url, sources: sources.collect() }
    });
    let agent_results = agent_results.collect();
    let mut agents: Vec<_> = agents.into_iter().flatten().map(Arc::new).collect();
    let sound = aops.into_iter().zip(&aop_reports).filter(|(_, report)| !report.is_fatal());
    let mut aops: Vec<_> = sound.map(|(aop, _)| Arc::new(aop)).collect();
    // The same resources give the same catalog, in whatever order they came.
    agents.sort_by(|a, b| a.name.cmp(&b.name));
    aops.sort_by(|a, b| a.name.cmp(&b.name));
    Members { agents, aops, broken, secrets, agent_results, aop_reports }
}

/// A resource's name wins over an identifier, and of two identifiers the older wins.
fn identifier_conflict(aop: &kinds::Aop, all: &[&kinds::Aop]) -> Option<Problem> {
    let identifier = aop.spec.identifier.as_ref()?;
    let age = |it: &kinds::Aop| (it.creation_timestamp(), it.name_any());
    let holder = all.iter().filter(|other| other.metadata.name != aop.metadata.name).find(|other| {
        other.metadata.name.as_ref() == Some(identifier)
            || (other.spec.identifier.as_ref() == Some(identifier) && age(other) < age(aop))
    })?;
    let message = format!("`{identifier}` already names AOP/{}; choose another", holder.name_any());
    Some(Problem::new(Reason::Conflict, "spec.identifier", message))
}

/// Items that are worked on at once can't pause, and so neither can any procedure that they call.
fn concurrent_pauses(resource: &kinds::Aop, all: &[&kinds::Aop]) -> Vec<Problem> {
    let steps = resource.spec.steps.iter().enumerate();
    let concurrent = steps.filter(|(_, step)| step.for_each.as_ref().is_some_and(|it| it.concurrency > 1));
    let problem = |(index, step): (usize, &kinds::StepSpec)| {
        let (mut pending, mut seen) = (vec![&step.call.as_ref()?.aop], HashSet::new());
        while let Some(name) = pending.pop() {
            let called = all.iter().find(|it| it.metadata.name.as_ref() == Some(name)).filter(|_| seen.insert(name));
            for step in called.into_iter().flat_map(|it| &it.spec.steps) {
                if let Some(reason) = aop::why_it_pauses(step) {
                    let message = format!(
                        "this step takes its items one at a time, since it leads to the step `{}` of AOP/{name}, and {reason}",
                        step.name
                    );
                    return Some(Problem::new(
                        Reason::Invalid,
                        format!("spec.steps[{index}].forEach.concurrency"),
                        message,
                    ));
                }
                pending.extend(step.call.as_ref().map(|call| &call.aop));
            }
        }
        None
    };
    concurrent.filter_map(problem).collect()
}

/// Adds a problem to each node that calls something missing or broken, lies on a cycle or nests too deeply.
fn link(nodes: &mut [Node]) {
    let index: HashMap<_, _> =
        nodes.iter().enumerate().map(|(at, node)| ((node.kind, node.name.as_str()), at)).collect();
    let targets = |node: &Node| node.calls.iter().map(|(_, kind, name)| index.get(&(*kind, name)).copied()).collect();
    let edges: Vec<Vec<Option<usize>>> = nodes.iter().map(targets).collect();

    // Each round accepts the nodes whose callees were accepted before it.
    let mut depth: Vec<Option<usize>> = vec![None; nodes.len()];
    for round in 0..=MAX_DEPTH {
        for (at, node) in nodes.iter().enumerate() {
            let is_settled = |callee: &Option<usize>| callee.and_then(|it| depth[it]).is_some_and(|it| it < round);
            if depth[at].is_none() && !node.report.is_fatal() && edges[at].iter().all(is_settled) {
                depth[at] = Some(round);
            }
        }
    }

    let mut problems = Vec::new();
    for (at, node) in nodes.iter().enumerate().filter(|(at, _)| depth[*at].is_none()) {
        for ((field, kind, name), callee) in node.calls.iter().zip(&edges[at]) {
            let (reason, message) = match callee.map(|callee| (depth[callee], path(&edges, callee, at))) {
                None => {
                    let hint = suggest(name, nodes.iter().filter(|it| it.kind == *kind).map(|it| &it.name));
                    (Reason::ReferenceNotFound, format!("the colleague has no valid {kind}/{name}{hint}"))
                }
                Some((_, Some(back))) => {
                    let names = [at].into_iter().chain(back).map(|it| format!("{}/{}", nodes[it].kind, nodes[it].name));
                    (Reason::Invalid, format!("this makes a cycle: {}", names.collect::<Vec<_>>().join(" -> ")))
                }
                Some((None, None)) => (Reason::DependencyBroken, format!("{kind}/{name} is broken")),
                Some((Some(MAX_DEPTH), None)) => {
                    (Reason::Invalid, format!("agents and AOPs may call one another at most {MAX_DEPTH} deep"))
                }
                Some((Some(_), None)) => continue,
            };
            problems.push((at, Problem::new(reason, field, message)));
        }
    }
    for (at, problem) in problems {
        nodes[at].report.problems.push(problem);
    }
}

/// The shortest way from one node to another, with both ends.
fn path(edges: &[Vec<Option<usize>>], from: usize, to: usize) -> Option<Vec<usize>> {
    let mut came_from = HashMap::from([(from, None)]);
    let mut queue = VecDeque::from([from]);
    while let Some(node) = queue.pop_front() {
        if node == to {
            let mut path: Vec<_> = std::iter::successors(Some(to), |node| came_from[node]).collect();
            path.reverse();
            return Some(path);
        }
        for &next in edges[node].iter().flatten() {
            came_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                Some(node)
            });
        }
    }
    None
}
