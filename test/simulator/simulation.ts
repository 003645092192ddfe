// One seeded life of a home: a storm of random moves and faults, then a calm in which every tree must settle.
// The simulation decides when each commit happens, so the order of events depends on nothing but the seed.
import { Refusal } from "../../src/base/refusal.ts";
import { Store } from "../../src/core/store/store.ts";
import { World } from "../support/world.ts";
import { breachesOfHistory } from "./audit.ts";
import { Guest } from "./guest.ts";
import { breachesOfTransition, snapshotOf } from "./invariants.ts";
import { CRASHED, Outside } from "./outside.ts";
import { answerTo, playModel, playUser, playWorker, spoilMerge } from "./players.ts";
import { Project } from "./project.ts";
import { Random } from "./random.ts";
import { Workers } from "./workers.ts";

/**
 * Seeds take these in turn, since a storm with everything in it seldom goes deep into any one thing. `engines` brings
 * workflows, ACP workers and a guest. `merges` puts the folder in git, so that children have worktrees.
 */
export const MIXES = [
  { engines: 1, merges: 1 },
  { engines: 0, merges: 0 },
  { engines: 1, merges: 0 },
  { engines: 0, merges: 1 },
  { engines: 0, merges: 0 },
  { engines: 1, merges: 0 },
];
const STORM_MOVES = 300;
const CALM_ROUNDS_MAX = 1000;
const LIMITS = { depth: 3, children: 3, agents: 6, steps: 25 };
/** Chores that are logged and skipped when the disk refuses them. */
const SKIPPED_ON_FULL_DISK = /^(recording a heartbeat|saving an undo point|releasing).*disk is full/;
const { commit, transact } = Store.prototype;

class Simulation {
  world = new World({ settings: { limits: LIMITS, sandbox: false }, env: { PATH: process.env.PATH } });
  outside = new Outside(this.world.top);
  workers = new Workers(this.world, this.outside);
  trace = [];
  breaches = [];
  keyed = new Map();
  ledger = { accepted: [], refused: [], billed: { surely: 0, atMost: 0 } };
  private marks = 0;
  /** The user's operations that have not answered yet. */
  private underWay = new Set();
  /** The model's answers since the last commit, and the one before. A late answer's cost takes two to be stored. */
  private unsynced = [0, 0];

  constructor(
    public random,
    public mix,
  ) {
    this.guest = new Guest(this);
    this.project = mix.merges ? new Project(this.world) : undefined;
    // With git, these steps have commits of their own to wait for.
    if (!mix.merges) this.world.slow = new Set(["prepare", "inspect", "release"]);
    this.world.onCall = (asked) => {
      asked.deaf = random.chance(0.3);
    };
  }

  mark = () => `[${++this.marks}]`;

  async live() {
    await this.boot();
    for (let moves = 0; moves < STORM_MOVES && this.isSound(); moves++) await this.move();
    await this.calm();
    for (const { id, parentId, engine } of this.world.agents()) {
      if (parentId === null && engine === "native" && this.isSound()) await this.renewBudget(id);
    }
    if (this.isSound()) await this.audit();
  }

  private async calm() {
    for (let rounds = 0; rounds < CALM_ROUNDS_MAX && this.isSound() && (await this.calmRound()); rounds++);
  }

  /** Whatever the storm has done to a tree, the user can set it to work again with a budget that is ample. */
  private async renewBudget(target) {
    const { world } = this;
    const steps = world.callsOf(target).length;
    const { budget: old, pricedUsd } = world.agent(target);
    // Dollars that are left stay in force, and need not be given again.
    const usd = pricedUsd >= old?.usd || this.random.chance(0.5) ? 1000 : undefined;
    let refusal = null;
    this.act("stop", { target });
    this.act("resume", { target, budget: { usd, tokens: 1e6, minutes: 1000 } }, (_, error) => (refusal = error));
    await this.calm();
    if (!this.isSound() || world.callsOf(target).length > steps) return;
    const why = refusal?.message ?? `it ended as ${world.agent(target).ended?.status}`;
    this.breaches.push(`a tree that is given a new budget can go on: ${target} took no step: ${why}`);
  }

