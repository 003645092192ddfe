// The hub shows what the record holds: nothing lost, doubled or out of date.
import { expect } from "bun:test";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { browserSuite, child, doing, hello, stalls, startWorkflow } from "./suite.ts";

const { test, open } = await browserSuite();

test("mail that waits is shown after a reload and by `show`, with what will become of it", async () => {
  await using scene = new Scene(() => stalls);
  const root = await scene.start("ROOT");
  await using hub = await open(scene, root);
  const unread = hub.transcript.locator(".unread", { hasText: "Use tabs." });
  await hub.transcript.getByText("Halfway").waitFor();

  await hub.box("Message").fill("Use tabs.");
  await hub.press("Send");
  await unread.waitFor();
  await hub.page.reload();

  await unread.getByText("It reads this at its next step").waitFor();
  expect((await scene.coppice("show", root)).stdout).toContain("> Use tabs.\nNot read yet.");
  await scene.client.call("stop", { target: root });
  await unread.getByText("It reads this if it is resumed").waitFor();
});

test("a message whose answer was lost goes once, though it is sent again after a crash and a reload", async () => {
  await using scene = new Scene(hello);
  const { agent } = await scene.run("ROOT");
  await using hub = await open(scene, agent.id);
  const { page } = hub;
  await hub.stands("done");
  await page.evaluate(() => {
    const real = window.fetch;
    window.fetch = (path, init) =>
      real(path, init).then((answer) => (path === "/api/send" ? Promise.reject() : answer));
  });

  await hub.box("Message").fill("Only once.");
  await hub.press("Send");
  await page.getByText("cannot be reached").waitFor();
  await scene.killDaemon();
  await page.getByText("Lost the daemon").waitFor();
  await scene.client.call("wait", { target: agent.id });
  await page.getByText("cannot be reached").waitFor({ state: "detached" });
  await page.reload();
  expect(await hub.box("Message").inputValue()).toBe("Only once.");
  await hub.box("Message").press("Enter");
  await until(async () => (await hub.box("Message").inputValue()) === "");
  await hub.box("Message").fill("Only once.");
  await hub.box("Message").press("Enter");

  await hub.transcript.getByText("Hello.").nth(2).waitFor();
  expect(await hub.transcript.locator(".user").allTextContents()).toEqual(["ROOT", "Only once.", "Only once."]);
});

/** Has the daemon seem to refuse the first stream, and the first call, of each of these operations. */
function refuseOnce(names) {
  const error = { code: "disk_full", message: "Refused on purpose." };
  const isRefused = (url) => {
    const at = names.indexOf(url.split("/").at(-1));
    return at >= 0 && names.splice(at, 1);
  };
  const [realFetch, { send }] = [window.fetch, WebSocket.prototype];
  window.fetch = async (path, init) =>
    isRefused(path) ? Response.json({ error }, { status: 507 }) : realFetch(path, init);
  WebSocket.prototype.send = function (data) {
    if (isRefused(this.url)) this.onmessage({ data: JSON.stringify({ error }) });
    else send.call(this, data);
  };
}

test("a page that the daemon refuses for a while shows why, and then comes by itself", async () => {
  await using scene = new Scene(hello);
  await scene.run("ROOT", { name: "root" });
  await using hub = await open(scene, "root");
  await hub.stands("done");
  await hub.page.addInitScript(refuseOnce, ["watch", "follow"]);

  await hub.page.reload();

  await hub.page.getByText("Refused on purpose.").waitFor();
  await hub.transcript.getByText("Hello.").waitFor();
  expect(await hub.page.getByText(/Refused on purpose|Lost the daemon/).count()).toBe(0);

  await hub.page.addInitScript(refuseOnce, ["agent"]);
  await hub.go("/agents/root");
  await hub.transcript.getByText("Hello.").waitFor();
});

test("an interrupt keeps the half-written reply, and leaves a trace while a child runs", async () => {
  await using scene = new Scene(parts({ ROOT: [doing(child("kid", { type: "explore" })), stalls], KID: [stalls] }));
  const root = await scene.start("ROOT");
  await using hub = await open(scene, root);
  await hub.transcript.getByText("Halfway").waitFor();

  await hub.press("Interrupt");
  await hub.stands("waiting");
  await hub.page.reload();

  await hub.transcript.getByText("Interrupted. What it started goes on.").waitFor();
  expect(await hub.transcript.locator(".is-text").allTextContents()).toEqual([
    expect.stringMatching(/^Halfway.*Cut off here\.$/),
  ]);
  await scene.client.call("send", { to: root, text: "Go on." });
  await until(() => scene.requestsOf("ROOT").length === 3);
  expect(JSON.stringify(scene.requestsOf("ROOT")[2].body)).not.toContain("Halfway");
});

