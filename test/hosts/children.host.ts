import { expect, test } from "bun:test";
import { call, gate } from "../support/scene.ts";
import { bash, merge, orders, WAIT, write } from "../workspaces/team.ts";
import { far, noPodIsLeft, testTreesOn } from "./trees.ts";
import { wiredTeam } from "./wire.ts";

testTreesOn("kubernetes");

test("a pod that may have the network needs that permission for every command", async () => {
  await using rig = await wiredTeam("kubernetes", { settings: { permission: { network: "deny" } } });

  await rig.team.lead([far("kid", [bash("touch made"), write("written", "x")]), WAIT]);

  const [command, edit] = await rig.team.results("kid");
  expect(command).toMatch(/^Not allowed.*network/);
  expect(edit).toStartWith("Created");
});

test("a check needs that permission too, and a person is asked once", async () => {
  await using rig = await wiredTeam("kubernetes", { settings: { permission: { bash: "allow", network: "ask" } } });
  const { team } = rig;
  await team.lead([far("alone", [write("never", "x")], { check: "touch ran" }), WAIT]);
  expect(JSON.stringify(await team.outcome("alone"))).toMatch(/Not allowed.*touch ran.*network/);

  const steps = [far("kid", [write("made", "x")], { check: "test -e made" }), WAIT, merge("kid")];
  const ended = team.lead(steps, { unattended: false });
  await team.agent("kid", ({ state }) => state === "needs_input");
  const [request] = await team.client.call("requests", {});
  await team.client.call("answer", { request: request.id, answer: { kind: "once" } });
  await ended;

  expect(request.ask.detail).toBe("test -e made");
  expect((await team.results()).at(-1)).toMatch(/The check ".*" passed/);
});

test("in a pod, what the rules hide is absent, and what they protect is put back", async () => {
  const permission = { read: { "private/*": "deny" }, edit: { "fixed/*": "deny" } };
  const files = { "private/a": "private", "fixed/a": "fixed" };
  await using rig = await wiredTeam("kubernetes", { files, settings: { permission } });
  const steps = [bash("ls; for folder in fix*; do echo changed > $folder/a; done; touch own"), bash("cat fix*/a")];

  await rig.team.lead([far("kid", steps), WAIT]);

  expect(await rig.team.results("kid")).toEqual([
    expect.stringContaining('fixed\n[Your changes to "fixed/a" were taken back.'),
    "fixed",
  ]);
  expect(await rig.team.unmerged("kid")).toBe(1);
});

test("in a pod, a service's change to what the rules protect is put back, whichever call brings it", async () => {
  const permission = { edit: { "fixed/*": "deny" } };
  const waiter = "until [ -e go ]; do sleep 0.05; done; for folder in fix*; do echo changed > $folder/a; done";
  const hold = async () => {
    const [{ metadata }] = rig.machine.pods();
    const trigger = "cd /coppice/work/mirrors/*/files/* && touch go; until grep changed fixed/a; do sleep 0.05; done";
    rig.machine.admin("exec", metadata.name, "--", "bash", "-c", trigger);
    return { calls: [write("own", "x")] };
  };
  await using rig = await wiredTeam("kubernetes", { files: { "fixed/a": "fixed" }, settings: { permission }, hold });
  const service = call("bash", { command: `${waiter}; sleep 600`, background: "service" });
  const steps = [service, bash("true"), { hold: "x" }, bash("cat fix*/a")];

  await rig.team.lead([far("kid", steps), WAIT]);

  expect((await rig.team.results("kid")).at(-1)).toBe("fixed");
});

test("a service keeps its pod and has its port forwarded, until its agent is closed", async () => {
  const files = { "server.js": 'Bun.serve({ port: 3000, fetch: () => new Response("from the pod") })' };
  await using rig = await wiredTeam("kubernetes", { files });
  const { team, machine } = rig;
  await team.lead([far("kid", [call("bash", { command: "bun server.js", background: "service" })]), WAIT]);

  const { services } = await team.agent("kid", ({ services }) => services[0]?.urls.length > 0);
  expect(await (await fetch(services[0].urls[0])).text()).toBe("from the pod");

  await team.client.call("close", { target: "kid" });
  await noPodIsLeft(machine);
});

test("a child that waits for a place shows the cluster's reason, and a stop leaves no pod", async () => {
  await using rig = await wiredTeam("kubernetes");
  const { team, machine } = rig;
  team.configure({ hosts: { far: machine.host({ resources: { requests: { cpu: "1000" } } }) } });
  await team.start(orders(far("kid", [bash("true")]), WAIT));

  await team.agent("kid", ({ activity }) => /^waiting for far: .*Insufficient cpu/.test(activity));
  await team.client.call("stop", { target: "kid" });

  await team.agent("kid", ({ state }) => state === "stopped");
  expect(machine.pods()).toEqual([]);
});

test.each(["the same daemon", "the next daemon"])(
  "a pod that was out of reach at the end is deleted later, by %s",
  async (who) => {
    const pause = gate();
    await using rig = await wiredTeam("kubernetes", { hold: pause.pass });
    const { team, wire, machine } = rig;
    const ended = team.lead([far("kid", [write("made", "x"), { hold: "x" }]), WAIT]);
    await pause.reached;
    wire.cut();
    pause.open();
    await ended;
    expect(await team.unmerged("kid")).toBe(1);
    expect(machine.pods()).toHaveLength(1);

    if (who === "the next daemon") await team.killDaemon();
    wire.mend();
    await team.client.call("status", {});

    await noPodIsLeft(machine);
  },
);
