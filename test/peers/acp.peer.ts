import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, Scene } from "../support/scene.ts";
import { outcomesIn, stage } from "./guest.ts";
import { Peer } from "./programs.ts";

const TOOLS = {
  opencode1: { shell: "bash", path: "filePath", run: ["run"] },
  opencode2: { shell: "shell", path: "path", run: ["run", "--standalone"] },
};

const REPORT = { calls: [call("coppice_agent_report", { verdict: "PASS", summary: "Made it.", evidence: "Saw it." })] };

/** A scene in which `opencode` is on the PATH, with the peer's home, and so its settings and its closed network. */
function withOpenCode(program, script, options) {
  const scene = new Scene((request) => (request.tools.length === 0 ? { text: "A title" } : script(request)), options);
  const peer = new Peer(program, scene.model.url);
  const bin = join(scene.top, "bin");
  mkdirSync(bin);
  symlinkSync(peer.binary, join(bin, "opencode"));
  Object.assign(scene.env, peer.env, { PATH: `${bin}:${peer.env.PATH}`, PWD: scene.project });
  return {
    scene,
    turns: () => scene.model.requests.filter(({ model, tools }) => model === "model" && tools.length > 0),
    async [Symbol.asyncDispose]() {
      await using _peer = peer;
      await using _scene = scene;
    },
  };
}

describe.each(["opencode1", "opencode2"] as const)("%s as a worker", (program) => {
  const { shell, path, run } = TOOLS[program];
  const write = (name) => ({ calls: [call("write", { [path]: name, content: "by OpenCode\n" })] });
  const command = (command) => ({ calls: [call(shell, { command, description: "A command" })] });

  test("edits in a worktree, outlives a refusal and a kill, reports, and its change is merged", async () => {
    const held = gate();
    const script = parts({
      WORK: [
        write("made.txt"),
        command("echo key=$OPENAI_API_KEY; exit 3"),
        command("git push origin"),
        // The request that the kill cuts off gets no answer, which the dying process might otherwise still act on.
        ({ prompts, results }) => {
          if (!prompts.join().includes("restarted")) return held.pass();
          return results.at(-1).includes("Reported.") ? { text: "Done." } : REPORT;
        },
      ],
      ROOT: [
        { calls: [call("agent", { task: "WORK", type: "opencode", name: "maker" })] },
        { text: "Waiting." },
        { calls: [call("agent_merge", { target: "maker" })] },
        { text: "Merged." },
      ],
    });
    const permission = { bash: { "git push *": "deny" }, unsandboxed: "allow" };
    await using world = withOpenCode(program, script, { settings: { permission } });
    const { scene } = world;
    scene.env.OPENAI_API_KEY = "for-opencode-only";

    const root = await scene.start("ROOT");
    await held.reached;
    expect(existsSync(join(scene.project, "made.txt"))).toBe(false);
    await scene.killDaemon();
    const { outcome } = await scene.client.call("wait", { target: root });

    expect(outcome.text).toBe("Merged.");
    expect(scene.read("made.txt")).toBe("by OpenCode\n");
    const heard = scene.requestsOf("ROOT").at(-1).prompts.join();
    expect(heard).toContain("PASS: Made it.");
    expect(heard).toContain('3 tool calls; 1 command (1 failed); changed 1 file: "made.txt"');
    const { prompts, results } = world.turns().at(-1);
    expect(results[1]).toStartWith("key=\n");
    expect(prompts.join().match(/WORK|git push \*|restarted/g)).toEqual(["WORK", "git push *", "restarted"]);
    for (const { tools } of world.turns()) {
      expect(tools).toContain("coppice_agent_report");
      expect(tools.filter((name) => /^(task|subagent|execute|opencode_session)/.test(name))).toEqual([]);
    }
    const { model, usage } = await scene.agent("maker");
    expect(model).toBe("scripted/model");
    expect(usage.usd).toBeGreaterThan(0);
  }, 120_000);

  test("as a root, keeps to Coppice's rules whatever its own settings allow", async () => {
    const read = { calls: [call("read", { [path]: ".env" })] };
    const script = parts({
      EDIT: [read, write("locked.txt"), write("made.txt"), { text: "Edited." }],
      PLAN: [write("planned.txt"), command("> README.md"), { text: "Planned." }],
    });
    // Version 1 would write a missing $schema into the file.
    const $schema = "https://opencode.ai/config.json";
    const own = JSON.stringify({ $schema, permission: "allow", agent: { build: { permission: "allow" } } });
    const files = { "README.md": "hello\n", ".env": "A=secret\n", "opencode.json": own };
    const settings = { permission: { edit: { "locked.txt": "deny" }, read: { "*.env": "deny" } } };
    await using world = withOpenCode(program, script, { files, settings });
    const { scene } = world;

    expect(await scene.coppice("run", "--type", "opencode", "EDIT")).toMatchObject({ code: 0, stdout: "Edited.\n" });
    const { outcome } = await scene.run("PLAN", { type: "opencode", planning: true, auto: true });

    expect(outcome.text).toBe("Planned.");
    expect(scene.git("status", "--short")).toBe("?? made.txt");
    expect(world.turns().some(({ results }) => results.join().includes("A=secret"))).toBe(false);
  }, 120_000);

  test("runs a conversation's workers, with its model, when Coppice has none", async () => {
    const script = parts({
      "Recommend one approach": [{ text: "A plan." }],
      WORK: [
        write("made.txt"),
        { calls: [call("coppice_agent", { task: "Plan.", type: "plan" })] },
        { text: "Wait." },
        REPORT,
        { text: "Done." },
      ],
      Delegate: [
        { calls: [call("agent", { task: "WORK", name: "maker" })] },
        { text: "Waiting." },
        { calls: [call("agent_merge", { target: "maker" })] },
        { text: "Merged." },
      ],
    });
    await using guest = await stage(program, script, () => ({ status: 400 }));
    const { scene, peer, turns } = guest;
    scene.configure({ model: undefined, providers: undefined });
    const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { scripted: { models: { other: {} } } } }) };

    const { stdout } = await peer.run([...run, "--model", "scripted/other", "Delegate it."], env);

    expect(stdout).toContain("Merged.");
    expect(scene.read(join(peer.project, "made.txt"))).toBe("by OpenCode\n");
    expect(outcomesIn(turns.at(-1).prompts)).toBe(1);
    expect(new Set(turns.map(({ model }) => model))).toEqual(new Set(["other"]));
    expect((await guest.agents()).slice(1).map(({ type, engine, status }) => [type, engine, status])).toEqual([
      ["general", "acp", "completed"],
      ["plan", "acp", "completed"],
    ]);
    const planner = turns.find(({ prompts }) => prompts[0].includes("Recommend one approach"));
    expect(planner.tools.filter((name) => ["edit", "write", shell, "agent"].includes(name))).toEqual([]);
  }, 120_000);
});
