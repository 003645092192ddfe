// Watching and steering a tree, as a person does.
import { expect } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { openTerminal, test } from "./terminal.ts";

const delegate = (name, input) => ({
  calls: [call("agent", { task: name.toUpperCase(), name, title: name, ...input })],
});
const report = (verdict) => ({
  calls: [call("agent_report", { verdict, summary: "All good.", evidence: "I looked." })],
});
const shared = { isolation: "none" };
const WORKING = { text: "Working on it, slowly and with care.", stall: true };
const ASK = { settings: { permission: { bash: { "*": "ask" } } } };

async function openAgent(terminal, name) {
  terminal.press("C-t");
  terminal.type(name);
  await terminal.shows(`Search: ${name}`);
  terminal.press("Enter");
  await terminal.shows(`── to ${name} `);
}

test("a card shows its child's real state, and the child's work is reviewed, merged and undone", async () => {
  const working = gate();
  await using scene = new Scene(
    parts({
      ROOT: [delegate("fixer"), { text: "Waiting." }, { text: "It has finished." }],
      FIXER: [
        { calls: [call("read", { path: "README.md" }), call("edit", { path: "README.md", old: "hello", new: "bye" })] },
        () => working.pass().then(() => report("PASS")),
      ],
    }),
  );
  await using terminal = await openTerminal(scene);

  terminal.send("ROOT");
  await working.reached;
  expect(await terminal.shows("Waiting.", /┃ +running/, /1 agent · \$[\d.]+ · ctrl\+t agents/)).not.toContain("✓");
  working.open();
  await terminal.shows("┃ ✓ fixer", "◆ fixer: PASS", "All good.", "Coppice saw: 2 tool calls", "It has finished.");

  await terminal.shows("The work of 1 agent is not merged");
  terminal.send("/diff");
  await terminal.shows("Whose changes?", "❯ fixer");
  terminal.press("C-c");
  await terminal.lacks("Whose changes?");
  await terminal.click("open ›");
  await terminal.shows("ROOT › fixer", "1 + bye", "1 file unmerged", "/diff /merge");
  terminal.send("/diff");
  await terminal.shows("── README.md", "1 - hello", "1 + bye", "m merge");
  expect(scene.read("README.md")).toBe("hello\n");
  terminal.press("m");
  await terminal.shows("Merged ");
  expect(scene.read("README.md")).toBe("bye\n");

  terminal.press("C-p");
  terminal.send("/undo");
  await terminal.shows("Undid the merge of");
  expect(scene.read("README.md")).toBe("hello\n");
  terminal.send("/redo");
  await terminal.shows("Put back the changes");
  expect(scene.read("README.md")).toBe("bye\n");
});

test("a grandchild's request rings, is not answered by what the user is typing, and is approved in place", async () => {
  const asking = gate();
  await using scene = new Scene(
    parts({
      ROOT: [delegate("lead", shared), { text: "Waiting." }],
      LEAD: [delegate("worker", shared), { text: "Waiting." }],
      WORKER: [() => asking.pass().then(() => ({ calls: [call("bash", { command: "touch made" })] })), report("PASS")],
    }),
    ASK,
  );
  await using terminal = await openTerminal(scene);
  terminal.send("ROOT");
  await terminal.shows("Waiting.");
  terminal.type("are you sure");
  asking.open();

  await terminal.shows("ROOT › lead › worker", "│ touch made", "? 1 needs input", "Send or clear your message");
  await until(() => terminal.variable("window_bell_flag") === "1");
  terminal.press("y", "1", "Enter", "Enter");
  await until(() => scene.requestsOf("ROOT").at(-1).prompts.includes("are you surey1"));
  expect(await scene.client.call("requests", {})).toHaveLength(1);

  await terminal.shows("❯ Yes", "enter confirm");
  terminal.press("Enter");
  await scene.agent("worker", ({ verdict }) => verdict === "PASS");
  expect(existsSync(join(scene.project, "made"))).toBe(true);
  await terminal.lacks("Permission");
});

