import { expect, test } from "bun:test";
import { lstatSync, readdirSync, readFileSync, statSync, watch } from "node:fs";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { substitute } from "../../src/host/local/files/substitute.ts";
import { edit } from "../../src/tools/edit.ts";
import { write } from "../../src/tools/write.ts";
import { refusal, workbench } from "./workbench.ts";

test("an edit keeps mixed line ends, the BOM and the mode", async () => {
  using bench = workbench({ a: "\ufeffone\r\ntwo\nthree\r\nfour" });
  bench.sh("chmod 751 a");
  await bench.run(edit, { path: "a", old: "one\ntwo\nthree\n", new: "zero\none\ntwo\n$& three\n" });
  await bench.run(edit, { path: "a", old: "four", new: "four\nfive" });
  expect(bench.get("a")).toBe("\ufeffzero\r\none\r\ntwo\n$& three\r\nfour\r\nfive");
  expect(statSync(bench.path("a")).mode & 0o777).toBe(0o751);
});

test("replacing all agrees with replaceAll, under either line end", () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n"), minLength, maxLength: 3 });
  const property = fc.property(text(0), text(1), text(0), text(0), (before, old, replacement, after) => {
    fc.pre(old !== replacement);
    const file = `${before}${old}\n${after}${old}`;
    for (const end of ["\n", "\r\n"]) {
      const { content } = substitute(file.replaceAll("\n", end), { old, new: replacement, all: true });
      expect(content).toBe(file.replaceAll(old, replacement).replaceAll("\n", end));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ["\tif (ready) {\n\t\tgo();", "  if (ready) {\n    go();", "whitespace"],
  ["cafe\u0301", "café", "accents"],
  ["say(“hi”)", 'say("hi")', "quotes"],
  ["one\ntwo", "1\tone\n2\ttwo", "line numbers"],
  ["x\nconst total = sum(items);", "const total = sum(values);", "nearest text is:\n2\tconst total = sum(items);"],
  ["a\nb\na\n", "a", "2 matches, at lines 1, 3"],
  ["aaa", "aa", "2 matches"],
  ["a", "", "empty"],
  [Buffer.from("caf\xe9 x", "latin1"), "x", "not UTF-8"],
  [Buffer.from("x", "utf16le"), "x", "not UTF-8"],
])("a miss changes nothing and is explained (%#)", async (content, old, explanation) => {
  using bench = workbench({ a: content });
  expect((await refusal(bench.run(edit, { path: "a", old, new: "new" }))).message).toContain(explanation);
  expect(readFileSync(bench.path("a"))).toEqual(Buffer.from(content));
});

test("the preview is the diff, changes nothing, and applies", async () => {
  const numbered = (word) => Array.from({ length: 700 }, (_, n) => `${word} ${n}`).join("\n");
  using bench = workbench();
  let before = "";
  for (const content of ["one\ntwo\n", "one\n2\n", numbered("a"), numbered("b"), ""]) {
    const input = { path: "new/a", content };
    const preview = await write.preview(input, bench.context);
    if (before === "") expect(readdirSync(bench.root)).toEqual([]);
    else expect(bench.get("new/a")).toBe(before);
    expect((await bench.run(write, input)).diff).toBe(preview);
    expect(applyPatch(before, preview)).toBe(content);
    before = content;
  }
  expect(await edit.preview({ path: "new/a", old: "x", new: "y" }, bench.context)).toContain("not found");
});

test("a symlink is written through and a hard link is not", async () => {
  using bench = workbench({ real: "old", shared: "old" });
  bench.sh("ln -s real link; ln -s later/file dangling; ln shared hard; mkfifo pipe");
  await bench.run(edit, { path: "link", old: "old", new: "new" });
  for (const path of ["dangling", "hard"]) await bench.run(write, { path, content: "new" });
  expect(["real", "later/file", "hard", "shared"].map(bench.get)).toEqual(["new", "new", "new", "old"]);
  expect(lstatSync(bench.path("link")).isSymbolicLink()).toBe(true);
  for (const path of ["pipe", "later", "folder/"]) {
    expect((await refusal(bench.run(write, { path, content: "" }))).code).toBe("not_a_file");
  }
});

test("edits of one file at once all land, under any of its names", async () => {
  const numbers = Array.from({ length: 20 }, (_, n) => n);
  using bench = workbench({ a: numbers.map((n) => `<${n}>`).join("") });
  bench.sh("ln -s a b");
  await Promise.all(numbers.map((n) => bench.run(edit, { path: n % 2 ? "a" : "b", old: `<${n}>`, new: `[${n}]` })));
  expect(bench.get("a")).toBe(numbers.map((n) => `[${n}]`).join(""));
  expect(readdirSync(bench.root).sort()).toEqual(["a", "b"]);
});

test("kill -9 during a write leaves the old or the new content", async () => {
  using bench = workbench({ a: "old" });
  const script = `
    const { write } = await import(${JSON.stringify(Bun.resolveSync("../../src/tools/write.ts", import.meta.dir))});
    const { LocalHost } = await import(${JSON.stringify(Bun.resolveSync("../../src/host/local/host.ts", import.meta.dir))});
    const context = { ...${JSON.stringify(bench.context)}, host: new LocalHost(), signal: new AbortController().signal };
    await write.run({ path: "a", content: "x".repeat(30e6) }, context);`;
  const watcher = watch(bench.root, () => writer.kill("SIGKILL"));
  const writer = Bun.spawn([process.execPath, "-e", script], { cwd: bench.home, env: bench.context.env });
  await writer.exited;
  watcher.close();
  expect([3, 30e6]).toContain(bench.get("a").length);
  expect(writer.signalCode === "SIGKILL" || writer.exitCode === 0).toBe(true);
});

test("a write that is tried again clears the draft that a crash left", async () => {
  using bench = workbench();
  const draft = Promise.withResolvers();
  const watcher = watch(bench.root, (_, name) => draft.resolve(name));
  await bench.run(write, { path: "a", content: "one" });
  bench.put(await draft.promise, "half");
  watcher.close();
  expect(readdirSync(bench.root)).toHaveLength(2);
  await bench.run(write, { path: "a", content: "two" });
  expect([readdirSync(bench.root), bench.get("a")]).toEqual([["a"], "two"]);
});
