import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Scene } from "../support/scene.ts";

/** One move for each call that the turn has made; the last repeats. */
export const moves =
  (...list) =>
  (turn) => {
    const move = list[Math.min(turn.results.length, list.length - 1)];
    return typeof move === "function" ? move(turn) : move;
  };

export const never = () => new Promise(() => undefined);

export const count = (texts, word) => texts.join("\n").split(word).length - 1;

/**
 * A scene with the test agent as two types: `worker`, which Coppice takes for Gemini CLI, and `stranger`. `brain`
 * gives its moves. `arriving` is awaited when a prompt has reached it and is not yet in its session.
 */
export class Stage extends Scene {
  turns = [];

  constructor(brain, { native = () => ({ status: 400 }), abilities, arriving, ...options } = {}) {
    super(native, options);
    this.brain = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      idleTimeout: 0,
      fetch: async (request) => {
        const turn = await request.json();
        if (turn.arriving) return Response.json((await arriving?.(turn)) ?? {});
        this.turns.push(turn);
        return Response.json(await brain(turn));
      },
    });
    Object.assign(this.env, { BRAIN: this.brain.url.href, SESSIONS: join(this.top, "sessions") });
    if (abilities !== undefined) this.env.ABILITIES = abilities;
    mkdirSync(this.env.SESSIONS);
    const command = [process.execPath, join(import.meta.dirname, "agent.ts")];
    this.addType("worker", [...command, "gemini"]);
    this.addType("stranger", command);
  }

  addType(name, command) {
    const file = `---\ndescription: A test agent\nacp: ${JSON.stringify(command)}\n---\nMind the gap.\n`;
    this.write(join(this.home, "agents", `${name}.md`), file);
  }

  wait(target) {
    return this.client.call("wait", { target });
  }

  async [Symbol.asyncDispose]() {
    await super[Symbol.asyncDispose]().finally(() => this.brain.stop(true));
  }
}
