// Commands give way to the daemon and to the user's own programs.
import { writeFileSync } from "node:fs";
import { hasCode } from "../../../base/refusal.ts";
import { libc } from "../libc.ts";

const NICENESS = 5;
const PRIO_PGRP = 1;
export const OOM_SCORE_MAX = 1000;

/**
 * Lowers the priority of a process group, and on Linux makes `pids` the first to go when memory runs out. What they start
 * later inherits both. It is worth repeating: a child may have been started first, and Linux, which may share the
 * processors out by session, takes only ten changes of a session's share in a second.
 */
export function giveWay(leader: number, pids: number[]): void {
  // It fails only for a group that has ended, or whose priority is lower already.
  libc().setpriority(PRIO_PGRP, leader, NICENESS);
  if (process.platform !== "linux") return;
  for (const pid of pids) adjust(pid, "oom_score_adj", OOM_SCORE_MAX);
  adjust(leader, "autogroup", NICENESS);
}

function adjust(pid: number, file: string, value: number): void {
  try {
    writeFileSync(`/proc/${pid}/${file}`, String(value), { flag: "r+" });
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM", "EAGAIN", "EINVAL", "EROFS")) throw error;
  }
}
