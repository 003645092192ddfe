// `npm run bench [NAME...]`: every benchmark, or those named. It needs Linux, for /proc.
import { cpus } from "node:os";

const BENCHMARKS = {
  race: async () => (await import("./race.ts")).benchRaces(),
  interfaces: async () => (await import("./interfaces.ts")).benchInterfaces(),
  setup: async () => (await import("./setup.ts")).benchSetup(),
  worktrees: async () => (await import("./worktrees.ts")).benchWorktrees(),
  load: async () => (await import("./load.ts")).benchLoad(),
  large: async () => (await import("./worktrees.ts")).benchLargeRepository(),
  idle: async () => (await import("./idle.ts")).benchIdle(),
  cache: async () => (await import("./cache.ts")).benchCache(),
  workflow: async () => (await import("./workflow.ts")).benchWorkflow(),
  tui: async () => (await import("./tui.ts")).benchTui(),
  web: async () => (await import("./web.ts")).benchWeb(),
};

const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !(name in BENCHMARKS));
if (unknown.length > 0)
  throw new Error(`There is no benchmark ${unknown}. There are: ${Object.keys(BENCHMARKS).join(", ")}.`);

console.log(`${cpus().length} cores (${cpus()[0].model}), Bun ${Bun.version}`);
for (const name of asked.length > 0 ? asked : Object.keys(BENCHMARKS)) {
  console.log(`\n${name}`);
  console.table(await BENCHMARKS[name]());
}
