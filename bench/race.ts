// Whole products on the same work, against a model that answers at once, so that all the time is their own overhead.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ENTRANTS } from "./entrants.ts";
import { median, rounded } from "./figures.ts";
import { measure } from "./processes.ts";

const RACES = [
  { race: "start", workers: 0, steps: 0, tries: 5 },
  { race: "32 workers, 10 steps", workers: 32, steps: 10, tries: 3 },
  // OpenCode 2 keeps the output of only its last 25 commands, so with 32 workers it loses some before it has read them.
  { race: "16 workers, 10 steps", workers: 16, steps: 10, tries: 3, only: /coppice|opencode2/ },
  { race: "1 worker, 300 steps", workers: 1, steps: 300, tries: 1 },
  { race: "256 workers, 5 steps", workers: 256, steps: 5, tries: 1, only: /coppice|claude/ },
  { race: "100 workers, 3 steps", workers: 100, steps: 3, tries: 1, only: /^coppice$/ },
  { race: "1,000 workers, 3 steps", workers: 1000, steps: 3, tries: 1, only: /^coppice$/ },
];

const STREAMED = { text: "text ".repeat(100), chunks: 100 };

/** Each worker runs its commands one a step, and the root ends once it has heard from all. `seen` is what really happened. */
function scriptFor(entrant, { workers, steps }, seen) {
  const numbers = Array.from({ length: workers }, (_, number) => number);
  return ({ tools, prompts, results }) => {
    const brief =
      tools.length > 0 ? prompts.map((text) => /\bRACE-(ROOT|\d+)\b/.exec(text)?.[1]).find(Boolean) : undefined;
    if (!brief) return { text: "ok" };
    seen.firstRequestAt ??= performance.now();
    if (brief !== "ROOT") {
      if (results.at(-1)?.includes(`ran-${results.length}.`)) seen.steps++;
      if (results.length >= steps) return { ...STREAMED, text: `${STREAMED.text} FINISHED-${brief}.` };
      return { ...STREAMED, calls: [entrant.shell(`cat source.txt; echo ran-$((${results.length} + 1)).`)] };
    }
    if (results.length < workers)
      return { calls: numbers.map((number) => entrant.delegate(`RACE-${number} Read the source.`)) };
    const heard = new Set([...prompts, ...results].join().match(/FINISHED-\d+/g));
    seen.delivered = heard.size;
    const missing = numbers.findLast((number) => !heard.has(`FINISHED-${number}`));
    const waits = missing !== undefined && entrant.waitFor && results.length < 4 * workers;
    return waits ? { calls: [entrant.waitFor(results[missing])] } : { text: "ok" };
  };
}

async function runOnce(entrant, race) {
  const seen = { steps: 0, delivered: 0 };
  await using product = entrant.open(scriptFor(entrant, race, seen));
  writeFileSync(join(product.project, "source.txt"), "export const answer = compute(42);\n".repeat(40));
  // What a product does only on its very first run is not measured, and neither is a daemon that is already up.
  await product.start("Hello.").exited;
  await product.cool();
  const { startedAt, ...cost } = await measure(product.start("RACE-ROOT Delegate."), product.home);
  return {
    ...cost,
    firstRequestMs: seen.firstRequestAt - startedAt,
    stepsRight: seen.steps,
    delivered: seen.delivered,
  };
}

export async function benchRaces(only = /./) {
  const rows = [];
  for (const race of RACES) {
    for (const [product, entrant] of Object.entries(ENTRANTS)) {
      if (!only.test(product) || race.only?.test(product) === false) continue;
      const runs = [];
      while (runs.length < race.tries) runs.push(await runOnce(entrant, race));
      const middle = (figure) => [figure, rounded(median(runs.map((run) => run[figure])))];
      const worst = (figure, of) => [figure, `${Math.min(...runs.map((run) => run[figure]))}/${of}`];
      const costs = ["firstRequestMs", "wallS", "cpuS", "peakMb"].map(middle);
      rows.push({
        race: race.race,
        product,
        ...Object.fromEntries([
          ...costs,
          worst("stepsRight", race.workers * race.steps),
          worst("delivered", race.workers),
        ]),
      });
    }
  }
  return rows;
}

if (import.meta.main) console.table(await benchRaces(new RegExp(process.argv[2] ?? ".")));
