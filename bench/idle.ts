// What a daemon costs while it does nothing, and whether it grows with the trees that it has run.
import { call, parts, Scene } from "../test/support/scene.ts";
import { rounded } from "./figures.ts";
import { cpuSeconds, megabytes } from "./processes.ts";

const IDLE_SECONDS = 10;

export async function benchIdle(trees = 300) {
  const spawns = Array.from({ length: 4 }, () => call("agent", { task: "WORK" }));
  const script = parts({
    ROOT: [{ calls: spawns }, { text: "ok" }],
    WORK: [{ calls: [call("bash", { command: "cat README.md" })] }, { text: "done" }],
  });
  await using scene = new Scene(script, { serve: { record: false } });
  const { pid } = await scene.client.call("status", {});
  const figures = {};
  for (let tree = 1; tree <= trees; tree++) {
    await scene.run("ROOT", { auto: true });
    if (tree === 10 || tree % 100 === 0) figures[`MB after ${tree} trees`] = rounded(megabytes(pid));
  }
  await Bun.sleep(3000);
  const before = cpuSeconds(pid);
  await Bun.sleep(IDLE_SECONDS * 1000);
  return {
    ...figures,
    "MB when idle": rounded(megabytes(pid)),
    [`CPU s in ${IDLE_SECONDS} idle s`]: rounded(cpuSeconds(pid) - before),
  };
}

if (import.meta.main) console.table(await benchIdle());
