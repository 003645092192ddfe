// What lives outside this repository and points into it: scripts that import the client, and the paths that
// `coppice setup` has written into other tools' settings. They are spelled out here so that a move fails a test.
import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../guests/support.ts";
import { ROOT, Scene } from "../support/scene.ts";

/** Runs a module in a project that has the package at `path` installed as `name`, and gives the JSON that it prints. */
async function runWith(scene, runtime, { name, path }, source) {
  mkdirSync(join(scene.project, "node_modules"));
  symlinkSync(path, join(scene.project, "node_modules", name));
  scene.write("script.mjs", source);
  const child = Bun.spawn([runtime, "script.mjs"], { cwd: scene.project, env: scene.env, stderr: "pipe" });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  expect([code, stderr]).toEqual([0, ""]);
  return JSON.parse(stdout);
}

test.each([
  ["Node", "node"],
  ["Bun", process.execPath],
])("a script on %s imports the client, which starts the daemon", async (_, runtime) => {
  await using scene = new Scene(() => ({ text: "Hello." }));
  const source = `
    import { Client, Refusal } from "coppice";
    const client = new Client({ folder: process.cwd() });
    const { agent } = await client.call("start", { prompt: "Say hello", auto: true });
    let state;
    for await (const { agents } of client.stream("watch", { target: agent.id, untilQuiet: true })) {
      state = agents[0]?.state ?? state;
    }
    const { outcome } = await client.call("wait", { target: agent.id });
    const error = await client.call("stop", { target: "nobody" }).catch((error) => error);
    console.log(JSON.stringify([state, outcome.text, error instanceof Refusal]));
    client.close();`;
  expect(await runWith(scene, runtime, { name: "coppice", path: ROOT }, source)).toEqual(["idle", "Hello.", true]);
});

test.each([
  ["Claude Code", []],
  ["Codex", ["--wait", "600"]],
])("the MCP server that %s was given starts agents", async (_, args) => {
  await using scene = new Scene(() => ({ text: "Hello." }));
  await using guest = await connect(scene, { launcher: [join(ROOT, "bin/coppice")], args });
  await guest.call("agent", { task: "Say hello", isolation: "none" });
  expect(await guest.call("agent_wait")).toContain("Hello.");
});

test("the folder that OpenCode was given has both halves of the plugin, for both generations", async () => {
  await using scene = new Scene(() => ({ status: 400 }));
  // OpenCode provides these two modules to its plugins.
  const source = `
    const names = "createElement insert setProp createSignal createEffect createMemo onCleanup untrack".split(" ");
    const exports = Object.fromEntries(names.map((name) => [name, () => undefined]));
    for (const name of ["solid-js", "@opentui/solid"]) {
      Bun.plugin({ setup: (build) => void build.module(name, () => ({ loader: "object", exports })) });
    }
    const halves = [await import("plugin/server"), await import("plugin/tui")];
    console.log(JSON.stringify(halves, (_, value) => (typeof value === "function" ? "function" : value)));`;
  expect(await runWith(scene, process.execPath, { name: "plugin", path: join(ROOT, "src/opencode") }, source)).toEqual([
    { default: { id: "coppice", server: "function", setup: "function" } },
    { default: { id: "coppice", tui: "function", setup: "function" } },
  ]);
});
