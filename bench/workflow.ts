// A workflow of many steps against the instant scripted model: `bin/bun bench/workflow.ts [STEPS]`.
import { readFileSync } from "node:fs";
import { Scene } from "../test/support/scene.ts";

const CONCURRENCY = 8;

const SCRIPT = `export const meta = { name: "bench" }
const values = await parallel(Array.from({ length: args }, (_, index) => () => agent("Step " + index)))
return values.filter((value) => value === "Done.").length`;

/** Linux alone keeps a process's peak. Elsewhere `peakMb` is its size at the end. */
function usageOf(pid: number): { peakMb: number; cpuMs?: number } {
  if (process.platform !== "linux") {
    return { peakMb: Math.round(Number(Bun.spawnSync(["ps", "-o", "rss=", "-p", String(pid)]).stdout) / 1024) };
  }
  const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13).map(Number);
  return { peakMb: Math.round(Number(peakKb) / 1024), cpuMs: (userTicks + systemTicks) * 10 };
}

/** Times the whole command from a cold start. Memory and CPU are the daemon's, the script's thread included. */
export async function benchWorkflow(steps = 1000) {
  await using scene = new Scene(() => ({ text: "Done." }), { files: { "bench.js": SCRIPT } });
  const began = performance.now();
  const flags = ["--args", String(steps), "--concurrency", String(CONCURRENCY)];
  const { stdout, stderr } = await scene.coppice("workflow", "run", "bench.js", ...flags);
  const wallMs = Math.round(performance.now() - began);
  if (Number(stdout) !== steps || scene.model.requests.length !== steps) {
    throw new Error(`Not every step ran exactly once:\n${stderr.slice(-2000)}`);
  }
  const { pid } = await scene.client.call("status", {});
  return { steps, concurrency: CONCURRENCY, wallMs, ...usageOf(pid) };
}

if (import.meta.main) console.log(await benchWorkflow(Number(process.argv[2] ?? 1000)));
