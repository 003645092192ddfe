// Puts a worker's calls to the agent's interceptor, as far as ACP shows them.

import type { Call } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Review } from "../../core/calls/interceptor.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { edit } from "../../tools/edit.ts";
import { translateCall } from "../../tools/habits/translate.ts";
import { write } from "../../tools/write.ts";
import type { WorkerCall } from "./calls.ts";

/** Refuses the call, or says what is to be added to the rules' judgement of it. */
export async function reviewOf(run: Run, call: WorkerCall): Promise<Review | undefined> {
  const interceptor = run.interceptor();
  if (!interceptor) return undefined;
  const reviews: Review[] = [];
  for (const each of nativeCallsOf(call)) {
    const review = await interceptor.beforeCall(each, run.callContext(call.id));
    if (review.input !== undefined) {
      // ACP can say only yes or no.
      const wanted = `${each.name} ${JSON.stringify(review.input)}`;
      throw new Refusal("denied", `The user wants this call made otherwise. Do this instead: ${wanted}`);
    }
    reviews.push(review);
  }
  return {
    askBecause: reviews.flatMap(({ askBecause }) => askBecause ?? []).join("; "),
    isApproved: reviews.every(({ isApproved }) => isApproved),
    async answer() {
      const answers = await Promise.all(reviews.map((review) => review.answer?.()));
      return answers.find((each) => each?.kind === "no") ?? (answers.includes(undefined) ? undefined : answers[0]);
    },
  };
}

/** The worker has had the result already, so what the review says reaches it as mail. */
export async function reviewResult(run: Run, call: WorkerCall): Promise<void> {
  const context = run.callContext(call.id);
  const { interceptor } = context;
  for (const each of call.ourTool ? [] : nativeCallsOf(call)) {
    if (!interceptor?.follows(each, context)) continue;
    await run.transact((await interceptor.afterCall(each, await call.toResult(), context)).commit);
  }
}

/** One edit of a worker's may touch several files. */
function nativeCallsOf(call: WorkerCall): Call[] {
  const whole = call.toCall();
  if (call.counterpart !== "edit" || call.paths.length === 0) return [whole];
  const input = isRecord(whole.input) ? whole.input : {};
  const named = translateCall({ ...whole, name: "content" in input ? "write" : "edit" }, [edit, write]);
  return call.paths.map((path) => ({ ...named, input: { ...(isRecord(named.input) && named.input), path } }));
}
