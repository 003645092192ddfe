import { Refusal } from "../../base/refusal.ts";
import type { Engine } from "../../engines/engine.ts";
import type { Services } from "../../supervisor/services.ts";

/** For the user, by name. */
export const workflowOperations = {};

/** For agents. */
export const workflowTools = [];

export async function loadWorkflowEngine(_services: Services): Promise<Engine> {
  throw new Refusal("no_engine", "This build cannot run workflows.");
}
