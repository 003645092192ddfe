import { expect, test } from "bun:test";
import { systemClock } from "../../src/base/clock.ts";
import { openCoppice } from "../../src/daemon/coppice.ts";
import { Daemon } from "../../src/daemon/daemon.ts";
import { newMark } from "../../src/host/local/processes/marks.ts";
import { call, gate, parts, ROOT, Scene } from "../support/scene.ts";
import { connect } from "./support.ts";

/** A bundle would count as newer than the daemon in this process, and make it leave. */
const launcher = [process.execPath, `${ROOT}/src/fronts/cli/main.ts`];

test("a worker that outlives its daemon does not start another", async () => {
  await using scene = new Scene(() => ({}));

  const { stderr } = await scene.spawn(["mcp"], { env: { COPPICE_AGENT_TOKEN: "old" } }).done;

  expect(stderr).toContain("is gone");
  expect(await scene.client.isRunning()).toBe(false);
});

test("a token makes its bearer that one agent, for as long as it runs", async () => {
  const held = gate();
  await using scene = new Scene(
    parts({
      ROOT: [{ calls: [call("agent", { task: "WORK", name: "worker", isolation: "none" })] }, { text: "Waiting." }],
      WORK: () => held.pass(),
    }),
  );
  const coppice = openCoppice(scene.home, systemClock, console.error);
  const daemon = new Daemon(coppice);
  await daemon.listen();
  await using _ = { [Symbol.asyncDispose]: () => Promise.all([daemon.leave(), daemon.left.promise]) };
  const root = await scene.start("ROOT");
  await held.reached;
  const { id } = await scene.agent("worker");
  const { attempt } = coppice.services.store.read.agents.get(id);
  const grant = coppice.services.workerTokens.issue({ agentId: id, attempt });
  const COPPICE_OWNER = newMark(scene.home);
  await using worker = await connect(scene, { launcher, env: { COPPICE_AGENT_TOKEN: grant.token, COPPICE_OWNER } });

  expect(await worker.tools()).toContain("agent_report");
  expect((await worker.tools()).filter((name) => ["agent_wait", "bash", "read"].includes(name))).toEqual([]);
  expect(await worker.call("bash", { command: "true" })).toContain('no tool "bash"');
  expect(await worker.call("agent_list")).toContain(`parent ${root}`);
  expect(await worker.call("agent_stop", { target: root })).toContain("not your child");
  expect(await worker.call("agent_report", { verdict: "PASS", summary: "Did it.", evidence: "" })).toBe("Reported.");
  expect(coppice.services.store.read.agents.get(id).report.summary).toBe("Did it.");

  await scene.client.call("stop", { target: root });
  expect(await worker.call("agent", { task: "MORE" })).toContain("You were stopped");
  grant[Symbol.dispose]();
  expect(await worker.call("agent_list")).toContain("not that of a live worker");

  await using tokenless = await connect(scene, { launcher, env: { COPPICE_OWNER } });
  expect(await tokenless.tools()).toEqual([]);
  expect(await tokenless.call("agent", { task: "MORE" })).toContain("Only a person");
});
