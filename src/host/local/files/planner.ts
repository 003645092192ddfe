import { Queue } from "../../../base/queues.ts";
import { Thread } from "../../../base/thread.ts";
import { type Plan, type PlanRequest, planChange } from "./plan.ts";

/** Up to this size, planning takes less than starting a thread does. */
const SMALL_BYTES_MAX = 256 * 1024;

/** Plans large changes in a thread, one at a time, since each takes many times its file's size in memory. */
export class Planner {
  private readonly large = new Queue();

  plan(request: PlanRequest, signal: AbortSignal): Promise<Plan> {
    const { change } = request.request;
    const bytes = (request.sourceBytes ?? 0) + (change.kind === "write" ? change.content.length : 0);
    if (bytes <= SMALL_BYTES_MAX) return planChange(request);
    return this.large.run(() => planInThread(request, signal));
  }
}

async function planInThread(request: PlanRequest, signal: AbortSignal): Promise<Plan> {
  signal.throwIfAborted();
  using thread = new Thread<PlanRequest, Plan>("src/host/local/files/plan-thread.ts");
  return await thread.call(request, signal);
}
