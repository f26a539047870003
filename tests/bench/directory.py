#!/usr/bin/env python3
"""Measures what a call costs with ten pushed people and with many, and prints a Markdown table.

With PostgreSQL it also measures how soon a push is in force on a second replica.

Run it with the Python of tests/clients/setup, which can sign an assertion.
"""

import argparse
import concurrent.futures
import contextlib
import http.client
import http.server
import json
import queue
import random
import secrets
import socket
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from routing import resource

TOKEN = secrets.token_hex(20)
KEY = ec.generate_private_key(ec.SECP256R1())
SCIM = "/c/desk/scim/v2"
AUDIENCES = {"managers": "'managers' in user.groups", "lawyers": "user.attributes.title == 'Lawyer'"}
NOTICES = queue.Queue()


class Outside(http.server.BaseHTTPRequestHandler):
    """The issuer's keys, and Slack."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"ok": True, "user": {"id": "U1"}}).encode())
        if self.path.endswith("postMessage"):
            NOTICES.put(time.perf_counter())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        self.wfile.write(json.dumps({"keys": [{**key, "kid": "1"}]}).encode())

    def log_message(self, *_):
        pass


def manifests(issuer):
    colleague = {
        "externalAccess": {"enabled": True},
        "oauthApp": {"secrets": [{"name": "primary", "deliverTo": "oauth"}]},
        "trustedIssuerRef": {"name": "idp"},
        "directory": {"provisioned": {"bearerFrom": {"name": "scim", "key": "token"}}},
        "access": {"rule": "'staff' in user.groups"},
        "audiences": [{"name": name, "rule": rule} for name, rule in AUDIENCES.items()],
        "approvals": {"slack": {"tokenFrom": {"name": "scim", "key": "token"}, "apiUrl": issuer}},
    }
    steps = [
        {"name": who, "when": f"message == '{who}'", "approval": {"summary": "Go", "approvers": {"audiences": [who]}}}
        for who in AUDIENCES
    ]
    member = {"colleagueRef": {"name": "desk"}, "description": "Asks for an approval"}
    metadata = {"name": "scim", "labels": {"frontdesk.dev/readable": "true"}}
    return [
        resource("AIColleague", "desk", colleague),
        resource("AOP", "ask", {**member, "steps": steps}),
        resource("Agent", "ask", {**member, "confirm": "never", "backend": {"aop": {"name": "ask"}}}),
        resource("TrustedIssuer", "idp", {"issuer": issuer, "jwksUrl": issuer}),
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": TOKEN}},
    ]


class Replica:
    def __init__(self, port):
        self.port = port
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def open(self, method, path, body, token):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "A2A-Version": "1.0"}
        self.connection.request(method, path, body and json.dumps(body).encode(), headers)
        return self.connection.getresponse()

    def call(self, method, path, body=None, token=TOKEN):
        return read_json(self.open(method, path, body, token))

    def rpc(self, path, method, params, token):
        return self.open("POST", path, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, token)

    def admits(self, token):
        response = self.rpc("/mcp", "tools/list", {}, token)
        response.read()
        return response.status == 200

    def send(self, text, token):
        message = {"messageId": secrets.token_hex(), "role": "ROLE_USER", "parts": [{"text": text}]}
        return read_json(self.rpc("/a2a/rpc", "SendMessage", {"message": message}, token))["result"]["task"]

    def ask_for_approval(self, audience, token):
        task = self.send(audience, token)
        assert "approval" in json.dumps(task["status"]), task
        return task["id"]


def read_json(response):
    text = response.read()
    assert response.status < 300, text
    return text and json.loads(text)


class Desk(Replica):
    def __init__(self, port, issuer, state):
        super().__init__(port)
        self.url, self.issuer, self.state = f"http://127.0.0.1:{port}", issuer, state
        self.users = []
        self.staff, self.managers = self.add_group("staff"), self.add_group("managers")

    def add_group(self, name):
        return "/Groups/" + self.call("POST", f"{SCIM}/Groups", {"displayName": name})["id"]

    def patch(self, path, attribute, value, op="add"):
        self.call("PATCH", SCIM + path, {"Operations": [{"op": op, "path": attribute, "value": value}]})

    def grow_to(self, people):
        """The last is the only manager and the only lawyer, and so the hardest to find."""
        if self.users:
            self.patch(f"/Users/{self.users[-1]}", "title", "Clerk")
        for number in range(len(self.users), people):
            self.users.append(self.call("POST", f"{SCIM}/Users", {"userName": f"u{number}@acme.example"})["id"])
        self.patch(self.managers, "members", [{"value": self.users[-1]}], "replace")
        self.patch(f"/Users/{self.users[-1]}", "title", "Lawyer")

    def time_put(self):
        """Sends everyone as one group's members, as an app from Okta's wizard does. The time is in ms."""
        members = [{"value": user, "display": f"u{number}@acme.example"} for number, user in enumerate(self.users)]
        start = time.perf_counter()
        self.call("PUT", SCIM + self.staff, {"displayName": "staff", "members": members})
        return (time.perf_counter() - start) * 1000

    def time_first_put(self):
        """The PUT's time, and that of the slowest message that someone sent meanwhile, in ms."""
        self.patch(self.staff, "members", [{"value": self.users[0]}])
        bystander, token, times = Replica(self.port), self.sign_in(), []
        with concurrent.futures.ThreadPoolExecutor() as pool:
            put = pool.submit(self.time_put)
            while not times or not put.done():
                start = time.perf_counter()
                bystander.send("hello", token)
                times.append(time.perf_counter() - start)
                time.sleep(0.1)
        return put.result(), max(times) * 1000

    def sign_in(self):
        client = {name: (self.state / "secrets/oauth" / name).read_text() for name in ("client_id", "client_secret")}
        now = int(time.time())
        claims = {"iss": self.issuer, "sub": "u0", "email": "u0@acme.example", "aud": self.url}
        claims |= {"client_id": client["client_id"], "jti": secrets.token_hex(), "iat": now, "exp": now + 300}
        assertion = jwt.encode(claims, KEY, "ES256", {"typ": "oauth-id-jag+jwt", "kid": "1"})
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion, **client}
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        self.connection.request("POST", "/api/oauth/token", urllib.parse.urlencode(form).encode(), headers)
        return read_json(self.connection.getresponse())["access_token"]

    def measure(self):
        filling, bystander = self.time_first_put()
        repeating = statistics.median(self.time_put() for _ in range(5))
        token, search = self.sign_in(), f"{SCIM}/Users?filter=userName+eq+u1@acme.example"
        member = [{"value": self.users[1]}]

        def call():
            assert self.admits(token)

        def push():
            self.patch(f"/Users/{self.users[0]}", "title", secrets.token_hex(4))

        results = {
            "A call": median(call),
            "The first call after a push to that person": median(call, before=push),
            "A sign-in": median(self.sign_in),
            "A push to one user": median(push),
            "Adding one member": median(
                lambda: self.patch(self.staff, "members", member),
                before=lambda: self.patch(self.staff, "members", member, "remove"),
            ),
            "A PUT that puts everyone in a group (once)": filling,
            "The slowest message during that PUT": bystander,
            "The same PUT again": repeating,
            "A filter on `userName`": median(lambda: self.call("GET", search)),
        }
        for audience, label in (("managers", "a group"), ("lawyers", "a job title")):
            calls, notices = zip(*(self.time_approval(audience, token) for _ in range(21)), strict=True)
            results[f"A call that asks {label} for approval"] = statistics.median(calls) * 1000
            results[f"From that call to the notice to {label}"] = statistics.median(notices) * 1000
        return results

    def time_approval(self, audience, token):
        start = time.perf_counter()
        self.ask_for_approval(audience, token)
        return time.perf_counter() - start, NOTICES.get(timeout=60) - start

    def measure_lag(self, other):
        """The longest times, in ms, from a push here to a refusal and to a stream's end on the other replica."""
        user, member, lags = f"/Users/{self.users[0]}", [{"value": self.users[0]}], {}
        pushes = {
            "A deactivation": ((user, "active", False), (user, "active", True)),
            "A removal from a group": ((self.staff, "members", member, "remove"), (self.staff, "members", member)),
        }
        for name, (push, undo) in pushes.items():
            rounds = [self.time_push(other, push, undo) for _ in range(50)]
            lags[name] = [max(times) * 1000 for times in zip(*rounds, strict=True)]
        return lags

    def time_push(self, other, push, undo):
        token = self.sign_in()
        while not other.admits(token):
            time.sleep(0.01)
        task = self.ask_for_approval("managers", token)
        stream = Replica(other.port).rpc("/a2a/rpc", "SubscribeToTask", {"id": task}, token)
        assert stream.readline()
        # So that the push comes at any point between two of the replica's checks.
        time.sleep(random.random())
        assert other.admits(token)
        start = time.perf_counter()
        self.patch(*push)
        while other.admits(token):
            time.sleep(0.01)
        refused = time.perf_counter() - start
        assert b"error" in stream.read()
        ended = time.perf_counter() - start
        self.patch(*undo)
        return refused, ended


