// One tree, from its start to its audit, with a user who answers it and a killer who does not let it be.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../src/base/refusal.ts";
import { addBox } from "../mirrors/box.ts";
import { Scene, until } from "../support/scene.ts";
import { addBallast } from "../workspaces/project.ts";
import { audit, gitStateOf } from "./audit.ts";
import { Hooks } from "./hooks.ts";
import { Processes } from "./processes.ts";
import { answerTo, briefOf, DEPENDENCY, DRAFT, FILES, ROOT_NAME, SETTINGS, SPOILER, team } from "./team.ts";

const POLL_MS = 20;
const QUIET_MS_MAX = 60_000;
const STRAY_MS_MAX = 5000;

export class Round {
  /** The victim of each. */
  readonly kills = [];
  private readonly sent = [];
  private readonly asked = new Map();
  private readonly replies = { any: 0, merging: 0 };
  private isOver = false;

  constructor(
    private readonly random,
    private readonly killsMax,
    private readonly setting,
  ) {}

  async play() {
    const { sandbox, remote } = this.setting;
    using hooks = new Hooks();
    await using scene = new Scene((request) => this.reply(request), {
      files: FILES,
      settings: { ...SETTINGS, sandbox, hooks: hooks.settings, hosts: { box: { ssh: "me@box" } } },
    });
    addBox(scene, join(scene.top, "far"));
    // Its children then work in overlays, where the machine has them.
    if (sandbox) addBallast(scene.project);
    const processes = new Processes(scene);
    for (const { path, content } of [DRAFT, DEPENDENCY]) scene.write(path, content);
    const gitState = gitStateOf(scene);
    const root = (await scene.coppice("run", "--detach", briefOf(ROOT_NAME))).stdout.trim();

    const ended = await Promise.allSettled(
      [this.wait(scene, root), this.answer(scene, root), this.kill(scene, processes)].map((part) =>
        part.finally(() => Object.assign(this, { isOver: true })),
      ),
    );
    // A service outlasts the tree's work, and keeps its worktree.
    for (const { services } of await scene.json("list")) for (const { id } of services) await scene.coppice("stop", id);
    await scene.coppice("wait", root);
    const leftOut = await scene.coppice("diff", SPOILER);
    const strays = await straysOf(processes);
    const { sent, asked } = this;
    const { breaches, cutOff } = audit(scene, { sent, asked, hooks, remote, gitState, leftOut });
    breaches.push(...strays, ...ended.flatMap(({ reason }) => reason?.message ?? []));
    if (breaches.length > 0 && process.env.SOAK_KEEP) {
      const filter = (path) => !path.endsWith(".sock");
      cpSync(scene.top, `${process.env.SOAK_KEEP}/${root}`, { recursive: true, filter });
      breaches.push(`Kept as ${root}`);
    }
    return { breaches, cutOff };
  }

  private reply(request) {
    const reply = team(request, this.setting.remote);
    this.replies.any++;
    if (reply.calls?.[0].name === "agent_merge" || reply.text.endsWith("done.")) this.replies.merging++;
    return reply;
  }

  /** Stays with the tree as a user would, running the command again when it dies. */
  private async wait(scene, root) {
    for (let args = ["wait", root]; !this.isOver; ) {
      const { code, stdout, stderr } = await scene.coppice(...args);
      if (code === 0 && stdout === `${ROOT_NAME} is done.\n`) return;
      const hasFailed = /3 times/.test(stderr);
      const isCutOff = code === 137 || /daemon (went away|ended as it started)/.test(stderr);
      if (!hasFailed && !isCutOff && args[0] === "wait") throw new Error(`Exit code ${code}: ${stdout}${stderr}`);
      args = [hasFailed ? "resume" : "wait", root];
    }
  }

  /** Answers each request, and writes to the root before each answer. */
  private async answer(scene, root) {
    const call = (name, input) => until(() => scene.client.call(name, input).catch(unlessKilled));
    for (; !this.isOver; await Bun.sleep(POLL_MS)) {
      const [{ id, ask } = {}] = await call("requests", {});
      if (!id) continue;
      this.asked.set(id, ask);
      await call("send", { to: root, text: `About ${id}.`, key: id });
      this.sent.push(`About ${id}.`);
      const answer = ask.kind === "question" ? { kind: "text", text: answerTo(ask.text) } : { kind: "once" };
      // The first try may have got through, or a failure may have withdrawn the request.
      await call("answer", { request: id, answer }).catch((error) => {
        if (!hasCode(error, "unknown_request")) throw error;
      });
    }
  }

  /**
   * Counts in replies, so that kills spread over the tree's life on a machine of any speed. Saving, checking and merging
   * take few replies, so in half the trees only those count that set one off.
   */
  private async kill(scene, processes) {
    const { random, kills, replies } = this;
    const [counted, gaps] = random.chance(0.5) ? ["any", [0, 1, 1, 2, 3, 5, 8]] : ["merging", [0, 1, 1]];
    while (!this.isOver) {
      const due = replies[counted] + random.pick(gaps);
      const deadline = Date.now() + QUIET_MS_MAX;
      while (!this.isOver && replies[counted] < due) {
        if (Date.now() > deadline) {
          for (const child of scene.processes) child.kill("SIGKILL");
          throw new Error("The tree hangs.");
        }
        await Bun.sleep(2);
      }
      await Bun.sleep(random.next() ** 2 * 400);
      const victim = random.pick(["daemon", "daemon", "everything", "everything", "host"]);
      if (!this.isOver && kills.length < this.killsMax && processes.kill(victim)) kills.push(victim);
    }
  }
}

function unlessKilled(error) {
  if (!hasCode(error, "daemon_lost", "daemon_died")) throw error;
}

/** An idle daemon keeps only its watchdog. */
async function straysOf(processes) {
  for (const deadline = Date.now() + STRAY_MS_MAX; ; await Bun.sleep(POLL_MS)) {
    const left = processes.list().map(({ command }) => command);
    for (const word of [" --daemon", "coppice-watchdog"]) {
      const index = left.findIndex((command) => command.includes(word));
      if (index >= 0) left.splice(index, 1);
    }
    if (left.length === 0 || Date.now() > deadline) return left.map((command) => `A stray process: ${command}`);
  }
}
