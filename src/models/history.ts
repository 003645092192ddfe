// From Coppice's messages to pi-ai's. pi-ai then drops what another model signed, and images that this one cannot see.

import type * as Pi from "@earendil-works/pi-ai";
import { type Message, NO_USAGE, type Part, type Prompt, type Reply, type Result } from "../base/message.ts";

/** With no counts, pi-ai measures the history itself. Stored counts may date from before a compaction. */
export const ZERO_USAGE: Pi.Usage = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  totalTokens: 0,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 },
};

/** Mistral's API, and its models wherever they are served, refuse a user's message straight after a tool's result. */
const MISTRAL = /mistral|(code|dev|magi|mini)stral|pixtral/i;
const FILLER_REPLY: Part[] = [{ kind: "text", text: "I have the results." }];

/**
 * A message converts the same way whatever follows it, so each request extends the last. Some vendors put the effort
 * in the history; `level` is their name for it.
 */
export function historyOf(messages: Message[], model: string, level: string | undefined): Pi.Message[] {
  const history: Pi.Message[] = [];
  // Some servers number the calls of every reply from zero, and others refuse a history that repeats an id.
  const sentIds = new Map<string, string>();
  const sendId = (id: string) => {
    const sent = sentIds.has(id) ? `c${history.length}_${id}` : id;
    sentIds.set(id, sent);
    return sent;
  };
  for (const message of messages) {
    if (message.kind === "prompt") {
      if (history.at(-1)?.role === "toolResult" && MISTRAL.test(model)) {
        history.push(assistantOf({ kind: "reply", model, parts: FILLER_REPLY, usage: NO_USAGE }, level, sendId));
      }
      const content = message.images?.length || isBlank(message.text) ? contentOf(message, "(empty)") : message.text;
      history.push({ role: "user", content, timestamp: 0 });
    } else if (message.kind === "result") {
      history.push({
        role: "toolResult",
        toolCallId: sentIds.get(message.callId) ?? message.callId,
        toolName: message.tool,
        content: contentOf(message, "(no output)"),
        isError: message.isError === true,
        timestamp: 0,
      });
    } else if (message.parts.some((part) => part.kind !== "reasoning" && hasContent(part))) {
      history.push(assistantOf(message, level, sendId));
    }
  }
  return history;
}

function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

function hasContent(part: Part): boolean {
  return part.kind !== "text" || !isBlank(part.text);
}

function contentOf({ text, images = [] }: Prompt | Result, blank: string): (Pi.TextContent | Pi.ImageContent)[] {
  const content = images.map(({ mediaType, base64 }) => ({
    type: "image" as const,
    mimeType: mediaType,
    data: base64,
  }));
  if (!isBlank(text)) return [{ type: "text", text }, ...content];
  return content.length > 0 ? content : [{ type: "text", text: blank }];
}

function assistantOf(reply: Reply, level: string | undefined, sendId: (id: string) => string): Pi.AssistantMessage {
  const slash = reply.model.indexOf("/");
  return {
    role: "assistant",
    provider: reply.model.slice(0, slash),
    model: reply.model.slice(slash + 1),
    api: reply.api ?? "",
    content: reply.parts.filter(hasContent).map((part) => blockOf(part, sendId)),
    providerThinkingLevel: level,
    usage: ZERO_USAGE,
    stopReason: "stop",
    timestamp: 0,
  };
}

function blockOf(part: Part, sendId: (id: string) => string): Pi.AssistantMessage["content"][number] {
  switch (part.kind) {
    case "text":
      return { type: "text", text: part.text, textSignature: part.signature };
    case "reasoning":
      return { type: "thinking", thinking: part.text, thinkingSignature: part.signature, redacted: part.redacted };
    case "call": {
      const input = part.input as Pi.JsonObject;
      return {
        type: "toolCall",
        id: sendId(part.id),
        name: part.name,
        arguments: input,
        thoughtSignature: part.signature,
      };
    }
  }
}
