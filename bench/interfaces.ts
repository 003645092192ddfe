// Times each command, operation, API route and tool, on a new store and on one with a long history in the same folder.
import { operations } from "../src/daemon/operations.ts";
import { call, parts, Scene, until } from "../test/support/scene.ts";
import { COMMANDS, FILES, OPERATIONS, TOOLS } from "./cases.ts";
import { median, rounded } from "./figures.ts";
import { seedStore } from "./seed.ts";

const TRIES = 3;
const HISTORY = { trees: 100, children: 99, entries: 100 };

class Bench {
  trees = 0;
  /** The call that the root makes next, and when it was handed over and answered. */
  tool = null;

  scene = new Scene(
    parts({
      HELLO: { text: "Hello." },
      ROOT: (request) => this.root(request),
      CHILD: [
        () => ({ calls: [call("write", { path: `child-${this.trees}.txt`, content: "new" })] }),
        { text: "Done." },
      ],
    }),
    { files: FILES, serve: { record: false } },
  );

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
  async time({ input, first }, use) {
    const { scene } = this;
    const times = [];
    while (times.length < TRIES) {
      const name = `child-${++this.trees}`;
      const { agent, unmerged } = await scene.run("ROOT", { auto: true });
      const tree = { root: agent.id, child: unmerged[0].id, name };
      for (const [operation, given] of first?.(tree) ?? []) await scene.client.call(operation, given);
      await this.quiet();
      const startedAt = performance.now();
      const ms = await use(input(tree), tree);
      times.push(ms ?? performance.now() - startedAt);
      await this.quiet();
      await scene.client.call("close", { target: tree.child });
    }
    return rounded(median(times));
  }

  async command(name, args) {
    const { code, stderr } = await this.scene.coppice(...name.split(" "), ...args);
    if (code !== 0) throw new Error(`coppice ${name}: ${stderr}`);
  }

  async operation(name, input) {
    if (!operations[name]?.stream) await this.scene.client.call(name, input);
    else for await (const _ of this.scene.client.stream(name, input)) break;
  }

  async route(link, name, input) {
    const headers = { authorization: `Bearer ${link.hash.split("=")[1]}` };
    const response = await fetch(`${link.origin}/api/${name}`, {
      method: "POST",
      headers,
      body: JSON.stringify(input),
    });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    if (!operations[name]?.stream) await response.text();
    else for await (const _ of response.body) break;
  }

  /** From the model's reply to its next request. */
  async toolCall(name, input, { root }) {
    this.tool = { call: call(name, input) };
    await this.scene.client.call("send", { to: root, text: "Go on.", auto: true });
    await this.quiet();
    const { ms } = this.tool;
    this.tool = null;
    const failed = (await this.scene.client.call("transcript", { target: root })).find(({ body }) => body.isError);
    if (failed) throw new Error(`${name}: ${failed.body.text}`);
    return ms;
  }
}

async function timeAll(history) {
  const bench = new Bench();
  await using scene = bench.scene;
  if (history) await seedStore(scene, history);
  // A daemon indexes history while it is idle. Seeding has skipped that.
  await scene.client.call("search", { query: "parser" });
  const link = new URL((await scene.client.call("web", {})).url);
  const times = new Map();
  const kinds = [
    ["coppice ", COMMANDS, (name, args) => bench.command(name, args)],
    ["client ", OPERATIONS, (name, input) => bench.operation(name, input)],
    ["POST /api/", OPERATIONS, (name, input) => bench.route(link, name, input)],
    ["tool ", TOOLS, (name, input, tree) => bench.toolCall(name, input, tree)],
  ];
  for (const [prefix, cases, use] of kinds) {
    for (const [name, each] of Object.entries(cases))
      times.set(prefix + name, await bench.time(each, (input, tree) => use(name, input, tree)));
  }
  const cold = async () => {
    await scene.killDaemon();
    const startedAt = performance.now();
    await bench.command("run", ["HELLO"]);
    return performance.now() - startedAt;
  };
  return times.set("coppice run, daemon cold", await bench.time(COMMANDS.run, cold));
}

export async function benchInterfaces() {
  const [fresh, large] = [await timeAll(), await timeAll(HISTORY)];
  const untimed = Object.keys(operations).filter((name) => !(name in OPERATIONS));
  console.error(`Operations with no case: ${untimed.join(", ")}`);
  return [...fresh].map(([what, ms]) => ({ what, "new store, ms": ms, "10,000 agents, ms": large.get(what) }));
}

if (import.meta.main) console.table(await benchInterfaces());
