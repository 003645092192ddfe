// What a script is asked and what it may answer.

export type Format = "openai-chat" | "openai-responses" | "anthropic";

export interface ScriptedRequest {
  format: Format;
  model: string;
  system: string;
  tools: string[];
  /** The user's texts, in order. */
  prompts: string[];
  /** The tool results, in order. */
  results: string[];
  /** How many turns the assistant has had. */
  replies: number;
  last: "prompt" | "result";
  bytes: number;
  body: Record<string, unknown>;
  headers: Record<string, string>;
  /** Aborts when the client leaves. */
  signal: AbortSignal;
}

export interface ScriptedCall {
  name: string;
  /** A string is sent as it is, so that malformed JSON can be scripted. */
  input: unknown;
  /** Only the Responses format carries it. */
  namespace?: string;
}

/** `input` excludes the tokens read from or written to the cache. */
export interface ScriptedUsage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour. Only Anthropic's format carries it. */
  cacheWrite1h?: number;
}

export interface ScriptedReply {
  text?: string;
  reasoning?: string;
  calls?: ScriptedCall[];
  /** How many deltas carry the text. Never more than it has characters. */
  chunks?: number;
  chunkDelayMs?: number;
  /** By default, a token for every four bytes. */
  usage?: Partial<ScriptedUsage>;
  /** The stream ends halfway. */
  cut?: true;
  /** The stream stops halfway and sends only keep-alives until the client leaves. */
  stall?: true;
  /** The model runs into its output limit. */
  truncated?: true;
}

export interface ScriptedError {
  status: number;
  headers?: Record<string, string>;
  text?: string;
}

/** A `Response` is sent as it is, so that garbage can be scripted. */
export type ScriptedAnswer = ScriptedReply | ScriptedError | Response;
export type Script = (request: ScriptedRequest) => ScriptedAnswer | Promise<ScriptedAnswer>;
