import { expect, test } from "bun:test";
import { call, gate, parts, Scene, until } from "../support/scene.ts";

const v1 = (permission, pattern, action) => ({ permission, pattern, action });
const v2 = (action, resource, effect) => ({ action, resource, effect });

/** An OpenCode conversation, as its plugin presents it. */
function conversation(scene) {
  const who = { host: "opencode", conversation: "ses_1", pid: process.pid };
  const visit = (more) => ({ ...who, client: "OpenCode", ...more });
  return {
    start: async (input, more) =>
      (
        await scene.client.call("guestCall", {
          visit: visit(more),
          call: { id: crypto.randomUUID(), name: "agent", input },
        })
      ).text,
    call: async (name, input, more) =>
      (await scene.client.call("guestCall", { visit: visit(more), call: { id: crypto.randomUUID(), name, input } }))
        .text,
    update: (more) => scene.client.call("guestVisit", visit(more)),
    mail: () => scene.client.call("guestMail", { ...who, wait: "always" }),
  };
}

test.each([
  ["a ban on all of its own sub-agents", [v1("*", "*", "allow"), v1("task", "*", "deny")], "general", true],
  ["the same in version 2", [v2("subagent", "*", "deny")], "general", true],
  ["a ban on ours", [v1("agent", "*", "deny")], "general", false],
  ["a ban on one type", [v1("task", "general", "deny")], "general", false],
  ["a ban with an exception", [v1("task", "*", "deny"), v1("task", "explore", "allow")], "general", false],
  ["that exception", [v1("task", "*", "deny"), v1("task", "explore", "allow")], "explore", true],
  ["a ban on everything", [v2("*", "*", "deny")], "explore", false],
  ["a rule that cannot be read", [{ action: "edit", effect: "perhaps" }], "general", false],
])("what a conversation may start under %s", async (_, rules, type, starts) => {
  await using scene = new Scene(() => ({ text: "Done." }));

  const told = await conversation(scene).start({ task: "WORK", type }, { rules }).catch(String);

  expect(told.startsWith("Started")).toBe(starts);
});

test("the conversation's rules bind a grandchild as they change, and never loosen Coppice's own", async () => {
  const held = gate();
  const run = (command) => call("bash", { command });
  const script = parts({
    MIDDLE: [
      { calls: [call("agent", { task: "LEAF", isolation: "none" })] },
      ({ prompts }) => ({ text: prompts.at(-1) }),
    ],
    LEAF: [
      () => held.pass().then(() => ({ calls: [run("echo one"), run("echo two"), run("echo three")] })),
      ({ results }) => ({ text: results.map((text) => (text.startsWith("Not allowed") ? "denied" : "ran")).join() }),
    ],
  });
  await using scene = new Scene(script, { settings: { permission: { bash: { "echo three": "deny" } } } });
  const opencode = conversation(scene);
  await opencode.start({ task: "MIDDLE", isolation: "none" }, { rules: [v2("shell", "echo one", "deny")] });
  await held.reached;

  await opencode.update({ rules: [v2("*", "*", "allow"), v2("shell", "echo two", "deny")] });
  held.open();

  expect((await opencode.mail()).letters[0].text).toContain("ran,denied,denied");
});

test("a stop wakes no conversation and holds until the user's next message", async () => {
  await using scene = new Scene(() => gate().pass());
  const opencode = conversation(scene);
  await opencode.start({ task: "WORK" }, { turn: "1" });

  await scene.client.call("stop", { target: await opencode.update() });

  expect(await opencode.mail()).toMatchObject({
    wakes: false,
    letters: [{ text: expect.stringContaining("stopped") }],
  });
  expect(await opencode.start({ task: "WORK" }, { turn: "1" })).toContain("The user stopped your agents");
  expect(await opencode.start({ task: "WORK" }, { turn: "2" })).toStartWith("Started");
});

test("a worker does unasked what its conversation may, unless Coppice's own rules or a secret speak against it", async () => {
  const script = parts({
    WORK: [
      { calls: ["touch a", "touch b", "touch c", "cat .env"].map((command) => call("bash", { command })) },
      ({ results }) => ({ text: results.map((text) => (text.startsWith("Not allowed") ? "asked" : "ran")).join() }),
    ],
  });
  const settings = { sandbox: false, permission: { bash: { "touch c": "ask" } } };
  await using scene = new Scene(script, { settings, files: { ".env": "A=1\n" } });
  const opencode = conversation(scene);
  const rules = [v1("*", "*", "allow"), v1("bash", "touch b", "ask")];

  await opencode.start({ task: "WORK", isolation: "none" }, { rules, unattended: true });

  expect((await opencode.mail()).letters[0].text).toContain("ran,asked,asked,asked");
});

test.each([
  ["a deny", [v1("agent_list", "*", "deny")], {}, "You have no tool"],
  ["a deny with a star", [v2("agent_*", "*", "deny")], {}, "You have no tool"],
  ["an ask in Coppice's settings", [], { agent_list: "ask" }, "Nobody can be asked"],
  ["a deny with a pattern", [], { agent_list: { x: "deny" } }, "You have no tool"],
  ["an ask for everything", [v1("*", "*", "ask")], {}, "You have no parent"],
  [
    "an allow after a ban on everything",
    [v1("*", "*", "deny"), v1("agent_list", "*", "allow")],
    {},
    "You have no parent",
  ],
  ["a deny of another", [v1("agent_stop", "*", "deny")], {}, "You have no parent"],
])("agent_list under %s", async (_, rules, permission, told) => {
  await using scene = new Scene(() => ({}), { settings: { permission } });

  expect(await conversation(scene).call("agent_list", {}, { rules, unattended: true })).toContain(told);
});

test("a child that is denied agent_send cannot use it, and agent_list has its summary though its pass hides it", async () => {
  const report = ({ results }) => ({ verdict: "PASS WITH NOTES", summary: results[0], evidence: "" });
  const script = parts({
    WORK: [
      { calls: [call("agent_send", { to: "parent", text: "Hello." })] },
      (request) => ({ calls: [call("agent_report", report(request))] }),
    ],
  });
  await using scene = new Scene(script, { settings: { permission: { agent_send: "deny" } } });
  const opencode = conversation(scene);
  await opencode.start({ task: "WORK", isolation: "none" });
  await opencode.mail();

  expect(await opencode.call("agent_list", {})).toBe("(1 hidden; all: true lists them.)");
  expect(await opencode.call("agent_list", { all: true })).toMatch(
    /<coppice:summary .*\nNot allowed to use agent_send/,
  );
});

test.each([
  ["waits for a person who has seen the conversation since they wrote", true],
  ["is refused in a headless run", false],
])("a worker's question %s", async (_, isSeen) => {
  const script = [{ calls: [call("question", { question: "Which?" })] }, ({ results }) => ({ text: results[0] })];
  await using scene = new Scene(parts({ WORK: script }));
  const opencode = conversation(scene);
  const who = { conversation: "ses_1", pid: process.pid };
  const spokenAt = Date.now();
  await opencode.start({ task: "WORK", isolation: "none" });
  await until(async () => (await scene.client.call("requests", {}))[0]);
  if (isSeen) for await (const _ of scene.client.stream("guestNews", { host: "opencode", showing: who })) break;

  await Array.fromAsync(scene.client.stream("guestPrompts", { host: "opencode", ...who, alwaysAsks: true, spokenAt }));

  expect(await scene.client.call("requests", {})).toHaveLength(Number(isSeen));
});
