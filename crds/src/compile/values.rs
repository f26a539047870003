//! Parsers of single values. Each error says what is wrong and what to write.

use std::{net::IpAddr, num::NonZeroU32, time::Duration};

use frontdesk_domain::catalog::RateLimit;
pub use frontdesk_domain::duration::{MAX as MAX_DURATION, parse as duration};
use ipnet::{IpNet, Ipv4Net};
use jiff::Timestamp;
use url::{Host, Url};

use crate::kinds::{Moment, RateLimitSpec};

pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

pub fn before(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_sub(duration).unwrap_or(Timestamp::MIN)
}

pub fn time(Moment(text): &Moment) -> Result<Timestamp, String> {
    text.parse().map_err(|_| format!("`{text}` is not an RFC 3339 time; write one such as 2027-06-30T00:00:00Z"))
}

pub fn cidr(text: &str) -> Result<IpNet, String> {
    let net = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let net = net.map_err(|_| format!("`{text}` is neither an IP address nor a range such as 203.0.113.0/24"))?;
    // Callers' addresses are unmapped before they are compared, so a mapped range would match no one.
    if let IpNet::V6(net) = net
        && let (Some(address), Some(prefix)) = (net.addr().to_ipv4_mapped(), net.prefix_len().checked_sub(96))
    {
        return Err(format!("`{text}` is IPv4 in IPv6 form; write {}", Ipv4Net::new_assert(address, prefix)));
    }
    Ok(net.trunc())
}

/// The text is never quoted, since a URL may hold a credential.
pub fn http_url(text: &str) -> Result<Url, String> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    if rest.is_none_or(|rest| rest.starts_with('/')) {
        return Err("must start with https:// or http://, and a host".into());
    }
    if text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
        return Err("a URL can't hold a space, a line break or a backslash".into());
    }
    let url = Url::parse(text).map_err(|error| format!("not a URL: {error}"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("a URL can't hold a user name or a password; keep credentials in a Secret".into());
    }
    Ok(url)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A URL that codes or keys travel over.
pub fn secure_url(text: &str) -> Result<Url, String> {
    let url = http_url(text)?;
    if url.scheme() == "http" && !is_loopback(&url) {
        return Err("http is allowed only for loopback; use https".into());
    }
    Ok(url)
}

pub fn redirect_uri(text: &str) -> Result<String, String> {
    let url = secure_url(text)?;
    if url.fragment().is_some() {
        return Err("a redirect URI can't have a fragment; take out the `#` and what follows".into());
    }
    if url.host_str().is_some_and(|host| host.contains('*')) {
        return Err("a redirect URI is compared exactly; list each host in place of the `*`".into());
    }
    Ok(text.to_owned())
}

/// A host, or one whole URI with an app's own scheme.
pub fn redirect_host(text: &str) -> Result<String, String> {
    const WEB_SCHEMES: [&str; 10] =
        ["http", "https", "ws", "wss", "ftp", "javascript", "vbscript", "data", "file", "blob"];
    if text.contains(":/") {
        let own = Url::parse(text).is_ok_and(|url| !WEB_SCHEMES.contains(&url.scheme()) && url.fragment().is_none());
        if own {
            return Ok(text.to_owned());
        }
    } else if let (Ok(host), false) = (Host::parse(text), text.contains('*')) {
        return Ok(host.to_string());
    }
    Err(format!("`{text}` is neither a bare host such as claude.ai nor a whole URI with an app's own scheme"))
}

/// The public URL in the form that every other URL is built on: with no slash at its end.
pub fn public_url(text: &str) -> Result<String, String> {
    let url = http_url(text)?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err("the public URL may have a path, but no query or fragment".into());
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

pub fn origin(text: &str) -> Result<String, String> {
    let url = http_url(text)?;
    let origin = url.origin().ascii_serialization();
    if origin.contains('*') {
        return Err("an origin is compared exactly; list each one in place of the `*`".into());
    }
    if url.path() != "/" || url.query().is_some() {
        return Err(format!("an origin has no path; write {origin}"));
    }
    Ok(origin)
}

/// A header's name, in lower case.
pub fn header_name(name: &str) -> Result<String, String> {
    const RESERVED: [&str; 5] = ["host", "content-length", "transfer-encoding", "connection", "frontdesk-caller"];
    let lower = name.to_ascii_lowercase();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte)) {
        return Err(format!("`{name}` is not a header's name"));
    }
    if RESERVED.contains(&lower.as_str()) {
        return Err(format!("Frontdesk sets the header `{name}` itself"));
    }
    Ok(lower)
}

