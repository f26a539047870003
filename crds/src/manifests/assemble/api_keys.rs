//! The APIKeys among the manifests.

use super::Assembler;
use crate::{
    compile::{self, KeyTargets, TargetAgent},
    manifests::{Kind, document::Body, inventory::Held, state::Owner},
};

impl Assembler<'_> {
    pub(super) fn api_keys(&mut self) {
        let (mut served, mut resources) = (Vec::new(), Vec::new());
        for held in self.inventory.all(Kind::APIKey) {
            let Some(Body::ApiKey(key)) = &held.body else { continue };
            if let Some(refusal) = self.refusal(&held.namespace, &key.spec.data_plane_ref) {
                self.report(held, &refusal.into());
            } else {
                served.push(held);
                resources.push(&**key);
            }
        }
        let compiled = compile::api_keys(&self.site, &resources, &self.out.state.api_keys, &self.world());
        let targets = self.key_targets();
        for ((held, resource), mut compiled) in served.into_iter().zip(resources).zip(compiled) {
            let id = self.site.public_id(&held.namespace, &held.document.name);
            let team = (held.namespace != self.site.namespace).then_some(&*held.namespace);
            compiled.report.warnings.extend(compile::key_warnings(&resource.spec, team, &targets, self.input.now));
            self.report(held, &compiled.report);
            self.out.state.api_keys.extend(compiled.credential.map(|credential| (id.clone(), credential)));
            self.out.plane.api_keys.extend(compiled.key);
            if let Some(delivery) = compiled.delivery {
                self.deliver(&held.namespace, Owner::ApiKey(id), delivery);
            }
        }
    }

    fn key_targets(&self) -> KeyTargets {
        let id = |held: &Held| self.site.public_id(&held.namespace, &held.document.name);
        let agent = |held: &Held| {
            let details = match &held.body {
                Some(Body::Agent(agent)) => {
                    Some((self.site.public_id(&held.namespace, &agent.spec.colleague_ref.name), agent.spec.a2a.clone()))
                }
                _ => None,
            };
            TargetAgent { id: id(held), details }
        };
        KeyTargets {
            colleagues: self.inventory.all(Kind::AIColleague).map(id).collect(),
            agents: self.inventory.all(Kind::Agent).map(agent).collect(),
        }
    }
}
