import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, isAlive, parts, ROOT, Scene, until } from "../support/scene.ts";
import { bash, doing, resultsOf, waiting } from "./support.ts";

const denied = expect.stringContaining("says deny");

test("a project loosens a rule only once trusted, and must be trusted again after a change", async () => {
  const settings = { permission: { bash: { "echo *": "ask" } } };
  await using scene = new Scene(parts({ ROOT: doing(bash("echo ran")) }), { settings });
  const allow = (bash) => scene.write(".coppice/config.json", JSON.stringify({ permission: { bash } }));
  const expectUntrusted = async () => {
    const { stdout, stderr } = await scene.coppice("run", "ROOT");
    expect(stdout).toContain("Not allowed");
    expect(stderr).toContain("coppice trust");
  };
  allow({ "echo *": "allow" });
  await expectUntrusted();
  expect((await scene.coppice("trust")).stdout).toMatch(/echo \*.*Trusted/s);
  expect((await scene.coppice("run", "ROOT")).stdout).toBe("ran\n");

  allow({ "echo *": "allow", "rm *": "allow" });
  await expectUntrusted();
  expect((await scene.coppice("trust")).stdout).toMatch(/rm \*.*Trusted/s);
  expect((await scene.coppice("run", "ROOT")).stdout).toBe("ran\n");
});

test("Claude Code's and OpenCode's denies bind a child in its worktree, under --auto and a blanket allow", async () => {
  const CHILD = doing([
    bash("true && env touch made"),
    call("read", { path: "private/token" }),
    call("write", { path: "locked/new", content: "" }),
    bash("mkdir made"),
    bash("mkdir fine"),
    call("grep", { pattern: "hush" }),
  ]);
  const files = {
    "private/token": "hush",
    ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(./private/**)"] } }),
    "opencode.json": JSON.stringify({ permission: { edit: { "locked/*": "deny" } } }),
  };
  const script = parts({ ROOT: doing(call("agent", { task: "CHILD" })), CHILD });
  await using scene = new Scene(script, { files, settings: { permission: "allow" } });
  const inHome = (path, value) => scene.write(join(scene.env.HOME, path), JSON.stringify(value));
  inHome(".claude/settings.json", { permissions: { deny: ["Bash(touch:*)"] } });
  inHome(".config/opencode/opencode.json", { permission: { bash: { "mkdir *": "deny", "mkdir fine": "allow" } } });
  await scene.run("ROOT", { auto: true });
  const searched = expect.stringMatching(/^No matches.*Left out 1 file/s);
  expect(resultsOf(scene, "CHILD")).toEqual([denied, denied, denied, denied, "(no output)", searched]);
});

function withServer(scene, more) {
  const env = { PID_LOG: join(scene.top, "pids"), TOKEN: "t0ken" };
  const s = { command: process.execPath, args: [join(ROOT, "test/tools/mcp-fixture.ts")], env };
  scene.configure({ mcpServers: { s }, ...more });
  return () => scene.read(env.PID_LOG).trim().split("\n");
}

test("an MCP tool asks by default, and rules allow it or take it away", async () => {
  const script = parts({
    ROOT: doing(call("mcp__s__echo", { text: "hi" }), call("mcp__s__a_b"), call("mcp__s__token")),
  });
  await using scene = new Scene(script);
  withServer(scene, { permission: { mcp__s__a_b: "allow", mcp__s__token: "deny" } });
  const target = await scene.start("ROOT");
  const [{ id, ask }] = await waiting(scene);
  expect(ask).toMatchObject({ tool: "mcp__s__echo", detail: expect.stringContaining('"hi"') });
  await scene.coppice("answer", id, "once");
  await scene.client.call("wait", { target });
  expect(resultsOf(scene, "ROOT")).toEqual(["hi", "a_b", expect.not.stringContaining("t0ken")]);
  expect(scene.requestsOf("ROOT")[0].tools).not.toContain("mcp__s__token");
});

test.each(["SIGTERM", "SIGKILL"])("50 children share one MCP server, which %s of the daemon ends", async (signal) => {
  const script = parts({
    ROOT: doing(Array.from({ length: 50 }, () => call("agent", { task: "CHILD" }))),
    CHILD: doing(call("mcp__s__echo", { text: "hi" })),
  });
  await using scene = new Scene(script);
  const pids = withServer(scene, { limits: { children: 50 } });
  await scene.run("ROOT", { auto: true });
  expect(scene.requestsOf("CHILD").filter(({ results }) => results[0] === "hi")).toHaveLength(50);
  expect(pids().map(isAlive)).toEqual([true]);
  await scene.killDaemon(signal);
  await until(() => !pids().some(isAlive));
});

test("an untrusted project's MCP server is never started", async () => {
  await using scene = new Scene(() => ({ text: "Done." }));
  const started = join(scene.top, "started");
  scene.write(".mcp.json", JSON.stringify({ mcpServers: { s: { command: "touch", args: [started] } } }));
  await scene.run("ROOT", { auto: true });
  expect(existsSync(started)).toBe(false);
});
