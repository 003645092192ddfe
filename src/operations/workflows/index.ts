import type { Engine } from "../../engines/engine.ts";
import type { Services } from "../../supervisor/services.ts";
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
  const [{ workflowEngine }, { meansOf }] = await Promise.all([
    import("../../engines/workflow/workflow.ts"),
    import("./means.ts"),
  ]);
  return workflowEngine(meansOf(services));
}