  private async audit() {
    const { world, guest, workers, project } = this;
    this.act(...guest.fetch());
    const worktrees = world.agents().filter(({ workspace }) => workspace.kind === "worktree");
    const diffs = await this.seeThrough(Promise.all(worktrees.map(({ id }) => world.do("diff", { target: id }))));
    await this.calm();
    this.breaches.push(...breachesOfHistory(world, { ...this.ledger, guest, workers, project, diffs }));
  }

  private isSound() {
    const faults = this.world.faults.splice(0).filter((fault) => !SKIPPED_ON_FULL_DISK.test(fault));
    this.breaches.push(...faults.map((fault) => `there is no fault: ${fault}`));
    return this.breaches.length === 0;
  }

  private async move() {
    const { random, world } = this;
    const isDue = Number(Boolean(world.store.group));
    const isStill = !isDue && world.pauses.open.length === 0;
    const [spoilWeight, spoiler] = spoilMerge(this);
    await random.weighted([
      [40 * isDue, () => this.commit()],
      [world.pauses.open.length && 40, () => this.endPause(random.pick(world.pauses.open))],
      [isStill ? 40 : 7, () => this.act(...playUser(this))],
      [spoilWeight, () => this.act(...spoiler)],
      [4 * this.mix.engines, () => this.act(...this.guest.play())],
      [1.5, () => this.wait(random.pick([2000, 2000, 70_000]))],
      [0.7 * isDue, () => this.refuseCommit()],
      [0.8, () => this.crash({ afterCommit: isDue && random.chance(0.5) })],
      [0.2, () => this.shutDown()],
    ])();
    // Now and then the next move comes before this one's consequences.
    if (random.chance(0.85)) await this.outside.settle(random.chance(0.9) ? Infinity : random.pick([0, 1]));
    else for (let ticks = random.pick([0, 1, 3, 8]); ticks > 0; ticks--) await undefined;
  }

  /** Lets all that waits go on. Returns false once nothing does. */
  private async calmRound() {
    const { world } = this;
    await this.outside.settle();
    const request = world.read.requests.unanswered()[0];
    const pause = world.pauses.open[0];
    const paused = world.agents().find(({ id }) => world.services.feed.activityOf(id) === "paused");
    if (world.store.group) this.commit();
    else if (pause) await this.endPause(pause, { calm: true });
    else if (request) this.act("answer", { request: request.id, answer: answerTo(this.random, request) });
    else if (paused) this.act("resumeWorkflow", { target: paused.id });
    else if (world.supervisor.isIdle) return false;
    else this.wait(2000);
    return true;
  }

  private async endPause(pause, { calm = false } = {}) {
    this.trace.push(`${pause.kind} of ${pause.agentId} ends`);
    if (pause.done) await this.outside.settle();
    if (!this.world.pauses.open.includes(pause)) return;
    if (pause.kind === "turn") return pause.end(calm ? { text: this.mark() } : playWorker(this, pause));
    if (pause.kind !== "model") {
      const fails = !calm && pause.kind !== "release" && this.random.chance(0.02);
      return pause.end(fails ? new Refusal("scripted", "The workspace failed.") : undefined);
    }
    this.unsynced[0]++;
    this.ledger.billed.atMost++;
    if (calm) pause.say(this.mark(), { api: String(pause.attempt) });
    else playModel(this, pause, String(pause.attempt));
    await this.outside.settle();
  }

  /** Calls an operation and does not wait. `onEnd` gets its answer, or nothing and the refusal. */
  private act(name, input, onEnd) {
    this.trace.push(`user: ${name} ${JSON.stringify(input)}`);
    const asked = name === "answer" && this.world.read.requests.find(input.request).ask;
    const made = { name, ...input };
    this.underWay.add(made);
    this.world
      .do(name, input)
      .then(
        (answer) => {
          onEnd?.(answer);
          if (name === "send" || name === "start") this.ledger.accepted.push(input.text ?? input.prompt);
          if (asked?.kind === "permission" && input.answer.kind === "no")
            this.ledger.refused.push(...asked.grants.map(({ pattern }) => pattern));
        },
        (error) => {
          onEnd?.(undefined, error);
          if (!(error instanceof Refusal)) this.world.faults.push(`${name}: ${error.stack}`);
        },
      )
      .finally(() => this.underWay.delete(made));
  }

