import { expect, test } from "bun:test";
import { call, parts, Scene } from "../support/scene.ts";
import { bash, doing, resultsOf } from "./support.ts";

const write = call("write", { path: "README.md", content: "changed\n" });
const worker = (task, more) => call("agent", { task, type: "general", isolation: "none", ...more });
const typeFile = (header) => ({ "README.md": "hello\n", ".coppice/agents/lead.md": `---\n${header}\n---\nLead.\n` });

test.each([true, false])("below a read-only root no writer can edit (sandbox: %p)", async (sandbox) => {
  const attempts = [write, bash("echo changed > README.md"), bash("sed -i s/hello/changed/ README.md")];
  const script = parts({
    ROOT: doing(worker("MIDDLE")),
    MIDDLE: doing(...attempts, worker("LEAF")),
    LEAF: doing(...attempts, bash("cat README.md")),
  });
  const files = typeFile("permission:\n  edit: deny");
  await using scene = new Scene(script, { files, settings: { sandbox, permission: "allow" } });
  await scene.run("ROOT", { type: "lead", auto: true });
  expect(resultsOf(scene, "LEAF").at(-1)).toBe("hello");
  expect(scene.git("status", "--porcelain")).toBe("");
});

test.each([
  ["tools: Read, Agent", "changed\n"],
  ["permission:\n  edit: deny", "hello\n"],
])("a tool list is not authority, a rule is: %p", async (header, expected) => {
  const script = parts({ ROOT: doing(worker("WORKER")), WORKER: doing(write) });
  await using scene = new Scene(script, { files: typeFile(header) });
  await scene.run("ROOT", { type: "lead" });
  expect(scene.requestsOf("ROOT")[0].tools).not.toContain("edit");
  expect(resultsOf(scene, "WORKER")).toHaveLength(1);
  expect(scene.read("README.md")).toBe(expected);
});

test("a child cannot give its own child more paths than it has", async () => {
  const script = parts({
    ROOT: doing(worker("MIDDLE", { paths: ["src"] })),
    MIDDLE: doing([worker("LEAF"), worker("LEAF", { paths: ["README.md"] }), worker("LEAF", { directory: "." })]),
    LEAF: doing(write),
  });
  await using scene = new Scene(script, { files: { "README.md": "hello\n", "src/a": "" } });
  await scene.run("ROOT", { auto: true });
  expect(resultsOf(scene, "LEAF")[0]).toContain("only these paths");
  expect(scene.read("README.md")).toBe("hello\n");
});
