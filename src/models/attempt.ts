// One request to a provider, through pi-ai.

import type * as Pi from "@earendil-works/pi-ai";
import { clampThinkingLevel } from "@earendil-works/pi-ai/models";
import { estimateContextTokens } from "@earendil-works/pi-ai/utils/estimate";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import type { Clock } from "../base/clock.ts";
import { loadApi } from "./apis.ts";
import { failureOf } from "./failure.ts";
import { historyOf } from "./history.ts";
import { replyOf, usageOf } from "./reply.ts";
import type { Attempt, ModelRequest } from "./request.ts";
import { STAND_IN_KEY, send } from "./transport.ts";

/** Long, because some models reason in silence, and a local one reads a long prompt slowly. */
export const STALL_MS = 5 * 60_000;
const OUTPUT_TOKENS_MIN = 2048;

export async function attempt(request: ModelRequest, clock: Clock): Promise<Attempt> {
  const { model, cacheKey } = request;
  const api = await loadApi(model.spec.api);
  const { spec, context, options } = prepare(request);
  using watch = new StallWatch(clock, request.signal);
  let response: Response | undefined;
  const fetch = async (url: string | URL | Request, init: RequestInit = {}) => {
    response = await send(model, cacheKey, url, init);
    return response;
  };
  const events = api.streamSimple(spec, context, {
    ...options,
    signal: watch.signal,
    fetch: fetch as Pi.FetchFunction,
  });

  const sent: string[] = [];
  const finish = events.push.bind(events);
  // Taking events as they are pushed saves the queue and the promises that iterating spends on each.
  events.push = (event) => {
    watch.feed();
    if (event.type === "text_delta") request.onDelta("text", event.delta);
    else if (event.type === "thinking_delta") request.onDelta("reasoning", event.delta);
    else if (event.type === "toolcall_delta") sent[event.contentIndex] = (sent[event.contentIndex] ?? "") + event.delta;
    else if (event.type === "done" || event.type === "error") finish(event);
  };
  const message = await events.result();

  const usage = usageOf(message, model);
  if (message.stopReason === "aborted") {
    // The caller knows whether it was its own signal.
    return { usage, failure: { kind: "stalled", cause: `The stream was silent for ${STALL_MS / 60_000} minutes` } };
  }
  if (message.stopReason === "error") return { usage, failure: await failureOf(message, response, model, clock.now()) };
  return { usage, reply: replyOf(message, sent, model) };
}

function prepare({ model, effort = "medium", system, tools, messages, outputTokens, cacheKey }: ModelRequest) {
  const level = clampThinkingLevel(model.spec, effort);
  const reasoning = level === "off" ? undefined : level;
  const history = historyOf(messages, reasoning && (model.spec.thinkingLevelMap?.[reasoning] ?? reasoning));
  const context = normalizeContext({ systemPrompt: system, tools, messages: history });
  // Many servers refuse a request whose output limit does not fit the window. pi-ai's own margin for that can leave
  // a small window one token to answer in, so it is turned off by a window of zero.
  const roomTokens = model.contextTokens - Math.ceil(estimateContextTokens(context).tokens * 1.1);
  const maxTokens = Math.min(model.outputTokens, Math.max(roomTokens, OUTPUT_TOKENS_MIN));
  const options: Pi.SimpleStreamOptions = {
    apiKey: STAND_IN_KEY,
    reasoning,
    maxTokens: Math.min(outputTokens ?? maxTokens, maxTokens),
    sessionId: cacheKey,
    cacheRetention: "short",
  };
  return { spec: { ...model.spec, contextWindow: 0, maxTokens }, context, options };
}

/** Its signal aborts with `outer`, or when it has not been fed for too long. Keep-alives do not feed it. */
class StallWatch implements Disposable {
  private readonly controller = new AbortController();
  private readonly abort = () => this.controller.abort();
  readonly signal = this.controller.signal;
  private fedAt: number;
  private cancel: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly outer: AbortSignal,
  ) {
    this.fedAt = clock.now();
    this.cancel = clock.after(STALL_MS, () => this.check());
    if (outer.aborted) this.abort();
    outer.addEventListener("abort", this.abort);
  }

  feed(): void {
    this.fedAt = this.clock.now();
  }

  [Symbol.dispose](): void {
    this.cancel();
    this.outer.removeEventListener("abort", this.abort);
  }

  private check(): void {
    const leftMs = this.fedAt + STALL_MS - this.clock.now();
    if (leftMs <= 0) this.abort();
    else this.cancel = this.clock.after(leftMs, () => this.check());
  }
}
