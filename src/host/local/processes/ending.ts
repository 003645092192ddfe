import { hasCode } from "../../../base/refusal.ts";
import { type LiveProcess, liveProcesses } from "./marks.ts";

export const GRACE_MS = 2000;
/** A process stuck in the kernel outlasts even KILL. It will run no more code, so the wait for it has an end. */
const KILL_WAIT_MS = 5000;
const POLL_MAX_MS = 100;

/** Signals a process, or a group if `target` is negative. False if nothing of ours is there. */
export function signal(target: number, name: "SIGTERM" | "SIGKILL" | 0): boolean {
  try {
    return process.kill(target, name);
  } catch (error) {
    if (hasCode(error, "ESRCH", "EPERM")) return false;
    throw error;
  }
}

/**
 * Ends the processes that `belongs` picks: TERM once, then KILL after `graceMs`. Resolves when they are gone.
 * `wrapperPid` gets no TERM, for a wrapper whose death would deny the others their grace.
 */
export async function endProcesses(
  belongs: (found: LiveProcess) => boolean,
  graceMs: number,
  wrapperPid?: number,
): Promise<void> {
  const killAt = performance.now() + graceMs;
  let warned = false;
  for (let pauseMs = 2; performance.now() < killAt + KILL_WAIT_MS; pauseMs = Math.min(pauseMs * 2, POLL_MAX_MS)) {
    const pids = (await liveProcesses()).filter(belongs).map((found) => found.pid);
    if (pids.length === 0) return;
    if (!warned) {
      // Later arrivals get no TERM: they may be the clean-up that the first one set off.
      for (const pid of pids) if (pid !== wrapperPid) warned = signal(pid, "SIGTERM") || warned;
    }
    if (performance.now() >= killAt) for (const pid of pids) signal(pid, "SIGKILL");
    await Bun.sleep(pauseMs);
  }
}
