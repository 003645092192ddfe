import type { Usage } from "../src/base/message.ts";

/** One task for one harness. */
export interface Attempt {
  prompt: string;
  /** provider/model. */
  model: string;
  /** Set for a model on an OpenAI-compatible server. */
  server?: { baseUrl: string; contextTokens: number; outputTokens: number };
  project: string;
  /** For the harness's own files. */
  folder: string;
  env: Record<string, string>;
  /** Aborts at the time limit. */
  signal: AbortSignal;
}

/** What all the agents of an attempt did together. */
export interface Tally {
  /** Model calls that gave a reply. */
  steps: number;
  calls: number;
  /** Calls that the harness answered with an error. A command that ran and failed is not one. */
  refused: number;
  children: number;
  usage: Usage;
  /** Why the run failed, if it did. */
  failure?: string;
  transcript: unknown[];
}

/** Resolves once nothing of the attempt is running. */
export type Harness = (attempt: Attempt) => Promise<Tally>;

export function splitModel(name: string): [provider: string, id: string] {
  const slash = name.indexOf("/");
  return [name.slice(0, slash), name.slice(slash + 1)];
}
