// A child's whole life, as an owner with a durable record would run it. Dies by SIGKILL at the given git process.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as workspaces from "../../src/workspaces/git/index.ts";

const { root, record, killAt } = await Bun.stdin.json();
const spawn = Bun.spawn;
let started = 0;
Bun.spawn = (...args) => {
  const child = spawn(...args);
  if (++started === killAt) {
    child.kill("SIGKILL");
    process.kill(process.pid, "SIGKILL");
  }
  return child;
};

const done = existsSync(record) ? JSON.parse(readFileSync(record, "utf8")) : {};
async function once(name, step) {
  done[name] ??= (await step()) ?? true;
  writeFileSync(record, JSON.stringify(done));
  return done[name];
}

const child = workspaces.worktreeOf(root, "c");
const base = await once("base", async () => (await workspaces.takeSnapshot(root)).commit);
const wake = () => workspaces.ensureWorktree(child, { parent: root, base, sandboxed: true });
await once("made", wake);
await once("edited", () => {
  writeFileSync(join(child.top, "a"), "child");
  writeFileSync(join(root.top, "b"), "user");
});
const theirs = await once("theirs", async () => (await workspaces.takeSnapshot(child)).commit);
const plan = await once("plan", () => workspaces.planMerge(root, { base, theirs }));
await once("applied", () => workspaces.applyMerge(root, plan));
await once("removed", () => workspaces.removeWorktree(child));
await once("woken", wake);
