// SOAK_KILLS=500 is the long soak. SOAK_SEED fixes the choices, though not the machine's timing, and SOAK_KEEP names a
// folder for a copy of each scene that fails.
import { expect, test } from "bun:test";
import { Random } from "../simulator/random.ts";
import { has } from "../support/needs.ts";
import { Round } from "./round.ts";

const KILLS = Number(process.env.SOAK_KILLS ?? 15);
const SEED = Number(process.env.SOAK_SEED ?? 1);
/** Trees take these in turn. The children of a remote agent are remote too. */
const SETTINGS = [
  { sandbox: true, remote: "rb" },
  { sandbox: false, remote: "rab" },
  { sandbox: true },
  { sandbox: false, remote: "rb" },
  { sandbox: true, remote: "rab" },
];

test.if(has("linux"))(
  `${KILLS} kills at random moments lose nothing, double nothing and leave nothing behind (seed ${SEED})`,
  async () => {
    const tally = { trees: 0, kills: 0, victims: {}, cutOff: {} };
    const found = [];
    while (tally.kills < KILLS) {
      const setting = SETTINGS[(SEED - 1 + tally.trees) % SETTINGS.length];
      const round = new Round(new Random(SEED * 1000 + tally.trees++), KILLS - tally.kills, setting);
      const { breaches, cutOff } = await round.play();
      tally.kills += round.kills.length;
      for (const victim of round.kills) tally.victims[victim] = (tally.victims[victim] ?? 0) + 1;
      for (const tool of cutOff) tally.cutOff[tool] = (tally.cutOff[tool] ?? 0) + 1;
      found.push(...breaches.map((breach) => `Tree ${tally.trees}: ${breach}`));
      if (process.env.SOAK_KILLS) console.log(JSON.stringify({ ...tally, breaches }));
    }
    expect(found).toEqual([]);
  },
  120_000 + KILLS * 10_000,
);
