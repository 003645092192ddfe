// What a product costs, seen from outside. Its processes, daemons included, are those that have its scratch HOME.
import { readdirSync, readFileSync } from "node:fs";
import { hasCode } from "../src/base/refusal.ts";

const TICKS_PER_SECOND = 100;

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES")) return "";
    throw error;
  }
}

export function processesOf(home) {
  return readdirSync("/proc").filter(
    (pid) => /^\d+$/.test(pid) && `\0${proc(pid, "environ")}`.includes(`\0HOME=${home}\0`),
  );
}

/** Of a process and the children that it has waited for. */
export function cpuSeconds(pid) {
  const stat = proc(pid, "stat");
  const times = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .slice(11, 15);
  return times.reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

/** Proportional set size, so that shared pages count once. */
export function megabytes(pid) {
  return Number(/^Pss:\s+(\d+)/m.exec(proc(pid, "smaps_rollup"))?.[1] ?? 0) / 1024;
}

export const total = (pids, measure) => pids.reduce((sum, pid) => sum + measure(pid), 0);

/** Measures a command that has just been started, with whatever it leaves running. */
export async function measure(child, home) {
  const startedAt = performance.now();
  let peakMb = 0;
  const sample = () => {
    peakMb = Math.max(peakMb, total(processesOf(home), megabytes));
  };
  const sampler = setInterval(sample, 200);
  await child.exited;
  const wallS = (performance.now() - startedAt) / 1000;
  clearInterval(sampler);
  sample();
  const cpuS = Number(child.resourceUsage().cpuTime.total) / 1e6 + total(processesOf(home), cpuSeconds);
  return { startedAt, wallS, cpuS, peakMb };
}
