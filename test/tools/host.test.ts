// What a host on another machine depends on.
import { afterAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { judge } from "../../src/permissions/judge.ts";
import { bash } from "../../src/tools/bash.ts";
import { edit } from "../../src/tools/edit.ts";
import { glob } from "../../src/tools/glob.ts";
import { grep } from "../../src/tools/grep.ts";
import { read } from "../../src/tools/read.ts";
import { write } from "../../src/tools/write.ts";
import { site } from "../permissions/site.ts";
import { ROOT } from "../support/scene.ts";

const { agent, remove } = site();
afterAll(remove);

/** Passes requests and answers through JSON, and notes each trip. A host's sandbox status needs none. */
function overWire(host, trips) {
  const copy = (value) => JSON.parse(JSON.stringify(value));
  const forward = (name) => async (request, signal) => {
    trips.push(name);
    return copy(await host[name](copy(request), signal));
  };
  return new Proxy({}, { get: (_, name) => (name === "sandboxStatus" ? () => host.sandboxStatus() : forward(name)) });
}

test.each([
  [read, { path: "notes.txt" }, "1\tnotes", "resolvePaths read"],
  [write, { path: "new", content: "a" }, "Created new", "resolvePaths change"],
  [edit, { path: "notes.txt", old: "notes", new: "notes too" }, "Edited notes.txt", "resolvePaths change"],
  [glob, { pattern: "*.ts" }, "src/app.ts", "resolvePaths listFiles"],
  [grep, { pattern: "notes" }, "notes.txt:1:notes", "resolvePaths listFiles resolvePaths search"],
  [bash, { command: "cat notes.txt src/app.ts; ls src" }, "app.ts", "resolvePaths run"],
  [bash, { command: "echo hello" }, "hello", "run"],
])("a call is judged and run in few trips of plain data (%#)", async (tool, input, text, expected) => {
  const trips = [];
  const child = agent("child", { isMounted: false });
  const context = { ...child, host: overWire(child.host, trips) };
  expect(await judge(await tool.access(input, context), context)).toEqual({ action: "allow" });
  expect((await tool.run(input, context)).text).toContain(text);
  expect(trips.join(" ")).toBe(expected);
});

test("tools and permissions reach files and processes only through the host", () => {
  const direct =
    /"node:(fs|child_process)|host\/local\/|Bun\.(file|write|spawn|which)|\b(entryAt|targetAt|textAt|statIfAny|readImage)\b/;
  // The user's MCP servers run on the user's machine, wherever the agent works. What must be guarded is found there too,
  // in the user's folder and in the local record of a worktree, where the user's own programs would meet it.
  const onUsersMachine = /^src\/(tools\/(mcp|guard)\/|permissions\/(survey|sensitive-files|secret-values)\.ts$)/;
  const files = [...new Bun.Glob("src/{tools,permissions}/**/*.ts").scanSync(ROOT)].filter(
    (file) => !onUsersMachine.test(file),
  );
  expect(files).toContain("src/tools/read.ts");
  expect(files.filter((file) => direct.test(readFileSync(`${ROOT}/${file}`, "utf8")))).toEqual([]);
});
