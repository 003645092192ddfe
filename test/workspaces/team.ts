// A root that does what the test tells it, with children whose briefs say what they do.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { hasSandbox } from "../support/needs.ts";
import { call, Scene } from "../support/scene.ts";

export const bash = (command) => call("bash", { command });
export const write = (path, content) => call("write", { path, content });
export const merge = (target, input) => call("agent_merge", { target, ...input });
export const orders = (...steps) => `ORDERS ${Buffer.from(JSON.stringify(steps)).toString("base64")}`;

/** A child that makes the calls of each step in turn. A step is a call, or a list of calls. */
export const child = (name, steps, input) => call("agent", { name, task: orders(...steps), ...input });

/** In a list of steps: end the turn, and go on when mail has come. */
export const WAIT = "wait";

/** Every agent follows the orders in its mail, a step for each reply. `hold` may delay or replace a reply. */
function obedient(hold) {
  const taken = new Map();
  return async (request) => {
    const steps = request.prompts.flatMap((text) =>
      [...text.matchAll(/ORDERS ([\w+/=]+)(?=\n<\/coppice:(?:brief|message)>|$)/g)].flatMap(([, code]) =>
        JSON.parse(Buffer.from(code, "base64").toString()),
      ),
    );
    // By history and not by count, so that a request that is made again after a crash gets the same answer.
    const me = request.prompts.slice(0, 2).join();
    const position = taken.get(`${me} ${request.replies}`) ?? 0;
    const step = steps[position];
    taken.set(`${me} ${request.replies + 1}`, position + Number(step !== undefined));
    const held = step?.hold && (await hold(step.hold, request));
    if (held) return held;
    if (step === undefined || step === WAIT || step.hold) return { text: request.results.at(-1) ?? "Done." };
    return { calls: [step].flat() };
  };
}

export class Team extends Scene {
  constructor({ hold, ...options } = {}) {
    super(obedient(hold), options);
    // With no sandbox every command would ask, and nobody is there to answer.
    if (!hasSandbox) this.configure({ permission: { bash: "allow", ...this.settings.permission } });
  }

  /** Starts a tree and waits until it is quiet. */
  async lead(steps, input) {
    const ended = await this.run(orders(...steps), { unattended: true, ...input });
    this.root = ended.agent.id;
    return ended;
  }

  /** A further turn of the last tree. */
  async tell(steps, input) {
    await this.client.call("send", { to: this.root, text: orders(...steps), unattended: true, ...input });
    return this.client.call("wait", { target: this.root });
  }

  async entries(target) {
    return (await this.client.call("transcript", { target })).map(({ body }) => body);
  }

  async results(target = this.root) {
    return (await this.entries(target)).filter(({ kind }) => kind === "result").map(({ text }) => text);
  }

  async outcome(target) {
    return (await this.client.call("wait", { target })).outcome;
  }

  async unmerged(target) {
    return (await this.client.call("wait", { target })).agent.workspace.unmerged;
  }

  has(path) {
    return existsSync(join(this.project, path));
  }

  /** The ids of the worktrees that have their files. */
  worktrees() {
    return new Storage(this.home)
      .list()
      .filter(({ isPresent }) => isPresent)
      .map(({ id }) => id);
  }

  /** Runs the `git show` that a message offers, for `file`. */
  show(message, file) {
    const command = /`(git --git-dir \S+ show \w+):FILE`/.exec(message)[1];
    return String(Bun.spawnSync(["sh", "-c", `${command}:${file}`], { env: this.env }).stdout);
  }
}
