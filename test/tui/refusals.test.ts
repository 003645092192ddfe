import { join } from "node:path";
import { gate, ROOT, Scene } from "../support/scene.ts";
import { echo, WorkflowScene } from "../workflows/support.ts";
import { openTerminal, test } from "./terminal.ts";

const openRefusing = (scene, ...args) =>
  openTerminal(scene, [join(ROOT, "test/tui/refusing.ts"), ...args], { program: process.execPath });

test("a request in another tree is still counted after a refusal", async () => {
  await using scene = new Scene(() => ({ calls: [{ name: "question", input: { question: "Which one?" } }] }));
  await using terminal = await openRefusing(scene, "agent", "1");

  await scene.start("Ask me.");

  await terminal.shows("Refused on purpose.", "? 1 in /resume");
});

test("the panel of a workflow catches up after a refusal", async () => {
  const held = gate();
  await using scene = new WorkflowScene((request) => held.pass().then(() => echo(request)));
  const id = await scene.begin('return await agent("only")');
  await held.reached;
  await using terminal = await openRefusing(scene, "workflowProgress", "2", id);
  // The line must have stopped moving.
  await terminal.shows("1 agent · 1 workflow");
  await terminal.click("1 workflow");
  await terminal.shows("0/1 done");

  held.open();

  await terminal.shows("Refused on purpose.", "1/1 done");
});

test("a finished plan is offered after a refusal", async () => {
  await using scene = new Scene(() => ({ text: "First this, then that." }));
  const { agent } = await scene.run("Plan it.", { planning: true });

  await using terminal = await openRefusing(scene, "plan", "1", agent.id);

  await terminal.shows("Refused on purpose.", "The plan is ready");
});
