// Agents that Coppice's own loop does not drive, tools that are not its own, and every wire format.
import { expect } from "bun:test";
import { join } from "node:path";
import { moves, Stage } from "../acp/stage.ts";
import { connect } from "../guests/support.ts";
import { call, parts, ROOT, Scene } from "../support/scene.ts";
import { bash, browserSuite, doing, hello } from "./suite.ts";

const { test, open } = await browserSuite();

test("an ACP worker's request is answered, and its work is shown", async () => {
  await using stage = new Stage(moves({ run: "echo made > made.txt" }, { text: "I made it." }));
  await using hub = await open(stage, await stage.start("GO", { type: "worker" }));

  await hub.page.locator(".request pre", { hasText: "echo made > made.txt" }).waitFor();
  await hub.press("Allow once");

  await hub.stands("done");
  await hub.transcript.getByText("I made it.").waitFor();
  expect(await hub.transcript.locator(".call summary").textContent()).toContain("echo made");
  expect(stage.read("made.txt")).toBe("made\n");
});

test("a guest's tree is shown, its child's request is answered, and mail to the guest waits for it", async () => {
  await using scene = new Scene(parts({ WORK: [bash("touch made"), hello] }), {
    settings: { permission: { bash: "ask" } },
  });
  await using guest = await connect(scene);
  await guest.call("agent", { task: "WORK", name: "worker", isolation: "none" });
  await using hub = await open(scene, (await scene.agent("worker")).root);
  const unread = hub.transcript.locator(".unread");

  await hub.transcript.getByText("This conversation is in Editor").waitFor();
  await hub.press("Allow once");
  await unread.getByText("when its own program next asks").waitFor();

  expect(await guest.call("agent_wait")).toContain("Hello.");
  await unread.waitFor({ state: "detached" });
  await hub.transcript.getByText("finished, no report").waitFor();
  expect(scene.read("made")).toBe("");
});

test("an MCP tool's request shows its input, and its result follows", async () => {
  const mcpServers = { s: { command: process.execPath, args: [join(ROOT, "test/tools/mcp-fixture.ts")] } };
  await using scene = new Scene(parts({ ROOT: [doing(call("mcp__s__echo", { text: "<b>hi</b>" })), hello] }));
  mcpServers.s.env = { PID_LOG: join(scene.top, "pids") };
  scene.configure({ mcpServers });
  await using hub = await open(scene, await scene.start("ROOT"));

  expect(await hub.page.locator(".request").textContent()).toMatch(/mcp__s__echo.*<b>hi<\/b>/s);
  await hub.press("Always in this tree");

  await hub.stands("done");
  await hub.transcript.locator("summary").click();
  expect(await hub.transcript.locator(".call pre").last().textContent()).toContain("<b>hi</b>");
});

test.each(["openai-chat", "openai-responses", "anthropic"])("usage and cost add up over %s", async (api) => {
  const usage = { input: 20_000, output: 5000, cacheRead: 60_000, cacheWrite: 0 };
  const price = { input: 10, output: 20, cacheRead: 1, cacheWrite: 10 };
  await using scene = new Scene(() => ({ text: "Done.", usage }), { api, model: { price } });
  const { agent } = await scene.run("ROOT");
  await using hub = await open(scene, agent.id);

  await hub.tab("Cost");

  await hub.page.getByText("Whole tree").waitFor();
  expect(await hub.page.locator("tbody td").allTextContents()).toEqual(["$0.36", "$0.36", "20k", "60k", "5.0k", "75%"]);
  expect(await hub.page.locator(".facts").textContent()).toContain("$0.36 · 85k tokens · 75% cached");
});
