// The real product in a scratch home and repository, against a scripted model on loopback.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client } from "../../src/client/client.ts";
import { serveScripted } from "../../src/scripted/server.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const LAUNCHER = join(ROOT, "bin/coppice");

export const call = (name, input = {}) => ({ name, input });

/** Resolves once `probe` gives something. For what only another process can tell; races are forced with gates. */
export async function until(probe) {
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; await Bun.sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Never became true: ${probe}`);
}

/**
 * A zombie does not count, since in a container there may be nothing to reap it. But its ports and locks are free only
 * once its other threads have gone too.
 */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return (
      process.platform !== "linux" || !/^State:\tZ.*^Threads:\t1$/ms.test(readFileSync(`/proc/${pid}/status`, "utf8"))
    );
  } catch (error) {
    if (error.code === "ESRCH" || error.code === "ENOENT") return false;
    throw error;
  }
}

/** Holds a script until the test opens it. `reached` resolves when the script first gets there. */
export function gate() {
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  return {
    reached: reached.promise,
    open: opened.resolve,
    pass() {
      reached.resolve();
      return opened.promise;
    },
  };
}

/**
 * A script from parts, each named by a word in its agent's first prompt. A part is a function of the request, or a
 * list with one answer, or function, for each of the agent's turns; the last repeats.
 */
export function parts(byWord) {
  return (request) => {
    const word = Object.keys(byWord).find((each) => request.prompts[0].includes(each));
    if (!word) return { status: 400, text: `No part for: ${request.prompts[0]}` };
    const part = byWord[word];
    const turn = Array.isArray(part) ? part[Math.min(request.replies, part.length - 1)] : part;
    return typeof turn === "function" ? turn(request) : turn;
  };
}

export class Scene {
  top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-test-")));
  project = join(this.top, "project");
  home = join(this.top, "data");
  env = {
    PATH: process.env.PATH,
    HOME: join(this.top, "home"),
    TMPDIR: join(this.top, "tmp"),
    COPPICE_HOME: this.home,
    LANG: "C.UTF-8",
  };
  processes = [];

  /** `settings` are added to config.json, `model` to the entry of the model `fake/m`, and `serve` is for the server. */
  constructor(
    script,
    { files = { "README.md": "hello\n" }, git = true, api = "openai-chat", settings, model, serve } = {},
  ) {
    this.model = serveScripted(script, serve);
    const baseUrl = api === "anthropic" ? this.model.url : `${this.model.url}/v1`;
    const m = { context: 200_000, price: { input: 1, output: 2 }, ...model };
    this.settings = { model: "fake/m", providers: { fake: { api, baseUrl, apiKey: "test-key", models: { m } } } };
    this.configure(settings);
    mkdirSync(this.env.TMPDIR);
    mkdirSync(this.project);
    this.write(join(this.env.HOME, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    for (const [path, text] of Object.entries(files)) this.write(path, text);
    if (git) {
      this.git("init", "-q", "-b", "main");
      this.git("add", "-A");
      this.git("commit", "-qm", "Start", "--allow-empty");
    }
    this.client = new Client({ folder: this.project, env: this.env, root: ROOT });
  }

  configure(settings) {
    Object.assign(this.settings, settings);
    this.write(join(this.home, "config.json"), JSON.stringify(this.settings));
  }

  /** Paths are relative to the project. */
  write(path, text) {
    const whole = path.startsWith("/") ? path : join(this.project, path);
    mkdirSync(dirname(whole), { recursive: true });
    writeFileSync(whole, text);
  }

  read(path) {
    return readFileSync(path.startsWith("/") ? path : join(this.project, path), "utf8");
  }

  git(...args) {
    const { exitCode, stdout, stderr } = Bun.spawnSync(["git", ...args], { cwd: this.project, env: this.env });
    if (exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.toString().trim();
  }

  /** Starts `coppice ARGS`. `done` resolves with its exit code and output. */
  spawn(args, { env, cwd = this.project, stdin } = {}) {
    const input = stdin === undefined ? "ignore" : Buffer.from(stdin);
    const child = Bun.spawn([LAUNCHER, ...args], { cwd, env: { ...this.env, ...env }, stdin: input, stderr: "pipe" });
    this.processes.push(child);
    const ended = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    return { child, done: ended.then(([code, stdout, stderr]) => ({ code, stdout, stderr })) };
  }

  coppice(...args) {
    return this.spawn(args).done;
  }

  async json(...args) {
    const { stdout, stderr } = await this.coppice(...args, "--json");
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** Starts a tree and returns its root's id. */
  async start(prompt, input) {
    return (await this.client.call("start", { prompt, ...input })).agent.id;
  }

  /** Runs a tree to its end, and gives what `wait` does. */
  async run(prompt, input) {
    return this.client.call("wait", { target: await this.start(prompt, input) });
  }

  /** The agent with this name or id, once it exists and `isSo`. */
  agent(name, isSo = () => true) {
    const matches = (agent) => (agent.name === name || agent.id === name) && isSo(agent);
    return until(async () => (await this.client.call("list", {})).find(matches));
  }

  /** The model's requests from the agent whose first prompt holds `word`. */
  requestsOf(word) {
    return this.model.requests.filter((request) => request.prompts[0].includes(word));
  }

  async killDaemon(signal = "SIGKILL") {
    const { pid } = await this.client.call("status", {});
    this.client.close();
    process.kill(pid, signal);
    await until(() => !isAlive(pid));
  }

  /** Fails the test if the daemon logged a fault, unless `expectsFaults` is set. */
  async [Symbol.asyncDispose]() {
    for (const child of this.processes) child.kill("SIGKILL");
    if (await this.client.isRunning()) await this.killDaemon("SIGTERM");
    this.client.close();
    this.model.stop();
    const log = Bun.file(join(this.home, "daemon.log"));
    const faults = (await log.exists()) ? await log.text() : "";
    rmSync(this.top, { recursive: true, force: true, maxRetries: 3 });
    if (faults && !this.expectsFaults) throw new Error(`The daemon logged:\n${faults}`);
  }
}
