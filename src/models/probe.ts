// Two real requests that try what an agent needs of a model.

import type { Clock } from "../base/clock.ts";
import { formatTokens, formatUsage } from "../base/format.ts";
import {
  addUsage,
  callsOf,
  type Effort,
  type Message,
  NO_USAGE,
  type Reply,
  type ToolSpec,
  textOf,
} from "../base/message.ts";
import { oneLine } from "../base/text.ts";
import type { Model } from "./model.ts";
import { Models } from "./models.ts";

export interface ProbeFinding {
  name: string;
  level: "ok" | "warning" | "error";
  detail: string;
}

interface Probe {
  model: Model;
  effort?: Effort;
  /** Sent beside the probe's own, so that a schema which the provider refuses shows here. */
  tools: ToolSpec[];
  clock: Clock;
  signal: AbortSignal;
}

/** A person is waiting, so a failure that agents would sit out is shown. */
const ATTEMPTS_MAX = 3;
const RETRY_MS_MAX = 20_000;
const TOOL: ToolSpec = {
  name: "look_up",
  description: "Gives the code word of a number.",
  parameters: { type: "object", properties: { number: { type: "integer" } }, required: ["number"] },
};
const TASK = "Call look_up with the smallest prime above 90. Then reply with the code word that it gives.";
/** No provider caches a short prompt. The highest floor is 4,096 tokens. */
const PADDING = "This line only makes the prompt long enough to be cached.\n".repeat(380);

export async function probeModel({ model, effort, tools, clock, signal }: Probe): Promise<ProbeFinding[]> {
  const models = new Models(clock);
  const id = crypto.randomUUID();
  let spent = NO_USAGE;
  async function ask(messages: Message[]): Promise<Reply | string> {
    const givenUp = new AbortController();
    const completion = await models.complete({
      ...{ model, effort, messages, system: `Check ${id}.\n${PADDING}`, tools: [...tools, TOOL] },
      ...{ cacheKey: id, tree: id, mayWait: false, urgent: true, requestsMax: 1 },
      signal: AbortSignal.any([signal, givenUp.signal]),
      onDelta: () => undefined,
      onStatus(status) {
        const isLong =
          status.kind === "retrying" &&
          status.delayMs > 0 &&
          (status.attempt >= ATTEMPTS_MAX || status.delayMs > RETRY_MS_MAX);
        if (isLong) givenUp.abort(status.cause);
      },
    });
    spent = addUsage(spent, completion.spent);
    signal.throwIfAborted();
    if (completion.kind === "reply") return completion.reply;
    return "error" in completion ? completion.error : `${model.name}: ${givenUp.signal.reason}`;
  }
  const findings = await converse(ask, id.slice(0, 8));
  return [...findings, { name: "cost", level: "ok", detail: formatUsage(spent) }];
}

async function converse(ask: (messages: Message[]) => Promise<Reply | string>, word: string): Promise<ProbeFinding[]> {
  const failed = (name: string, detail: string): ProbeFinding => ({ name, level: "error", detail });
  const prompt: Message = { kind: "prompt", text: TASK };
  const first = await ask([prompt]);
  if (typeof first === "string") return [failed("call", first)];
  const calls = callsOf(first);
  const call = calls.find(({ name }) => name === TOOL.name);
  if (!call) {
    const said = oneLine(calls.map(({ name }) => name).join(", ") || textOf(first), 200) || "nothing";
    return [failed("call", `It did not call the tool. Check that the server has tool calling on. It gave: ${said}`)];
  }
  if (call.malformed) return [failed("call", call.malformed)];
  const called: ProbeFinding = {
    name: "call",
    level: "ok",
    detail: `it called the tool with ${oneLine(JSON.stringify(call.input))}`,
  };

  const results = calls.map(({ id, name }): Message => ({ kind: "result", callId: id, tool: name, text: word }));
  const second = await ask([prompt, first, ...results]);
  if (typeof second === "string") return [called, failed("replay", second)];
  return [called, replayFinding(first, second, word), cacheFinding(second)];
}

function replayFinding(first: Reply, second: Reply, word: string): ProbeFinding {
  const name = "replay";
  if (!textOf(second).toLowerCase().includes(word)) {
    return {
      name,
      level: "warning",
      detail: `Its answer did not use the tool's result: ${oneLine(textOf(second), 200) || "(no text)"}`,
    };
  }
  const hasReasoned = first.parts.some((part) => part.kind === "reasoning" || (part.kind === "call" && part.signature));
  return {
    name,
    level: "ok",
    detail: hasReasoned
      ? "it took back its reasoning, and used the result"
      : "it used the result, and had no reasoning to take back",
  };
}

function cacheFinding({ usage }: Reply): ProbeFinding {
  if (usage.cacheRead > 0)
    return { name: "cache", level: "ok", detail: `${formatTokens(usage.cacheRead)} tokens were read from it` };
  const detail = "No hit was reported. If that is so on a second try too, each step pays for its whole history.";
  return { name: "cache", level: "warning", detail };
}
