// Replies that make no call and give no answer either.
import { callsOf, type Reply, textOf } from "../../base/message.ts";
import type { Window } from "./window.ts";

export const NON_ANSWERS_MAX = 3;

export const NON_ANSWERS = {
  empty: {
    advice: "Your reply had no text and no tool call. Go on with the task, or give your answer.",
    cause: `The model gave ${NON_ANSWERS_MAX} empty replies in a row. Resume it, or choose another model.`,
  },
  callAsText: {
    advice:
      "You wrote a tool call as text, so nothing ran. Make the call now, inside any tags that your instructions give for " +
      "tool calls. If you meant no call, answer in plain words.",
    cause:
      "The model keeps writing tool calls as text, so they do not run. If it is on a local server, check that server's " +
      "chat template and tool-call parser. Otherwise choose another model.",
  },
};

const OPENING_TAG = /(?:<[\w:]+>|<!--)[ \t]*/.source;
const OPENAI_WRAPPER = /\{\s*"type":\s*"function",\s*"function":\s*/.source;
const JSON_CALL = /\{\s*"name":\s*"([^"\n]+)",\s*"arguments":/.source;
const XML_CALL = /<function=([^>\n]+)>/.source;
/** A line that begins as a call does in the JSON and XML forms of open models, which a server should have parsed. */
const CALL_AS_TEXT = new RegExp(`^(?:${OPENING_TAG})?(?:(?:${OPENAI_WRAPPER})?${JSON_CALL}|${XML_CALL})`, "gm");
const CODE_BLOCK = /^ *(`{3,}(?!`)|~{3,}(?!~)).*?^ *\1/gms;

/** What a reply says to its reader. Some servers leave a model's reasoning in the text. */
export function answerOf(reply: Reply): string {
  return textOf(reply)
    .replace(/^\s*<think>.*?(<\/think>|$)/s, "")
    .trim();
}

type IsTool = (name: string) => boolean;

/** A call in the text is never run, since the model may only be quoting what it read. */
export function nonAnswerIn(reply: Reply, isTool: IsTool): keyof typeof NON_ANSWERS | undefined {
  if (callsOf(reply).length > 0) return undefined;
  const answer = answerOf(reply);
  if (answer === "") return "empty";
  const written = answer.replace(CODE_BLOCK, "").matchAll(CALL_AS_TEXT);
  return written.some(([, json, xml]) => isTool(json ?? xml ?? "")) ? "callAsText" : undefined;
}

/** How many replies in a row, since the entry `afterSeq`, have been no answer. */
export function nonAnswers({ steps }: Window, afterSeq: number, isTool: IsTool): number {
  const last = steps.findLastIndex(
    ({ entries: [first] }) =>
      !(first?.body.kind === "reply" && first.seq > afterSeq && nonAnswerIn(first.body, isTool)),
  );
  return steps.length - 1 - last;
}
