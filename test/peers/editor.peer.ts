// `coppice acp` under acpx, a headless ACP client with its own copy of the protocol's library.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { threeLevels } from "../editor/editor.ts";
import { call, gate, isAlive, LAUNCHER, Scene, until } from "../support/scene.ts";

const ACPX = join(import.meta.dir, "node_modules/acpx/dist/cli.js");
const ASK_FOR_TOUCH = { settings: { permission: { bash: { "touch *": "ask" } } } };
const touch = { calls: [call("bash", { command: "touch made" })] };

/** Resolves with every message that passed between the two. */
async function acpx(scene, ...args) {
  const argv = ["node", ACPX, "--agent", `'${LAUNCHER}' acp`, "--format", "json", "--ttl", "0.1", ...args];
  const child = Bun.spawn(argv, { cwd: scene.project, env: scene.env, stderr: "pipe" });
  scene.processes.push(child);
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  const messages = stdout.trim().split("\n").filter(Boolean).map(JSON.parse);
  const chunks = messages.filter(({ params }) => params?.update?.sessionUpdate === "agent_message_chunk");
  return { code, stderr, messages, text: chunks.map(({ params }) => params.update.content.text).join("") };
}

test("it delegates, approves a grandchild's request, and goes on through two kills of the daemon", async () => {
  const midway = gate();
  const last = () => midway.pass().then(() => ({ text: "Did it." }));
  await using scene = new Scene(threeLevels(touch, last), ASK_FOR_TOUCH);
  expect(await acpx(scene, "sessions", "new")).toMatchObject({ code: 0 });

  const turn = acpx(scene, "--approve-all", "prompt", "ROOT");
  await midway.reached;
  await scene.killDaemon();
  midway.open();

  const first = await turn;
  expect(first).toMatchObject({ code: 0, text: "lead is done." });
  expect(first.messages.filter(({ method }) => method === "session/request_permission")).toMatchObject([
    { params: { toolCall: { title: expect.stringContaining("lead › worker") } } },
  ]);
  expect(scene.read("made")).toBe("");

  // It keeps its agent in a background process for a moment. The next prompt must meet a new one.
  const ownerHasLeft = async () => {
    const [{ pid }] = (await acpx(scene, "status")).messages;
    return !pid || !isAlive(pid);
  };
  await until(ownerHasLeft);
  await scene.killDaemon();
  const second = await acpx(scene, "prompt", "And again");
  await until(ownerHasLeft);

  expect(second).toMatchObject({ code: 0, text: "lead is done." });
  expect(second.messages.map(({ method }) => method)).toContain("session/resume");
  expect(await scene.client.call("trees", {})).toHaveLength(1);
  expect(scene.requestsOf("ROOT").at(-1).prompts.at(-1)).toContain("And again");
});

test("its refusal reaches the grandchild", async () => {
  await using scene = new Scene(threeLevels(touch), ASK_FOR_TOUCH);

  expect(await acpx(scene, "--deny-all", "exec", "ROOT")).toMatchObject({ text: "lead is done." });

  expect(() => scene.read("made")).toThrow("ENOENT");
  expect(scene.requestsOf("WORK").at(-1).results).toEqual([expect.stringContaining("The user said no")]);
});
