import type { Engine } from "../../../core/engine.ts";
import type { Services } from "../../../core/supervisor/services.ts";
import { pauseWorkflow, resumeWorkflow, workflowLog, workflowProgress } from "./control.ts";
import { savedWorkflows, saveWorkflow } from "./saved.ts";
import { startWorkflow, workflowTool } from "./start.ts";

/** For the user, by name. */
export const workflowOperations = {
  ...{ startWorkflow, pauseWorkflow, resumeWorkflow, workflowProgress, workflowLog },
  ...{ savedWorkflows, saveWorkflow },
};

/** For agents. */
export const workflowTools = [workflowTool];

export async function loadWorkflowEngine(services: Services): Promise<Engine> {
  const [{ workflowEngine }, { meansOf }] = await Promise.all([import("../workflow.ts"), import("../step-tools.ts")]);
  return workflowEngine(meansOf(services));
}
