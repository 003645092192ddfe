import type { Effort, Message, Reply, ToolSpec, Usage } from "../base/message.ts";
import type { Model } from "./model.ts";

export type ModelStatus =
  | { kind: "queued" }
  /** A new attempt: earlier deltas are void. */
  | { kind: "streaming" }
  /** `attempt` counts those that failed. */
  | { kind: "retrying"; attempt: number; delayMs: number; cause: string };

export interface ModelRequest {
  model: Model;
  /** `medium` by default, for a model that reasons. */
  effort?: Effort;
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  /** What the last request of this history had to keep to, so that it is not refused again at every step. */
  shape?: Shape;
  /** Requests that share a prefix should share this, so that they reach the same cache. */
  cacheKey: string;
  /** The id of the agent's root. Trees share a provider's queue equally. */
  tree: string;
  /** The next request may be long in coming, because the agent is owed an outcome. */
  mayWait: boolean;
  /** The user's own conversation, which is served first. */
  urgent: boolean;
  requestsMax: number;
  signal: AbortSignal;
  onDelta(kind: "text" | "reasoning", text: string): void;
  onStatus(status: ModelStatus): void;
}

/** `spent` includes the attempts that failed. */
export type Completion =
  | { kind: "reply"; reply: Reply; spent: Usage; shape?: Shape }
  | { kind: "overflow" | "failed"; error: string; spent: Usage }
  | { kind: "aborted"; spent: Usage };

/** What a provider's refusals have shown that a request must keep to. */
export interface Shape {
  outputTokens?: number;
  imageBytes?: number;
  adaptiveThinking?: boolean;
}

/** Why an attempt brought no reply. All but `overflow` and `fatal` are worth another. */
export interface Failure {
  kind: "throttled" | "stalled" | "transient" | "reshape" | "overflow" | "fatal";
  cause: string;
  retryAfterMs?: number;
  reshape?: Shape;
}

export type Attempt = { usage: Usage } & ({ reply: Reply; failure?: never } | { reply?: never; failure: Failure });
