import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { Editor } from "./editor.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const done = () => ({ text: "Done." });

const delegating = () =>
  parts({
    ROOT: ({ replies, prompts }) => {
      if (replies === 0) return { text: "Starting. ", calls: [call("agent", { name: "kid", task: "KID" })] };
      return { text: prompts.join().includes("coppice:outcome") ? "Over." : "" };
    },
    KID: [{ calls: [call("write", { path: "kid.txt", content: "x" })] }, done],
  });

test("a session with no prompt leaves no tree", async () => {
  await using scene = new Scene(done);
  await using editor = await Editor.open(scene);

  expect(await editor.agent.request("session/list", {})).toEqual({ sessions: [] });
  await expect(editor.prompt("/undo")).rejects.toThrow("Send a prompt first");
});

test("a load replays the conversation before it answers, and a resume replays none", async () => {
  await using scene = new Scene(delegating());
  await using first = await Editor.open(scene);
  await first.prompt("ROOT");
  expect(first.text()).toMatch(/kid is not merged.*coppice merge/);
  await scene.killDaemon();
  const { sessionId } = first;

  await using loaded = await Editor.open(scene, { sessionId });
  expect([loaded.text("user_message_chunk"), loaded.text()]).toEqual(["ROOT", "Starting. Over."]);
  expect(loaded.calls.map(({ title }) => title)).toEqual(["kid · no report", "kid: finished, no report"]);
  const { sessions } = await loaded.agent.request("session/list", { cwd: scene.project });
  expect(sessions).toMatchObject([{ sessionId, cwd: scene.project, title: "ROOT" }]);

  await using resumed = await Editor.open(scene, { sessionId, method: "session/resume" });
  await resumed.prompt("More");
  expect([resumed.text("user_message_chunk"), resumed.calls]).toEqual(["", []]);
  expect(resumed.text()).toStartWith("Over.");
  await until(() => loaded.text("user_message_chunk") === "ROOTMore");
});

test("a tree that was started elsewhere, and is still at work, is followed to its end", async () => {
  const model = gate();
  await using scene = new Scene(() => model.pass().then(done));
  const sessionId = await scene.start("From the terminal");
  await using editor = await Editor.open(scene, { sessionId });

  model.open();

  await until(() => editor.text() === "Done.");
  expect(editor.text("user_message_chunk")).toBe("From the terminal");
});

test("bad requests are refused with their cause", async () => {
  await using scene = new Scene(done);
  await using editor = await Editor.open(scene);
  await editor.prompt("GO");
  const load = (params) => editor.request("session/load", { cwd: scene.project, mcpServers: [], ...params });

  await expect(load({ sessionId: "a2zzzzz" })).rejects.toMatchObject({ code: -32002 });
  await expect(load({ cwd: "project" })).rejects.toThrow("absolute path");
  await expect(load({ cwd: scene.top })).rejects.toThrow(`belongs to ${scene.project}`);
  await expect(editor.request("session/set_mode", { modeId: "yolo" })).rejects.toThrow("default, plan, auto");
  await expect(editor.prompt({ type: "audio", data: "", mimeType: "audio/wav" })).rejects.toMatchObject({
    code: -32602,
  });
  await expect(scene.start("Twin", { id: editor.sessionId })).rejects.toMatchObject({ code: "name_taken" });
  expect(await editor.prompt("The session is still open")).toBe("end_turn");
});

test("a mode, a model and an effort that are chosen first shape the tree, and later changes are shown", async () => {
  await using scene = new Scene(done);
  scene.settings.providers.fake.models.other = { context: 1000_000 };
  scene.configure();
  await using editor = await Editor.open(scene);

  for (const [configId, value] of Object.entries({ mode: "plan", model: "fake/other", effort: "high" }))
    await editor.request("session/set_config_option", { configId, value });
  await editor.prompt("GO");

  expect(await scene.agent(editor.sessionId)).toMatchObject({ planning: true, model: "fake/other", effort: "high" });
  await scene.client.call("configure", { target: editor.sessionId, planning: false });
  await until(() => editor.of("config_option_update").at(-1).configOptions[0].currentValue === "default");
  expect(editor.of("current_mode_update").at(-1).currentModeId).toBe("default");
});

test("commands are offered and expanded, and attached text is no argument of one", async () => {
  const files = { ".claude/commands/fix.md": "Fix [$ARGUMENTS] now.", ".claude/commands/undo.md": "Mine." };
  const write = { calls: [call("write", { path: "new.txt", content: "x" })] };
  await using scene = new Scene(parts({ Fix: [write, done] }), { files, model: { images: true } });
  await using editor = await Editor.open(scene);
  const path = join(scene.project, "é b.txt");

  const { availableCommands } = await until(() => editor.of("available_commands_update")[0]);
  expect(availableCommands.map(({ name }) => name)).toEqual(expect.arrayContaining(["undo", "fix", "custom:undo"]));
  await editor.prompt(
    "/fix",
    { type: "resource_link", name: "docs", uri: "https://example.com/docs" },
    { type: "resource", resource: { uri: `${pathToFileURL(path)}#L1:2`, text: "Unsaved" } },
    { type: "image", mimeType: "image/png", data: PIXEL },
  );

  const [{ prompts, body }] = scene.model.requests;
  expect(prompts[0]).toContain(
    `Fix [https://example.com/docs ${path}#L1:2] now.\n\nAttached, from ${path}#L1:2:\n\`\`\`\nUnsaved`,
  );
  expect(JSON.stringify(body)).toContain(PIXEL);
  expect(scene.read("new.txt")).toBe("x");
  await editor.prompt("/undo");
  expect(() => scene.read("new.txt")).toThrow("ENOENT");
});

test("the editor's MCP servers work across a restart, and their keys reach neither a command nor the store", async () => {
  const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
      "tools/list": { tools: [{ name: "length", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "Length " + process.env.WORD.length }] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: "Unknown" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  })`;
  const word = ["hush-hush-$", "{HOME}"].join("");
  const mcpServers = [
    { name: "ide", command: Bun.which("node"), args: ["-e", server], env: [{ name: "WORD", value: word }] },
  ];
  const calls = [call("mcp__ide__length"), call("bash", { command: "env" })];
  await using scene = new Scene(({ last }) => (last === "prompt" ? { calls } : done()));
  await using editor = await Editor.open(scene, { mcpServers });
  await editor.request("session/set_mode", { modeId: "auto" });

  await editor.prompt("GO");
  await scene.killDaemon();
  await editor.prompt("Again");

  const results = [`Length ${word.length}`, expect.stringContaining("PATH=")];
  expect(scene.model.requests.at(-1).results).toEqual([...results, ...results]);
  const stored = ["coppice.db", "coppice.db-wal"].map((name) => readFileSync(join(scene.home, name), "latin1"));
  expect(stored.join().includes("hush-hush")).toBe(false);
});

test("a finished run --auto opens in the default mode", async () => {
  await using scene = new Scene(done);
  const { agent } = await scene.run("GO", { auto: true });

  await using editor = await Editor.open(scene, { sessionId: agent.id });

  expect(editor.session.modes.currentModeId).toBe("default");
});

test("with no model, a session opens and its prompt says what to do", async () => {
  await using scene = new Scene(done, { settings: { model: undefined, providers: undefined } });
  await using editor = await Editor.open(scene);

  expect(editor.session.configOptions.map(({ id }) => id)).toEqual(["mode"]);
  await expect(editor.prompt("GO")).rejects.toThrow("coppice login");
});
