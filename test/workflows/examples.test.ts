import { expect, test } from "bun:test";
import { call } from "../support/scene.ts";
import { promptOf, report, WorkflowScene } from "./support.ts";

async function runExample(scene, name, args) {
  const { code, stdout, stderr } = await scene.coppice(
    "workflow",
    "run",
    name,
    "--auto",
    "--args",
    JSON.stringify(args),
  );
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** Writes the file, then answers. */
const writing = (request, path, content) =>
  request.replies === 0 ? { calls: [call("write", { path, content })] } : { text: `Wrote ${content}.` };

test("review-branch verifies each place once, and keeps apart what was disproved", async () => {
  const finding = (line, severity, problem) => ({ file: "a.js", line, severity, problem });
  await using scene = new WorkflowScene((request) => {
    const prompt = promptOf(request);
    if (prompt.includes("correctness"))
      return report({ findings: [finding(1, "low", "off"), finding(9, "low", "odd")] });
    if (prompt.includes("security")) return report({ findings: [finding(1, "high", "open")] });
    if (prompt.startsWith("Review")) return report({ findings: [] });
    return report({ real: prompt.includes("a.js:1"), evidence: "Ran it." });
  });
  expect(await runExample(scene, "review-branch", { base: "main" })).toEqual({
    confirmed: [{ place: "a.js:1", severity: "high", problems: ["open", "off"], evidence: "Ran it." }],
    disproved: [{ place: "a.js:9", severity: "low", problems: ["odd"], evidence: "Ran it." }],
    unverified: [],
    unreviewed: [],
  });
});

test("migrate merges the files that pass, and a resume does only the one that did not", async () => {
  const files = { "a.txt": "old", "it's $b.txt": "old", "stubborn.txt": "old" };
  let stubborn = "still old";
  await using scene = new WorkflowScene(
    (request) => {
      const path = /^Migrate (.*)/.exec(promptOf(request))?.[1];
      if (!path) return report({ files: Object.keys(files) });
      if (request.replies === 0) return { calls: [call("read", { path })] };
      return writing({ replies: request.replies - 1 }, path, path === "stubborn.txt" ? stubborn : "new");
    },
    { files },
  );
  expect(await runExample(scene, "migrate", { task: "Renew it.", check: "grep -q new {file}" })).toEqual({
    migrated: ["a.txt", "it's $b.txt"],
    left: [{ file: "stubborn.txt", reason: expect.any(String) }],
  });
  expect(Object.keys(files).map((path) => scene.read(path))).toEqual(["new", "new", "old"]);
  const lastTry = scene.model.requests.findLast((request) => promptOf(request) === "Migrate stubborn.txt");
  expect(lastTry.prompts.at(-1)).toContain("The check failed: grep -q new 'stubborn.txt'");

  scene.takePrompts();
  stubborn = "new";
  expect(await scene.replay({ auto: true })).toEqual({ migrated: Object.keys(files), left: [] });
  expect(new Set(scene.takePrompts())).toEqual(new Set(["Migrate stubborn.txt"]));
  expect(scene.read("stubborn.txt")).toBe("new");
});

test("three-ways keeps one attempt that passes, and nothing of the others", async () => {
  await using scene = new WorkflowScene((request) => {
    const prompt = promptOf(request);
    if (prompt.startsWith("Choose")) return report({ key: "way-3" });
    return writing(request, "answer.txt", prompt.includes("smallest") ? "wrong" : `right: ${prompt.split(" ")[0]}`);
  });
  const { fake } = scene.settings.providers;
  scene.configure({ providers: { fake, other: fake } });
  const args = { task: "Answer.", check: "grep -q right answer.txt", models: ["fake/m", null, "other/m"] };
  const value = await runExample(scene, "three-ways", args);
  expect(value).toMatchObject({ kept: { key: "way-3", model: "other/m" }, passed: ["way-2", "way-3"] });
  const agents = await scene.client.call("list", {});
  expect(agents.filter(({ model }) => model === "other/m").map(({ title }) => title)).toEqual([
    expect.stringContaining("Write a failing test"),
  ]);
  expect(scene.read("answer.txt")).toBe("right: Write");
  expect(scene.git("status", "--porcelain")).toBe("?? answer.txt");
});

test("a merge that conflicts changes nothing, and says where", async () => {
  await using scene = new WorkflowScene((request) => writing(request, "same.txt", promptOf(request)));
  const body = `await parallel(["a", "b"].map((key) => () => agent(key, { key, isolation: "worktree" })))
    return [await merge("a"), await merge("b")]`;
  expect(await scene.play(body)).toEqual([
    { merged: true },
    { merged: false, conflicts: ["same.txt"], reason: expect.stringContaining("same.txt") },
  ]);
  expect(scene.read("same.txt")).toBe("a");
});
