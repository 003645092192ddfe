import { expect, test } from "bun:test";
import { call, gate, parts, Scene } from "../support/scene.ts";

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
