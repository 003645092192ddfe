// Times each command, operation, API route and tool, in a small project, in a large one, and after a long history.
import { operations } from "../src/daemon/operations.ts";
import { never, Stage } from "../test/acp/stage.ts";
import { OpenAI } from "../test/models/chatgpt-mock.ts";
import { Forge } from "../test/support/forge.ts";
import { call, isAlive, parts, until } from "../test/support/scene.ts";
import { protectedServer } from "../test/tools/mcp-remote.ts";
import { serveOpenCode } from "../test/web/opencode.ts";
import { COMMANDS, FILES, OPERATIONS, TOOLS } from "./cases.ts";
import { median, rounded } from "./figures.ts";
import { seedStore } from "./seed.ts";
import { Pty } from "./tui.ts";
import { addFiles } from "./worktrees.ts";

const TRIES = 3;
/** What takes this long, such as copying the large project, is not tried again. */
const SLOW_MS = 1000;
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

  mcp = protectedServer();
  opencode = serveOpenCode();
  openai = new OpenAI();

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
    this.scene = new Stage(never, { native: script, files: FILES, serve: { record: false } });
    this.scene.env.COPPICE_CHATGPT_URL = this.openai.url;
    addFiles(this.scene, files, 20);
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

  async finishedTree() {
    const { scene } = this;
    const name = `child-${++this.trees}`;
    const { agent, unmerged } = await scene.run("ROOT", { auto: true });
    const urls = { page: this.site.url.href, mcpUrl: `${this.mcp.url}mcp` };
    return { scene, root: agent.id, child: unmerged[0].id, name, opencode: this.opencode, ...urls };
  }

  /** `use` resolves with its own time in ms, or with nothing to be timed from here. */
  async time({ input, first, prepare, afterwards }, use) {
    const times = [];
    while (times.length < TRIES && !(times[0] > SLOW_MS)) {
      const tree = await this.finishedTree();
      for (const [operation, given] of first?.(tree) ?? []) await this.scene.client.call(operation, given);
      await this.quiet();
      Object.assign(tree, await prepare?.(tree));
      const startedAt = performance.now();
      const ms = await use(input(tree), tree);
      times.push(ms ?? performance.now() - startedAt);
      afterwards?.(tree);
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

  /** From the start of the terminal UI to the first frame that shows the folder's latest conversation. */
  async terminal() {
    const startedAt = performance.now();
    const pty = new Pty(this.scene, ["--continue"]);
    const ms = performance.now() - startedAt + (await pty.time("", (shown) => shown.includes("Done.")));
    pty.child.kill();
    await pty.child.exited;
    return ms;
  }

  /** Until the daemon's process has ended. */
  async shutdown() {
    const { client } = this.scene;
    const { pid } = await client.call("shutdown", {});
    client.close();
    while (isAlive(pid)) await Bun.sleep(1);
  }

  async [Symbol.asyncDispose]() {
    this.site.stop(true);
    this.mcp.stop(true);
    this.opencode[Symbol.dispose]();
    await this.openai[Symbol.asyncDispose]();
    this.forge[Symbol.dispose]();
    await this.scene[Symbol.asyncDispose]();
  }
}

/** Each row's name, its case, and how to use that. */
function rowsOf(bench, link) {
  // Only the socket gives out a link to the hub.
  const { web: _, ...routes } = OPERATIONS;
  const kinds = [
    ["coppice ", COMMANDS, (...args) => bench.command(...args)],
    ["client ", OPERATIONS, (...args) => bench.operation(...args)],
    ["POST /api/", routes, (...args) => bench.route(link, ...args)],
    ["tool ", TOOLS, (...args) => bench.toolCall(...args)],
    ["tool ", { agent_report: COMMANDS.run }, () => bench.report()],
    ["coppice ", { "--continue": COMMANDS.run }, () => bench.terminal()],
    ["coppice ", { "run, daemon cold": COMMANDS.run }, () => bench.coldRun()],
    ["client ", { shutdown: COMMANDS.run }, () => bench.shutdown()],
  ];
  return kinds.flatMap(([prefix, cases, use]) =>
    Object.entries(cases).map(([name, each]) => [prefix + name, each, (input, tree) => use(name, input, each, tree)]),
  );
}

/** A delete empties the search index and a new daemon has another link, so such rows come after those that they would upset. */
function turnOf([name]) {
  return [/\bdelete\b/, /daemon cold|shutdown/].findIndex((late) => late.test(name));
}

async function timeAll({ files = 0, history }, wanted) {
  await using bench = new Bench(files);
  const { scene } = bench;
  if (history) await seedStore(scene, history);
  // A daemon indexes history while it is idle. Seeding has skipped that.
  await scene.client.call("search", { query: "parser" });
  // The project is in use: it has been saved and copied once, which the benchmark `large` times.
  await bench.finishedTree();
  const link = new URL((await scene.client.call("web", {})).url);
  const rows = rowsOf(bench, link).filter(([name]) => wanted.test(name));
  const times = new Map();
  for (const [name, each, use] of rows.sort((a, b) => turnOf(a) - turnOf(b))) {
    times.set(name, await bench.time(each, use));
    if (process.env.VERBOSE) console.error(`${Math.round(process.uptime())} s\t${name}\t${times.get(name)}`);
  }
  return times;
}

/** In ms. ROWS and SETTINGS are regular expressions that choose among them. VERBOSE shows each row as it ends. */
export async function benchInterfaces() {
  const [rows, columns] = [new RegExp(process.env.ROWS ?? ""), new RegExp(process.env.SETTINGS ?? "")];
  const table = {};
  for (const [column, setting] of Object.entries(SETTINGS).filter(([name]) => columns.test(name))) {
    for (const [what, ms] of await timeAll(setting, rows)) table[what] = { ...table[what], [column]: ms };
  }
  return table;
}

if (import.meta.main) console.table(await benchInterfaces());
