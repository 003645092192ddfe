// One seeded life of a home: a storm of random moves and faults, then a calm in which every tree must settle.
// The simulation decides when each commit happens, so the order of events depends on nothing but the seed.
import { Refusal } from "../../src/base/refusal.ts";
import { Store } from "../../src/core/store/store.ts";
import { turn, World } from "../support/world.ts";
import { breachesOfHistory } from "./audit.ts";
import { breachesOfTransition, snapshotOf } from "./invariants.ts";
import { answerTo, playModel, playUser } from "./players.ts";
import { Random } from "./random.ts";

const STORM_MOVES = 300;
const CALM_ROUNDS_MAX = 1000;
const LIMITS = { depth: 3, children: 3, agents: 6, steps: 25 };
const { commit, transact } = Store.prototype;

class Simulation {
  world = new World({ settings: { limits: LIMITS } });
  trace = [];
  breaches = [];
  keyed = new Map();
  ledger = { accepted: [], refused: [], billed: { surely: 0, atMost: 0 } };
  private marks = 0;
  /** The model's answers since the last commit, and the one before. A late answer's cost takes two to be stored. */
  private unsynced = [0, 0];

  constructor(public random) {
    this.world.slow = new Set(["prepare", "inspect", "release"]);
    this.world.onCall = (asked) => {
      asked.deaf = random.chance(0.3);
    };
  }

  mark = () => `[${++this.marks}]`;

  async live() {
    await this.boot();
    for (let moves = 0; moves < STORM_MOVES && this.isSound(); moves++) await this.move();
    for (let rounds = 0; rounds < CALM_ROUNDS_MAX && this.isSound() && (await this.calmRound()); rounds++);
    if (this.isSound()) this.breaches.push(...breachesOfHistory(this.world, this.ledger));
  }

  private isSound() {
    // A heartbeat that the disk refuses is logged and skipped.
    const faults = this.world.faults.splice(0).filter((fault) => !/^recording a heartbeat.*disk is full/.test(fault));
    this.breaches.push(...faults.map((fault) => `there is no fault: ${fault}`));
    return this.breaches.length === 0;
  }

  private async move() {
    const { random, world } = this;
    const isDue = Number(Boolean(world.store.group));
    const isStill = !isDue && world.pauses.open.length === 0;
    await random.weighted([
      [40 * isDue, () => this.commit()],
      [world.pauses.open.length && 40, () => this.endPause(random.pick(world.pauses.open))],
      [isStill ? 40 : 7, () => this.act(...playUser(this))],
      [1.5, () => this.wait(random.pick([2000, 2000, 70_000]))],
      [0.7 * isDue, () => this.refuseCommit()],
      [0.8, () => this.crash({ afterCommit: isDue && random.chance(0.5) })],
      [0.2, () => this.shutDown()],
    ])();
    // Now and then the next move comes before this one's consequences.
    if (random.chance(0.85)) await turn();
    else for (let ticks = random.pick([0, 1, 3, 8]); ticks > 0; ticks--) await undefined;
  }

  /** Lets all that waits go on. Returns false once nothing does. */
  private async calmRound() {
    const { world } = this;
    await turn();
    const request = world.read.requests.unanswered()[0];
    const pause = world.pauses.open[0];
    if (world.store.group) this.commit();
    else if (pause) await this.endPause(pause, { calm: true });
    else if (request) this.act("answer", { request: request.id, answer: answerTo(this.random, request) });
    else if (world.supervisor.isIdle) return false;
    else this.wait(2000);
    return true;
  }

  private async endPause(pause, { calm = false } = {}) {
    this.trace.push(`${pause.kind} of ${pause.agentId} ends`);
    if (pause.done) await turn().then(() => pause.done);
    if (!this.world.pauses.open.includes(pause)) return;
    if (pause.kind !== "model") {
      const fails = !calm && pause.kind !== "release" && this.random.chance(0.02);
      return pause.end(fails ? new Refusal("scripted", "The workspace failed.") : undefined);
    }
    this.unsynced[0]++;
    this.ledger.billed.atMost++;
    if (calm) pause.say(this.mark(), { api: String(pause.attempt) });
    else playModel(this, pause, String(pause.attempt));
    await turn();
  }

  private act(name, input) {
    this.trace.push(`user: ${name} ${JSON.stringify(input)}`);
    const asked = name === "answer" && this.world.read.requests.find(input.request).ask;
    this.world.do(name, input).then(
      () => {
        if (name === "send" || name === "start") this.ledger.accepted.push(input.text ?? input.prompt);
        if (asked?.kind === "permission" && input.answer.kind === "no")
          this.ledger.refused.push(asked.grants[0].pattern);
      },
      (error) => error instanceof Refusal || this.world.faults.push(`${name}: ${error.stack}`),
    );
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
    this.world.crash();
    this.unsynced = [0, 0];
    this.wait(this.random.pick([0, 1000, 1000, 59 * 60_000, 61 * 60_000]));
    await this.boot();
  }

  private async shutDown() {
    this.trace.push("shutdown");
    const { world } = this;
    await this.seeThrough(world.supervisor.suspend(), async () => {
      for (const pause of world.pauses.open) await this.endPause(pause, { calm: true });
    });
    if (world.store.group) this.commit();
    await turn();
    world.crash();
    await this.boot();
  }

  private async boot() {
    const { world, random } = this;
    const booted = world.boot({ onOpen: (store) => this.takeOver(store) });
    if (world.store.group && random.chance(0.1)) return this.crash({ afterCommit: random.chance(0.5) });
    await this.seeThrough(booted);
  }

  /** Commits all that `work` needs, and lets nothing else happen meanwhile, however long the system takes. */
  private async seeThrough(work, help) {
    let isDone = false;
    const done = work.finally(() => (isDone = true));
    for (await turn(); !isDone; await turn()) {
      if (this.world.store.group) this.commit();
      await help?.();
    }
    await done;
  }

  /** Holds back the store's commits, and checks the rules after each of its transitions. */
  private takeOver(store) {
    // A crash here is the process's, which a sync does nothing for.
    store.db.run("PRAGMA synchronous = OFF");
    store.commit = () => undefined;
    this.rows = snapshotOf(store);
    const context = { limits: LIMITS, attemptOf: (reply) => Number(reply.api ?? reply.parts[0].signature) };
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
  const simulation = new Simulation(new Random(seed));
  await using world = simulation.world;
  try {
    await simulation.live();
  } catch (error) {
    simulation.breaches.push(`there is no fault: ${error.stack}`);
  } finally {
    Math.random = random;
    world.faults.length = 0;
  }
  return { breaches: simulation.breaches, trace: simulation.trace, agents: world.agents().length };
}