test("a permission is refused with a reason, and a question is answered by choosing or by typing", async () => {
  const question = (text) => ({ calls: [call("question", { question: text, options: ["red", "blue"] })] });
  await using scene = new Scene(
    parts({
      ROOT: [
        { calls: [call("bash", { command: "touch made" })] },
        question("First?"),
        question("Second?"),
        { text: "Thanks." },
      ],
    }),
    ASK,
  );
  await using terminal = await openTerminal(scene);
  terminal.send("ROOT");

  await terminal.shows("Permission", "enter confirm");
  terminal.press("Down", "Down", "Down", "Enter");
  terminal.send("use another name");
  await terminal.shows("First?", "Decline", "enter confirm");
  terminal.press("Down", "Enter");
  await terminal.shows("Second?", "Decline", "enter confirm");
  terminal.send("green");
  await terminal.shows("Thanks.");

  expect(scene.model.requests.at(-1).results).toEqual([
    expect.stringContaining("The user said: use another name"),
    "The user answered: blue",
    "The user answered: green",
  ]);
});

test("typing steers the open agent, Esc interrupts it alone, and the tree is stopped and continued", async () => {
  await using scene = new Scene(
    parts({
      ROOT: [delegate("lead", shared), { text: "Waiting." }],
      LEAD: [
        delegate("worker", shared),
        ({ prompts }) => (prompts.some((text) => text.includes("go left")) ? { text: "Turning." } : WORKING),
      ],
      WORKER: [WORKING],
    }),
  );
  const states = async () => (await scene.client.call("list", {})).map(({ state }) => state);
  await using terminal = await openTerminal(scene);
  terminal.send("ROOT");
  await terminal.shows("2 agents");
  await openAgent(terminal, "lead");
  await terminal.shows("● Working on it");

  terminal.send("go left");
  await terminal.shows(/❯ go left +queued/);
  terminal.press("Escape");
  const screen = await terminal.shows("Turning.", "◔ waiting");
  expect(screen.match(/go left/g)).toHaveLength(1);
  await until(async () => (await states()).at(-1) === "running");
  expect(await states()).toEqual(["waiting", "waiting", "running"]);

  terminal.send("/stop-all");
  await terminal.shows("Stopped 3 agents", "■ stopped", "/continue");
  terminal.press("C-p");
  terminal.send("/continue");
  await terminal.shows("Resumed 3 agents", "2 agents · ");

  terminal.press("C-c", "C-c");
  await terminal.shows("3 agents are still running", "coppice --agent", "exit 0");
  expect((await states()).at(-1)).toBe("running");
});

test("the list groups, searches, dismisses and brings back", async () => {
  const names = ["passer", "failer", "silent", "runner"];
  await using scene = new Scene(
    parts({
      ROOT: [{ calls: names.flatMap((name) => delegate(name, shared).calls) }, { text: "Waiting." }],
      PASSER: [report("PASS")],
      FAILER: [report("FAIL")],
      SILENT: [{ text: "Done." }],
      RUNNER: [WORKING],
    }),
  );
  await scene.start("ROOT");
  await using terminal = await openTerminal(scene, ["--continue"]);

  await terminal.click("ctrl+t agents");
  const groups =
    /Needs attention 1\n.*failer +FAIL.*\s+Running 1\n.*runner.*\s+Main 1\n.*\s+Finished 1\n.*silent +no report/;
  expect(await terminal.shows(groups, "show 1 hidden")).not.toContain("passer");
  terminal.type("fail");
  terminal.press("Right");
  await terminal.click("dismiss");
  await terminal.shows(/failer +FAIL +hidden/, "show 2 hidden");
  terminal.press("Right");
  await terminal.click("bring-back");
  await terminal.shows("show 1 hidden");
  terminal.press("C-u", "Tab", "C-a");
  await terminal.shows("├─ ✓ passer", "├─ ✗ failer", /└─ . runner/);

  terminal.type("runner");
  terminal.press("Right");
  expect(await terminal.shows("❯ stop", "close")).not.toContain("merge");
  terminal.press("Enter");
  await scene.agent("runner", ({ state }) => state === "stopped");
});

