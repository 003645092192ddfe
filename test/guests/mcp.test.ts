import { expect, test } from "bun:test";
import { defaultWaitSecondsFor } from "../../src/fronts/mcp/wait.ts";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { connect } from "./support.ts";

const work = { task: "WORK", name: "worker", isolation: "none" };
const afterGate = (held, text = "Done.") => parts({ WORK: () => held.pass().then(() => ({ text })) });
const asCodex = (thread_id, turn_id = "1") => ({ _meta: { "x-codex-turn-metadata": { thread_id, turn_id } } });
const rootOf = async (scene) => (await scene.agent("worker")).root;

test("a client delegates and waits, and a person sees its calls and its mail", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  await using guest = await connect(scene);

  expect(await guest.tools()).toEqual(expect.arrayContaining(["agent", "agent_wait", "recall"]));
  expect(await guest.tools()).not.toContain("agent_report");
  expect(await scene.json("list")).toEqual([]);
  expect(await guest.call("agent", { name: "x" })).toContain("Bad input for agent. task");
  expect(await guest.call("agent", work)).toStartWith("Started");
  expect(await guest.call("agent_wait")).toContain('name="worker" status="completed">\nDone.');
  expect(await guest.call("AgentWait")).toBe("No agent is at work, and no more mail waits.");

  const { stdout } = await scene.coppice("show", await rootOf(scene));
  for (const text of ["This conversation is in Editor", "Bad input", "Done."]) expect(stdout).toContain(text);
});

test("broken settings are named by a call, and once mended need no restart", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  scene.write(`${scene.home}/config.json`, "{ bad");
  await using guest = await connect(scene);

  expect(await guest.call("agent", work)).toContain("config.json");
  scene.configure({});
  expect(await guest.call("agent", work)).toStartWith("Started");
});

test("the last outcome does not ask for another wait, though its worktree is still being freed", async () => {
  const held = gate();
  await using scene = new Scene(afterGate(held));
  await using guest = await connect(scene);
  await guest.call("agent", { ...work, isolation: "worktree" });
  const waiting = guest.call("agent_wait");
  await held.reached;
  held.open();
  expect(await waiting).toMatch(/<coppice:outcome .*No agent is at work/s);
});

test("undo takes back one merge, since a client may never say when its user speaks", async () => {
  const writer = (path) => [{ calls: [call("write", { path, content: "x" })] }, { text: "Done." }];
  await using scene = new Scene(parts({ FIRST: writer("first.txt"), SECOND: writer("second.txt") }));
  await using guest = await connect(scene);
  for (const name of ["first", "second"]) {
    await guest.call("agent", { task: name.toUpperCase(), name });
    await guest.call("agent_wait");
    await guest.call("agent_merge", { target: name });
  }

  await scene.coppice("undo");

  expect(scene.git("status", "--short")).toBe("?? first.txt");
});

test("Claude Code waits until just before it would move the call to the background, with no change to its entry", () => {
  expect(["claude-code", "Editor", undefined].map(defaultWaitSecondsFor)).toEqual([110, 50, 50]);
});

test("a wait that runs out, is cancelled or is overtaken loses no mail", async () => {
  const held = gate();
  await using scene = new Scene(afterGate(held));
  await using guest = await connect(scene);
  await guest.call("agent", work);

  expect(await guest.call("agent_wait", { seconds: 0 })).toContain("Work goes on");
  const cancel = new AbortController();
  const cancelled = guest.call("agent_wait", {}, { signal: cancel.signal }).catch(() => "cancelled");
  await guest.call("agent_list");
  cancel.abort();
  expect(await cancelled).toBe("cancelled");
  const [older, newer] = [guest.call("agent_wait"), guest.call("agent_wait")];
  expect(await older).toContain("taken over");
  held.open();

  expect(await newer).toContain("Done.");
});

