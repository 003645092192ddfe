// A conversation in Coppice's own format. These shapes are stored, so a change to one needs a migration.

export const EFFORTS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Image {
  mediaType: string;
  base64: string;
}

/** A `signature` is a provider's opaque proof. It goes back only to the model that made it. */
export type Part =
  | { kind: "text"; text: string; signature?: string }
  | { kind: "reasoning"; text: string; signature?: string; redacted?: boolean }
  | Call;

export interface Call {
  kind: "call";
  /** The provider's id. Unique within its reply, and perhaps no further. */
  id: string;
  name: string;
  input: unknown;
  /** Set when the arguments were not JSON, or were cut off. Such a call is answered with this and never run. */
  malformed?: string;
  signature?: string;
}

/** Token counts. `input` excludes those read from or written to the cache. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Null when the price is unknown. */
  usd: number | null;
}

export interface Prompt {
  kind: "prompt";
  text: string;
  images?: Image[];
}

export interface Reply {
  kind: "reply";
  /** `provider/model`. */
  model: string;
  /** The wire format that carried it. */
  api?: string;
  parts: Part[];
  usage: Usage;
  /** The model ran into its output limit. */
  truncated?: boolean;
}

/** A change that an agent has made to how its own entry `seq` is replayed to it. The entry itself stays whole. */
export type Revision = { seq: number; reason: string } & (
  | { kind: "narrow" /** The characters that are kept. */; start: number; end: number }
  | { kind: "correct"; quote: string; text: string }
);

export interface Result {
  kind: "result";
  callId: string;
  tool: string;
  text: string;
  isError?: boolean;
  images?: Image[];
  /** For fronts, not for the model: a unified diff of what the call changed. */
  diff?: string;
  /** For fronts: the agent that the call started or acted on. */
  agentId?: string;
  revision?: Revision;
  /** How a command ended; null if it was killed. */
  exitCode?: number | null;
}

/** `text` is stored whole. The engine shortens what the model sees, and leaves the address of the rest. */
export type Output = Omit<Result, "kind" | "callId" | "tool">;

export type Message = Prompt | Reply | Result;

/** A tool as a model sees it. */
export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, usd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    usd: a.usd === null || b.usd === null ? null : a.usd + b.usd,
  };
}

export function tokensOf(usage: Usage): number {
  return usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

export function callsOf(reply: Reply): Call[] {
  return reply.parts.filter((part) => part.kind === "call");
}

export function textOf(reply: Reply): string {
  return reply.parts.flatMap((part) => (part.kind === "text" ? [part.text] : [])).join("\n\n");
}
