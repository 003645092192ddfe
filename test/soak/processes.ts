// The processes of one scene, from /proc.
import { readdirSync, readFileSync } from "node:fs";
import { hasCode } from "../../src/base/refusal.ts";

function unlessGone(act) {
  try {
    return act();
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ESRCH", "EACCES")) throw error;
  }
}

const read = (pid, file) => unlessGone(() => readFileSync(`/proc/${pid}/${file}`, "latin1")) ?? "";

/** `id` tells a process from a later one with the same pid. */
function living() {
  return readdirSync("/proc").flatMap((pid) => {
    const [state, parent, ...rest] = /^\d+$/.test(pid) ? read(pid, "stat").split(") ").at(-1).split(" ") : [];
    return state && state !== "Z" ? [{ pid: Number(pid), parent: Number(parent), id: `${pid} ${rest[17]}` }] : [];
  });
}

export class Processes {
  private readonly seen = new Set();

  constructor(private readonly scene) {}

  /** Those with the scene's home or its host's in their environment, all below them, and those that once were. */
  list() {
    const all = living();
    const isOurs = ({ pid, id }) => this.seen.has(id) || read(pid, "environ").includes(`HOME=${this.scene.top}/`);
    const ours = new Set(all.filter(isOurs));
    for (const { pid, id } of ours) {
      this.seen.add(id);
      for (const each of all) if (each.parent === pid) ours.add(each);
    }
    return [...ours].map(({ pid }) => ({ pid, command: read(pid, "cmdline").replaceAll("\0", " ") }));
  }

  /** Kills the `daemon`, the `host` with all that runs on it, or `everything`. Returns false if there is none. */
  kill(victim) {
    const all = this.list();
    const daemons = all.filter(({ command }) => command.includes(" --daemon"));
    // A host's own program goes first, or it would report its commands as killed, as a dying machine does not.
    const onHost = all.filter(({ pid }) => read(pid, "environ").includes("ON_BOX=yes\0"));
    const first = victim === "host" ? onHost.filter(({ command }) => command.includes("coppice-host")) : daemons;
    if (first.length === 0) return false;
    for (const { pid } of new Set([...first, ...{ daemon: [], host: onHost, everything: all }[victim]])) {
      unlessGone(() => process.kill(pid, "SIGKILL"));
    }
    return true;
  }
}