  private wait(spanMs) {
    this.trace.push(`${spanMs} ms pass`);
    this.world.clock.advance(spanMs);
  }

  private commit() {
    this.trace.push("commit");
    this.ledger.billed.surely += this.unsynced[1];
    this.unsynced = [0, this.unsynced[0]];
    commit.call(this.world.store);
  }

  private refuseCommit() {
    this.trace.push("the disk is full");
    const { store } = this.world;
    this.world.failNextCommit();
    commit.call(store);
    this.unsynced = [0, 0];
    this.rows = snapshotOf(store);
  }

  private async crash({ afterCommit }) {
    this.trace.push(`crash ${afterCommit ? "after" : "before"} the commit`);
    if (afterCommit) this.world.store.db.run("COMMIT");
    await this.kill();
    this.unsynced = [0, 0];
    this.wait(this.random.pick([0, 1000, 1000, 59 * 60_000, 61 * 60_000]));
    await this.boot();
  }

  /** The daemon's locks and threads live in this process, so its work is made to fail, and so to let go of them. */
  async kill() {
    const { store, supervisor } = this.world;
    const { group } = store;
    const refuse = () => Promise.reject(CRASHED);
    this.world.crash();
    Object.assign(store, { transact: refuse, durable: refuse });
    group?.reject(CRASHED);
    this.world.clients.abort(CRASHED);
    void Promise.allSettled([supervisor.suspend()]);
    await this.outside.cutOff();
  }

  private async shutDown() {
    this.trace.push("shutdown");
    const { world } = this;
    await this.seeThrough(world.supervisor.suspend(), async () => {
      for (const pause of world.pauses.open) await this.endPause(pause, { calm: true });
      // A worker that does not answer a cancel is given only so long.
      await this.outside.settle();
      if (!world.store.group && world.pauses.open.length === 0 && !world.supervisor.isIdle) this.wait(2000);
    });
    if (world.store.group) this.commit();
    await this.outside.settle();
    await this.kill();
    await this.boot();
  }

  private async boot() {
    const { world, random } = this;
    const booted = world.boot({ onOpen: (store) => this.takeOver(store) });
    if (!world.store.group || random.chance(0.9)) return this.seeThrough(booted);
    await Promise.all([
      booted.catch((error) => error === CRASHED || Promise.reject(error)),
      this.crash({ afterCommit: random.chance(0.5) }),
    ]);
  }

  /** Commits all that `work` needs, and lets nothing else happen meanwhile, however long the system takes. */
  private async seeThrough(work, help) {
    let isDone = false;
    const done = work.finally(() => (isDone = true));
    for (await this.outside.settle(); !isDone; await this.outside.settle()) {
      if (this.world.store.group) this.commit();
      await help?.();
    }
    // It may have ended at any point of the last turn.
    await this.outside.settle();
    return done;
  }

  /** Holds back the store's commits, and checks the rules after each of its transitions. */
  private takeOver(store) {
    // A crash here is the process's, which a sync does nothing for.
    store.db.run("PRAGMA synchronous = OFF");
    store.commit = () => undefined;
    this.rows = snapshotOf(store);
    const attemptOf = (reply) => Number(reply.api ?? reply.parts[0].signature);
    const context = { limits: LIMITS, attemptOf, underWay: this.underWay };
    store.transact = (change) =>
      transact.call(store, (tx) => {
        const value = change(tx);
        const before = this.rows;
        this.rows = snapshotOf(store);
        this.breaches.push(...breachesOfTransition(store, before, this.rows, context));
        return value;
      });
  }
}

/** Returns the rules that the seed broke, each as `name: how`, and the moves that led there. */
export async function simulate(seed) {
  const { random } = Math;
  // Ids come from Math.random.
  Math.random = new Random(~seed).next;
  const simulation = new Simulation(new Random(seed), MIXES[seed % MIXES.length]);
  await using world = simulation.world;
  using _outside = simulation.outside;
  try {
    await simulation.live();
  } catch (error) {
    simulation.breaches.push(`there is no fault: ${error.stack}`);
  } finally {
    await simulation.kill();
    Math.random = random;
    world.faults.length = 0;
  }
  return { breaches: simulation.breaches, trace: simulation.trace, agents: world.agents().length };
}
