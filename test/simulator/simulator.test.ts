// SEEDS=2000 runs more seeds. SEED=17 begins at that one, and alone runs just it.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { MIXES, simulate } from "./simulation.ts";

const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 36));
const MOVES_SHOWN = 40;

test.each(Array.from({ length: count }, (_, index) => first + index))("seed %d breaks no rule", async (seed) => {
  const { breaches, trace } = await simulate(seed);

  expect(breaches, `Repeat with SEED=${seed}. Its last moves:\n${trace.slice(-MOVES_SHOWN).join("\n")}`).toEqual([]);
});

/** The first 100 seeds that have this mix. */
function seedsWith(mix) {
  const seeds = Array.from({ length: 100 * MIXES.length }, (_, index) => index + 1);
  return seeds.filter((seed) => Bun.deepEquals(MIXES[seed % MIXES.length], mix)).slice(0, 100);
}

test.each([
  { engines: 0, merges: 0 },
  { engines: 1, merges: 1 },
])("a seed always makes the same moves, with %j", async (mix) => {
  const [seed] = seedsWith(mix);
  const { trace } = await simulate(seed);

  expect(trace.length).toBeGreaterThan(300);
  expect((await simulate(seed)).trace).toEqual(trace);
});

test.each([
  {
    rule: "no wake-up is lost",
    file: "core/tree/runs.ts",
    line: "refresh(tx, agent.id);",
    broken: "",
  },
  {
    rule: "a stop latches",
    file: "core/tree/states.ts",
    line: "agent.latch === null && ",
    broken: "",
  },
  {
    rule: "an effect happens at most once",
    file: "engines/native/calls.ts",
    line: 'state === "started"',
    broken: "false",
  },
  {
    rule: "a delegation gets exactly one outcome",
    file: "core/tree/outcomes.ts",
    line: "else if (agent.owes)",
    broken: "else if (true)",
  },
  {
    rule: "nothing starts to work below a stopped agent",
    file: "core/tree/mail.ts",
    line: " && from.latch === null",
    broken: "",
    merges: 1,
  },
  {
    rule: "a tree that is given a new budget can go on",
    file: "core/tree/budget.ts",
    line: "{ spentUnpriced: false }",
    broken: "{ updatedAt: tx.now() }",
    engines: 1,
  },
])("with $file broken, it finds a breach of: $rule", async ({ rule, engines = 0, merges = 0, ...sabotage }) => {
  const [preload, seeds] = ["sabotage.ts", "seeds.ts"].map((name) => join(import.meta.dirname, name));
  const env = { SABOTAGE: JSON.stringify(sabotage), TMPDIR: process.env.TMPDIR, PATH: process.env.PATH };

  const argv = [process.execPath, "--preload", preload, seeds, ...seedsWith({ engines, merges }).map(String)];
  const { stdout, stderr } = Bun.spawn(argv, { env, stderr: "pipe" });

  expect((await stdout.text()) + (await stderr.text())).toStartWith(rule);
});
