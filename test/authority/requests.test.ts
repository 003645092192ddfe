import { expect, test } from "bun:test";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { has } from "../support/needs.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { bash, doing, resultsOf, waiting } from "./support.ts";

const asksEcho = { settings: { permission: { bash: { "echo *": "ask" } } } };
const deepTree = () =>
  parts({
    ROOT: doing(call("agent", { task: "MIDDLE", name: "middle" })),
    MIDDLE: doing(call("agent", { task: "LEAF", name: "leaf" })),
    LEAF: doing(bash("echo deep")),
  });

test("a request from two levels down shows with its ancestry, and survives kill -9", async () => {
  await using scene = new Scene(deepTree(), asksEcho);
  const root = await scene.start("ROOT");
  const [request] = await waiting(scene);
  await scene.killDaemon();

  const { stdout } = await scene.coppice("answer");
  for (const text of ["middle › leaf", request.id, "echo deep"]) expect(stdout).toContain(text);
  await scene.agent("leaf", ({ state }) => state === "needs_input");
  expect((await scene.coppice("answer", request.id, "once")).code).toBe(0);
  expect((await scene.coppice("wait", root)).code).toBe(0);
  expect(resultsOf(scene, "LEAF")).toEqual(["deep"]);
});

test("with no terminal, a deep request is denied at once, with the reason", async () => {
  await using scene = new Scene(deepTree(), asksEcho);
  expect((await scene.coppice("run", "ROOT")).code).toBe(0);
  expect(resultsOf(scene, "LEAF")[0]).toMatch(/says ask.*no terminal.*--auto/s);
});

test("seven children ask at once, and each answer reaches only its own call", async () => {
  const numbers = [0, 1, 2, 3, 4, 5, 6];
  const children = Object.fromEntries(numbers.map((n) => [`CHILD${n}`, doing(bash(`echo ran${n}`))]));
  const ROOT = doing(numbers.map((n) => call("agent", { task: `CHILD${n}`, isolation: "none" })));
  await using scene = new Scene(parts({ ROOT, ...children }), asksEcho);
  const target = await scene.start("ROOT");
  for (const { id, ask } of (await waiting(scene, 7)).reverse()) {
    const n = Number(ask.detail.at(-1));
    const answer = n % 2 ? { kind: "no", reason: `refused${n}` } : { kind: "once" };
    expect(await scene.client.call("answer", { request: id, answer })).toEqual({ answered: [id] });
  }
  await scene.client.call("wait", { target });
  const lastLines = numbers.map((n) => resultsOf(scene, `CHILD${n}`)[0].split("\n").at(-1));
  expect(lastLines).toEqual(numbers.map((n) => (n % 2 ? `refused${n}` : `ran${n}`)));
});

test("once is asked again, always is not, even by a later child, and a no carries its reason", async () => {
  const [same, other] = [bash("echo same"), bash("echo other > made")];
  const ROOT = doing(same, same, same, other, call("agent", { task: "CHILD" }));
  await using scene = new Scene(parts({ ROOT, CHILD: doing(same) }), asksEcho);
  const target = await scene.start("ROOT");
  for (const words of [["once"], ["always"], ["no", "use", "printf"]]) {
    const [{ id }] = await waiting(scene);
    expect((await scene.coppice("answer", id, ...words)).stdout).toBe("Answered 1 request.\n");
  }
  await scene.client.call("wait", { target });
  expect(resultsOf(scene, "ROOT").slice(0, 4)).toEqual(["same", "same", "same", expect.stringContaining("use printf")]);
  expect(resultsOf(scene, "CHILD")).toEqual(["same"]);
  expect(existsSync(`${scene.project}/made`)).toBe(false);

  await scene.start("ROOT");
  expect((await waiting(scene))[0].ask.detail).toBe("echo same");
});

test("an edit that asks shows its diff, and a stop withdraws the request", async () => {
  const ROOT = doing(call("write", { path: "README.md", content: "goodbye\n" }));
  await using scene = new Scene(parts({ ROOT }), { settings: { permission: { edit: "ask" } } });
  const target = await scene.start("ROOT");
  const [{ id, ask }] = await waiting(scene);
  expect(ask.detail).toContain("-hello\n+goodbye");
  await scene.client.call("stop", { target });
  expect(await scene.coppice("answer", id, "once")).toMatchObject({ code: 2 });
  expect(scene.read("README.md")).toBe("hello\n");
});

test("a yes does not hold for a path that has come to lead elsewhere", async () => {
  await using scene = new Scene(parts({ ROOT: doing(call("read", { path: "link" })) }));
  const leadTo = (name) => {
    scene.write(`${scene.top}/${name}`, name);
    rmSync(`${scene.project}/link`, { force: true });
    symlinkSync(`${scene.top}/${name}`, `${scene.project}/link`);
  };
  leadTo("first");
  await scene.start("ROOT");
  const [{ id }] = await waiting(scene);
  leadTo("second");
  await scene.coppice("answer", id, "once");
  expect((await waiting(scene))[0].ask.reason).toContain("second");
});

test("a question waits for a person even under --auto, and takes a number or words", async () => {
  const question = call("question", { question: "Which colour?", options: ["red", "green"] });
  await using scene = new Scene(parts({ ROOT: doing(question, question) }));
  const target = await scene.start("ROOT", { auto: true });
  for (const words of [["2"], ["no", "idea"]]) {
    const [{ id }] = await waiting(scene);
    expect((await scene.coppice("answer")).stdout).toMatch(/Which colour\?\s+1\. red\s+2\. green/);
    await scene.coppice("answer", id, ...words);
  }
  const { outcome } = await scene.client.call("wait", { target });
  expect(outcome.text).toBe("The user answered: green\nThe user answered: no idea");
  expect((await scene.coppice("run", "--auto", "ROOT")).stdout).toContain("Decide for yourself");
});

test("--auto ends when the user next speaks", async () => {
  const script = ({ last }) => (last === "prompt" ? { calls: [bash("echo hi")] } : { text: "Done." });
  await using scene = new Scene(script, asksEcho);
  await scene.coppice("run", "--auto", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual(["hi"]);
  const [root] = await scene.json("list");
  await scene.coppice("send", root.id, "Again");
  expect((await waiting(scene))[0].ask.detail).toBe("echo hi");
});

test.if(has("bubblewrap"))("--auto approves neither `unsandboxed` nor what a rule denies", async () => {
  const ROOT = doing(bash("touch denied"), bash("mkdir ~/out", { unsandboxed: true }));
  const settings = { permission: { "*": "allow", bash: { "touch *": "deny" } } };
  await using scene = new Scene(parts({ ROOT }), { settings });
  await scene.coppice("run", "--auto", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([
    expect.stringContaining("says deny"),
    expect.stringContaining("The user can allow it with a permission rule"),
  ]);
  expect([`${scene.project}/denied`, `${scene.env.HOME}/out`].filter(existsSync)).toEqual([]);

  const target = await scene.start("ROOT", { auto: true });
  await scene.coppice("answer", (await waiting(scene))[0].id, "once");
  await scene.client.call("wait", { target });
  expect(existsSync(`${scene.env.HOME}/out`)).toBe(true);
});
