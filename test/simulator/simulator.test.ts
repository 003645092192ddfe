// SEEDS=2000 runs more seeds. SEED=17 begins at that one, and alone runs just it.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { simulate } from "./simulation.ts";

const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : 36));
const MOVES_SHOWN = 40;

test.each(Array.from({ length: count }, (_, index) => first + index))("seed %d breaks no rule", async (seed) => {
  const { breaches, trace } = await simulate(seed);

  expect(breaches, `Repeat with SEED=${seed}. Its last moves:\n${trace.slice(-MOVES_SHOWN).join("\n")}`).toEqual([]);
});

test("a seed always makes the same moves", async () => {
  const { trace } = await simulate(first);

  expect(trace.length).toBeGreaterThan(300);
  expect((await simulate(first)).trace).toEqual(trace);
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
])("with $file broken, it finds a breach of: $rule", async ({ rule, ...sabotage }) => {
  const [preload, seeds] = ["sabotage.ts", "seeds.ts"].map((name) => join(import.meta.dirname, name));
  const env = { SABOTAGE: JSON.stringify(sabotage), TMPDIR: process.env.TMPDIR };

  const { stdout, stderr } = Bun.spawn([process.execPath, "--preload", preload, seeds, "1", "100"], {
    env,
    stderr: "pipe",
  });

  expect((await stdout.text()) + (await stderr.text())).toStartWith(rule);
});
