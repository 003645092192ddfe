import { expect, test } from "bun:test";
import { join } from "node:path";
import { gate, until } from "../support/scene.ts";
import { heldWorker, outcomesIn, stage } from "./guest.ts";

/** Nobody is there to approve, and on a busy machine Codex would begin without a server that is not required. */
const UNATTENDED = ['default_tools_approval_mode="approve"', "required=true"].flatMap((setting) => [
  "-c",
  `mcp_servers.coppice.${setting}`,
]);

const CLIENTS = {
  claude: {
    start: ["--print", "--allowedTools=mcp__coppice"],
    again: ["--print", "--allowedTools=mcp__coppice", "--continue"],
    call: (name, input = {}) => ({ calls: [{ name: `mcp__coppice__${name}`, input }] }),
  },
  codex: {
    start: ["exec", ...UNATTENDED],
    again: ["exec", ...UNATTENDED, "resume", "--last"],
    call: (name, input = {}) => ({ calls: [{ name, namespace: "mcp__coppice", input }] }),
  },
};

test.each(["claude", "codex"] as const)(
  "%s delegates, gets the outcome once though Coppice is killed while it waits, and merges",
  async (program) => {
    const { start, call } = CLIENTS[program];
    const held = gate();
    const steps = [
      call("agent", { task: "WORK", name: "maker" }),
      call("agent_wait"),
      call("agent_merge", { target: "maker" }),
      call("agent_wait"),
      { text: "Merged." },
    ];
    await using guest = await stage(program, ({ results }) => steps[results.length], heldWorker(held));
    const { scene, peer, turns } = guest;

    const run = peer.run([...start, "Delegate it."]);
    await held.reached;
    await until(() => turns.length === 2);
    await scene.killDaemon();
    held.open();

    expect(await run).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Merged.") });
    expect(turns[0].tools.join()).toContain("agent_wait");
    expect(turns.at(-1).results.map((text) => outcomesIn([text]))).toEqual([0, 1, 0, 0]);
    expect((await guest.agents())[1].workspace).toMatchObject({ kind: "worktree", unmerged: 0 });
    expect(scene.read(join(peer.project, "made.txt"))).toBe("by a worker\n");
    expect(peer.blocked).toEqual([]);
  },
  120_000,
);

test.each(["claude", "codex"] as const)(
  "%s finds its tree again when its conversation is resumed",
  async (program) => {
    const { start, again, call } = CLIENTS[program];
    const held = gate();
    const script = ({ prompts, last, results }) => {
      if (last === "result") return { text: results.at(-1) };
      return prompts.join().includes("Look.") ? call("agent_wait") : call("agent", { task: "WORK" });
    };
    await using guest = await stage(program, script, heldWorker(held));
    const { peer } = guest;

    expect((await peer.run([...start, "Delegate it."])).stdout).toContain("Started");
    held.open();
    expect(outcomesIn([(await peer.run([...again, "Look."])).stdout])).toBe(1);
    expect(outcomesIn([(await peer.run([...again, "Look."])).stdout])).toBe(0);
    expect((await guest.agents()).map(({ engine }) => engine)).toEqual(["guest", "native"]);
  },
  120_000,
);
