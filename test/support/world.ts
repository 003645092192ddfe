// All that is below the daemon, in the test's own process: the real store, supervisor, engine and operations, with a
// scripted clock and model. Its folder is outside git.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { NO_USAGE } from "../../src/base/message.ts";
import { openCoppice } from "../../src/daemon/coppice.ts";
import { dispatch } from "../../src/daemon/dispatch.ts";
import { operations } from "../../src/daemon/operations.ts";
import { Models } from "../../src/models/models.ts";
import { serveScripted } from "../../src/scripted/server.ts";
import { ScriptedClock } from "./clock.ts";
import { effectTool, ModelCall, Pauses } from "./pauses.ts";
import { call } from "./scene.ts";

export { call };
/** It shares its parent's files, since a crash in this process cannot end the git commands that make a worktree. */
export const spawn = (name, more) => call("agent", { task: `Be ${name}.`, name, isolation: "none", ...more });
export const report = (summary, verdict = "PASS") => call("agent_report", { verdict, summary, evidence: "Seen." });

/** Lets every promise that can settle do so, and any commit that is due happen. */
export const turn = () => new Promise((resolve) => setImmediate(resolve));
const never = () => new Promise(() => undefined);

export class World {
  top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-world-")));
  home = join(this.top, "data");
  folder = join(this.top, "project");
  clock = new ScriptedClock();
  /** Every request that the model has had, the marks of the effects that happened, and all that went wrong. */
  calls = [];
  effects = [];
  faults = [];
  /** Which of a workspace's steps (`prepare`, `inspect`, `release`) wait for the test. */
  slow = new Set();
  private crashed = [];
  private working = new Set();
  private outerTemp = tmpdir();

  /** With a `script`, the model is served on loopback and reached through the real adapter, with its retries. */
  constructor({ settings, env, script } = {}) {
    this.env = { HOME: this.top, ...env };
    this.server = script && serveScripted(script);
    const models = { m: { context: 10_000_000, price: { input: 1, output: 2 } } };
    const baseUrl = `${this.server?.url ?? "http://127.0.0.1:1"}/v1`;
    this.provider = { api: "openai-chat", baseUrl, apiKey: "test-key", models };
    // Old temporary folders are swept by the scripted clock, which must never judge the machine's own.
    process.env.TMPDIR = this.top;
    mkdirSync(this.home);
    mkdirSync(this.folder);
    this.configure(settings);
  }

  static async open(options) {
    const world = new World(options);
    await world.boot();
    return world;
  }

  /** The root waits for its one child, `kid`, which is at its first model call. */
  static async withChild() {
    const world = await World.open();
    await world.start();
    await world.delegate("root", "kid");
    await world.next("kid");
    return world;
  }

  configure(settings) {
    const whole = { model: "fake/m", providers: { fake: this.provider, other: this.provider }, ...settings };
    writeFileSync(join(this.home, "config.json"), JSON.stringify(whole));
  }

  /** Does what a new daemon does. `onOpen` may look into the store before recovery begins. */
  boot({ env = this.env, onOpen } = {}) {
    const pauses = new Pauses();
    this.clients = new AbortController();
    const isLive = () => this.pauses === pauses;
    const logFault = (doing, error) => isLive() && this.faults.push(`${doing}: ${error?.stack ?? error}`);
    const clock = {
      now: () => this.clock.now(),
      awake: () => this.clock.awake(),
      after: (ms, fire) => this.clock.after(ms, () => isLive() && fire()),
    };
    const models = this.server
      ? new Models(clock)
      : { complete: (request) => (isLive() ? this.ask(request) : never()) };
    const { services, supervisor } = openCoppice(this.home, clock, logFault, models);
    Object.assign(this, { pauses, services, supervisor, store: services.store, read: services.store.read });
    services.tools().push(effectTool(pauses, (mark) => isLive() && this.effects.push(mark)));
    for (const kind of ["prepare", "inspect", "release"]) this.slowDown(services.workspaces, kind, pauses);
    onOpen?.(this.store);
    return supervisor.start(env);
  }

  private slowDown(workspaces, kind, pauses) {
    const step = workspaces[kind].bind(workspaces);
    workspaces[kind] = async (subject, ...rest) => {
      const work = step(subject, ...rest);
      const done = Promise.allSettled([work]).then(() => this.working.delete(done));
      this.working.add(done);
      if (!this.slow.has(kind)) return work;
      const error = await pauses.add({ kind, agentId: subject.agentId ?? subject.id, done }, subject.signal);
      if (error instanceof Error) throw error;
      return work;
    };
  }

