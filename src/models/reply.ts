// From pi-ai's answer to Coppice's.

import type * as Pi from "@earendil-works/pi-ai";
import { calculateCost } from "@earendil-works/pi-ai/models";
import { estimateTextTokens } from "@earendil-works/pi-ai/utils/estimate";
import { type Call, NO_USAGE, type Part, type Reply, tokensOf, type Usage } from "../base/message.ts";
import { isDeeperThan } from "../base/nesting.ts";
import { messageOf } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { ZERO_USAGE } from "./history.ts";
import type { Model } from "./model.ts";

const CUT_OFF = "The reply reached its output limit inside this call, so it was not run. Send it in smaller pieces.";
const NESTING_MAX = 100;
const NAME_CHARS_MAX = 200;

/** What the provider reported, less any count that cannot be one. */
function usageOf({ usage, content }: Pi.AssistantMessage, model: Model): Usage {
  const count = (value: number) => (Number.isSafeInteger(value) && value > 0 ? value : 0);
  const { input, output, cacheRead, cacheWrite, cost } = usage;
  const counts = {
    input: count(input),
    output: count(output),
    cacheRead: count(cacheRead),
    cacheWrite: count(cacheWrite),
  };
  if (content.length === 0 && !Object.values(counts).some(Boolean)) return NO_USAGE;
  const isValid = Object.entries(counts).every(([name, value]) => value === usage[name as keyof typeof counts]);
  if (!isValid || !(cost.total >= 0)) return priced(counts, model);
  return { ...counts, usd: model.priced || cost.totalFromProvider ? cost.total : null };
}

function priced(counts: Omit<Usage, "usd">, model: Model): Usage {
  const { total } = calculateCost(model.spec, { ...counts, totalTokens: 0, cost: { ...ZERO_USAGE.cost } });
  return { ...counts, usd: model.priced ? total : null };
}

/** Estimates the counts that the provider did not give, or else no budget would hold. */
function withEstimates(usage: Usage, { content }: Pi.AssistantMessage, model: Model, inputTokens: number): Usage {
  const input = hasInput(usage) ? usage.input : inputTokens;
  return priced({ ...usage, input, output: estimateTextTokens(JSON.stringify(content)) }, model);
}

function hasInput(usage: Usage): boolean {
  return tokensOf(usage) > usage.output;
}

/** Providers give their final counts last, and bill for a stream that ends before them. */
export function usageOfCutStream(message: Pi.AssistantMessage, model: Model, inputTokens: number): Usage {
  const usage = usageOf(message, model);
  // Anthropic's first event counts one token of output.
  const isFinal = message.content.length === 0 || (hasInput(usage) && usage.output > 1);
  return isFinal ? usage : withEstimates(usage, message, model, inputTokens);
}

/** `sent` has the arguments of each call as they were streamed, at the index of its block. */
export function replyOf(message: Pi.AssistantMessage, sent: string[], model: Model, inputTokens: number): Reply {
  const truncated = message.stopReason === "length";
  const ids = new Set<string>();
  const parts = message.content.map((block, index): Part => {
    if (block.type === "text") return { kind: "text", text: block.text, ...signed(block.textSignature) };
    if (block.type === "thinking") {
      const { thinking, thinkingSignature, redacted } = block;
      return { kind: "reasoning", text: thinking, ...signed(thinkingSignature), ...(redacted && { redacted }) };
    }
    // Some servers give no id, or the same one twice.
    const id = isPrintableAscii(block.id) && !ids.has(block.id) ? block.id : `call_${index}_${message.timestamp}`;
    ids.add(id);
    const call: Call = {
      kind: "call",
      id,
      name: isPrintableAscii(block.name) ? block.name.slice(0, NAME_CHARS_MAX) : "unnamed",
      input: {},
      ...signed(block.thoughtSignature),
    };
    const malformed =
      truncated && index === message.content.length - 1 ? CUT_OFF : argumentsErrorOf(block, sent[index]);
    return malformed ? { ...call, malformed } : { ...call, input: block.arguments };
  });
  const reported = usageOf(message, model);
  const usage = tokensOf(reported) > 0 ? reported : withEstimates(reported, message, model, inputTokens);
  return { kind: "reply", model: model.name, api: message.api, parts, usage, ...(truncated && { truncated }) };
}

/** Whether the store and every format can hold it as it is. */
function isPrintableAscii(word: unknown): boolean {
  return typeof word === "string" && /^[ -~]+$/.test(word);
}

function signed(signature: string | undefined): { signature?: string } {
  return signature ? { signature } : {};
}

/** pi-ai mends some invalid JSON by guessing, and a guess must not reach a file or a shell. */
function argumentsErrorOf(block: Pi.ToolCall, json = ""): string | undefined {
  if (isDeeperThan(NESTING_MAX, block.arguments)) {
    return `The arguments were nested more than ${NESTING_MAX} deep, so the call was not run.`;
  }
  let flaw = block.argumentsError?.split("\n")[0];
  try {
    if (json.trim()) JSON.parse(json);
  } catch (error) {
    flaw = messageOf(error);
  }
  return flaw && `The arguments were not a valid JSON object (${flaw}), so the call was not run: ${oneLine(json, 200)}`;
}
