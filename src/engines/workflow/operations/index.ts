import { pauseWorkflow, resumeWorkflow, workflowLog, workflowProgress } from "./control.ts";
import { savedWorkflows, saveWorkflow } from "./saved.ts";
import { startWorkflow } from "./start.ts";

/** For the user, by name. */
export const workflowOperations = {
  ...{ startWorkflow, pauseWorkflow, resumeWorkflow, workflowProgress, workflowLog },
  ...{ savedWorkflows, saveWorkflow },
};
