// Every owned process carries a mark in its environment and passes it on to its descendants. A mark finds those that
// left their process group or outlived their daemon, where a remembered pid might by now be somebody else's.

import { resolve } from "node:path";
import { numbersInProc, readProc, statFieldsOf } from "./proc.ts";

export const MARK_VARIABLE = "COPPICE_OWNER";
const MARK = new RegExp(`(?:^|[\\0 ])${MARK_VARIABLE}=([\\w.]+)`);

export interface LiveProcess {
  pid: number;
  group: number;
  /** Empty when it has none. */
  mark: string;
}

let daemonId: string | undefined;
let serial = 0;
let listing: Promise<LiveProcess[]> | undefined;

/** How the marks of every daemon of this home begin. */
export function homePrefix(home: string): string {
  return `${Bun.hash(resolve(home)).toString(36)}.`;
}

/** How the marks of this daemon begin. */
export function daemonPrefix(home: string): string {
  daemonId ??= `${process.pid}_${Date.now().toString(36)}`;
  return `${homePrefix(home)}${daemonId}.`;
}

export function newMark(home: string): string {
  return `${daemonPrefix(home)}${++serial}`;
}

/** The machine's processes, without zombies. Callers that overlap share one scan. */
export function liveProcesses(): Promise<LiveProcess[]> {
  listing ??= (process.platform === "linux" ? listFromProc() : listFromPs()).finally(() => {
    listing = undefined;
  });
  return listing;
}

async function listFromProc(): Promise<LiveProcess[]> {
  const pids = await numbersInProc();
  const found = await Promise.all(
    pids.map(async (pid) => {
      const [stat, environ] = await Promise.all([readProc(pid, "stat"), readProc(pid, "environ")]);
      const [state, , group] = statFieldsOf(stat);
      if (!state || state === "Z") return [];
      return [{ pid: Number(pid), group: Number(group), mark: MARK.exec(environ)?.[1] ?? "" }];
    }),
  );
  return found.flat();
}

async function listFromPs(): Promise<LiveProcess[]> {
  const ps = Bun.spawn(["/bin/ps", "-xEww", "-o", "pid=,pgid=,stat=,command="], { env: {}, stderr: "ignore" });
  return (await ps.stdout.text()).split("\n").flatMap((line) => {
    const [pid, group, state] = line.trim().split(/\s+/, 3);
    if (!state || state.startsWith("Z")) return [];
    return [{ pid: Number(pid), group: Number(group), mark: MARK.exec(line)?.[1] ?? "" }];
  });
}
