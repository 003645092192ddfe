import { expect, test } from "bun:test";
import { join } from "node:path";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { Editor, select, threeLevels } from "./editor.ts";

const ASK_FOR_TOUCH = { settings: { permission: { bash: { "touch *": "ask" } } } };
const touch = { calls: [call("bash", { command: "touch made" })] };
const never = (_, signal) =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve({ outcome: { outcome: "cancelled" } })));

test("a turn streams its thoughts and text once each, with its plan, calls and diffs", async () => {
  const items = [{ text: "Greet", status: "in_progress" }];
  const patch = "*** Begin Patch\n*** Add File: a.txt\n+A\n*** Add File: b.txt\n+B\n*** End Patch";
  const calls = [
    call("todo", { items }),
    call("edit", { path: "README.md", old: "hello", new: "hi" }),
    call("apply_patch", { input: patch }),
    call("bash", { command: "echo '```'; exit 3" }),
    call("agent", { task: "x", type: "missing" }),
  ];
  const last = { text: " All of it is done.", chunks: 5, chunkDelayMs: 20 };
  await using scene = new Scene(parts({ GO: [{ reasoning: "Hm.", text: "First.", calls }, last] }));
  await using editor = await Editor.open(scene);

  expect(await editor.prompt("GO")).toBe("end_turn");

  expect([editor.text("agent_thought_chunk"), editor.text()]).toEqual(["Hm.", "First. All of it is done."]);
  expect(editor.of("user_message_chunk")).toEqual([]);
  expect(editor.of("plan")).toMatchObject([{ entries: [{ content: "Greet", status: "in_progress" }] }]);
  const diff = (name, oldText, newText) => ({ type: "diff", path: join(scene.project, name), oldText, newText });
  expect(editor.calls).toMatchObject([
    { kind: "think", status: "completed" },
    {
      kind: "edit",
      locations: [{ path: join(scene.project, "README.md") }],
      content: [diff("README.md", "hello\n", "hi\n")],
    },
    { kind: "edit", status: "completed", content: [diff("a.txt", null, "A\n"), diff("b.txt", null, "B\n")] },
    { kind: "execute", content: [{ content: { text: expect.stringMatching(/^````\n```\n.*3.*````$/s) } }] },
    { name: "agent", status: "failed" },
  ]);
  expect(editor.of("usage_update").at(-1)).toMatchObject({ size: 200_000, cost: { currency: "USD" } });
});

test("text arrives before its reply ends, and a cancel keeps it and leaves the session usable", async () => {
  await using scene = new Scene((request) =>
    request.prompts.join().includes("Again") ? { text: "Fine." } : { text: "Half of this.", chunks: 4, stall: true },
  );
  await using editor = await Editor.open(scene);

  const turn = editor.prompt("GO");
  await until(() => editor.text().startsWith("Half"));
  await editor.cancel();

  expect(await turn).toBe("cancelled");
  expect(editor.text()).toMatch(/^Half[^H]*Cut off here/);
  expect(await editor.prompt("Again")).toBe("end_turn");
  expect(editor.text()).toEndWith("Fine.");
});

test("a cancel that follows the first prompt at once leaves nothing running", async () => {
  await using scene = new Scene(() => ({ text: "Never.", stall: true }));
  await using editor = await Editor.open(scene);

  const [reason] = await Promise.all([editor.prompt("GO"), editor.cancel()]);

  expect(reason).toBe("cancelled");
  expect((await scene.client.call("list", {})).filter(({ state }) => state !== "stopped")).toEqual([]);
});

test("a grandchild is a live call, and its request, asked once, outlives the daemon", async () => {
  await using scene = new Scene(threeLevels(touch), ASK_FOR_TOUCH);
  const person = gate();
  await using editor = await Editor.open(scene, { permit: () => person.pass().then(() => select("once")) });

  const turn = editor.prompt("ROOT");
  await person.reached;
  await editor.call("lead › worker · needs input", "in_progress");
  await scene.killDaemon();
  person.open();

  expect(await turn).toBe("end_turn");
  expect(scene.read("made")).toBe("");
  expect(editor.permissions).toMatchObject([
    { toolCall: { kind: "execute", title: expect.stringContaining("lead › worker") } },
  ]);
  expect(editor.permissions[0].toolCall.content[0].content.text).toContain("touch made");
  expect(editor.calls.map(({ status }) => status)).toEqual(Array(4).fill("completed"));
  expect(editor.text()).toBe("lead is done.");
});

test("a cancel stops every depth and withdraws its requests, and /continue takes it all up again", async () => {
  await using scene = new Scene(threeLevels(touch), ASK_FOR_TOUCH);
  await using editor = await Editor.open(scene, { permit: never });

  const turn = editor.prompt("ROOT");
  await until(() => editor.permissions.length);
  await editor.cancel();

  expect(await turn).toBe("cancelled");
  expect((await scene.client.call("list", {})).map(({ state }) => state)).toEqual(Array(3).fill("stopped"));
  expect(editor.calls.filter(({ status }) => status === "pending" || status === "in_progress")).toEqual([]);
  expect(await editor.prompt("/continue")).toBe("end_turn");
  expect((await scene.client.call("list", {})).map(({ state }) => state)).toEqual(Array(3).fill("idle"));
});

test.each([
  ["no", select("no")],
  ["an option that was not offered", select("sure")],
  ["no decision", { outcome: { outcome: "cancelled" } }],
])("%s approves nothing", async (name, response) => {
  await using scene = new Scene(parts({ GO: [touch, { text: "Refused." }] }), ASK_FOR_TOUCH);
  await using editor = await Editor.open(scene, { permit: () => response });

  const turn = editor.prompt("GO");
  if (name !== "no") {
    const [, request] = await until(() => /coppice answer (\w+)/.exec(editor.text()));
    await scene.client.call("answer", { request, answer: { kind: "no" } });
  }

  expect(await turn).toBe("end_turn");
  expect(() => scene.read("made")).toThrow("ENOENT");
});

test("an edit is asked for with its diff", async () => {
  const write = { calls: [call("write", { path: "new.txt", content: "x\n" })] };
  await using scene = new Scene(parts({ GO: [write, { text: "Done." }] }), {
    settings: { permission: { edit: "ask" } },
  });
  await using editor = await Editor.open(scene, { permit: () => select("always") });

  await editor.prompt("GO");

  const path = join(scene.project, "new.txt");
  expect(editor.permissions[0].toolCall.content).toEqual([{ type: "diff", path, oldText: null, newText: "x\n" }]);
  expect(scene.read("new.txt")).toBe("x\n");
});

test("a change of mode binds a turn that is under way, both ways", async () => {
  const second = gate();
  const again = () => second.pass().then(() => ({ calls: [call("bash", { command: "touch more" })] }));
  await using scene = new Scene(parts({ GO: [touch, again, { text: "Done." }] }), ASK_FOR_TOUCH);
  const permit = (params, signal) => (editor.permissions.length === 1 ? never(params, signal) : select("no"));
  await using editor = await Editor.open(scene, { permit });

  const turn = editor.prompt("GO");
  await until(() => editor.permissions.length);
  await editor.request("session/set_mode", { modeId: "auto" });
  await second.reached;
  await editor.request("session/set_mode", { modeId: "default" });
  second.open();
  await turn;

  expect(scene.git("status", "--short")).toBe("?? made");
});

const asking = () =>
  parts({
    GO: [
      { calls: [call("question", { question: "Which?", options: ["Red", "Blue"] })] },
      ({ results }) => ({ text: results[0] }),
    ],
  });

test("a question is a form", async () => {
  await using scene = new Scene(asking());
  await using editor = await Editor.open(scene, { elicit: () => ({ action: "accept", content: { answer: "2" } }) });

  await editor.prompt("GO");

  expect(editor.text()).toContain("Blue");
});

test("with no forms, a question ends the turn and the next prompt answers it", async () => {
  await using scene = new Scene(asking());
  await using editor = await Editor.open(scene);

  expect(await editor.prompt("GO")).toBe("end_turn");
  expect(editor.text()).toContain("Which?\n1. Red\n2. Blue");
  await editor.prompt("Green");

  expect(scene.model.requests.at(-1).results).toEqual([expect.stringContaining("Green")]);
  expect(editor.text()).toContain("Green");
});

test("a failed run is an error that names its cause", async () => {
  await using scene = new Scene(() => ({ status: 400, text: "No such luck" }));
  await using editor = await Editor.open(scene);

  await expect(editor.prompt("GO")).rejects.toThrow("No such luck");
});
