// From Coppice's messages to pi-ai's. pi-ai then drops what another model signed, and images that this one cannot see.

import type * as Pi from "@earendil-works/pi-ai";
import { estimateMessageTokens } from "@earendil-works/pi-ai/utils/estimate";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { type Message, NO_USAGE, type Part, type Prompt, type Reply, type Result } from "../base/message.ts";
import { BEDROCK_API } from "./clouds/bedrock.ts";
import { CHAT_API, type ChatMessage, EarlierSteps } from "./earlier-steps.ts";
import { LongTexts } from "./long-texts.ts";
import type { ModelRequest } from "./request.ts";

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

/** All but the messages that a history depends on. Some vendors put the effort in it; `level` is their name for that. */
type Setting = Pick<ModelRequest, "model" | "system" | "tools"> & { level: string | undefined };

/** Keeps each conversation's last history for as long as its first message lives, since the next request extends it. */
export class Histories {
  private readonly latest = new WeakMap<Message, History>();

  of(setting: Setting, messages: Message[]): History {
    const [first] = messages;
    const last = first && this.latest.get(first);
    const history = last?.leadsTo(setting, messages) ? last : new History(setting);
    history.extendTo(messages);
    if (first) this.latest.set(first, history);
    return history;
  }
}

/** A message converts the same way whatever follows it, so each is converted once. */
class History {
  private readonly longTexts = new LongTexts();
  private readonly earlierSteps = new EarlierSteps(this.longTexts);
  /** pi-ai's estimate, with the system prompt and the tools. */
  tokens = 0;
  private readonly given: Message[] = [];
  /** Without the earlier steps. */
  private readonly converted: Pi.Message[] = [];
  private convertedCount = 0;
  private readonly sentIds = new Map<string, string>();

  constructor(private readonly setting: Setting) {
    const prefix = normalizeContext({ systemPrompt: setting.system, tools: setting.tools, messages: [] });
    for (const message of prefix.messages) this.tokens += estimateMessageTokens(message);
  }

  context(): Pi.TranscriptContext {
    return normalizeContext({ systemPrompt: this.setting.system, tools: this.setting.tools, messages: this.converted });
  }

  /** Is shown what pi-ai made of `context`, and changes it in place. */
  observePayload(payload: unknown): void {
    if (this.setting.model.spec.api !== CHAT_API) return;
    this.earlierSteps.takeFrom((payload as { messages: ChatMessage[] }).messages, this.converted);
  }

  /** The body to send, given pi-ai's, which lacks what was kept from it. */
  completeBody(body: RequestInit["body"]): RequestInit["body"] {
    if (typeof body !== "string") throw new Error("A request's body is not text, so it cannot be completed.");
    return new Blob(this.earlierSteps.putBack(body));
  }

  leadsTo({ model, system, tools, level }: Setting, messages: Message[]): boolean {
    const own = this.setting;
    const isSameSetting = model === own.model && system === own.system && tools === own.tools && level === own.level;
    return isSameSetting && this.given.every((message, index) => message === messages[index]);
  }

  extendTo(messages: Message[]): void {
    for (const message of messages.slice(this.given.length)) {
      this.convert(message);
      this.given.push(message);
    }
  }

  private convert(message: Message): void {
    const { model, level } = this.setting;
    if (message.kind === "prompt") {
      if (this.converted.at(-1)?.role === "toolResult" && MISTRAL.test(model.name)) {
        this.convert({ kind: "reply", model: model.name, parts: FILLER_REPLY, usage: NO_USAGE });
      }
      const content = message.images?.length || isBlank(message.text) ? contentOf(message, "(empty)") : message.text;
      this.add({ role: "user", content, timestamp: 0 });
    } else if (message.kind === "result") {
      this.add({
        role: "toolResult",
        toolCallId: this.sentIds.get(message.callId) ?? message.callId,
        toolName: message.tool,
        content: contentOf(message, "(no output)"),
        isError: message.isError === true,
        timestamp: 0,
      });
    } else if (message.parts.some((part) => part.kind !== "reasoning" && hasContent(part))) {
      this.add(assistantOf(message, level, (id) => this.sendId(id)));
    }
  }

  private add(message: Pi.Message): void {
    this.tokens += estimateMessageTokens(message);
    // Bedrock's client signs and sends the body itself.
    if (this.setting.model.spec.api !== BEDROCK_API) this.longTexts.setAside(message);
    this.converted.push(message);
    this.convertedCount++;
  }

  /** Some servers number the calls of every reply from zero, and others refuse a history that repeats an id. */
  private sendId(id: string): string {
    const sent = this.sentIds.has(id) ? `c${this.convertedCount}_${id}` : id;
    this.sentIds.set(id, sent);
    return sent;
  }
}

/** A lone surrogate counts for nothing, since pi-ai removes it. */
function isBlank(text: string): boolean {
  return !/[^\s\p{Surrogate}]/u.test(text);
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
