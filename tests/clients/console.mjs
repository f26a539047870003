// Drives the console as its admin. Usage: console.mjs URL PASSWORD HOSTILE_TEXT
import assert from "node:assert/strict";
import { launch, signIn } from "./browser.mjs";

const [url, password, hostile] = process.argv.slice(2);
const browser = await launch();
const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
const page = await context.newPage();

// A script or style that the policy blocks is reported as a console error, so an injection can't hide behind it.
const faults = [];
page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));

const go = (name, role = "link") =>
  Promise.all([page.waitForEvent("load"), page.getByRole(role, { name, exact: true }).first().click()]);
const enter = async (label, text) => {
  await page.getByLabel(label).fill(text);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
};

/** The page shows the hostile text at least this many times, as text, and fits a phone. */
async function staysText(times) {
  const shown = (await page.locator("main").textContent()).split(hostile).length - 1;
  assert.ok(shown >= times, `${page.url()} shows it ${shown} times`);
  assert.equal(await page.locator("img, #owned, main script, [href^='javascript']").count(), 0, page.url());
  await page.setViewportSize({ width: 375, height: 700 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} overflows`);
  await page.setViewportSize({ width: 1280, height: 800 });
  assert.deepEqual(faults, []);
}

try {
  await page.goto(`${url}/console`);
  await staysText(1);
  await go(hostile);
  await signIn(page, "meg@acme.example", password);
  await staysText(0);
  assert.ok((await page.title()).endsWith(hostile));

  await page.keyboard.press("Tab");
  assert.equal(await page.locator(":focus").textContent(), "Skip to the content");
  await go("Connect");
  await staysText(1);
  await page.getByRole("button", { name: "Copy MCP URL" }).press("Enter");
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${url}/mcp/`);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);

  await go("Agents");
  await staysText(4);

  await go("Approvals");
  await staysText(1);
  await page.getByLabel("Comment").fill(hostile);
  await go("Approve", "button");
  await staysText(3);
  await go("Back to your approvals");
  await go("Closed");
  await staysText(2);

  await go("API keys");
  await staysText(1);

  await go("Runs");
  await staysText(1);
  await Promise.all([page.waitForEvent("load"), page.locator("tr", { hasText: "failed" }).getByRole("link").click()]);
  await staysText(2);
  await go("Runs");
  await enter("Reference", hostile);
  assert.equal(await page.getByLabel("Reference").inputValue(), hostile);
  await staysText(0);
  await enter("Reference", "EXE000001");
  assert.match(await page.locator(".timeline").textContent(), /signoff/);
  await staysText(3);

  await go("Audit log");
  await staysText(1);
  await page.getByLabel("Action").selectOption("approval.approved");
  await enter("Caller", hostile);
  assert.equal(await page.locator("tbody tr").count(), 1);
  assert.ok(await page.locator("table").evaluate((table) => table.offsetWidth <= table.parentElement.clientWidth));
  await staysText(1);

  await go("Usage");
  await staysText(1);
  assert.equal(await page.locator(".totals dd").first().textContent(), "2");
  assert.ok((await page.locator(".chart .all").last().boundingBox()).height > 100);

  await go("Playground");
  await staysText(1);
  await enter("Message", hostile);
  await page.getByText("You said:").waitFor();
  await page.locator(".working").waitFor({ state: "detached" });
  await staysText(1);

  await enter("Message", "stream long");
  await page.locator("[data-answer]", { hasText: "Half" }).waitFor();
  assert.ok(await page.getByLabel("Message").evaluate((field) => field.getBoundingClientRect().top < innerHeight));
  console.log("the first half arrived");
  await page.locator(".bubble:not(.working)", { hasText: "Half done" }).waitFor();
  await page.waitForLoadState();

  await enter("Message", "ask");
  await page.locator(".bubble:not(.working)", { hasText: "Which one?" }).waitFor();
  await go("Cancel the request", "button");
  await page.getByText("Canceled.").waitFor();

  const table = `|${"Heading|".repeat(7)}\n|${"-|".repeat(7)}\n|${"250.00|".repeat(7)}`;
  await enter("Message", JSON.stringify({ text: table }));
  await page.setViewportSize({ width: 390, height: 700 });
  assert.ok((await page.locator("td").first().boundingBox()).height < 50, "a figure is broken over lines");
  assert.ok(await page.locator("table").evaluate((shown) => shown.scrollWidth > shown.clientWidth));

  await go("Your requests");
  await staysText(0);

  await go("Sign out", "button");
  await page.goto(`${url}/c/hr/console/runs`);
  await page.locator("[name=password]").waitFor();
} finally {
  await browser.close();
}
