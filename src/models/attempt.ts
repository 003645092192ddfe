// One request to a provider, through pi-ai.

import type * as Pi from "@earendil-works/pi-ai";
import { clampThinkingLevel } from "@earendil-works/pi-ai/models";
import type { Clock } from "../base/clock.ts";
import { NO_USAGE } from "../base/message.ts";
import { proxyFor } from "../config/network.ts";
import { loadApi } from "./apis.ts";
import { markLastRequest, retentionOf } from "./cache.ts";
import { BEDROCK_API, bedrockOptions, bedrockResponseOf } from "./clouds/bedrock.ts";
import { adaptPayload } from "./dialects.ts";
import { credentialFailureOf, failureOf, nonStreamFailureOf } from "./failure.ts";
import { Histories } from "./history.ts";
import { IMAGE_BYTES_MAX, imageBytesOf, withImagesWithin } from "./images.ts";
import { authorized, type Model } from "./model.ts";
import { replyOf, usageOfCutStream } from "./reply.ts";
import type { Attempt, ModelRequest, Shape } from "./request.ts";
import { StreamGuard } from "./stream-guard.ts";
import { STAND_IN_KEY, send } from "./transport.ts";

const OUTPUT_TOKENS_MIN = 2048;

export interface AttemptOptions {
  shape?: Shape;
  histories?: Histories;
  /** The provider has begun to answer. */
  onResponse?(): void;
}

export async function attempt(
  request: ModelRequest,
  clock: Clock,
  { shape = {}, histories = new Histories(), onResponse }: AttemptOptions = {},
): Promise<Attempt> {
  using guard = new StreamGuard(clock, request.signal, request.model.silenceMs);
  let model: Model;
  try {
    model = await authorized(request.model, guard.signal);
    // Later on, the refusal of a proxy would pass for a lost connection, and be tried again.
    const address = URL.parse(model.spec.baseUrl);
    if (address) proxyFor(address, model.secrets().env);
  } catch (error) {
    return { usage: NO_USAGE, failure: guard.failure ?? credentialFailureOf(error, request.model) };
  }
  const api = await loadApi(model.spec.api);
  const { spec, history, options, sent } = prepare(request, shape, histories);
  let response: Response | undefined;
  const fetch = async (url: string | URL, init: RequestInit = {}) => {
    response = await send(model, request.cacheKey, url, { ...init, body: history.completeBody(init.body) });
    return guard.limitBody(response, spec.api);
  };
  const events = api.streamSimple(spec, history.context(), {
    ...options,
    signal: guard.signal,
    ...(spec.api === BEDROCK_API ? bedrockOptions(model) : { fetch: fetch as Pi.FetchFunction }),
  });

  const json: string[] = [];
  for await (const event of events) {
    guard.observe(event);
    if (event.type === "text_delta") request.onDelta("text", event.delta);
    else if (event.type === "thinking_delta") request.onDelta("reasoning", event.delta);
    else if (event.type === "toolcall_delta") json[event.contentIndex] = (json[event.contentIndex] ?? "") + event.delta;
    else if (event.type === "start") onResponse?.();
  }
  const message = await events.result();

  if (!guard.signal.aborted && message.stopReason !== "error") {
    const reply = replyOf(message, json, model, history.tokens);
    return { usage: reply.usage, reply };
  }
  // The caller knows whether its own signal ended the stream.
  const failure =
    guard.failure ??
    nonStreamFailureOf(message, response, guard.firstBytes, model) ??
    (await failureOf(message, { model, sent, response: response ?? bedrockResponseOf(message) }, clock.now()));
  return { usage: usageOfCutStream(message, model, history.tokens), failure };
}

function prepare(request: ModelRequest, shape: Shape, histories: Histories) {
  const { model, effort = "medium", system, tools, cacheKey, mayWait } = request;
  const { outputTokens = model.outputTokens, imageBytes = IMAGE_BYTES_MAX, adaptiveThinking = false } = shape;
  const messages = withImagesWithin(request.messages, imageBytes);
  const level = clampThinkingLevel(model.spec, effort);
  const reasoning = level === "off" ? undefined : level;
  const vendorLevel = reasoning && (model.spec.thinkingLevelMap?.[reasoning] ?? reasoning);
  const history = histories.of({ model, system, tools, level: vendorLevel }, messages);
  // Many servers refuse a request whose output limit does not fit the window. pi-ai's own margin for that can leave
  // a small window one token to answer in, so it is turned off by a window of zero.
  const roomTokens = model.contextTokens - Math.ceil(history.tokens * 1.1);
  const maxTokens = Math.min(outputTokens, Math.max(roomTokens, OUTPUT_TOKENS_MIN));
  const options: Pi.SimpleStreamOptions = {
    apiKey: STAND_IN_KEY,
    reasoning,
    maxTokens,
    sessionId: cacheKey,
    cacheRetention: retentionOf(model.spec, mayWait),
    onPayload(payload) {
      markLastRequest(model.spec, payload);
      adaptPayload(model, payload);
      history.observePayload(payload);
    },
  };
  const spec = { ...model.spec, contextWindow: 0, maxTokens };
  if (adaptiveThinking) spec.compat = { ...spec.compat, forceAdaptiveThinking: true };
  const sent = { outputTokens: maxTokens, imageBytes: imageBytesOf(messages), adaptiveThinking };
  return { spec, history, options, sent };
}
