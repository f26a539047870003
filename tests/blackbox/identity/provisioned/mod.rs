//! People whom the identity provider pushes by SCIM.

mod access;
mod approvers;
mod large_groups;
mod protocol;
mod vendors;

use frontdesk_tests::{Call, Database, Issuer, Manifests, MockAgent, Response, Server, Value, json, text};

const TOKEN: &str = "the-providers-token-0123456789abcdef";
const ENTERPRISE: &str = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User";

struct Company {
    server: Server,
    issuer: Issuer,
    agent: MockAgent,
}

impl Company {
    async fn start() -> Self {
        Self::with(None, |manifests| manifests).await
    }

    /// With a database, it has two replicas.
    async fn with(database: Option<Database>, change: impl FnOnce(Manifests) -> Manifests) -> Self {
        let (issuer, agent) = (Issuer::start(), MockAgent::start());
        let manifests = Manifests::standard()
            .http_agent("helper", &agent.url)
            .api_key("auditor", "scopes: [admin, approve]")
            .trusting(&issuer)
            .secret("scim", &[("token", TOKEN)])
            .colleague("directory: {users: null, provisioned: {bearerFrom: {name: scim, key: token}}}");
        let mut setup = Server::with(change(manifests));
        if let Some(database) = database {
            setup = setup.replicas(2, database);
        }
        Self { server: setup.start().await, issuer, agent }
    }

    fn call(&self, method: &str, path: &str) -> Call {
        self.server.call(method, &format!("/c/hr/scim/v2{path}")).bearer(TOKEN)
    }

    async fn send(&self, method: &str, path: &str, body: &Value) -> Response {
        self.call(method, path).body("application/scim+json; charset=utf-8", body.to_string()).await
    }

    async fn get(&self, path: &str) -> Value {
        self.call("GET", path).await.expect(200)
    }

    /// The path of a new resource.
    async fn create(&self, endpoint: &str, resource: Value) -> String {
        format!("{endpoint}/{}", text(&self.send("POST", endpoint, &resource).await.expect(201)["id"]))
    }

    async fn hire(&self, name: &str) -> String {
        self.create("/Users", json!({"userName": format!("{name}@acme.example"), "active": true})).await
    }

    async fn try_patch(&self, path: &str, operations: Value) -> Response {
        let mut body = json!({"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"]});
        body["Operations"] = operations;
        self.send("PATCH", path, &body).await
    }

    async fn patch(&self, path: &str, operations: Value) {
        let response = self.try_patch(path, operations).await;
        assert!(matches!(response.status, 200 | 204), "{response:?}");
    }

    /// The paths of what a filter finds.
    async fn find(&self, endpoint: &str, filter: &str) -> Vec<String> {
        let list = self.call("GET", endpoint).query(&[("filter", filter)]).await.expect(200);
        list["Resources"].as_array().unwrap().iter().map(|found| format!("{endpoint}/{}", text(&found["id"]))).collect()
    }

    async fn members(&self, group: &str) -> Vec<String> {
        let members = self.get(group).await["members"].take();
        members.as_array().unwrap().iter().map(|member| format!("/Users/{}", text(&member["value"]))).collect()
    }

    async fn sign_in(&self, name: &str) -> Response {
        let app = self.server.app("hr");
        app.exchange(&self.issuer.assertion(&app, name)).await
    }

    async fn token(&self, name: &str) -> String {
        super::access(&self.sign_in(name).await.expect(200)).to_owned()
    }
}

fn id(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

fn set_active(active: bool) -> Value {
    json!([{"op": "replace", "path": "active", "value": active}])
}
