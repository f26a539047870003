//! Which DataPlane holds a public URL. A second Ingress for it could take its callers, and their tokens.

use frontdesk_crds::{
    compile::{self, Problem, Reason},
    kinds::DataPlane,
};
use url::Url;

use super::Context;
use crate::{
    cache::Resource,
    key::{Key, Kind},
};

/// The first segments of the paths that a DataPlane serves under its public URL.
const SERVED: [&str; 10] =
    [".well-known", "a2a", "api", "c", "console", "links", "mcp", "openapi.json", "sources", "v1"];

struct Claim {
    url: Url,
    is_proxied: bool,
    /// The lowest wins: the one whose status has the URL, and then the older.
    rank: (bool, Option<jiff::Timestamp>, Key),
}

impl Claim {
    /// Every port-forward has an address on loopback, so no one holds one.
    fn of(resource: &Resource) -> Option<Self> {
        let plane = resource.typed::<DataPlane>()?;
        let written = compile::public_url(&plane.spec.public_url.0).ok()?;
        let url = Url::parse(&written).ok()?;
        let created = plane.metadata.creation_timestamp.as_ref().map(|time| time.0);
        let rank = (resource.status["publicUrl"] != written, created, resource.owner.key.clone());
        (!compile::is_loopback(&url)).then_some(Self { url, is_proxied: plane.spec.workload.is_proxied(), rank })
    }

    /// An Ingress or a route matches on the host and the path, whatever the scheme and the port.
    fn overlaps(&self, other: &Self) -> bool {
        let has_same_port = self.url.port() == other.url.port() || self.is_proxied || other.is_proxied;
        let [own, others] = [self, other].map(|claim| claim.url.path().trim_end_matches('/'));
        let [own_host, others_host] =
            [self, other].map(|claim| claim.url.host_str().map(|it| it.trim_end_matches('.')));
        own_host == others_host && has_same_port && (serves(own, others) || serves(others, own))
    }
}

/// Whether a DataPlane whose URL has the path `base` answers at `path`.
fn serves(base: &str, path: &str) -> bool {
    let below = path.strip_prefix(base).and_then(|rest| rest.strip_prefix('/')?.split('/').next());
    // An Ingress's path that has a dot matches as a plain prefix of the text.
    let takes = |segment: &str, served: &str| served == segment || (path.contains('.') && served.starts_with(segment));
    base == path || below.is_some_and(|segment| SERVED.iter().any(|served| takes(segment, served)))
}

/// The problem of a DataPlane whose public URL another holds. It is not fatal, since only its routing is withheld.
pub fn conflict(ctx: &Context, resource: &Resource) -> Option<Problem> {
    let own = Claim::of(resource)?;
    let rivals: Vec<_> = {
        let cache = &ctx.operator.state.lock().cache;
        let others = cache.iter().filter(|(key, _)| key.kind == Kind::DataPlane && *key != ctx.unit);
        others.filter_map(|(_, entry)| Claim::of(entry.resource()?)).filter(|other| other.overlaps(&own)).collect()
    };
    // Looking a rival up makes its change or its deletion wake this DataPlane.
    let present = rivals.iter().filter(|rival| ctx.entry(&rival.rank.2).is_some());
    let (.., holder) = present.map(|rival| &rival.rank).min().filter(|best| **best < own.rank)?;
    let message = format!("{holder} serves at this address, so no Ingress or HTTPRoute is made; choose another");
    Some(Problem { fatal: false, ..Problem::new(Reason::Conflict, "spec.publicUrl", message) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_overlap_when_one_could_take_a_route_of_the_other() {
        let claim = |url: &str| Claim {
            url: url.parse().unwrap(),
            is_proxied: true,
            rank: (true, None, Key::new(Kind::DataPlane, "a", "main")),
        };
        let platform = claim("https://ai.example");
        for url in [
            "http://AI.example/",
            "https://ai.example.:8443",
            "https://ai.example/api/oauth",
            "https://ai.example/a2a",
            "https://ai.example/.well",
        ] {
            assert!(platform.overlaps(&claim(url)) && claim(url).overlaps(&platform), "{url}");
        }
        for url in ["https://ai.example/staging", "https://ai.example/crm", "https://staging.ai.example"] {
            assert!(!platform.overlaps(&claim(url)), "{url}");
        }
    }
}
