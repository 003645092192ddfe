// `npm run bench:hosts`: what a child costs on a real cluster and a real sshd, from the whole product's side.
import { readFileSync } from "node:fs";
import { wiredTeam } from "../test/hosts/wire.ts";
import { call, gate } from "../test/support/scene.ts";
import { bash, child, orders, WAIT } from "../test/workspaces/team.ts";
import { median, medianMs, rounded } from "./figures.ts";
import { cpuSeconds, megabytes, processesOf, total } from "./processes.ts";

const DELAY_MS = 50;
const [TRIES, COMMANDS, AGENTS, STEPS] = [9, 10, 8, 25];
const text = (index) => `export const value${index} = ${index};\n`.repeat(150);
const files = Object.fromEntries(
  Array.from({ length: 200 }, (_, index) => [`src/${index % 20}/${index}.ts`, text(index)]),
);
const reads = [0, 1, 2, 3, 4].map((index) => call("read", { path: `src/${index}/${index}.ts` }));
/** These may write, so the calls of a step take turns. Only the second does. */
const [QUIET, WRITING] = [bash("test -d src && : > /dev/null; umask 022"), bash("echo $RANDOM$RANDOM > src/0/made")];

/** A team whose children's every step is chosen by `next`, given the name in their orders. */
async function teamOn(kind, next) {
  // A compaction would take the orders away.
  const model = { context: 10_000_000 };
  return wiredTeam(kind, { files, model, hold: async (name) => ({ calls: await next(name) }) });
}

const worker = (name, steps, host) => child(name, Array(steps).fill({ hold: name }), { host });

/** From a model's reply to its next request. */
async function latency(kind, host) {
  let asked = Promise.withResolvers();
  await using rig = await teamOn(kind, () => new Promise((resolve) => asked.resolve(resolve)));
  const { team, wire, machine } = rig;
  await team.start(orders(worker("kid", 200, host), WAIT));
  let reply = await asked.promise;
  const stepMs = (calls, tries = TRIES) =>
    medianMs(
      async () => {
        asked = Promise.withResolvers();
        reply(calls);
        reply = await asked.promise;
      },
      { tries },
    );
  const commandMs = async (command) => (await stepMs(Array(COMMANDS).fill(command))) / COMMANDS;
  await commandMs(WRITING);
  const near = {
    quiet: await commandMs(QUIET),
    writing: await commandMs(WRITING),
    step: await stepMs([...reads, WRITING]),
  };
  const row = { "command, ms": rounded(near.quiet), "that writes, ms": rounded(near.writing), "step, ms": near.step };
  if (host === "local") return row;
  const pod = machine.pods?.()[0].metadata.name;
  const argv = pod ? ["kubectl", `--namespace=${machine.name}`, "exec", pod, "--", "true"] : ["ssh", "box", "true"];
  row["kubectl exec or ssh, ms"] = await medianMs(() => Bun.spawn(argv, { env: team.env }).exited, { tries: TRIES });
  wire.delayMs = DELAY_MS;
  row["round trips of a command"] = rounded(((await commandMs(WRITING)) - near.writing) / DELAY_MS);
  const delayed = [];
  for (let count = 0; count < 5 * TRIES; count++) delayed.push(await stepMs([...reads, WRITING], 1));
  row["delayed step, ms"] = median(delayed);
  // On a busy machine, this is nearer to what the network costs.
  row["its fastest, ms"] = Math.min(...delayed);
  wire.delayMs = 0;
  await team.client.call("close", { target: "kid" });
  return row;
}

/** On the user's machine, for children whose every step is five reads and a command that writes. */
async function costs(kind) {
  const names = Array.from({ length: AGENTS }, (_, index) => `kid${index}`);
  const stages = ["warm", "start", "end"].map(() => new Map(names.map((name) => [name, gate()])));
  const taken = new Map();
  await using rig = await teamOn(kind, async (name) => {
    const step = taken.getOrInsert(name, { count: 0 }).count++;
    await stages[[0, 1, STEPS + 1].indexOf(step)]?.get(name).pass();
    return [...reads, WRITING];
  });
  const { team, wire } = rig;
  await team.lead([child("first", [QUIET], { host: "far" }), WAIT]);
  const { pid } = await team.client.call("status", {});
  const isLink = (each) => /^(kubectl|ssh)$/.test(readFileSync(`/proc/${each}/comm`, "utf8").trim());
  const links = () => processesOf(team.env.HOME).filter(isLink);
  const sample = () => ({
    bytes: wire.bytes,
    cpuS: cpuSeconds(pid),
    mb: megabytes(pid),
    linkCpuS: total(links(), cpuSeconds),
  });
  const samples = [sample()];
  const ended = team.tell([names.map((name) => worker(name, STEPS + 2, "far")), WAIT]);
  let linkMb = 0;
  for (const stage of stages) {
    await Promise.all(stage.values().map(({ reached }) => reached));
    samples.push(sample());
    linkMb = total(links(), megabytes);
    for (const { open } of stage.values()) open();
  }
  await ended;
  const [before, ready, start, end] = samples;
  const perStep = (key) => (end[key] - start[key]) / (AGENTS * STEPS);
  return {
    "start: CPU, ms": rounded(((ready.cpuS - before.cpuS) / AGENTS) * 1000),
    "start: traffic, kB": rounded((ready.bytes - before.bytes) / AGENTS / 1000),
    "step: daemon CPU, ms": rounded(perStep("cpuS") * 1000),
    "step: kubectl or ssh CPU, ms": rounded(perStep("linkCpuS") * 1000),
    "step: traffic, kB": rounded(perStep("bytes") / 1000),
    "daemon, MB an agent": rounded((end.mb - before.mb) / AGENTS),
    "kubectl or ssh, MB an agent": rounded(linkMb / AGENTS),
  };
}

// Beside the cluster there is no sandbox, so the others are measured outside it.
const [kind] = process.argv.slice(2);
if (kind === "ssh") console.table({ local: await latency(kind, "local") });
console.table({ [kind]: await latency(kind, "far") });
console.table({ [kind]: await costs(kind) });
