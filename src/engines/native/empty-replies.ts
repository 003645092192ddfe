import { callsOf, type Reply, textOf } from "../../base/message.ts";
import type { Window } from "./window.ts";

export const EMPTY_REPLIES_MAX = 3;
export const ASK_AGAIN = "Your reply had no text and no tool call. Go on with the task, or give your answer.";

/** What a reply says to its reader. Some servers leave a model's reasoning in the text. */
export function answerOf(reply: Reply): string {
  return textOf(reply)
    .replace(/^\s*<think>.*?(<\/think>|$)/s, "")
    .trim();
}

export function isEmpty(reply: Reply): boolean {
  return callsOf(reply).length === 0 && answerOf(reply) === "";
}

/** How many replies in a row, since the entry `afterSeq`, have been empty. */
export function emptyReplies({ steps }: Window, afterSeq: number): number {
  const last = steps.findLastIndex(
    ({ entries: [first] }) => !(first?.body.kind === "reply" && first.seq > afterSeq && isEmpty(first.body)),
  );
  return steps.length - 1 - last;
}