def median(work, before=lambda: None):
    times = []
    for _ in range(300):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(command, port):
    addresses = ["--listen", f"127.0.0.1:{port}", "--admin-listen", f"127.0.0.1:{free_port()}"]
    with subprocess.Popen(command + addresses, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(port)
            yield
        finally:
            server.terminate()


def wait_for(port):
    for _ in range(300):
        with contextlib.suppress(ConnectionError):
            Replica(port).call("GET", f"{SCIM}/ServiceProviderConfig")
            return
        time.sleep(0.1)
    raise SystemExit("frontdesk did not start")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frontdesk", help="the program")
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--database-url", help="an empty PostgreSQL database; by default it uses SQLite")
    args = parser.parse_args()
    outside = http.server.HTTPServer(("127.0.0.1", 0), Outside)
    threading.Thread(target=outside.serve_forever, daemon=True).start()
    issuer, port = f"http://127.0.0.1:{outside.server_port}", free_port()
    with tempfile.TemporaryDirectory() as folder:
        file, state = Path(folder, "desk.yaml"), Path(folder, "state")
        file.write_text("\n---\n".join(map(json.dumps, manifests(issuer))))
        command = [args.frontdesk, "serve", "-f", file, "--state-dir", state, "--public-url", f"http://127.0.0.1:{port}"]
        command += ["--database-url", args.database_url] if args.database_url else []
        with serving(command, port):
            desk, results = Desk(port, issuer, state), []
            for people in (10, args.people):
                desk.grow_to(people)
                results.append(desk.measure())
            print(f"| Median, ms | 10 people | {args.people:,} people |\n|---|--:|--:|")
            for name in results[0]:
                print(f"| {name} | {results[0][name]:.2f} | {results[1][name]:.2f} |")
            if args.database_url:
                other = Replica(free_port())
                with serving(command, other.port):
                    print("\n| Longest, ms | Until a call is refused | Until a stream ends |\n|---|--:|--:|")
                    for name, (refused, ended) in desk.measure_lag(other).items():
                        print(f"| {name} | {refused:.0f} | {ended:.0f} |")


if __name__ == "__main__":
    main()