test("settings keep what is ignored apart from what is in force, and follow a change of trust", async () => {
  await using scene = new Scene(hello);
  const own = {
    model: "own/m",
    providers: { own: scene.settings.providers.fake },
    permission: { bash: { "rm *": "allow" } },
  };
  scene.write(".coppice/config.json", JSON.stringify(own));
  scene.configure({ model: undefined });
  await using hub = await open(scene);
  const rows = (name) => hub.page.getByRole("region", { name }).locator(".setting");
  await hub.page.getByRole("link", { name: "Settings" }).click();

  await rows("general").getByText("fake/m").waitFor();
  expect(await rows("general").first().textContent()).toBe("modelfake/mdefault");
  expect((await rows("Ignored").allTextContents()).join()).toMatch(/modelown\/m.*"rm \*"allow/);
  expect(await rows("permission").count()).toBe(0);

  await scene.client.call("trust", { hash: (await scene.client.call("trustWanted", {})).hash });
  await rows("permission").getByText("allow").waitFor();
  await rows("general").getByText("own/m").waitFor();
  expect(await rows("Ignored").count()).toBe(0);
});

test("time with no daemon is on no timer and no bar", async () => {
  await using scene = new Scene(() => stalls);
  const root = await scene.start("ROOT");
  await using hub = await open(scene, root);
  const { page } = hub;
  await hub.transcript.getByText("Halfway").waitFor();
  await hub.tab("Timeline");
  await page.locator(".span.is-running").waitFor();
  const killedAt = Date.now();
  await scene.killDaemon();
  await page.getByText("Lost the daemon").waitFor();
  const timer = await page.locator(".facts").textContent();

  await page.evaluate(() => {
    const real = Date.now;
    Date.now = () => real() + 3_600_000;
  });
  await hub.tab("Cost");
  await page.getByText("Whole tree").waitFor();
  expect(await page.locator(".facts").textContent()).toBe(timer);

  const events = await scene.client.call("timeline", { target: root });
  expect(events.find(({ body }) => body.type === "restart").body.aliveAt).toBeLessThan(killedAt);
  // The token is stored again only once the page has found the new daemon.
  await page.getByText("Lost the daemon").waitFor({ state: "detached" });
  await hub.go(`/agents/${root}/timeline`);
  await page.locator(".pause", { hasText: "Nothing ran" }).waitFor();
});

test("the lack of a model is said only while it lasts", async () => {
  await using scene = new Scene(hello);
  const working = { ...scene.settings };
  scene.configure({ model: undefined, providers: {} });
  await using hub = await open(scene);
  const complaints = hub.page.getByText("No model is set up");
  await hub.page.getByRole("link", { name: "Start a task" }).click();
  await hub.page.getByRole("textbox", { name: "Task" }).fill("Go");
  await hub.press("Start");
  await complaints.nth(1).waitFor();

  scene.configure(working);

  await until(async () => (await complaints.count()) === 0);
  await hub.press("Start");
  await hub.stands("done");
});

test("a tree shows what is left in it, and the filter finds it by state and project among any number", async () => {
  const report = doing(call("agent_report", { verdict: "FAIL", summary: "No.", evidence: "None." }));
  const script = parts({
    ROOT: [doing(child("kid")), hello],
    KID: [doing(call("write", { path: "new.txt", content: "x" })), report],
    ASKER: [doing(call("question", { question: "Which?" }))],
    FILLER: hello,
  });
  await using scene = new Scene(script);
  await scene.run("ROOT");
  scene.write(`${scene.top}/Café/file`, "");
  await scene.start("ASKER", { folder: `${scene.top}/Café` });
  await Promise.all(Array.from({ length: 100 }, () => scene.run("FILLER")));
  await using hub = await open(scene);
  const rows = hub.page.locator("a.row");
  const finds = async (query, row) => {
    await hub.box("Filter trees").fill(query);
    await until(async () => row.test((await rows.allTextContents()).join()) && (await rows.count()) === 1);
  };
  await hub.button("Show older trees").waitFor();
  expect(await rows.count()).toBe(100);

  await finds("failed", /^ROOT.*1 failed, 1 unmerged/);
  await finds("needs input", /^ASKER/);
  await finds("project root", /^ROOT/);
  await finds("cafe", /^ASKER/);
  await hub.page.keyboard.press("Escape");
  expect([await hub.box("Filter trees").inputValue(), await rows.count()]).toEqual(["cafe", 1]);
});

