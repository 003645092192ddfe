import type { EngineDefinition } from "../../core/agents/engines.ts";
import { stepsIn, workflowsIn } from "./tables.ts";

export const WORKFLOW: EngineDefinition = {
  name: "workflow",
  traits: {
    supervised: true,
    converses: false,
    keepsHistory: false,
    sandboxed: false,
    queuesChildren: true,
    foreignModel: false,
    pause: {
      holds: (tables, id) => workflowsIn(tables).isPaused(id),
      lift: (tx, id) => workflowsIn(tx).update(id, { paused: false }),
    },
    hasFailedSteps: (tables, id) => stepsIn(tables).anyFailed(id, workflowsIn(tables).get(id).pass),
    // A failed step is null to its script, whose value must not depend on crashes.
    failsInPlaceOf: (tables, childId) => stepsIn(tables).awaiting(childId) !== undefined,
  },
  /** It calls no model itself. This is the one for the steps that name none. */
  async assign(request, engines) {
    const { model, priced } = await engines.assign(request);
    return { model, priced };
  },
};