pub fn secret_name(name: &str) -> Result<&str, String> {
    if is_object_name(name) {
        return Ok(name);
    }
    Err(format!("`{name}` is not a Secret's name; use lower-case letters, digits, `-` and `.`"))
}

/// Whether Kubernetes takes it as an object's name. Such a name is also safe as a file's.
pub fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

pub fn rate_limit(spec: Option<&RateLimitSpec>) -> Option<RateLimit> {
    spec.map(|spec| RateLimit { per_minute: NonZeroU32::new(spec.per_minute).unwrap_or(NonZeroU32::MIN) })
}

/// UTF-8, or what a byte order mark says.
pub fn text(bytes: &[u8]) -> Result<String, &'static str> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed { Err("this is not UTF-8 text; save it as UTF-8") } else { Ok(text.into_owned()) }
}

/// The end of a message that names the nearest candidate, or nothing if none is near.
pub fn suggest<T: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = T>) -> String {
    let written: String = written.chars().take(64).flat_map(char::to_lowercase).collect();
    let score = |candidate: &T| strsim::jaro_winkler(&written, &candidate.as_ref().to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (score(&candidate), candidate));
    let best = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or_else(String::new, |(_, candidate)| format!("; did you mean `{}`?", candidate.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_in_the_documented_units_only() {
        for (text, millis) in [("250ms", 250), ("45s", 45_000), ("1h30m", 5_400_000), ("90d", 7_776_000_000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "5", "1M", "1.5h", "-1s", "1h 30m", "36501d", "99999999999999999999d"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_redirect_uri_is_https_or_loopback() {
        for uri in ["https://a.example/cb?x=1", "http://localhost/cb", "http://127.0.0.1:9/cb", "http://[::1]/cb"] {
            assert_eq!(redirect_uri(uri).as_deref(), Ok(uri));
        }
        for uri in [
            "http://a.example/cb",
            "http://localhost.a.example/cb",
            "http://localhost@a.example/cb",
            "https://a.example/cb#x",
            "https://*.a.example/cb",
            "https:///cb",
            "app://cb",
        ] {
            assert!(redirect_uri(uri).is_err(), "{uri}");
        }
    }

    #[test]
    fn a_redirect_host_is_a_host_or_a_uri_of_an_app() {
        assert_eq!(redirect_host("Claude.AI").as_deref(), Ok("claude.ai"));
        assert!(redirect_host("cursor://anysphere.cursor-mcp/oauth/callback").is_ok());
        for entry in ["https://claude.ai", "javascript:/x", "javascript:x", "*.claude.ai", "claude.ai:443", ""] {
            assert!(redirect_host(entry).is_err(), "{entry}");
        }
    }

    #[test]
    fn a_range_may_be_one_address_but_not_a_mapped_one() {
        assert_eq!(cidr("198.51.100.7").unwrap().to_string(), "198.51.100.7/32");
        assert_eq!(cidr("10.1.2.3/8").unwrap().to_string(), "10.0.0.0/8");
        assert!(cidr("::ffff:10.0.0.0/104").unwrap_err().ends_with("write 10.0.0.0/8"));
        assert!(cidr("10.0.0.0/33").is_err());
    }
}