test("a paused workflow says so, takes a checkpoint's answer after a restart, and logs it", async () => {
  await using scene = new Scene(hello);
  const body = `log("Plan:\\n  first\\n  second"); const go = await checkpoint("Ship it?"); await agent("NEXT"); return { go, list: [1] };`;
  const id = await startWorkflow(scene, body);
  await using hub = await open(scene, id);
  const { page } = hub;
  await hub.stands("needs input");
  await hub.press("Pause");
  await hub.button("Resume").waitFor();
  await scene.killDaemon();
  await page.getByText("Lost the daemon").waitFor();
  await scene.agent(id, ({ activity }) => activity === "paused");
  await page.getByText("Lost the daemon").waitFor({ state: "detached" });

  await hub.box("Your answer").fill("Yes, today");
  await hub.box("Your answer").press("Enter");
  await page.locator(".row", { hasText: "Ship it?" }).getByText("done").waitFor();
  await hub.stands("paused");
  expect(await page.locator(":is(.heading, .view) button").allTextContents()).toEqual(["Resume", "Stop", "Close"]);
  expect(scene.model.requests).toEqual([]);
  await hub.press("Resume");

  await hub.stands("done");
  const value = JSON.stringify({ go: "Yes, today", list: [1] }, null, 2);
  expect(await page.locator(".sheet > pre").textContent()).toBe(value);
  await hub.tab("Log");
  await hub.transcript.getByText("Result").waitFor();
  expect(await hub.transcript.locator("pre").allTextContents()).toEqual(["  first\n  second", value]);
  const lines = await hub.transcript.locator("header").allTextContents();
  expect(lines.filter((line) => line.includes("Ship it?"))).toEqual([
    "Checkpoint: Ship it?",
    'Answer to "Ship it?": Yes, today',
  ]);
});

test("a workflow that finished with a failed step can be resumed, which runs only that step", async () => {
  let isBroken = true;
  await using scene = new Scene(parts({ GOOD: hello, BAD: () => (isBroken ? { status: 400, text: "No." } : hello()) }));
  const id = await startWorkflow(scene, `return [await agent("GOOD"), await agent("BAD")];`);
  await using hub = await open(scene, id);
  await hub.stands("steps failed");

  isBroken = false;
  await hub.press("Resume");

  await hub.stands("done");
  expect(scene.requestsOf("GOOD")).toHaveLength(1);
  expect(await hub.button("Resume").count()).toBe(0);
});

test("an unpriced child leaves the known cost, and a cause is not shown as the child's words", async () => {
  const held = gate();
  const usage = (input) => ({ input, output: 0, cacheRead: 0, cacheWrite: 0 });
  const script = parts({
    ROOT: [
      { ...doing(child("kid", { type: "explore", model: "fake/free" })), usage: usage(999_000) },
      { ...hello(), usage: usage(1) },
    ],
    KID: [{ text: "Looking.", ...doing(call("glob", { pattern: "*" })), usage: usage(900) }, () => held.pass()],
  });
  await using scene = new Scene(script, { model: { context: 5_000_000, price: { input: 5.535, output: 0 } } });
  scene.settings.providers.fake.models.free = { context: 100_000 };
  scene.configure({});
  const root = await scene.start("ROOT");
  await held.reached;
  await scene.client.call("stop", { target: "kid" });
  await using hub = await open(scene, root);

  await hub.page.locator(".facts", { hasText: /at least \$5\.53 · 1\.0M tokens/ }).waitFor();
  expect(await hub.page.locator(".panel footer").textContent()).toContain("$5.53+");
  const outcome = hub.transcript.getByRole("article").filter({ hasText: "kid: stopped" });
  expect(await outcome.textContent()).toMatch(/Stopped by the user\.What it saysLooking\.What Coppice saw/);
});
