// Times each command, operation, API route and tool, in a small project, in a large one, and after a long history.
import { operations } from "../src/daemon/operations.ts";
import { toolSpecs } from "../src/daemon/tools.ts";
import { SECTIONS } from "../src/fronts/cli/commands/index.ts";
import { Forge } from "../test/support/forge.ts";
import { call, parts, Scene, until } from "../test/support/scene.ts";
import { COMMANDS, FILES, OPERATIONS, TOOLS } from "./cases.ts";
import { median, rounded } from "./figures.ts";
import { seedStore } from "./seed.ts";
import { filesOf } from "./worktrees.ts";

const TRIES = 3;
const SETTINGS = {
  "3 files": {},
  "50,000 files": { files: 50_000 },
  "10,000 agents": { history: { trees: 100, children: 99, entries: 100 } },
};
const PAGE = `<h1>Manual</h1>${"<p>Some <b>words</b> and a <a href='/next'>link</a>.</p>".repeat(500)}`;
const REPORT = call("agent_report", { verdict: "PASS", summary: "REPORTED", evidence: "None." });

class Bench {
  trees = 0;
  /** The call that the root makes next, and when it was handed over and answered. */
  tool = null;
  reportedAt = 0;
  site = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response(PAGE, { headers: { "content-type": "text/html" } }),
  });

  constructor(files) {
    const script = parts({
      HELLO: { text: "Hello." },
      ROOT: (request) => this.root(request),
      CHILD: (request) => this.child(request),
      ASK: [{ calls: [call("question", { question: "Which?" })] }, { text: "Done." }],
      PARENT: (request) => this.parent(request),
      REPORTER: () => {
        this.reportedAt = performance.now();
        return { calls: [REPORT] };
      },
      "": { text: "Done." },
    });
    this.scene = new Scene(script, { files: { ...FILES, ...filesOf(files, 20) }, serve: { record: false } });
    this.forge = new Forge(this.scene);
  }

  child({ replies, prompts, last }) {
    if (replies === 0) return { calls: [call("write", { path: `child-${this.trees}.txt`, content: "new" })] };
    if (last === "result" || !prompts.at(-1).includes("SERVE")) return { text: "Done." };
    return { calls: [call("bash", { command: "echo up; sleep 600", background: "service" })] };
  }

  parent({ replies, prompts }) {
    if (prompts.join().includes("REPORTED")) this.reportMs = performance.now() - this.reportedAt;
    return replies === 0 ? { calls: [call("agent", { task: "REPORTER" })] } : { text: "Done." };
  }

  root({ replies, results, last }) {
    const { tool, trees } = this;
    if (replies === 0) {
      return {
        calls: [
          call("write", { path: "turn.txt", content: `turn ${trees}` }),
          call("agent", { task: "CHILD", name: `child-${trees}` }),
        ],
      };
    }
    if (tool && !tool.sentAt) {
      tool.sentAt = performance.now();
      return { calls: [tool.call] };
    }
    if (tool && !tool.ms && (last === "result" || results.length > 2)) tool.ms = performance.now() - tool.sentAt;
    return { text: "Done." };
  }

  quiet() {
    return until(async () => (await this.scene.client.call("status", {})).busy === 0);
  }

  /** `use` resolves with its own time in ms, or with nothing to be timed from here. */
  async time({ input, first, prepare }, use) {
    const { scene } = this;
    const times = [];
    while (times.length < TRIES) {
      const name = `child-${++this.trees}`;
      const { agent, unmerged } = await scene.run("ROOT", { auto: true });
      const tree = { scene, root: agent.id, child: unmerged[0].id, name, page: this.site.url.href };
      for (const [operation, given] of first?.(tree) ?? []) await scene.client.call(operation, given);
      await this.quiet();
      Object.assign(tree, await prepare?.(tree));
      const startedAt = performance.now();
      const ms = await use(input(tree), tree);
      times.push(ms ?? performance.now() - startedAt);
      await this.tidy(tree);
    }
    return rounded(median(times));
  }

  async tidy({ root, child }) {
    for (const target of [child, root]) {
      await this.scene.client.call("close", { target }).catch((error) => {
        // A case may have deleted its tree.
        if (error.code !== "unknown_agent") throw error;
      });
    }
    await this.quiet();
  }

  async command(name, args, { env, stdin }) {
    const { code, stderr } = await this.scene.spawn([...name.split(" "), ...args], { env, stdin }).done;
    if (code !== 0) throw new Error(`coppice ${name}: ${stderr}`);
  }

  async operation(name, input, { isWhole }) {
    if (!operations[name]?.stream) await this.scene.client.call(name, input);
    else for await (const _ of this.scene.client.stream(name, input)) if (!isWhole) break;
  }

  async route(link, name, input, { isWhole }) {
    const headers = { authorization: `Bearer ${link.hash.split("=")[1]}` };
    const response = await fetch(`${link.origin}/api/${name}`, {
      method: "POST",
      headers,
      body: JSON.stringify(input),
    });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    if (!operations[name]?.stream || isWhole) await response.text();
    else for await (const _ of response.body) break;
  }

  /** From the model's reply to its next request. */
  async toolCall(name, input, { meanwhile }, { root }) {
    this.tool = { call: call(name, input) };
    await this.scene.client.call("send", { to: root, text: "Go on.", auto: true });
    await meanwhile?.(this.scene);
    await until(() => this.tool.ms);
    await this.quiet();
    const { ms } = this.tool;
    this.tool = null;
    const failed = (await this.scene.client.call("transcript", { target: root })).find(({ body }) => body.isError);
    if (failed) throw new Error(`${name}: ${failed.body.text}`);
    return ms;
  }

  /** From the child's reply to its parent's next request. */
  async report() {
    await this.scene.run("PARENT", { auto: true });
    return this.reportMs;
  }

  async coldRun() {
    await this.scene.killDaemon();
    const startedAt = performance.now();
    await this.command("run", ["HELLO"], {});
    return performance.now() - startedAt;
  }

  async [Symbol.asyncDispose]() {
    this.site.stop(true);
    this.forge[Symbol.dispose]();
    await this.scene[Symbol.asyncDispose]();
  }
}

