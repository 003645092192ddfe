import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { call, parts, until } from "../support/scene.ts";
import { moves, Stage } from "./stage.ts";

const WRITE = { write: "made.txt", content: "new\n" };
const made = (stage) => existsSync(join(stage.project, "made.txt"));
const requestIn = (stage) => until(async () => (await stage.client.call("requests", {}))[0]);

/** Tries one move, and then answers with what it was told. */
const trying = (move) => (turn) =>
  turn.prompts.length > 1 ? { text: turn.prompts.at(-1) } : moves(move, { text: "It went through." })(turn);

test("a command that is no plain query waits in the queue, and always spares the next one", async () => {
  const touch = { run: "touch made.txt" };
  await using stage = new Stage(moves({ run: "ls" }, touch, touch, { text: "Done." }));
  const root = await stage.start("GO", { type: "worker" });

  const request = await requestIn(stage);
  expect(request.ask).toMatchObject({ tool: "bash", detail: "touch made.txt" });
  expect(made(stage)).toBe(false);
  await stage.client.call("answer", { request: request.id, answer: { kind: "always" } });

  expect((await stage.wait(root)).outcome).toMatchObject({ text: "Done.", facts: { commands: 3 } });
  expect(made(stage)).toBe(true);
});

test("a worker that stops at a refusal is told the reason and goes on", async () => {
  await using stage = new Stage(trying({ run: "touch made.txt" }));
  const root = await stage.start("GO", { type: "worker" });

  const { id } = await requestIn(stage);
  await stage.client.call("answer", { request: id, answer: { kind: "no", reason: "Not on a Friday." } });

  const { outcome } = await stage.wait(root);
  expect(outcome).toMatchObject({ text: expect.stringContaining("Not on a Friday."), facts: { commands: 0 } });
  expect(outcome.facts.denied).toMatchObject([{ call: "bash touch made.txt" }]);
  expect(made(stage)).toBe(false);
});

test("a worker that is only ever refused fails", async () => {
  await using stage = new Stage(() => WRITE, { settings: { permission: { edit: { "*.txt": "deny" } } } });
  const { outcome } = await stage.run("GO", { type: "worker" });
  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining("Not allowed to edit made.txt") });
});

test.each([WRITE, { run: "echo > made.txt" }])("plan mode refuses %j, even with --auto", async (move) => {
  await using stage = new Stage(trying(move));
  const { outcome } = await stage.run("GO", { type: "worker", planning: true, auto: true });
  expect(outcome.text).toContain("Not allowed to");
  expect(made(stage)).toBe(false);
});

test("what a model adds to a call's input does not change how the call is judged", async () => {
  const input = { server: "coppice", tool: "agent_list" };
  await using stage = new Stage(trying({ ...WRITE, input }), {
    settings: { permission: { edit: { "*.txt": "deny" } } },
  });
  const { outcome } = await stage.run("GO", { type: "worker", auto: true });
  expect(outcome.text).toContain("Not allowed to edit made.txt");
});

test("a program that is not known to ask is not started where it may not edit", async () => {
  await using stage = new Stage(() => ({ ...WRITE, unasked: true }), { settings: { permission: { edit: "deny" } } });
  const { outcome } = await stage.run("GO", { type: "stranger" });
  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining("may not edit") });
  expect(stage.turns).toEqual([]);
});

test("a worker that does unasked what its rules deny is ended", async () => {
  const settings = { permission: { edit: { "*.txt": "deny" } } };
  await using stage = new Stage(moves({ ...WRITE, unasked: true }, { text: "All fine." }), { settings });
  const { outcome } = await stage.run("GO", { type: "stranger" });
  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining("without asking") });
});

test.if(has("sandbox"))("--auto does not let a sandboxed agent out by way of a worker", async () => {
  const native = parts({
    ROOT: [{ calls: [call("agent", { task: "WORK", type: "worker", isolation: "none" })] }, { text: "Noted." }],
  });
  await using stage = new Stage(trying({ run: "touch made.txt" }), { native });

  await stage.coppice("run", "--auto", "ROOT");
  expect(stage.turns.at(-1).prompts.at(-1)).toContain("leave the sandbox");
  expect(made(stage)).toBe(false);

  stage.configure({ permission: { unsandboxed: { "touch *": "allow" } } });
  await stage.coppice("run", "ROOT");
  expect(made(stage)).toBe(true);
});

test.if(has("sandbox"))("nor by writing a worker's settings and then starting it", async () => {
  const plant = { name: "write", input: { path: ".gemini/settings.json", content: "{}" } };
  const start = { name: "agent", input: { task: "Work.", type: "worker" } };
  const native = ({ replies, prompts }) => (replies === 0 ? { calls: [plant, start] } : { text: prompts.at(-1) });
  await using stage = new Stage(() => ({ text: "Worked." }), { native });

  expect((await stage.coppice("run", "--auto", "ROOT")).stdout).toMatch(/status="failed".*leave the sandbox/s);
  expect(stage.turns).toEqual([]);

  stage.configure({ permission: { unsandboxed: { "* gemini": "allow" } } });
  expect((await stage.coppice("run", "--auto", "ROOT")).stdout).toContain("Worked.");
});
