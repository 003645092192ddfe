// The thread that plans a change to a large file, so that the daemon goes on meanwhile.
import { messageOf, Refusal } from "../../../base/refusal.ts";
import { type PlanRequest, planChange } from "./plan.ts";
import type { ThreadAnswer } from "./planner.ts";

declare const self: Worker;

self.onmessage = async ({ data }: MessageEvent<PlanRequest>) => {
  try {
    const plan = await planChange(data);
    self.postMessage({ plan } satisfies ThreadAnswer, plan.content ? [plan.content.buffer] : []);
  } catch (error) {
    const { code } = error as { code?: string };
    const answer: ThreadAnswer =
      error instanceof Refusal
        ? { refusal: { code: error.code, message: error.message } }
        : { fault: { code, message: messageOf(error) } };
    self.postMessage(answer);
  }
};
