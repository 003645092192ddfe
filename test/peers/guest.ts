// A real program as the coordinator, set up by `coppice setup`, with a scripted model for it and its workers.
import { call, LAUNCHER, Scene } from "../support/scene.ts";
import { Peer, type Program } from "./programs.ts";

export const outcomesIn = (texts) => texts.join("\n").match(/<coppice:outcome /g)?.length ?? 0;

/** A worker that, once the gate opens, writes a file and reports what came of that. */
export const heldWorker =
  (held) =>
  async ({ results }) => {
    await held.pass();
    if (results.length === 0) return { calls: [call("write", { path: "made.txt", content: "by a worker\n" })] };
    return { calls: [call("agent_report", { verdict: "PASS", summary: results[0], evidence: "" })] };
  };

/** `coordinator` scripts the program's model and `workers` Coppice's. `turns` are the requests that the first got. */
export async function stage(program: Program, coordinator, workers) {
  const turns = [];
  const scene = new Scene((request) => {
    if (request.model === "m") return workers(request);
    if (request.tools.length === 0) return { text: "A title" };
    turns.push(request);
    return coordinator(request);
  });
  const peer = new Peer(program, scene.model.url);
  peer.env.COPPICE_HOME = scene.home;
  const setup = Bun.spawnSync([LAUNCHER, "setup", program.replace(/\d/, "")], { env: peer.env });
  if (!setup.success) throw new Error(String(setup.stderr));
  return {
    scene,
    peer,
    turns,
    agents: () => scene.client.call("list", { everywhere: true }),
    async [Symbol.asyncDispose]() {
      await peer.kill();
      await using _peer = peer;
      await using _scene = scene;
    },
  };
}