test("a request in a tree that the user has left still shows, and leads back", async () => {
  const asking = gate();
  const asks = () => asking.pass().then(() => ({ calls: [call("question", { question: "Which one?" })] }));
  await using scene = new Scene(parts({ ROOT: [asks] }));
  await using terminal = await openTerminal(scene);
  terminal.send("ROOT");
  await terminal.shows("esc interrupt");
  terminal.send("/new");
  await terminal.shows("Left 1 agent running");
  asking.open();

  await terminal.click("? 1 in /resume");
  await terminal.click("needs input");
  expect(await terminal.shows("Which one?")).not.toContain("in /resume");
});

test("a closed agent takes no message until it is reopened", async () => {
  await using scene = new Scene(({ replies }) => ({ text: `Answer ${replies + 1}.` }));
  await scene.run("ROOT");
  await using terminal = await openTerminal(scene, ["--continue"]);

  terminal.send("/close");
  await terminal.shows("Its work is saved", "· closed");
  terminal.send("hello");
  await terminal.shows("ROOT is closed. /continue", "❯ hello");
  terminal.press("C-c");
  terminal.send("/continue");
  await terminal.shows("Resumed ROOT");
  await terminal.lacks("· closed");
  terminal.press("Up", "Up", "Enter");
  await until(() => scene.model.requests.at(-1).prompts.includes("hello"));
});

test("a merge that conflicts changes nothing, and can be handed back", async () => {
  const writes = { calls: [call("write", { path: "new.txt", content: "theirs\n" })] };
  await using scene = new Scene(
    parts({ ROOT: [delegate("fixer"), { text: "Waiting." }], FIXER: [writes, report("PASS"), WORKING] }),
  );
  await scene.run("ROOT");
  scene.write("new.txt", "mine\n");
  await using terminal = await openTerminal(scene, ["--agent", "fixer"]);

  terminal.send("/merge");
  await terminal.shows("The merge conflicts", "new.txt");
  await terminal.click("Hand it back");
  await terminal.shows("● Working on it");
  expect(scene.read("new.txt")).toBe("mine\n");
});

test("requests queue, a long one can be read whole, and a click answers without touching the draft", async () => {
  const command = `touch made\n${"true\n".repeat(40)}echo the end`;
  const second = gate();
  await using scene = new Scene(
    parts({
      ROOT: [{ calls: ["one", "two"].flatMap((name) => delegate(name, shared).calls) }, { text: "Waiting." }],
      ONE: [{ calls: [call("bash", { command })] }, report("PASS")],
      TWO: [() => second.pass().then(() => ({ calls: [call("bash", { command: "touch other" })] })), report("FAIL")],
    }),
    ASK,
  );
  await scene.start("ROOT");
  await using terminal = await openTerminal(scene, ["--continue"]);
  await terminal.shows("tab to read");
  second.open();

  expect(await terminal.shows("Permission 1 of 2", "enter confirm")).not.toContain("│ echo the end");
  terminal.press("Tab");
  await terminal.shows("more below");
  terminal.press("Space", "Space");
  await terminal.shows("│ echo the end");
  terminal.press("C-c");
  await terminal.shows("enter confirm");
  terminal.press("Right");
  await terminal.shows("Permission 2 of 2", "│ touch other");
  terminal.type("my draft");
  await terminal.shows("❯ my draft", "or click");
  await terminal.click("Yes, always");

  await scene.agent("two", ({ verdict }) => verdict === "FAIL");
  await terminal.shows("ROOT › one", "❯ my draft");
  expect(["made", "other"].map((name) => existsSync(join(scene.project, name)))).toEqual([false, true]);
});

test("a double click acts once", async () => {
  await using scene = new Scene(() => WORKING);
  await scene.start("ROOT");
  await using terminal = await openTerminal(scene, ["--continue"]);
  await terminal.shows("Working on it");

  await terminal.click("ctrl+t agents", { times: 2 });
  terminal.type("zebra");

  expect(await terminal.shows("zebra")).toContain("None of 1 agent matches.");
});
