// The official client's code flow, with Chromium as the browser. With no CLIENT_ID, the client registers itself.
import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

import { button, doubleTap, launch, signIn, slowDown } from "../browser.mjs";
import { listen } from "./loopback.mjs";

const { FRONTDESK_URL, CLIENT_ID, CLIENT_SECRET, PASSWORD } = process.env;
const callback = await listen((_, response) => response.end("Connected."));
const redirectUrl = `${callback.url}/callback`;
const kept = { client: CLIENT_ID && { client_id: CLIENT_ID, client_secret: CLIENT_SECRET, issuer: FRONTDESK_URL } };
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "Test editor", redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  redirectToAuthorization: (url) => void (kept.url = url),
};
const url = new URL(CLIENT_ID ? `${FRONTDESK_URL}/mcp/` : `${FRONTDESK_URL}/c/hr/mcp`);
const transport = () => new StreamableHTTPClientTransport(url, { authProvider });
const client = () => new Client({ name: "test", version: "1" });

const first = transport();
await assert.rejects(client().connect(first), UnauthorizedError);

const browser = await launch();
try {
  const page = await browser.newPage();
  const complaints = [];
  page.on("console", (message) => message.text().includes("Content Security") && complaints.push(message.text()));
  await page.goto(kept.url.href);
  if (!CLIENT_ID) {
    assert.equal(await page.textContent("h1"), "Connect Test editor?");
    // The page belongs to the browser that it was drawn for, as its cookie shows.
    await page.context().clearCookies();
    await button(page, "Allow").click();
    await page.getByRole("heading", { name: "Start again" }).waitFor();
    await page.goto(kept.url.href);
    await slowDown(page, 400);
    await doubleTap(page, "Allow");
  }
  await signIn(page, "ann@acme.example", PASSWORD);
  await page.waitForURL(`${redirectUrl}?*`);
  await first.finishAuth(new URL(page.url()).searchParams);
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
  callback.server.close();
}

const connected = client();
await connected.connect(transport());
async function say(message) {
  return (await connected.callTool({ name: "send_message", arguments: { message } })).structuredContent.text;
}
assert.equal(await say("hello"), "hello");

const before = kept.tokens.refresh_token;
kept.tokens = { ...kept.tokens, access_token: "expired" };
assert.equal(await say("again"), "again");
assert.notEqual(kept.tokens.refresh_token, before);
await connected.close();
