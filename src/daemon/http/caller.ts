// Whom the hub acts for: the client that last asked for it.

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { operation, type User } from "../../core/operations/operation.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { CoreServices } from "../../core/supervisor/core-services.ts";
import type { Environments } from "../../core/supervisor/environments.ts";
import { hubIn } from "./table.ts";

/** The operations that make a tree, which would run in the caller's environment. */
const STARTS_A_TREE = new Set(["start", "open", "startWorkflow", "guestCall"]);

/** Why no tree can be started: a restart has cost the hub secrets that its client had. */
function whyNoStart(read: Tables, environments: Environments): string | null {
  const blob = hubIn(read).find()?.env;
  if (!blob) return null;
  const lost = environments.load(blob).missing;
  if (lost.length === 0) return null;
  return `The daemon has restarted, and it stores no secrets, so a new task would lack ${lost.join(", ")}. Run \`coppice web\` again.`;
}

export function callerFor(services: CoreServices, name: string): User {
  const problem = STARTS_A_TREE.has(name) && whyNoStart(services.store.read, services.environments);
  if (problem) throw new Refusal("secrets_lost", problem);
  const { folder, env } = hubIn(services.store.read).get();
  return { kind: "user", remote: true, folder, env: services.environments.load(env).env };
}

export const hub = operation({
  summary: "Describe the hub: its folder, the OpenCode servers that it shows, and why it cannot start a task, if so.",
  input: z.strictObject({}),
  query: true,
  needs: ["environments"],
  run: (context) => ({
    folder: context.caller.folder,
    opencode: Object.keys(hubIn(context.read).find()?.opencode ?? {}),
    problem: whyNoStart(context.read, context.environments),
  }),
});
