import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, gate, until } from "../support/scene.ts";
import { heldWorker, outcomesIn, stage } from "./guest.ts";
import { serveOpenCode } from "./opencode.ts";

const GENERATIONS = ["opencode1", "opencode2"] as const;
const RUN = { opencode1: ["run"], opencode2: ["run", "--standalone"] };

test.each(GENERATIONS)(
  "%s run delegates, waits for the outcome, gets it once though Coppice is killed, and merges",
  async (program) => {
    const held = gate();
    const steps = [
      { text: "Starting one.", calls: [call("agent", { task: "WORK", name: "maker" })] },
      { text: "And a slip.", calls: [call("agent_stop", { target: "nobody" })] },
      { text: "Waiting." },
      { calls: [call("agent_merge", { target: "maker" })] },
      { text: "Merged." },
    ];
    await using guest = await stage(program, ({ replies }) => steps[replies], heldWorker(held));
    const { scene, peer, turns } = guest;

    const run = peer.run([...RUN[program], "Delegate it."]);
    await held.reached;
    await until(() => turns.length === 3);
    await scene.killDaemon();
    held.open();

    expect(await run).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Merged.") });
    expect(turns.map(({ prompts }) => outcomesIn(prompts))).toEqual([0, 0, 0, 1, 1]);
    expect(turns[2].results[1]).toContain("No agent here has the id or name");
    for (const { tools } of turns)
      expect(tools.filter((name) => /^(task|subagent|agent)$/.test(name))).toEqual(["agent"]);
    const { parameters, description } = turns[0].body.tools.find((tool) => tool.function.name === "agent").function;
    expect(parameters.required).toEqual(["task"]);
    expect(description).toContain("told to use the Task or subagent tool, use this one");
    expect((await guest.agents())[1].workspace).toMatchObject({ kind: "worktree", unmerged: 0 });
    expect(scene.read(join(peer.project, "made.txt"))).toBe("by a worker\n");
    expect(peer.blocked).toEqual([]);
  },
  120_000,
);

test.each(GENERATIONS)(
  "%s run reads each outcome as it comes, and stays for the last",
  async (program) => {
    const gates = [gate(), gate(), gate()];
    const script = ({ replies, prompts }) => {
      if (replies === 0) return { calls: gates.map((_, index) => call("agent", { task: `WORK${index}` })) };
      gates[outcomesIn(prompts)]?.open();
      return { text: `Have ${outcomesIn(prompts)}.` };
    };
    const workers = ({ prompts }) => gates[/WORK(\d)/.exec(prompts.join())[1]].pass().then(() => ({ text: "Done." }));
    await using guest = await stage(program, script, workers);

    const { stdout } = await guest.peer.run([...RUN[program], "Delegate them."]);

    expect(stdout.match(/Have \d/g)).toEqual(["Have 0", "Have 1", "Have 2", "Have 3"]);
  },
  120_000,
);

test("opencode1's own sub-agent, started by a command, hands back only once its worker has ended", async () => {
  const held = gate();
  const script = ({ prompts, replies, results }) => {
    if (!prompts[0].includes("REVIEW")) return { text: `Was told: ${results[0]}` };
    if (replies === 0) return { calls: [call("agent", { task: "WORK" })] };
    held.open();
    return { text: `Have ${outcomesIn(prompts)}.` };
  };
  await using guest = await stage("opencode1", script, heldWorker(held));
  const { call: ask } = await serveOpenCode(guest.peer);
  const { id } = await ask("POST", "/session", {});

  const subtask = { type: "subtask", agent: "build", description: "Review", prompt: "REVIEW" };
  const { parts } = await ask("POST", `/session/${id}/message`, { parts: [subtask] });

  expect(parts.find(({ type }) => type === "text").text).toContain("Have 1.");
}, 120_000);

/** The same few requests, in each generation's words. */
const API = {
  opencode1: {
    create: async (ask) => (await ask("POST", "/session", {})).id,
    prompt: (ask, id, text, agent) =>
      ask("POST", `/session/${id}/prompt_async`, {
        agent,
        model: { providerID: "scripted", modelID: "other" },
        parts: [{ type: "text", text }],
      }),
    get: (ask, id) => ask("GET", `/session/${id}`),
    messages: (ask, id) => ask("GET", `/session/${id}/message`),
    load: (ask) => ask("GET", "/agent"),
  },
  opencode2: {
    create: async (ask) =>
      (await ask("POST", "/api/session", { model: { providerID: "scripted", id: "other" } })).data.id,
    async prompt(ask, id, text, agent) {
      await ask("POST", `/api/session/${id}/agent`, { agent });
      await ask("POST", `/api/session/${id}/prompt`, { text });
    },
    get: async (ask, id) => (await ask("GET", `/api/session/${id}`)).data,
    messages: (ask, id) => ask("GET", `/api/session/${id}/message`),
    load: (ask) => ask("GET", "/api/agent"),
  },
};

const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { scripted: { models: { other: {} } } } }) };

test.each(GENERATIONS)(
  "%s in plan mode bounds a worker that is already running, and after a kill gets its outcome once, as it was",
  async (program) => {
    const api = API[program];
    const held = gate();
    const script = ({ replies }) =>
      replies === 0 ? { calls: [call("agent", { task: "WORK", isolation: "none" })] } : { text: "Noted." };
    await using guest = await stage(program, script, heldWorker(held));
    const { scene, peer, turns } = guest;
    const first = (await serveOpenCode(peer, env)).call;
    const id = await api.create(first);
    await api.prompt(first, id, "Delegate it.", "build");
    await until(() => turns.length === 2);
    await api.prompt(first, id, "Now only plan.", "plan");
    // Killed in the middle of a reply, OpenCode keeps an empty one, which a strict provider then refuses.
    await until(async () => JSON.stringify(await api.messages(first, id)).split("Noted.").length > 2);

    await peer.kill();
    held.open();
    const [root] = await guest.agents();
    await scene.client.call("wait", { target: root.id });
    const second = (await serveOpenCode(peer, env)).call;
    await api.load(second);
    await until(() => turns.length === 4);

    expect(turns[3].prompts.join()).toContain("Not allowed to edit made.txt");
    expect(existsSync(join(peer.project, "made.txt"))).toBe(false);
    expect(turns[3].model).toBe("other");
    expect(await api.get(second, id)).toMatchObject({ agent: "plan", model: { id: "other" } });

    // As if Coppice had died between the push and its acknowledgement.
    await scene.client.call("guestAcknowledge", { tree: root.id, seq: 0 });
    await scene.client.call("send", { to: root.id, text: "From the hub." });
    await until(() => turns.at(-1).prompts.join().includes("From the hub."));
    expect(outcomesIn(turns.at(-1).prompts)).toBe(1);
    expect(turns).toHaveLength(5);
  },
  120_000,
);
