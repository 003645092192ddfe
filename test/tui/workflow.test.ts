import { expect } from "bun:test";
import { gate, parts, Scene } from "../support/scene.ts";
import { openTerminal, test } from "./terminal.ts";

const SCRIPT = `
export const meta = { name: "survey", description: "Look, then sum up", phases: [{ title: "Look" }, { title: "Sum up" }] };
phase("Look");
await parallel([() => agent("QUICK", { label: "quick look" }), () => agent("SLOW", { label: "slow look" })]);
phase("Sum up");
return await agent("QUICK again", { label: "summary" });
`;

test("the footer counts a workflow and opens its panel, which follows the steps, pauses and resumes", async () => {
  const slow = gate();
  const script = parts({
    QUICK: [{ text: "Seen." }],
    SLOW: [() => slow.pass().then(() => ({ text: "Seen at last." }))],
  });
  await using scene = new Scene(script, { files: { "survey.js": SCRIPT } });
  const { done } = scene.spawn(["workflow", "run", "survey.js"]);
  await slow.reached;
  await using terminal = await openTerminal(scene, ["--continue"]);

  await terminal.shows("1 agent · 1 workflow");
  await terminal.click("1 workflow");
  await terminal.shows(
    "Look, then sum up",
    /Look .* 1\/2 done · 1 running/,
    /quick look +done/,
    /slow look +running/,
    "Sum up",
  );
  terminal.press("p");
  await terminal.shows("pausing");
  slow.open();
  await terminal.shows("paused", "2/2 done");
  expect(scene.requestsOf("again")).toEqual([]);
  terminal.press("p");
  await terminal.shows("3/3 done");
  await terminal.click("slow look");
  await terminal.shows("● Seen at last.");

  expect(await done).toMatchObject({ code: 0, stdout: '"Seen."\n' });
});
