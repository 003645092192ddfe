import { systemClock } from "../src/base/clock.ts";
import { loadSettings } from "../src/config/settings.ts";
import { findType } from "../src/config/types.ts";
import { inheritedFrom, profileOf } from "../src/core/agents/profile.ts";
import { recordReply } from "../src/core/tree/calls.ts";
import { readMail, send } from "../src/core/tree/mail.ts";
import { endRun } from "../src/core/tree/runs.ts";
import { createTree, spawn } from "../src/core/tree/spawn.ts";
import { openStore } from "../src/daemon/coppice.ts";

const USAGE = { input: 900, output: 120, cacheRead: 8000, cacheWrite: 0, usd: 0.004 };
const OUTPUT = "src/parser.ts:12: export function parse(text: string): Node {\n".repeat(5);

const reply = (parts) => ({ kind: "reply", model: "fake/m", usage: USAGE, parts });

function converse(tx, id, entries) {
  readMail(tx, id);
  for (let step = 0; step < entries / 2; step++) {
    const callId = `call_${step}`;
    const text = `Step ${step}: **checking** the \`parser\`.\n\n\`\`\`ts\nconst node = parse("${step}");\n\`\`\``;
    const call = { kind: "call", id: callId, name: "bash", input: { command: `grep -n parse src # ${step}` } };
    tx.transcripts.append(id, tx.now(), reply([{ kind: "text", text }, call]));
    tx.transcripts.append(id, tx.now(), { kind: "result", callId, tool: "bash", text: OUTPUT, exitCode: 0 });
  }
  recordReply(tx, id, reply([{ kind: "text", text: "Done." }]));
  endRun(tx, tx.agents.get(id), { status: "completed", text: "Done." });
}

/**
 * Adds `trees` trees to a `Scene` whose daemon is not running, and returns their roots' ids. Each has `children`
 * children with about `entries` entries each, and a root with about `rootEntries`. A root's first prompt is "SEEDED",
 * and it can be sent more.
 */
export async function seedStore(
  scene,
  { trees = 1, children = 0, entries = 4, rootEntries = entries, folder = scene.project },
) {
  const store = openStore(scene.home, systemClock);
  const lookup = { home: scene.home, folder, env: scene.env };
  const profile = profileOf(findType(lookup, "general"), inheritedFrom(loadSettings(lookup)));
  const workspace = { kind: "shared", directory: folder, root: folder, checkout: folder, unmerged: 0 };
  const seed = (tx, title) => {
    const stored = { ...profile, limits: { ...profile.limits, agents: children } };
    return {
      id: tx.agents.newId(),
      title,
      type: "general",
      engine: "native",
      model: "fake/m",
      effort: null,
      workspace,
      profile: stored,
    };
  };
  const roots = [];
  for (let tree = 0; tree < trees; tree++) {
    await store.transact((tx) => {
      const env = tx.envs.put({ plain: scene.env, secrets: {} });
      const root = createTree(tx, seed(tx, `Task ${tree}`), { folder, env, auto: false, unattended: false });
      send(tx, { kind: "user" }, root, `SEEDED task ${tree}`);
      for (let child = 0; child < children; child++) {
        converse(tx, spawn(tx, root.id, seed(tx, `Worker ${child}`), `Check part ${child}.`).id, entries);
      }
      converse(tx, root.id, rootEntries);
      roots.push(root.id);
    });
  }
  store.close();
  return roots;
}
