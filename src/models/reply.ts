// From pi-ai's answer to Coppice's.

import type * as Pi from "@earendil-works/pi-ai";
import { type Call, NO_USAGE, type Part, type Reply, type Usage } from "../base/message.ts";
import { messageOf } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import type { Model } from "./model.ts";

const CUT_OFF = "The reply reached its output limit inside this call, so it was not run. Send it in smaller pieces.";

export function usageOf({ usage, content }: Pi.AssistantMessage, model: Model): Usage {
  const { input, output, cacheRead, cacheWrite, cost, totalTokens } = usage;
  if (totalTokens === 0 && content.length === 0) return NO_USAGE;
  return { input, output, cacheRead, cacheWrite, usd: model.priced || cost.totalFromProvider ? cost.total : null };
}

/** `sent` has the arguments of each call as they were streamed, at the index of its block. */
export function replyOf(message: Pi.AssistantMessage, sent: string[], model: Model): Reply {
  const truncated = message.stopReason === "length";
  const ids = new Set<string>();
  const parts = message.content.map((block, index): Part => {
    if (block.type === "text") return { kind: "text", text: block.text, ...signed(block.textSignature) };
    if (block.type === "thinking") {
      const { thinking, thinkingSignature, redacted } = block;
      return { kind: "reasoning", text: thinking, ...signed(thinkingSignature), ...(redacted && { redacted }) };
    }
    // Some servers give no id, or the same one twice.
    const id = block.id && !ids.has(block.id) ? block.id : `call_${index}_${message.timestamp}`;
    ids.add(id);
    const call: Call = {
      kind: "call",
      id,
      name: block.name || "unnamed",
      input: {},
      ...signed(block.thoughtSignature),
    };
    const malformed = truncated && index === message.content.length - 1 ? CUT_OFF : flawOf(block, sent[index]);
    return malformed ? { ...call, malformed } : { ...call, input: block.arguments };
  });
  const usage = usageOf(message, model);
  return { kind: "reply", model: model.name, api: message.api, parts, usage, ...(truncated && { truncated }) };
}

function signed(signature: string | undefined): { signature?: string } {
  return signature ? { signature } : {};
}

/** pi-ai mends some invalid JSON by guessing, and a guess must not reach a file or a shell. */
function flawOf(block: Pi.ToolCall, json = ""): string | undefined {
  let flaw = block.argumentsError?.split("\n")[0];
  try {
    if (json.trim()) JSON.parse(json);
  } catch (error) {
    flaw = messageOf(error);
  }
  return flaw && `The arguments were not a valid JSON object (${flaw}), so the call was not run: ${oneLine(json, 200)}`;
}
