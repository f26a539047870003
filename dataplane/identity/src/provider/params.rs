//! The parameters of an authorization request that differ between providers.

use std::collections::BTreeMap;

use frontdesk_domain::catalog::OidcLogin;

pub(super) const GOOGLE: &str = "https://accounts.google.com";
pub(super) const OFFLINE_ACCESS: &str = "offline_access";

/// `scope`, the colleague's own parameters, and whatever else it takes to be given a refresh token.
pub(super) fn params(login: &OidcLogin, offers_offline_access: bool, refreshes: bool) -> BTreeMap<&str, String> {
    let mut params: BTreeMap<_, _> =
        login.authorization_params.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();

    // Google, Cognito and GitLab refuse a scope that they don't know. A colleague's own list is sent as written.
    let drops_offline_access = !offers_offline_access && login.scopes == OidcLogin::DEFAULT_SCOPES;
    let others = login.scopes.iter().map(String::as_str);
    let others = others.filter(|scope| *scope != "openid" && !(drops_offline_access && *scope == OFFLINE_ACCESS));
    params.insert("scope", ["openid"].into_iter().chain(others).collect::<Vec<_>>().join(" "));

    if refreshes && !offers_offline_access {
        // This is how Google is asked for a refresh token. Others ignore it (RFC 6749, section 3.1).
        let is_google = login.issuer == GOOGLE || params.contains_key("access_type");
        let offline = *params.entry("access_type").or_insert_with(|| "offline".to_owned()) == "offline";
        // Google gives one only when it shows its consent page, which by itself it does once for each person.
        if is_google && offline {
            params.entry("prompt").or_insert_with(|| "consent".to_owned());
        }
    }
    params
}

/// Google and Entra ID have an account picker. Many others ignore or refuse `select_account`, while all must obey
/// `login` (OpenID Connect Core, section 15.1), whose form takes any account.
pub(super) fn ask_which_account(params: &mut BTreeMap<&str, String>, issuer: &str) {
    let prompt = match issuer {
        GOOGLE if params.get("prompt").is_some_and(|prompt| prompt.contains("consent")) => "consent select_account",
        _ if issuer == GOOGLE || issuer.starts_with("https://login.microsoftonline.") => "select_account",
        _ => "login",
    };
    params.insert("prompt", prompt.to_owned());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn google_is_asked_for_a_refresh_token_only_where_one_will_be_used() {
        let login = OidcLogin {
            issuer: GOOGLE.into(),
            client_id: "desk".into(),
            client_secret: None,
            scopes: OidcLogin::DEFAULT_SCOPES.map(String::from).into(),
            authorization_params: BTreeMap::new(),
            id_claim: "sub".into(),
            email_claim: "email".into(),
            employee_id_claim: "employee_id".into(),
            groups_claim: "groups".into(),
            manager_claim: None,
        };
        let sent =
            |refreshes| params(&login, false, refreshes).into_iter().map(|(name, value)| format!("{name}={value}"));
        assert!(sent(true).eq(["access_type=offline", "prompt=consent", "scope=openid email profile"]));
        assert!(sent(false).eq(["scope=openid email profile"]));
    }

    #[test]
    fn each_provider_is_asked_for_a_choice_of_account_in_words_that_it_knows() {
        for (issuer, before, after) in [
            (GOOGLE, None, "select_account"),
            (GOOGLE, Some("consent"), "consent select_account"),
            ("https://login.microsoftonline.com/tenant/v2.0", None, "select_account"),
            ("https://acme.okta.com", None, "login"),
        ] {
            let mut params = before.map(|prompt| ("prompt", prompt.to_owned())).into_iter().collect();
            ask_which_account(&mut params, issuer);
            assert_eq!(params["prompt"], after, "{issuer}");
        }
    }
}