async function timeAll({ files = 0, history }, wanted) {
  await using bench = new Bench(files);
  const { scene } = bench;
  if (history) await seedStore(scene, history);
  // A daemon indexes history while it is idle. Seeding has skipped that.
  await scene.client.call("search", { query: "parser" });
  const link = new URL((await scene.client.call("web", {})).url);
  const kinds = [
    ["coppice ", COMMANDS, (...args) => bench.command(...args)],
    ["client ", OPERATIONS, (...args) => bench.operation(...args)],
    ["POST /api/", OPERATIONS, (...args) => bench.route(link, ...args)],
    ["tool ", TOOLS, (...args) => bench.toolCall(...args)],
    ["tool ", { agent_report: COMMANDS.run }, () => bench.report()],
    ["coppice ", { "run, daemon cold": COMMANDS.run }, () => bench.coldRun()],
  ];
  const times = new Map();
  for (const [prefix, cases, use] of kinds) {
    for (const [name, each] of Object.entries(cases).filter(([name]) => wanted.test(prefix + name)))
      times.set(prefix + name, await bench.time(each, (input, tree) => use(name, input, each, tree)));
  }
  return times;
}

function untimed() {
  const timedCommands = Object.keys(COMMANDS).map((name) => name.split(" ")[0]);
  const commands = Object.values(SECTIONS).flatMap((section) => section.map(({ name }) => name));
  return [
    ...commands.filter((name) => name && !timedCommands.includes(name)),
    ...Object.keys(operations).filter((name) => !(name in OPERATIONS)),
    ...toolSpecs().flatMap(({ name }) => (name in TOOLS || name === REPORT.name ? [] : name)),
  ];
}

/** In ms. ROWS and SETTINGS are regular expressions that choose among them. */
export async function benchInterfaces() {
  const [rows, columns] = [new RegExp(process.env.ROWS ?? ""), new RegExp(process.env.SETTINGS ?? "")];
  const table = {};
  for (const [column, setting] of Object.entries(SETTINGS).filter(([name]) => columns.test(name))) {
    for (const [what, ms] of await timeAll(setting, rows)) table[what] = { ...table[what], [column]: ms };
  }
  console.error(`With no case: ${untimed().join(", ")}`);
  return table;
}

if (import.meta.main) console.table(await benchInterfaces());
