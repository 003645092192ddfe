import { expect, test } from "bun:test";
import { glob } from "../../src/tools/glob.ts";
import { grep } from "../../src/tools/grep.ts";
import { refusal, workbench } from "./workbench.ts";

const PROJECT = {
  ".gitignore": "*.gen.ts\nout/\n",
  ".hidden.ts": "needle\n",
  "src/a.ts": "one\r\nNeedle\r\nthree\r\n",
  "src/b.gen.ts": "needle\n",
  "out/c.ts": "needle\n",
};

test.each([true, false])("ignored files stay out, whatever the glob (repository: %p)", async (isRepository) => {
  using bench = workbench(PROJECT);
  if (isRepository) bench.sh("git init -q");
  expect(await bench.text(glob, { pattern: "**/*" })).toBe(".gitignore\n.hidden.ts\nsrc/a.ts");
  expect(await bench.text(glob, { pattern: "*.ts", path: "src" })).toBe("src/a.ts");
  expect(await bench.text(glob, { pattern: "*.ts", path: "out" })).toBe("out/c.ts");
  const found = await bench.text(grep, { pattern: "needle$", glob: "*.{ts,js}", ignoreCase: true });
  expect(found).toBe(".hidden.ts:1:needle\nsrc/a.ts:2:Needle");
});

test("an agent in a worktree sees its own files, also under the project's path", async () => {
  using bench = workbench(PROJECT);
  const home = bench.path("../data");
  const root = `${home}/worktrees/w/project`;
  bench.sh(`mkdir -p ${root} && cp -R . ${root} && rm src/a.ts`);
  const child = { scope: { ...bench.context.scope, home, root, directory: root, isolated: true } };
  expect(await bench.text(glob, { pattern: bench.path("src/*") }, child)).toBe("src/a.ts");
  expect(await bench.text(glob, { pattern: "*" }, child)).toBe(".gitignore\n.hidden.ts\nsrc/a.ts");
  const found = await bench.text(grep, { pattern: "Needle", path: "src", context: 1 }, child);
  expect(found).toBe("src/a.ts-1-one\nsrc/a.ts:2:Needle\nsrc/a.ts-3-three");
});

test("a pattern that leaves the folder is judged where it leads", async () => {
  using bench = workbench({ "../other/a.ts": "", "../other/deep/b.ts": "" });
  for (const pattern of ["../other/*.ts", bench.path("../other/*.ts")]) {
    expect(await glob.access({ pattern }, bench.context)).toEqual([{ kind: "read", path: bench.path("../other") }]);
    expect(await bench.text(glob, { pattern })).toBe(bench.path("../other/a.ts"));
  }
});

test("patterns and names are data", async () => {
  using bench = workbench({ "-": "--version\n", "--help": "--version\n", "[id]/a": "" });
  expect(await bench.text(grep, { pattern: "--version", filesOnly: true })).toBe("./-\n--help");
  expect(await bench.text(glob, { pattern: "--help" })).toBe("--help");
  expect(await bench.text(glob, { pattern: "[id]/a" })).toBe("[id]/a");
  expect((await refusal(bench.run(grep, { pattern: "(" }))).message).toContain("unclosed group");
});

test("output is bounded and says so", async () => {
  const files = Array.from({ length: 520 }, (_, n) => [`${"d".repeat(200)}/${n}`, `hit ${"x".repeat(900)}\n`]);
  using bench = workbench(Object.fromEntries(files));
  const [names, lines] = [await bench.text(glob, { pattern: "*" }), await bench.text(grep, { pattern: "hit" })];
  expect(names).toContain("of 520 files");
  expect(lines).toContain("More matches follow");
  expect(Math.max(names.length, lines.length)).toBeLessThan(24_200);
  bench.put("z", "last");
  expect(await bench.text(grep, { pattern: "last" })).toBe("z:1:last");
});

test("grep tells nothing of a file that may not be read, not even whether it matches", async () => {
  using bench = workbench({ "secret.txt": "key=abc\n", "open.txt": "key\n" });
  const rules = [{ tool: "read", pattern: "*secret*", action: "deny" }];
  const bound = { authority: { rules, bounds: [], granted: [] } };
  const search = (pattern) => bench.text(grep, { pattern }, bound);
  expect(await search("key")).toStartWith("open.txt:1:key\n[Left out 1 file");
  expect(await search("key=a")).toBe(await search("key=z"));
});

test("files that are searched at once give their matches in order, and a bad pattern is still refused", async () => {
  const names = Array.from({ length: 2400 }, (_, n) => `${"d".repeat(200)}/${1000 + n}`);
  const hits = names.filter((_, n) => n % 100 === 0);
  using bench = workbench(Object.fromEntries(names.map((name) => [name, hits.includes(name) ? "hit" : ""])));
  expect((await bench.text(grep, { pattern: "hit", filesOnly: true })).split("\n")).toEqual(hits);
  await expect(bench.text(grep, { pattern: "(" })).rejects.toMatchObject({ code: "bad_pattern" });
});
