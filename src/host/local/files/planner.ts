import { Queue } from "../../../base/queues.ts";
import { Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import type { WireError } from "../../../base/wire.ts";
import { type Plan, type PlanRequest, planChange } from "./plan.ts";

/** Up to this size, planning takes less than starting a thread does. */
const SMALL_BYTES_MAX = 256 * 1024;

export type ThreadAnswer = { plan: Plan } | { refusal: WireError } | { fault: { code?: string; message: string } };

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
  const { promise, resolve, reject } = Promise.withResolvers<ThreadAnswer>();
  const thread = new Worker(packageRoot("src/host/local/files/plan-thread.ts"), { smol: true });
  const abort = () => reject(signal.reason);
  signal.addEventListener("abort", abort);
  thread.onmessage = ({ data }) => resolve(data);
  thread.onerror = ({ message }) => reject(new Error(message));
  thread.postMessage(request);
  try {
    const answer = await promise;
    if ("plan" in answer) return answer.plan;
    if ("refusal" in answer) throw new Refusal(answer.refusal.code, answer.refusal.message);
    throw Object.assign(new Error(answer.fault.message), { code: answer.fault.code });
  } finally {
    signal.removeEventListener("abort", abort);
    thread.terminate();
  }
}
