// One request to a provider, through pi-ai.

import type * as Pi from "@earendil-works/pi-ai";
import { clampThinkingLevel } from "@earendil-works/pi-ai/models";
import { estimateContextTokens } from "@earendil-works/pi-ai/utils/estimate";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import type { Clock } from "../base/clock.ts";
import { loadApi } from "./apis.ts";
import { failureOf, nonStreamFailureOf } from "./failure.ts";
import { historyOf } from "./history.ts";
import { setAsideLongResults } from "./long-results.ts";
import { replyOf, usageOf } from "./reply.ts";
import type { Attempt, ModelRequest } from "./request.ts";
import { StreamGuard } from "./stream-guard.ts";
import { STAND_IN_KEY, send } from "./transport.ts";

/** Long, because some models reason in silence, and a local one reads a long prompt slowly. */
export const STALL_MS = 5 * 60_000;
const OUTPUT_TOKENS_MIN = 2048;

export async function attempt(request: ModelRequest, clock: Clock): Promise<Attempt> {
  const { model, cacheKey } = request;
  const api = await loadApi(model.spec.api);
  const { spec, context, options, inputTokens } = prepare(request);
  using guard = new StreamGuard(clock, request.signal, STALL_MS);
  let response: Response | undefined;
  const fetch = async (url: string | URL | Request, init: RequestInit = {}) => {
    response = await send(model, cacheKey, url, init);
    return guard.limitBody(response, spec.api);
  };
  const events = api.streamSimple(spec, context, {
    ...options,
    signal: guard.signal,
    fetch: fetch as Pi.FetchFunction,
  });

  const sent: string[] = [];
  for await (const event of events) {
    guard.observe(event);
    if (event.type === "text_delta") request.onDelta("text", event.delta);
    else if (event.type === "thinking_delta") request.onDelta("reasoning", event.delta);
    else if (event.type === "toolcall_delta") sent[event.contentIndex] = (sent[event.contentIndex] ?? "") + event.delta;
  }
  const message = await events.result();

  if (!guard.signal.aborted && message.stopReason !== "error") {
    const reply = replyOf(message, sent, model, inputTokens);
    return { usage: reply.usage, reply };
  }
  // The caller knows whether its own signal ended the stream.
  const failure =
    guard.failure ??
    nonStreamFailureOf(message, response, guard.firstBytes, model) ??
    (await failureOf(message, response, model, clock.now()));
  return { usage: usageOf(message, model), failure };
}

function prepare({ model, effort = "medium", system, tools, messages, cacheKey }: ModelRequest) {
  const level = clampThinkingLevel(model.spec, effort);
  const reasoning = level === "off" ? undefined : level;
  const history = historyOf(messages, model.name, reasoning && (model.spec.thinkingLevelMap?.[reasoning] ?? reasoning));
  const context = normalizeContext({ systemPrompt: system, tools, messages: history });
  // Many servers refuse a request whose output limit does not fit the window. pi-ai's own margin for that can leave
  // a small window one token to answer in, so it is turned off by a window of zero.
  const inputTokens = estimateContextTokens(context).tokens;
  const roomTokens = model.contextTokens - Math.ceil(inputTokens * 1.1);
  const maxTokens = Math.min(model.outputTokens, Math.max(roomTokens, OUTPUT_TOKENS_MIN));
  const options: Pi.SimpleStreamOptions = {
    apiKey: STAND_IN_KEY,
    reasoning,
    maxTokens,
    sessionId: cacheKey,
    cacheRetention: "short",
    // Only now, since the estimate needs the whole text.
    onPayload: setAsideLongResults(context.messages),
  };
  return { spec: { ...model.spec, contextWindow: 0, maxTokens }, context, options, inputTokens };
}
