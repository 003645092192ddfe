import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { expectsPatches } from "../../src/engines/native/prefix.ts";
import { applyPatch } from "../../src/tools/patch/apply-patch.ts";
import { write } from "../../src/tools/write.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { refusal, workbench } from "./workbench.ts";

const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`;

test.each([
  ["a\nb\nc\n", "@@\n a\n-b\n+B\n c", "a\nB\nc\n"],
  ["\ufeffa\r\nb\r\n", "-a\n+A\n+A2", "\ufeffA\r\nA2\r\nb\r\n"],
  ["a\r\nb", " b\n+c", "a\r\nb\r\nc"],
  ["f:\n  x\ng:\n  x\n", "@@ g:\n-  x\n+  y", "f:\n  x\ng:\n  y\n"],
  ["f:\n  x\n  z\n", "@@ f:\n f:\n-  x\n+  y\n@@ f:\n-  z\n+  w", "f:\n  y\n  w\n"],
  ["x\ny\nx\n", "@@ -3,1 +3,1 @@\n-x\n+z\n*** End of File", "x\ny\nz\n"],
  ["a  \n\nb\n", " a\n\n-b\n+c", "a  \n\nc\n"],
  ["a\n", "@@\n+b", "a\nb\n"],
])("%j patched with %j", async (before, hunks, after) => {
  using bench = workbench({ f: before });
  await bench.run(applyPatch, { input: patch(`*** Update File: f\n${hunks}`) });
  expect(bench.get("f")).toBe(after);
});

test("a patch adds, deletes and moves files, and a moved file keeps its mode", async () => {
  using bench = workbench({ gone: "x\n", "run.sh": "a\n" });
  chmodSync(bench.path("run.sh"), 0o755);
  const body = "*** Add File: d/new\n+1\n*** Delete File: gone\n*** Update File: run.sh\n*** Move to: bin/run\n-a\n+b";
  await bench.run(applyPatch, { input: patch(body) });

  expect([bench.get("d/new"), bench.get("bin/run")]).toEqual(["1\n", "b\n"]);
  expect(statSync(bench.path("bin/run")).mode & 0o777).toBe(0o755);
  expect(["gone", "run.sh"].filter((name) => existsSync(bench.path(name)))).toEqual([]);
});

test.each([
  ["*** Update File: f\n-absent\n+x", "These lines are not in f"],
  ["*** Update File: f\nunmarked", "must begin with"],
  ["*** Update File: f\n*** Move to: link", "exists already"],
  ["*** Delete File: link", "symlink"],
  ["*** Delete File: absent", "absent"],
])("a patch with %j changes no file", async (bad, why) => {
  using bench = workbench({ f: "a\n" });
  symlinkSync("f", bench.path("link"));
  const { message } = await refusal(bench.run(applyPatch, { input: patch(`*** Add File: new\n+1\n${bad}`) }));
  expect(message).toContain(why);
  expect([existsSync(bench.path("new")), bench.get("f")]).toEqual([false, "a\n"]);
});

test.each([
  ["\ufeffa\r\nb\r\n", "a\nc\nd\n", "\ufeffa\r\nc\r\nd\r\n"],
  ["a\r\nb\nc\n", "a\nb\nc\nd\n", "a\r\nb\nc\nd\n"],
  ["a\n", "a\r\n", "a\r\n"],
])("writing over %j keeps what the model could not see", async (before, content, after) => {
  using bench = workbench({ f: before });
  await bench.run(write, { path: "f", content });
  expect(bench.get("f")).toBe(after);
});

test.each(["latin1", "utf16le"])("write leaves a file in %s alone", async (encoding) => {
  const bytes = Buffer.from(encoding === "latin1" ? "café\n" : "\ufeffcafé\n", encoding);
  using bench = workbench({ f: bytes });
  expect((await refusal(bench.run(write, { path: "f", content: "caf\ufffd\n" }))).code).toBe("not_utf8");
  expect(readFileSync(bench.path("f"))).toEqual(bytes);
});

test("OpenAI's models expect patches, whoever serves them", () => {
  const theirs = ["openai/gpt-5.4", "openrouter/openai/o3", "local/gpt-oss-20b"];
  expect([...theirs, "openai/gpt-4o", "codex-proxy/qwen"].filter(expectsPatches)).toEqual(theirs);
});

test("apply_patch is offered in place of edit, works as a command, and obeys the rules for edits", async () => {
  const add = (name) => patch(`*** Add File: ${name}\n+it's $x`);
  const calls = [
    call("apply_patch", { input: add("a") }),
    call("shell", { command: ["apply_patch", add("b")], workdir: "sub dir" }),
    call("bash", { command: `cd sub && apply_patch <<'EOF'\n${add("c")}\nEOF\n` }),
    call("bash", { command: `apply_patch <<'EOF'\n${add("locked")}\nEOF` }),
    call("apply_patch", { input: patch("*** Update File: README.md\n*** Move to: locked") }),
  ];
  await using scene = new Scene(parts({ ROOT: [{ calls }, { text: "ok" }] }));
  scene.settings.providers.fake.models["gpt-5"] = { context: 200_000 };
  scene.configure({ model: "fake/gpt-5", permission: { edit: { "*": "allow", locked: "deny" } } });
  await scene.run("ROOT");

  expect(["a", "sub dir/b", "sub/c"].map((name) => scene.read(name))).toEqual(Array(3).fill("it's $x\n"));
  expect(scene.git("status", "--short")).not.toMatch(/locked|README/);
  const [{ body, bytes }] = scene.model.requests;
  const names = body.tools.map((tool) => tool.function.name);
  expect([names.includes("apply_patch"), names.includes("edit")]).toEqual([true, false]);
  expect(bytes).toBeLessThan(12_000);
});