  private ask(request) {
    const leases = [...this.services.leases.held.values()].flatMap((ofAgent) => [...ofAgent.keys()]);
    const { agentId, attempt } = leases.find(({ signal }) => signal === request.signal);
    const asked = Object.assign(new ModelCall(agentId, request), { attempt });
    if (asked.flaw) this.faults.push(`The provider refuses ${agentId}: ${asked.flaw}`);
    this.calls.push(asked);
    this.onCall?.(asked);
    return this.pauses.add(asked, request.signal, { kind: "aborted", spent: NO_USAGE });
  }

  /** As `kill -9`: what is not committed is lost, and nothing of this daemon ever acts again. */
  crash() {
    const { store } = this;
    if (store.db.inTransaction) store.db.run("ROLLBACK");
    Object.assign(store, { group: undefined, transact: never, durable: never });
    this.crashed.push(store);
    this.pauses = undefined;
  }

  /** The next commit that `isDoomed` meets a full disk. */
  failNextCommit(isDoomed = () => true) {
    const statement = this.store.sql.prepare("COMMIT");
    const { run } = statement;
    statement.run = () => {
      if (!isDoomed()) return run.call(statement);
      statement.run = run;
      throw Object.assign(new Error("database or disk is full"), { code: "SQLITE_FULL" });
    };
  }

  async restart({ afterMs = 0, ...options } = {}) {
    this.crash();
    this.clock.advance(afterMs);
    await this.boot(options);
  }

  /** Calls an operation as the user. It takes effect before this returns if it changes only the store. */
  do(name, input = {}) {
    const caller = { kind: "user", folder: this.folder, env: this.env };
    return dispatch(operations, this.services, { caller, signal: this.clients.signal }, name, input);
  }

  /** Starts a tree whose root is named `root`. */
  start(input) {
    return this.do("start", { prompt: "Begin.", name: "root", ...input });
  }

  /** Has an agent start these children and then wait for them. */
  async delegate(parent, ...children) {
    (await this.next(parent)).use(...children.map((child) => (typeof child === "string" ? spawn(child) : child)));
    (await this.next(parent)).say("Waiting.");
    await this.settle();
  }

  agents() {
    return this.read.trees.latest().flatMap(({ id }) => this.read.agents.inTree(id));
  }

  /** By id or name. The newest, if a name has been reused. */
  agent(name) {
    return this.agents().findLast((agent) => agent.name === name || agent.id === name);
  }

  states() {
    return Object.fromEntries(this.agents().map(({ name, id, state }) => [name ?? id, state]));
  }

  /** The agent's next model call, or other pause, once it gets there. */
  next(name, kind = "model") {
    return this.pauses.first((pause) => pause.kind === kind && pause.agentId === this.agent(name)?.id);
  }

  callsOf(name) {
    return this.calls.filter(({ agentId }) => agentId === this.agent(name).id);
  }

  /** All that was sent to the agent, read or not, in order. */
  mailOf(name) {
    const { id } = this.agent(name);
    const read = this.read.transcripts.after(id, 0).flatMap(({ body }) => (body.kind === "mail" ? body.mail : []));
    return [...read, ...this.read.mailbox.of(id).map(({ mail }) => mail)];
  }

  /** The outcomes that the agent's parent has been sent from it. */
  outcomesOf(name) {
    const { id, parentId } = this.agent(name);
    return this.mailOf(parentId).flatMap((mail) =>
      mail.kind === "outcome" && mail.from.id === id ? mail.outcome : [],
    );
  }

  /** Resolves when no commit or file work is due, so that only a pause or a timer can move things on. */
  async settle() {
    do await turn();
    while (this.store.group || this.working.size > 0);
  }

  /** Fails the test on a logged fault or a request that a provider would refuse. */
  async [Symbol.asyncDispose]() {
    if (this.pauses) this.crash();
    this.server?.stop();
    await turn();
    await Promise.all(this.working);
    for (const store of this.crashed) if (!store.closed) store.close();
    process.env.TMPDIR = this.outerTemp;
    rmSync(this.top, { recursive: true, force: true });
    const faults = [...this.faults, ...(this.server?.rejections ?? [])];
    if (faults.length > 0) throw new Error(faults.join("\n"));
  }
}