test("mail whose answer crossed with a cancellation is given again", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  await using guest = await connect(scene);
  await guest.call("agent", work);
  const send = guest.transport.send.bind(guest.transport);
  let requestId: unknown;
  guest.transport.send = (message) => {
    requestId = message.id;
    return send(message);
  };

  expect(await guest.call("agent_wait")).toContain("Done.");
  await send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });

  expect(await guest.call("agent_wait")).toContain("Done.");
  expect(await guest.call("agent_wait")).not.toContain("Done.");
});

test("a long outcome is shortened, with an address that opens the rest", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: `${"a".repeat(30_000)}NEEDLE${"b".repeat(30_000)}` }] }));
  await using guest = await connect(scene);
  await guest.call("agent", work);

  const mail = await guest.call("agent_wait");

  expect(mail.length).toBeLessThan(21_000);
  const [, address] = /recall address (\S+),/.exec(mail);
  expect(await guest.call("recall", { address, offset: 25_000 })).toContain("NEEDLE");
});

test("a notice is headed by its words, which is all that a harness shows of it", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  const who = { host: "mcp", conversation: "c", pid: process.pid };
  await scene.client.call("guestCall", {
    visit: { ...who, client: "Editor" },
    call: { id: "1", name: "agent", input: work },
  });
  await scene.client.call("wait", { target: "worker" });
  await scene.client.call("close", { target: "worker" });

  const { letters } = await scene.client.call("guestMail", who);

  expect(letters.at(-1).heading).toStartWith("The user closed your child");
});

test("a call that is repeated after a crash has one effect", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  const visit = { host: "mcp", client: "Editor", conversation: "c", pid: process.pid };
  const start = () =>
    scene.client.call("guestCall", { visit, call: { id: "1", name: "agent", input: { task: "WORK" } } });

  const first = await start();
  await scene.killDaemon();

  expect(await start()).toEqual(first);
  expect(await scene.json("list")).toHaveLength(2);
});

test("a client that restarts finds its tree, but not one that another still has", async () => {
  const held = gate();
  await using scene = new Scene(afterGate(held));
  const first = await connect(scene);
  await first.call("agent", work);
  await using beside = await connect(scene);
  expect(await beside.call("agent_wait")).toBe("You have started no agent.");
  expect(await beside.call("agent_wait", { tree: await rootOf(scene) })).toContain("still has that tree");

  await first.client.close();
  held.open();
  await using again = await connect(scene);

  expect(await again.call("agent_wait")).toContain("Done.");
});

test("conversations that a client names have a tree each, and take up another's only when told to", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }));
  await using guest = await connect(scene);
  await guest.call("agent", work, asCodex("a"));
  const tree = await rootOf(scene);

  expect(await guest.call("agent_wait", {}, asCodex("b"))).toContain(`unfinished trees: ${tree}`);
  expect(await guest.call("agent_wait", { tree }, asCodex("b"))).toContain("Done.");
});

const asking = parts({
  WORK: [
    { calls: [call("question", { question: "Which SECRET?", options: ["red", "blue"] })] },
    ({ results }) => ({ text: results[0] }),
  ],
});

test("a worker's request goes to the person as a form", async () => {
  await using scene = new Scene(asking);
  const forms = [];
  const elicit = ({ message }) => forms.push(message) && { action: "accept", content: { answer: "2" } };
  await using guest = await connect(scene, { elicit });
  await guest.call("agent", work);

  expect(await guest.call("agent_wait")).toContain("The user answered: blue");
  expect(forms).toEqual([expect.stringContaining("Which SECRET?\n1. red\n2. blue")]);
});

test.each([
  ["has no forms", undefined],
  ["dismisses the form", () => ({ action: "cancel" })],
])("where the client %s, the model learns only where the person can answer", async (_, elicit) => {
  await using scene = new Scene(asking);
  await using guest = await connect(scene, { elicit });
  await guest.call("agent", work);

  const told = await guest.call("agent_wait");
  const [{ id }] = await scene.json("answer");
  expect(told).toContain("coppice answer");
  expect(told).not.toMatch(new RegExp(`SECRET|${id}`));
  await scene.coppice("answer", id, "red");

  expect(await guest.call("agent_wait")).toContain("The user answered: red");
});

