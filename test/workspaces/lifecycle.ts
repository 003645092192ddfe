// A child's whole life, as an owner with a durable record would run it. Dies by SIGKILL as the given process starts.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { applyWrite, planMerge } from "../../src/workspaces/snapshots/merge.ts";

const { top, home, id, killAt } = await Bun.stdin.json();
const spawn = Bun.spawn;
let started = 0;
Bun.spawn = (...args) => (++started === killAt ? process.kill(process.pid, "SIGKILL") : spawn(...args));

const record = join(top, ".git/record.json");
const done = existsSync(record) ? JSON.parse(readFileSync(record, "utf8")) : {};
async function once(name, step) {
  done[name] ??= (await step()) ?? true;
  writeFileSync(record, JSON.stringify(done));
  return done[name];
}

const storage = new Storage(home);
storage.recover(() => true);
const [root, child] = [storage.folder(top, process.env), storage.worktree(storage.topOf(id, top))];
const wake = () => child.make(root, { project: top, isMounted: true }).then(() => child.record.saved);
const base = await once("made", wake);
await once("edited", async () => {
  await child.open("agent", process.env);
  writeFileSync(join(child.top, "a"), "child");
  writeFileSync(join(child.top, ".git/refs/tags/mine"), `${child.record.head}\n`);
  writeFileSync(join(top, "b"), "user");
});
const work = await once("work", async () => storage.snapshots.workBetween(base, await child.save(process.env)));
const plan = await once("plan", () => planMerge(root, [work]));
await once("applied", () => applyWrite(root, plan));
await child.release("agent");
await once("freed", () => child.free(process.env));
await once("woken", wake);
await child.release("agent");
