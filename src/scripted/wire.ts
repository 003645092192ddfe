// What the three wire formats have in common.

import type { Format, ScriptedUsage } from "./script.ts";

export type WireMessage =
  | { kind: "prompt"; texts: string[]; empty: boolean }
  | { kind: "reply"; callIds: string[]; thoughts: { text: string; signature: string }[]; empty: boolean }
  | { kind: "result"; callId: string; text: string; empty: boolean };

export interface Conversation {
  system: string;
  tools: string[];
  turns: WireMessage[];
}

/** A scripted reply with every default filled in. */
export interface Speech {
  id: string;
  model: string;
  thought?: { text: string; signature: string };
  deltas: string[];
  calls: { id: string; name: string; json: string; namespace?: string }[];
  usage: ScriptedUsage;
  truncated: boolean;
}

export interface Wire<Body = never> {
  format: Format;
  /** May throw on a body of the wrong shape. */
  read(body: Body): Conversation;
  /** The server-sent events of a reply. */
  events(speech: Speech): string[];
  error(status: number, message: string): unknown;
  /** The vendor's own words for a request that does not fit. */
  overflow(tokens: number, tokensMax: number): string;
}

export type Content = string | { type: string; text?: string }[] | null | undefined;

export function textsOf(content: Content): string[] {
  return typeof content === "string" ? [content] : (content ?? []).flatMap((block) => block.text ?? []);
}

/** Whether there is no content, or a text with nothing in it. */
export function isEmpty(content: Content): boolean {
  return !content?.length || textsOf(content).some((text) => !text.trim());
}

export function promptOf(content: Content): WireMessage {
  return { kind: "prompt", texts: textsOf(content), empty: isEmpty(content) };
}

export function resultOf(callId: string, content: Content): WireMessage {
  return { kind: "result", callId, text: textsOf(content).join("\n"), empty: isEmpty(content) };
}

export function namedEvent(type: string, fields: object = {}): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}

export function openaiError(status: number, message: string): unknown {
  const code = /context (length|window)/.test(message) ? "context_length_exceeded" : null;
  return { error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code } };
}

export function promptTokens(usage: ScriptedUsage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite;
}