test("a guest's own call waits for a person past its answer and past a crash, and then reports", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }), { settings: { permission: { agent: "ask" } } });
  await using guest = await connect(scene);

  expect(await guest.call("agent", work)).toMatch(/This call goes on.*coppice answer/);
  const waiting = async () => (await scene.client.call("requests", {}))[0];
  const { id } = await until(waiting);
  await scene.killDaemon();
  await scene.coppice("answer", id, "once");

  await until(async () => (await guest.call("agent_wait")).includes("Your earlier call to agent has ended: Started"));
  expect(await scene.json("list")).toHaveLength(2);
});

test("a guest's model cannot allow its own request from its shell", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }), { settings: { permission: { agent: "ask" } } });
  await using guest = await connect(scene);
  await guest.call("agent", work);
  const { id } = await until(async () => (await scene.client.call("requests", {}))[0]);
  const { stderr } = await scene.spawn(["answer", id, "once"], { env: { CLAUDECODE: "1" } }).done;
  expect(stderr).toContain("Only a person");
  expect(await scene.json("answer")).toHaveLength(1);
});

test("a cancelled call takes its request with it", async () => {
  await using scene = new Scene(() => ({}), { settings: { permission: { agent: "ask" } } });
  await using guest = await connect(scene, { elicit: () => gate().pass() });
  const cancel = new AbortController();
  const started = guest.call("agent", work, { signal: cancel.signal }).catch(() => "cancelled");
  await until(async () => (await scene.client.call("requests", {})).length === 1);

  cancel.abort();

  expect(await started).toBe("cancelled");
  await until(async () => (await scene.client.call("requests", {})).length === 0);
});

test.each(["stop", "close"])("after the user's %s, only the user lets a guest start agents again", async (verb) => {
  await using scene = new Scene(afterGate(gate()));
  const answers = ["no", "once"];
  await using guest = await connect(scene, {
    elicit: () => ({ action: "accept", content: { answer: answers.shift() } }),
  });
  await guest.call("agent", work);
  const waited = guest.call("agent_wait");

  await scene.coppice(verb, await rootOf(scene));

  expect(await waited).toMatch(/status="stopped".*Your agents were stopped/s);
  expect(await guest.call("agent", { task: "WORK" })).toContain("The user said not to go on");
  expect(await guest.call("agent", { task: "WORK" })).toStartWith("Started");
});

test("a call that outlasts the time limit goes on", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }), { settings: { permission: { agent: "ask" } } });
  const person = gate();
  const elicit = () => person.pass().then(() => ({ action: "accept", content: { answer: "once" } }));
  await using guest = await connect(scene, { args: ["--wait", "0.05"], elicit });

  expect(await guest.call("agent", work)).toBe("This call goes on; agent_wait will give its result.");
  person.open();

  await until(async () => (await guest.call("agent_wait")).includes("has ended: Started"));
});

test("the user's resume of a stopped guest continues its workers, and their outcomes come", async () => {
  const held = gate();
  await using scene = new Scene(afterGate(held));
  await using guest = await connect(scene);
  await guest.call("agent", work);
  const target = await rootOf(scene);
  await scene.client.call("stop", { target });
  await guest.call("agent_wait");

  held.open();
  await scene.client.call("resume", { target });
  await scene.client.call("wait", { target });

  expect(await guest.call("agent_wait")).toMatch(/You have been resumed.*status="completed"/s);
});

test("limits.agents counts afresh with each turn that the client names, or when the user says so", async () => {
  await using scene = new Scene(parts({ WORK: [{ text: "Done." }] }), { settings: { limits: { agents: 1 } } });
  await using guest = await connect(scene, { elicit: () => ({ action: "decline" }) });
  const start = (turn) => guest.call("agent", { task: "WORK" }, asCodex("a", turn));

  expect(await start("1")).toStartWith("Started");
  expect(await start("1")).toContain("limits.agents");
  expect(await start("2")).toStartWith("Started");
});
